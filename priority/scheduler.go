package priority

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

const (
	// A lookup costs several QUIC handshakes, which nothing can hold back once it has begun. It waits for room this long at most.
	lookupPatience = 2 * time.Second
	// A burst of messages may be of any size. Once they have been in line for this long, no more are taken than would leave within it.
	longestWait = 2 * time.Second
)

// A Scheduler is a transport.Pacer. Links with the same kind to send take turns.
type Scheduler struct {
	*Budget
	lines [transport.Upkeep]line
	// The overlay runs only a few at once, which bounds these.
	lookups     []heldLookup
	mostWaiting int
}

type line struct {
	links []*transport.Link
	// Some wait for upstream, and not just for their peer's allowance.
	short bool
}

type heldLookup struct {
	lookup seam.Lookup
	since  seam.Time
}

// NewScheduler returns one that keeps to a budget.
func NewScheduler(budget *Budget) *Scheduler {
	return &Scheduler{Budget: budget, mostWaiting: math.MaxInt}
}

// MostWaiting implements transport.Pacer.
func (s *Scheduler) MostWaiting() int { return s.mostWaiting }

// Free implements transport.Pacer.
func (s *Scheduler) Free(now seam.Time, kind transport.Kind) int {
	if s.lines[kind].short {
		return 0
	}
	return s.Room(now, kind)
}

// Offer gives a link its turn at once, unless others are ahead of it.
func (s *Scheduler) Offer(now seam.Time, link *transport.Link, kind transport.Kind) {
	if l := &s.lines[kind]; link.TakeTurn(now, kind, s.Free(now, kind)) {
		l.links, l.short = append(l.links, link), l.short || s.Room(now, kind) <= 0
		s.Retry(now)
	}
}

// HoldLookup keeps a lookup until NextLookup returns it.
func (s *Scheduler) HoldLookup(now seam.Time, lookup seam.Lookup) {
	s.lookups = append(s.lookups, heldLookup{lookup, now})
}

// NextLookup returns one that may begin now.
func (s *Scheduler) NextLookup(now seam.Time) (seam.Output, bool) {
	if len(s.lookups) == 0 {
		return nil, false
	}
	first := s.lookups[0]
	if s.Spare(now) <= 0 && now.Sub(first.since) < lookupPatience {
		return nil, false
	}
	s.lookups = s.lookups[1:]
	return first.lookup, true
}

// Deadline is when Run next has something to do.
func (s *Scheduler) Deadline() seam.Time { return s.retryAt }

// Run gives out the room that has come free.
func (s *Scheduler) Run(now seam.Time) {
	if now < s.retryAt {
		return
	}
	s.retryAt, s.posesHeld = seam.Never, false
	for kind := transport.Messages; kind < transport.Upkeep; kind++ {
		if s.serve(now, kind); !s.lines[kind].short {
			s.heldAt[kind] = 0
		} else if s.heldAt[kind] == 0 {
			s.heldAt[kind] = now
		}
	}
	s.mostWaiting = math.MaxInt
	if since := s.heldAt[transport.Messages]; since != 0 && now.Sub(since) >= longestWait {
		s.mostWaiting = s.lines[transport.Messages].shareOf(int(s.bytesIn(longestWait)))
	}
}

// shareOf is the most that one link gets of the next so many bytes. Those that have less waiting leave the rest to the others.
func (l *line) shareOf(bytes int) int {
	waiting := make([]int, len(l.links))
	for i, link := range l.links {
		waiting[i] = link.Waiting()
	}
	slices.Sort(waiting)
	for i, wanted := range waiting {
		if share := bytes / (len(waiting) - i); wanted > share {
			return share
		}
		bytes -= wanted
	}
	return math.MaxInt
}

func (s *Scheduler) serve(now seam.Time, kind transport.Kind) {
	l := &s.lines[kind]
	room := s.Room(now, kind)
	for passed := 0; passed < len(l.links) && room > 0; {
		link, before := l.links[0], room
		turn := (room-1)/len(l.links) + 1
		l.links[0], l.links = nil, l.links[1:]
		again := link.TakeTurn(now, kind, turn)
		if room = s.Room(now, kind); room != before {
			passed = 0
		} else if again {
			passed++
		}
		if again {
			l.links = append(l.links, link)
		}
	}
	if l.short = len(l.links) > 0 && room <= 0; l.short && l.links[0].HoldsUpdate() {
		s.shortage.mark(now)
	}
	if len(l.links) > 0 {
		s.Retry(now)
	}
}
