package faultrun

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

const (
	maxEntitiesEach = 5
	// defaultTolerance is what an EntityConfig's 0 means.
	defaultTolerance = 0.1
	// besideWithin is how close, in cells, a spawn beside another entity is: well inside the
	// smallest interest.
	besideWithin = 0.01
)

// An entity is the truth about an original.
type entity struct {
	original *facade.Entity
	name     string
	owner    *player
	beside   *entity // The one that it was spawned next to, if any.

	kind, scene      string
	radius, interest float64
	tolerance        float64
	hidden           bool
	gait
	history propertyHistory

	spawnedAt time.Duration
	sentAt    time.Duration // When its owner's uplink can have carried its first snapshot.
	placedAt  time.Duration // Its spawn or last teleport.
	lookedAt  time.Duration // That, or its last change of interest.
	gone      bool
	goodbye   bool // It went by Despawn or Close.
	despawned bool
	forwarded bool // It may have been in a bundle as it went.
	goneAt    time.Duration
}

func (e *entity) String() string { return e.name }

// lifecycle spawns, despawns and teleports entities, and changes how far they see.
func lifecycle(r *run) feature {
	return feature{play: func(p *player) {
		if len(p.entities) < maxEntitiesEach && r.every(20*time.Second) {
			var beside *entity
			if len(p.entities) > 0 && r.oneIn(2) {
				beside = pick(r.random, p.entities...)
			}
			r.spawn(p, beside)
		}
		for _, e := range slices.Clone(p.entities) {
			switch {
			case r.every(35 * time.Second):
				r.despawn(e)
			case r.every(30 * time.Second):
				r.teleport(e)
			case r.every(40 * time.Second):
				r.changeInterest(e)
			}
		}
	}}
}

func (r *run) spawn(p *player, beside *entity) {
	w := r.world
	e := &entity{
		name:      fmt.Sprintf("%v/e%d", p, len(r.entities)),
		owner:     p,
		beside:    beside,
		kind:      pick(r.random, "avatar", "monster", ""),
		scene:     pick(r.random, w.scenes...),
		radius:    w.cellSize * pick(r.random, 0, 0.001, 0.001, 0.01, 0.01, 0.1, r.random.Float64()),
		interest:  w.randomInterest(r.random),
		hidden:    r.oneIn(8),
		gait:      r.randomGait(),
		spawnedAt: r.now, placedAt: r.now, lookedAt: r.now,
	}
	if beside != nil {
		e.scene = beside.scene
		e.pose.Position = moved(beside.pose.Position, facade.Vec{X: w.cellSize}, besideWithin*r.random.Float64())
	}
	config := facade.EntityConfig{
		Scene: e.scene, Kind: e.kind, Pose: e.pose, Radius: e.radius, Interest: e.interest, Hidden: e.hidden,
		MaxRate: pick[float64](r.random, 0, 0, 5), Properties: r.firstProperties(e),
	}
	// The default suits a world of about the default size.
	if w.cellSize != 1000 || r.oneIn(2) {
		config.Tolerance = w.cellSize * pick(r.random, 1e-4, 1e-3)
	}
	e.tolerance, e.sentAt = cmp.Or(config.Tolerance, defaultTolerance), p.drainsAt

	var err error
	if e.original, err = p.Node.Spawn(config); !r.succeeded(e, "Spawn", err) {
		return
	}
	r.entities[e.original.ID()] = e
	p.entities = append(p.entities, e)
	r.tell("%v spawns in %q: radius %.4g, interest %.4g, speed %.4g, hidden %v", e, e.scene, e.radius, e.interest, e.speed, e.hidden)
}

func (r *run) despawn(e *entity) {
	r.tell("%v despawns", e)
	e.forwarded = r.forwarded(e.owner)
	r.succeeded(e, "Despawn", e.original.Despawn())
	e.gone, e.goodbye, e.despawned, e.goneAt = true, true, true, r.now
	e.owner.narrowedAt = r.now
	e.owner.entities = slices.DeleteFunc(e.owner.entities, func(other *entity) bool { return other == e })
}

func (r *run) teleport(e *entity) {
	e.scene = pick(r.random, r.world.scenes...)
	e.pose = facade.Pose{Position: r.world.randomPlace(r.random), Rotation: e.pose.Rotation}
	e.walking, e.movedAt = false, r.now
	e.placedAt, e.lookedAt, e.owner.narrowedAt = r.now, r.now, r.now
	r.tell("%v teleports to %q", e, e.scene)
	r.succeeded(e, "Teleport", e.original.Teleport(e.scene, e.pose))
}

func (r *run) changeInterest(e *entity) {
	e.interest = r.world.randomInterest(r.random)
	e.lookedAt, e.owner.narrowedAt = r.now, r.now
	r.tell("%v changes its interest to %.4g", e, e.interest)
	r.succeeded(e, "SetInterest", e.original.SetInterest(e.interest))
}
