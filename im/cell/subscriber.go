package cell

import (
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/seam"
)

// Servers are asked after for the cells within this share of a cell beyond a subscription, so that
// they are known before they are needed.
const prefetchInCells = 1.0 / 8

type subscription struct {
	number uint64
	bounds interest.Bounds
	// Counts the changes of bounds.
	version uint64
	places  []*place
}

// A place is one subscription in one cell.
type place struct {
	index index
	key   ident.Key
	// The servers that it is lodged with. There are two while it moves from one to another: the old
	// is kept until the new has answered.
	lodgings []*lodging
	// When it will move to a closer server. Zero: none is known.
	moveAt seam.Time
}

// Subscribe enters a subscription in the cells that it touches, or moves it.
func (t *Tier) Subscribe(now seam.Time, number uint64, scene string, bounds interest.Bounds) {
	s := t.subscriptions.Get(number)
	if s == nil {
		s = &subscription{number: number}
		t.subscriptions.Set(number, s)
	}
	s.bounds = bounds
	s.version++
	old, size := s.places, t.node.CellSize
	s.places = nil
	for at := range touched(scene, bounds.Centre, bounds.Reach(), size) {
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
		for at := range touched(scene, bounds.Centre, bounds.Reach()+prefetchInCells*size, size) {
			if !at.touches(bounds.Centre, bounds.Reach(), size) {
				t.overlay.Prefetch(now, at.key(t.node.World), guide)
			}
		}
	}
	t.deliverToSelf(now)
}

// Unsubscribe takes a subscription out of the cells.
func (t *Tier) Unsubscribe(now seam.Time, number uint64) {
	if s := t.subscriptions.Get(number); s != nil {
		t.subscriptions.Delete(number)
		for _, p := range s.places {
			t.vacate(s, p)
		}
		t.deliverToSelf(now)
	}
}

// Settled reports whether every cell has answered a subscription's present bounds.
func (t *Tier) Settled(number uint64) bool {
	s := t.subscriptions.Get(number)
	return s != nil && !slices.ContainsFunc(s.places, func(p *place) bool {
		return !slices.ContainsFunc(p.lodgings, func(l *lodging) bool { return l.heldVersion == s.version })
	})
}

// guide returns a server that holds the subscription, and so is asked about the cells around it.
func (s *subscription) guide() ident.PeerID {
	for _, p := range s.places {
		for _, l := range p.lodgings {
			if l.heldVersion != 0 {
				return l.server.Peer
			}
		}
	}
	return ident.PeerID{}
}
