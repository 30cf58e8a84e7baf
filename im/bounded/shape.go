package bounded

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// News that a region has moved takes longer to reach an outsider than news of an entity does, so the
// sphere keeps clear of each member's bounds by a share of their radius.
const (
	leastClearance = 0.08
	freshClearance = 0.3
	// A newcomer is admitted only if the sphere would stay this far within its limit of one cell, so that
	// it need not leave again at once.
	admittingInCells = 0.9
	// A sphere that has been this many times too large for a while shrinks.
	looseness   = 1.2
	shrinkAfter = 3 * time.Second
)

// sphereAround returns the least bounds that keep some clearance about others.
func sphereAround(parts []interest.Bounds, clearance float64) interest.Bounds {
	cleared := make([]interest.Bounds, len(parts))
	for i, part := range parts {
		cleared[i] = part.Widened(clearance * part.Reach())
	}
	return interest.Enclose(cleared)
}

// fits reports whether a region around some bounds would be small enough to start with.
func (t *Tier) fits(parts ...interest.Bounds) bool {
	return sphereAround(parts, leastClearance).Reach() <= admittingInCells*t.node.CellSize
}

// boundsOf lists the members' bounds, but for one's.
func (r *region) boundsOf(except interest.ID) []interest.Bounds {
	parts := make([]interest.Bounds, 0, r.members.Len()+1)
	for id, m := range r.members.All() {
		if id != except {
			parts = append(parts, m.Bounds)
		}
	}
	return parts
}

// admits reports whether a subscription may be, or stay, a member. One that would stretch the radius beyond a cell goes back
// to the cells.
func (t *Tier) admits(r *region, asked *interest.Entry) bool {
	parts := append(r.boundsOf(asked.ID), asked.Bounds)
	if r.members.Has(asked.ID) {
		return r.holds(asked.Bounds) || sphereAround(parts, leastClearance).Reach() <= t.node.CellSize
	}
	if r.successor != nil || r.members.Len() >= limits.RegionMembers || !t.fits(parts...) {
		return false
	}
	// One that meets no member would only be split off again. A new region's are still arriving.
	for _, part := range parts[:len(parts)-1] {
		if part.Meets(asked.Bounds) {
			return true
		}
	}
	return len(parts) == 1 || r.reviewedAt.Sub(r.foundedAt) < emptyTime
}

func (r *region) holds(b interest.Bounds) bool {
	b = b.Widened(r.Bounds.Centre.Distance(b.Centre) + leastClearance*b.Reach())
	return b.Body <= r.Bounds.Body && b.View <= r.Bounds.View
}

// enclose moves and grows the sphere, if a member's new bounds call for that.
func (t *Tier) enclose(now seam.Time, r *region, b interest.Bounds) {
	if !r.holds(b) {
		r.Move(t.snug(r))
		t.enter(now, r)
	}
}

func (t *Tier) snug(r *region) interest.Bounds {
	parts := r.boundsOf(0)
	sphere := sphereAround(parts, leastClearance)
	roomy := sphereAround(parts, freshClearance).Reach()
	return sphere.Widened(max(min(roomy, t.node.CellSize)-sphere.Reach(), 0)).Rounded()
}

// reshape shrinks a loose sphere, and follows the members from cell to cell.
func (t *Tier) reshape(now seam.Time, r *region) {
	if snug := t.snug(r); lasting(now, &r.looseSince, r.Bounds.Body+r.Bounds.View > looseness*(snug.Body+snug.View), shrinkAfter) {
		r.Move(snug)
	}
	t.enter(now, r)
}

// enter keeps the region in the cells that its members touch, or are about to.
func (t *Tier) enter(now seam.Time, r *region) {
	r.Parts = r.boundsOf(0)
	for i, part := range r.Parts {
		room := r.Bounds.Reach() - r.Bounds.Centre.Distance(part.Centre)
		r.Parts[i] = part.Widened(min(2*leastClearance*part.Reach(), room-part.Reach()))
	}
	t.cells.Subscribe(now, &r.Subscription)
}

// overlap is the share of the smaller sphere's volume that lies in the other.
func overlap(a, b interest.Bounds) float64 {
	small, large, d := min(a.Reach(), b.Reach()), max(a.Reach(), b.Reach()), a.Centre.Distance(b.Centre)
	switch {
	case d >= small+large:
		return 0
	case d <= large-small:
		return 1
	}
	depth, excess := small+large-d, large-small
	lens := depth * depth * (d*d + 2*d*(small+large) - 3*excess*excess) / (12 * d)
	return lens / (4.0 / 3 * small * small * small)
}
