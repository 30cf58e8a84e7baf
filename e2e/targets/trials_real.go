package main

import "slices"

func onRealSockets() []trial {
	return []trial{
		simulate("real-fortnite", "trace "+fortnite+" --net real", aware(0.999), and(atMost("error_mean", 0.1))),
		// The first of its two runs is the virtual one.
		simulate("real-compare", "compare "+fortnite, and(atLeast("up_mean", 0.95).timesThatIn("real-compare"), atMost("up_mean", 1.05).timesThatIn("real-compare"))),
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
			atMost("up_mean", 0.4).timesThatIn("beside-gossipsub-tuned"), atMost("cores", 0.55).timesThatIn("beside-gossipsub-tuned"),
			atMost("up_mean", 0.25).timesThatIn("beside-gossipsub-tuned"), atMost("cores", 0.4).timesThatIn("beside-gossipsub-tuned")))...),
		heat("ready-floor", atLeast("awareness", 0.999), atMost("steps_skipped", 0)),
		heat("ready-throng", append(aware(0.999), atMost("steps_skipped", 0), atMost("cpu_per_pose_us", 1.5).timesThatIn("beside-ready-floor"))...),
	}
}

const lab = "e2e/natlab/run"

func behindNATs() []trial {
	return []trial{
		passes("lab-pairings", lab, "Grid", "GridWithLoss"),
		passes("lab-forty", lab, "FortyHomesNeedNoRelay"),
		passes("lab-uplink", lab+" -uplink 60s", "Uplink"),
	}
}

func bindings() []trial {
	return []trial{
		passes("bindings-join", ".ci/bindings", "CJoinsGo", "Godot", "CSharpJoinsGo"),
		passes("bindings-first-steps", ".ci/bindings", "GodotFirstSteps").with(atMost("gdscript_lines", 15)),
		{"bindings-replicas", ".ci/bindings -run '^$' -bench Replicas -benchtime 21x", and(atMost("C/Go", 1.5), atMost("C#/Go", 1.5), atMost("GDScript/Go", 1.5))},
		passes("bindings-collectors", ".ci/bindings -runs 100", "BesideCollectors"),
		passes("bindings-leaks", ".ci/bindings -joins 1000", "CLeaksNothing"),
	}
}

func pages() []trial {
	return []trial{
		// They use the package from npm pack, play on after the seed is killed, and take direct and relayed paths behind NATs.
		{name: "pages-tests", command: "e2e/pages/run"},
		{"pages-load", "e2e/pages/run measure 0", and(atMost("download_bytes", 4e6), atMost("chromium_first_sight_s", 2), atMost("firefox_first_sight_s", 2))},
		{"pages-tabs", "e2e/pages/run measure 20", and(atLeast("awareness", 0.999), atMost("flicker", 0), atMost("seed_forwarded_bytes", 0))},
	}
}

func operators() []trial {
	const test = "go test ./operator -story.seed 1"
	const onFile, onPostgres = "THRONG_POSTGRES= " + test, ".ci/postgres " + test
	// What ten times the structures may cost, and still be about the same.
	const aboutTheSame = 1.25
	large := func(name, command string) []trial {
		return []trial{
			passes(name+"-tenth", command+" -structures 100000", "MeasureALargeWorld"),
			passes(name+"-million", command+" -structures 1000000", "MeasureALargeWorld").
				with(atMost("start_s", 5), under("peak_mb", 500), atMost("peak_mb", aboutTheSame).timesThatIn(name+"-tenth")),
		}
	}
	return slices.Concat(large("operator-file", onFile), large("operator-postgres", onPostgres), []trial{
		passes("operator-standby", onPostgres+" -failovers 50", "AStandbyTakesOverAndNoPaymentIsLostOrRepeated").with(atMost("served_after_kill_max_s", 10)),
		passes("operator-second-visit", onFile, "ASecondVisitFetchesOnlyWhatHasChanged").
			with(under("second_visit_percent", 5), under("restarted_visit_percent", 5)),
		passes("operator-old-store", onPostgres, "AStoreOfEachFormatOpensWhole", "AReleasedStoreSurvivesAMoveToTheDatabaseAndBack"),
		passes("operator-outage", onPostgres, "WithTheDatabaseDownRequestsGetAClearErrorAndNothingIsLost"),
	})
}
