// Package ident names peers, worlds, entities and places in the DHT. It imports nothing of Throng's.
package ident

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
)

// A PeerID is a peer's Ed25519 public key.
type PeerID [ed25519.PublicKeySize]byte

// PeerOf returns the peer that holds key.
func PeerOf(key ed25519.PrivateKey) PeerID {
	return PeerID(key[ed25519.SeedSize:])
}

// PeerFromBytes reports false if b is not the size of a key.
func PeerFromBytes(b []byte) (PeerID, bool) {
	if len(b) != len(PeerID{}) {
		return PeerID{}, false
	}
	return PeerID(b), true
}

// Compare orders peers, so that two of them break a tie the same way.
func (p PeerID) Compare(q PeerID) int { return bytes.Compare(p[:], q[:]) }

// Multihash returns the bytes of the peer's libp2p id: the identity hash of its marshalled key.
func (p PeerID) Multihash() []byte {
	return append([]byte{0x00, 0x24, 0x08, 0x01, 0x12, 0x20}, p[:]...)
}

// Position is where Kademlia puts the peer.
func (p PeerID) Position() Position { return positionOf(p.Multihash()) }

// An Incarnation tells one start of a peer from another. It is random, so incarnations have no order.
type Incarnation uint64

// A WorldID keeps worlds apart: every key and signature is bound to it.
type WorldID [sha256.Size]byte

// WorldOf hashes a world's name and its authority's public key, which an open world lacks.
func WorldOf(name string, authority []byte) WorldID {
	return Hash("world", []byte(name), authority)
}

// An EntityID names an entity's creator, never its present owner, so it survives a hand-over.
type EntityID struct {
	Creator     PeerID
	Incarnation Incarnation
	Counter     uint64
}

// A Key is looked up in the DHT.
type Key [sha256.Size]byte

// Position is where Kademlia puts the key.
func (k Key) Position() Position { return positionOf(k[:]) }

// A Position is the first 64 bits of a Kademlia id, which tell apart the peers of any world.
type Position uint64

// Distance is Kademlia's metric.
func (p Position) Distance(q Position) uint64 { return uint64(p ^ q) }

func positionOf(b []byte) Position {
	sum := sha256.Sum256(b)
	return Position(binary.BigEndian.Uint64(sum[:]))
}

// Hash digests parts for one purpose. See Transcript.
func Hash(purpose string, parts ...[]byte) [sha256.Size]byte {
	return sha256.Sum256(Transcript(purpose, parts...))
}

// Transcript joins parts for hashing or signing. Each carries its length, and the purpose comes
// first, so that no two lists give the same bytes.
func Transcript(purpose string, parts ...[]byte) []byte {
	const prefix = "throng/"
	size := len(prefix) + len(purpose) + 1
	for _, part := range parts {
		size += 4 + len(part)
	}
	out := append(append(append(make([]byte, 0, size), prefix...), purpose...), 0)
	for _, part := range parts {
		out = binary.BigEndian.AppendUint32(out, uint32(len(part)))
		out = append(out, part...)
	}
	return out
}

// Uint64 is a number as a part of a Transcript.
func Uint64(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
