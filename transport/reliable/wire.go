package reliable

import (
	"encoding/binary"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// An ackRequest is the two lowest bits of a packet's first byte.
type ackRequest byte

const (
	ackNever ackRequest = iota
	ackLate
	ackSoon
	ackLast
)

const (
	requestBits = 0b011
	ackFlag     = 0b100
	// The link ends here. In place of frames, the sender's farewell follows.
	endFlag = 0b10000
	// Flags, clock, the largest number, its delay and the gaps before it.
	maxHeader = 1 + 2 + 2 + 3 + binary.MaxVarintLen32
	// Length and source, and a chunk's number.
	maxFrameHeader = 2 + 2
	sourceBits     = 3
	longestDelay   = math.MaxUint16 * time.Millisecond
)

type header struct {
	wants ackRequest
	end   bool
	// The sender's clock, in milliseconds.
	clock uint16
	ack   ack
}

// An ack tells of the largest packet that has come, and of the 32 before it.
type ack struct {
	present bool
	largest uint16
	delay   time.Duration
	// The lowest bit is set if the packet before the largest is missing, and so on.
	missing uint32
}

func (h header) append(out []byte) []byte {
	flags := byte(h.wants)
	if h.ack.present {
		flags |= ackFlag
	}
	if h.end {
		flags |= endFlag
	}
	if out = binary.BigEndian.AppendUint16(append(out, flags), h.clock); !h.ack.present {
		return out
	}
	out = binary.BigEndian.AppendUint16(out, h.ack.largest)
	out = binary.AppendUvarint(out, uint64(min(h.ack.delay, longestDelay).Milliseconds()))
	return binary.AppendUvarint(out, uint64(h.ack.missing))
}

func parseHeader(packet []byte) (h header, rest []byte, ok bool) {
	if len(packet) < 3 || len(packet) > MaxPacket || packet[0]&^(requestBits|ackFlag|endFlag) != 0 {
		return h, nil, false
	}
	h.wants, h.clock, rest = ackRequest(packet[0]&requestBits), binary.BigEndian.Uint16(packet[1:]), packet[3:]
	if h.end = packet[0]&endFlag != 0; packet[0]&ackFlag == 0 {
		return h, rest, true
	}
	if len(rest) < 2 {
		return h, nil, false
	}
	largest := binary.BigEndian.Uint16(rest)
	delay, rest, delayOK := cutVarint(rest[2:], math.MaxUint16)
	missing, rest, missingOK := cutVarint(rest, math.MaxUint32)
	h.ack = ack{true, largest, time.Duration(delay) * time.Millisecond, uint32(missing)}
	return h, rest, delayOK && missingOK
}

// A frame is a datagram, or a chunk of a lane.
type frame struct {
	source int
	number uint16
	data   []byte
}

func (f frame) append(out []byte) []byte {
	if out = binary.AppendUvarint(out, uint64(len(f.data)<<sourceBits|f.source)); f.source != Datagrams {
		out = binary.BigEndian.AppendUint16(out, f.number)
	}
	return append(out, f.data...)
}

func parseFrame(frames []byte) (f frame, rest []byte, ok bool) {
	first, rest, ok := cutVarint(frames, MaxPacket<<sourceBits)
	size := int(first >> sourceBits)
	if f.source = int(first & (1<<sourceBits - 1)); !ok || f.source > Datagrams {
		return f, nil, false
	}
	if f.source != Datagrams {
		if len(rest) < 2 || size == 0 {
			return f, nil, false
		}
		f.number, rest = binary.BigEndian.Uint16(rest), rest[2:]
	}
	if len(rest) < size {
		return f, nil, false
	}
	f.data = rest[:size]
	return f, rest[size:], true
}

func cutVarint(b []byte, most uint64) (value uint64, rest []byte, ok bool) {
	value, size := protowire.ConsumeVarint(b)
	if size < 0 || value > most {
		return 0, nil, false
	}
	return value, b[size:], true
}

// roomIn is the most data that one more frame of a packet can have.
func roomIn(packet []byte) int { return MaxPacket - len(packet) - maxFrameHeader }
