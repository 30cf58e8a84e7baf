package scenario

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/trace"
)

// replay gives each track of a trace an actor. The options are zero unless the trace is in no scenario file.
func (f *file) replay(s *Script, options trace.Options) error {
	t := f.Trace
	tracks, err := trace.ReadFile(t.File, cmp.Or(options, trace.Options{
		Columns: t.Columns, TimeScale: t.TimeScale, SpaceScale: t.SpaceScale, MaxGap: t.MaxGap.length(),
	}))
	if err != nil {
		return err
	}
	var length time.Duration
	for _, track := range tracks {
		length = max(length, track.End())
	}
	s.Duration = min(cmp.Or(s.Duration, length), length)
	for _, track := range tracks {
		if first := track.Waypoints[0].At; first < s.Duration {
			s.Actors = append(s.Actors, Actor{Name: track.ID, Spawn: first, Despawn: track.End(), Path: course.NewPath(track.Waypoints)})
		}
	}
	s.Peers = len(s.Actors)
	joinBeforehand(s.Actors)
	s.Title = cmp.Or(s.Title, filepath.Base(t.File))
	return s.checkSize(s.Peers)
}
