package replication

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

const (
	// The game is told once a view has failed to fill for this long.
	fillPatience = 10 * time.Second
	// An entity is ready for its game once a Poll has shown the full view, or after this long for a
	// game that is not polling.
	pollPatience   = 250 * time.Millisecond
	usualFirstView = 600 * time.Millisecond
	// A neighbour counts as unreachable after this many calls in vain.
	unreachableAfter = 2
)

// readiness follows an entity's view as it fills: first the introductions, then a Sync to each
// neighbour, whose echo comes after its snapshots.
type readiness struct {
	token             uint64
	askedAt, filledAt seam.Time
	// The count of polls when the view filled.
	polls uint64
	// The game has been told that it does not fill.
	reported, ready bool
}

// Ready reports whether the entity's view has filled since it spawned or teleported.
func (o *Original) Ready(now seam.Time) bool {
	s, shown := &o.readiness, o.owner.view
	if !s.ready && s.filledAt != 0 {
		s.ready = shown.Polls() > s.polls || !shown.Pending() || now.Sub(s.filledAt) >= pollPatience
	}
	return s.ready
}

// keptWaiting reports whether a newcomer has yet to be shown anyone, when it should have been.
func (o *Original) keptWaiting(now seam.Time) bool {
	age := now.Sub(o.presence.ArrivedAt)
	return o.readiness.filledAt == 0 && o.presence.Interest > 0 && age >= usualFirstView && age < fillPatience && len(o.owner.replicas) == 0
}

// ReviewReadiness follows Tick. The functions report whether the node hears its world, and whether an entity has had all its introductions.
func (r *Replicator) ReviewReadiness(now seam.Time, inTouch, introduced func(*Original) bool) {
	token := r.lastSync + 1
	for _, o := range r.originals {
		s := &o.readiness
		if s.filledAt != 0 {
			continue
		}
		if !inTouch(o) {
			s.token = 0
		} else if s.token == 0 && introduced(o) {
			s.token, s.askedAt, r.lastSync = token, now, token
		}
		whole, stuck := s.token != 0, s.token == 0
		var unreachable []ident.PeerID
		if whole && o.presence.Interest > 0 {
			whole, unreachable = r.sync(o)
			stuck = len(unreachable) > 0 || r.bundles.Filling()
		}
		if whole && !stuck {
			s.filledAt, s.polls = now, r.view.Polls()
		} else if stuck && !s.reported && !o.Kept && o.presence.Interest > 0 && now.Sub(o.presence.ArrivedAt) >= fillPatience {
			s.reported = true
			r.view.Tell(view.Notice{Kind: view.Incomplete, Entity: o.ID(), Peers: unreachable})
		}
	}
}

// sync asks those whom an entity may see to say when they have sent all. It reports whether they have, and who is out of reach.
func (r *Replicator) sync(o *Original) (whole bool, unreachable []ident.PeerID) {
	s := &o.readiness
	whole = true
	for peer, n := range r.neighbours.All() {
		switch inSight := n.introduced[o.subscription] > 0 && n.bounds.Body > 0 && n.bounds.Centre.Near(o.presence.Position, o.presence.Interest+n.bounds.Body); {
		case n.metAt > s.askedAt || n.left || n.syncAnswered >= s.token || n.excused && n.shown || !inSight && (n.sends[o] == nil || !n.link.Open()):
		case n.link == nil || !n.link.Open():
			whole, unreachable = false, append(unreachable, peer)
		default:
			if whole = false; n.syncAsked < s.token {
				n.syncAsked = r.lastSync
				n.link.Send(seam.Updates, syncMessage(n.syncAsked, false))
			}
		}
	}
	return whole, unreachable
}

func (r *Replicator) readSync(link *transport.Link, sync *proto.Sync) {
	switch n := r.neighbours.Get(link.Peer()); {
	case sync.GetReply() && n != nil:
		n.syncAnswered = min(sync.GetToken(), n.syncAsked)
	case sync.GetReply():
	case n != nil && n.link == link:
		n.syncOwed = sync.GetToken()
		r.unsettle(n)
	default:
		link.Send(seam.Updates, syncMessage(sync.GetToken(), true))
	}
}

func syncMessage(token uint64, reply bool) *proto.Message {
	return &proto.Message{Body: &proto.Message_Sync{Sync: &proto.Sync{Token: token, Reply: reply}}}
}

// Reach counts the neighbours that the node has a link to, and those that are said to be near and do not answer.
func (r *Replicator) Reach() (linked, unreachable int) {
	for _, n := range r.neighbours.All() {
		if n.link != nil && n.link.Open() {
			linked++
		} else if n.failures >= unreachableAfter && len(n.introduced) > 0 && n.wanted() {
			unreachable++
		}
	}
	return linked, unreachable
}
