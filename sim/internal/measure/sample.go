package measure

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// nearCount is how many of an entity's neighbours are near.
const nearCount = 16

// A View is what one node listed at one instant.
type View struct {
	Peer     int
	At       time.Duration
	Replicas []Replica
	// Undrawn says that the node was not asked where its replicas are. Its notices have told which there are.
	Undrawn bool
}

// A Replica is an entity where a node would draw it.
type Replica struct {
	Entity   int
	Position course.Vec
}

// sampling holds the measures that are read off views.
type sampling struct {
	sight
	fullyAware     mean
	punchableAware mean // Among the pairs that need no relay.
	visible        mean // Per entity.
	tailPairs      mean // Per sample, in the run's tail.
	nearError      mean
	// The errors with which slow peers are seen, and the others.
	slowError, restError mean
	errors               histogram
	missingPeak          int
	seconds              []seenSecond
	missingOf            []int // By peer, at the last sample.

	inView  []*Replica // By entity, for the view being judged.
	nearest []neighbour
	undrawn []Replica
}

type neighbour struct {
	entity          int
	distanceSquared float64
}

func newSampling(peers int) sampling {
	return sampling{inView: make([]*Replica, peers), missingOf: make([]int, peers)}
}

// Sample judges the views of all running nodes, asked at about the instant at. Each is held to the
// truth of its own instant, and is not kept.
func (j *Judge) Sample(at time.Duration, views iter.Seq[View]) {
	if !j.span.Contains(at) {
		return
	}
	pairs, missing, before, visibleBefore := 0, 0, j.sight, j.visible
	clear(j.missingOf)
	for view := range views {
		if j.truth.place(view.At); view.Undrawn {
			view.Replicas = j.listingOf(view.Peer)
		}
		j.judgeSurplus(view)
		if j.truth.settled(view.Peer) {
			j.buffer = j.truth.counted(view.Peer, j.buffer)
			pairs += len(j.buffer)
			j.missingOf[view.Peer] = j.judgeVisible(view, j.buffer)
			missing += j.missingOf[view.Peer]
		}
	}
	second := secondOf(&j.seconds, j.span, at)
	j.missingPeak, second.missing = max(j.missingPeak, missing), max(second.missing, missing)
	second.merge(j.since(before))
	second.visible.merge(j.visible.since(visibleBefore))
	second.entities.add(float64(j.truth.present))
	if j.afterCrash != nil && at >= j.afterCrash.Until {
		j.recovery.add(j.since(before))
	}
	if j.span.last(tailLength).Contains(at) {
		j.tailPairs.add(float64(pairs))
	}
}

func (j *Judge) listingOf(peer int) []Replica {
	j.undrawn = j.undrawn[:0]
	for entity := range j.listed[peer].Without(nil) {
		j.undrawn = append(j.undrawn, Replica{Entity: entity})
	}
	return j.undrawn
}

func (j *Judge) judgeSurplus(view View) {
	for _, replica := range view.Replicas {
		if replica.Entity == Unknown || !j.truth.acrossCut(view.Peer, replica.Entity) {
			j.surplus.addShare(j.truth.isSurplus(view.Peer, replica.Entity))
		}
	}
}

func (j *Judge) judgeVisible(view View, visible []int32) (missing int) {
	for i, replica := range view.Replicas {
		if replica.Entity != Unknown {
			j.inView[replica.Entity] = &view.Replicas[i]
		}
	}
	here := j.truth.bodies[view.Peer].position
	j.nearest = j.nearest[:0]
	for _, number := range visible {
		entity := int(number)
		listed := j.inView[entity] != nil
		j.aware.addShare(listed)
		if j.anyNAT && canPunch(j.truth.bodies[view.Peer].Router, j.truth.bodies[entity].Router) {
			j.punchableAware.addShare(listed)
		}
		if !listed {
			missing++
		}
		if view.Undrawn {
			continue
		}
		j.keepIfNear(neighbour{entity, here.DistanceSquared(j.truth.bodies[entity].position)})
		distance, listed := j.errorOf(entity)
		if !listed {
			continue
		}
		j.meanError.add(distance)
		j.errors.add(distance)
		if j.truth.bodies[entity].Slow {
			j.slowError.add(distance)
		} else {
			j.restError.add(distance)
		}
	}
	for _, near := range j.nearest {
		if distance, listed := j.errorOf(near.entity); listed {
			j.nearError.add(distance)
		}
	}
	j.fullyAware.addShare(missing == 0)
	j.visible.add(float64(len(visible)))
	for _, replica := range view.Replicas {
		if replica.Entity != Unknown {
			j.inView[replica.Entity] = nil
		}
	}
	return missing
}

func (j *Judge) errorOf(entity int) (distance float64, listed bool) {
	replica := j.inView[entity]
	if replica == nil {
		return 0, false
	}
	return replica.Position.Distance(j.truth.bodies[entity].position), true
}

// keepIfNear keeps nearest sorted, and no longer than nearCount.
func (s *sampling) keepIfNear(n neighbour) {
	if len(s.nearest) == nearCount {
		if n.distanceSquared >= s.nearest[nearCount-1].distanceSquared {
			return
		}
		s.nearest = s.nearest[:nearCount-1]
	}
	at, _ := slices.BinarySearchFunc(s.nearest, n, func(a, b neighbour) int {
		return cmp.Compare(a.distanceSquared, b.distanceSquared)
	})
	s.nearest = slices.Insert(s.nearest, at, n)
}
