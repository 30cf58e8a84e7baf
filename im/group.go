package im

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

const (
	// Entities share a subscription while they lie within this share of a cell of its centre. One is
	// taken in only if they would then lie within less, so that it does not leave again at once.
	spreadInCells = 1.0 / 8
	joiningShare  = 0.7
	// A group of more than this is large, until it has shrunk to half.
	largeGroup = 4
	// Bounds change no more often than this, whatever the game does.
	refitPause = 200 * time.Millisecond
	// Bounds that are this many times too large, for an entity that has slowed down, are refitted
	// after a while.
	oversize    = 1.3
	shrinkAfter = 6 * time.Second
	// Whoever sees a node's entity gets what it spawns close by without any introduction. So a blind
	// entity that starts inside a group's bounds waits this long for its own, and a projectile is gone
	// by then.
	subscribeDelay = 700 * time.Millisecond
)

// A member is one of the node's entities.
type member struct {
	scene string
	need  interest.Need
	// Its own spheres, with no margin.
	place    interest.Bounds
	velocity geom.Vec
	group    *group
	// Until when it may go without a group.
	subscribesAt seam.Time
}

// A group is the entities that share one subscription.
type group struct {
	interest.Subscription
	members []*member
	// When its bounds were last set, and whether they need to be again.
	fittedAt seam.Time
	outgrown bool

	// The tier that it is in, and the one that it is on its way to.
	tier, chosen        inspect.Tier
	chosenAt, countedAt seam.Time
	// When it last had a reason for its tier, and until when a busy cell is one.
	justifiedAt, offloadsUntil seam.Time
	// When none of its cells was last busy, and when it last outgrew its bounds.
	notBusyAt, movedAt seam.Time
	// It has been settled in the cells.
	started bool
}

// Place takes an entity's present state. Commit then acts on it.
func (m *Manager) Place(now seam.Time, entity uint64, presence *interest.Presence) {
	e := m.members[entity]
	fresh := e == nil
	if fresh {
		e = &member{scene: presence.Scene}
		m.members[entity] = e
	}
	e.need, e.place, e.velocity = interest.NeedOf(presence, m.node.CellSize), presence.Bounds(), presence.Velocity
	if fresh && e.need.Blind() && m.insideGroup(e) {
		e.subscribesAt = now.Add(subscribeDelay)
	}
	if g := e.group; g != nil && g.members[0] == e {
		g.BundledPeers, g.CloseBundledPeers = presence.BundledPeers, presence.CloseBundledPeers
		g.Bundled = presence.Bundled || g.BundledPeers > enterGossip
	}
	if g := e.group; g != nil && !e.need.Within(g.Bounds) {
		g.outgrown = true
	}
	switch {
	case e.need.Empty():
		e.leaveGroup()
	case e.group == nil && now >= e.subscribesAt:
		m.join(e)
	}
}

// Subscription returns the number under which an entity is introduced, or zero if it has none.
func (m *Manager) Subscription(entity uint64) uint64 {
	if e := m.members[entity]; e != nil && e.group != nil {
		return e.group.Number
	}
	return 0
}

// Remove forgets an entity that has despawned, or that will be placed afresh after a teleport.
func (m *Manager) Remove(entity uint64) {
	if e := m.members[entity]; e != nil {
		e.leaveGroup()
		delete(m.members, entity)
	}
}

// Renew has the next Commit send every subscription again, so that it is introduced with the node's new contact.
func (m *Manager) Renew() {
	for g := range m.groups.All() {
		g.fittedAt = 0
	}
}

// Commit brings the subscriptions in line with the entities.
func (m *Manager) Commit(now seam.Time) {
	for g := range m.groups.All() {
		age := now.Sub(g.fittedAt)
		switch {
		case len(g.members) == 0:
			m.groups.Delete(g)
			m.unsubscribe(g)
		case g.fittedAt == 0, (g.outgrown || g.misnumbered()) && age >= refitPause:
			m.refit(now, g)
		case age >= shrinkAfter:
			if snug, _ := fit(g.members); g.Bounds.Body > oversize*snug.Body || g.Bounds.View > oversize*snug.View {
				m.refit(now, g)
			}
		}
	}
	m.settle(now)
}

