package faultrun

import (
	"math"
	"time"
)

const (
	// The first is the time allowed after a spawn, a teleport or a change of interest, and the second that in a crowd.
	placedAloneWithin, placedInCrowdWithin = 3 * time.Second, 5 * time.Second
	// fastWithin is allowed to entities that close or part by more than fastShare of the range a second.
	fastWithin = time.Second
	fastShare  = 0.25
	// outerRange is the multiple of the range beyond which nothing is listed.
	outerRange = 1.5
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
	return placedAloneWithin
}

// A sight is one entity having another in range.
type sight struct{ watcher, seen *entity }

// A spell is an unbroken run of frames in which something was so.
type spell struct{ from, to time.Duration }

// lasted adds this frame to the spell under key, and returns how long that is now.
func lasted[K comparable](spells map[K]spell, key K, now time.Duration) time.Duration {
	s, known := spells[key]
	if !known || s.to < now-frame {
		s.from = now
	}
	spells[key] = spell{s.from, now}
	return now - s.from
}

type awarenessCheck struct {
	*run
	inRange             map[sight]spell
	trulyFar, seemsFar  map[*listing]spell
	demanded, neighbour int
}

// awareness checks that nodes list what is near and nothing far. While faults are in force, a node
// answers only for what it shows: that none of it seems far.
func awareness(r *run) feature {
	c := &awarenessCheck{run: r, inRange: map[sight]spell{}, trulyFar: map[*listing]spell{}, seemsFar: map[*listing]spell{}}
	return feature{
		check: func(p *player) {
			c.checkNear(p)
			for _, l := range p.listings {
				c.checkFar(p, l)
			}
		},
		finish: func() { r.tell("%d sightings were demanded, %d of them of spawns close by", c.demanded, c.neighbour) },
	}
}

func rangeOf(watcher, seen *entity) float64 { return watcher.interest + seen.radius }

func sees(watcher, seen *entity) bool {
	return watcher.interest > 0 && !seen.hidden && watcher.scene == seen.scene &&
		distance(watcher.pose.Position, seen.pose.Position) <= rangeOf(watcher, seen)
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
	for _, other := range c.players {
		if other == p {
			continue
		}
		for _, seen := range other.entities {
			for _, watcher := range p.entities {
				if sees(watcher, seen) {
					c.checkSight(watcher, seen)
				}
			}
		}
	}
}

func (c *awarenessCheck) checkSight(watcher, seen *entity) {
	inRangeFor := lasted(c.inRange, sight{watcher, seen}, c.now)
	if !c.calmSince(c.now) || c.now-watcher.lookedAt < c.world.placedWithin() || inRangeFor < fastWithin && c.fast(watcher, seen) {
		return
	}
	atStake := listsTheNear
	if c.now-seen.placedAt < c.world.placedWithin() {
		if !c.introducedBySibling(watcher, seen, inRangeFor) {
			return
		}
		atStake = showsSpawnsSoon
		c.neighbour++
	}
	c.demanded++
	if watcher.owner.listed[seen.original.ID()] == nil {
		c.fail(atStake, "%v does not list %v, which was placed %v ago and has been in range of %v for %v (%.4g away, of %.4g)",
			watcher.owner, seen, c.now-seen.placedAt, watcher, inRangeFor,
			distance(watcher.pose.Position, seen.pose.Position), rangeOf(watcher, seen))
	}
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
	if sibling == nil || sibling.gone || seen.placedAt != seen.spawnedAt || c.now-seen.sentAt < trip || inRangeFor < age-frame {
		return false
	}
	l := watcher.owner.listed[sibling.original.ID()]
	return l != nil && max(l.since, sibling.placedAt+c.world.placedWithin()) < seen.spawnedAt &&
		sees(watcher, sibling) && c.calmSince(seen.spawnedAt)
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
			truly = min(truly, distance(watcher.pose.Position, e.pose.Position)/rangeOf(watcher, e))
			fast = fast || c.fast(watcher, e)
		}
		if watcher.scene == l.replica.Scene {
			seemingly = min(seemingly, distance(watcher.pose.Position, l.replica.Pose.Position)/rangeOf(watcher, e))
		}
	}
	if seemingly > outerRange && lasted(c.seemsFar, l, c.now) >= fastWithin {
		c.fail(listsTheNear, "%v has shown %v at %.3g times its range for %v", p, e, seemingly, fastWithin)
	}
	if truly > outerRange && !e.gone && c.now-e.placedAt >= c.world.placedWithin() && c.calmSince(c.now) {
		if farFor := lasted(c.trulyFar, l, c.now); !fast || farFor >= fastWithin {
			c.fail(listsTheNear, "%v lists %v, which is at %.3g times its range", p, e, truly)
		}
	}
}
