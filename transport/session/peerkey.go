package session

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"

	"filippo.io/edwards25519"

	"github.com/throng/throng/internal/ident"
)

// A PublicKey is a peer's lasting X25519 key. That is its Ed25519 key on the Montgomery curve (RFC 7748, 4.1), as in libsodium
// and age, so whoever knows a peer's id can dial it. Two ids share each such point. The highest bit, which X25519 ignores and
// the handshake's hash covers, is the id's own and tells them apart.
//
// Noise advises a key of its own. This assumes that using one secret for both curves weakens neither.
type PublicKey [keySize]byte

const signBit = 0x80

// KeyOf returns one that nobody holds if the id is no key.
func KeyOf(peer ident.PeerID) PublicKey {
	point, err := new(edwards25519.Point).SetBytes(peer[:])
	if err != nil || !bytes.Equal(point.Bytes(), peer[:]) {
		return ident.Hash("session no key", peer[:])
	}
	key := PublicKey(point.BytesMontgomery())
	key[keySize-1] |= peer[keySize-1] & signBit
	return key
}

// secretOf returns the key's scalar (RFC 8032, 5.1.5), which X25519 clamps in the same way.
func secretOf(key ed25519.PrivateKey) []byte {
	digest := sha512.Sum512(key.Seed())
	return digest[:keySize]
}
