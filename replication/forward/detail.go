package forward

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// Detail falls with distance. A node gets every version of its nearest bundles, and of the far ones two at a time.
const (
	// The nearest are those with about this many members together. The margin keeps a bundle from changing sides often.
	nearMembers, nearMargin = 450, 100
	// A far listener is sent a version that comes this long after its last batch, and any other after the second time.
	farPause, farPatience = 3 * beat / 2, 5 * beat / 4
	rankEvery             = 2 * time.Second
)

// rank tells the sources which bundles have become far or near. One that is passed on to a near listener is near too.
func (x *Exchange) rank(now seam.Time) {
	if now.Sub(x.rankedAt) < rankEvery {
		return
	}
	x.rankedAt = now
	members := 0
	for _, b := range slices.SortedStableFunc(x.Listened(), func(a, b *Bundle) int { return cmp.Compare(x.audience.Distance(a), x.audience.Distance(b)) }) {
		edge := nearMembers + nearMargin
		if b.far {
			edge = nearMembers - nearMargin
		}
		members += b.Size()
		x.setFar(b, members-b.Size()/2 > edge && !b.own() && !slices.ContainsFunc(b.children, func(c *child) bool { return !c.far }))
	}
}

func (x *Exchange) setFar(b *Bundle, far bool) {
	if far != b.far && b.parent != nil && !b.viewing {
		b.parent.Send(seam.Interest, listenMessage(&proto.Listen{Bundle: uint64(b.ID), Far: far, Stay: true}))
	}
	b.far = far
}

// dueAt is when a child that lacks something is to have it. Events and ends do not wait.
func (c *child) dueAt(b *Bundle) seam.Time {
	switch {
	case !c.far || c.unanswered || c.waitingSince.Sub(c.servedAt) >= farPause:
		return c.waitingSince
	case b.pressedStamp > c.version && c.abridged == nil || b.endedStamp > c.version || b.heardAt.Sub(c.servedAt) >= farPause:
		return min(b.heardAt, c.waitingSince.Add(farPatience))
	}
	return c.waitingSince.Add(farPatience)
}
