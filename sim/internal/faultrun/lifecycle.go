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
	id       facade.EntityID
	original *facade.Entity
	name     string
	beside   *entity // The one that it was spawned next to, if any.

	kind, scene      string
	radius, interest float64
	tolerance        float64
	hidden           bool
	gait
	ownership
	history propertyHistory

	spawnedAt time.Duration
	sentAt    time.Duration // When its owner's uplink can have carried its first snapshot.
	placedAt  time.Duration // Its spawn or last teleport.
	lookedAt  time.Duration // That, or its last change of interest.
	gone      bool
	goodbye   bool // It went by Despawn or Close.
	despawned bool
	jumpedAt  time.Duration // When it cheated with a move. Zero: it has not.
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
			case e.jumpedAt > 0:
			case r.every(35 * time.Second):
				r.despawn(e)
			case r.every(30 * time.Second):
				r.teleport(e)
			case r.every(40*time.Second) && !e.persistent:
				r.changeInterest(e)
			}
		}
	}}
}

func (r *run) spawn(p *player, beside *entity) {
	e, config := r.newEntity(p, beside)
	var err error
	if e.original, err = p.Node.Spawn(config); r.succeeded(e, "Spawn", err) {
		e.id, p.entities = e.original.ID(), append(p.entities, e)
		r.register(e)
	}
}

func (r *run) newEntity(p *player, beside *entity) (*entity, facade.EntityConfig) {
	w := r.world
	e := &entity{
		name:      fmt.Sprintf("%v/e%d", p, len(r.entities)),
		ownership: ownership{owner: p, owners: []*player{p}},
		beside:    beside,
		kind:      pick(r.random, "avatar", "monster", ""),
		scene:     pick(r.random, w.scenes...),
		radius:    w.cellSize * pick(r.random, 0, 0.001, 0.001, 0.01, 0.01, 0.1, r.random.Float64()),
		interest:  w.randomInterest(r.random),
		hidden:    r.oneIn(8),
		gait:      r.randomGait(),
		spawnedAt: r.now, placedAt: r.now, lookedAt: r.now,
	}
	e.claimable = !e.hidden && r.oneIn(4)
	if beside != nil {
		e.scene = beside.scene
		e.pose.Position = beside.pose.Position.Add(facade.Vec{X: w.cellSize}.Scale(besideWithin * r.random.Float64()))
	}
	config := facade.EntityConfig{
		Scene: e.scene, Kind: e.kind, Pose: e.pose, Radius: e.radius, Interest: e.interest, Hidden: e.hidden,
		MaxRate: pick[float64](r.random, 0, 0, 5), Claimable: e.claimable, Properties: r.firstProperties(e),
	}
	// The default suits a world of about the default size.
	if w.cellSize != 1000 || r.oneIn(2) {
		config.Tolerance = w.cellSize * pick(r.random, 1e-4, 1e-3)
	}
	e.tolerance, e.sentAt = cmp.Or(config.Tolerance, defaultTolerance), p.drainsAt
	return e, config
}

func (r *run) register(e *entity) {
	r.entities[e.id], r.spawned = e, append(r.spawned, e)
	r.tell("%v spawns in %q: radius %.4g, interest %.4g, speed %.4g, hidden %v", e, e.scene, e.radius, e.interest, e.speed, e.hidden)
}

// despawn sends a borrowed entity back to its operator.
func (r *run) despawn(e *entity) {
	r.tell("%v despawns", e)
	r.succeeded(e, "Despawn", e.original.Despawn())
	if e.persistent {
		r.letGo(e)
		return
	}
	r.end(e, true)
	e.despawned = true
}

// end records that an entity has gone. Without a goodbye, a hand-over that is under way may keep it listed until that fails.
func (r *run) end(e *entity, goodbye bool) {
	if e.gone {
		return
	}
	r.disown(e)
	e.gone, e.goodbye, e.goneAt = true, goodbye, r.now
	if !goodbye && len(e.parties) > 0 && (e.inTransit || r.now-e.offeredAt < handOverWithin) {
		e.goneAt = max(r.now, e.offeredAt+handOverWithin)
	}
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
