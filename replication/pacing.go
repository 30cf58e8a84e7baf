package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/priority"
)

// A datagram costs as much as seven poses in it, so a pose that is in no hurry waits for company.
const (
	// A correction of an outline waits this long.
	outlinePatience = 300 * time.Millisecond
	// A neighbour whose poses are this overdue gets them whatever the budget says.
	starvation = time.Second
)

// queuePose puts the feed in line if its neighbour has not been sent the band's keyframe. Which pose
// goes is decided when its turn comes, so a stale one is replaced and never queued.
func (f *feed) queuePose(now seam.Time) {
	k, n := &f.original.reckoning, f.neighbour
	if k.bands[f.band].serial <= f.keyframe || f.sent == nothing || f.anchor != k.anchors {
		return
	}
	due := now
	switch {
	case k.bands[f.band].correction <= f.keyframe:
		due = n.posedAt.Add(keyframeLife) // It only refreshes a prediction that still holds.
	case f.band == outlineBand:
		due = now.Add(outlinePatience)
	}
	if len(n.queued) == 0 {
		n.dueAt, f.original.owner.waiting = seam.Never, append(f.original.owner.waiting, n)
	}
	if n.dueAt = min(n.dueAt, max(due, now)); !f.queued {
		f.queued, n.queued = true, append(n.queued, f)
	}
}

// sendPoses gives each neighbour whose turn has come all that waits for it, the longest overdue first.
func (r *Replicator) sendPoses(now seam.Time) {
	if !slices.ContainsFunc(r.waiting, func(n *neighbour) bool { return n.dueAt <= now }) {
		return
	}
	slices.SortStableFunc(r.waiting, func(a, b *neighbour) int { return cmp.Compare(a.dueAt, b.dueAt) })
	spare := r.budget.Spare(now)
	r.waiting = slices.DeleteFunc(r.waiting, func(n *neighbour) bool {
		if n.dueAt > now {
			return false
		}
		if spare <= 0 && now.Sub(n.dueAt) < starvation {
			r.budget.HeldBack(now)
			return false
		}
		spare -= priority.PacketOverhead
		for _, f := range n.queued {
			f.queued = false
			spare -= f.sendPose(now)
		}
		n.queued, n.posedAt = empty(n.queued), now
		return true
	})
}
