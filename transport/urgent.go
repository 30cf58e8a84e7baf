package transport

import (
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// Some messages take something back, and the peer goes on showing it until they arrive. On a bad path its
// datagrams and hellos may get through for long while such a message does not. So those say that it is
// overdue, and the peer ends the link if it stays so.
const (
	overdueAfter = 500 * time.Millisecond
	// In time for a despawned entity's replicas to go within 8 s, even if word of the age is a second old.
	overdueLimit = 7 * time.Second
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

// Qualify marks the message that was last sent as one that qualifies the node's acknowledgements, as a refusal does.
// Those may overtake it, and so call it overdue from the start.
func (l *Link) Qualify(now seam.Time) { l.Urge(now.Add(-overdueAfter)) }

// Awaiting reports whether the peer has spoken of an urgent message that has yet to come.
func (l *Link) Awaiting() bool { return l.stream.awaited > l.stream.received }

func (l *Link) forgetDelivered() {
	for len(l.urgent) > 0 && l.urgent[0].number <= l.Delivered() {
		l.urgent = l.urgent[1:]
	}
}

// overdue returns how many messages the peer needs to have the oldest urgent one, and that one's age in
// milliseconds. The count is zero if none is overdue.
func (l *Link) overdue(now seam.Time) (count, millis uint64) {
	if l.forgetDelivered(); len(l.urgent) == 0 || now.Sub(l.urgent[0].at) < overdueAfter {
		return 0, 0
	}
	return l.urgent[0].number - l.stream.earlier, uint64(min(now.Sub(l.urgent[0].at), overdueLimit).Milliseconds())
}

// noteOverdue takes the peer's word of an urgent message.
func (s *stream) noteOverdue(now seam.Time, count, millis uint64) {
	if count > s.received && s.awaited <= s.received {
		age := time.Duration(min(millis, uint64(overdueLimit.Milliseconds()))) * time.Millisecond
		s.awaited, s.awaitedSince = count, now.Add(-age)
	}
}

func (s *stream) starved(now seam.Time) bool {
	return s.awaited > s.received && now.Sub(s.awaitedSince) >= overdueLimit
}
