package replication

import (
	"math"
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A threshold is a distance: a multiple of the range at which one entity sees another, plus some
// seconds of their movement. Each step from stub to listing comes early enough for the next, and
// is undone further out than it was taken, so that hovering changes nothing.
type threshold struct{ ranges, seconds float64 }

var (
	startStub    = threshold{1.15, 0.8}
	keepStub     = threshold{1.3, 1.0}
	startFull    = threshold{1.08, 0.6}
	keepFull     = threshold{1.25, 0.6}
	startListing = threshold{1.05, 0.25}
	// A listing ends when the entity will soon be this far, well within the promised 1.5 ranges.
	endListing = threshold{1.35, 0.2}
)

// No listing starts beyond this many ranges, and none ends within it.
const listingEdge = 1.2

func (t threshold) at(reach, speed float64) float64 { return t.ranges*reach + t.seconds*speed }

// A level is how much of an entity a neighbour is sent.
type level uint8

const (
	nothing level = iota
	stub
	full
)

// rangeOf is how far a watcher sees an entity. It reports false if it never does.
func rangeOf(watcher, entity *interest.Presence) (float64, bool) {
	return watcher.Interest + entity.Radius, watcher.Interest > 0 && !entity.Hidden
}

// approach returns the distance between two entities, and the speed at which it shrinks.
func approach(a, b *interest.Presence) (distance, closing float64) {
	offset := b.Position.Sub(a.Position)
	if distance = offset.Length(); distance == 0 {
		return 0, 0
	}
	return distance, offset.Dot(a.Velocity.Sub(b.Velocity)) / distance
}

// levelFor works out what a neighbour needs of an original, given what it has, and how near its
// nearest watcher is. It brings the neighbour's next review forward to when it could need more.
func (n *neighbour) levelFor(now seam.Time, o *Original, has level) (needs level, nearest float64) {
	nearest = math.Inf(1)
	favoured := o.favours(n.contact.Peer)
	if favoured && slices.Contains(n.sought.by, o) || o.sendsEarlyTo(now, n) {
		return full, n.distance
	}
	// One that has the entity from a bundle needs its stub only to work out what to send in return.
	pruned := !favoured && n.prune.covers(now, o, has)
	if pruned && !n.needed {
		return nothing, nearest
	}
	if o.subscription != 0 && !n.excused && n.introduced[o.subscription] > 0 || slices.Contains(n.sought.by, o) {
		needs = stub
	}
	if distance, ok := n.awaits(now, o, has, needs); ok && !pruned {
		return full, distance
	}
	for _, t := range n.replicas {
		if t.Presence.Scene != o.presence.Scene {
			continue
		}
		distance, closing := approach(&o.presence, &t.Presence)
		least, speeds, fastest := distance-t.slack(), o.speed+t.Speed, o.owner.pace+t.pace
		if reach, seen := rangeOf(&t.Presence, &o.presence); seen && !pruned {
			switch {
			case least <= startFull.at(reach, max(closing, 0)), has == full && least <= keepFull.at(reach, speeds):
				needs, nearest = full, min(nearest, distance)
			case has != nothing && least <= keepStub.at(reach, speeds):
				needs = max(needs, stub)
			}
			if needs != full {
				n.reviewIn = min(n.reviewIn, timeToClose(least-startFull.at(reach, fastest), fastest, idleReviewEvery))
			}
		}
		if reach, sees := rangeOf(&o.presence, &t.Presence); sees {
			if least <= startStub.at(reach, speeds) || has != nothing && least <= keepStub.at(reach, speeds) {
				needs = max(needs, stub)
			}
			if needs == nothing {
				n.reviewIn = min(n.reviewIn, timeToClose(least-startStub.at(reach, fastest), fastest, idleReviewEvery))
			}
		}
	}
	return needs, nearest
}

// favours reports whether a peer must get the entity from its owner, even in a crowd: for its private properties, or as an heir.
func (o *Original) favours(peer ident.PeerID) bool {
	return !o.presence.Hidden && (slices.Contains(o.audience, peer) || o.will.names(peer))
}

// sees reports whether the neighbour's stubs leave it possible that it lists an original, which has been located.
func (n *neighbour) sees(now seam.Time, o *Original) bool {
	n.locateReplicas(now)
	return n.sends[o] != nil && n.sends[o].sent == full || slices.ContainsFunc(n.replicas, func(t *replica) bool {
		reach, sees := rangeOf(&t.Presence, &o.presence)
		return sees && t.Presence.Scene == o.presence.Scene && t.Presence.Position.Near(o.presence.Position, endListing.at(reach, o.speed+t.Speed)+t.slack())
	})
}
