package cell

import (
	"iter"
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// Servers are asked after for the cells within this share of a cell beyond a subscription, so that
// they are known before they are needed.
const prefetchInCells = 1.0 / 8

type subscription struct {
	*interest.Subscription
	places []*place
}

// A place is one subscription in one cell.
type place struct {
	index index
	key   ident.Key
	// The servers that it is registered with. There are two while it moves from one to another: the old
	// is kept until the new has answered.
	registrations []*interest.Registration
	// When it will move to a closer server. Zero: none is known.
	moveAt seam.Time
	// Until when the cell is taken to be busy.
	busyUntil seam.Time
	flashCrowd
}

// Subscribe enters a subscription in the cells that it touches, or follows a change of it.
func (t *Tier) Subscribe(now seam.Time, of *interest.Subscription) {
	s := t.subscriptions.Get(of.Number)
	if s == nil {
		s = &subscription{Subscription: of}
		t.subscriptions.Set(s.Number, s)
	}
	old := s.places
	s.places = nil
	for _, at := range t.cellsOf(of, 0) {
		if i := slices.IndexFunc(old, func(p *place) bool { return p.index == at }); i >= 0 {
			s.places, old = append(s.places, old[i]), slices.Delete(old, i, i+1)
		} else {
			s.places = append(s.places, &place{index: at, key: at.key(t.node.World)})
		}
	}
	for _, p := range s.places {
		t.pursue(now, s, p)
	}
	for _, p := range old {
		t.vacate(s, p)
	}
	if guide := s.guide(); guide != (ident.PeerID{}) {
		for _, at := range t.cellsOf(of, prefetchInCells*t.node.CellSize) {
			if s.placeAt(at) == nil {
				t.overlay.Prefetch(now, at.key(t.node.World), guide)
			}
		}
	}
}

// Unsubscribe takes a subscription out of the cells, if it is in them.
func (t *Tier) Unsubscribe(number uint64) {
	if s := t.subscriptions.Get(number); s != nil {
		t.subscriptions.Delete(number)
		for _, p := range s.places {
			t.vacate(s, p)
		}
	}
}

// Holds reports whether a subscription has been given to Subscribe, and not taken back.
func (t *Tier) Holds(number uint64) bool { return t.subscriptions.Has(number) }

// Settled reports whether every cell has answered a subscription's present bounds.
func (t *Tier) Settled(number uint64) bool {
	s := t.subscriptions.Get(number)
	return s != nil && !slices.ContainsFunc(s.places, func(p *place) bool {
		return !slices.ContainsFunc(p.registrations, func(l *interest.Registration) bool { return l.Current(s.Subscription) })
	})
}

// Renew asks a subscription's cells again.
func (t *Tier) Renew(now seam.Time, number uint64) {
	if s := t.subscriptions.Get(number); s != nil {
		for _, p := range s.places {
			for _, l := range p.registrations {
				l.RenewBy(now)
			}
			t.pursue(now, s, p)
		}
	}
}

// Answered reports whether every cell that a subscription is in has answered its last request.
func (t *Tier) Answered(number uint64) bool {
	s := t.subscriptions.Get(number)
	return s == nil || !slices.ContainsFunc(s.places, func(p *place) bool {
		return !slices.ContainsFunc(p.registrations, (*interest.Registration).Answered)
	})
}

// Crowded reports whether a cell has told a subscription of a crowd nearby.
func (t *Tier) Crowded(number uint64) bool {
	s := t.subscriptions.Get(number)
	return s != nil && slices.ContainsFunc(s.places, func(p *place) bool {
		return slices.ContainsFunc(p.registrations, func(l *interest.Registration) bool { return l.Crowded })
	})
}

// Touched yields the cells that a subscription touches, with their keys in the DHT.
func (t *Tier) Touched(s *interest.Subscription) iter.Seq2[*proto.Place, ident.Key] {
	return func(yield func(*proto.Place, ident.Key) bool) {
		for _, at := range t.cellsOf(s, 0) {
			if !yield(at.place(), at.key(t.node.World)) {
				return
			}
		}
	}
}

func (t *Tier) cellsOf(s *interest.Subscription, beyond float64) []index {
	parts := s.Parts
	if len(parts) == 0 {
		parts = []interest.Bounds{s.Bounds}
	}
	var cells []index
	for _, part := range parts {
		for at := range touched(s.Scene, part.Centre, part.Reach()+beyond, t.node.CellSize) {
			if !slices.Contains(cells, at) {
				cells = append(cells, at)
			}
		}
	}
	return cells
}

func (s *subscription) placeAt(at index) *place {
	for _, p := range s.places {
		if p.index == at {
			return p
		}
	}
	return nil
}

// guide returns a server that holds the subscription, and so is asked about the cells around it.
func (s *subscription) guide() ident.PeerID {
	for _, p := range s.places {
		for _, l := range p.registrations {
			if l.Held() {
				return l.Server.Peer
			}
		}
	}
	return ident.PeerID{}
}
