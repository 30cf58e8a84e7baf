package main

import (
	"slices"
	"strings"
	"testing"
)

func TestATrialIsJudgedByWhatItPrints(t *testing.T) {
	const seeds = `printf '%s\n' '{"a":1,"b":null,"c":"Infinity"}' '{"a":3}' 'BenchmarkX-2 1 5 ns/op 0.4 cores'`
	const tests = `printf '%s\n' '--- PASS: TestA (0s)' '    --- PASS: TestA/part (0s)' '--- PASS: TestA (0s)' '--- PASS: TestB (0s)' ` +
		`'    c_test.go:1: known to fail on seed 2: late' '--- SKIP: TestC (0s)'`
	for name, c := range map[string]struct {
		command string
		target  target
		met     bool
	}{
		"all within":       {seeds, atMost("a", 3), true},
		"one outside":      {seeds, atLeast("a", 2), false},
		"one spared":       {seeds, atLeast("a", 2).butIn(1), true},
		"nothing measured": {seeds, atMost("b", 1), false},
		"never":            {seeds, atMost("c", 1), false},
		"absent":           {seeds, atLeast("d", 0), false},
		"a benchmark":      {seeds, atMost("cores", 0.5), true},
		"within a ratio":   {seeds, atMost("a", 0.3).timesThatIn("earlier"), true},
		"beyond a ratio":   {seeds, atMost("a", 0.2).timesThatIn("earlier"), false},
		"no ratio":         {seeds, atMost("cores", 9).timesThatIn("earlier"), false},
		"not under":        {seeds, under("a", 3), false},
		"tests that pass":  {tests, atLeast(testsPassed, 2), true},
		"a skipped test":   {tests, atLeast(testsPassed, 3), false},
		"an excused story": {tests, atMost(storiesExcused, 0), false},
		"none excused":     {seeds, atMost(storiesExcused, 0), true},
		"a failed command": {"sh -c 'echo {\\\"a\\\":1}; exit 1'", atMost("a", 3), false},
	} {
		var out strings.Builder
		s := session{out: &out, found: map[string]figures{"earlier": {"a": {10}}}}
		if err := s.runAll(t.Context(), []trial{{"it", c.command, and(c.target)}}); (err == nil) != c.met || strings.Contains(out.String(), "MISSED") == c.met {
			t.Errorf("%s: %v, after\n%s", name, err, &out)
		}
	}
}

func TestEveryTrialBringsThoseThatItIsComparedWith(t *testing.T) {
	for _, wanted := range trials() {
		chosen, err := choose(trials(), "^"+wanted.name+"$")
		if err != nil || slices.IndexFunc(chosen, func(other trial) bool { return other.name == wanted.name }) != len(chosen)-1 {
			t.Fatalf("%s: %v", wanted.name, err)
		}
		for _, g := range wanted.targets {
			if g.timesThatOf != "" && !slices.ContainsFunc(chosen, func(other trial) bool { return other.name == g.timesThatOf }) {
				t.Errorf("%s lacks %s", wanted.name, g.timesThatOf)
			}
		}
	}
}
