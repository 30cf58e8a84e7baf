package facade_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// square is so many players who have met, the first in the middle and the last furthest out.
func (s *stage) square(size int) (c crowd) {
	for i := range size {
		c = append(c, s.person(facade.Config{}, plaza(i)))
		s.run(300 * time.Millisecond)
	}
	s.within(10*time.Second, "all have met", c.acquainted)
	s.run(5 * time.Second)
	c.forget()
	return c
}

func TestLargeMessagesHoldUpNoProperty(t *testing.T) {
	s := newStage(t)
	c := s.square(11)
	for _, p := range c[1:] {
		for range 4 {
			s.must(c[0].Send(p.ID(), "map", make([]byte, 50_000), facade.Reliable))
		}
	}
	s.run(time.Second)
	s.must(c[0].entity.Set("health", []byte("3")))
	s.within(time.Second, "all have the value", func() bool { return c[1:].show(c[0], "health", "3") })
}

func (c crowd) show(of person, name, value string) bool {
	for _, p := range c {
		if replica, _ := p.Replica(of.entity.ID()); string(replica.Property(name)) != value {
			return false
		}
	}
	return true
}

func TestShortOfUpstreamReliableEventsAndTheNearestGoFirst(t *testing.T) {
	s := newStage(t)
	c := s.square(31)
	speaker, frames := c[0], 0
	speaker.scripts = append(speaker.scripts, func(float64) {
		for range 2 + frames%2 {
			s.must(speaker.entity.Emit("voice", make([]byte, 60), facade.Unreliable))
		}
		if frames++; frames%10 == 0 {
			s.must(speaker.entity.Emit("shot", nil, facade.Reliable))
		}
	})
	s.run(10 * time.Second)
	for i, p := range c[1:] {
		voice := 0
		for _, event := range eventsOf[facade.Emitted](p.game) {
			if event.Name == "voice" {
				voice++
			} else if event.Age > 700*time.Millisecond {
				t.Errorf("a reliable event took %v to watcher %d", event.Age, i)
			}
		}
		if i < 5 && voice < 480 {
			t.Errorf("near watcher %d got %d of 500 unreliable events", i, voice)
		}
	}
}

func TestANodeTakesNoMoreEventsThanItsUpstreamCanSendInTime(t *testing.T) {
	s := newStage(t)
	watchers, speaker := s.square(12), s.person(facade.Config{Upstream: 16_000}, at(1, 1))
	s.run(5 * time.Second)
	accepted, frames := 0, 0
	s.watch(20*time.Second, func() {
		if frames++; frames%4 != 0 {
			return
		}
		if err := speaker.entity.Emit("noise", make([]byte, 500), facade.Reliable); err == nil {
			accepted++
		} else {
			s.refused(err, facade.ErrBusy)
		}
	})
	s.run(6 * time.Second)
	for i, p := range watchers {
		if got := eventsOf[facade.Emitted](p.game); len(got) != accepted || accepted < 25 {
			t.Errorf("watcher %d has %d of %d events", i, len(got), accepted)
		}
	}
}

func TestLatestValueWinsHoweverFastItIsSet(t *testing.T) {
	s := newStage(t)
	c := s.square(40)
	writer := c[20]
	writer.scripts = append(writer.scripts, func(float64) {
		for i := range 10 {
			s.must(writer.entity.Set(fmt.Sprint("slot", i), fmt.Appendf(nil, "%016d", s.elapsed.Milliseconds())))
		}
	})
	s.run(5 * time.Second)
	s.watch(5*time.Second, func() {
		for i, p := range c.without(writer) {
			replica, _ := p.Replica(writer.entity.ID())
			if at, _ := strconv.ParseInt(string(replica.Property("slot9")), 10, 64); s.elapsed.Milliseconds()-at > 1000 {
				t.Fatalf("watcher %d has a value that is %d ms old", i, s.elapsed.Milliseconds()-at)
			}
		}
	})
	s.wantNoFlicker(c)
}

func TestWatcherThatWasBrieflyCutOffMissesNoEvent(t *testing.T) {
	for _, cut := range []time.Duration{2 * time.Second, 5 * time.Second} {
		t.Run(cut.String(), func(t *testing.T) {
			s := newStage(t)
			c := s.square(2)
			last := c[0].count(5)
			s.run(time.Second)
			s.network.Freeze(c[1].Node, cut)
			s.run(cut + 3*time.Second)
			s.wantCounted(c, c[0], last)
		})
	}
}
