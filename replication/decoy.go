package replication

import (
	"cmp"
	"math"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
)

// A hidden entity's neighbours must know what it sees, but not where it is. They are told of a decoy, which stands
// within this share of its interest of it, and is put somewhere else at random once the entity has left it behind.
const decoyShare = 0.15

// told is the state that the entity's neighbours are to believe.
func (o *Original) told(now seam.Time) *motion.State {
	truth := o.history.State()
	if !o.presence.Hidden {
		return truth
	}
	at, _ := truth.Course(now)
	reach := decoyShare * cmp.Or(o.presence.Interest, o.owner.node.CellSize)
	if o.decoy.At == 0 || !o.decoy.Position.Near(at, reach) {
		random := o.owner.node.Random
		away := geom.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}
		away = away.Scale(0.6 * reach * math.Cbrt(random.Float64()) / max(away.Length(), math.SmallestNonzeroFloat32))
		o.decoy = motion.State{Pose: motion.Pose{Position: at.Add(away), Rotation: geom.Identity}, At: now}
	}
	return &o.decoy
}

// TruePresence is the entity as it truly is, as of the last tick or change of place.
func (o *Original) TruePresence() *interest.Presence { return &o.presence }

// Presence is the entity as it is to be introduced, as of the last tick or change of place.
func (o *Original) Presence() *interest.Presence {
	if !o.presence.Hidden || o.presence.Interest == 0 {
		return &o.presence
	}
	p := &o.disguise
	*p = o.presence
	step := decoyShare * p.Interest
	rough := func(rate float64) float64 { return step * math.Round(rate/step) }
	p.Position, p.Velocity, p.Interest = o.decoy.Position, geom.Vec{X: rough(p.Velocity.X), Y: rough(p.Velocity.Y), Z: rough(p.Velocity.Z)}, p.Interest+step
	return p
}
