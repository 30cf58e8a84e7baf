package facade_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func noise(size int, kind byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{kind}).Read(data)
	return data
}

// fetches has a game fetch each blob that it hears of, and returns what it has got last.
func (g *game) fetches(ages *[]time.Duration) (got *[]byte) {
	got = new([]byte)
	g.scripts = append(g.scripts, func(float64) {
		for _, event := range g.take() {
			switch event := event.(type) {
			case facade.Changed:
				if _, ok := event.Replica.Blob(event.Name); ok {
					g.stage.must(g.Fetch(event.Replica.ID, event.Name))
				}
			case facade.Fetched:
				g.stage.must(event.Err)
				*got = event.Data
			case facade.Emitted:
				*ages = append(*ages, event.Age)
			}
		}
	})
	return got
}

// spread has the first of a crowd set a blob while it emits ten events a second. It returns how long the others take to fetch that,
// the events' ages, and the copies that the owner has sent.
func (s *stage) spread(c crowd, size int, limit time.Duration) (took time.Duration, ages []time.Duration, copies float64) {
	s.Helper()
	owner, data, start := c[0], noise(size, 1), s.elapsed
	var got []*[]byte
	for _, p := range c[1:] {
		got = append(got, p.fetches(&ages))
	}
	owner.every(100*time.Millisecond, func() bool { return owner.entity.Emit("shot", []byte("bang"), facade.Reliable) == nil })
	before := owner.Stats().ByClass.Forwarding
	s.must(owner.entity.SetBlob("avatar", data))
	s.within(limit, "all have the blob", func() bool { return !slices.ContainsFunc(got, func(each *[]byte) bool { return *each == nil }) })
	if slices.ContainsFunc(got, func(each *[]byte) bool { return !bytes.Equal(*each, data) }) {
		s.Error("one has other bytes")
	}
	return s.elapsed - start, ages, float64(owner.Stats().ByClass.Forwarding-before) / float64(size)
}

func measureBlob(b *testing.B, s *actionStage) {
	took, ages, copies := s.spread(s.meet(31), 1<<20, 5*time.Minute)
	b.ReportMetric(took.Seconds(), "last-s")
	b.ReportMetric(percentile(ages, 0.99).Seconds()*1000, "event-p99-ms")
	b.ReportMetric(copies, "owner-copies")
}

func TestNeighboursPassABlobOnAndEventsPassIt(t *testing.T) {
	s := newActionStage(t)
	if _, ages, copies := s.spread(s.meet(11), 300<<10, 15*time.Second); copies > 4 || percentile(ages, 0.95) > 250*time.Millisecond {
		t.Errorf("the owner has sent %.1f copies, and events took %v", copies, percentile(ages, 0.95))
	}
}

func TestABlobSpreadsInACrowd(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	s.spread(c, 40<<10, time.Minute)
	s.wantNoFlicker(c)
}

func TestBlobsComeThroughRelaysAreReplacedAndChangeHands(t *testing.T) {
	s := newStage(t)
	a, b, bob := s.pairBehind(sim.Symmetric, sim.Symmetric)
	got := a.fetches(new([]time.Duration))
	for kind, size := range []int{0, 1, 8 << 10, 50_001} {
		s.must(bob.SetBlob("avatar", noise(100<<10, 9)))
		s.run(200 * time.Millisecond)
		data := noise(size, byte(kind))
		s.must(bob.SetBlob("avatar", data))
		s.within(20*time.Second, "the last blob comes", func() bool { return *got != nil && bytes.Equal(*got, data) })
	}

	heir := s.heir(0, 0)
	s.run(2 * time.Second)
	s.must(a.Close())
	s.must(bob.Give(heir.ID()))
	s.run(10 * time.Second)
	s.must(b.Close())
	late, _ := s.player(0, 0)
	s.within(5*time.Second, "a latecomer lists it", func() bool { return late.lists(bob) })
	s.must(late.Fetch(bob.ID(), "avatar"))
	s.within(10*time.Second, "the new owner gives the blob", func() bool { return len(eventsOf[facade.Fetched](late)) > 0 })
	if fetched := eventsOf[facade.Fetched](late)[0]; fetched.Err != nil || !bytes.Equal(fetched.Data, noise(50_001, 3)) {
		t.Errorf("it has fetched %d bytes: %v", len(fetched.Data), fetched.Err)
	}
}

func TestBlobsThatCannotBeHadAreErrors(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	s.refused(bob.SetBlob("avatar", make([]byte, facade.MaxBlobSize+1)), facade.ErrTooLarge)
	s.must(bob.Set("hat", []byte("no blob")))
	s.must(bob.SetBlob("avatar", noise(1<<20, 1)))
	s.run(time.Second)
	s.refused(a.Fetch(bob.ID(), "hat"), facade.ErrNotFound)
	s.refused(a.Fetch(alice.ID(), "avatar"), facade.ErrNotFound)
	s.refused(s.seed.Fetch(bob.ID(), "avatar"), facade.ErrNotFound)
	s.refused(a.Fetch(facade.EntityID{}, "avatar"), facade.ErrInvalid)
	s.must(a.Fetch(bob.ID(), "avatar"))
	s.must(a.Fetch(bob.ID(), "avatar"))
	s.run(time.Second)
	s.network.Crash(b.Node)
	s.run(25 * time.Second)
	if got := eventsOf[facade.Fetched](a); len(got) != 1 || got[0].Data != nil {
		t.Fatalf("the fetch has ended %d times", len(got))
	}
	s.refused(eventsOf[facade.Fetched](a)[0].Err, facade.ErrUnreachable)

	// The part that has come is no reason to keep less than the whole.
	s.must(alice.SetBlob("avatar", noise(1<<20, 1)))
	s.must(a.Fetch(alice.ID(), "avatar"))
	if s.step(); !bytes.Equal(eventsOf[facade.Fetched](a)[1].Data, noise(1<<20, 1)) {
		t.Error("its own blob is not whole")
	}
}

func TestAnHeirFetchesMoreBlobsThanItCanAtOnce(t *testing.T) {
	s := newStage(t)
	a, b, _ := s.trio()
	chest := a.spawn(facade.EntityConfig{})
	for i := range facade.MaxFetches + 10 {
		s.must(chest.SetBlob(fmt.Sprint(i), noise(100, byte(i))))
	}
	s.must(chest.Give(b.ID()))
	s.run(10 * time.Second)
	s.must(a.Close())
	for i := range facade.MaxFetches + 10 {
		s.must(b.Fetch(chest.ID(), fmt.Sprint(i)))
	}
	if s.step(); len(eventsOf[facade.Fetched](b.game)) != facade.MaxFetches+10 {
		t.Errorf("it has %d", len(eventsOf[facade.Fetched](b.game)))
	}
}
