package faultrun

import (
	"fmt"
	"math"
	"time"

	"github.com/throng/throng/sim/internal/promised"
)

const (
	// placedInCrowdWithin is the time allowed in a crowd after a spawn, a teleport or a change of interest.
	placedInCrowdWithin = 5 * time.Second
	// fastWithin is allowed to entities that close or part by more than fastShare of the range a second.
	fastWithin = time.Second
	fastShare  = 0.25
	// tripSlack is what one trip may take beyond the network's delay: a tick of the sender's, a
	// short queue, and the receiver's next frame.
	tripSlack = 4 * frame
	// lossyTrip leaves room for two retransmissions.
	lossyTrip = time.Second
	// bundleTrip is what a forwarder's beat and a few more hops add to a trip.
	bundleTrip = 700 * time.Millisecond
)

func (w world) placedWithin() time.Duration {
	if w.crowdedAbove > 0 {
		return placedInCrowdWithin
	}
	return promised.ListedWithin
}

// A sight is one entity having another in range.
type sight struct{ watcher, seen *entity }

// A span is an unbroken run of frames in which something was so.
type span struct{ from, to time.Duration }

// lasted adds this frame to the span under key, and returns how long that is now.
func lasted[K comparable](spans map[K]span, key K, now time.Duration) time.Duration {
	s, known := spans[key]
	if !known || s.to < now-frame {
		s.from = now
	}
	spans[key] = span{s.from, now}
	return now - s.from
}

// coverage counts what was checked, so that a run which excuses everybody shows.
type coverage struct {
	// A pair is an entity and another in its range, in one frame.
	pairs, checkedPairs int
	// A frame counts if it has a pair, and is checked if any of its pairs is.
	frames, checkedFrames int
	pairAt, checkedAt     time.Duration
}

func (c *coverage) add(now time.Duration, checked bool) {
	if c.pairs++; c.pairAt != now {
		c.pairAt = now
		c.frames++
	}
	if !checked {
		return
	}
	if c.checkedPairs++; c.checkedAt != now {
		c.checkedAt = now
		c.checkedFrames++
	}
}

func (c coverage) String() string {
	share := func(part, whole int) string {
		return fmt.Sprintf("%d of %d (%d%%)", part, whole, 100*part/max(whole, 1))
	}
	return fmt.Sprintf("frames: %s; pairs in range: %s", share(c.checkedFrames, c.frames), share(c.checkedPairs, c.pairs))
}

type awarenessCheck struct {
	*run
	inRange            map[sight]span
	trulyFar, seemsFar map[*listing]span
}

// awareness checks that nodes list what is near and nothing far. Any fault excuses a node from finding a stranger's
// entity, since that may take any third peer.
func awareness(r *run) feature {
	c := &awarenessCheck{run: r, inRange: map[sight]span{}, trulyFar: map[*listing]span{}, seemsFar: map[*listing]span{}}
	return feature{
		check: func(p *player) {
			c.checkNear(p)
			for _, l := range p.listings {
				c.checkFar(p, l)
			}
		},
		finish: func() { r.tell("awareness was checked in %v", r.awareness) },
	}
}

func rangeOf(watcher, seen *entity) float64 { return watcher.interest + seen.radius }

// within reports whether an entity is surely inside a share of a watcher's range.
func (r *run) within(share float64, watcher, seen *entity) bool {
	return watcher.interest > 0 && !seen.hidden && watcher.scene == seen.scene &&
		watcher.pose.Position.Distance(seen.pose.Position)+r.drift(seen) <= share*rangeOf(watcher, seen)
}

// fast reports whether two entities can have closed or parted quickly in the last moments.
func (c *awarenessCheck) fast(watcher, seen *entity) bool {
	speed := 0.0
	for _, e := range [...]*entity{watcher, seen} {
		if c.now-e.movedAt <= fastWithin {
			speed += e.speed
		}
	}
	return speed > fastShare*rangeOf(watcher, seen)
}

func (c *awarenessCheck) checkNear(p *player) {
	for _, seen := range c.spawned {
		// What a node has let go of may be on its way back.
		if seen.gone || seen.owner == p {
			continue
		}
		for _, watcher := range p.entities {
			if c.within(1, watcher, seen) {
				c.checkSight(watcher, seen)
			}
		}
	}
}

