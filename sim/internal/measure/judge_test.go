package measure

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

const (
	second = time.Second
	step   = 50 * time.Millisecond
	// longAgo is a spawn that is past its grace and before every span.
	longAgo = -time.Minute
)

var (
	wholeRun = Span{0, 100 * second}
	inf      = math.Inf(1)
	nothing  = math.NaN()
)

// walker sees 10 beyond another's centre, as the two add up. It is at x at time zero.
func walker(x, speed float64) Entity {
	return Entity{Radius: 1, Interest: 9, Path: course.NewPath([]course.Waypoint{
		{Position: course.Vec{X: x}}, {At: 1000 * second, Position: course.Vec{X: x + 1000*speed}},
	})}
}

// standing spawns an entity at each place, and leaves room for a few more.
func standing(places ...float64) *Judge {
	j := NewJudge(len(places)+3, wholeRun)
	for peer, x := range places {
		j.Spawn(peer, longAgo, walker(x, 0))
	}
	return j
}

func at(entity int, x float64) Replica { return Replica{entity, course.Vec{X: x}} }

// sample takes the views of peers 0, 1 and so on.
func sample(j *Judge, now time.Duration, lists ...[]Replica) {
	views := make([]View, len(lists))
	for peer, replicas := range lists {
		views[peer] = View{Peer: peer, At: now, Replicas: replicas}
	}
	j.Sample(now, slices.Values(views))
}

func checkThrough(j *Judge, from, until time.Duration) {
	for now := from; now <= until; now += step {
		j.Check(now)
	}
}

func expect(t *testing.T, j *Judge, m *Meter, want map[string]float64) {
	t.Helper()
	if m == nil {
		m = NewMeter(0, wholeRun)
	}
	measures := Report(j, m)
	for key, value := range want {
		i := slices.IndexFunc(measures, func(m Measure) bool { return m.Key == key })
		if i < 0 {
			t.Errorf("%s is not reported", key)
			continue
		}
		if got := measures[i].Value; math.IsNaN(got) != math.IsNaN(value) || math.Abs(got-value) > 1e-9 {
			t.Errorf("%s is %v, want %v", key, got, value)
		}
	}
}

func TestAwarenessAndErrorAreOverVisiblePairs(t *testing.T) {
	// 0 and 1 are exactly in range, as are 1 and 2 by a margin. 3 is alone.
	j := standing(0, 10, 14, 100)
	sample(j, second, []Replica{at(1, 10.5), at(2, 99)}, nil, []Replica{at(1, 8.5)}, nil)
	sample(j, 2*second, []Replica{at(1, 10)}, []Replica{at(0, 0), at(2, 14)}, nil, nil)
	sample(j, wholeRun.Until+1, nil, nil, nil, nil)
	expect(t, j, nil, map[string]float64{
		"awareness": 5.0 / 8, "full_awareness": 6.0 / 8, "missing_peak": 2, "surplus": 0, "visible_mean": 1,
		"error_mean": 2.0 / 5, "error_p99": 1.5, "first_view_p50_s": nothing,
	})
}

func TestAPairCountsOnceBothHaveBeenThereThreeSeconds(t *testing.T) {
	j := standing(0)
	j.Spawn(1, second, walker(5, 0))
	sample(j, 4*second-1, nil, nil)
	expect(t, j, nil, map[string]float64{"awareness": nothing, "full_awareness": 1})
	sample(j, 4*second, []Replica{at(1, 5)}, nil)
	expect(t, j, nil, map[string]float64{"awareness": 0.5, "full_awareness": 2.0 / 3})
}

func TestEachViewIsHeldToItsOwnInstant(t *testing.T) {
	j := standing(0, 0)
	j.Spawn(2, longAgo, walker(0, 1))
	j.Sample(second, slices.Values([]View{{Peer: 0, At: second, Replicas: []Replica{at(2, 1)}}, {Peer: 1, At: 2 * second, Replicas: []Replica{at(2, 2)}}}))
	expect(t, j, nil, map[string]float64{"error_mean": 0})
}

func TestNearIsTheSixteenNearest(t *testing.T) {
	places := []float64{0}
	var view []Replica
	for i := 1; i <= 20; i++ {
		// The farthest comes first, and each is off by its rank in distance.
		rank := float64(21 - i)
		places, view = append(places, rank/4), append(view, at(i, rank/4+rank))
	}
	j := standing(places...)
	sample(j, second, view)
	expect(t, j, nil, map[string]float64{"near_error_mean": 8.5, "error_mean": 10.5})
}

func TestSurplus(t *testing.T) {
	despawn := func(peer int) func(*Judge) { return func(j *Judge) { j.Despawn(peer, 0) } }
	crash := func(j *Judge) { j.Crash([]int{1}, 0) }
	for _, c := range []struct {
		name   string
		before func(*Judge)
		now    time.Duration
		listed int
		want   float64
	}{
		{"at 1.5 times the range", nil, 0, 1, 0},
		{"beyond it, wherever it is drawn", nil, 0, 2, 1},
		{"never spawned", nil, 0, Unknown, 1},
		{"just despawned", despawn(1), second, 1, 0},
		{"overdue after a despawn", despawn(1), second + 1, 1, 1},
		{"just crashed", crash, 8 * second, 1, 0},
		{"overdue after a crash", crash, 8*second + 1, 1, 1},
		{"listed by a node with no entity", despawn(0), 2 * second, 1, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := standing(0, 15, 15.1)
			if c.before != nil {
				c.before(j)
			}
			sample(j, c.now, []Replica{at(c.listed, 1)})
			expect(t, j, nil, map[string]float64{"surplus": c.want})
		})
	}
}

