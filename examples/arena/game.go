package main

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

const (
	frame = time.Second / 30
	// The field, in metres. Everyone sees all of it.
	width, height, sight = 60, 18, 100
	runSpeed, bodyRadius = 6, 0.4
	fullHealth           = 100
	// A player reaches the ball and the cart from this far, and a monster a player.
	reach = 2
)

// The kinds of entity.
const player, monster, ball, cart = "player", "monster", "ball", "cart"

const (
	nameOf   facade.Property[string] = "name"
	healthOf facade.Property[int]    = "health"
	scoreOf  facade.Property[int]    = "score"
)

// An input is what a player does in one frame. Its vectors are directions.
type input struct {
	run, aim          facade.Vec
	shoot, kick, ride bool
}

// A game is one player's. It runs that player, and whatever else its node owns at the moment.
type game struct {
	node   *facade.Node
	me     *facade.Entity
	random *rand.Rand
	// When the last frame was, and when the player last shot and its monsters last bit.
	steppedAt, shotAt, bitAt time.Time
	tracers                  []tracer
}

// enter spawns the player, and in a new world all the rest.
func (g *game) enter(name string, founder bool) (err error) {
	g.steppedAt = g.node.Now()
	if g.me, err = g.node.Spawn(facade.EntityConfig{Kind: player, Pose: g.anywhere(), Radius: bodyRadius, Interest: sight}); err != nil {
		return err
	}
	if err := errors.Join(nameOf.Set(g.me, name), healthOf.Set(g.me, fullHealth)); err != nil || !founder {
		return err
	}
	return errors.Join(g.spawnBall(), g.spawnCart(), g.spawnMonster(), g.spawnMonster())
}

// step plays one frame.
func (g *game) step(in input) error {
	now := g.node.Now()
	elapsed := min(now.Sub(g.steppedAt), 4*frame).Seconds()
	g.steppedAt = now

	var errs []error
	for _, event := range g.node.Poll() {
		switch event := event.(type) {
		case facade.Emitted:
			errs = append(errs, g.takeShot(event))
		case facade.Received:
			errs = append(errs, g.takeMessage(event))
		}
	}
	errs = append(errs, g.run(in), g.shoot(in), g.kick(in), g.ride(in))
	// There is nothing to do about Acquired: an entity's whole state is in its pose and its properties.
	for e := range g.node.Entities() {
		switch e.Replica().Kind {
		case monster:
			errs = append(errs, g.hunt(e))
		case ball:
			errs = append(errs, g.roll(e, elapsed))
		case cart:
			errs = append(errs, e.Move(cartPose(g.node.WorldTime())))
		}
	}
	// An entity may change hands in the middle of a frame, and a shot that a slow link has no room for is simply not fired.
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, facade.ErrNotOwner) || errors.Is(err, facade.ErrBusy) })...)
}

// run only steers. Throng moves an entity on by its velocity between frames.
func (g *game) run(in input) error {
	if g.riding() {
		return nil
	}
	here := inField(g.me.Replica().Pose.Position)
	velocity := in.run.Unit().Scale(runSpeed)
	if next := here.Add(velocity.Scale(frame.Seconds())); next != inField(next) {
		velocity = inField(next).Sub(here).Scale(1 / frame.Seconds())
	}
	return g.me.Move(facade.Pose{Position: here, Velocity: velocity})
}

// takeMessage believes its sender. A game with stakes would check the claim, or leave it to an operator.
func (g *game) takeMessage(m facade.Received) error {
	switch m.Name {
	case "bite":
		return g.hurt(g.me, bite, facade.EntityID{})
	case "point":
		return g.score()
	}
	return nil
}

func (g *game) score() error {
	score, _ := scoreOf.Get(g.me.Replica())
	return scoreOf.Set(g.me, score+1)
}

// nearest returns the entity of a kind that one sees closest by.
func nearest(from *facade.Entity, kinds ...string) (found facade.Replica, distance float64) {
	here, distance := from.Replica().Pose.Position, float64(2*sight)
	for other := range from.Sees() {
		if d := other.Pose.Position.Distance(here); d < distance && slices.Contains(kinds, other.Kind) {
			found, distance = other, d
		}
	}
	return found, distance
}

func (g *game) anywhere() facade.Pose {
	return facade.Pose{Position: facade.Vec{X: width * g.random.Float64(), Y: height * g.random.Float64()}}
}

func inField(p facade.Vec) facade.Vec {
	return facade.Vec{X: min(max(p.X, 0), width), Y: min(max(p.Y, 0), height)}
}
