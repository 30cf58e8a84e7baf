package spread

import (
	"context"
	"math"
	"time"

	"github.com/throng/throng/sim/internal/play"
)

// A stream is a member whose run has started.
type stream struct {
	*member
	part *play.Part
	// reports is closed after the last, which has a Failure. over is closed when the run is.
	reports chan *report
	over    chan struct{}

	// The rest is the merge's. ahead has been received, and is not due yet.
	ahead *report
	until time.Duration
	// The time of its last sample.
	sampled time.Duration
}

func newStream(m *member, part *play.Part) *stream {
	return &stream{member: m, part: part, reports: make(chan *report, stepsInFlight), over: make(chan struct{}), until: math.MinInt64}
}

func (s *stream) listen(ctx context.Context) {
	defer close(s.reports)
	for failed := false; !failed; {
		next, err := s.line.receive(silence)
		if err != nil {
			next = &report{Failure: describeError(err)}
		}
		select {
		case s.reports <- next:
		case <-ctx.Done():
			return
		}
		failed = next.Failure != ""
	}
}

// speak starts the worker, shows it that the loader lives, and stops it. Its errors come to light in listen.
func (s *stream) speak(start time.Time) {
	err := s.line.send(&order{StartAt: new(start.Sub(s.epoch))}, silence)
	for ticks := time.Tick(heartbeat); err == nil; {
		select {
		case <-ticks:
			err = s.line.send(&order{}, silence)
		case <-s.over:
			_ = s.line.send(&order{Stop: true}, silence)
			return
		}
	}
}

// awaitHangUp keeps the line and the seed until the worker has heard of the end, so that it does not take that for a failure.
func (s *stream) awaitHangUp() {
	for timeout, open := time.After(silence), true; open; {
		select {
		case _, open = <-s.reports:
		case <-timeout:
			return
		}
	}
}
