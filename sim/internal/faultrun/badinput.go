package faultrun

import (
	"errors"
	"maps"
	"math"
	"time"

	"github.com/throng/throng/facade"
)

// oversized is more than any value, event or message may hold.
const oversized = 1 << 20

// badInput makes calls that must be refused. The other checks notice if one reaches a replica.
func badInput(r *run) feature {
	huge := make([]byte, oversized)
	return feature{play: func(p *player) {
		if len(p.entities) == 0 || !r.every(10*time.Second) {
			return
		}
		e := pick(r.random, p.entities...)
		bad := pick(r.random, math.NaN(), math.Inf(1), math.Inf(-1))
		pose := e.pose
		*pick(r.random, &pose.Position.X, &pose.Position.Z, &pose.Velocity.Y, &pose.Rotation.W, &pose.AngularVelocity.X) = bad

		before := e.original.Replica()
		refuse := func(call string, err, want error) {
			if !errors.Is(err, want) {
				r.fail(refusesBadInput, "a bad %s of %v gave %v, and not %v", call, e, err, want)
			}
		}
		_, err := p.Node.Spawn(pick(r.random, facade.EntityConfig{Pose: pose}, facade.EntityConfig{Radius: -1}, facade.EntityConfig{Interest: bad}))
		refuse("Spawn", err, facade.ErrInvalid)
		refuse("Move", e.original.Move(pose), facade.ErrInvalid)
		refuse("Teleport", e.original.Teleport("nowhere", pose), facade.ErrInvalid)
		refuse("SetInterest", e.original.SetInterest(pick(r.random, -1, bad)), facade.ErrInvalid)
		refuse("Set", e.original.Set(propertyNames[0], huge), facade.ErrTooLarge)
		refuse("Emit", e.original.Emit("huge", huge, facade.Reliable), facade.ErrTooLarge)

		after := e.original.Replica()
		if after.Pose != before.Pose || after.Scene != before.Scene || !hasProperties(after, maps.Collect(before.Properties())) {
			r.fail(refusesBadInput, "refused calls changed %v", e)
		}
	}}
}
