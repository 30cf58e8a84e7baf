package faultrun

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// speedLimit, in cells a second, is a third above the fastest honest entity.
	speedLimit = 0.2
	// A cheat jumps by one cell, which the limit makes possible only well after impossibleFor. It despawns before that.
	cheatLasts, impossibleFor = 500 * time.Millisecond, 1500 * time.Millisecond
	forbiddenProperty         = "gold"
)

var errForbidden = errors.New("only the studio gives gold")

func (w world) guard() facade.Guard {
	if !w.guarded {
		return facade.Guard{}
	}
	limit := facade.SpeedLimit(speedLimit * w.cellSize)
	return facade.Guard{
		Move: func(m facade.Movement) error {
			if m.Teleport {
				return nil
			}
			return limit(m)
		},
		Property: func(_ facade.Replica, name string, _ []byte) error {
			if name == forbiddenProperty {
				return errForbidden
			}
			return nil
		},
	}
}

// guards has entities cheat, and checks that no game is shown it, and that nothing else is refused.
func guards(r *run) feature {
	if !r.world.guarded {
		return feature{}
	}
	dice := newDice(r.seed, guardDice)
	return feature{
		play: func(p *player) {
			for _, e := range slices.Clone(p.entities) {
				switch {
				case e.jumpedAt > 0 && r.now-e.jumpedAt >= cheatLasts:
					r.despawn(e)
				case e.claimable || e.jumpedAt > 0:
				case dice.every(30 * time.Second):
					r.sent(e, "Set", e.original.Set(forbiddenProperty, []byte("plenty")))
				case dice.every(time.Minute) && r.now-e.placedAt > r.world.placedWithin():
					r.jump(e)
				}
			}
		},
		observe: func(p *player, _ *listing, event facade.Event) {
			if refused, ok := event.(facade.GuardRefused); ok {
				r.checkRefusal(p, refused)
			}
		},
		check: func(p *player) {
			for _, l := range p.listings {
				e := l.entity
				if l.replica.Property(forbiddenProperty) != nil {
					r.fail(hidesCheats, "%v shows the forbidden property of %v", p, e)
				}
				// A guard is not asked where a replica first appears, and allows more after a silence.
				if e.jumpedAt > l.since && r.now-e.jumpedAt < impossibleFor && r.onTimeSince(p, e, e.jumpedAt-settleWithin) &&
					l.replica.Pose.Position.Distance(e.pose.Position) < r.world.cellSize/4 {
					r.fail(hidesCheats, "%v shows %v where it jumped to %v ago", p, e, r.now-e.jumpedAt)
				}
			}
		},
	}
}

func (r *run) jump(e *entity) {
	r.tell("%v cheats with a jump", e)
	r.halt(e)
	e.pose.Position.Z -= math.Copysign(r.world.cellSize, e.pose.Position.Z)
	e.jumpedAt, e.movedAt, e.placedAt, e.lookedAt, e.owner.narrowedAt = r.now, r.now, r.now, r.now, r.now
	r.succeeded(e, "Move", e.original.Move(e.pose))
}

// checkRefusal allows for an honest entity that catches up after a fault, or that goes back to its operator as it was last reported.
func (r *run) checkRefusal(p *player, refused facade.GuardRefused) {
	e := r.entities[refused.Entity]
	switch {
	case e == nil || refused.Property != "" && refused.Property != forbiddenProperty:
		r.fail(passesTheHonest, "%v refused %q of %v: %v", p, refused.Property, e, refused.Err)
	case refused.Property != "" || e.jumpedAt > 0 || r.now < e.forkedUntil:
	case e.owner.operator != nil && r.now-e.acquiredAt < r.relinkWithin(e):
	case r.onTimeSince(p, e, p.polledAt):
		r.fail(passesTheHonest, "%v refused a move of %v, whose speed is %.4g: %v", p, e, e.speed, refused.Err)
	}
}
