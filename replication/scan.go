package replication

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

const (
	scanEvery = 500 * time.Millisecond
	// The surroundings of a new entity change faster than that. A node with more than a few cannot afford to hurry.
	hurriedScanEvery = 100 * time.Millisecond
	fewEntities      = 4

	// A node gets this share of as many neighbours directly as it could have links to: twenty at home. A near one is kept
	// until this many times as many are nearer.
	linksPerNear = 5
	keptNearest  = 1.6
	// Only the very nearest are worth a relay's bytes.
	relayedNear = 3
	// It dials for one of them in the time that this many bytes take, and may save up enough for all. Where people
	// brush past faster than that, a link would be out of date by the time it opened.
	nearDialBytes = 70_000
	// It dials no more than this share of them at one scan, and none while the forwarded set has grown by this factor in
	// this time. All would otherwise dial the few who were in a bundle first.
	dialShare    = 0.35
	steadyGrowth = 1.15
	steadyTime   = 500 * time.Millisecond
)

// A forwarded entity counts as a neighbour within this. It is called from there if it needs the node's own.
var neighbourly = threshold{1.2, 1.5}

// A scan goes through the forwarded set, for how crowded the node's entities are and whom it should have a link to.
type scan struct {
	at seam.Time
	// The replicas that are wanted directly, and the neighbours that have been sought, now and at the last scan.
	near           []*replica
	sought, before []*neighbour
	dials          meter.Bucket
	// The forwarded set's size at one time, and whether that was well above the one before.
	size    int
	sizedAt seam.Time
	growing bool
	// Kept for their room.
	nearest  []candidate
	watchers []*replica
}

type candidate struct {
	replica  *replica
	distance float64
}

// A bundledCount is an entity's neighbours in bundles.
type bundledCount struct {
	// All of them, those that see at least half as far as it does, and those of these within half their range.
	all, peers, close int
	// Those that see it, and are leaves.
	leaves int
	// The mean interest of those that see it.
	sight float64
}

// sought says why the node wants a link to a peer that a bundle has shown it.
type sought struct {
	// The node's entities that the peer needs stubs of.
	by []*Original
	// The counters of the peer's entities that are near.
	near []uint64
	// The length of both at the last scan.
	before int
}

func (r *Replicator) nearCount() int { return max(r.linkCapacity()/linksPerNear, 1) }

func (r *Replicator) scanNeighbours(now seam.Time) {
	c := &r.scan
	hurried := slices.ContainsFunc(r.originals, func(o *Original) bool { return o.presence.Arriving(now.Add(-time.Second)) })
	if since := now.Sub(c.at); since < scanEvery && (!hurried || since < hurriedScanEvery || len(r.originals) > fewEntities) {
		return
	}
	if slices.ContainsFunc(r.originals, func(o *Original) bool {
		return o.keptWaiting(now) || r.links.RelaysScarce() && r.node.Contact.Reach == contact.Symmetric
	}) {
		r.bundles.BrowseRichest(now)
	}
	c.dials.Fill(now, float64(r.budget.Rate())/nearDialBytes, float64(r.nearCount()))
	c.at, c.nearest = now, c.nearest[:0]
	c.before, c.sought = c.sought, empty(c.before)
	for _, n := range c.before {
		n.sought = sought{by: n.sought.by[:0], near: n.sought.near[:0], before: len(n.sought.by) + len(n.sought.near)}
	}

	// Half a crowd would give a false picture of who is near, and of how many there are.
	partial := hurried && r.bundles.Filling()
	for _, o := range r.originals {
		count := r.countAround(now, o)
		if r.reviewCrowding(now, o, count); !partial && !o.presence.Crowded && !o.presence.Hidden && count.all <= r.linkCapacity() {
			for _, t := range c.watchers {
				r.seek(now, t, o)
			}
		}
	}
	r.shedLoad(now)
	r.tendRecovering(now) // It seeks too.
	if now.Sub(c.sizedAt) >= steadyTime {
		c.growing, c.size, c.sizedAt = float64(len(r.forwarded.marks)) > steadyGrowth*float64(c.size), len(r.forwarded.marks), now
		r.reviewThrottle(now)
	}
	r.chooseNear(now, !partial && !c.growing && float64(len(r.forwarded.marks)) <= steadyGrowth*float64(c.size))
	for _, n := range c.sought {
		if n.sought.before == 0 {
			n.remind = true // The peer may remember an older word than this end does.
			r.unsettle(n)
		}
	}
	for _, n := range c.before {
		if s := &n.sought; s.before != len(s.by)+len(s.near) {
			s.before = 0
			r.schedule.wake(n)
		}
	}
}

