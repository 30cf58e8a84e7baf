package transport

import "github.com/throng/throng/internal/seam"

// An agenda says when each link next needs a tick, so that the quiet ones, which are most, are not even read.
type agenda struct {
	// In the order in which the links were made. That of a link that has ended is empty.
	entries []appointment
	ended   int
	// The links that something has happened to since the last Flush.
	stirred []*Link
}

type appointment struct {
	link *Link
	due  seam.Time
}

func (a *agenda) add(link *Link) {
	link.entry, a.entries = len(a.entries), append(a.entries, appointment{link: link})
}

func (a *agenda) remove(link *Link) {
	if !link.ended {
		a.entries[link.entry] = appointment{due: seam.Never}
		a.ended++
	}
}

// visitDue goes through the links whose time has come. It skips those that are made meanwhile.
func (a *agenda) visitDue(now seam.Time, visit func(*Link)) {
	if 2*a.ended > len(a.entries) {
		a.squeeze()
	}
	for i := range len(a.entries) {
		if a.entries[i].due <= now {
			visit(a.entries[i].link)
		}
	}
}

func (a *agenda) squeeze() {
	kept := a.entries[:0]
	for _, entry := range a.entries {
		if entry.link != nil {
			entry.link.entry, kept = len(kept), append(kept, entry)
		}
	}
	clear(a.entries[len(kept):])
	a.entries, a.ended = kept, 0
}

// stir must follow any change that could bring a link's next tick forward, or change its standing.
func (l *Link) stir() {
	if a := &l.owner.agenda; !l.stirred && !l.ended {
		l.stirred, a.entries[l.entry].due, a.stirred = true, 0, append(a.stirred, l)
	}
}

// reschedule goes through the stirred links while they are still in the cache.
func (a *agenda) reschedule(now seam.Time) {
	for _, link := range a.stirred {
		link.stirred = false
		link.schedule(now)
	}
	clear(a.stirred)
	a.stirred = a.stirred[:0]
}

func (l *Link) schedule(now seam.Time) {
	if !l.ended {
		l.noteWaiting(now)
		l.owner.agenda.entries[l.entry].due = l.nextTick()
	}
}

// nextTick errs early. It is zero in every state that is rare or brief.
func (l *Link) nextTick() seam.Time {
	s := &l.stream
	switch {
	case len(l.conns) == 0 && l.standing == unused && l.dormantSince != 0:
		return l.dormantSince.Add(dormantTime)
	case !l.Open() || l.conn.via != nil || l.punch != nil || l.held || l.checking:
		return 0
	case s.awaited > s.received || s.written < len(s.unacknowledged) || len(l.datagrams.waiting) > 0:
		return 0
	}
	due := l.usedAt.Add(warmTime)
	switch l.standing {
	case required:
		due = max(l.heardAt, l.waitingSince).Add(pingAfter)
		if len(s.unacknowledged) > 0 {
			due = min(due, s.unacknowledged[0].at.Add(2*pingAfter))
		}
		if l.tended {
			due = min(due, l.unvouchedSince().Add(vouchPingAfter))
		}
	case wanted:
		due = min(due, l.wantedAt.Add(redialAfter))
	}
	for _, since := range [...]seam.Time{s.owedSince, l.datagrams.owedSince} {
		if since != 0 {
			due = min(due, since.Add(acknowledgeWithin))
		}
	}
	return due
}
