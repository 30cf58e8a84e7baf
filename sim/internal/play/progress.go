package play

import (
	"time"

	"github.com/throng/throng/sim/internal/scenario"
)

// A Progress is how far a run has come.
type Progress struct {
	// Now is negative in the lead-in.
	Now, Duration time.Duration
	// Done is the share of the work, counted as the time for which players are present. Those that wait cost less.
	Done float64
}

// A player with no entity costs about this share of one that has.
const waitingCost = 0.15

// progressAt estimates by the script alone.
func progressAt(script *scenario.Script, now time.Duration) Progress {
	p := Progress{Now: now, Duration: script.Duration}
	var done, all float64
	for _, a := range script.Actors {
		workUntil := func(t time.Duration) float64 {
			return waitingCost*max(0, t-a.Join).Seconds() + max(0, min(t, a.Despawn)-min(t, a.Spawn)).Seconds()
		}
		done, all = done+workUntil(min(now, script.Duration)), all+workUntil(script.Duration)
	}
	p.Done = done / max(all, 1e-9)
	return p
}

// progressEvery is in wall time.
const progressEvery = 200 * time.Millisecond

// A ProgressReporter tells of a run's progress a few times a second.
type ProgressReporter struct {
	script *scenario.Script
	tell   func(Progress)
	toldAt time.Time
}

// NewProgressReporter takes a function that may be nil.
func NewProgressReporter(script *scenario.Script, tell func(Progress)) *ProgressReporter {
	return &ProgressReporter{script, tell, time.Now()}
}

// Tell may be called as often as the run likes.
func (p *ProgressReporter) Tell(now time.Duration) {
	if p.tell != nil && time.Since(p.toldAt) >= progressEvery {
		p.toldAt = time.Now()
		p.tell(progressAt(p.script, now))
	}
}
