package main

import (
	"fmt"
	"slices"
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
	return slices.Concat(tests(), smallWorlds(), hardships(), action(), tiers(), rueda(), largeWorlds(), onRealSockets(), sideBySide())
}

func tests() []trial {
	return []trial{
		{name: "tests", command: "THRONG_DATA=$THRONG_DATA .ci/run"},
		{name: "faults", command: "throng sim faults --seeds 1000"},
		{name: "forwarder-crash", command: "go test -timeout 0 ./facade -run ForwardersCrash -story.seed 1 -crash-seeds 100"},
		benchmark("group", "./facade -bench Group -benchtime 1x",
			atMost("copies", 1.3), atMost("links-peak", 64), atMost("p99-s", 0.7), atMost("crash-worst-s", 15)),
	}
}

func smallWorlds() []trial {
	walkers := and(atMost("missing_peak", 10).butIn(1), atMost("first_view_p50_s", 1.5), atMost("first_view_p99_s", 3), atMost("error_mean", 0.15))
	return []trial{
		simulate("fortnite", "trace "+fortnite, aware(0.997), and(atMost("error_mean", 0.15))),
		simulate("corridor", "trace $THRONG_DATA/traces/juelich-corridor.csv --interest 2", aware(0.99), and(atMost("error_mean", 0.1))),
		simulate("badumna", "badumna --seeds 10", aware(0.999), walkers),
		simulate("dense", "badumna-dense --seeds 10", aware(0.999), walkers, firstView(0.65, 2)),
		benchmark("teleport", "./facade -bench Teleport -benchtime 1x", atMost("within-p50-s", 0.5), atMost("back-p50-s", 0.5)),
		simulate("dense-home", "badumna-dense --nat home"+wideSeed+" --seeds 3", aware(0.999), firstView(1.2, 3)),
		simulate("dense-nat", "badumna-dense --nat home", aware(0.995)),
		simulate("churn", "churn --seeds 10", awareThroughCrashes(0.995),
			and(atMost("first_view_after_crash_p50_s", 3), atMost("first_view_after_crash_max_s", 15))),
	}
}

// hardships are what ordinary players bring: routers, narrow or long links, and games with much to say.
func hardships() []trial {
	const seeds = " --seeds 3"
	return []trial{
		simulate("cones", "cones"+seeds, aware(0.999)),
		simulate("seedless", "e2e/targets/seedless.toml"+seeds, aware(0.99)),
		simulate("no-public", "no-public"+seeds, and(atLeast("awareness_punchable", 0.999)), aware(0.99)),
		simulate("no-public-wide", "no-public"+wideSeed+seeds, aware(0.999)),
		simulate("home-wide", "home"+wideSeed+seeds, aware(0.999)),
		simulate("narrow", "narrow"+seeds, aware(0.999)),
		benchmark("uplink", "./sim -bench Uplink -benchtime 1x",
			atLeast("share-beside", 0.25), atMost("share-beside", 0.75), atLeast("awareness", 0.999), atMost("queue-ms", 100)),
		simulate("busy", "busy"+seeds, aware(0.9999), and(atMost("error_mean", 0.15), atMost("value_age_p99_s", 0.5), atMost("event_age_p99_s", 0.5))),
		simulate("busy-200", "busy --peers 200", sound(surplus), and(atMost("value_age_p99_s", 2))),
		simulate("busy-capped", "busy --peers 200 --neighbours 40", sound(surplus), and(atMost("value_age_p99_s", 2))),
		simulate("busy-tenfold", "e2e/targets/tenfold.toml", sound(surplus)),
		simulate("far-apart", "far-apart"+seeds, and(atMost("first_view_p50_s", 2.5))),
	}
}

func action() []trial {
	part := func(name string, targets ...target) trial {
		return benchmark("action-"+name, "./facade -bench Action/"+name+" -benchtime 1x", targets...)
	}
	return []trial{
		part("shots", atLeast("hit-share", 0.99), atLeast("hit-share-estimated", 0.99)),
		part("falls", atMost("mm-below", 1), atMost("mm-below-estimated", 1)),
		part("time", atMost("neighbours-ms", 20), atMost("all-ms", 100), atMost("hour-ms", 100)),
		part("monsters", atLeast("survivors", 50), atMost("vanished", 0), atMost("doubled", 0)),
		part("blob", atMost("last-s", 40), atMost("event-p99-ms", 300)),
		part("voice", atLeast("heard-share", 0.98), atMost("shot-p95-ms", 1.1).times("action-voice", "quiet-p95-ms")),
		part("passenger", atMost("mm-off", 1), atMost("update-bytes", 0)),
	}
}

func tiers() []trial {
	const allIn = "badumna-dense --join-every 500ms --duration 140s --measure-from 80s --im "
	return []trial{
		simulate("tier-cell", allIn+"cell", aware(0.999)),
		simulate("tier-bounded", allIn+"bounded", aware(0.999), and(atMost("cell_inserts_per_s", 0.25).timesThatIn("tier-cell"))),
		simulate("tier-gossip", allIn+"gossip", aware(0.999)),
		simulate("tier-auto", allIn+"auto", aware(0.999),
			and(atMost("interest_busiest", 0.5).timesThatIn("tier-cell"), atMost("up_mean", 1).timesThatIn("tier-cell"))),
		simulate("tier-400", "badumna-dense --peers 400 --join-every 125ms --duration 140s --measure-from 80s", aware(0.999),
			and(atMost("crowd_answers_peak", 25), atMost("interest_per_neighbour", 1).timesThatIn("tier-auto"))),
	}
}

