package main

func tests() []trial {
	return []trial{
		{"tests", "THRONG_DATA=$THRONG_DATA .ci/run", and(under("minutes", 30))},
		passes("old-folder", "go test ./cmd/throng", "AFolderOfFormatOneWorksWithNoEditing"),
		passes("saved-files", "go test ./sim/internal/trace ./sim/internal/scenario ./operator/worldfile",
			"VariationsReadAsTheCleanFile", "OrdinaryVariationsGiveTheSameScript", "EditorsChangeNothing"),
		passes("planted-defects", "go test ./sim/internal/faultrun", "PlantedDefectsAreCaught", "DroppedEventsAreCaughtInAnyWorld"),
		passes("link-cost", "go test ./transport", "ANewLinkCostsAtMost800Bytes"),
		passes("forgery", "go test ./engine ./replication/forward",
			"PeerThatPassesABundleOnCanAlterAndWithholdNothing", "EveryListenerComesToTheSignedStateFromAnySourceAndVersion"),
		passes("monster-host", "go test ./facade", "OneNodeHostsFiveHundredMonsters"),
		{"known-failures", `awk 'NF && !/^#/ { n++ } END { print "{\"listed\":" n+0 "}" }' internal/story/known-failures.txt`, and(atMost("listed", 0))},
		{name: "faults", command: "throng sim faults --seeds 1000"},
		{name: "forwarder-crash", command: "go test -timeout 0 ./facade -run ForwardersCrash -story.seed 1 -crash-seeds 100"},
		benchmark("group", "./facade -bench Group -benchtime 1x",
			atMost("copies", 1.3), atMost("links-peak", 64), atMost("p99-s", 0.7), atMost("crash-worst-s", 15)),
	}
}

// endurance takes an hour or more for each trial.
func endurance() []trial {
	const withStories = "./facade ./sim ./operator ./gateway/dis ./gateway/xplane"
	return []trial{
		passes("long-soak", lab+" -soak 1h", "Soak"),
		{"long-stories", "go test -v -count 1 -timeout 0 " + withStories + " -story.seeds 20", and(atMost(storiesExcused, 0))},
		{name: "long-fuzz", command: ".ci/fuzz 10m"},
		{name: "long-faults", command: "throng sim faults --seeds 10000"},
	}
}
