package im

import (
	"time"

	"github.com/throng/throng/im/gossip"
	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

// A subscription leaves the cells only where that spares a server. A tier is entered above one count of intersections, and left
// below a lower one.
const (
	enterRegions = 4
	leaveRegions = 2
	enterGossip  = interest.Threshold
	leaveGossip  = interest.Threshold * 3 / 5
	// A tier is kept at least this long, so that a count that swings widely costs few switches.
	dwellTime  = 4 * time.Second
	countEvery = 500 * time.Millisecond
	// Neighbours are followed out to about this many times their range in every tier, so counting that
	// far gives the same number whichever is in use.
	countedRanges = 1.25
	// Only a neighbour that sees at least this share as far can gossip on an entity's behalf. A tower
	// over a crowd must stay where a lone walker at the edge of its sight can find it.
	leastSight = 0.5
	// Forming a region costs about as much as this long in the cells. So it takes a rest or a busy cell that has lasted as long,
	// and the cell is then offloaded for as long.
	paybackTime = time.Minute
	// A companion keeps so nearly the same course that it would take this long to cross the range.
	companyTime = 5 * time.Minute
	// A subscription asks its neighbours for this long before it relies on them.
	warmUpTime = 2 * time.Second
)

// choose picks the tier that a group should be in.
func (m *Manager) choose(now seam.Time, g *group) {
	// An overloaded cell is best left at once. A region would be overloaded by guests in its turn, and be announced to all.
	if g.chosen == inspect.InRegion && g.tier == inspect.InCell && m.forced == inspect.Auto && m.cells.Overloaded(now, g.Number) {
		g.chosen = inspect.InCell
	}
	if now.Sub(g.countedAt) < countEvery || now.Sub(g.chosenAt) < dwellTime && g.chosen != inspect.InCell {
		return
	}
	g.countedAt = now
	tier := m.forced
	if tier == inspect.Auto {
		tier = m.tierFor(now, g)
	}
	// Every subscription starts in the cells, which is how it finds its first neighbours.
	if tier != g.chosen && (g.started || g.Bundled || m.cells.Settled(g.Number) || m.cells.Overloaded(now, g.Number)) {
		g.chosen, g.chosenAt, g.started = tier, now, true
	}
}

func (m *Manager) tierFor(now seam.Time, g *group) inspect.Tier {
	if interest.Large(g.Number) {
		return inspect.InCell // It already stands for many, as a region does.
	}
	members, gossipers := m.partners(now, g)
	tier := m.tierAmong(now, g, members, gossipers)
	if tier >= g.chosen {
		g.justifiedAt = now
	} else if now.Sub(g.justifiedAt) < dwellTime {
		all, peers := m.intersections(now, g, 0)
		return min(m.tierAmong(now, g, all, peers), g.chosen) // A party does not turn all at once.
	}
	return tier
}

// partners counts the neighbours with which a region would be worth having, and gossip. Among those that come and go, either
// costs everyone more than the cells do. So unless a server must shed load, only companions count.
func (m *Manager) partners(now seam.Time, g *group) (members, gossipers int) {
	busy, inCells := m.cells.Busy(now, g.Number), g.chosen == inspect.InCell
	if !busy {
		g.notBusyAt = now
	}
	if busy || g.chosen == inspect.InGossip && now < g.offloadsUntil {
		g.offloadsUntil = now.Add(paybackTime)
	}
	members, gossipers = m.intersections(now, g, companyTime)
	if inCells && g.movedAt != 0 && now.Sub(g.movedAt) < paybackTime {
		members = 0
	}
	offloading := busy || !inCells && now < g.offloadsUntil
	if offloading || m.cells.Overloaded(now, g.Number) {
		_, gossipers = m.intersections(now, g, 0)
	}
	if offloading && (!inCells || now.Sub(g.notBusyAt) >= paybackTime) {
		members, _ = m.intersections(now, g, 0)
	}
	return members, gossipers
}

func (m *Manager) tierAmong(now seam.Time, g *group, all, peers int) inspect.Tier {
	peers = max(peers, int(g.BundledPeers))
	switch overloaded := m.cells.Overloaded(now, g.Number); {
	case peers > enterGossip, g.Bundled, (overloaded || g.chosen == inspect.InGossip) && peers >= leaveGossip:
		return inspect.InGossip
	case overloaded && g.chosen == inspect.InCell:
	case m.node.Access.Rules().OperatorsServe: // A region is managed by one of its members.
	case all > enterRegions, g.chosen != inspect.InCell && all >= leaveRegions:
		return inspect.InRegion
	}
	return inspect.InCell
}

// intersections counts the peers that have an entity near one of a group's, and those of them that could
// gossip for it. It leaves out those that would cross the range within some time.
func (m *Manager) intersections(now seam.Time, g *group, staying time.Duration) (all, peers int) {
	var counted, countedAsPeer *contact.Contact
	for _, n := range m.surroundings(now) {
		owner, theirs := n.Owner, n.Exact
		for _, e := range g.members {
			reach := e.place.Range(theirs)
			if n.Scene != g.Scene || reach < 0 || !e.place.Centre.Near(theirs.Centre, countedRanges*reach) {
				continue
			}
			if staying.Seconds()*e.velocity.Distance(n.Velocity) > reach {
				continue
			}
			if owner != counted {
				all, counted = all+1, owner
			}
			if owner != countedAsPeer && theirs.View >= leastSight*e.place.View {
				peers, countedAsPeer = peers+1, owner
			}
		}
	}
	return all, peers
}

// steer moves a group towards its tier. The new subscription is always made before the old is dropped,
// and the cells are what it falls back on.
func (m *Manager) steer(now seam.Time, g *group) {
	inCells := m.cells.Holds(g.Number)
	registered := inCells && m.cells.Settled(g.Number) && m.regions.Settled(g.Number)
	switch {
	case g.chosen == inspect.InGossip && (now.Sub(g.chosenAt) >= warmUpTime || g.Bundled):
		g.tier = inspect.InGossip
	case g.tier == inspect.InGossip && !registered:
	case g.chosen != inspect.InCell && m.regions.Covered(now, g.Number):
		g.tier = inspect.InRegion
	case registered || !m.regions.Covered(now, g.Number):
		g.tier = inspect.InCell
	}

	role := gossip.Silent
	if g.tier == inspect.InGossip {
		role = gossip.Within
	} else if g.chosen == inspect.InGossip || m.cells.Crowded(g.Number) || m.cells.Overloaded(now, g.Number) || m.regions.Crowded(g.Number) {
		role = gossip.Beside
	}
	m.gossip.SetRole(now, &g.Subscription, role)
	m.gossip.Hurry(now, g.Number, &g.members[0].need)

	arrived := g.tier == g.chosen || g.tier == inspect.InRegion && g.chosen == inspect.InGossip
	switch {
	case g.tier == inspect.InCell || !arrived:
		if !inCells {
			m.cells.Subscribe(now, &g.Subscription)
		}
	case inCells:
		m.gossip.Pace(now, g.Number, m.cells.Paces(now, g.Number))
		m.cells.Unsubscribe(g.Number)
	}
	if g.tier == inspect.InGossip && arrived {
		m.regions.Unsubscribe(g.Number)
	} else {
		m.regions.Want(&g.Subscription, g.chosen == inspect.InRegion || g.tier == inspect.InRegion)
	}
}
