package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func seriesOf(r Result, key string) []float64 {
	return r.Series[slices.IndexFunc(r.Series, func(s Series) bool { return s.Key == key })].Values
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAScenarioFilesFaultsShowInItsSeries(t *testing.T) {
	t.Parallel()
	walk, _ := ScenarioText("walk")
	file := saved(t, "game.toml", strings.Replace(walk, "8.8s", "28.8s", 1)+`
[nat]
public = 0.5
portrestricted = 0.5
[[fault]]
at = "10s"
kind = "leave"
share = 0.5
[[fault]]
at = "15s"
kind = "loss"
share = 1
for = "3s"`)
	r, err := Run(t.Context(), RunConfig{Scenario: file, Replay: true})
	if err != nil {
		t.Fatal(err)
	}
	entities, errs := seriesOf(r, "entities"), seriesOf(r, "error_mean")
	if len(entities) != 30 || entities[8] != 12 || entities[12] != 6 || r.NAT != "mix" || len(r.Incidents) != 3 {
		t.Errorf("NAT %s, faults %v and entities %v", r.NAT, r.Incidents, entities)
	}
	if !(errs[13] < 1 && errs[17] > 2 && errs[28] < 1) {
		t.Errorf("errors: %.2f", errs)
	}
	for second, whole := range seriesOf(r, "up_by_class.interest") {
		sum := 0.0
		for _, tier := range []string{"headless", "cell", "bounded", "gossip"} {
			sum += seriesOf(r, "interest_by_tier."+tier)[second]
		}
		if math.Abs(sum-whole) > 1e-6 {
			t.Errorf("at %d s, the tiers have %g of %g B/s", second, sum, whole)
		}
	}
	if last := r.Replay.Frames[len(r.Replay.Frames)-1]; len(last.Figures) != 6 || last.At < 28*time.Second || len(r.Replay.Names) != 12 {
		t.Errorf("the replay ends with %+v", last)
	}
}

func TestVariationsOfATraceGiveTheSameResult(t *testing.T) {
	t.Parallel()
	run := func(text string, format TraceFormat) Result {
		r, err := Run(t.Context(), RunConfig{Scenario: "trace", TraceFile: saved(t, "trace", text), Trace: format, Interest: 10, Replay: true})
		if err != nil || r.Value("awareness") != 1 {
			t.Fatal(r.Value("awareness"), err)
		}
		return r
	}
	clean := run("t,id,x,y\n0,ann,0,0\n0,bob,2.5,0\n8,ann,4,0\n8,bob,2.5,4\n", TraceFormat{})
	for text, format := range map[string]TraceFormat{
		"\ufeffMatch 7\r\n\r\nY;ID;X;T\r\n4;bob;2,5;8\r\n0;ann;4;8\r\n;ann;;4\r\n0;bob;2,5;0\r\n0;ann;0;0\r\n": {},
		"# who frame x/cm y/cm\nann 10 0 0\nann 210 400 0\nbob 10 250 0\nbob 210 250 400\n":                    {Columns: "id=who,t=frame", TimeScale: 0.04, SpaceScale: 0.01},
	} {
		varied := run(text, format)
		if got, want := fmt.Sprint(varied.Measures, varied.Series), fmt.Sprint(clean.Measures, clean.Series); got != want || !reflect.DeepEqual(varied.Replay, clean.Replay) {
			t.Errorf("%q gives\n%s, not\n%s", text, got, want)
		}
	}
}

func TestAnInterruptedRunKeepsWhatItHasMeasured(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Run(ctx, RunConfig{Scenario: "walk", Peers: 3, Duration: 24 * time.Hour, OnProgress: func(p Progress) {
		if p.Now > 10*time.Second {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) || !r.Partial || r.Value("awareness") != 1 || !(r.Value("up_mean") > 0) ||
		len(seriesOf(r, "awareness")) != int(math.Ceil(r.Duration.Seconds())) || r.Duration > 12*time.Hour {
		t.Errorf("after %v: %v, %v", r.Duration, r.Measures, err)
	}
}
