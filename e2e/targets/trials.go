package main

import (
	"slices"
	"strings"
)

// A trial is a command that must succeed, and the targets for what it prints.
type trial struct {
	name, command string
	targets       []target
}

const fortnite = "$THRONG_DATA/traces/fortnite-100.csv --interest 250 --duration 120s"

const wideSeed = " --seed-upstream 12500000"

var withinBudget = atMost("budget_peak", 1)

func simulate(name, arguments string, targets ...[]target) trial {
	return trial{name, "throng sim " + arguments + " --json", slices.Concat(targets...)}
}

func benchmark(name, arguments string, targets ...target) trial {
	return trial{name, "go test -run '^$' -timeout 0 " + arguments, targets}
}

// passes is for tests that assert their targets themselves. It counts them, since one that is skipped or renamed fails nothing.
func passes(name, command string, tests ...string) trial {
	return trial{name, command + " -v -count 1 -timeout 0 -run '^Test(" + strings.Join(tests, "|") + ")$'", and(atLeast(testsPassed, float64(len(tests))))}
}

func (t trial) with(targets ...target) trial {
	t.targets = slices.Concat(t.targets, targets)
	return t
}

func and(targets ...target) []target { return targets }

// sound goes with every target for awareness, since a node could score well by listing everyone, or by dropping a replica
// and fetching it again.
func sound(surplus float64) []target {
	return and(atMost("surplus", surplus), atMost("flicker", 0), atMost("events_skipped", 0))
}

const surplus, surplusWithCrashes = 0.001, 0.005

func aware(least float64) []target {
	return append(and(atLeast("awareness", least)), sound(surplus)...)
}

func awareThroughCrashes(least float64) []target {
	return append(and(atLeast("awareness", least)), sound(surplusWithCrashes)...)
}

func firstView(median, p99 float64) []target {
	return and(atMost("first_view_p50_s", median), atMost("first_view_p99_s", p99))
}

func trials() []trial {
	return slices.Concat(
		tests(), smallWorlds(), hardships(), action(), tiers(), rueda(), largeWorlds(), rivals(),
		onRealSockets(), sideBySide(), behindNATs(), bindings(), pages(), operators(),
		besideTheRelease(), reseeded(), endurance())
}
