// Package stream carries the messages of methods other than Throng, reliably and in order. It stands for the TCP that the papers
// use, and errs in their favour: it has no handshake and no encryption, and a smaller header. It imports only the seam.
package stream

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	kindData, kindAck = 1, 2
	// A packet has its kind, its sender, the stream's epoch and its number.
	headerSize = 1 + 2 + 1 + 4

	firstWindow, leastWindow, largestWindow = 10, 2, 1024
	firstRoundTrip, leastTimeout            = 250 * time.Millisecond, 100 * time.Millisecond
	// A timeout doubles at most so often.
	mostDoublings = 3
	// A stream starts afresh, without what it holds, once it has had no answer for this long or is this far behind.
	resetAfter, mostQueued = 10 * time.Second, 2 << 20
	// One that has carried nothing for this long is not counted as a link.
	idleAfter = 5 * time.Second
)

// An Endpoint is one machine's end of all its streams. Machines go by their numbers.
type Endpoint struct {
	// Own is its number, Write sends a packet, and Deliver takes a message.
	Own     int
	Write   func(to int, packet []byte)
	Deliver func(from int, message []byte)
	// Responses counts the packets that were acknowledged at the first try, and ResponseTime adds up how long that took.
	Responses    uint64
	ResponseTime time.Duration

	// Nil for a machine that it has had nothing to do with.
	byPeer []*stream
	// Those with something to send, and with something under way.
	due, waiting []*stream
}

type stream struct {
	peer         int
	due, waiting bool
	heardAt      time.Duration

	epoch              uint8
	next               uint32
	queue              []byte
	flight             []segment
	window             float64
	roundTrip, cutback time.Duration
	// Until its first loss, the window doubles with each round trip.
	hasLost bool
	// A packet that was repeated gives no round trip, so its timeout holds for the next ones until one does.
	doublings int

	theirEpoch uint8
	expected   uint32
	early      map[uint32][]byte
	partial    []byte
}

type segment struct {
	packet             []byte
	number             uint32
	firstAt, sentAt    time.Duration
	repeats, doublings int
}

func (e *Endpoint) stream(peer int) *stream {
	if peer >= len(e.byPeer) {
		e.byPeer = append(e.byPeer, make([]*stream, peer+1-len(e.byPeer))...)
	}
	if e.byPeer[peer] == nil {
		e.byPeer[peer] = &stream{peer: peer, window: firstWindow, roundTrip: firstRoundTrip}
	}
	return e.byPeer[peer]
}

// Send copies a message, which leaves with the next Flush.
func (e *Endpoint) Send(to int, message []byte) {
	s := e.stream(to)
	if len(s.queue) > mostQueued {
		s.reset()
	}
	s.queue = append(binary.AppendUvarint(s.queue, uint64(len(message))), message...)
	e.markDue(s)
}

func (e *Endpoint) markDue(s *stream) {
	if !s.due && len(s.queue) > 0 {
		s.due, e.due = true, append(e.due, s)
	}
}

func (s *stream) reset() {
	s.epoch, s.next, s.queue, s.flight, s.window, s.hasLost, s.doublings = s.epoch+1, 0, nil, nil, firstWindow, false, 0
}

func (e *Endpoint) header(kind, epoch uint8, number uint32, room int) []byte {
	packet := binary.BigEndian.AppendUint16(append(make([]byte, 0, headerSize+room), kind), uint16(e.Own))
	return binary.BigEndian.AppendUint32(append(packet, epoch), number)
}

// Flush sends what the windows allow.
func (e *Endpoint) Flush(now time.Duration) {
	for _, s := range e.due {
		rest := s.queue
		for len(rest) > 0 && len(s.flight) < int(s.window) {
			size := min(len(rest), seam.MaxPacket-headerSize)
			packet := append(e.header(kindData, s.epoch, s.next, size), rest[:size]...)
			s.flight, s.next, rest = append(s.flight, segment{packet, s.next, now, now, 0, s.doublings}), s.next+1, rest[size:]
			e.Write(s.peer, packet)
		}
		if len(rest) == 0 {
			rest = s.queue[:0]
		}
		if s.queue, s.due = rest, false; !s.waiting {
			s.waiting, e.waiting = true, append(e.waiting, s)
		}
	}
	e.due = e.due[:0]
}

