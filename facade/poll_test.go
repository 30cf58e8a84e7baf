package facade_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestPendingSignalsJustWhenPollHasSomething(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	a.stalled = true
	b.drive(bob, circle(10, 0, 5))
	for name, cause := range map[string]func() error{
		"a change":        func() error { return bob.Set("hat", []byte("felt")) },
		"a message":       func() error { return b.Send(a.ID(), "hello", nil, facade.Reliable) },
		"its own message": func() error { return a.Send(a.ID(), "hello", nil, facade.Reliable) },
	} {
		if s.run(time.Second); len(a.Pending()) > 0 {
			t.Fatal("mere movement is signalled")
		}
		s.must(cause())
		s.within(time.Second, name+" is signalled", func() bool { return len(a.Pending()) > 0 })
		if events := a.Poll(); len(events) != 1 {
			t.Fatalf("%s gave %v", name, events)
		}
	}
}

func TestStalledGameCountsWhatItMissedAndCatchesUp(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	doomed := b.spawn(facade.EntityConfig{})
	s.run(time.Second)
	a.stalled, a.events = true, nil
	const flood, mostKept = 1000, 32 << 20
	data := make([]byte, facade.MaxReliableSize)
	for range flood {
		s.must(a.Send(a.ID(), "flood", data, facade.Reliable))
	}
	s.must(bob.Set("hat", []byte("felt")))
	s.must(bob.Emit("shot", nil, facade.Reliable))
	s.must(doomed.Despawn())
	fleeting, lasting := b.spawn(facade.EntityConfig{}), b.spawn(facade.EntityConfig{})
	s.run(time.Second)
	s.must(fleeting.Despawn())
	s.must(lasting.Set("lit", []byte{1}))
	s.run(time.Minute)
	a.events = a.Poll()
	kept, missed := len(eventsOf[facade.Received](a)), eventsOf[facade.Missed](a)
	if kept*len(data) > mostKept || len(missed) != 1 || kept+missed[0].Count != flood+1 {
		t.Fatalf("of %d events, %d were kept and %v missed", flood+1, kept, missed)
	}
	appeared, vanished, changed := eventsOf[facade.Appeared](a), eventsOf[facade.Vanished](a), eventsOf[facade.Changed](a)
	if len(appeared) != 1 || !sameProperties(appeared[0].Replica, lasting.Replica()) || len(changed) != 1 ||
		len(vanished) != 1 || vanished[0].Replica.ID != doomed.ID() || vanished[0].Reason != facade.Despawned {
		t.Fatalf("got %+v, %+v and %+v", appeared, vanished, changed)
	}
	if countOf(a.Replicas()) != 2 || !a.lists(lasting) || string(a.hatOf(bob)) != "felt" {
		t.Fatal("the view is not that of the present")
	}
}

// useEverything makes each kind of call on a node, as a game might for one replica.
func useEverything(node *facade.Node, own *facade.Entity, other facade.Replica) error {
	spark, err := node.Spawn(facade.EntityConfig{Pose: other.Pose})
	if err != nil {
		return err
	}
	node.Poll()
	node.Replica(other.ID)
	node.Entity(own.ID())
	return errors.Join(
		own.Set("state", fmt.Append(nil, node.Stats(), node.Addr(), own.Ready(), countOf(own.Sees()), len(other.Property("state")))),
		own.MoveAt(own.Replica().Pose, node.Now()), own.SetInterest(90), own.Emit("shot", nil, facade.Unreliable),
		node.SendEntity(other.ID, "hit", nil, facade.Reliable), spark.Teleport("cave", at(0, 0)), spark.Despawn(),
	)
}

func TestEveryCallIsSafeInsideALoopOverReplicas(t *testing.T) {
	s := newStage(t)
	p := s.party()
	g, own := p.games[0], p.avatars[0]
	for other := range g.Replicas() {
		s.must(useEverything(g.Node, own, other))
	}
	for other := range own.Sees() {
		s.must(useEverything(g.Node, own, other))
	}
	s.run(time.Second)
	for _, other := range p.games[1:] {
		if hits := len(eventsOf[facade.Received](other)); hits != 2 {
			t.Errorf("two passes visited a replica %d times", hits)
		}
	}
	for range g.Replicas() {
		s.must(g.Close())
	}
}

func TestEveryCallIsSafeFromManyGoroutines(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	var group sync.WaitGroup
	for range 3 {
		for g, own := range map[*game]*facade.Entity{a: alice, b: bob} {
			group.Go(func() {
				for range 40 {
					for other := range g.Replicas() {
						if other.Kind != "player" {
							continue
						}
						if err := useEverything(g.Node, own, other); err != nil {
							t.Error(err)
						}
					}
					s.network.Advance(10 * time.Millisecond)
				}
			})
		}
	}
	group.Wait()
	s.within(3*time.Second, "both agree", party{[]*game{a, b}, []*facade.Entity{alice, bob}}.agrees)
	for range 3 {
		group.Go(func() {
			if err := a.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	s.run(time.Second)
	group.Wait()
}
