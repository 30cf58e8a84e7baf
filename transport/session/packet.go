// Package session makes and uses the keys of a link: a Noise IK handshake, and around it what WireGuard's paper adds. It is an
// engine part, not public API. It imports only from internal.
//
// It keeps no table of peers and no timer, reads no clock, and is handed its randomness. docs/protocol.md has the formats and
// docs/security.md the threat model.
package session

import "errors"

// A Kind is a packet's first byte. RFC 9443 leaves 4 to 15 free beside STUN and QUIC on one port.
type Kind byte

// The kinds of packet.
const (
	Initiation Kind = 4 + iota
	Response
	CookieReply
	Data
	Mismatch
)

// An Index names a handshake, and then its keys, at the end that chose it.
type Index [3]byte

const (
	keySize = 32
	tagSize = 16
	macSize = 16
	// Every packet starts with its kind and an index: the sender's in an initiation, and otherwise the receiver's.
	prefixSize = 1 + len(Index{})
	dataHeader = prefixSize + 2
)

// The sizes of packets with no payload. None is padded, since bytes are what a player is short of.
const (
	InitiationOverhead = prefixSize + keySize + keySize + tagSize + tagSize + 2*macSize
	ResponseOverhead   = prefixSize + keySize + len(Index{}) + tagSize + macSize
	DataOverhead       = dataHeader + tagSize
)

// MaxPacket leaves room for the headers of relays in the 1,200 bytes that pass wherever QUIC does.
const MaxPacket = 1186

var (
	errForged  = errors.New("the packet is forged, damaged or for another")
	errTooLong = errors.New("the payload does not fit a packet")
)

// Classify returns the kind and the index of a packet that has the size of one of ours.
func Classify(packet []byte) (kind Kind, index Index, ok bool) {
	if len(packet) < prefixSize || len(packet) > MaxPacket {
		return 0, index, false
	}
	switch kind = Kind(packet[0]); kind {
	case Initiation:
		ok = len(packet) >= InitiationOverhead
	case Response:
		ok = len(packet) >= ResponseOverhead
	case CookieReply:
		ok = len(packet) == cookieReplySize
	case Data:
		ok = len(packet) >= DataOverhead
	case Mismatch:
		ok = len(packet) == mismatchSize
	}
	return kind, Index(packet[1:]), ok
}

func is(want Kind, packet []byte) bool {
	kind, _, ok := Classify(packet)
	return ok && kind == want
}

func appendPrefix(out []byte, kind Kind, index Index) []byte {
	return append(append(out, byte(kind)), index[:]...)
}
