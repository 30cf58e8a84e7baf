package session

import (
	"crypto/hmac"
	"slices"

	"github.com/throng/throng/internal/ident"
)

// A Note is the little that an end tells a peer with another prologue, so that the peer can say why they cannot meet.
type Note [2]byte

const mismatchSize = prefixSize + len(Note{}) + macSize

// AnswerMismatch answers an initiation that is not Addressed. WireGuard stays silent, but a player must be told that the world or
// the version differs. The answer keeps no state, and is at most a sixth of the size.
func (id *Identity) AnswerMismatch(packet []byte, note Note) []byte {
	return mismatchPacket(id.public, packet[:len(packet)-macSize], note)
}

// ReadMismatch reports whether the peer that was meant says that it has another prologue. Anyone who has seen the initiation
// and knows that peer's key could have said so.
func (h *Outgoing) ReadMismatch(packet []byte) (Note, bool) {
	if !is(Mismatch, packet) {
		return Note{}, false
	}
	note := Note(packet[prefixSize:])
	return note, hmac.Equal(packet, mismatchPacket(h.peer, h.packet, note))
}

// mismatchPacket covers the whole initiation, so that the answer to one that was damaged on its way ends no dial.
func mismatchPacket(by PublicKey, initiation []byte, note Note) []byte {
	key, packet := ident.Hash("session mismatch", by[:]), append(appendPrefix(nil, Mismatch, Index(initiation[1:])), note[:]...)
	return append(packet, mac(key[:], slices.Concat(packet, initiation))...)
}
