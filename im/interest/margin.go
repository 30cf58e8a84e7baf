package interest

import (
	"time"

	"github.com/throng/throng/internal/geom"
)

// Margins let an entity move without subscribing again, and have its neighbours introduced before
// they are visible. They are in seconds of its travel, or in shares of its interest if that is more.
const (
	// The guard is what bounds must keep in hand for the time that a new subscription takes: to the
	// server and back, a handshake and a snapshot.
	guardSeconds = 0.5
	guardShare   = 0.06
	// An entity subscribes again when it would lose its guard within this time.
	leadSeconds = 0.5
	// New bounds hold its course for this long, and a little sway beside.
	courseSeconds = 5.0
	swayShare     = 0.03
	// Wide margins bring links to peers that never become visible, so a course longer than this share
	// of the interest is cut, though not below this long.
	courseShare        = 0.25
	shortCourseSeconds = 2.0
	expectedSeconds    = 2.0
	// Neither the guard nor half the course exceeds this share of a cell, which bounds the cells that
	// a fast entity touches.
	marginInCells = 0.25
	// Even a point at rest has some bounds, since zero means hidden.
	leastInCells = 1e-4
)

// A Need is the room that one entity's bounds must give it.
type Need struct {
	// Where it is, and where it will be when a new subscription would take effect.
	here, soon geom.Vec
	// The radii to keep about those, guard included. Zero: it is hidden, or sees nothing.
	body, view float64
	// The sphere that new bounds should let it roam.
	roamCentre geom.Vec
	roam       float64
}

// NeedOf works out an entity's margins.
func NeedOf(p *Presence, cellSize float64) Need {
	limit := marginInCells * cellSize
	guard := min(max(guardSeconds*p.Velocity.Length(), guardShare*p.Interest, leastInCells*cellSize), limit)
	course := max(courseShare*p.Interest, shortCourseSeconds*p.Velocity.Length())
	half := p.Velocity.Scale(courseSeconds / 2).Clamp(min(course/2, limit))
	n := Need{
		here:       p.Position,
		soon:       p.Position.Add(p.Velocity.Scale(leadSeconds).Clamp(limit)),
		roamCentre: p.Position.Add(half),
		roam:       half.Length() + max(swayShare*p.Interest, guard/4),
	}
	if !p.Hidden {
		n.body = p.Radius + guard
	}
	if p.Interest > 0 {
		n.view = p.Interest + guard
	}
	return n
}

// Empty reports whether the entity neither sees nor is seen, and so needs no subscription.
func (n *Need) Empty() bool { return n.body == 0 && n.view == 0 }

// Blind reports whether the entity sees nothing.
func (n *Need) Blind() bool { return n.view == 0 }

// Crossing is how long the entity takes to travel as far as it sees, and at most limit.
func (n *Need) Crossing(limit time.Duration) time.Duration {
	if speed := n.here.Distance(n.soon) / leadSeconds; n.view > 0 && n.view < speed*limit.Seconds() {
		return time.Duration(n.view / speed * float64(time.Second))
	}
	return limit
}

// Here is where the entity is.
func (n *Need) Here() geom.Vec { return n.here }

// Centre is the middle of the course that it is expected to take.
func (n *Need) Centre() geom.Vec { return n.roamCentre }

// Within reports whether bounds give the entity the room that it needs.
func (n *Need) Within(b Bounds) bool {
	away := max(n.here.Distance(b.Centre), n.soon.Distance(b.Centre))
	return (n.body == 0 || away+n.body <= b.Body) && (n.view == 0 || away+n.view <= b.View)
}

// Alone returns the bounds that the entity would have by itself.
func (n *Need) Alone() Bounds {
	return Bounds{Centre: n.roamCentre, Body: n.body, View: n.view}.Widened(n.roam)
}

// Expected returns bounds that hold an entity for the next moments, for gossip. It is asked about afresh
// every few seconds, so it needs less room than a subscription, which is to last.
func Expected(p *Presence, cellSize float64) Bounds {
	n := NeedOf(p, cellSize)
	half := p.Velocity.Scale(expectedSeconds / 2).Clamp(marginInCells * cellSize)
	return Bounds{Centre: p.Position.Add(half), Body: n.body, View: n.view}.Widened(half.Length())
}

// Fit returns bounds in which some entities can roam, and how far they lie from its centre.
func Fit(needs []*Need) (bounds Bounds, spread float64) {
	parts := make([]Bounds, len(needs))
	for i, n := range needs {
		parts[i] = n.Alone()
	}
	bounds = Enclose(parts)
	for _, part := range parts {
		spread = max(spread, part.Centre.Distance(bounds.Centre))
	}
	// Among many, one is always about to leave, so a group keeps more in hand.
	return bounds.Widened(spread / 4).Rounded(), spread
}
