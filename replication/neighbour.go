package replication

import (
	"iter"
	"math"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A live neighbour is seldom silent for this long.
const missedHeartbeat = 3 * time.Second

// A neighbour is a peer that has been introduced, or has entities near this node's.
type neighbour struct {
	contact *contact.Contact
	// Nil while there is no need of one, or between attempts.
	link            *transport.Link
	redialAt        seam.Time
	inLine, watched bool
	// How far away it was when last introduced, and where, and whether a bundle has shown an entity of its there.
	distance float64
	bounds   interest.Bounds
	shown    bool
	failures int
	// That incarnation has said goodbye, and its introductions are only stale.
	left bool
	// How many introductions to the peer each of the node's subscriptions holds.
	introduced map[uint64]int
	unsettled  bool
	// Its place in the schedule, and during a review how long it can go without the next.
	place    int
	reviewIn time.Duration
	// When the node first heard of it, and whether that was as a newcomer.
	metAt    seam.Time
	newcomer bool
	// Its introductions call for no link, since it is in a bundle or probably about to be.
	excused bool
	// A crowded node has found the upstream to call it.
	afforded bool
	sought   sought
	// What it has said that it gets from bundles, and what it has been told.
	prune, told prune
	// It is to be told again.
	remind bool
	// When it began to send. It is not pruned before a scan has had the chance to find it near.
	sendingSince seam.Time
	// The node needs something of it that no bundle brings.
	needed bool
	// It has been offered the node's bundles, and when it was last asked for its own.
	offered   bool
	browsedAt seam.Time

	sends   map[*Original]*sendState
	handles map[uint32]*sendState
	// Some send states were held back because the link was congested.
	behind bool
	// Those with changed properties, whether it is in line for them, and the last message that had any.
	stale  []*sendState
	inTurn bool
	valued *transport.Mark
	// What it is to be asked for once it has the node's stubs.
	resumes []*proto.Resume
	// The answers to its own that may still be on their way.
	answers ordered.Map[*Original, *transport.Mark]
	// The send states with a pose to send, when they are due, and when poses last went.
	queued         []*sendState
	dueAt, posedAt seam.Time
	urgency        float64
	// The send states whose last pose is not known to have arrived.
	unconfirmed []*sendState

	replicas  []*replica
	byHandle  map[uint32]*replica
	locatedAt seam.Time

	syncAsked, syncAnswered, syncOwed uint64
}

// Met takes an introduction of one of the node's subscriptions to a peer.
func (r *Replicator) Met(now seam.Time, subscription uint64, met *interest.Introduction, distance float64) {
	with := met.Contact
	n := r.neighbour(now, with)
	n.introduced[subscription]++
	n.distance, n.bounds, n.newcomer, n.shown = distance, met.Bounds, met.Arriving, false
	if n.link == nil && with.Replaces(n.contact) {
		n.contact, n.redialAt, n.left = with, 0, false
	} else if n.link != nil && !n.link.Open() {
		r.links.To(with) // The call under way tries the new whereabouts too.
	}
	if with.Supersedes(n.contact) {
		n.contact = with // The link may be about to fail, and no introduction is repeated.
	}
	if r.schedule.wake(n); n.introduced[subscription] == 1 {
		r.unsettle(n)
	}
	if met.Arriving {
		if n.metAt == now {
			r.arrivals++
		}
		r.arrivalAt = now
	}
}

// Parted undoes one Met.
func (r *Replicator) Parted(subscription uint64, from ident.PeerID) {
	n := r.neighbours.Get(from)
	if n.introduced[subscription]--; n.introduced[subscription] == 0 {
		delete(n.introduced, subscription)
		r.schedule.wake(n)
	}
}

// Surroundings yields the remote entities that the node follows, with their owners.
// It leaves out the peers that have missed a heartbeat, so that gossip does not spread the dead.
func (r *Replicator) Surroundings(now seam.Time) iter.Seq2[*contact.Contact, *interest.Presence] {
	return func(yield func(*contact.Contact, *interest.Presence) bool) {
		for _, n := range r.neighbours.All() {
			if n.link == nil || now.Sub(n.link.HeardAt()) > missedHeartbeat {
				continue
			}
			n.locateReplicas(now)
			for _, t := range n.replicas {
				if !yield(n.contact, &t.Presence) {
					return
				}
			}
		}
	}
}

func (r *Replicator) neighbour(now seam.Time, c *contact.Contact) *neighbour {
	n := r.neighbours.Get(c.Peer)
	if n == nil {
		n = &neighbour{
			contact: c, metAt: now, introduced: map[uint64]int{},
			sends: map[*Original]*sendState{}, handles: map[uint32]*sendState{}, byHandle: map[uint32]*replica{},
		}
		r.neighbours.Set(c.Peer, n)
		r.schedule.add(n)
	}
	return n
}

func (r *Replicator) unsettle(n *neighbour) {
	if !n.unsettled {
		n.unsettled, r.unsettled = true, append(r.unsettled, n)
	}
}

// review brings all that is sent to a neighbour up to date, and all that is listed of it. The originals have been located.
func (r *Replicator) review(now seam.Time, n *neighbour) {
	n.excused, n.reviewIn = r.excuses(now, n), idleReviewEvery
	if r.connect(now, n); n.link != nil {
		r.reviewLink(now, n)
	} else if len(n.introduced)+len(n.sought.by) > 0 && !n.left && (!n.excused || !n.shown) {
		n.reviewIn = min(max(n.redialAt.Sub(now), 0), activeReviewEvery)
	}
	if len(n.introduced)+len(n.sought.by)+len(n.sends)+len(n.replicas) == 0 {
		r.neighbours.Delete(n.contact.Peer)
		r.schedule.remove(n)
	} else {
		r.schedule.set(n.place, now.Add(n.reviewIn))
	}
}

func (r *Replicator) reviewLink(now seam.Time, n *neighbour) {
	n.locateReplicas(now)
	silence := now.Sub(n.link.HeardAt())
	if silence < haltAfter {
		n.reviewIn = min(n.reviewIn, haltAfter-silence)
	}
	for _, t := range n.replicas {
		if silence >= haltAfter && !t.stub {
			r.markRecovering(t)
		}
		t.pace = paceFactor * t.TopSpeed()
		r.relist(now, t)
		if n.reviewIn = r.listingStableFor(t, r.pace+t.pace, n.reviewIn); t.routes != nil {
			n.reviewIn = min(n.reviewIn, activeReviewEvery)
		}
	}
	n.behind, n.needed = false, r.needs(now, n)
	for _, o := range r.originals {
		n.reviewSend(now, o)
	}
	r.sendPrune(now, n)
	if watched := len(n.sends)+len(n.replicas) > 0; watched != n.watched {
		n.watched = watched
		n.link.Watch(watched)
	}
	if n.behind {
		n.reviewIn = 0
		return
	}
	if n.syncOwed != 0 {
		n.link.Send(seam.Updates, syncMessage(n.syncOwed, true))
		n.syncOwed = 0
	}
	if n.link.Open() {
		for _, request := range n.resumes {
			n.link.Send(seam.Updates, &proto.Message{Body: &proto.Message_Resume{Resume: request}})
		}
		n.resumes = nil
	}
}

func (n *neighbour) locateReplicas(now seam.Time) {
	if n.locatedAt != now {
		n.locatedAt = now
		for _, t := range n.replicas {
			t.Locate(now)
		}
	}
}

// lose forgets all that went over a link that has ended.
func (r *Replicator) lose(now seam.Time, n *neighbour, why transport.Ending) {
	if n.left = n.left || why == transport.Left; why == transport.Failed {
		n.backOff(now)
	}
	for len(n.replicas) > 0 {
		t, heardAt := n.replicas[len(n.replicas)-1], n.link.HeardAt()
		switch {
		case t.stub || t.state >= ending || r.node.Access.Bars(now, t.Owner()):
		case why == transport.Left:
			if !t.abandon(now) {
				r.despawn(now, t, &proto.End{Position: math.MaxUint64, Quit: true}, now)
			}
		case t.chain.Lent:
			t.orphan(now, heardAt, heardAt.Add(deadAfter+lenderTime))
		case n.link.OneWay() && !t.chain.Lasting:
			t.orphan(now, now.Add(-longestGrace), now)
		case n.link.Dropped() && !t.chain.Lasting:
			t.orphan(now, now.Add(relinkTime-longestGrace), now.Add(relinkTime))
		default:
			t.orphan(now, heardAt, heardAt.Add(deadAfter))
			t.failover().arm()
		}
		r.dropDirect(t)
		r.settle(now, t, view.OwnerLost)
	}
	for _, o := range r.originals {
		if f := n.sends[o]; f != nil {
			f.detach(now)
		}
	}
	n.link, n.unconfirmed, n.valued, n.resumes, n.syncAsked, n.syncOwed = nil, nil, nil, nil, n.syncAnswered, 0
	n.prune, n.told, n.answers, n.offered, n.watched = prune{}, prune{}, ordered.Map[*Original, *transport.Mark]{}, false, false
	r.schedule.wake(n)
}
