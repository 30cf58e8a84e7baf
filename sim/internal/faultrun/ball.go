package faultrun

import (
	"errors"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

// An heir has taken a lasting entity over by this time, and has named heirs of its own.
const inheritedWithin = 8 * time.Second

// A ball is a lasting entity that the arena's players kick, and that their hats ride.
type ball struct {
	id facade.EntityID
	// The last to have had it, and since when.
	owner *fighter
	since time.Duration
	// When an owner last stopped, and how many faults there had been by then. Zero: it has been taken over since.
	orphanedAt time.Duration
	faults     int
	mayBeLost  bool
}

func (a *arena) ballOwners() []*fighter {
	return slices.DeleteFunc(a.present(), func(f *fighter) bool { _, owns := f.Node.Entity(a.ball.id); return !owns })
}

// followBall excuses its loss only if its owner has stopped with nobody to inherit, or beside another fault.
func (a *arena) followBall() {
	b, owners := &a.ball, a.ballOwners()
	switch {
	case b.owner == nil:
	case len(owners) > 0 && !slices.Contains(owners, b.owner):
		b.owner, b.since, b.orphanedAt = owners[0], a.now, 0
	case len(owners) > 0:
	case b.orphanedAt == 0 && b.owner.stopped:
		b.orphanedAt, b.faults = a.now, len(a.injected)
		settled := func(f *fighter) bool {
			return a.now-f.joinedAt > a.world.placedWithin() && !a.struckSince(f.player, a.now)
		}
		overlapping := slices.ContainsFunc(a.injected[:max(len(a.injected)-1, 0)], func(f injection) bool { return a.now < f.recovered })
		b.mayBeLost = b.mayBeLost || overlapping || a.now-b.since < time.Second || !slices.ContainsFunc(a.present(), settled)
	case b.orphanedAt == 0 || a.now-b.orphanedAt < inheritedWithin && len(a.injected) > b.faults:
		b.mayBeLost = b.mayBeLost || !a.faultFreeSince(a.now) // Or a fault has struck it in the middle of a hand-over.
	}
}

func (a *arena) playBall(f *fighter) {
	b := &a.ball
	roll := facade.Pose{Position: a.position(f.place), AngularVelocity: facade.Vec{Z: between(a.dice.random, -1, 1)}}
	switch it, there := f.has(b.id); {
	case b.owner == nil:
		if e := a.spawnIn(f, facade.EntityConfig{Lasting: true, StaysClaimable: true}); e != nil {
			b.id, b.owner, b.since = e.ID(), f, a.now
		}
	case !there:
	case it.Owner != f.Node.ID() && a.dice.every(40*time.Second):
		a.tell("%v kicks the ball", f.player)
		if err := f.Node.ClaimWith(b.id, roll); !errors.Is(err, facade.ErrNotOwner) && !errors.Is(err, facade.ErrInvalid) {
			a.sent(f.player, "ClaimWith", err)
		}
	case a.dice.every(10 * time.Second):
		// The replica may have gone since the last Poll.
		if err := f.hat.Attach(b.id, a.seat(f)); !errors.Is(err, facade.ErrNotFound) {
			a.succeeded(f.player, "Attach", err)
		}
	case a.dice.every(30 * time.Second):
		a.succeeded(f.player, "Detach", f.hat.Detach())
	}
}

func (a *arena) seat(f *fighter) facade.Pose {
	return facade.Pose{Position: facade.Vec{Y: float64(1+f.place) * arenaSpacing * a.world.cellSize / 10}}
}

// checkSeats leaves guarded worlds out, where getting on is a jump that is not shown at once.
func (a *arena) checkSeats(f *fighter) {
	carrier, there := f.has(a.ball.id)
	for _, other := range a.fighters {
		hat, _ := f.has(other.hat.ID())
		if _, rides := hat.Parent(); rides && there && !a.world.guarded && !other.stopped {
			seat := carrier.Pose.Position.Add(carrier.Pose.Rotation.Rotate(a.seat(other).Position))
			if off := hat.Pose.Position.Distance(seat); off > 1e-6*a.world.cellSize {
				a.fail(staysSeated, "%v has the hat of %v %.3g from its seat", f.player, other.player, off)
			}
		}
	}
}

func (a *arena) checkBall() {
	owners := a.ballOwners()
	switch {
	case len(owners) > 1:
		a.fail(outlastsOwners, "%v and %v both own the ball at the end", owners[0].player, owners[1].player)
	case len(owners) == 0 && a.ball.owner != nil && !a.ball.mayBeLost:
		a.fail(outlastsOwners, "the ball has been lost with %v", a.ball.owner.player)
	case len(owners) == 1:
		for _, f := range a.present() {
			if it, _ := f.has(a.ball.id); it.Owner != owners[0].Node.ID() && a.inTouchSince(f.player, owners[0].player, a.now) {
				a.fail(outlastsOwners, "%v does not list the ball under %v", f.player, owners[0].player)
			}
		}
	}
	a.tell("the ball has %d owners at the end", len(owners))
}
