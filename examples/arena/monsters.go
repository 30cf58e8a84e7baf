package main

import (
	"time"

	"github.com/throng/throng/facade"
)

const (
	monsterSpeed = 2.5
	bite         = 10
	biteEvery    = time.Second
)

func (g *game) spawnMonster() error {
	e, err := g.node.Spawn(facade.EntityConfig{Kind: monster, Pose: g.anywhere(), Radius: 0.6, Interest: sight, Lasting: true})
	if err != nil {
		return err
	}
	return healthOf.Set(e, fullHealth)
}

// hunt has a monster go for the nearest player, whoever owns either.
func (g *game) hunt(e *facade.Entity) error {
	prey, distance := nearest(e, player)
	pose := facade.Pose{Position: e.Replica().Pose.Position}
	if distance > reach/2 && distance <= sight {
		pose.Velocity = prey.Pose.Position.Sub(pose.Position).Unit().Scale(monsterSpeed)
	}
	if err := e.Move(pose); err != nil || distance > reach || g.node.Now().Sub(g.bitAt) < biteEvery {
		return err
	}
	g.bitAt = g.node.Now()
	return g.node.SendEntity(prey.ID, "bite", nil, facade.Reliable)
}
