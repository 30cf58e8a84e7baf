package facade_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// story gives the game's events and messages, each with the step that its sender's entity showed by then.
func (g *game) story() []string {
	var lines []string
	var step []byte
	for _, event := range g.events {
		switch e := event.(type) {
		case facade.Changed:
			step = e.Value
		case facade.Emitted:
			lines = append(lines, fmt.Sprintf("%s at %s", e.Name, e.Replica.Property("step")))
		case facade.Received:
			lines = append(lines, fmt.Sprintf("%s at %s", e.Name, step))
		case facade.Vanished:
			lines = append(lines, fmt.Sprintf("%v at %s", e.Reason, e.Replica.Property("step")))
		}
	}
	return lines
}

func TestSetEmitSendAndDespawnKeepTheirOrder(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		a, alice, b, bob := s.pair()
		s.network.SetLoss(0.15)
		var want []string
		for i := range 60 {
			name := fmt.Sprint(i)
			s.must(bob.Set("step", []byte(name)))
			switch i % 3 {
			case 0:
				s.must(bob.Emit(name, nil, facade.Reliable))
			case 1:
				s.must(b.Send(a.ID(), name, nil, facade.Reliable))
			default:
				s.must(b.SendEntity(alice.ID(), name, nil, facade.Reliable))
			}
			if want = append(want, name+" at "+name); i%4 == 0 {
				s.step()
			}
		}
		s.must(bob.Set("step", []byte("last")))
		s.must(bob.Despawn())
		s.within(5*time.Second, "bob vanishes", func() bool { return !a.lists(bob) })
		if got, want := a.story(), append(want, "despawned at last"); !slices.Equal(got, want) {
			s.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEventOfAnEntityJustTakenOverKeepsItsPlaceAmongItsOwnersOthers(t *testing.T) {
	s := newStage(t)
	watcher, giver, taker := s.heir(0, 0), s.heir(90, 0), s.heir(95, 0)
	ball := giver.ball(facade.EntityConfig{Pose: at(90, 0)}, taker, watcher)
	// There it stays listed, and its next owner does not send it unasked.
	s.must(ball.Move(at(119, 0)))
	s.run(5 * time.Second)
	s.network.SetLink(giver.Node, sim.LinkConfig{Delay: 300 * time.Millisecond})
	s.must(ball.Give(taker.ID()))
	s.within(5*time.Second, "it changes hands", func() bool { return taker.owns(ball.ID()) })
	taken, _ := taker.Entity(ball.ID())
	s.must(errors.Join(taken.Emit("kick", nil, facade.Reliable), taker.entity.Emit("cheer", nil, facade.Reliable)))
	s.run(5 * time.Second)
	if got := eventsOf[facade.Emitted](watcher.game); len(got) != 2 || got[0].Name != "kick" {
		t.Errorf("the watcher got %+v", got)
	}
}

func TestEventsDoNotWaitForAMessageThatWasUndelivered(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	sender, sleeper := c[0], c[1]
	s.network.Freeze(sleeper.Node, 10*time.Second)
	s.must(errors.Join(sender.Send(sleeper.ID(), "call", make([]byte, 60_000), facade.Reliable), sender.entity.Emit("wave", nil, facade.Reliable)))
	s.run(14 * time.Second)
	if len(eventsOf[facade.Undelivered](sender.game)) != 1 {
		t.Fatal("the message was not given up")
	}
	s.must(sender.entity.Emit("shout", nil, facade.Reliable))
	s.within(2*time.Second, "the sleeper hears the shout", func() bool {
		return slices.ContainsFunc(eventsOf[facade.Emitted](sleeper.game), func(e facade.Emitted) bool { return e.Name == "shout" })
	})
}

func TestUnreliableArrivesAtMostOnce(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	s.network.SetLoss(0.2)
	const count = 200
	for i := range count {
		s.must(bob.Emit(fmt.Sprint("event ", i), nil, facade.Unreliable))
		s.must(b.Send(a.ID(), fmt.Sprint("message ", i), nil, facade.Unreliable))
		s.step()
	}
	s.run(time.Second)
	got := slices.Sorted(slices.Values(a.story()))
	if all := len(got); len(slices.Compact(got)) != all || all < 2*count*0.65 || all > 2*count*0.95 {
		t.Fatalf("%d of %d arrived at 20%% loss, or some twice", all, 2*count)
	}
}

func TestLargestEventsAndMessagesArrive(t *testing.T) {
	s := newLossyStage(t, 0)
	a, alice, b, bob := s.pair()
	name := string(bytes.Repeat([]byte("n"), facade.MaxNameSize))
	for delivery, size := range []int{facade.Reliable: facade.MaxReliableSize, facade.Unreliable: facade.MaxUnreliableSize} {
		delivery, data := facade.Delivery(delivery), bytes.Repeat([]byte{7}, size+1)
		s.refused(bob.Emit(name, data, delivery), facade.ErrTooLarge)
		s.refused(b.Send(a.ID(), name, data, delivery), facade.ErrTooLarge)
		a.events, data = nil, data[:size]
		s.must(bob.Emit(name, data, delivery))
		s.must(b.SendEntity(alice.ID(), name, data, delivery))
		s.within(3*time.Second, "both arrive", func() bool { return len(a.events) == 2 })
		if !bytes.Equal(eventsOf[facade.Emitted](a)[0].Data, data) || !bytes.Equal(eventsOf[facade.Received](a)[0].Data, data) {
			t.Fatalf("%d bytes were changed on the way", size)
		}
	}
}

func TestBusySenderRecoversAndLosesNothing(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	data := make([]byte, 4000)
	var want []string
	for _, send := range []func(name string) error{
		func(name string) error { return bob.Emit(name, data, facade.Reliable) },
		func(name string) error { return b.Send(a.ID(), name, data, facade.Reliable) },
	} {
		accepted := func() bool {
			name := fmt.Sprint(len(want))
			s.must(bob.Set("step", []byte(name)))
			err := send(name)
			if errors.Is(err, facade.ErrBusy) {
				return false
			}
			s.must(err)
			want = append(want, name+" at "+name)
			return true
		}
		for accepted() {
			if len(want) > 10_000 {
				t.Fatal("the sender is never told to wait")
			}
		}
		s.within(5*time.Second, "the sender may go on", accepted)
	}
	s.must(bob.Set("step", []byte("last")))
	s.must(bob.Despawn())
	s.within(30*time.Second, "the backlog drains", func() bool { return !a.lists(bob) })
	if got, want := a.story(), append(want, "despawned at last"); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAgeIgnoresThePeersClocks(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		a, _, b, bob := s.pair()
		a.stalled, s.seed.stalled = true, true
		s.must(bob.Emit("shot", nil, facade.Unreliable))
		s.must(b.Send(a.ID(), "near", nil, facade.Reliable))
		s.must(b.Send(s.seed.ID(), "far", nil, facade.Reliable))
		s.run(time.Second - frame)
		a.stalled, s.seed.stalled = false, false
		s.step()
		for _, age := range []time.Duration{eventsOf[facade.Emitted](a)[0].Age, eventsOf[facade.Received](a)[0].Age, eventsOf[facade.Received](s.seed)[0].Age} {
			if (age - time.Second).Abs() > 30*time.Millisecond {
				s.Errorf("an age of 1s shows as %v, with clocks %v apart", age, a.Now().Sub(b.Now()))
			}
		}
	})
}
