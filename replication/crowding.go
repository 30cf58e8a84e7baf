package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

// An entity is crowded when it has more neighbours than its owner can keep links to. A bundle's news is late, so
// that is put off for as long as it can be. A hidden entity is never forwarded.
const (
	// A link takes about this many bytes a second, where neighbours come and go.
	linkCost = 1050
	// With fewer than the first, bundles would save nothing. The second leaves room under the cap on links, and has
	// a match of a hundred played without them.
	fewestLinks, mostLinks = 16, 104

	// Each neighbour that has just arrived, and well after the entity, stands for this many more that are about to. A
	// flash crowd fills the links faster than they can be opened.
	growthWeight = 2
	growthTime   = 2 * time.Second
	// What is left at each scan of the crowd that an entity expects.
	expectedDecay = 0.97
	// In a flash crowd, or where the bundles around it hold more than the capacity, it is crowded from the first share of that.
	// The second is for one that is this young, has no links to lose, and finds this many crowded already.
	joiningShare = 0.4
	youngShare   = 0.15
	youngTime    = 8 * time.Second
	leastCrowd   = 3
	// One that crosses its own view in this time is not crowded early. Most of its neighbours are only about to be in
	// sight, and a bundle's news would be too late for it.
	briskSeconds = 4
	// It is no longer crowded after this long below this share of what made it so.
	leavingShare = 0.72
	leavingTime  = 8 * time.Second

	// A node that is short of upstream forwards an entity that has this many receivers, and leaves room for few near
	// ones. It tries without after this long, which doubles each time.
	leastReceivers  = 10
	overloadedRoom  = 2
	overloadTime    = 30 * time.Second
	longestOverload = 10 * time.Minute
	// The entity must be at least one part in this many of the load. A lesser one's poses share their packets with
	// others', and its bundle would cost more than they do.
	mostShares = 32

	// An entity that no forwarder has carried for this long relies on links again, and waits before it tries anew.
	strandedTime  = 7 * time.Second
	strandedPause = 20 * time.Second
	// With this many times the neighbours that its upstream allows, links would only drown it, and it keeps looking.
	hopelessCrowd = 1.5

	// An entity stays in a bundle while it is within this many times its watchers' sight of the centre, or this many
	// seconds of its travel. Each move costs every listener a snapshot.
	spreadSights  = 1.3
	spreadSeconds = 10
	spreadInCells = 0.4
)

// crowding is how an original stands towards bundles.
type crowding struct {
	// How many of a watcher's nearest it must be among to be sent directly. Zero: it is not crowded.
	room                  int
	neighbours, receivers int
	sight                 float64
	// How many neighbours it may have soon, counting those of bundles that have yet to arrive. It falls only slowly.
	expected float64
	// When its room last changed, when it last had enough neighbours, and when a forwarder last carried it or it became crowded.
	changedAt, fullAt, carriedAt seam.Time
	// Until when it is crowded for its owner's lack of upstream, and how long that will last the next time.
	overloadedUntil seam.Time
	overloadFor     time.Duration
	strandedUntil   seam.Time
	// Some of its neighbours could be reached only through a relay that has too little to spare.
	unreachable bool
	// A forwarder that was carrying it has failed, and no other has taken over yet.
	interrupted bool
	// Since then another has not answered, so there is no time left for a call.
	secondFailure bool
	// Since when it has looked for a bundle. Zero: it does not.
	seekingSince seam.Time
	// When a peer last declined to found one for it.
	patientSince seam.Time
}

// linkCapacity is how many neighbours the node can have directly: mostLinks at home, and about fewestLinks if it is slow.
func (r *Replicator) linkCapacity() int {
	return cmp.Or(r.mostNeighbours, r.affordableLinks())
}

func (r *Replicator) affordableLinks() int {
	return min(max(r.budget.Rate()/linkCost, fewestLinks), mostLinks)
}

