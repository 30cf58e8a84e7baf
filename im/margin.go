package im

import (
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/interest"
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
	// Neither the guard nor half the course exceeds this share of a cell, which bounds the cells that
	// a fast entity touches.
	marginInCells = 0.25
	// Even a point at rest has some bounds, since zero means hidden.
	leastInCells = 1e-4
)

// A need is the room that one entity's bounds must give it.
type need struct {
	// Where it is, and where it will be when a new subscription would take effect.
	here, soon geom.Vec
	// The radii to keep about those, guard included. Zero: it is hidden, or sees nothing.
	body, view float64
	// The sphere that new bounds should let it roam.
	roamCentre geom.Vec
	roam       float64
}

func needOf(p *interest.Presence, cellSize float64) need {
	limit := marginInCells * cellSize
	guard := min(max(guardSeconds*p.Velocity.Length(), guardShare*p.Interest, leastInCells*cellSize), limit)
	course := max(courseShare*p.Interest, shortCourseSeconds*p.Velocity.Length())
	half := p.Velocity.Scale(courseSeconds / 2).Clamp(min(course/2, limit))
	n := need{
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

func (n *need) empty() bool { return n.body == 0 && n.view == 0 }

// within reports whether bounds give the entity the room that it needs.
func (n *need) within(b interest.Bounds) bool {
	away := max(n.here.Distance(b.Centre), n.soon.Distance(b.Centre))
	return (n.body == 0 || away+n.body <= b.Body) && (n.view == 0 || away+n.view <= b.View)
}

// fit returns bounds in which some entities can roam, and how far they lie from its centre.
func fit(members []*member) (bounds interest.Bounds, spread float64) {
	low, high := members[0].need.roamCentre, members[0].need.roamCentre
	for _, m := range members[1:] {
		c := m.need.roamCentre
		low = geom.Vec{X: min(low.X, c.X), Y: min(low.Y, c.Y), Z: min(low.Z, c.Z)}
		high = geom.Vec{X: max(high.X, c.X), Y: max(high.Y, c.Y), Z: max(high.Z, c.Z)}
	}
	bounds.Centre = low.Add(high.Sub(low).Scale(0.5))
	for _, m := range members {
		away := m.need.roamCentre.Distance(bounds.Centre)
		spread = max(spread, away)
		if m.need.body > 0 {
			bounds.Body = max(bounds.Body, away+m.need.roam+m.need.body)
		}
		if m.need.view > 0 {
			bounds.View = max(bounds.View, away+m.need.roam+m.need.view)
		}
	}
	// Among many, one is always about to leave, so a group keeps more in hand.
	if bounds.Body > 0 {
		bounds.Body += spread / 4
	}
	if bounds.View > 0 {
		bounds.View += spread / 4
	}
	return bounds.Rounded(), spread
}
