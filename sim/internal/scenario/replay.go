package scenario

import (
	"time"

	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/trace"
)

const (
	replayTolerance        = 0.1
	replayCellsPerInterest = 4
	// An interest under the tolerance could not be judged, and one over maxReplayInterest spans
	// more than any map.
	minReplayInterest = replayTolerance
	maxReplayInterest = 1e6
)

func buildReplay(options Options) (*Script, error) {
	if options.TraceFile == "" {
		return nil, invalid("trace: name the file to play")
	}
	if !(options.Interest >= minReplayInterest && options.Interest <= maxReplayInterest) {
		return nil, invalid("interest %g: give how far an entity sees, from %g to %.0f metres",
			options.Interest, minReplayInterest, maxReplayInterest)
	}
	tracks, err := trace.ReadFile(options.TraceFile)
	if err != nil {
		return nil, err
	}
	var length time.Duration
	for _, track := range tracks {
		length = max(length, track[len(track)-1].At)
	}
	options.Duration = min(options.Duration, length)
	script := newScript(options, 0, length)
	script.CellSize = replayCellsPerInterest * options.Interest
	script.Entity = Entity{Interest: options.Interest, Tolerance: replayTolerance}
	for _, track := range tracks {
		if first, last := track[0].At, track[len(track)-1].At; first < script.Duration {
			script.Actors = append(script.Actors, Actor{Spawn: first, Despawn: last, Path: course.NewPath(track)})
		}
	}
	script.Peers = len(script.Actors)
	joinBeforehand(script.Actors)
	return script, nil
}
