package bounded

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// Regions merge when more than this share of the smaller has lain in the other for a while, so that
	// two that only pass do not.
	mergeOverlap = 0.5
	mergeAfter   = 2 * time.Second
	// They merge only if that leaves room for a few more members.
	mergedMembers = limits.RegionMembers * 7 / 8
)

// merge sends a region's members to one that it overlaps, and reports whether it did. The lower id
// always wins, so of two managers only one ever acts, and a chain of merges has no loop.
func (t *Tier) merge(now seam.Time, r *region) bool {
	for _, b := range r.borders.All() {
		if !lasting(now, &b.mergeableSince, t.mergeable(r, b), mergeAfter) {
			continue
		}
		t.node.Counters.Merges++
		winner := b.Introduction
		r.successor = &winner
		for _, m := range r.members.All() {
			t.send(now, r, m, r.successor)
		}
		return true
	}
	return false
}

func (t *Tier) mergeable(r *region, b *border) bool {
	if b.ID > r.id || !b.introduced || b.heardAt == 0 || b.members == 0 || b.members+r.members.Len() > mergedMembers || overlap(r.Bounds, b.Bounds) <= mergeOverlap {
		return false
	}
	// Members that do not meet would be split again.
	joint, connected := r.boundsOf(0), false
	for _, e := range r.table.Entries() {
		if !e.HeldAt(b.Contact.Peer) || r.members.Has(e.ID) {
			continue
		}
		for _, m := range r.members.All() {
			connected = connected || m.Bounds.Meets(e.Bounds)
		}
		joint = append(joint, e.Bounds)
	}
	// Those of its members that do not reach this region are known only by its sphere.
	if len(joint) < r.members.Len()+b.members {
		joint = append(joint, interest.Bounds{Centre: b.Bounds.Centre, View: b.Bounds.Reach() * (1 - leastClearance)})
	}
	return connected && t.fits(joint...)
}