// overwhelming reports whether a crowd is too large to fall back on links in, even for a while.
func (r *Replicator) overwhelming(neighbours float64) bool {
	return neighbours > hopelessCrowd*float64(r.affordableLinks())
}

func (r *Replicator) reviewCrowding(now seam.Time, o *Original, bundled bundledCount) {
	c, capacity := &o.crowding, float64(r.linkCapacity())
	linked := r.countLinks(now, o, bundled.all)
	c.neighbours, c.sight = linked.all+bundled.all, bundled.sight
	o.presence.BundledPeers, o.presence.CloseBundledPeers = int32(bundled.peers), int32(bundled.close)

	neighbours, young := float64(c.neighbours), now.Sub(o.presence.ArrivedAt) < youngTime
	c.expected = max(c.expected*expectedDecay, neighbours+float64(r.bundles.Awaited()))
	fullness := min(max(neighbours+growthWeight*float64(linked.arrivals), float64(len(r.forwarded.marks))), neighbours/joiningShare) / capacity
	if o.presence.Interest > 0 && o.speed*briskSeconds > o.presence.Interest {
		fullness, young = neighbours/capacity, false
	}
	full := fullness > 1 || young && bundled.all+linked.crowded >= leastCrowd && neighbours > youngShare*capacity
	// A relay that is short can carry a bundle, but not a link for each pair.
	c.unreachable = r.links.RelaysScarce() && !o.presence.Hidden && r.needsRelay(o, bundled)
	o.presence.Bundled = c.unreachable && o.presence.Crowded && r.node.Contact.Reach == contact.Symmetric
	if full = full || c.unreachable; full || o.presence.Crowded && fullness >= leavingShare {
		c.fullAt = now
	}
	c.receivers = linked.receivers
	if !o.presence.Crowded || o.presence.Hidden || slices.ContainsFunc(o.publications, (*publication).carried) {
		c.carriedAt = now
	} else if now.Sub(c.carriedAt) >= strandedTime && !r.overwhelming(c.expected) && !c.unreachable {
		r.node.Log.Debug("no forwarder", "entity", o.id)
		c.strandedUntil = now.Add(strandedPause)
	}

	room := 0
	switch {
	case now < c.strandedUntil:
	case now < c.overloadedUntil:
		room = overloadedRoom
	case full || o.presence.Crowded && now.Sub(c.fullAt) < leavingTime:
		// Each change is told to the whole crowd, so the room does not follow the budget's ups and downs.
		if room = c.room; room <= overloadedRoom {
			room = r.nearCount()
		}
	}
	if room != c.room {
		c.room, c.changedAt, o.presence.Crowded = room, now, room > 0
		o.reanchor(now)
		r.schedule.wakeAll()
	}
}

// needsRelay reports whether any of an entity's neighbours does.
func (r *Replicator) needsRelay(o *Original, bundled bundledCount) bool {
	if bundled.leaves > 0 || r.node.Contact.Reach == contact.Symmetric && r.bundles.Known() {
		return true
	}
	for _, n := range r.neighbours.All() {
		if (n.introduced[o.subscription] > 0 || n.sends[o] != nil) && !r.links.Direct(n.contact) {
			return true
		}
	}
	return false
}

// shedLoad hands one more entity to a forwarder if the node is short of upstream: the one with most receivers. Each
// costs a snapshot before it saves anything, so they go one at a time.
func (r *Replicator) shedLoad(now seam.Time) {
	if !r.budget.Short(now) {
		return
	}
	var chosen *Original
	load := 0
	for _, o := range r.originals {
		// A shortage soon after a change is only the cost of that change.
		c := &o.crowding
		load += c.receivers
		settled := now.Sub(max(c.changedAt, o.presence.ArrivedAt)) >= leavingTime && now >= max(c.overloadedUntil, c.strandedUntil)
		if settled && c.receivers >= leastReceivers && (chosen == nil || c.receivers > chosen.crowding.receivers) {
			chosen = o
		}
	}
	if chosen != nil && chosen.crowding.receivers*mostShares >= load {
		r.node.Log.Debug("short of upstream", "entity", chosen.id)
		c := &chosen.crowding
		c.overloadFor = min(max(2*c.overloadFor, overloadTime), longestOverload)
		c.overloadedUntil = now.Add(c.overloadFor)
	}
}

