package ident

import (
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// Lower-case base 32 survives file names, URLs and case-blind databases.
var alphabet = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func (p PeerID) String() string { return alphabet.EncodeToString(p[:]) }

// ParsePeer reads what PeerID.String wrote.
func ParsePeer(text string) (PeerID, error) {
	b, err := alphabet.DecodeString(text)
	peer, ok := PeerFromBytes(b)
	if err != nil || !ok || peer.String() != text {
		return PeerID{}, fmt.Errorf("%.80q is not a peer id, which is 52 characters of a-z and 2-7", text)
	}
	return peer, nil
}

func (e EntityID) String() string {
	return fmt.Sprintf("%s-%016x-%d", e.Creator, uint64(e.Incarnation), e.Counter)
}

// ParseEntity reads what EntityID.String wrote.
func ParseEntity(text string) (EntityID, error) {
	if parts := strings.Split(text, "-"); len(parts) == 3 {
		creator, creatorErr := ParsePeer(parts[0])
		incarnation, incarnationErr := strconv.ParseUint(parts[1], 16, 64)
		counter, counterErr := strconv.ParseUint(parts[2], 10, 64)
		id := EntityID{Creator: creator, Incarnation: Incarnation(incarnation), Counter: counter}
		if creatorErr == nil && incarnationErr == nil && counterErr == nil && id.String() == text {
			return id, nil
		}
	}
	return EntityID{}, fmt.Errorf("%.120q is not an entity id, which reads creator-incarnation-counter", text)
}

// EntitySize is the length of EntityID.Bytes.
const EntitySize = len(PeerID{}) + 16

// Bytes returns the creator, then the incarnation and the counter, big-endian.
func (e EntityID) Bytes() []byte { return e.Append(make([]byte, 0, EntitySize)) }

// Append adds Bytes to b.
func (e EntityID) Append(b []byte) []byte {
	b = append(b, e.Creator[:]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(e.Incarnation)), e.Counter)
}

// EntityFromBytes reports false if b is not EntitySize long.
func EntityFromBytes(b []byte) (EntityID, bool) {
	if len(b) != EntitySize {
		return EntityID{}, false
	}
	return EntityID{
		Creator:     PeerID(b[:32]),
		Incarnation: Incarnation(binary.BigEndian.Uint64(b[32:])),
		Counter:     binary.BigEndian.Uint64(b[40:]),
	}, true
}
