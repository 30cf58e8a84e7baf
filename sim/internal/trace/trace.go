// Package trace reads recorded movement: rows of t, id, x, y and optionally z, in seconds and metres.
//
// It takes a file as spreadsheets and people write it, as long as only one reading is possible.
// Anything else is refused with its line and the cause.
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
type Track []course.Waypoint

// A sample is one row.
type sample struct {
	line     int
	seconds  float64
	position course.Vec
}

// ReadFile returns a file's tracks in order of their start, whatever the order of its rows.
func ReadFile(path string) ([]Track, error) {
	data, err := load(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the trace: %w", err)
	}
	tracks, err := parse(data)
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

func parse(data []byte) ([]Track, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	var search headerSearch
	var rows *table
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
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
	if err := rows.numbers.ambiguity(rows.header.separator); err != nil {
		return nil, err
	}
	return assemble(rows.entities)
}

// assemble puts samples in order of time.
func assemble(entities []*entity) ([]Track, error) {
	if len(entities) == 0 {
		return nil, errors.New("there are no rows under the header")
	}
	earliest, latest := entities[0].samples[0], entities[0].samples[0]
	for _, e := range entities {
		slices.SortStableFunc(e.samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
		if first := e.samples[0]; first.seconds < earliest.seconds {
			earliest = first
		}
		if last := e.samples[len(e.samples)-1]; last.seconds > latest.seconds {
			latest = last
		}
	}
	if span := latest.seconds - earliest.seconds; span > maxSpan.Seconds() {
		return nil, fmt.Errorf("line %d: it is %g s after line %d, and the limit is %g hours; check that t is in seconds",
			latest.line, span, earliest.line, maxSpan.Hours())
	}
	tracks := make([]Track, len(entities))
	lasts := false
	for i, e := range entities {
		var err error
		if tracks[i], err = e.track(earliest.seconds); err != nil {
			return nil, err
		}
		lasts = lasts || len(tracks[i]) > 1
	}
	if !lasts {
		return nil, errors.New("no id has samples at two times, so no entity lives; check the t and id columns")
	}
	slices.SortFunc(tracks, func(a, b Track) int { return slices.CompareFunc(a, b, compareWaypoints) })
	return tracks, nil
}

func (e *entity) track(origin float64) (Track, error) {
	track := make(Track, 0, len(e.samples))
	for i, s := range e.samples {
		at := time.Duration(math.Round((s.seconds-origin)/resolution.Seconds())) * resolution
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
