package faultrun

import (
	"math"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// settleWithin is how long a replica may take to come to an original that rests.
	settleWithin = 3 * time.Second
	// angleTolerance is an EntityConfig's default.
	angleTolerance = 0.05
)

// A gait is how an entity moves: to one place after another, turning as it goes, with rests between.
type gait struct {
	pose    facade.Pose
	goal    facade.Vec
	speed   float64
	heading float64
	spin    float64
	walking bool
	// A game that gives no velocities goes on calling Move at rest.
	givesNoVelocity bool
	movedAt         time.Duration
}

func (r *run) randomGait() gait {
	slow := between(r.random, 0.003, 0.018)
	return gait{
		pose:            facade.Pose{Position: r.world.randomPlace(r.random), Rotation: facade.Quat{W: 1}},
		speed:           r.world.cellSize * pick(r.random, slow, slow, slow, 0.05, 0.15),
		givesNoVelocity: r.oneIn(4),
		movedAt:         r.now,
	}
}

// movement walks entities about, and checks that their replicas come to rest where they do.
func movement(r *run) feature {
	return feature{
		frame: func() {
			for _, p := range r.players {
				for _, e := range p.entities {
					if r.resting {
						r.halt(e)
					}
				}
			}
		},
		play: func(p *player) {
			for _, e := range p.entities {
				r.step(e)
			}
		},
		check: func(p *player) {
			for _, l := range p.listings {
				e := l.entity
				if r.settled(e) && e.jumpedAt == 0 && r.now-max(e.movedAt, l.since) >= settleWithin && r.onTimeSince(p, e, r.now) {
					r.checkAtRest(p, e, l.replica)
				}
			}
		},
	}
}

func (r *run) step(e *entity) {
	if !e.walking && e.jumpedAt == 0 && r.every(4*time.Second) {
		e.walking, e.goal, e.spin = true, r.world.randomPlace(r.random), pick(r.random, 0, 0, 0.5, -2)
	}
	left := e.pose.Position.Distance(e.goal)
	switch {
	case !e.walking:
		if e.givesNoVelocity {
			r.succeeded(e, "Move", e.original.Move(e.pose))
		}
	case left <= e.speed*frame.Seconds() || r.every(8*time.Second):
		r.halt(e)
	default:
		velocity := e.goal.Sub(e.pose.Position).Scale(e.speed / left)
		e.heading += e.spin * frame.Seconds()
		sin, cos := math.Sincos(e.heading / 2)
		e.pose = facade.Pose{Position: e.pose.Position.Add(velocity.Scale(frame.Seconds())), Rotation: facade.Quat{Z: sin, W: cos}}
		if !e.givesNoVelocity {
			e.pose.Velocity, e.pose.AngularVelocity = velocity, facade.Vec{Z: e.spin}
		}
		e.movedAt = r.now
		r.succeeded(e, "Move", e.original.Move(e.pose))
	}
}

func (r *run) halt(e *entity) {
	if e.walking {
		e.walking, e.movedAt = false, r.now
		e.pose.Velocity, e.pose.AngularVelocity = facade.Vec{}, facade.Vec{}
		r.succeeded(e, "Move", e.original.Move(e.pose))
	}
}

// checkAtRest allows only the tolerance for close by, at any distance, since poses are quantised
// within that.
func (r *run) checkAtRest(p *player, e *entity, replica facade.Replica) {
	got, want := replica.Pose, e.pose
	a, b := got.Rotation, want.Rotation
	angle := 2 * math.Acos(min(math.Abs(a.X*b.X+a.Y*b.Y+a.Z*b.Z+a.W*b.W), 1))
	off := got.Position.Distance(want.Position)
	still := got.Velocity == facade.Vec{} && got.AngularVelocity == facade.Vec{}
	if !(off <= e.tolerance && angle <= angleTolerance && still && replica.Scene == e.scene) {
		r.fail(posesConverge, "%v has rested in %q for %v, but %v shows it in %q, %.4g away (tolerance %.4g), turned by %.3g, with velocities %v and %v",
			e, e.scene, r.now-e.movedAt, p, replica.Scene, off, e.tolerance, angle, got.Velocity, got.AngularVelocity)
	}
}
