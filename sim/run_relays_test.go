package sim

import (
	"testing"
	"time"
)

// The seed is the only relay, and could not carry a link for each pair that needs one.
func TestNarrowSeedShowsEveryoneToPlayersWhoCannotPunch(t *testing.T) {
	result := mustRun(t, RunConfig{Scenario: "no-public", Seed: 1})
	expectBetween(t, result, "awareness", 0.99, 1)
	expectBetween(t, result, "surplus", 0, 0.001)
}

func TestPlayersBehindConesOutlastTheirOnlySeed(t *testing.T) {
	result := mustRun(t, RunConfig{Scenario: "../e2e/targets/seedless.toml", Seed: 1, Peers: 40})
	expectBetween(t, result, "awareness", 0.99, 1)
	expectBetween(t, result, "events_skipped", 0, 0)
	if len(result.Incidents) != 1 || result.Incidents[0].Kind != "kill_seed" {
		t.Errorf("the incidents were %+v", result.Incidents)
	}
}

func TestCrowdBehindHomeRoutersNeedsNoVolunteers(t *testing.T) {
	result := mustRun(t, RunConfig{
		Scenario: "crowd", Seed: 1, Peers: 160, NAT: "home", SeedUpstream: 12_500_000, JoinEvery: 60 * time.Millisecond, Duration: 30 * time.Second,
	})
	expectBetween(t, result, "awareness", 0.999, 1)
	expectBetween(t, result, "error_mean", 0, 0.3)
	expectBetween(t, result, "seed_up_mean", 1, 2_500_000)
}
