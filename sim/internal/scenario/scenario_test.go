package scenario

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/sim/internal/course"
)

var square = newGround(0, ruedaSide)

func build(t *testing.T, name string, options Options) *Script {
	t.Helper()
	script, err := Build(name, options)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func TestTheSeedAloneDecidesAScript(t *testing.T) {
	for _, name := range []string{"walk", "badumna", "rueda", "crowd", "churn"} {
		first := build(t, name, Options{Seed: 1, Peers: 5})
		if !reflect.DeepEqual(first, build(t, name, Options{Seed: 1, Peers: 5})) {
			t.Errorf("%s: one seed gave two scripts", name)
		}
		if reflect.DeepEqual(first, build(t, name, Options{Seed: 2, Peers: 5})) {
			t.Errorf("%s: two seeds gave one script", name)
		}
	}
}

func TestBadumnaDenseKeepsItsScheduleSpeedAndDensity(t *testing.T) {
	script := build(t, "badumna-dense", Options{Seed: 1})
	last := script.Actors[99]
	if script.Start() != 0 || last.Join != 3000*time.Second || last.Spawn != last.Join || script.Duration != 3300*time.Second {
		t.Fatalf("the last joins at %v, and the run ends at %v", last.Join, script.Duration)
	}
	visible, samples := 0, 0
	for at := last.Join; at < script.Duration; at += 3 * time.Second {
		for _, a := range script.Actors {
			state := a.Path.At(at)
			if p := state.Position; min(p.X, p.Y) < 0 || max(p.X, p.Y) > 900 || math.Abs(state.Velocity.Distance(course.Vec{})-10) > 1e-3 {
				t.Fatalf("at %v: %+v", at, state)
			}
			samples++
			for _, b := range script.Actors {
				if a != b && state.Position.Distance(b.Path.At(at).Position) <= 301 {
					visible++
				}
			}
		}
	}
	if mean := visible / samples; mean < 22 || mean > 28 {
		t.Errorf("%d are visible, want about 25", mean)
	}
	if turns := last.Path.At(script.Duration).Turns; turns < 85 || turns > 115 {
		t.Errorf("%d turns in 300 s, want about 100", turns)
	}
}

func TestRuedaStepsEvenlyAndGathersAsItsMovementSays(t *testing.T) {
	hot := square.hot
	for start := range starts {
		milling := map[string]int{}
		for move := range attractions {
			script := build(t, "rueda", Options{Start: start, Move: move})
			for _, actor := range script.Actors {
				for at := time.Duration(0); at < script.Duration; at += time.Second {
					from, to := actor.Path.At(at).Position, actor.Path.At(at+time.Second).Position
					if !square.holds(to) || math.Abs(from.Distance(to)-1.41) > 1e-9 {
						t.Fatalf("%s %s: a step from %v to %v", start, move, from, to)
					}
				}
				end := actor.Path.At(script.Duration).Position
				if slices.ContainsFunc(hot, func(p course.Vec) bool { return p.Distance(end) <= 15 }) {
					milling[move]++
				}
			}
		}
		if milling["hpa"] < 95 || milling["hpn"] >= milling["hpa"] || milling["ccp"] >= milling["hpn"] {
			t.Errorf("%s: at the hot points in the end: %v", start, milling)
		}
	}
}

func TestACrowdArrivesOverAMinuteAndAllSeeAll(t *testing.T) {
	for _, peers := range []int{0, 60} {
		script := build(t, "crowd", Options{Peers: peers})
		last := script.Actors[len(script.Actors)-1]
		if script.Peers != cmp.Or(peers, 1000) || last.Spawn != time.Minute || script.Duration != 2*time.Minute || script.Grace != 5*time.Second {
			t.Errorf("the last of %d spawns at %v of %v, with a grace of %v", script.Peers, last.Spawn, script.Duration, script.Grace)
		}
		for _, actor := range script.Actors {
			state := actor.Path.At(script.Duration)
			if !square.holds(state.Position) || math.Abs(state.Velocity.Distance(course.Vec{})-1.5) > 1e-3 || script.Entity.Interest < 200*math.Sqrt2 {
				t.Fatalf("in the end: %+v", state)
			}
		}
	}
}

func TestSkewedPutsThreeQuartersInOneQuadrant(t *testing.T) {
	inside := 0
	for _, actor := range build(t, "rueda", Options{Start: "skewed"}).Actors {
		if p := actor.Path.At(0).Position; p.X < 100 && p.Y < 100 {
			inside++
		}
	}
	if inside != 75 {
		t.Errorf("%d of 100 are in the quadrant", inside)
	}
}

func TestChurnJoinsBeforehandAndThenReplacesOneASecond(t *testing.T) {
	script := build(t, "churn", Options{})
	first, arrival := script.Actors[0], script.Actors[300]
	if script.Start() != -45*time.Second || first.Spawn != -15*time.Second || first.Path.At(-time.Second).Velocity != (course.Vec{}) {
		t.Errorf("the lead-in starts at %v, with spawns at %v", script.Start(), first.Spawn)
	}
	if len(script.Actors) != 300+219 || arrival.Join != time.Second || arrival.Spawn != time.Second {
		t.Errorf("%d actors, and the first arrival is %+v", len(script.Actors), arrival)
	}
	others := slices.DeleteFunc(slices.Clone(script.Faults), func(f Fault) bool { return f.Kind == Leave })
	want := []Fault{{At: 90 * time.Second, Kind: Crash, Share: 0.3}, {At: 150 * time.Second, Kind: Cut, Share: 0.5}, {At: 170 * time.Second, Kind: Heal}}
	if !slices.Equal(others, want) || len(script.Faults) != 219+len(others) {
		t.Errorf("%d faults, among them %v", len(script.Faults), others)
	}
}

func TestATraceEntityLivesFromItsFirstSampleToItsLast(t *testing.T) {
	file := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(file, []byte("t,id,x,y\n10,a,0,0\n14,a,4,0\n12,b,0,0\n30,b,0,0\n25,c,0,0\n26,c,0,0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	script := build(t, "trace", Options{TraceFile: file, Interest: 5, Duration: 10 * time.Second})
	if script.Peers != 2 || script.CellSize != 20 {
		t.Fatalf("got %+v", script)
	}
	if a, b := script.Actors[0], script.Actors[1]; a.Spawn != -15*time.Second || a.Despawn != 4*time.Second ||
		b.Join >= a.Spawn || b.Spawn != 2*time.Second || b.Despawn != 20*time.Second {
		t.Errorf("got %+v and %+v", a, b)
	}
	if got := build(t, "trace", Options{TraceFile: file, Interest: 5, Duration: time.Hour}).Duration; got != 20*time.Second {
		t.Errorf("a trace of 20 s plays for %v", got)
	}
}

func TestWrongOptionsAreNamed(t *testing.T) {
	for _, c := range []struct {
		name    string
		options Options
		want    string
	}{
		{"stroll", Options{}, "choose from agentne, badumna, "},
		{"walk", Options{Move: "ccp"}, "move does not apply"},
		{"rueda", Options{Start: "even"}, "choose from clustered, skewed, uniform"},
		{"churn", Options{Peers: -1}, "number of peers"},
		{"crowd", Options{Upstream: 125}, "upstream 125: give bytes a second"},
		{"crowd", Options{Slow: 33}, "share of slow peers 33"},
		{"crowd", Options{Slow: 0.5, Upstream: 8000}, "beside slow peers"},
		{"crowd", Options{Volunteers: -1}, "number of volunteers"},
		{"crowd", Options{Crash: math.NaN()}, "share that crashes NaN"},
		{"rueda", Options{JoinEvery: time.Second}, "join-every does not apply"},
		{"rueda", Options{Interest: 51}, "from 0.1 to 50"},
		{"match.csv", Options{}, "looks like a trace"},
		{"walk", Options{Crash: 0.1}, "the crash comes at 21.2s"},
		{"churn", Options{Peers: 5, Crash: 0.1, Duration: time.Minute}, "the crash comes at 1m30s"},
		{"badumna", Options{Peers: 5000}, "over the limit"},
		{"trace", Options{TraceFile: "a.csv", Interest: math.NaN()}, "interest NaN"},
	} {
		if _, err := Build(c.name, c.options); !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
