package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// figures has a value under each key for every run of a trial.
type figures map[string][]float64

// The keys of what is counted in the output of go test -v: the tests that have passed, each once, and the plays of stories
// that were skipped as known failures.
const testsPassed, storiesExcused = "tests_passed", "stories_excused"

// readFigures takes lines of JSON, and the lines of Go's benchmarks, whose units are their keys.
func readFigures(output string) figures {
	found, passed := figures{}, map[string]bool{}
	for line := range strings.Lines(output) {
		var object map[string]any
		if json.Unmarshal([]byte(line), &object) == nil {
			for key, value := range object {
				if number, ok := value.(float64); ok {
					found[key] = append(found[key], number)
				} else if value == "Infinity" {
					found[key] = append(found[key], math.Inf(1))
				} else if value == nil {
					found[key] = append(found[key], math.NaN())
				}
			}
		} else if fields := strings.Fields(line); strings.HasPrefix(line, "Benchmark") {
			for i := 2; i+1 < len(fields); i += 2 {
				if number, err := strconv.ParseFloat(fields[i], 64); err == nil {
					found[fields[i+1]] = append(found[fields[i+1]], number)
				}
			}
		} else if strings.HasPrefix(line, "--- PASS: ") {
			passed[fields[2]] = true
		}
	}
	found[testsPassed] = []float64{float64(len(passed))}
	found[storiesExcused] = []float64{float64(strings.Count(output, "known to fail on seed"))}
	return found
}

// A target bounds one figure in every run.
type target struct {
	key   string
	bound float64
	upper bool
	// The bound is multiplied by a figure of an earlier trial, or of this one, under this key or else the target's own.
	timesThatOf, timesKey string
	// So many runs may miss it.
	spared int
}

func atLeast(key string, bound float64) target { return target{key: key, bound: bound} }
func atMost(key string, bound float64) target  { return target{key: key, bound: bound, upper: true} }

func under(key string, bound float64) target { return atMost(key, math.Nextafter(bound, 0)) }

func (g target) timesThatIn(trial string) target { return g.times(trial, g.key) }

func (g target) times(trial, key string) target {
	g.timesThatOf, g.timesKey = trial, key
	return g
}

func (g target) butIn(runs int) target {
	g.spared = runs
	return g
}

// judge takes a figure that is absent or NaN for a miss.
func (g target) judge(found figures, earlier map[string]figures) (verdict string, met bool) {
	values, bound := found[g.key], g.bound
	if g.timesThatOf != "" {
		bound *= append(earlier[g.timesThatOf][g.timesKey], math.NaN())[0]
	}
	if len(values) == 0 {
		return g.key + " was not measured", false
	}
	misses := 0
	for _, value := range values {
		if within := g.upper && value <= bound || !g.upper && value >= bound; !within {
			misses++
		}
	}
	verdict = fmt.Sprintf("%s %.6g", g.key, slices.Min(values))
	if len(values) > 1 {
		verdict += fmt.Sprintf(" to %.6g, with %d of %d runs outside", slices.Max(values), misses, len(values))
	}
	return fmt.Sprintf("%s (%s %.6g)", verdict, map[bool]string{true: "at most", false: "at least"}[g.upper], bound), misses <= g.spared
}
