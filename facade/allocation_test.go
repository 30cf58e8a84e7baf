package facade_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// It builds its own stage, since allocations cannot be counted in a parallel test.
func TestAFrameAllocatesNothing(t *testing.T) {
	s := &stage{TB: t, network: sim.NewNetwork(sim.NetworkConfig{Delay: frame})}
	a, alice, b, bob := s.pair()
	b.drive(bob, circle(10, 0, 5))
	hat := []byte("felt")
	s.must(bob.Set("hat", hat))
	s.run(time.Second)
	x, found := 0.0, 0
	for name, call := range map[string]func(){
		"Move":             func() { x++; s.must(alice.Move(at(x/10, 0))) },
		"an empty Poll":    func() { a.Poll() },
		"an unchanged Set": func() { s.must(bob.Set("hat", hat)) },
		"Replica":          func() { a.Replica(bob.ID()) },
		"Replicas": func() {
			for replica := range a.Replicas() {
				found += len(replica.Property("hat"))
			}
		},
	} {
		if count := testing.AllocsPerRun(100, call); count > 0 {
			t.Errorf("%s allocates %v times", name, count)
		}
	}
	if found == 0 || len(eventsOf[facade.Changed](a)) != 1 {
		t.Fatal("the pass had nothing to visit")
	}
}
