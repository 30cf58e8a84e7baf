package measure

import (
	"time"

	"github.com/throng/throng/internal/inspect"
)

// A replay has at most this many frames, and about this many figures in all of them.
const mostFrames, mostFigures = 600, 400_000

// A Frame is the world at one sample.
type Frame struct {
	At      time.Duration
	Figures []Figure
}

// A Figure is an entity where it truly is.
type Figure struct {
	Peer int
	X, Y float64
	Tier inspect.Tier
	// Missing counts the visible entities that its node does not list.
	Missing int
}

// A Replay keeps some samples, to be watched afterwards.
type Replay struct {
	Frames []Frame
	every  time.Duration
	next   time.Duration
}

// NewReplay spreads its frames evenly over a span.
func NewReplay(peers int, span Span) *Replay {
	frames := min(mostFrames, max(2, mostFigures/peers))
	return &Replay{every: (span.Until - span.From) / time.Duration(frames), next: span.From}
}

// Capture follows Judge.Sample, and may be called on nil.
func (f *Replay) Capture(at time.Duration, j *Judge, m *Meter) {
	if f == nil || at < f.next || !j.span.Contains(at) {
		return
	}
	f.next = max(f.next+f.every, at)
	frame := Frame{At: at}
	j.truth.place(at)
	for peer := range j.truth.bodies {
		if b := &j.truth.bodies[peer]; b.present {
			frame.Figures = append(frame.Figures, Figure{peer, b.position.X, b.position.Y, m.accounts[peer].tier, j.missingOf[peer]})
		}
	}
	f.Frames = append(f.Frames, frame)
}
