package main

import (
	"errors"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// Players and monsters are drawn this far in the past, where their poses are known and not guessed.
	drawnBack  = 200 * time.Millisecond
	reloadTime = 400 * time.Millisecond
	shotRange  = 25
	shotDamage = 25
	tracerTime = 150 * time.Millisecond
)

const aimOf facade.Property[facade.Vec] = "aim"

// A tracer is a shot that is still drawn.
type tracer struct {
	from, aim facade.Vec
	at        time.Time
}

func (g *game) shoot(in input) error {
	if !in.shoot || g.node.Now().Sub(g.shotAt) < reloadTime {
		return nil
	}
	aim, err := aimOf.Encode(in.aim)
	if err == nil {
		err = g.me.Emit("shot", aim, facade.Reliable)
	}
	if err != nil {
		return err
	}
	g.shotAt = g.node.Now()
	return g.takeShot(facade.Emitted{Replica: g.me.Replica(), Name: "shot", Data: aim})
}

// takeShot judges a shot for the entities that this node owns, as its shooter has seen them.
func (g *game) takeShot(shot facade.Emitted) error {
	aim, ok := aimOf.Decode(shot.Data)
	if !ok || shot.Name != "shot" {
		return nil
	}
	from, aim, seenAt := shot.Replica.Pose.Position, aim.Unit(), g.node.Now().Add(-shot.Age-drawnBack)
	g.tracers = append(g.tracers[max(len(g.tracers)-32, 0):], tracer{from, aim, g.node.Now()})

	var errs []error
	for e := range g.node.Entities() {
		then, there := g.node.ReplicaAt(e.ID(), seenAt)
		if _, mortal := healthOf.Get(then); !there || !mortal || e.ID() == shot.Replica.ID {
			continue
		}
		along := then.Pose.Position.Sub(from).Dot(aim)
		if along > 0 && along <= shotRange && then.Pose.Position.Distance(from.Add(aim.Scale(along))) <= then.Radius {
			errs = append(errs, g.hurt(e, shotDamage, shot.Replica.ID))
		}
	}
	return errors.Join(errs...)
}

// hurt gives a point for a kill to whoever is to blame, who may be nobody.
func (g *game) hurt(e *facade.Entity, damage int, by facade.EntityID) (err error) {
	if health, _ := healthOf.Get(e.Replica()); health > damage {
		return healthOf.Set(e, health-damage)
	}
	if by != (facade.EntityID{}) {
		err = g.node.SendEntity(by, "point", nil, facade.Reliable)
	}
	if e != g.me {
		return errors.Join(err, e.Despawn(), g.spawnMonster())
	}
	return errors.Join(err, e.Detach(), e.Teleport("", g.anywhere()), healthOf.Set(e, fullHealth))
}
