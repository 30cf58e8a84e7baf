package facade_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func TestReplicaVanishesInTimeAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(s *stage, b *game, bob *facade.Entity)
		limit  time.Duration
		reason facade.Reason
	}{
		"despawn":   {func(s *stage, _ *game, bob *facade.Entity) { s.must(bob.Despawn()) }, time.Second, facade.Despawned},
		"close":     {func(s *stage, b *game, _ *facade.Entity) { s.must(b.Close()) }, time.Second, facade.OwnerLeft},
		"teleport":  {func(s *stage, _ *game, bob *facade.Entity) { s.must(bob.Teleport("", at(5000, 0))) }, time.Second, facade.OutOfRange},
		"leap":      {func(s *stage, _ *game, bob *facade.Entity) { s.must(bob.Move(at(5000, 0))) }, time.Second, facade.OutOfRange},
		"crash":     {func(s *stage, b *game, _ *facade.Entity) { s.network.Crash(b.Node) }, 8 * time.Second, facade.OwnerLost},
		"partition": {func(s *stage, b *game, _ *facade.Entity) { s.network.Partition(b.Node) }, 8 * time.Second, facade.OwnerLost},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			a, _, b, bob := s.pair()
			c.end(s, b, bob)
			s.within(c.limit, "bob vanishes", func() bool { return !a.lists(bob) })
			s.run(10 * time.Second)
			if got := eventsOf[facade.Vanished](a); len(got) != 1 || got[0].Reason != c.reason || a.lists(bob) {
				t.Fatalf("got %+v, want one that is %v", got, c.reason)
			}
		})
	}
}

func TestReplicaVanishesInTimeWhenItsWatcherHearsAndIsNotHeard(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		a, alice, b, bob := s.pair()
		s.run(5 * time.Second)
		s.network.SetLink(a.Node, sim.LinkConfig{Upstream: 1})
		s.must(alice.Emit("call", nil, facade.Reliable))
		s.run(time.Second)
		// With no acknowledgement, the despawn stays behind these.
		for range 8 {
			s.must(bob.Emit("noise", make([]byte, 8000), facade.Reliable))
		}
		s.must(bob.Despawn())
		b.spawn(facade.EntityConfig{Interest: 100})
		s.run(4500 * time.Millisecond)
		s.network.Crash(b.Node) // So it does not say that it gives the link up.
		s.within(3500*time.Millisecond, "bob vanishes", func() bool { return !a.lists(bob) })
	})
}

// A party is eight players in sight of each other.
type party struct {
	games   []*game
	avatars []*facade.Entity
}

func (s *stage) party() party {
	var p party
	for i := range 8 {
		g := s.joinAs(keyed(byte(i)))
		p.games, p.avatars = append(p.games, g), append(p.avatars, g.spawn(facade.EntityConfig{Pose: at(float64(i), 0), Interest: 100}))
	}
	s.within(3*time.Second, "the party meets", p.agrees)
	return p
}

// agrees reports whether each lists just the others, as they are.
func (p party) agrees() bool {
	for i, g := range p.games {
		if countOf(g.Replicas()) != len(p.games)-1 {
			return false
		}
		for j, e := range p.avatars {
			if replica, _ := g.Replica(e.ID()); i != j && (g.errorOf(e) > 1e-6 || !sameProperties(replica, e.Replica())) {
				return false
			}
		}
	}
	return true
}

func (p party) change(s *stage) {
	for i, e := range p.avatars {
		s.must(e.Set("changed", []byte{1}))
		s.must(e.Move(at(float64(i), 20)))
	}
}

func TestPartyRecoversFromASleep(t *testing.T) {
	for _, d := range []time.Duration{2 * time.Second, 7 * time.Second, 40 * time.Second, 10 * time.Minute} {
		t.Run(d.String(), func(t *testing.T) {
			s := newStage(t)
			p := s.party()
			s.network.Freeze(p.games[0].Node, d)
			p.change(s)
			s.network.Advance(d)
			s.within(10*time.Second, "all agree", p.agrees)
		})
	}
}

func TestPartyRecoversFromAPartition(t *testing.T) {
	for _, side := range []int{1, 4} {
		for _, length := range []time.Duration{2 * time.Second, 7 * time.Second, 40 * time.Second, 5 * time.Minute} {
			t.Run(fmt.Sprint(side, " cut off for ", length), func(t *testing.T) {
				onSeeds(t, 0.01, func(s *stage) {
					p := s.party()
					var nodes []*facade.Node
					for _, g := range p.games[:side] {
						nodes = append(nodes, g.Node)
					}
					s.network.Partition(nodes...)
					p.change(s)
					s.network.Advance(length)
					s.network.Heal()
					s.within(15*time.Second, "all agree", p.agrees)
				})
			})
		}
	}
}

func TestPartyRecoversFromARestartWithoutTheSeed(t *testing.T) {
	for _, age := range []time.Duration{0, 5 * time.Second, 20 * time.Second} {
		t.Run(fmt.Sprint("after ", age), func(t *testing.T) {
			onSeeds(t, 0.01, func(s *stage) {
				p := s.party()
				s.run(age)
				s.network.Crash(s.seed.Node)
				s.network.Crash(p.games[3].Node)
				old := p.avatars[3].ID()
				p.games[3] = s.joinAs(keyed(3))
				p.avatars[3] = p.games[3].spawn(facade.EntityConfig{Interest: 100})
				s.within(10*time.Second, "all agree", p.agrees)
				if p.avatars[3].ID() == old {
					s.Fatal("an entity id was used again")
				}
			})
		})
	}
}

func TestStatusFollowsAPartition(t *testing.T) {
	s := newStage(t)
	s.player(0, 0)
	b, _ := s.player(10, 0)
	s.within(3*time.Second, "b is online", b.online)
	s.run(5 * time.Second)
	s.network.Partition(b.Node)
	s.within(20*time.Second, "b is offline", func() bool { return !b.online() })
	s.run(30 * time.Second)
	s.network.Heal()
	s.within(15*time.Second, "b is online again", b.online)
	got := eventsOf[facade.StatusChanged](b)
	if len(got) != 3 || got[2].Err != nil {
		t.Fatalf("got %v", got)
	}
	s.refused(got[1].Err, facade.ErrUnreachable)
}

func TestStatusNamesAConflictWithTheWorld(t *testing.T) {
	s := newStage(t)
	a, _ := s.player(0, 0)
	for kind, config := range map[error]facade.Config{facade.ErrVersion: {World: "test", Version: "2"}, facade.ErrInvalid: {World: "test", CellSize: 500}} {
		config.Seeds = []string{s.seed.Addr()}
		g := s.joinAs(config)
		stranger := g.spawn(facade.EntityConfig{Interest: 100})
		s.run(10 * time.Second)
		got := eventsOf[facade.StatusChanged](g)
		if len(got) != 1 || got[0].Online || a.lists(stranger) || countOf(g.Replicas()) > 0 {
			t.Fatalf("with %+v: %v, listed %v", config, got, a.lists(stranger))
		}
		s.refused(got[0].Err, kind)
	}
}
