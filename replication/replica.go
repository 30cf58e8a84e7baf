package replication

import (
	"slices"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
)

// A replica is a remote entity as this node follows it. The game sees it only through a Listing.
type replica struct {
	id        ident.EntityID
	epoch     uint64
	neighbour *neighbour
	handle    uint32
	// Its place among its neighbour's replicas.
	index int
	// The last reliable change.
	sequence uint64

	outline    bool
	kind       string
	properties *property.Set
	// Its position and velocity are as of the last locate. The true position may be slack away.
	presence     interest.Presence
	speed, slack float64

	anchor       motion.Anchor
	generation   uint8
	poseSequence uint16
	teleports    uint32
	blend        motion.Blend

	// Nil while it is not listed.
	listing *Listing
	// The original that saw it last, and probably still does.
	watcher *Original
}

// A placement is an Anchor message that has been checked.
type placement struct {
	scene     string
	interest  float64
	origin    geom.Vec
	teleports uint32
	pose      motion.Unpacked
	// The exact rotation, if one came.
	rotation *geom.Quat
	at       seam.Time
}

func (t *replica) locate(now seam.Time) {
	t.presence.Position, t.presence.Velocity = t.blend.Course(now)
	t.speed = t.presence.Velocity.Length()
}

// place moves a replica to a new anchor, or takes a snapshot's word on the present one.
func (t *replica) place(now seam.Time, p *placement) {
	overtaken := !t.outline && t.blend.At != 0 && p.pose.Generation == t.generation && p.origin == t.anchor.Origin &&
		p.pose.Sequence < t.poseSequence
	jumped := p.teleports != t.teleports
	t.presence.Scene, t.presence.Interest, t.anchor.Origin, t.teleports = p.scene, p.interest, p.origin, p.teleports
	t.slack = bandTolerance(outlineBand, t.anchor.Tolerance, p.interest)
	if !overtaken {
		t.generation, t.poseSequence = p.pose.Generation, p.pose.Sequence
		state := t.anchor.Place(&p.pose)
		if state.At = p.at; p.rotation != nil {
			state.Rotation = *p.rotation
		}
		t.predictFrom(now, state, jumped)
	}
	t.locate(now)
}

// follow takes a pose from a datagram, and reports false if its anchor has yet to arrive.
func (t *replica) follow(now seam.Time, pose *motion.Unpacked, at seam.Time) bool {
	if pose.Generation != t.generation {
		return int8(pose.Generation-t.generation) < 0
	}
	if pose.Sequence > t.poseSequence {
		t.poseSequence = pose.Sequence
		state := t.anchor.Place(pose)
		state.At = at
		t.predictFrom(now, state, false)
	}
	return true
}

func (t *replica) predictFrom(now seam.Time, state motion.State, jumped bool) {
	if jumped || t.listing == nil {
		t.blend.Snap(state)
	} else {
		t.blend.Steer(now, state)
	}
}

func (r *Replicator) setProperties(t *replica, properties *property.Set) {
	growth := properties.Footprint() - t.properties.Footprint()
	r.propertyBytes += growth
	t.neighbour.propertyBytes += growth
	old := t.properties
	if t.properties = properties; t.listing != nil {
		r.view.changed(t.listing, old, properties)
	}
}

// drop forgets a replica.
func (r *Replicator) drop(now seam.Time, t *replica, why Reason) {
	if t.listing != nil {
		r.view.unlist(now, t, why)
	}
	r.setProperties(t, nil)
	n := t.neighbour
	last := len(n.replicas) - 1
	n.replicas[t.index], n.replicas[last].index = n.replicas[last], t.index
	n.replicas = slices.Delete(n.replicas, last, last+1)
	delete(n.byHandle, t.handle)
	delete(r.replicas, t.id)
}
