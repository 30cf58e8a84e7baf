package session

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/flynn/noise"
	"golang.org/x/crypto/blake2s"

	"github.com/throng/throng/internal/ident"
)

// An Identity is one end of any number of handshakes.
type Identity struct {
	// Ciphers makes the functions of one handshake and its session. Only the simulator replaces it.
	Ciphers func(static *ecdh.PrivateKey) noise.CipherSuite

	private  *ecdh.PrivateKey
	public   PublicKey
	prologue []byte
	random   *rand.ChaCha8
	macKey   [keySize]byte
	cookies  cookieSecrets
}

// NewIdentity takes a node's key. Two ends meet only if they have the same prologue. The entropy must be
// secret, and never given twice: every ephemeral key comes from it.
func NewIdentity(key ed25519.PrivateKey, prologue []byte, entropy [32]byte) *Identity {
	private := must(ecdh.X25519().NewPrivateKey(secretOf(key)))
	id := &Identity{Ciphers: ciphers, private: private, public: KeyOf(ident.PeerOf(key)), prologue: bytes.Clone(prologue), random: rand.NewChaCha8(entropy)}
	id.macKey = id.keyFor("mac", id.public)
	return id
}

// Public is what others need to start a handshake with this end.
func (id *Identity) Public() PublicKey { return id.public }

// NewIndex draws one that a stranger cannot foresee.
func (id *Identity) NewIndex() (index Index) {
	id.Fill(index[:])
	return index
}

// Fill draws bytes that a stranger cannot foresee.
func (id *Identity) Fill(b []byte) { must(id.random.Read(b)) }

// Secret derives a key that only this end and a peer can, or returns nil if the peer's public key is no good.
func (id *Identity) Secret(purpose string, peer PublicKey) []byte {
	shared, err := id.private.ECDH(must(ecdh.X25519().NewPublicKey(peer[:])))
	if err != nil {
		return nil
	}
	return must(hkdf.Key(sha256.New, shared, id.prologue, purpose, keySize))
}

// keyFor derives a key that all who know the world and a peer's public key can derive too.
func (id *Identity) keyFor(purpose string, peer PublicKey) [keySize]byte {
	return ident.Hash("session "+purpose, id.prologue, peer[:])
}

// start begins a handshake, as its initiator if the peer is given. The initiator's index joins the prologue, so that nobody
// on the way can change it.
func (id *Identity) start(index Index, peer []byte) (*noise.HandshakeState, noise.DHFunc) {
	suite := id.Ciphers(id.private)
	return must(noise.NewHandshakeState(noise.Config{
		CipherSuite: suite,
		Pattern:     noise.HandshakeIK, Initiator: peer != nil, PeerStatic: peer, Random: id.random,
		Prologue:      slices.Concat(id.prologue, index[:]),
		StaticKeypair: noise.DHKey{Private: id.private.Bytes(), Public: id.public[:]},
	})), suite
}

func ciphers(static *ecdh.PrivateKey) noise.CipherSuite {
	return noise.NewCipherSuite(&curve{static: static}, noise.CipherChaChaPoly, noise.HashBLAKE2s)
}

// A curve is noise.DH25519 for one handshake. It keeps its two keys parsed, which halves the handshake's cost.
type curve struct{ static, ephemeral *ecdh.PrivateKey }

func (c *curve) GenerateKeypair(random io.Reader) (noise.DHKey, error) {
	secret := make([]byte, keySize)
	if _, err := io.ReadFull(random, secret); err != nil {
		return noise.DHKey{}, err
	}
	c.ephemeral = must(ecdh.X25519().NewPrivateKey(secret))
	return noise.DHKey{Private: secret, Public: c.ephemeral.PublicKey().Bytes()}, nil
}

func (c *curve) DH(private, public []byte) ([]byte, error) {
	own := c.ephemeral
	if hmac.Equal(private, c.static.Bytes()) {
		own = c.static
	}
	return own.ECDH(must(ecdh.X25519().NewPublicKey(public)))
}

func (*curve) DHLen() int     { return keySize }
func (*curve) DHName() string { return noise.DH25519.DHName() }

func mac(key, message []byte) []byte {
	h := must(blake2s.New128(key))
	h.Write(message)
	return h.Sum(nil)
}

// endsInMAC reports whether a packet's last bytes vouch for the rest.
func endsInMAC(key, packet []byte) bool {
	body := len(packet) - macSize
	return hmac.Equal(mac(key, packet[:body]), packet[body:])
}

// must is for calls that fail only on a size or a setting that is fixed here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
