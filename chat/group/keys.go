package group

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/proto"
)

// keys follow from a group's world, name and secret. Only the id is ever shown.
type keys struct {
	id      ident.Key
	proving []byte
	sealer  cipher.AEAD
}

func deriveKeys(world ident.WorldID, name string, secret []byte) (keys, error) {
	const size = sha256.Size
	material, err := hkdf.Key(sha256.New, ident.Transcript("group", []byte(name), secret), world[:], "throng/group keys", 3*size)
	if err != nil {
		return keys{}, err
	}
	sealer, err := chacha20poly1305.NewX(material[2*size:])
	return keys{id: ident.Key(material[:size]), proving: material[size : 2*size], sealer: sealer}, err
}

func (k *keys) tag() uint64 { return binary.BigEndian.Uint64(k.id[:]) }

// position is a member's place on the ring.
func (k *keys) position(peer ident.PeerID) uint64 {
	sum := ident.Hash("member", k.id[:], peer[:])
	return binary.BigEndian.Uint64(sum[:])
}

// proof shows one peer that another has the secret. It is of no use between any other two, or the other way round.
func (k *keys) proof(from, to ident.PeerID) []byte {
	mac := hmac.New(sha256.New, k.proving)
	mac.Write(ident.Transcript("proof", from[:], to[:]))
	return mac.Sum(nil)
}

func (k *keys) proves(proof []byte, from, to ident.PeerID) bool {
	return hmac.Equal(proof, k.proof(from, to))
}

// A nonce is never used twice, since a stream is random and its numbers rise.
func nonceOf(s *proto.Statement) []byte {
	sum := ident.Hash("nonce", s.GetAuthor(), ident.Uint64(s.GetStream()), ident.Uint64(s.GetNumber()))
	return sum[:chacha20poly1305.NonceSizeX]
}

func (k *keys) seal(s *proto.Statement, content *proto.Content) {
	s.Sealed = k.sealer.Seal(nil, nonceOf(s), proto.Encode(content), nil)
}

func (k *keys) open(s *proto.Statement) (*proto.Content, bool) {
	plain, err := k.sealer.Open(nil, nonceOf(s), s.GetSealed(), nil)
	content := &proto.Content{}
	return content, err == nil && proto.Decode(plain, content)
}
