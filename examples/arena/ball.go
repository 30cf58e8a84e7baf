package main

import (
	"math"

	"github.com/throng/throng/facade"
)

const (
	kickSpeed = 18
	// The ball loses this much speed in a second.
	friction = 5
	// The goals are in the middle of the short sides.
	goalWidth = 6
)

var centreSpot = facade.Vec{X: width / 2, Y: height / 2}

func (g *game) spawnBall() error {
	_, err := g.node.Spawn(facade.EntityConfig{Kind: ball, Pose: facade.Pose{Position: centreSpot}, Lasting: true, StaysClaimable: true})
	return err
}

// kick takes the ball, so that whoever has touched it last works out where it goes.
func (g *game) kick(in input) error {
	it, distance := nearest(g.me, ball)
	if !in.kick || distance > reach {
		return nil
	}
	kicked := facade.Pose{Position: it.Pose.Position, Velocity: in.aim.Unit().Scale(kickSpeed)}
	if own, ok := g.node.Entity(it.ID); ok {
		return own.Move(kicked)
	}
	return g.node.ClaimWith(it.ID, kicked)
}

// roll slows the ball and turns it at the walls.
func (g *game) roll(e *facade.Entity, elapsed float64) error {
	pose := e.Replica().Pose
	inside := inField(pose.Position)
	if inside.X != pose.Position.X && math.Abs(inside.Y-centreSpot.Y) < goalWidth/2 {
		if err := e.Teleport("", facade.Pose{Position: centreSpot}); err != nil {
			return err
		}
		return g.score()
	}
	velocity := pose.Velocity.Unit().Scale(max(pose.Velocity.Length()-friction*elapsed, 0))
	if inside.X != pose.Position.X {
		velocity.X = -velocity.X
	}
	if inside.Y != pose.Position.Y {
		velocity.Y = -velocity.Y
	}
	return e.Move(facade.Pose{Position: inside, Velocity: velocity})
}
