package faultrun

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/promised"
)

const (
	// The promises hold again this long after any fault but a partition.
	recoverOther = 10 * time.Second
	// backoffsEnd is how long after a spell of loss a sender may still be waiting to repeat itself.
	backoffsEnd = 5 * time.Second
)

// excuses says which promises the injected faults suspend, for whom and until when. It rests on the run's own
// set-up and faults, and never on what a node says of its paths.
type excuses struct {
	injected      []injection
	lastFaultEnds time.Duration
	// faultFreeFrom is when the last fault is got over. Until then strangers need not find each other, since
	// whom it struck may be the one to introduce them.
	faultFreeFrom time.Duration
	// lossEnds is the end of the last spell of loss, which makes everybody late but parts nobody.
	lossEnds time.Duration
	healsAt  time.Duration // The last partition.
	// inTouchFrom is when two players have got over the last fault that could part them.
	inTouchFrom map[pair]time.Duration
}

type injection struct {
	victims   []*player
	recovered time.Duration
}

type pair struct{ a, b *player }

// inject records a fault that starts now. It parts the pairs for which parts is true, and other pairs
// only if they depend on a third peer.
func (r *run) inject(victims []*player, lasts, recovery time.Duration, parts func(a, b *player) bool) {
	recovered := r.disturb(victims, lasts, recovery)
	for i, a := range r.players {
		for _, b := range r.players[:i] {
			third := slices.ContainsFunc(victims, func(v *player) bool { return v != a && v != b })
			if parts(a, b) || third && (!canLinkDirectly(a, b) || !r.acquainted(a, b)) {
				r.part(a, b, recovered)
			}
		}
	}
}

// cutOff records a fault that parts one player from all the rest.
func (r *run) cutOff(p *player, lasts time.Duration) {
	r.inject([]*player{p}, lasts, recoverOther, func(a, b *player) bool { return a == p || b == p })
}

func (r *run) disturb(victims []*player, lasts, recovery time.Duration) (recovered time.Duration) {
	recovered = r.now + lasts + recovery
	r.injected = append(r.injected, injection{victims, recovered})
	r.lastFaultEnds, r.faultFreeFrom = max(r.lastFaultEnds, r.now+lasts), max(r.faultFreeFrom, recovered)
	return recovered
}

func (r *run) part(a, b *player, until time.Duration) {
	until = max(until, r.inTouchFrom[pair{a, b}])
	r.inTouchFrom[pair{a, b}], r.inTouchFrom[pair{b, a}] = until, until
}

// acquainted reports whether one player has listed an entity of the other's for long enough that they need no introducer.
func (r *run) acquainted(a, b *player) bool {
	knows := func(p, owner *player) bool {
		return slices.ContainsFunc(p.listings, func(l *listing) bool {
			return l.entity.owner == owner && r.now-max(l.since, l.entity.acquiredAt) >= promised.ListedWithin
		})
	}
	return knows(a, b) || knows(b, a)
}

func (r *run) faultFreeSince(t time.Duration) bool { return t >= r.faultFreeFrom }

func (r *run) struckSince(p *player, t time.Duration) bool {
	return slices.ContainsFunc(r.injected, func(f injection) bool { return t < f.recovered && slices.Contains(f.victims, p) })
}

// othersStruckSince reports whether a fault has struck any player but p.
func (r *run) othersStruckSince(p *player, t time.Duration) bool {
	return slices.ContainsFunc(r.injected, func(f injection) bool {
		return t < f.recovered && slices.ContainsFunc(f.victims, func(v *player) bool { return v != p })
	})
}

func (r *run) inTouchSince(a, b *player, t time.Duration) bool { return t >= r.inTouchFrom[pair{a, b}] }

func (r *run) partedSince(p *player, t time.Duration) bool {
	return slices.ContainsFunc(r.players, func(other *player) bool { return !r.inTouchSince(p, other, t) })
}

// followsSince reports whether a player has been in touch with an entity's owner. Around a hand-over,
// that takes all who have a part in it, and they must be in touch with each other.
func (r *run) followsSince(p *player, e *entity, t time.Duration) bool {
	for i, a := range e.parties {
		if !r.inTouchSince(p, a, t) || slices.ContainsFunc(e.parties[:i], func(b *player) bool { return !r.inTouchSince(a, b, t) }) {
			return false
		}
	}
	return r.inTouchSince(p, e.owner, t)
}

// mayBeForwarded reports whether the set-up lets a player's entities travel as in a crowd.
func (r *run) mayBeForwarded(p *player) bool { return r.world.crowdedAbove > 0 || p.slow() }

// lateSince reports whether a player has been short of bandwidth, and so was promised no times.
func (r *run) lateSince(p *player, t time.Duration) bool {
	return p.slow() && t < p.behindUntil && !r.rested
}

// onTimeSince reports whether news of an entity has had to reach a player that lists it in the promised times.
func (r *run) onTimeSince(p *player, e *entity, t time.Duration) bool {
	late := func(party *player) bool { return r.lateSince(party, t) }
	return r.followsSince(p, e, t) && !r.lossSince(t, recoverOther) && !late(e.owner) &&
		!slices.ContainsFunc(e.parties, late) && (!r.mayBeForwarded(e.owner) || r.faultFreeSince(t))
}

func (r *run) lossSince(t, recovery time.Duration) bool {
	return r.lossEnds > 0 && t < r.lossEnds+recovery
}

// mustReach reports whether nothing has stood in the way of a message. Strangers may need any third peer to find each other.
func (r *run) mustReach(from, to *player, sentAt time.Duration, acquainted bool) bool {
	if to.stopped || from.slow() || to.slow() || sentAt-max(to.joinedAt, from.joinedAt) < r.world.placedWithin() {
		return false
	}
	return r.faultFreeSince(sentAt) ||
		acquainted && !r.mayBeForwarded(from) && r.inTouchSince(from, to, sentAt) && !r.lossSince(sentAt, recoverOther)
}

func (r *run) describeFaults() string {
	switch {
	case r.faultFreeFrom == 0:
		return "before any fault"
	case r.now < r.lastFaultEnds:
		return "during a fault"
	}
	return fmt.Sprintf("%v after the last fault", r.now-r.lastFaultEnds)
}
