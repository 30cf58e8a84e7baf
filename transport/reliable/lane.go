package reliable

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/throng/throng/internal/serial"
)

// A Lane orders its messages by itself, so that a large or a lost one holds up no other lane's.
type Lane uint8

// The lanes, in the order in which they are served.
const (
	Control Lane = iota
	State
	Messages
	Bulk
	lanes
)

// A LaneSet has a bit for each lane.
type LaneSet uint8

// AllLanes is the full set.
const AllLanes LaneSet = 1<<lanes - 1

// Set returns the set of this lane alone.
func (l Lane) Set() LaneSet { return 1 << l }

// Progress is how far a lane's messages have come. They are numbered from 1.
type Progress struct {
	// The last that has been queued, the last that has wholly left, and the last that the peer has had, with all before it.
	Queued, Written, Delivered uint64
}

const (
	// A sender is at most this many chunks ahead of the first that is unacknowledged, which bounds what a receiver holds:
	// with an unfinished message in each lane, 1.7 MB for a link.
	chunkWindow = 256
	// A lane waits for the next packet rather than cut off less than this.
	leastChunk = 64
	// A larger chunk than this is not worth sending twice.
	largestRedundant = 200
)

// A chunk is a piece of a lane's bytes, in which each message follows its length. It goes again as it first went.
type chunk struct {
	lane   Lane
	number uint64
	data   []byte
	// The number of the last message that ends in it or before it.
	completes            uint64
	acknowledged, queued bool
}

type laneSender struct {
	unsent []byte
	// Where each message that is not wholly cut into chunks ends, counted from the lane's first byte.
	ends      []uint64
	cut       uint64
	completed uint64

	next           uint64
	unacknowledged []*chunk
	lost           []*chunk
	backlog        int
	delivered      uint64

	// Whether the next chunk is to go twice, and those that are to and have gone once.
	nextTwice bool
	redundant []*chunk
}

func (s *laneSender) queue(message []byte) (number uint64) {
	before := len(s.unsent)
	s.unsent = append(binary.AppendUvarint(s.unsent, uint64(len(message))), message...)
	s.ends, s.backlog = append(s.ends, s.cut+uint64(len(s.unsent))), s.backlog+len(s.unsent)-before
	return s.completed + uint64(len(s.ends))
}

func (s *laneSender) waiting(onlyLost bool) bool {
	for len(s.lost) > 0 && s.lost[0].acknowledged {
		s.lost = s.lost[1:]
	}
	return len(s.lost) > 0 || !onlyLost && len(s.unsent) > 0 && len(s.unacknowledged) < chunkWindow
}

func (s *laneSender) write(packet []byte, lane Lane, onlyLost bool, sent *sentPacket) []byte {
	for s.waiting(onlyLost) {
		// A chunk must fit again behind the longest header.
		c := s.take(lane, min(roomIn(packet), MaxDatagram))
		if c == nil {
			break
		}
		packet = frame{source: int(lane), number: uint16(c.number), data: c.data}.append(packet)
		sent.chunks = append(sent.chunks, c)
	}
	return packet
}

// take returns nil if the next chunk needs more room.
func (s *laneSender) take(lane Lane, room int) *chunk {
	if len(s.lost) > 0 {
		c := s.lost[0]
		if len(c.data) > room {
			return nil
		}
		s.lost, c.queued = s.lost[1:], false
		return c
	}
	if room < min(len(s.unsent), leastChunk) {
		return nil
	}
	size := min(len(s.unsent), room)
	c := &chunk{lane: lane, number: s.next, data: s.unsent[:size:size]}
	if s.unsent, s.cut, s.next = s.unsent[size:], s.cut+uint64(size), s.next+1; len(s.unsent) == 0 {
		s.unsent = nil // An idle lane holds no buffer.
	}
	for len(s.ends) > 0 && s.ends[0] <= s.cut {
		s.ends, s.completed = s.ends[1:], s.completed+1
	}
	c.completes, s.unacknowledged = s.completed, append(s.unacknowledged, c)
	if s.nextTwice && size <= largestRedundant {
		s.redundant = append(s.redundant, c)
	}
	s.nextTwice = false
	return c
}

// repeat adds the chunks that go twice to a packet, as far as they are still unacknowledged and fit. Each has only this one chance.
func (s *laneSender) repeat(packet []byte, redundant []*chunk, sent *sentPacket) []byte {
	for _, c := range redundant {
		if !c.acknowledged && len(c.data) <= roomIn(packet) && !slices.Contains(sent.chunks, c) {
			packet = frame{source: int(c.lane), number: uint16(c.number), data: c.data}.append(packet)
			sent.chunks = append(sent.chunks, c)
		}
	}
	return packet
}

// settle takes the fate of a packet with the chunk. If that was overdue, the chunk has been queued again for it already.
func (s *laneSender) settle(c *chunk, arrived, overdue bool) {
	if !arrived {
		if !overdue && !c.queued && !c.acknowledged {
			s.lost, c.queued = append(s.lost, c), true
		}
		return
	}
	for c.acknowledged = true; len(s.unacknowledged) > 0 && s.unacknowledged[0].acknowledged; {
		first := s.unacknowledged[0]
		s.backlog, s.delivered = s.backlog-len(first.data), first.completes
		s.unacknowledged[0], s.unacknowledged = nil, s.unacknowledged[1:]
	}
}

type laneReceiver struct {
	next  uint64
	early map[uint64][]byte
	// The start of a message whose end has yet to come. It grows with what comes, and not on the word of a length.
	partial []byte
}

func (r *laneReceiver) take(f frame, deliver func(message []byte)) error {
	switch number := serial.Expand(f.number, r.next); {
	case number < r.next:
		return nil
	case number >= r.next+chunkWindow:
		return fmt.Errorf("%w: a chunk is beyond the window", ErrMalformed)
	case number > r.next:
		if r.early == nil {
			r.early = map[uint64][]byte{}
		}
		r.early[number] = bytes.Clone(f.data)
		return nil
	}
	for data := f.data; data != nil; data = r.early[r.next] {
		delete(r.early, r.next)
		r.next++
		if err := r.split(data, deliver); err != nil {
			return err
		}
	}
	return nil
}

func (r *laneReceiver) split(data []byte, deliver func(message []byte)) error {
	owned := len(r.partial) > 0
	if owned {
		data = append(r.partial, data...)
	}
	for len(data) > 0 {
		size, header := binary.Uvarint(data)
		if header < 0 || size > MaxMessage {
			return fmt.Errorf("%w: a message is over %d bytes", ErrMalformed, MaxMessage)
		}
		end := header + int(size)
		if header == 0 || len(data) < end {
			break
		}
		deliver(data[header:end:end])
		data, owned = data[end:], false
	}
	if r.partial = data; !owned {
		r.partial = append([]byte(nil), data...)
	}
	return nil
}