// A linkCount is an entity's neighbours that are in no bundle, and those of them that are crowded or have only just
// arrived. Its receivers are all who are sent it whole.
type linkCount struct{ all, crowded, arrivals, receivers int }

func (r *Replicator) countLinks(now seam.Time, o *Original, bundled int) (count linkCount) {
	// Mostly the count can change nothing, and is not worth a look at each link.
	quiet := len(r.forwarded.marks) == 0 && !o.presence.Crowded && now.Sub(r.arrivalAt) > growthTime && now.Sub(o.presence.ArrivedAt) > youngTime
	if capacity := r.linkCapacity(); (bundled > capacity || quiet && r.neighbours.Len() <= capacity) && !r.budget.Short(now) {
		return count
	}
	add := func(n *neighbour) {
		if count.all++; now.Sub(n.metAt) < growthTime && n.metAt.Sub(o.presence.ArrivedAt) > interest.ArrivalTime/2 && n.arrived(now) {
			count.arrivals++
		}
	}
	for _, f := range o.sends {
		if f.sent == full {
			count.receivers++
		}
		switch replicas := f.neighbour.replicas; {
		case len(replicas) == 0:
			add(f.neighbour)
		case replicas[0].routes == nil:
			if add(f.neighbour); replicas[0].Presence.Crowded {
				count.crowded++
			}
		}
	}
	for peer, n := range r.neighbours.All() {
		if n.link == nil && n.failures == 0 && n.introduced[o.subscription] > 0 && !r.forwarded.holds(peer) {
			add(n)
		}
	}
	return count
}

// arrived reports whether the neighbour is a newcomer, and has not merely walked up.
func (n *neighbour) arrived(now seam.Time) bool {
	return n.newcomer || len(n.replicas) > 0 && now.Sub(n.replicas[0].Presence.ArrivedAt) < growthTime
}

// spread is how far from a bundle's centre the entity may be.
func (o *Original) spread() float64 {
	limit := spreadInCells * o.owner.node.CellSize
	if o.crowding.unreachable {
		return 2 * limit // A relay pays for each bundle, and not for the members that its leaves do not see.
	}
	return min(max(spreadSights*cmp.Or(o.crowding.sight, o.presence.Interest, limit), spreadSeconds*o.speed), limit)
}

// joinSiblings puts a new entity in the bundle of the nearest of the node's others, if it is within that one's crowd.
// Its watchers then have it with no search.
func (r *Replicator) joinSiblings(now seam.Time, o *Original) {
	if len(r.memberships) == 0 || o.presence.Hidden {
		return
	}
	var nearest *Original
	for _, other := range r.originals {
		if distance := other.presence.Position.Distance(o.presence.Position); other.presence.Crowded && len(other.publications) > 0 &&
			other.presence.Scene == o.presence.Scene && distance <= other.spread()/2 &&
			(nearest == nil || distance < nearest.presence.Position.Distance(o.presence.Position)) {
			nearest = other
		}
	}
	if nearest != nil {
		o.crowding, o.presence.Crowded = nearest.crowding, true
		o.crowding.carriedAt, o.crowding.interrupted = now, false
		nearest.publications[len(nearest.publications)-1].membership.publish(now, o)
	}
}

// leaveCrowd precedes a teleport to somewhere else.
func (o *Original) leaveCrowd(now seam.Time) {
	o.withdraw(now, o.leaving(true))
	o.crowding, o.presence.Crowded = crowding{}, false
}
