package sim

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/play"
)

// chatty saves a short scenario with values and events, and with more tables.
func chatty(t *testing.T, more string) string {
	t.Helper()
	return saved(t, "chatty.toml", `duration = "7s"
world = {side = 50}
players = {count = 4, join_every = "300ms"}
entity = {interest = 250}
movement = {kind = "wander", speed = 1}
values = {rate = 4, names = 2}
events = {rate = 2}
`+more)
}

func expectDelivered(t *testing.T, r Result, least, most float64) {
	t.Helper()
	expectBetween(t, r, "flicker", 0, 0)
	expectBetween(t, r, "events_skipped", 0, 0)
	expectBetween(t, r, "event_age_p99_s", least, most)
	expectBetween(t, r, "value_age_p99_s", least, most)
	expectBetween(t, r, "view_at_ready_p05", 0, 1)
	expectBetween(t, r, "seed_up_mean", 1, 125_000)
}

func TestAgesFollowTheNetworksDelay(t *testing.T) {
	expectDelivered(t, mustRun(t, RunConfig{Scenario: chatty(t, ""), Loss: new(0.0), Delay: new(10 * time.Millisecond)}), 0.01, 0.15)
	expectDelivered(t, mustRun(t, RunConfig{Scenario: chatty(t, ""), Loss: new(0.0), Delay: new(150 * time.Millisecond)}), 0.15, 0.5)
}

func TestRealRunsFollowValuesAndEvents(t *testing.T) {
	t.Run("in one process", func(t *testing.T) {
		t.Parallel()
		expectDelivered(t, mustRun(t, RunConfig{Scenario: chatty(t, ""), Real: true}), 0, math.MaxFloat64)
	})
	t.Run("on workers", func(t *testing.T) {
		t.Parallel()
		r, err := spreadOver(t, 2, RunConfig{Scenario: chatty(t, "")}, 0)
		if err != nil {
			t.Fatal(err)
		}
		expectDelivered(t, r, 0, math.MaxFloat64)
	})
}

func TestANetworkThatFallsSilentShowsInEveryMeasure(t *testing.T) {
	r := mustRun(t, RunConfig{Scenario: chatty(t, "[[fault]]\nat = '6s'\nkind = 'loss'\nshare = 1\nfor = '1h'"), Duration: 20 * time.Second})
	// Each of 12 pairs misses two events a second for 14 s.
	expectBetween(t, r, "flicker", 12, 12)
	expectBetween(t, r, "events_skipped", 12*27, 12*29)
	expectBetween(t, r, "event_age_p99_s", math.Inf(1), math.Inf(1))
	expectBetween(t, r, "value_age_p99_s", math.Inf(1), math.Inf(1))
}

// A doorStage notes what each node is given, and lets the test decide on its join.
type doorStage struct {
	*virtualStage
	configs []facade.Config
	links   []play.Link
	// last answers the join of peer 4 in the network's place, unless it is nil.
	last func(done func(play.Node, error))
}

func (s *doorStage) Join(ctx context.Context, number int, config facade.Config, link play.Link, done func(play.Node, error)) {
	if s.configs, s.links = append(s.configs, config), append(s.links, link); len(s.links) == 5 && s.last != nil {
		s.last(done)
		return
	}
	s.virtualStage.Join(ctx, number, config, link, done)
}

func (s *doorStage) play(t *testing.T, config RunConfig) Result {
	t.Helper()
	p, err := config.prepare()
	if err != nil {
		t.Fatal(err)
	}
	s.virtualStage = &virtualStage{network: newNetwork(p.path, p.tuning)}
	if err := play.Run(t.Context(), s, play.Config{Script: p.script, MeasureFrom: p.MeasureFrom, Recorder: p.record, Effort: &play.Effort{}}); err != nil {
		t.Fatal(err)
	}
	return p.result(true, play.Effort{})
}

func TestAPlayerWhoFailsToJoinIsMissing(t *testing.T) {
	for _, last := range []func(done func(play.Node, error)){
		func(done func(play.Node, error)) { done(nil, facade.ErrUnreachable) },
		func(func(play.Node, error)) {},
	} {
		// It is in 6 of the 12 pairs.
		expectBetween(t, (&doorStage{last: last}).play(t, RunConfig{Scenario: chatty(t, ""), MeasureFrom: 5 * time.Second}), "awareness", 0.5, 0.5)
	}
}

func TestAnUndeclaredUplinkIsKeptFromTheGame(t *testing.T) {
	config, s := RunConfig{Scenario: chatty(t, "[[bandwidth]]\nshare = 1\nupstream = 16000\nundeclared = true"), SeedUpstream: 12_500_000}, &doorStage{}
	s.play(t, config)
	if s.configs[1].Upstream != 0 || s.links[1].Upstream != 16_000 {
		t.Errorf("a player is told %d, and has %d", s.configs[1].Upstream, s.links[1].Upstream)
	}
	if s.configs[0].Upstream != 12_500_000 || s.links[0].Upstream != 12_500_000 || s.links[0].Downstream != 12_500_000 {
		t.Errorf("the seed is told %d, and has %+v", s.configs[0].Upstream, s.links[0])
	}
	if config.Real = true; !errors.Is(config.Check(), facade.ErrInvalid) {
		t.Error("loopback has no narrow link to give")
	}
}

func TestAScenarioSaysWhereMeasuringStarts(t *testing.T) {
	for want, config := range map[time.Duration]RunConfig{30 * time.Second: {}, time.Second: {MeasureFrom: time.Second}, 0: {MeasureAll: true}} {
		config.Scenario, config.Peers = "no-public", 4
		if r := mustRun(t, config); r.MeasureFrom != want || !strings.Contains(jsonOf(t, r), "awareness_punchable") {
			t.Errorf("want it from %v: %s", want, jsonOf(t, r))
		}
	}
}
