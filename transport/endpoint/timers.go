package endpoint

import (
	"container/heap"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/path"
)

// step runs a link's timers, and returns a packet if one is due.
func (l *Link) step(now seam.Time) (Packet, bool) {
	switch {
	case now >= l.failAt():
		l.giveUp(now, ErrSilent)
	case now >= l.idleAt() && l.Deadline() > now && l.Ready() == 0:
		l.giveUp(now, ErrIdle)
	case now >= l.idleAt():
		l.sentAt = now // It has been given something to send.
	case now >= l.rekeyAt():
		_ = l.Dial(now, []path.Path{l.path}, nil, 0) // It cannot fail on an open link.
		if l.AwaitingSince() != 0 {
			l.endpoint.listener.Stalled(now, l)
		}
	case now >= l.pingAt():
		l.Ping()
		l.pingedAt = now
	}
	l.dropWornKeys(now)
	if l.dial != nil && now >= l.dial.sendAt {
		l.repeatDial(now)
	}
	if l.state == dialling || l.state == closed {
		return Packet{}, false
	}
	packet, ok := l.next(now)
	l.offer()
	return packet, ok
}

func (l *Link) giveUp(now seam.Time, why error) {
	l.Close(now, nil)
	l.endpoint.listener.Closed(now, l, why)
}

func (l *Link) deadline() seam.Time {
	deadline := min(l.failAt(), l.idleAt(), l.rekeyAt(), l.pingAt())
	if l.dial != nil {
		deadline = min(deadline, l.dial.sendAt)
	}
	if l.state != dialling {
		deadline = min(deadline, l.Deadline(), l.slots[0].keyedAt.Add(rejectAfter))
	}
	return deadline
}

// after returns a time so long after one that may be zero, for not yet.
func after(since seam.Time, d time.Duration) seam.Time {
	if since == 0 {
		return seam.Never
	}
	return since.Add(d)
}

// failAt also ends the link of a peer that is heard, and hears nothing.
func (l *Link) failAt() seam.Time {
	switch {
	case l.state != dialling:
		silent, deaf := max(l.heardAt.Add(failAfter), after(l.askedAt, answerWithin)), after(l.AwaitingSince(), failAfter)
		return min(max(min(silent, deaf), l.endpoint.resumedAt.Add(answerWithin)), l.keyedAt.Add(rejectAfter))
	case l.dial != nil:
		return l.dial.startedAt.Add(handshakeTimeout)
	}
	return seam.Never
}

// OneWay reports whether the peer of a link that has just failed was heard well after it had stopped answering.
func (l *Link) OneWay(now seam.Time) bool { return now.Sub(l.heardAt) < failAfter-time.Second }

// defers is the wait of the end with the higher key, so that only the other acts.
func (l *Link) defers(d time.Duration) time.Duration {
	if l.endpoint.winsAgainst(l.peer) {
		return 0
	}
	return d
}

func (l *Link) idleAt() seam.Time {
	if l.state == dialling || l.kept || l.checking {
		return seam.Never
	}
	return max(l.heardAt, l.sentAt).Add(idleTimeout + l.defers(2*deference))
}

func (l *Link) pingAt() seam.Time {
	switch {
	case l.state == unconfirmed:
		return max(l.keyedAt, l.pingedAt).Add(confirmEvery)
	case l.state == dialling || l.pingedAt > l.heardAt:
		return seam.Never
	case l.checking:
		return l.pingedAt.Add(checkEvery)
	case l.kept:
		return l.heardAt.Add(keepAliveAfter + l.defers(deference))
	}
	return seam.Never
}

func (l *Link) rekeyAt() seam.Time {
	if l.state == dialling || l.state == closed || l.dial != nil && (l.dial.tries(l.path) || len(l.dial.legs) == maxPaths) {
		return seam.Never
	}
	worn := l.keyedAt.Add(rekeyAfter + l.defers((rejectAfter-rekeyAfter)/2))
	// A peer that is still heard knows the link and the node's address. A queue is then the likelier cause, and a handshake would add to it.
	stalled := min(max(after(l.AwaitingSince(), rekeyWhenOverdue), l.heardAt.Add(rekeyWhenOverdue)), after(l.AwaitingSince(), 3*rekeyWhenOverdue))
	if l.state == unconfirmed {
		worn = seam.Never
	}
	return min(worn, max(stalled, l.keyedAt.Add(rekeyWhenOverdue)))
}

// timers is a heap of the links, the soonest to wake first.
type timers []timer

// A timer has its link's time, so that sorting reads no link.
type timer struct {
	at   seam.Time
	link *Link
}

func (t *timers) Len() int           { return len(*t) }
func (t *timers) Less(i, j int) bool { return (*t)[i].at < (*t)[j].at }

func (t *timers) Swap(i, j int) {
	list := *t
	list[i], list[j] = list[j], list[i]
	list[i].link.timer, list[j].link.timer = i, j
}

func (t *timers) Push(link any) {
	l := link.(*Link)
	l.timer, *t = len(*t), append(*t, timer{seam.Never, l})
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	link := (*t)[last].link
	(*t)[last], *t = timer{}, (*t)[:last]
	return link
}

// soonest is when the first link is due.
func (t *timers) soonest() seam.Time {
	if len(*t) == 0 {
		return seam.Never
	}
	return (*t)[0].at
}

func (t *timers) set(l *Link, at seam.Time) {
	if (*t)[l.timer].at != at {
		(*t)[l.timer].at = at
		heap.Fix(t, l.timer)
	}
}