func (m *Manager) refit(now seam.Time, g *group) {
	bounds, spread := fit(g.members)
	// Those that have strayed furthest find other groups at the next Place.
	for spread > spreadInCells*m.node.CellSize {
		slices.MaxFunc(g.members, func(a, b *member) int {
			return cmp.Compare(a.need.Centre().Distance(g.Bounds.Centre), b.need.Centre().Distance(g.Bounds.Centre))
		}).leaveGroup()
		bounds, spread = fit(g.members)
	}
	if g.misnumbered() {
		m.renumber(now, g)
	} else if g.outgrown {
		g.movedAt = now
	}
	g.Move(bounds)
	if g.fittedAt, g.outgrown = now, false; g.tier == inspect.InCell || m.cells.Holds(g.Number) {
		m.cells.Subscribe(now, &g.Subscription)
	}
	m.regionNews = true
}

// renumber gives a group a new subscription, which starts in the cells.
func (m *Manager) renumber(now seam.Time, g *group) {
	m.unsubscribe(g)
	m.lastNumber += 2
	number := m.lastNumber
	if len(g.members) > largeGroup {
		number++
	}
	*g = group{members: g.members, notBusyAt: now, tier: inspect.InCell, chosen: inspect.InCell,
		Subscription: interest.Subscription{Number: number, Scene: g.Scene, NumberedAt: now, Sink: sink{m, g}}}
}

func (m *Manager) unsubscribe(g *group) {
	m.gossip.Forget(g.Number)
	m.cells.Unsubscribe(g.Number)
	m.regions.Unsubscribe(g.Number)
}

func fit(members []*member) (bounds interest.Bounds, spread float64) {
	needs := make([]*interest.Need, len(members))
	for i, e := range members {
		needs[i] = &e.need
	}
	return interest.Fit(needs)
}

// misnumbered reports whether the group needs a new subscription, to be introduced as large or small.
func (g *group) misnumbered() bool {
	if interest.Large(g.Number) {
		return len(g.members) <= largeGroup/2
	}
	return g.Number == 0 || len(g.members) > largeGroup
}

func (m *Manager) insideGroup(e *member) bool {
	for g := range m.groups.All() {
		if g.Scene == e.scene && g.Bounds.Centre.Near(e.need.Here(), g.Bounds.Body) {
			return true
		}
	}
	return false
}

// join puts an entity in a group that already covers it, or else in one that can grow to, or else in
// a new one.
func (m *Manager) join(e *member) {
	limit := joiningShare * spreadInCells * m.node.CellSize
	var chosen *group
	for g := range m.groups.All() {
		if g.Scene != e.scene || len(g.members) == 0 || !g.members[0].need.Centre().Near(e.need.Centre(), 2*limit) {
			continue
		}
		if e.need.Within(g.Bounds) && e.need.Centre().Near(g.Bounds.Centre, limit) {
			chosen = g
			break
		}
		if chosen == nil {
			if _, spread := fit(append(slices.Clip(g.members), e)); spread <= limit {
				chosen = g
			}
		}
	}
	if chosen == nil {
		chosen = &group{Subscription: interest.Subscription{Scene: e.scene}}
		m.groups.Set(chosen, struct{}{})
	}
	e.group, chosen.members = chosen, append(chosen.members, e)
	chosen.outgrown = chosen.outgrown || !e.need.Within(chosen.Bounds)
}

func (e *member) leaveGroup() {
	if g := e.group; g != nil {
		g.members, e.group = slices.DeleteFunc(g.members, func(other *member) bool { return other == e }), nil
	}
}