func TestPairsAcrossACutCountAgainFifteenSecondsAfterTheHeal(t *testing.T) {
	j := standing(0, 1, 50)
	j.Cut([]int{0})
	sample(j, 5*second, []Replica{at(2, 50)}, nil)
	j.Heal(10 * second)
	sample(j, 25*second-1, nil, nil)
	expect(t, j, nil, map[string]float64{"awareness": nothing, "surplus": nothing})
	sample(j, 25*second, []Replica{at(1, 1)}, nil)
	expect(t, j, nil, map[string]float64{"awareness": 0.5})
}

func TestAnEntityThatCameAfterTheHealIsOnNeitherSide(t *testing.T) {
	j := standing(0)
	j.Cut([]int{0})
	j.Heal(second)
	j.Spawn(1, 2*second, walker(1, 0))
	sample(j, 5*second, nil, nil)
	expect(t, j, nil, map[string]float64{"missing_peak": 2})
}

func TestFirstViewWaitsForThoseVisibleThenAndStill(t *testing.T) {
	j := standing(1)
	j.Spawn(1, longAgo, walker(9, 1))   // Leaves the view after a second.
	j.Spawn(2, longAgo, walker(-11, 1)) // Enters it after a second.
	j.Spawn(3, 0, walker(0, 0))
	checkThrough(j, 0, second/2)
	j.Appeared(3, 0)
	checkThrough(j, second/2+step, 2*second)
	expect(t, j, nil, map[string]float64{"first_view_p50_s": 1.05})
}

func TestFirstViewMayLackOneInAHundred(t *testing.T) {
	j := standing(make([]float64, 100)...)
	j.Spawn(100, 0, walker(0, 0))
	for entity := range 100 {
		j.Check(time.Duration(entity) * step)
		j.Appeared(100, entity)
	}
	expect(t, j, nil, map[string]float64{"first_view_p50_s": 99 * step.Seconds()})
}

func TestFirstViewsThatAreEmptyOrNeverFill(t *testing.T) {
	j := standing(0, 50)
	j.Spawn(2, 0, walker(500, 0))
	j.Spawn(3, 0, walker(1, 0))
	j.Despawn(3, second)
	j.Check(second)
	expect(t, j, nil, map[string]float64{"first_view_p99_s": nothing})
	j.Spawn(4, 2*second, walker(51, 0))
	j.Check(3 * second)
	if !j.Waiting() {
		t.Error("the judge does not wait for an open view")
	}
	expect(t, j, nil, map[string]float64{"first_view_p99_s": inf})
}

func TestFirstViewsAfterACrashAreReportedApart(t *testing.T) {
	j := standing(0, 50, 100)
	j.Crash([]int{2}, second)
	j.Spawn(3, 11*second, walker(1, 0))
	j.Spawn(4, 12*second, walker(51, 0))
	j.Appeared(3, 0)
	j.Check(13 * second)
	expect(t, j, nil, map[string]float64{"first_view_after_crash_max_s": 2, "first_view_p99_s": inf})
}

func TestRecoveryIsMeasuredFromTenSecondsAfterACrash(t *testing.T) {
	j := standing(0, 1, 2)
	j.Crash([]int{2}, second)
	sample(j, 11*second-1, nil, []Replica{at(0, 9)})
	sample(j, 11*second, []Replica{at(1, 1), at(2, 2)}, nil)
	sample(j, 12*second, []Replica{at(1, 4)}, []Replica{at(0, 0)})
	expect(t, j, nil, map[string]float64{
		"awareness_after_crash": 0.75, "awareness_after_crash_min": 0.5, "surplus_after_crash": 0.25,
		"error_mean_after_crash": 1, "error_mean_after_crash_max": 1.5,
	})
}

func TestSlowPeersHaveALongerGraceAndTheirOwnFigures(t *testing.T) {
	j, m := standing(), NewMeter(2, wholeRun)
	slow := walker(0, 0)
	slow.Slow, slow.Grace = true, 10*second
	j.Spawn(0, 0, walker(1, 0))
	j.Spawn(1, 0, slow)
	j.Spawn(2, 5*second, walker(2, 0))
	j.Appeared(1, 0)
	j.Check(7 * second)
	// The newcomer counts beside the first, and not yet beside the slow one.
	sample(j, 15*second-1, []Replica{at(1, 4), at(2, 2)}, []Replica{at(0, 2)}, []Replica{at(0, 3)})
	for peer, links := range []int{9, 4} {
		m.Join(peer, 0, Connection{Upstream: 1, Slow: peer == 1})
		reading := Reading{At: second}
		reading.Links = links
		m.Read(peer, reading)
	}
	expect(t, j, m, map[string]float64{
		"awareness": 1, "error_mean_of_slow": 4, "error_mean_of_rest": 1, "first_view_slow_p99_s": 7, "first_view_p50_s": inf,
		"links_peak": 9, "links_peak_slow": 4,
	})
}

func TestAwarenessDelayRunsFromBecomingVisible(t *testing.T) {
	meeting := func() *Judge {
		j := standing(0, -5) // Visible before the span, so never a delay.
		j.Spawn(2, longAgo, walker(12, -1))
		j.Appeared(2, 0)
		checkThrough(j, 0, 3*second-step)
		return j
	}
	j := meeting()
	j.Appeared(0, 2)
	j.Check(3 * second)
	expect(t, j, nil, map[string]float64{"awareness_delay_p99_s": 1})
	if median := j.delays.quantile(0.5); median != 0 {
		t.Errorf("one listed beforehand waited %v s", median)
	}

	j = meeting()
	j.Despawn(2, 3*second)
	j.Check(3 * second)
	expect(t, j, nil, map[string]float64{"awareness_delay_p99_s": inf})
}
