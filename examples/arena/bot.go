package main

import (
	"time"

	"github.com/throng/throng/facade"
)

// A bot changes its mind this often.
const whimTime = 12 * time.Second

// think returns what a bot does next. Each takes turns at playing ball, catching the cart and picking fights.
func (g *game) think() input {
	here := g.me.Replica().Pose.Position
	wish := []string{ball, cart, player}[(int(g.node.WorldTime()/whimTime)+int(g.node.ID()[0]))%3]
	goal, distance := nearest(g.me, wish)
	in := input{ride: g.riding() != (wish == cart) && (g.riding() || distance <= reach)}
	if distance <= sight && (wish != player || distance > shotRange/3) {
		in.run = goal.Pose.Position.Sub(here)
	}
	if wish == ball && distance <= reach {
		in.kick, in.aim = true, facade.Vec{X: width * float64(g.node.ID()[1]%2), Y: height / 2}.Sub(goal.Pose.Position)
		return in
	}
	in.aim, in.shoot = g.aimAt(monster, wish)
	in.shoot = in.shoot && g.random.IntN(30) == 0
	return in
}

// aimAt returns the way to the nearest of some kinds as it is drawn, and whether that can be shot.
func (g *game) aimAt(kinds ...string) (facade.Vec, bool) {
	target, distance := nearest(g.me, kinds...)
	drawn, ok := g.node.ReplicaAt(target.ID, g.node.Now().Add(-drawnBack))
	_, mortal := healthOf.Get(drawn)
	return drawn.Pose.Position.Sub(g.me.Replica().Pose.Position), ok && mortal && distance <= shotRange
}
