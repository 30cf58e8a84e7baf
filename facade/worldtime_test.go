package facade_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func disagreement(games []*game) time.Duration {
	var times []time.Duration
	for _, g := range games {
		times = append(times, g.WorldTime())
	}
	return slices.Max(times) - slices.Min(times)
}

func (c crowd) games() (games []*game) {
	for _, p := range c {
		games = append(games, p.game)
	}
	return games
}

// neverGoesBack checks a game's world time in each frame from now on.
func (g *game) neverGoesBack() {
	var last time.Duration
	g.scripts = append(g.scripts, func(float64) {
		if now := g.WorldTime(); now < last {
			g.stage.Errorf("the world's time has gone back from %v to %v", last, now)
		} else {
			last = now
		}
	})
}

// scatter has groups of four come to places far apart, and the founder crash halfway through a stay. It returns the worst
// disagreement within a group and among all.
func (s *actionStage) scatter(peers int, stay time.Duration) (near, all time.Duration) {
	s.frame = 100 * time.Millisecond
	var c crowd
	for i := range peers {
		c = append(c, s.person(facade.Config{}, at(float64(i/4%16)*700+float64(i%4), float64(i/64)*700)))
		s.network.StepWallClock(c[i].Node, time.Duration(s.random.IntN(2000)-1000)*time.Hour)
		if c[i].neverGoesBack(); i%2 == 1 {
			s.step()
		}
	}
	s.run(10 * time.Second)
	measure := func() {
		for group := range slices.Chunk(c.games(), 4) {
			near = max(near, disagreement(group))
		}
		all = max(all, disagreement(c.games()))
		c.forget()
	}
	s.watch(stay/2, measure)
	s.network.Crash(s.seed.Node)
	s.watch(stay/2, measure)
	if off := c[0].WorldTime() - s.elapsed; off.Abs() > 100*time.Millisecond+s.elapsed/2000 {
		s.Errorf("the world's time is %v from the time since its founding", off)
	}
	return near, all
}

func measureWorldTime(b *testing.B, s *actionStage) {
	near, all := s.scatter(1000, 2*time.Minute)
	b.ReportMetric(near.Seconds()*1000, "neighbours-ms")
	b.ReportMetric(all.Seconds()*1000, "all-ms")
	_, all = actionStageOf(b, *actionSeed).scatter(40, time.Hour)
	b.ReportMetric(all.Seconds()*1000, "hour-ms")
}

func TestWorldTimeAgreesAndOutlivesTheFounder(t *testing.T) {
	if near, all := newActionStage(t).scatter(24, 6*time.Minute); near > 20*time.Millisecond || all > 40*time.Millisecond {
		t.Errorf("neighbours disagree by %v, and all by %v", near, all)
	}
}

func TestWorldTimeCatchesUpAfterASleep(t *testing.T) {
	s := newStage(t)
	c := s.meet(6)
	s.network.SetLink(c[1].Node, sim.LinkConfig{NAT: sim.Symmetric})
	for i, p := range c {
		p.neverGoesBack()
		s.network.Freeze(p.Node, time.Duration(i*i)*2*time.Second)
		s.run(time.Duration(i*i)*2*time.Second + 6*time.Second)
		if off := disagreement(append(c.games(), s.seed)); off > 30*time.Millisecond {
			t.Errorf("after sleep %d, they disagree by %v", i, off)
		}
	}
}
