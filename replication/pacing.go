package replication

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/priority"
	"github.com/throng/throng/transport"
)

// A datagram costs as much as seven poses in it, so a pose that is in no hurry waits for company.
const (
	// A correction of a stub waits this long.
	stubPatience = 300 * time.Millisecond
	// A pose in a datagram that goes anyway costs about this many bytes, and so goes if it has this share of the
	// urgency of the one that the datagram goes for.
	poseCost     = 20
	companyShare = 1.0 / 7
	// A pose that follows a long rest ranks as if the last were this old.
	longestRest = time.Second
	// Distances rank as no less than the first number of tolerances, and a stub's as the second, or as the
	// entity's interest if that is more.
	nearestTolerances = 10
	stubTolerances    = 6400
)

// A ranking is what orders a send state's pose when upstream is short.
type ranking struct {
	// To the neighbour's nearest watcher. It is infinite for a stub.
	distance     float64
	waitingSince seam.Time
}

func (f *sendState) urgency(now seam.Time) float64 {
	o, distance := f.original, f.ranking.distance
	tolerance := o.reckoning.anchor.Tolerance
	if math.IsInf(distance, 1) {
		distance = max(stubTolerances*tolerance, 2*o.presence.Interest)
	}
	return priority.Urgency(now.Sub(f.ranking.waitingSince), max(distance, nearestTolerances*tolerance), o.Weight)
}

// queuePose puts the send state in line if its neighbour has not been sent the band's keyframe. Which pose
// goes is decided when its turn comes, so a stale one is replaced and never queued.
func (f *sendState) queuePose(now seam.Time) {
	k, n := &f.original.reckoning, f.neighbour
	if k.bands[f.band].serial <= f.keyframe || f.sent == nothing || !f.anchorSent() || f.original.seated() && !f.lacksParent {
		return
	}
	due := now
	switch {
	case k.bands[f.band].correction <= f.keyframe:
		due = n.posedAt.Add(keyframeLife) // It only refreshes a prediction that still holds.
	case f.band == stubBand:
		due = now.Add(stubPatience)
	}
	if len(n.queued) == 0 {
		n.dueAt, f.original.owner.waiting = seam.Never, append(f.original.owner.waiting, n)
	}
	if n.dueAt = min(n.dueAt, max(due, now)); !f.queued {
		f.queued, n.queued = true, append(n.queued, f)
		f.ranking.waitingSince = max(f.sentAt, now.Add(-longestRest))
	}
}

// sendPoses gives each neighbour whose turn has come all that waits for it. Short of upstream, the most urgent go first.
func (r *Replicator) sendPoses(now seam.Time) {
	due, cost := 0, 0
	for _, n := range r.waiting {
		if n.dueAt <= now {
			due, cost = due+1, cost+n.poseCost()
		}
	}
	if due == 0 {
		return
	}
	room := r.budget.Room(now, transport.Poses)
	if room <= 0 {
		r.budget.HeldBack(now)
		return
	}
	short, turn := cost > room, math.MaxInt
	if short {
		r.rankNeighbours(now)
		turn = max(room/due, transport.MaxPayload)
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(n *neighbour) bool {
		if n.dueAt > now {
			return false
		}
		if room > 0 {
			room -= n.takeTurn(now, turn)
		}
		if len(n.queued) > 0 {
			if r.budget.Retry(now); room <= 0 {
				r.budget.HeldBack(now)
			}
		}
		return len(n.queued) == 0
	})
}

func (n *neighbour) poseCost() int { return transport.PacketOverhead + poseCost*(1+len(n.queued)) }

func (r *Replicator) rankNeighbours(now seam.Time) {
	for _, n := range r.waiting {
		n.urgency = 0
		for _, f := range n.queued {
			n.urgency = max(n.urgency, f.urgency(now))
		}
	}
	slices.SortStableFunc(r.waiting, func(a, b *neighbour) int { return cmp.Compare(b.urgency, a.urgency) })
}

// takeTurn sends poses of up to so many bytes, as far as the neighbour allows, and returns what they cost.
func (n *neighbour) takeTurn(now seam.Time, room int) (cost int) {
	allowed, least := math.MaxInt, 0.0
	if n.link != nil {
		if allowed = n.link.Allowed(now, transport.Poses); allowed <= 0 {
			return 0
		}
	}
	if limited := room < math.MaxInt || allowed < n.poseCost(); limited && len(n.queued) > 1 {
		slices.SortStableFunc(n.queued, func(a, b *sendState) int { return cmp.Compare(b.urgency(now), a.urgency(now)) })
		room, least = min(room, max(allowed, transport.MaxPayload)), companyShare*n.queued[0].urgency(now)
	}
	taken := 0
	for _, f := range n.queued {
		if cost+poseCost > room || least > 0 && f.urgency(now) < least {
			break
		}
		cost += f.sendPose(now)
		f.queued, taken = false, taken+1
	}
	if n.queued, n.posedAt = slices.Delete(n.queued, 0, taken), now; cost == 0 {
		return 0
	}
	return cost + (transport.PacketOverhead+poseCost)*(1+cost/transport.MaxPayload)
}
