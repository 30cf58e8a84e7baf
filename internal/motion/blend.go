package motion

import (
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
)

// A correction is spread over this long: several frames, yet short, since the replica is known to
// be in the wrong place until it ends.
const blendTime = 120 * time.Millisecond

// It takes longer, up to this, if it would otherwise draw a moving entity backwards.
const longestBlend = 600 * time.Millisecond

// A Blend draws a replica. It follows the newest state, plus what remains of the gap between that
// state and the drawing when it came. The gap closes along a cubic Hermite curve, so that neither
// position nor velocity jumps.
type Blend struct {
	State
	since                    seam.Time
	span                     time.Duration
	gap, velocityGap, turned geom.Vec
}

// Snap follows a state at once.
func (b *Blend) Snap(state State) { *b = Blend{State: state} }

// Steer starts to follow a state from what is drawn now.
func (b *Blend) Steer(now seam.Time, state State) {
	drawn, aim := b.Draw(now), state.Predict(now)
	*b = Blend{
		State:       state,
		since:       now,
		gap:         drawn.Position.Sub(aim.Position),
		velocityGap: drawn.Velocity.Sub(aim.Velocity),
		turned:      aim.Rotation.To(drawn.Rotation),
		span:        blendTime,
	}
	if speed := aim.Velocity.Length(); speed > 0 {
		// At its fastest, the curve closes 1.5 gaps in a span, and takes back a third of the gap in velocity.
		ahead, headway := b.gap.Dot(aim.Velocity)/speed, speed-max(b.velocityGap.Dot(aim.Velocity)/speed, 0)/3
		if needed := 1.5 * ahead / headway; headway > 0 && needed > blendTime.Seconds() && needed < longestBlend.Seconds() {
			b.span = time.Duration(needed * float64(time.Second))
		}
	}
}

// Draw returns the pose to show at a time.
func (b *Blend) Draw(at seam.Time) (pose Pose) {
	b.DrawInto(&pose, at)
	return pose
}

// DrawInto is Draw without the copies, which cost more than the arithmetic.
func (b *Blend) DrawInto(pose *Pose, at seam.Time) {
	b.predictInto(pose, at)
	if b.since == 0 || at.Sub(b.since) >= b.span {
		return
	}
	span := b.span.Seconds()
	s := max(seconds(at-b.since), 0) / span
	remaining, carried := (1+2*s)*(1-s)*(1-s), s*(1-s)*(1-s)*span
	pose.Position = pose.Position.Add(b.gap.Scale(remaining)).Add(b.velocityGap.Scale(carried))
	// Games animate by velocity, so it eases from the old to the new and leaves out the haste of
	// the correction.
	pose.Velocity = pose.Velocity.Add(b.velocityGap.Scale(remaining))
	if b.turned != (geom.Vec{}) {
		pose.Rotation = pose.Rotation.Then(geom.Turn(b.turned.Scale(remaining)))
	}
}