func (c *awarenessCheck) checkSight(watcher, seen *entity) {
	p, inRangeFor := watcher.owner, lasted(c.inRange, sight{watcher, seen}, c.now)
	listed := p.listed[seen.id] != nil
	atStake, due := c.due(watcher, seen, inRangeFor)
	c.awareness.add(c.now, due || listed && p.inViewThrough(seen, c.now, c.now))
	if due && !listed {
		c.fail(atStake, "%v does not list %v, which was placed %v ago and has been in range of %v, which began to look %v ago, for %v (%.4g away, of %.4g)",
			p, seen, c.now-seen.placedAt, watcher, c.now-watcher.lookedAt, inRangeFor,
			watcher.pose.Position.Distance(seen.pose.Position), rangeOf(watcher, seen))
	}
}

// due reports whether an entity in range must be listed by now, and by which promise.
func (c *awarenessCheck) due(watcher, seen *entity, inRangeFor time.Duration) (promise, bool) {
	p := watcher.owner
	if c.now-watcher.lookedAt < c.world.placedWithin() || inRangeFor < fastWithin && c.fast(watcher, seen) ||
		c.lateSince(p, c.now) || !c.onTimeSince(p, seen, c.now) || c.now < seen.forkedUntil || seen.jumpedAt > 0 {
		return listsTheNear, false
	}
	if c.now-seen.placedAt < c.world.placedWithin() {
		return showsSpawnsSoon, c.introducedBySibling(watcher, seen, inRangeFor)
	}
	// Being on time rules out a fault at a relay that the two need.
	return listsTheNear, c.faultFreeSince(c.now) || c.acquainted(p, seen.owner)
}

// introducedBySibling reports whether seen was spawned beside an entity that the watcher has had in
// view ever since, and its bytes have had time for the uplink and one trip.
func (c *awarenessCheck) introducedBySibling(watcher, seen *entity, inRangeFor time.Duration) bool {
	trip := c.world.path.Delay + c.world.path.Jitter + tripSlack
	if c.world.path.Loss > 0 {
		trip = lossyTrip
	}
	if c.world.crowdedAbove > 0 {
		trip += bundleTrip
	}
	age, sibling := c.now-seen.spawnedAt, seen.beside
	if sibling == nil || sibling.gone || sibling.owner != seen.owner || len(seen.owners) > 1 || sibling.acquiredAt > seen.spawnedAt-c.relinkWithin(sibling) && len(sibling.owners) > 1 ||
		seen.placedAt != seen.spawnedAt || c.now-seen.sentAt < trip || inRangeFor < age-frame {
		return false
	}
	l := watcher.owner.listed[sibling.id]
	return l != nil && max(l.since, sibling.placedAt+c.world.placedWithin()) < seen.spawnedAt &&
		c.within(1, watcher, sibling) && c.onTimeSince(watcher.owner, seen, seen.spawnedAt)
}

func (c *awarenessCheck) checkFar(p *player, l *listing) {
	e := l.entity
	if c.now-p.narrowedAt < c.world.placedWithin() {
		return
	}
	// Both are the least multiple of the range at which one of the node's entities has it.
	truly, seemingly, fast := math.Inf(1), math.Inf(1), false
	for _, watcher := range p.entities {
		if watcher.interest == 0 {
			continue
		}
		if watcher.scene == e.scene {
			truly = min(truly, (watcher.pose.Position.Distance(e.pose.Position)-c.drift(e))/rangeOf(watcher, e))
			fast = fast || c.fast(watcher, e)
		}
		if watcher.scene == l.replica.Scene {
			seemingly = min(seemingly, watcher.pose.Position.Distance(l.replica.Pose.Position)/rangeOf(watcher, e))
		}
	}
	if seemingly > promised.OuterRange && lasted(c.seemsFar, l, c.now) >= fastWithin {
		c.fail(dropsTheFar, "%v has shown %v at %.3g times its range for %v", p, e, seemingly, fastWithin)
	}
	if truly > promised.OuterRange && !e.gone && e.jumpedAt == 0 && c.now >= e.forkedUntil && c.now-e.placedAt >= c.world.placedWithin() && c.onTimeSince(p, e, c.now) {
		if farFor := lasted(c.trulyFar, l, c.now); !fast || farFor >= fastWithin {
			c.fail(dropsTheFar, "%v lists %v, which is at %.3g times its range", p, e, truly)
		}
	}
}
