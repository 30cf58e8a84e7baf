package interest

import (
	"iter"

	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
)

// A Sink hears of what a subscription has been introduced to, by whichever tier. It hears of each
// introduction once, and of its end when no source holds it any more or one with a newer contact follows.
type Sink interface {
	Met(with *Introduction)
	Parted(from *Introduction)
}

// A Subscription stands for some of the node's entities, or for a region that it manages.
type Subscription struct {
	Number uint64
	Scene  string
	Bounds Bounds
	// Parts, if any, are where inside the bounds there is something. A region needs only their cells.
	Parts []Bounds
	Sink  Sink
	// NumberedAt is when it was made. It is zero for a region.
	NumberedAt seam.Time
	// Its neighbours that come in bundles, as in a Presence. Nobody introduces those.
	BundledPeers, CloseBundledPeers int32
	// Bundled says that it finds its neighbours in bundles, and so depends on no cell for them.
	Bundled bool

	// Count the changes of bounds, and the messages about the subscription.
	version, sequence uint64
	met               ordered.Map[ID, *held]
}

type held struct {
	*Introduction
	sources int
}

// Move changes the bounds.
func (s *Subscription) Move(bounds Bounds) {
	s.Bounds = bounds
	s.version++
}

// Version changes with the bounds.
func (s *Subscription) Version() uint64 { return s.version }

// Introductions yields what the subscription holds from all sources.
func (s *Subscription) Introductions() iter.Seq[*Introduction] {
	return func(yield func(*Introduction) bool) {
		for _, h := range s.met.All() {
			if !yield(h.Introduction) {
				return
			}
		}
	}
}

// Hold adds a source of an introduction.
func (s *Subscription) Hold(with *Introduction) {
	if h := s.met.Get(with.ID); h != nil {
		h.sources++
		s.refresh(with)
		return
	}
	s.met.Set(with.ID, &held{with, 1})
	s.Sink.Met(with)
}

// refresh replaces an introduction that is held, if its peer has moved since.
func (s *Subscription) refresh(with *Introduction) {
	if h := s.met.Get(with.ID); with.Contact.Supersedes(h.Contact) && with.Contact.Outdates(h.Contact.Addressing) {
		s.Sink.Parted(h.Introduction)
		h.Introduction = with
		s.Sink.Met(with)
	}
}

// Release undoes one Hold.
func (s *Subscription) Release(id ID) {
	h := s.met.Get(id)
	if h.sources--; h.sources == 0 {
		s.met.Delete(id)
		s.Sink.Parted(h.Introduction)
	}
}
