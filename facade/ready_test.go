package facade_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestReadyWaitsForAViewThatTakesLongToLoad(t *testing.T) {
	const walls = 300
	s := newStage(t)
	builder := s.join()
	var wall *facade.Entity
	for i := range walls {
		wall = builder.spawn(facade.EntityConfig{Scene: "castle", Pose: plaza(i), Properties: map[string][]byte{"mesh": make([]byte, 2000)}})
	}
	s.within(5*time.Second, "the castle is in the world", wall.Ready)
	g, visitor := s.player(0, 0)
	s.within(5*time.Second, "it is ready outside", visitor.Ready)
	s.must(visitor.Teleport("castle", at(0, 0)))
	s.within(15*time.Second, "it is ready inside", visitor.Ready)
	if listed := countOf(g.Replicas()); listed != walls || len(eventsOf[facade.ViewIncomplete](g)) > 0 {
		t.Errorf("it is ready with %d walls", listed)
	}
}

func TestTeleportWhileOfflineIsNotReadyAndTheGameIsTold(t *testing.T) {
	s := newStage(t)
	a, alice, _, bob := s.pair()
	s.within(5*time.Second, "it is ready at first", alice.Ready)
	s.network.Partition(a.Node)
	s.run(15 * time.Second)
	s.must(alice.Teleport("", at(5, 0)))
	s.run(12 * time.Second)
	if told := eventsOf[facade.ViewIncomplete](a); alice.Ready() || len(told) != 1 || told[0].ID != alice.ID() {
		t.Fatalf("ready is %v, and the game got %v", alice.Ready(), told)
	}
	s.network.Heal()
	s.within(20*time.Second, "it is ready", alice.Ready)
	if !a.lists(bob) {
		t.Error("it is ready without its neighbour")
	}
}

func TestReadyWaitsUntilASilentNeighbourIsKnownToBeDead(t *testing.T) {
	s := newStage(t)
	a, b := s.join(), s.join()
	b.spawn(facade.EntityConfig{Interest: 100})
	s.run(3 * time.Second)
	s.network.Crash(b.Node)
	alice := a.spawn(facade.EntityConfig{Interest: 100})
	s.run(3 * time.Second)
	if alice.Ready() {
		t.Fatal("it is ready while a neighbour may still answer")
	}
	s.within(25*time.Second, "it is ready once the neighbour is known to be dead", alice.Ready)
	for _, told := range eventsOf[facade.ViewIncomplete](a) {
		if !slices.Equal(told.Unreachable, []facade.PeerID{b.ID()}) {
			t.Errorf("the game got %v", told)
		}
	}
}
