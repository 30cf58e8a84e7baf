package facade_test

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestCrowdFollowsEveryoneOverFewLinks(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	c.mill()
	s.run(3 * time.Second)
	worst, unlinked := 0.0, 0
	for range 10 {
		s.run(450 * time.Millisecond)
		for _, p := range c {
			for _, other := range c.without(p) {
				worst = max(worst, p.errorOf(other.entity))
			}
		}
	}
	for i, p := range c {
		members := 0
		for _, b := range p.bundles() {
			members += b.Members
		}
		if members < len(c) || p.Stats().Rejected > 0 {
			t.Errorf("%d has %d members in bundles, and has rejected %d messages", i, members, p.Stats().Rejected)
		}
		unlinked += len(slices.DeleteFunc(c.without(p), func(other person) bool { return p.linked(other.game) }))
	}
	if pairs := len(c) * (len(c) - 1); worst > 1.5 || unlinked < pairs/2 {
		t.Errorf("the worst error is %.2f, and %d of %d pairs have no link", worst, unlinked, pairs)
	}
	s.wantNoFlicker(c)
}

func TestNobodyVanishesWhileACrowdMovesIntoBundles(t *testing.T) {
	s := newStage(t)
	c := s.gather(30, plaza)
	s.within(10*time.Second, "all list all, through bundles", func() bool { return c.bundled() && c.acquainted() })
	s.run(time.Minute)
	s.wantNoFlicker(c)
}

func TestNewcomersGetEveryMemberWhileBundlesChangeSource(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	for i := range 8 {
		gone := s.pick(c, "passes a bundle on", func(p person) bool { return p.passesOn() && !p.forwards() })
		c = append(s.crash(c, gone.game), s.person(facade.Config{Upstream: modestUpstream}, plaza(30+i)))
		s.run(1500 * time.Millisecond)
	}
	s.within(10*time.Second, "all list all, and none of the dead", func() bool {
		return c.acquainted() && !slices.ContainsFunc(c, func(p person) bool { return countOf(p.Replicas()) != len(c)-1 })
	})
	s.run(5 * time.Second)
	s.wantNoFlicker(c)
}

// count has a person set a property to the next number and then emit it, so many times a second. It returns the last.
func (p person) count(perSecond float64) *int {
	last, start := new(int), p.stage.elapsed.Seconds()
	p.scripts = append(p.scripts, func(seconds float64) {
		if float64(*last) < (seconds-start)*perSecond {
			*last++
			p.stage.must(p.entity.Set("count", []byte(strconv.Itoa(*last))))
			p.stage.must(p.entity.Emit("count", []byte(strconv.Itoa(*last)), facade.Reliable))
		}
	})
	return last
}

// wantCount checks that a game has heard each number once and in order, none of them before its property.
func (g *game) wantCount(of person, last int) {
	g.stage.Helper()
	set, emitted := 0, 0
	for _, event := range g.events {
		switch e := event.(type) {
		case facade.Changed:
			if n, _ := strconv.Atoi(string(e.Value)); e.Replica.ID == of.entity.ID() {
				if n <= set {
					g.stage.Fatalf("the property went from %d to %d", set, n)
				}
				set = n
			}
		case facade.Emitted:
			if n, _ := strconv.Atoi(string(e.Data)); e.Replica.ID == of.entity.ID() {
				if emitted++; n != emitted || n > set {
					g.stage.Fatalf("%v got event %d of %v in place of %d, with the property at %d", g.ID(), n, of.ID(), emitted, set)
				}
			}
		}
	}
	if set != last || emitted != last {
		g.stage.Fatalf("the property is %d and %d events have come, of %d", set, emitted, last)
	}
}

// wantCounted stops the speaker, and checks what the rest of the crowd has heard.
func (s *stage) wantCounted(c crowd, speaker person, last *int) {
	s.Helper()
	speaker.scripts = nil
	s.run(5 * time.Second)
	for _, p := range c.without(speaker) {
		p.wantCount(speaker, *last)
	}
}