// Tick repeats what has had no answer in time.
func (e *Endpoint) Tick(now time.Duration) {
	e.waiting = slices.DeleteFunc(e.waiting, func(s *stream) bool {
		if len(s.flight) > 0 && now-s.flight[0].firstAt >= resetAfter {
			s.reset()
		}
		for i := range s.flight {
			if g := &s.flight[i]; now-g.sentAt >= (3*s.roundTrip/2+leastTimeout)<<g.doublings {
				g.doublings = min(g.doublings+1, mostDoublings)
				s.doublings = max(s.doublings, g.doublings)
				e.repeat(now, s, g)
			}
		}
		s.waiting = len(s.flight) > 0
		return !s.waiting
	})
}

func (e *Endpoint) repeat(now time.Duration, s *stream, g *segment) {
	if g.sentAt, g.repeats = now, g.repeats+1; now-s.cutback >= s.roundTrip {
		s.window, s.cutback, s.hasLost = max(0.7*s.window, leastWindow), now, true
	}
	e.Write(s.peer, g.packet)
}

// Busy reports whether anything has yet to be acknowledged.
func (e *Endpoint) Busy() bool { return len(e.due)+len(e.waiting) > 0 }

// SenderOf returns the machine that a packet is from.
func SenderOf(packet []byte) int { return int(binary.BigEndian.Uint16(packet[1:])) }

// Receive takes another endpoint's packet.
func (e *Endpoint) Receive(now time.Duration, packet []byte) {
	s, epoch, number := e.stream(SenderOf(packet)), packet[3], binary.BigEndian.Uint32(packet[4:])
	if s.heardAt = now; packet[0] == kindAck {
		if epoch == s.epoch {
			e.acknowledged(now, s, number)
		}
		return
	}
	e.Write(s.peer, e.header(kindAck, epoch, number, 0))
	if int8(epoch-s.theirEpoch) > 0 {
		s.theirEpoch, s.expected, s.early, s.partial = epoch, 0, nil, nil
	}
	switch {
	case epoch != s.theirEpoch || number < s.expected:
	case number > s.expected:
		if s.early == nil {
			s.early = map[uint32][]byte{}
		}
		s.early[number] = packet
	default:
		for ; packet != nil; packet = s.early[s.expected] {
			delete(s.early, s.expected)
			s.expected++
			e.unpack(s, packet[headerSize:])
		}
	}
}

func (e *Endpoint) unpack(s *stream, data []byte) {
	if len(s.partial) > 0 {
		data = slices.Concat(s.partial, data)
	}
	for {
		size, n := binary.Uvarint(data)
		if s.partial = data; n <= 0 || len(data)-n < int(size) {
			return
		}
		e.Deliver(s.peer, data[n:n+int(size):n+int(size)])
		data = data[n+int(size):]
	}
}

// acknowledged also repeats the segments that this one has clearly overtaken.
func (e *Endpoint) acknowledged(now time.Duration, s *stream, number uint32) {
	i := slices.IndexFunc(s.flight, func(g segment) bool { return g.number == number })
	if i < 0 {
		return
	}
	done := s.flight[i]
	growth := 1.0
	if s.hasLost {
		growth /= s.window
	}
	s.flight, s.window = slices.Delete(s.flight, i, i+1), min(s.window+growth, largestWindow)
	if e.markDue(s); done.repeats > 0 {
		return
	}
	took := now - done.sentAt
	s.doublings = 0
	s.roundTrip, e.Responses, e.ResponseTime = (3*s.roundTrip+took)/4, e.Responses+1, e.ResponseTime+took
	for j := range i {
		if g := &s.flight[j]; done.sentAt-g.sentAt > s.roundTrip/4 {
			e.repeat(now, s, g)
		}
	}
}

// Links counts the machines that it has lately heard.
func (e *Endpoint) Links(now time.Duration) (count int) {
	for _, s := range e.byPeer {
		if s != nil && s.heardAt != 0 && now-s.heardAt < idleAfter {
			count++
		}
	}
	return count
}
