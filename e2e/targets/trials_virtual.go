package main

import (
	"fmt"
	"slices"
	"strings"
)

func smallWorlds() []trial {
	walkers := and(atMost("missing_peak", 10).butIn(1), atMost("first_view_p50_s", 1.5), atMost("first_view_p99_s", 3), atMost("error_mean", 0.15))
	return []trial{
		simulate("fortnite", "trace "+fortnite, aware(0.997), and(atMost("error_mean", 0.15))),
		simulate("corridor", "trace $THRONG_DATA/traces/juelich-corridor.csv --interest 2", aware(0.99), and(atMost("error_mean", 0.1))),
		simulate("badumna", "badumna --seeds 10", aware(0.999), walkers),
		simulate("dense", "badumna-dense --seeds 10", aware(0.999), walkers, firstView(0.8, 2), and(atMost("first_view_p50_s", 0.65))),
		benchmark("teleport", "./facade -bench Teleport -benchtime 1x", atMost("within-p50-s", 0.5), atMost("back-p50-s", 0.5)),
		simulate("dense-home", "badumna-dense --nat home"+wideSeed+" --seeds 3", aware(0.999), firstView(1.2, 3)),
		simulate("dense-far", "badumna-dense --delay 200ms --seeds 3", and(atMost("first_view_p50_s", 2.5))),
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
		part("falls", atMost("mm-below", 1), atMost("mm-below-estimated", 1), atMost("mm-below", 0), atMost("mm-below-estimated", 0)),
		part("time", atMost("neighbours-ms", 20), atMost("all-ms", 100), atMost("hour-ms", 100)),
		part("monsters", atLeast("survivors", 50), atMost("vanished", 0), atMost("doubled", 0)),
		part("blob", atMost("last-s", 40), atMost("event-p99-ms", 300)),
		passes("action-wrong-byte", "go test ./engine", "AWrongByteOfABlobIsCaught"),
		part("voice", atLeast("heard-share", 0.98), atMost("shot-p95-ms", 1.1).times("action-voice", "quiet-p95-ms")),
		part("passenger", atMost("mm-off", 1), atMost("update-bytes", 0)),
		passes("action-private", "go test ./sim/internal/virtual/hosting", "WhatIsForTwoPeersIsInNoPacketThatAThirdCanOpen"),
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

// reseeded plays on seeds 2 and 3 what is too slow to have them from the start. Time and memory are judged on seed 1.
func reseeded() (all []trial) {
	crowds := slices.DeleteFunc(largeWorlds(), func(t trial) bool {
		return !slices.Contains([]string{"crowd", "crowd-home", "crowd-home-crash", "crowd-3000"}, t.name)
	})
	for _, t := range slices.Concat(rueda(), crowds) {
		t.targets = slices.DeleteFunc(t.targets, func(g target) bool { return g.key == "minutes" || g.key == "peak_gb" })
		all = append(all, trial{"reseeded-" + t.name, strings.Replace(t.command, " --json", " --seed 2 --seeds 2 --json", 1), t.targets})
	}
	return all
}

// rivals has no bounds: each comparison must run, whoever wins it.
func rivals() []trial {
	return []trial{
		passes("rivals-properties", "go test ./sim/rivals",
			"VONsEnclosingNeighboursAreThoseOfTheTrueVoronoiDiagram", "KawaharasActiveEntitiesAreTheNearest", "COVERsSupernodesHearOnlyTheUncoveredInRegionsOfFew",
			"OneServerTellsEachClientOfAllAndTheOtherOfThoseNear", "TheHybridsSeedCarriesNoMovesAndReckoningSparesMost"),
		simulate("rivals-churn", "churn --method throng,von,kw10,kw20,cover,server,server-im"),
		simulate("rivals-crowd", "crowd --peers 300 --method throng,server,server-im"),
		{name: "rivals-table", command: "throng sim rueda-table"},
	}
}

// besideTheRelease needs the clone's history. Its times need an idle machine.
func besideTheRelease() []trial {
	const duel = "go run \"$PWD/e2e/targets/duel/main.go\""
	return []trial{
		{name: "released-examples", command: released + " examples"},
		{name: "released-duel", command: released + " " + duel},
		{"duel-bytes", duel, and(atMost("target_bytes", 1.3).timesThatIn("released-duel"), atMost("shooter_bytes", 1.3).timesThatIn("released-duel"))},
		{name: "released-crowd", command: releasedThrong + " sim crowd --json"},
		simulate("speed-crowd", "crowd", and(atMost("minutes", 1.0/3).timesThatIn("released-crowd"), atMost("peak_gb", 1.0/3).timesThatIn("released-crowd"))),
		{name: "released-world", command: releasedThrong + " sim world --peers 3000 --json"},
		simulate("speed-world", "world --peers 3000", and(atMost("minutes", 0.25).timesThatIn("released-world"))),
	}
}
