package main

import (
	"math"
	"time"

	"github.com/throng/throng/facade"
)

const lapTime = 40 * time.Second

var backSeat = facade.Pose{Position: facade.Vec{X: -1}}

func (g *game) spawnCart() error {
	_, err := g.node.Spawn(facade.EntityConfig{Kind: cart, Pose: cartPose(g.node.WorldTime()), Radius: 1, Lasting: true})
	return err
}

// cartPose follows from the world's time alone, so the cart's next owner goes on where the last one would have been.
func cartPose(at time.Duration) facade.Pose {
	const rate = 2 * math.Pi / float64(lapTime/time.Second)
	sin, cos := math.Sincos(rate * at.Seconds())
	velocity := facade.Vec{X: -0.4 * width * sin, Y: 0.4 * height * cos}.Scale(rate)
	return facade.Pose{
		Position: centreSpot.Add(facade.Vec{X: 0.4 * width * cos, Y: 0.4 * height * sin}),
		Velocity: velocity,
		Rotation: facade.AxisAngle(facade.Vec{Z: 1}, math.Atan2(velocity.Y, velocity.X)),
	}
}

func (g *game) riding() bool {
	_, attached := g.me.Replica().Parent()
	return attached
}

// ride gets on the cart, or off it.
func (g *game) ride(in input) error {
	if !in.ride {
		return nil
	}
	if it, distance := nearest(g.me, cart); !g.riding() && distance <= reach {
		return g.me.Attach(it.ID, backSeat)
	}
	return g.me.Detach()
}
