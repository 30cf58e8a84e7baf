package motion

import (
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// Rates are measured over at least this long, or the jitter of a game's frames would drown them.
	shortestSpan = 30 * time.Millisecond
	// Poses further apart than this are placements, and say nothing about speed.
	longestSpan = 1100 * time.Millisecond
	// An estimated rate lapses when the game has been quiet for this many of its usual spans.
	quietSpans = 2.5
	// The weight of the newest comparison between first and second order.
	orderGain = 0.25
	// Second order must halve the error, since it costs bytes and errs further when it errs.
	orderAdvantage = 0.5
)

// A History turns the poses that a game gives into the state that predicts them best. It fills in
// the rates that the game leaves out, and adds acceleration while that has been paying off.
type History struct {
	state State
	// The pose, as given, that rates are measured from.
	mark   Pose
	markAt seam.Time
	span   time.Duration

	velocity, spin estimate
	// The velocity of the state at the mark, and how it changed over the span before.
	markVelocity, acceleration        geom.Vec
	firstOrderError, secondOrderError float64
}

// An estimate is a rate of change that the game did not give.
type estimate struct {
	rate      geom.Vec
	lastSpeed float64
	inUse     bool
}

// Reset starts afresh from a pose, as after a teleport.
func (h *History) Reset(pose Pose, at seam.Time) {
	*h = History{state: State{Pose: pose, At: at}, mark: pose, markAt: at, markVelocity: pose.Velocity}
}

// State is the present best prediction. It is valid until the next call.
func (h *History) State() *State { return &h.state }

// Record takes the game's next pose. Times must not fall.
func (h *History) Record(pose Pose, at seam.Time) {
	span := at.Sub(h.markAt)
	if span > longestSpan {
		h.Reset(pose, at)
		return
	}
	measured := span >= shortestSpan
	if measured {
		h.velocity.measure(pose.Position.Sub(h.mark.Position), span, h.mark.Velocity, pose.Velocity)
		h.spin.measure(h.mark.Rotation.To(pose.Rotation), span, h.mark.Spin, pose.Spin)
		h.mark, h.markAt, h.span = pose, at, span
	}
	pose.Velocity, pose.Spin = h.velocity.fill(pose.Velocity), h.spin.fill(pose.Spin)
	if measured {
		h.compareOrders(pose.Velocity, span.Seconds())
	}
	h.state = State{Pose: pose, At: at}
	if pose.Velocity != (geom.Vec{}) && h.secondOrderError < orderAdvantage*h.firstOrderError {
		h.state.Acceleration = h.acceleration
	}
}

// Lapse drops what was estimated once the game has gone quiet: an entity that is moved only when
// it moves has then stopped. A rate that the game gave holds until it gives another.
func (h *History) Lapse(now seam.Time) {
	if now.Sub(h.state.At) <= time.Duration(quietSpans*float64(max(h.span, shortestSpan))) {
		return
	}
	h.state.Acceleration = geom.Vec{}
	if h.velocity.inUse {
		h.state.Velocity, h.velocity.rate = geom.Vec{}, geom.Vec{}
	}
	if h.spin.inUse {
		h.state.Spin, h.spin.rate = geom.Vec{}, geom.Vec{}
	}
}

// compareOrders scores how well each order would have foreseen this velocity.
func (h *History) compareOrders(velocity geom.Vec, span float64) {
	change := velocity.Sub(h.markVelocity)
	h.firstOrderError += orderGain * (change.Length() - h.firstOrderError)
	h.secondOrderError += orderGain * (change.Distance(h.acceleration.Scale(span)) - h.secondOrderError)
	h.markVelocity, h.acceleration = velocity, change.Scale(1/span).Clamp(limits.Rate)
}

// measure takes the change over a span, and the rates that the game gave at its two ends.
func (e *estimate) measure(change geom.Vec, span time.Duration, givenBefore, givenNow geom.Vec) {
	if givenBefore != (geom.Vec{}) || givenNow != (geom.Vec{}) {
		// The game gives this rate, so its zero means a stop.
		*e = estimate{}
		return
	}
	rate := change.Scale(1 / span.Seconds())
	// One step alone may be a jump, so a speed is believed only as far as the step before bears it out.
	e.rate, e.lastSpeed = rate.Clamp(min(2*e.lastSpeed, limits.Rate)), rate.Length()
}

func (e *estimate) fill(given geom.Vec) geom.Vec {
	if e.inUse = given == (geom.Vec{}); e.inUse {
		return e.rate
	}
	e.rate = geom.Vec{}
	return given
}
