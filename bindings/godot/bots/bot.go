package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/throng/throng/facade"
)

// A Color in GDScript.
type color struct{ R, G, B, A float64 }

// These are the variables of the demo's player.gd, and the values of its events.
const (
	nickname facade.Property[string]     = "nickname"
	colour   facade.Property[color]      = "colour"
	health   facade.Property[int]        = "health"
	score    facade.Property[int]        = "score"
	shot     facade.Property[facade.Vec] = "shot"
	down     facade.Property[facade.Vec] = "down"
)

// As in the demo's arena.gd and player.gd, but that bots are slower.
const (
	arenaRadius, pillars, pillarRing, pillarRadius = 17, 7, 10, 1.1
	speed, reach, bodyRadius, damage               = 4, 14, 0.65, 20
	frame                                          = time.Second / 30
)

var (
	up      = facade.Vec{Y: 1}
	colours = []color{{1, 0.4, 0.4, 1}, {1, 0.8, 0.3, 1}, {0.4, 0.9, 0.5, 1}, {0.8, 0.5, 1, 1}, {0.4, 0.7, 1, 1}}
)

type bot struct {
	node          *facade.Node
	self          *facade.Entity
	at, goal      facade.Vec
	facing        facade.Quat
	health, score int
	loaded        time.Time
}

func play(ctx context.Context, node *facade.Node, number int) (err error) {
	defer func() { err = errors.Join(err, node.Close()) }()
	b := &bot{node: node, at: spot(pillarRing - 3), goal: spot(arenaRadius), health: 100}
	if b.self, err = node.Spawn(facade.EntityConfig{Kind: "player", Interest: 60, Pose: facade.Pose{Position: b.at}}); err != nil {
		return err
	}
	err = errors.Join(nickname.Set(b.self, fmt.Sprint("Bot ", number+1)), colour.Set(b.self, colours[number%len(colours)]))
	for frames := time.Tick(frame); err == nil || errors.Is(err, facade.ErrBusy); {
		select {
		case <-ctx.Done():
			return nil
		case <-frames:
			err = errors.Join(b.react(number == 0), b.walk(), b.fight(), health.Set(b.self, b.health), score.Set(b.self, b.score))
		}
	}
	return err
}

func (b *bot) react(talkative bool) (err error) {
	for _, event := range b.node.Poll() {
		switch event := event.(type) {
		case facade.Chat:
			speaker, _ := b.node.Replica(event.Entity)
			if name, ok := nickname.Get(speaker); ok && talkative && !strings.HasPrefix(name, "Bot ") {
				err = errors.Join(err, b.self.Say(fmt.Sprintf("Good luck, %.16s!", name)))
			}
		case facade.Received:
			switch event.Name {
			case "point":
				b.score++
			case "hit":
				err = errors.Join(err, b.hurt(event.From))
			}
		}
	}
	return err
}

func (b *bot) hurt(by facade.PeerID) error {
	if b.health -= damage; b.health > 0 {
		return nil
	}
	err := errors.Join(b.node.Send(by, "point", nil, facade.Reliable), b.emit(down, b.at, facade.Reliable))
	b.health, b.at = 100, spot(pillarRing-3)
	return errors.Join(err, b.self.Teleport("", facade.Pose{Position: b.at}))
}

func (b *bot) emit(event facade.Property[facade.Vec], place facade.Vec, delivery facade.Delivery) error {
	data, err := event.Encode(place)
	if err != nil {
		return err
	}
	return b.self.Emit(string(event), data, delivery)
}

func (b *bot) walk() error {
	for b.at.Distance(b.goal) < 1 || toPillar(b.at, b.goal.Sub(b.at).Unit(), pillarRadius+bodyRadius) < b.at.Distance(b.goal) {
		b.goal = spot(arenaRadius - 4)
	}
	velocity := b.goal.Sub(b.at).Unit().Scale(speed)
	b.at = b.at.Add(velocity.Scale(frame.Seconds()))
	return b.self.Move(facade.Pose{Position: b.at, Velocity: velocity, Rotation: b.facing})
}

func (b *bot) fight() error {
	var target facade.Replica
	distance := math.Inf(1)
	for other := range b.node.Replicas() {
		if d := other.Pose.Position.Distance(b.at); other.Kind == "player" && d < distance {
			target, distance = other, d
		}
	}
	way := target.Pose.Position.Sub(b.at).Unit()
	b.facing = b.facing.Slerp(facade.AxisAngle(up, math.Atan2(-way.X, -way.Z)), 0.2)
	if distance > reach || b.node.Now().Before(b.loaded) {
		return nil
	}
	b.loaded = b.node.Now().Add(time.Duration((0.6 + rand.Float64()) * float64(time.Second)))
	aim := facade.AxisAngle(up, rand.NormFloat64()*0.12).Rotate(way)
	length := min(toPillar(b.at, aim, pillarRadius), reach)
	var err error
	if toTarget := toCircle(b.at, aim, target.Pose.Position, bodyRadius); toTarget < length {
		length, err = toTarget, b.node.SendEntity(target.ID, "hit", nil, facade.Reliable)
	}
	return errors.Join(err, b.emit(shot, b.at.Add(aim.Scale(length)).Add(up), facade.Unreliable))
}

func spot(within float64) facade.Vec {
	return facade.AxisAngle(up, 2*math.Pi*rand.Float64()).Rotate(facade.Vec{X: within * math.Sqrt(rand.Float64())})
}

func toPillar(from, way facade.Vec, radius float64) float64 {
	nearest := math.Inf(1)
	for i := range pillars {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / pillars)
		nearest = min(nearest, toCircle(from, way, facade.Vec{X: cos * pillarRing, Z: sin * pillarRing}, radius))
	}
	return nearest
}

// toCircle is how far a ray goes before it meets one.
func toCircle(from, way, centre facade.Vec, radius float64) float64 {
	along := centre.Sub(from).Dot(way)
	aside := from.Add(way.Scale(along)).Distance(centre)
	if along < 0 || aside > radius {
		return math.Inf(1)
	}
	return along - math.Sqrt(radius*radius-aside*aside)
}