// countAround also gathers the entity's nearest, and its watchers unless it is crowded. One that is not is always sent directly, so
// its owner has to call those that it finds in bundles.
func (r *Replicator) countAround(now seam.Time, o *Original) (count bundledCount) {
	c, p := &r.scan, &o.presence
	c.watchers = empty(c.watchers)
	calls, watchers, kept := !o.presence.Crowded, 0, int(keptNearest*float64(r.nearCount()))
	for i := range r.forwarded.marks {
		m := &r.forwarded.marks[i]
		if m.scene != p.Scene {
			continue
		}
		distance := m.positionAt(now).Distance(p.Position)
		speeds, theirs, ours := o.speed+float64(m.speed), float64(m.interest)+p.Radius, p.Interest+float64(m.radius)
		seen := m.interest > 0 && !p.Hidden && distance <= neighbourly.at(theirs, speeds)
		sees := p.Interest > 0 && distance <= neighbourly.at(ours, speeds)
		if !seen && !sees {
			continue
		}
		if count.all++; 2*float64(m.interest) >= p.Interest {
			if count.peers++; 2*distance <= max(theirs, ours) {
				count.close++
			}
		}
		if seen {
			if len(o.audience)+len(o.will.heirs) > 0 && o.favours(m.replica.Owner()) {
				if n := r.seek(now, m.replica, o); n != nil {
					n.distance = distance
				}
			}
			if r.links.RelaysScarce() && m.replica.routes.bundle.Leaf(m.replica.routes.slot) {
				count.leaves++
			}
			if watchers, count.sight = watchers+1, count.sight+float64(m.interest); calls {
				c.watchers = append(c.watchers, m.replica)
			}
		}
		if sees && distance <= ours && (len(c.nearest) < kept || distance < c.nearest[len(c.nearest)-1].distance) {
			c.rank(candidate{m.replica, distance}, kept)
		}
	}
	count.sight /= math.Max(float64(watchers), 1)
	return count
}

// rank keeps the nearest in order, each once.
func (c *scan) rank(next candidate, kept int) {
	if i := slices.IndexFunc(c.nearest, func(held candidate) bool { return held.replica == next.replica }); i >= 0 {
		if c.nearest[i].distance <= next.distance {
			return
		}
		c.nearest = slices.Delete(c.nearest, i, i+1)
	}
	at, _ := slices.BinarySearchFunc(c.nearest, next.distance, func(held candidate, d float64) int { return cmp.Compare(held.distance, d) })
	c.nearest = slices.Insert(c.nearest[:min(len(c.nearest), kept-1)], min(at, kept-1), next)
}

// chooseNear picks those to get directly. Their owners say how many such watchers they can afford.
func (r *Replicator) chooseNear(now seam.Time, mayDial bool) {
	c, dials := &r.scan, 0.0
	if mayDial && r.idle(now) {
		dials = math.Ceil(dialShare * float64(r.nearCount()))
	}
	var chosen []*replica
	for rank, next := range c.nearest {
		t := next.replica
		room := min(r.nearCount(), t.Room)
		if t.Room <= overloadedRoom {
			rank += r.unbundledWithin(t.watcher, next.distance)
		}
		if t.state == ended || !t.Presence.Crowded || rank >= room && (float64(rank) >= keptNearest*float64(room) || !t.near && !t.comesDirectly()) {
			continue
		}
		if (rank >= relayedNear || r.links.RelaysScarce()) && (!t.near || r.links.RelaysScarce()) && !r.reachesDirectly(t) {
			continue
		}
		if !t.near && t.neighbour == nil {
			if link := r.links.Find(t.Owner()); link == nil || !link.Open() {
				if min(c.dials.Tokens, dials) < 1 {
					continue
				}
				c.dials.Tokens, dials = c.dials.Tokens-1, dials-1
			}
		}
		if n := r.seek(now, t, t.watcher); n != nil {
			chosen, n.sought.near, n.distance = append(chosen, t), append(n.sought.near, t.id().Counter), next.distance
		}
	}
	for _, t := range c.near {
		t.near = false
	}
	for _, t := range chosen {
		t.near = true
	}
	c.near = chosen
}

func (r *Replicator) reachesDirectly(t *replica) bool {
	theirs := r.contactOf(t)
	return theirs != nil && r.links.Direct(theirs)
}

// unbundledWithin counts the replicas near an original, which may be nil, that no bundle has. An entity that is
// forwarded for lack of upstream may be the only one in the forwarded set.
func (r *Replicator) unbundledWithin(o *Original, distance float64) (count int) {
	for _, l := range r.view.Listings() {
		if t := l.Replica(); o != nil && !t.Presence.Crowded && t.Presence.Scene == o.presence.Scene && t.Presence.Position.Near(o.presence.Position, distance) {
			count++
		}
	}
	return count
}

// Calls that a node could do without wait while this many others are under way.
const fewCalls = 2

// idle reports whether the node has the upstream and the links for calls that it could do without.
func (r *Replicator) idle(now seam.Time) bool {
	return r.budget.Spare(now) > 0 && r.links.Room() > 0 && len(r.toCall)+r.links.Calling() < fewCalls
}

func (r *Replicator) affordDial(now seam.Time) bool {
	if r.scan.dials.Tokens < 1 || !r.idle(now) {
		return false
	}
	r.scan.dials.Tokens--
	return true
}

// seek has a replica's owner called, and sent a stub of an original. It returns nil if that cannot be done.
func (r *Replicator) seek(now seam.Time, t *replica, by *Original) *neighbour {
	if t.state == ended {
		return nil
	}
	if n := r.neighbours.Get(t.Owner()); n != nil && n.link != nil {
		return r.seekPeer(now, n.contact, by)
	}
	return r.seekPeer(now, r.contactOf(t), by)
}

func (r *Replicator) seekPeer(now seam.Time, theirs *contact.Contact, by *Original) *neighbour {
	if theirs == nil || by == nil || by.despawned {
		return nil
	}
	n := r.neighbour(now, theirs)
	if n.link == nil {
		if theirs.Replaces(n.contact) {
			n.contact, n.redialAt, n.left = theirs, 0, false
		}
		if n.failures == 0 {
			n.redialAt = min(n.redialAt, now)
		}
	}
	if len(n.sought.by) == 0 {
		r.scan.sought = append(r.scan.sought, n)
	}
	if !slices.Contains(n.sought.by, by) {
		n.sought.by = append(n.sought.by, by)
	}
	return n
}
