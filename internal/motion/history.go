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
	// An estimated rate lapses when the game has been quiet for this many of its usual spans, and for longer than a slow frame.
	quietSpans = 2.5
	slowFrame  = 250 * time.Millisecond
	// A turn is often over before word of it has arrived. So an estimated spin is believed only as far as it would take this
	// long to repeat the turn so far.
	turnTrust = time.Second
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
	rate  geom.Vec
	inUse bool
	// The rate over the last span, and the way that has been covered in about that direction.
	measured geom.Vec
	covered  float64
	// How far off it has lately been to expect the last span's rate again, and to expect none.
	errorWith, errorWithout float64
}

// Reset starts afresh from a pose, as after a teleport.
func (h *History) Reset(pose Pose, at seam.Time) {
	*h = History{state: State{Pose: pose, At: at}, mark: pose, markAt: at, markVelocity: pose.Velocity}
}

// Resume starts from the state that another owner has left. Its rates hold until the game moves the entity, and stand in as
// estimates if it gives none.
func (h *History) Resume(state State) {
	*h = History{
		state: state, mark: state.Halted(), markAt: state.At, markVelocity: state.Velocity, acceleration: state.Acceleration,
		firstOrderError: state.Acceleration.Length() * shortestSpan.Seconds(),
	}
	h.velocity.resume(state.Velocity)
	h.spin.resume(state.Spin)
}

func (e *estimate) resume(rate geom.Vec) {
	*e = estimate{rate: rate, measured: rate, covered: rate.Length() * turnTrust.Seconds(), errorWithout: rate.Length()}
}

// State is the present best prediction. It is valid until the next call.
func (h *History) State() *State { return &h.state }

// Own is the state as its own game is shown it: without an estimated acceleration, which a game that reads its pose back in
// each frame would add to its own.
func (h *History) Own() State {
	if h.span == 0 {
		return h.state
	}
	return State{Pose: h.state.Pose, At: h.state.At}
}

// Record takes the game's next pose. Times must not fall.
func (h *History) Record(pose Pose, at seam.Time) {
	span := at.Sub(h.markAt)
	if span > longestSpan {
		h.Reset(pose, at)
		return
	}
	measured := span >= shortestSpan
	if measured {
		hitch := h.span != 0 && span > h.usualQuiet() && span <= slowFrame
		h.velocity.measure(pose.Position.Sub(h.mark.Position), span, hitch, h.mark.Velocity, pose.Velocity)
		h.spin.measure(h.mark.Rotation.To(pose.Rotation), span, hitch, h.mark.Spin, pose.Spin)
		h.spin.rate = h.spin.rate.Clamp(h.spin.covered / turnTrust.Seconds())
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
	if now.Sub(h.state.At) <= max(h.usualQuiet(), slowFrame) {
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

func (h *History) usualQuiet() time.Duration { return time.Duration(quietSpans * float64(h.span)) }

// compareOrders scores how well each order would have foreseen this velocity.
func (h *History) compareOrders(velocity geom.Vec, span float64) {
	change := velocity.Sub(h.markVelocity)
	h.firstOrderError += orderGain * (change.Length() - h.firstOrderError)
	h.secondOrderError += orderGain * (change.Distance(h.acceleration.Scale(span)) - h.secondOrderError)
	h.markVelocity, h.acceleration = velocity, change.Scale(1/span).Clamp(limits.Rate)
}

// measure takes the change over a span, and the rates that the game gave at its two ends.
func (e *estimate) measure(change geom.Vec, span time.Duration, hitch bool, givenBefore, givenNow geom.Vec) {
	if givenBefore != (geom.Vec{}) || givenNow != (geom.Vec{}) {
		// The game gives this rate, so its zero means a stop.
		*e = estimate{}
		return
	}
	rate := change.Scale(1 / span.Seconds())
	if e.covered += change.Length(); rate.Dot(e.measured) <= 0 {
		e.covered = change.Length()
	} else if hitch {
		return // A game may have stood still for most of one slow frame, which says nothing of the next.
	}
	e.errorWith += orderGain * (rate.Distance(e.measured) - e.errorWith)
	e.errorWithout += orderGain * (rate.Length() - e.errorWithout)
	// One step alone may be a jump, so a speed is believed only as far as the step before bears it out.
	if e.rate, e.measured = rate.Clamp(min(2*e.measured.Length(), limits.Rate)), rate; e.errorWith >= e.errorWithout {
		e.rate = geom.Vec{}
	}
}

func (e *estimate) fill(given geom.Vec) geom.Vec {
	if e.inUse = given == (geom.Vec{}); e.inUse {
		return e.rate
	}
	e.rate = geom.Vec{}
	return given
}
