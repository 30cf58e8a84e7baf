package xplane

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

// An aircraft that is showing counts as this much nearer, so that two at the edge do not swap back and forth.
const hysteresis = 0.9

// VEHX cannot remove an aircraft, so one that is free is parked where nobody flies.
var hangar = globe.Place{Latitude: -89}

// traffic deals X-Plane's other aircraft out to the nearest in the world.
type traffic struct {
	// With the id that DIS gives each, since a site with two gateways has each of its aircraft in the world twice.
	aircraft map[facade.EntityID]identity
	slots    []slot
}

type identity struct {
	exercise uint8
	id       pdu.EntityID
}

type slot struct {
	// Zero: it is free.
	id facade.EntityID
	// It has been moved since it was last parked.
	out bool
}

func newTraffic(slots int) traffic {
	return traffic{map[facade.EntityID]identity{}, make([]slot, slots)}
}

func (t *traffic) hear(event facade.Event, frame globe.Frame) {
	var r facade.Replica
	switch e := event.(type) {
	case facade.Appeared:
		r = e.Replica
	case facade.Changed:
		r = e.Replica
	case facade.Vanished:
		delete(t.aircraft, e.Replica.ID)
		return
	default:
		return
	}
	if state, ok := dis.Describe(r); ok && dis.InFrame(r, frame) && (r.Kind == Kind || state.Type.IsAircraft()) {
		t.aircraft[r.ID] = identity{state.Exercise, state.ID}
	} else {
		delete(t.aircraft, r.ID)
	}
}

// choose lets an aircraft keep its slot, and so its model. With no own aircraft it frees all.
func (t *traffic) choose(node *facade.Node, own *facade.Entity) {
	var nearest []facade.EntityID
	if own != nil {
		nearest = t.nearest(node, r3.Vec(own.Replica().Pose.Position))
	}
	for i := range t.slots {
		if at := slices.Index(nearest, t.slots[i].id); at >= 0 {
			nearest = slices.Delete(nearest, at, at+1)
		} else {
			t.slots[i].id = facade.EntityID{}
		}
	}
	for _, id := range nearest {
		t.slots[t.slotOf(facade.EntityID{})].id = id
	}
}

func (t *traffic) slotOf(id facade.EntityID) int {
	return slices.IndexFunc(t.slots, func(s slot) bool { return s.id == id })
}

func (t *traffic) nearest(node *facade.Node, here r3.Vec) (ids []facade.EntityID) {
	type candidate struct {
		id       facade.EntityID
		distance float64
	}
	var candidates []candidate
	for r := range node.Replicas() {
		if _, flies := t.aircraft[r.ID]; flies {
			c := candidate{r.ID, r3.Norm(r3.Sub(r3.Vec(r.Pose.Position), here))}
			if t.slotOf(r.ID) >= 0 {
				c.distance *= hysteresis
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	for _, c := range candidates {
		if len(ids) < len(t.slots) && !slices.ContainsFunc(ids, func(id facade.EntityID) bool { return t.aircraft[id] == t.aircraft[c.id] }) {
			ids = append(ids, c.id)
		}
	}
	return ids
}

func (t *traffic) place(node *facade.Node, frame globe.Frame, send func([]byte)) {
	for i := range t.slots {
		s := &t.slots[i]
		r, listed := node.Replica(s.id)
		if listed {
			place, attitude := frame.Motion(r.Pose).Local()
			send(placeAircraft(i+1, place, attitude))
		} else if s.out {
			send(placeAircraft(i+1, hangar, globe.Angles{}))
		}
		s.out = listed
	}
}

func (t *traffic) shown() (count int) {
	for _, s := range t.slots {
		if s.out {
			count++
		}
	}
	return count
}
