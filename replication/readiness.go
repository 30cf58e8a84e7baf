package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A neighbour that has not answered by now is probably dead, and is not worth a loading screen.
	syncPatience   = 2 * time.Second
	bundlePatience = 5 * time.Second
	// An entity is ready for its game once a Poll has shown the full view, or after this long for a
	// game that is not polling.
	pollPatience = 250 * time.Millisecond
)

// readiness follows an entity's view as it fills: first the introductions, then a Sync to each
// neighbour, whose echo comes after its snapshots.
type readiness struct {
	token    uint64
	askedAt  seam.Time
	filledAt seam.Time
	// The count of polls when the view filled.
	polls uint64
	ready bool
}

// Ready reports whether the entity's view has filled since it spawned or teleported.
func (o *Original) Ready(now seam.Time) bool {
	s, view := &o.readiness, &o.owner.view
	if !s.ready && s.filledAt != 0 {
		s.ready = view.polls > s.polls || !view.Pending() || now.Sub(s.filledAt) >= pollPatience
	}
	return s.ready
}

// ReviewReadiness follows Tick. Introduced reports whether an entity has had all its introductions.
func (r *Replicator) ReviewReadiness(now seam.Time, introduced func(*Original) bool) {
	token := r.lastSync + 1
	for _, o := range r.originals {
		s := &o.readiness
		if s.token == 0 && introduced(o) && !slices.ContainsFunc(r.toCall, o.awaitsCall) {
			s.token, s.askedAt, r.lastSync = token, now, token
			for _, f := range o.feeds {
				if n := f.neighbour; o.presence.Interest > 0 && n.syncAsked != token {
					n.syncAsked = token
					n.link.Send(seam.Updates, syncMessage(token, false))
				}
			}
		}
		if s.token == 0 || s.filledAt != 0 || r.bundles.Filling() && now.Sub(s.askedAt) < bundlePatience {
			continue
		}
		if now.Sub(s.askedAt) >= syncPatience || !slices.ContainsFunc(o.feeds, s.awaits) {
			s.filledAt, s.polls = now, r.view.polls
		}
	}
}

func (o *Original) awaitsCall(n *neighbour) bool {
	return n.failures == 0 && n.introduced[o.subscription] > 0
}

func (s *readiness) awaits(f *feed) bool {
	return f.neighbour.syncAsked >= s.token && f.neighbour.syncAnswered < s.token
}

func (r *Replicator) readSync(now seam.Time, link *transport.Link, sync *proto.Sync) {
	n := r.neighbours.Get(link.Peer())
	switch {
	case !sync.GetReply():
		if r.Busy() {
			r.Flush(now)
		}
		link.Send(seam.Updates, syncMessage(sync.GetToken(), true))
	case n != nil:
		n.syncAnswered = min(sync.GetToken(), n.syncAsked)
	}
}

func syncMessage(token uint64, reply bool) *proto.Message {
	return &proto.Message{Body: &proto.Message_Sync{Sync: &proto.Sync{Token: token, Reply: reply}}}
}