func rueda() (all []trial) {
	for _, peers := range []int{100, 500, 1000} {
		for _, start := range []string{"uniform", "skewed", "clustered"} {
			for _, move := range []string{"ccp", "hpa", "hpn"} {
				all = append(all, simulate(
					fmt.Sprintf("rueda-%d-%s-%s", peers, start, move), fmt.Sprintf("rueda --peers %d --start %s --move %s", peers, start, move),
					and(atLeast("full_awareness", 0.999), withinBudget, atMost("links_peak", 192)), sound(surplus)))
			}
		}
	}
	return all
}

func largeWorlds() []trial {
	atHome := and(atMost("error_mean", 0.3), atMost("first_view_p99_s", 6), atMost("seed_up_mean", 2_500_000))
	return []trial{
		simulate("crowd", "crowd", aware(0.999), and(
			atMost("near_error_mean", 0.05), atMost("error_mean", 0.3), atMost("first_view_p99_s", 5), atMost("links_peak", 192),
			withinBudget, atMost("up_mean_last_30s", 64_000), atMost("minutes", 10), atMost("peak_gb", 6))),
		simulate("crowd-home", "crowd --nat home"+wideSeed, aware(0.999), atHome),
		simulate("crowd-home-crash", "crowd --nat home --crash 0.2"+wideSeed, awareThroughCrashes(0.999), atHome),
		simulate("crowd-3000", "crowd --peers 3000", aware(0.995), and(
			atMost("near_error_mean", 0.05), atMost("error_mean", 0.5), atMost("up_mean_last_30s", 30_000), atMost("minutes", 30), atMost("peak_gb", 12))),
		simulate("crowd-nat", "crowd --nat home --volunteers 10", aware(0.99), and(withinBudget)),
		simulate("crowd-slow", "crowd --slow 0.33", aware(0.995),
			and(atMost("error_mean_of_slow", 2).times("crowd-slow", "error_mean_of_rest"), withinBudget)),
		simulate("crowd-crash", "crowd --crash 0.1",
			and(atLeast("awareness_after_crash_min", 0.99), atMost("error_mean_after_crash_max", 0.5), withinBudget), sound(surplusWithCrashes)),
		simulate("world-1000", "world --peers 1000", aware(0.999)),
		simulate("world", "world", aware(0.999), and(atMost("up_mean", 1.25).timesThatIn("world-1000"), atMost("minutes", 10), atMost("peak_gb", 8))),
	}
}

func onRealSockets() []trial {
	return []trial{
		simulate("real-fortnite", "trace "+fortnite+" --net real", aware(0.999), and(atMost("error_mean", 0.1))),
		{name: "real-compare", command: "throng sim compare " + fortnite},
		simulate("real-crowd", "crowd --peers 60 --upstream 20000 --net real", aware(0.99), and(atMost("budget_peak_5s", 1.1))),
		{name: "real-workers", command: "e2e/natlab/run -run Spreads -whole-rueda"},
		benchmark("real-ticks", "./operator -bench 'Ticks/task-each$' -benchtime 3x", atMost("ticks-missed", 0), atMost("MB-peak-RSS", 500)),
		benchmark("real-demo", "./cmd/throng/internal/demo -bench Demo -benchtime 1x", atLeast("awareness", 0.99), atMost("cores-at-rest", 0.5)),
		{"real-exercise", "THRONG_DATA=$THRONG_DATA go test -run '^$' ./gateway/dis -bench Exercise -benchtime 1x", and(atMost("m-median", 1))},
		benchmark("real-herd", "./gateway/dis -bench Herd -benchtime 1x", atMost("lost", 0)),
		benchmark("real-frame", "./facade -bench Replicas", atMost("%-of-a-frame", 1), atMost("allocs/op", 0)),
		benchmark("real-idle", "./facade -bench Idle -benchtime 1x", atMost("MB", 40), atMost("%-of-a-core", 0.5)),
		benchmark("real-soak", "./facade -bench Soak -benchtime 1x"),
	}
}

func sideBySide() []trial {
	heat := func(name string, targets ...target) trial {
		return trial{"beside-" + name, "go run -C bench . -trace $THRONG_DATA/traces/fortnite-100.csv -only " + name, targets}
	}
	return []trial{
		heat("gossipsub-tuned"),
		heat("throng", slices.Concat(aware(0.999), and(atMost("error_mean", 0.06),
			atMost("up_mean", 0.25).timesThatIn("beside-gossipsub-tuned"), atMost("cores", 0.4).timesThatIn("beside-gossipsub-tuned")))...),
		heat("ready-floor", atLeast("awareness", 0.999), atMost("steps_skipped", 0)),
		heat("ready-throng", append(aware(0.999), atMost("steps_skipped", 0), atMost("cpu_per_pose_us", 1.5).timesThatIn("beside-ready-floor"))...),
	}
}
