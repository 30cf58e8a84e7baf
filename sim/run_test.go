package sim

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func mustRun(t *testing.T, config RunConfig) Result {
	t.Helper()
	result, err := Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func jsonOf(t *testing.T, result Result) string {
	t.Helper()
	text, err := json.Marshal(result)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expectBetween(t *testing.T, result Result, key string, low, high float64) {
	t.Helper()
	if value := result.Value(key); value < low || value > high || math.IsNaN(value) {
		t.Errorf("%s is %v, want %v to %v", key, value, low, high)
	}
}

func TestRunRepeatsForOneSeed(t *testing.T) {
	first := mustRun(t, RunConfig{Scenario: "walk", Seed: 1})
	if a, b := jsonOf(t, first), jsonOf(t, mustRun(t, RunConfig{Scenario: "walk", Seed: 1})); a != b {
		t.Errorf("one seed gave two results:\n%s\n%s", a, b)
	}
	if other := mustRun(t, RunConfig{Scenario: "walk", Seed: 2}); other.Value("up_mean") == first.Value("up_mean") {
		t.Error("two seeds gave one result")
	}
	expectBetween(t, first, "awareness", 0.99, 1)
	expectBetween(t, first, "visible_mean", 10, 11)
	expectBetween(t, first, "error_mean", 0.001, 1)
	expectBetween(t, first, "first_view_p50_s", 2*defaultDelay.Seconds(), 3)
	classes := 0.0
	for _, m := range first.Measures {
		if strings.HasPrefix(m.Key, "up_by_class.") {
			classes += m.Value
		}
	}
	expectBetween(t, first, "up_mean", classes-1e-6, classes+1e-6)
}

func TestRunOnANetworkThatLosesEverythingScoresNothing(t *testing.T) {
	result := mustRun(t, RunConfig{Scenario: "walk", Peers: 3, Loss: new(1.0)})
	expectBetween(t, result, "awareness", 0, 0)
	expectBetween(t, result, "missing_peak", 6, 6)
	expectBetween(t, result, "first_view_p50_s", math.Inf(1), math.Inf(1))
}

func TestRunMeasuresOnlyFromTheTimeGiven(t *testing.T) {
	result := mustRun(t, RunConfig{Scenario: "walk", Peers: 4, MeasureFrom: 5 * time.Second})
	expectBetween(t, result, "visible_mean", 3, 3)
	if value := result.Value("first_view_p50_s"); !math.IsNaN(value) {
		t.Errorf("first views before the measuring were counted: %v", value)
	}
}

func TestRunOfChurnOutlivesItsFaults(t *testing.T) {
	result := mustRun(t, RunConfig{Scenario: "churn", Seed: 1, Peers: 30})
	if result.Network.Loss != 0.05 {
		t.Errorf("the loss is %v", result.Network.Loss)
	}
	// Far below any target: this checks that the runner and the judge agree on who is there.
	expectBetween(t, result, "awareness", 0.8, 1)
	expectBetween(t, result, "surplus", 0, 0.05)
	expectBetween(t, result, "first_view_after_crash_p50_s", 0, math.Inf(1))
}

func TestRunOfACrowdWithEveryVariation(t *testing.T) {
	result := mustRun(t, RunConfig{
		Scenario: "crowd", Seed: 1, Peers: 8, JoinEvery: 500 * time.Millisecond, Duration: 40 * time.Second,
		NAT: "symmetric", Upstream: 60_000, Slow: 0.25, Volunteers: 2, Crash: 0.25,
	})
	expectBetween(t, result, "awareness_after_crash_min", 1, 1)
	expectBetween(t, result, "surplus_after_crash", 0, 0)
	expectBetween(t, result, "error_mean_of_slow", 0.001, 0.3)
	expectBetween(t, result, "links_peak_slow", 1, result.Value("links_peak"))
	expectBetween(t, result, "budget_peak_5s", 0.01, result.Value("budget_peak"))
	if text := jsonOf(t, result); !strings.Contains(text, `"volunteers":2`) || !strings.Contains(text, `"peers":8`) {
		t.Errorf("got %s", text)
	}
}

func TestRunOfATraceSpawnsAndDespawnsWithIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "passing.csv")
	if err := os.WriteFile(file, []byte("t,id,x,y\n0,a,0,0\n20,a,20,0\n2,b,3,1\n12,b,11,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	result := mustRun(t, RunConfig{Scenario: "trace", Seed: 1, TraceFile: file, Interest: 10})
	expectBetween(t, result, "awareness", 1, 1)
	expectBetween(t, result, "surplus", 0, 0)
	expectBetween(t, result, "error_mean", 0, 0.1)
	expectBetween(t, result, "first_view_p99_s", 0.1, 3)
}

func TestRunOfTheFortniteTrace(t *testing.T) {
	data := os.Getenv("THRONG_DATA")
	if data == "" {
		t.Skip("THRONG_DATA is not set")
	}
	file := filepath.Join(data, "traces", "fortnite-100.csv")
	result := mustRun(t, RunConfig{Scenario: "trace", Seed: 1, TraceFile: file, Interest: 250, Duration: 20 * time.Second})
	expectBetween(t, result, "awareness", 0.99, 1)
}

func TestRunRefusesANetworkOutOfRange(t *testing.T) {
	for want, config := range map[string]RunConfig{
		"delay -1s":          {Delay: new(-time.Second)},
		"jitter 1ms":         {Real: true, Jitter: new(time.Millisecond)},
		"loss 5":             {Loss: new(5.0)},
		"loss NaN":           {Loss: new(math.NaN())},
		"start of measuring": {MeasureFrom: time.Hour},
	} {
		config.Scenario = "walk"
		if _, err := Run(t.Context(), config); !errors.Is(err, facade.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, onSockets := range []bool{false, true} {
		if _, err := Run(ctx, RunConfig{Scenario: "badumna", Real: onSockets}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestResultKeepsInfinityAndGroupsInJSON(t *testing.T) {
	got := jsonOf(t, Result{Scenario: "walk", Method: "throng", IM: "auto", NAT: "home", Real: true, Duration: time.Second, Measures: []Measure{
		{Key: "a", Value: math.Inf(1)}, {Key: "b", Value: math.NaN()}, {Key: "c.x", Value: 1}, {Key: "c.y", Value: 2.5},
	}})
	const want = `{"a":"Infinity","b":null,"c":{"x":1,"y":2.5},"delay_s":0,"duration_s":1,"im":"auto","interest":0,"jitter_s":0,"loss":0,` +
		`"measure_from_s":0,"method":"throng","nat":"home","network":"real","peers":0,"scenario":"walk","seed":0,"setup":""}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
