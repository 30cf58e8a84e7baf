package faultrun

import (
	"fmt"
	"time"
)

// How long after a fault every promise holds again.
const (
	// recoverAlone is for a sleep, a restart or a change of address.
	recoverAlone = 10 * time.Second
	recoverHeal  = 15 * time.Second
	// recoverAny is for all other faults, and for any that strikes before the last is got over.
	recoverAny = 20 * time.Second
)

// The weather says which promises the faults excuse, and until when.
type weather struct {
	lastFaultEnds time.Duration
	// calmFrom is when every promise holds again. Any fault puts it off for everybody, since whom
	// it struck may serve the cell of any two others.
	calmFrom time.Duration
	// clearFrom is when packets flow as usual again, back-offs included.
	clearFrom time.Duration
	// leaptAt is when a clock last did.
	leaptAt time.Duration
}

// disturb records a fault that starts now.
func (r *run) disturb(lasts, recovery time.Duration) {
	if !r.calmSince(r.now) {
		recovery = recoverAny
	}
	r.lastFaultEnds = max(r.lastFaultEnds, r.now+lasts)
	r.calmFrom = max(r.calmFrom, r.lastFaultEnds+recovery)
}

// cut records that the last fault may have ended the links of these players, and so of those
// whom they relay or tunnel for.
func (r *run) cut(players ...*player) {
	for _, p := range append(r.passengersOf(players...), players...) {
		p.inTouchFrom = r.calmFrom
	}
}

func (r *run) calmSince(t time.Duration) bool { return t >= r.calmFrom }

// inTouchSince holds through loss, duplication, reordering and the faults of peers that carry nothing
// for the two.
func (r *run) inTouchSince(a, b *player, t time.Duration) bool {
	return t >= a.inTouchFrom && t >= b.inTouchFrom
}

func (r *run) pathWorkedSince(a, b *player, t time.Duration) bool {
	return t >= r.clearFrom && r.inTouchSince(a, b, t)
}

func (r *run) describeWeather() string {
	switch {
	case r.calmFrom == 0:
		return "before any fault"
	case r.now < r.lastFaultEnds:
		return "during a fault"
	}
	return fmt.Sprintf("%v after the last fault", r.now-r.lastFaultEnds)
}
