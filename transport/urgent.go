package transport

import (
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// Some messages take something back, and the peer goes on showing it until they arrive. On a bad path its
// datagrams, hellos and older frames may get through for long while such a message does not. So each datagram and
// hello says what is overdue, and thereby vouches for all before that. The peer ends a link that is not vouched for.
const (
	overdueAfter = 500 * time.Millisecond
	// A link that brings only frames is pinged for its word as soon as a silent one would be, and so outlasts as long an outage.
	vouchPingAfter = overdueAfter + pingAfter + pingDeference
	// If it has then fallen silent, it is redialled while a hello can still save it.
	vouchRedialAfter = 5500 * time.Millisecond
	// In time for a despawned entity's replicas to go within 8 s.
	vouchLimit = 7600 * time.Millisecond
	// So much data with no word between counts as one.
	buryingBytes = 16 << 10
)

type urgentMessage struct {
	number uint64
	at     seam.Time
}

// Urge marks the message that was last sent as one that the peer must not be left without. Behind
// much data it is not: that may be slow on a good path, and ending the link would lose it all.
func (l *Link) Urge(now seam.Time) {
	if l.forgetDelivered(); l.stream.backlog < limits.Backlog/8 {
		l.urgent = append(l.urgent, urgentMessage{l.Delivered() + uint64(len(l.stream.unacknowledged)), now})
	}
}

// Qualify marks the message that was last sent as one that qualifies the acknowledgement of the last that came, as a
// refusal does. Datagrams may overtake it, and so call it overdue from the start. Frames ahead of it cannot say that.
func (l *Link) Qualify(now seam.Time) {
	s := &l.stream
	if !s.withholding() {
		s.unqualified = s.received - 1
	}
	s.qualifier = s.acknowledged + uint64(len(s.unacknowledged)) - 1
	l.Urge(now.Add(-overdueAfter))
}

func (s *stream) withholding() bool { return s.acknowledged+uint64(s.written) < s.qualifier }

// Awaiting reports whether the peer has spoken of an urgent message that has yet to come.
func (l *Link) Awaiting() bool { return l.stream.awaited > l.stream.received }

func (l *Link) forgetDelivered() {
	for len(l.urgent) > 0 && l.urgent[0].number <= l.Delivered() {
		l.urgent = l.urgent[1:]
	}
}

// overdue returns how many messages the peer needs to have all the urgent ones that are overdue, and the oldest one's
// age in milliseconds. The count is zero if there are none.
func (l *Link) overdue(now seam.Time) (count, millis uint64) {
	l.forgetDelivered()
	for _, message := range l.urgent {
		if age := now.Sub(message.at); age >= overdueAfter {
			count, millis = message.number-l.stream.earlier, max(millis, uint64(min(age, vouchLimit).Milliseconds()))
		}
	}
	return count, millis
}

// noteOverdue takes the peer's word, given at some time, of its urgent messages.
func (s *stream) noteOverdue(at seam.Time, count, millis uint64) {
	age := overdueAfter
	if count > s.received {
		age = max(age, time.Duration(min(millis, uint64(vouchLimit.Milliseconds())))*time.Millisecond)
		if s.awaited <= s.received {
			s.vouchedAt = 0 // Mere signs of life may have counted until now.
		}
	}
	s.awaited, s.vouchedAt, s.bytesSinceWord = max(s.awaited, count), max(s.vouchedAt, at.Add(-age)), 0
}

// CurrentAt is HeardAt, or earlier while an urgent message is known to be missing.
func (l *Link) CurrentAt() seam.Time {
	if l.Awaiting() {
		return min(l.stream.vouchedAt, l.heardAt)
	}
	return l.heardAt
}

// needsVouching is false while the node shows nothing that the peer could take back.
func (l *Link) needsVouching() bool { return l.tended || l.Awaiting() }

// buried reports whether the peer's word may be waiting behind much data, as it can where datagrams travel as frames.
func (l *Link) buried() bool {
	return l.conn != nil && !l.conn.datagrams && !l.Awaiting() && l.stream.bytesSinceWord >= buryingBytes
}

// unvouchedSince is the time before which no urgent message of the peer's is missing.
func (l *Link) unvouchedSince() seam.Time { return max(l.stream.vouchedAt, l.waitingSince) }

func (l *Link) unvouchedFor(now seam.Time) time.Duration {
	if !l.needsVouching() {
		return 0
	}
	return now.Sub(l.unvouchedSince())
}