func TestPropertiesAndEventsComeOnceAndInOrderThroughBundles(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	speaker := s.pick(c, "has few links", func(p person) bool { return p.Stats().Links < len(c)/3 })
	s.network.SetLoss(0.05)
	last := speaker.count(4)
	s.run(10 * time.Second)
	s.wantCounted(c, speaker, last)
	if links := speaker.Stats().Links; links > len(c)/2 {
		t.Errorf("the speaker has %d links, so bundles were not what carried it", links)
	}
}

func TestEventsSurviveTheCrashOfAPeerThatPassesThemOn(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	gone := s.pick(c, "passes a bundle on", func(p person) bool { return p.passesOn() && !p.forwards() })
	c = c.without(gone)
	speaker := s.pick(c, "does not forward", func(p person) bool { return !p.forwards() })
	last := speaker.count(4)
	s.run(2 * time.Second)
	s.network.Crash(gone.Node)
	s.run(8 * time.Second)
	s.wantCounted(c, speaker, last)
	s.wantNoFlicker(c)
}

func TestWalkingUpToSomeoneInACrowdAndAwayShowsNoSeam(t *testing.T) {
	const legSeconds = 15
	s := newStage(t)
	c := s.crowd()
	walker := s.pick(c, "has few links", func(p person) bool { return p.Stats().Links < len(c)/3 })
	from := walker.entity.Replica().Pose.Position
	target := s.pick(c, "is far from the walker", func(p person) bool {
		return !walker.linked(p.game) && distance(p.entity.Replica().Pose.Position, from) > 35
	})
	to := target.entity.Replica().Pose.Position
	crowd{target}.mill()
	s.run(3 * time.Second)
	far := walker.meanError(target.entity, 5*time.Second)

	shown, _ := walker.Replica(target.entity.ID())
	longestStep := 0.0
	walker.scripts = append(walker.scripts, func(float64) {
		next, _ := walker.Replica(target.entity.ID())
		longestStep, shown = max(longestStep, distance(next.Pose.Position, shown.Pose.Position)), next
	})
	walker.drive(walker.entity, func(seconds float64) facade.Pose {
		// It stays with the target for as long as each way takes.
		share := max(min(seconds/legSeconds, 1, 3-seconds/legSeconds), 0)
		return at(from.X+share*(to.X-from.X), from.Y+share*(to.Y-from.Y))
	})
	s.run((2*legSeconds - 5) * time.Second)
	near := walker.meanError(target.entity, 5*time.Second)
	s.run((legSeconds + 5) * time.Second)
	again := walker.meanError(target.entity, 5*time.Second)
	if near > 0.75*min(far, again) {
		t.Errorf("the error is %.2f from afar, %.2f close by and %.2f from afar again", far, near, again)
	}
	if stride := 1.5 * frame.Seconds(); longestStep > 3*stride {
		t.Errorf("the replica moved by %.2f in a frame, and its original by %.3f", longestStep, stride)
	}
	s.wantNoFlicker(c)
}

func TestEachInALongCrowdListsWhatItSeesAndNoMore(t *testing.T) {
	const spacing = 7
	s := newStage(t)
	c := s.gather(44, func(i int) facade.Pose { return at(spacing*float64(i), 0) })
	s.run(20 * time.Second)
	c.forget()
	if middle := c[17:27]; !middle.bundled() {
		t.Fatal("the middle of the strip is not in bundles")
	}
	for range 10 {
		s.run(time.Second)
		for i, p := range c {
			for j, other := range c {
				if away := spacing * math.Abs(float64(i-j)); i != j && (away <= 100 && !p.lists(other.entity) || away > 150 && p.lists(other.entity)) {
					t.Fatalf("%d lists %d, which is %g away: %v", i, j, away, p.lists(other.entity))
				}
			}
		}
	}
	s.wantNoFlicker(c)
}

func TestNobodyVanishesWhileALongCrowdForms(t *testing.T) {
	s := newStage(t)
	c := s.gather(44, func(i int) facade.Pose { return at(7*float64(i), 0) })
	s.within(30*time.Second, "its middle is in bundles", c[15:30].bundled)
	s.run(10 * time.Second)
	s.wantNoFlicker(c)
}
