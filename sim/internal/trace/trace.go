// Package trace reads recorded movement: rows of t, id, x, y and optionally z, in seconds and metres.
//
// It takes a file as spreadsheets and people write it, as long as only one reading is possible.
// Anything else is refused with its line and the cause.
//
// Of Throng it imports only package course and internal/failure.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

const (
	// maxBytes and maxRows keep a trace, which is held in memory, within about a gigabyte.
	maxBytes = 256 << 20
	maxRows  = 5_000_000
	// maxLineBytes is far beyond any row, and bounds the work of guessing a line's separator.
	maxLineBytes = 64 << 10
	// maxEntities is bounded because each becomes a peer.
	maxEntities = 20_000
	// maxSpan also catches most times that are not in seconds.
	maxSpan = 24 * time.Hour
	// maxCoordinate is as far out as the engine keeps its promises.
	maxCoordinate = 1e9
	// resolution is what a float64 keeps of seconds since 1970.
	resolution = time.Microsecond
)

// A Track is one entity's samples in order of time, counted from the trace's earliest sample.
type Track struct {
	ID        string
	Waypoints []course.Waypoint
}

// End is the time of the last sample.
func (t Track) End() time.Duration { return t.Waypoints[len(t.Waypoints)-1].At }

// A sample is one row.
type sample struct {
	line int
	// In the file's unit, since scaling a large time first would round away its fraction.
	time     float64
	position course.Vec
}

// ReadFile returns a file's tracks in order of their start, whatever the order of its rows.
func ReadFile(path string, options Options) ([]Track, error) {
	r, err := options.check()
	if err != nil {
		return nil, err
	}
	data, err := load(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the trace: %w", err)
	}
	tracks, err := r.parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tracks, nil
}

func load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB; cut it into parts", path, maxBytes>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return nil, tooLarge
	}
	// A pipe tells no size beforehand.
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return nil, tooLarge
	}
	return data, err
}

func (r *reading) parse(data []byte) ([]Track, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	search := headerSearch{reading: r}
	var rows *table
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		if strings.Contains(line, "\x00") {
			return nil, errors.New("it is not plain text; unpack it, or save it as CSV in UTF-8")
		}
		if len(line) > maxLineBytes {
			return nil, atLine(number, fmt.Errorf("it is over the limit of %d KiB; a trace has one sample a line", maxLineBytes>>10))
		}
		if rows == nil {
			found, isRow, err := search.try(number, line)
			if err != nil {
				return nil, err
			}
			if found != nil {
				rows = newTable(found)
			}
			if !isRow {
				continue
			}
		}
		if err := rows.add(number, line); err != nil {
			return nil, atLine(number, err)
		}
	}
	if rows == nil {
		return nil, search.failure()
	}
	if len(rows.entities) == 0 {
		return nil, errors.New("there are no rows under the header")
	}
	if err := cmp.Or(rows.numbers.ambiguity(rows.header.separator), rows.checkTimeScale()); err != nil {
		return nil, err
	}
	return r.assemble(rows.entities)
}

// assemble puts samples in order of time.
func (r *reading) assemble(entities []*entity) ([]Track, error) {
	earliest, latest := entities[0].samples[0], entities[0].samples[0]
	for _, e := range entities {
		slices.SortStableFunc(e.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
		if first := e.samples[0]; first.time < earliest.time {
			earliest = first
		}
		if last := e.samples[len(e.samples)-1]; last.time > latest.time {
			latest = last
		}
	}
	if span := (latest.time - earliest.time) * r.scaleOf(columnT); span > maxSpan.Seconds() {
		return nil, fmt.Errorf("line %d: it is %g s after line %d, and the limit is %g hours; if t is not in seconds, give --time-scale",
			latest.line, span, earliest.line, maxSpan.Hours())
	}
	var tracks []Track
	for _, e := range entities {
		whole, err := e.waypoints(earliest.time, r.scaleOf(columnT))
		if err != nil {
			return nil, err
		}
		if tracks = r.appendStays(tracks, e.id, whole); len(tracks) > maxEntities {
			return nil, fmt.Errorf("the gaps cut it into over %d stays, and each becomes a peer; allow longer ones with --max-gap", maxEntities)
		}
	}
	if !slices.ContainsFunc(tracks, func(t Track) bool { return len(t.Waypoints) > 1 }) {
		return nil, errors.New("no id has samples at two times, so no entity lives; check the t and id columns, and any --max-gap")
	}
	slices.SortFunc(tracks, func(a, b Track) int {
		return cmp.Or(slices.CompareFunc(a.Waypoints, b.Waypoints, compareWaypoints), cmp.Compare(a.ID, b.ID))
	})
	return tracks, nil
}

// appendStays cuts an id's samples at each gap that is too long.
func (r *reading) appendStays(tracks []Track, id string, waypoints []course.Waypoint) []Track {
	from := 0
	for i := 1; i <= len(waypoints); i++ {
		if i == len(waypoints) || r.MaxGap > 0 && waypoints[i].At-waypoints[i-1].At > r.MaxGap {
			tracks, from = append(tracks, Track{strings.Clone(id), waypoints[from:i]}), i
		}
	}
	return tracks
}

func (e *entity) waypoints(origin, scale float64) ([]course.Waypoint, error) {
	track := make([]course.Waypoint, 0, len(e.samples))
	for i, s := range e.samples {
		at := time.Duration(math.Round((s.time-origin)*scale/resolution.Seconds())) * resolution
		if i == 0 || at != track[len(track)-1].At {
			track = append(track, course.Waypoint{At: at, Position: s.position})
		} else if before := e.samples[i-1]; s.position != before.position {
			return nil, fmt.Errorf("line %d: id %.40q is somewhere else at the same time on line %d; remove one of the two",
				s.line, e.id, before.line)
		}
	}
	return track, nil
}

func compareWaypoints(a, b course.Waypoint) int {
	p, q := a.Position, b.Position
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(p.X, q.X), cmp.Compare(p.Y, q.Y), cmp.Compare(p.Z, q.Z))
}
