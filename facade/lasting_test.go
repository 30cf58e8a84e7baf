package facade_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/sim"
)

const (
	monsterName facade.Property[int] = "name"
	monsterAge  facade.Property[int] = "age"
)

// A herd is lasting monsters among some players, each of which runs those that it owns.
type herd struct {
	*stage
	players crowd
	ids     []facade.EntityID
	// Those that have been asleep or cut off, and so have had to lose sight of things.
	excused map[*game]bool
	// How often a watcher has lost a monster, or has been shown one anew.
	vanished, doubled int
}

func (s *stage) herd(players crowd, size int) *herd {
	h := &herd{stage: s, players: players, excused: map[*game]bool{}}
	for i := range size {
		e := players[0].spawn(facade.EntityConfig{Kind: "monster", Pose: plaza(i), Interest: 20, Lasting: true})
		s.must(monsterName.Set(e, i))
		h.ids = append(h.ids, e.ID())
	}
	for _, p := range players {
		p.every(100*time.Millisecond, func() bool { return h.runMonsters(p) })
	}
	s.within(15*time.Second, "all list the monsters", h.agreed)
	s.run(2 * time.Second)
	players.forget()
	return h
}

func (h *herd) runMonsters(p person) bool {
	if !slices.Contains(h.players, p) {
		return false
	}
	for e := range p.Entities() {
		if name, ok := monsterName.Get(e.Replica()); ok {
			pose := stroll(p.WorldTime().Seconds() + float64(name))
			pose.Position = pose.Position.Add(plaza(name).Position)
			h.must(e.Move(pose))
			h.must(monsterAge.Set(e, int(p.WorldTime()/(2*time.Second))))
		}
	}
	return true
}

// agreed reports whether each monster has one owner, and all other players list it under that one with its name and a recent age.
func (h *herd) agreed() bool {
	for i, id := range h.ids {
		owners := slices.DeleteFunc(slices.Clone(h.players), func(p person) bool { return !p.owns(id) })
		if len(owners) != 1 {
			return false
		}
		for _, p := range h.players.without(owners[0]) {
			replica, _ := p.Replica(id)
			name, named := monsterName.Get(replica)
			if age, _ := monsterAge.Get(replica); !named || name != i || replica.Owner != owners[0].ID() || age < int(p.WorldTime()/(2*time.Second))-2 {
				return false
			}
		}
	}
	return true
}

func (h *herd) keeper() person {
	return slices.MaxFunc(h.players, func(a, b person) int { return len(slices.Collect(a.Entities())) - len(slices.Collect(b.Entities())) })
}

// survive has the player with most monsters meet a fate, and waits until all agree again.
func (h *herd) survive(fate string) {
	h.Helper()
	p := h.keeper()
	switch h.excused[p.game] = true; fate {
	case "quit":
		h.players = h.players.without(p)
		h.must(p.Close())
	case "crash":
		h.players = h.crash(h.players, p.game)
	case "sleep":
		h.network.Freeze(p.Node, 12*time.Second)
		p.stalled = true
		h.run(12 * time.Second)
		p.stalled = false
	case "cut":
		h.network.Partition(p.Node)
		h.run(12 * time.Second)
		h.network.Heal()
	}
	h.within(20*time.Second, "all agree after a "+fate, h.agreed)
	h.run(2 * time.Second)
	h.count()
	clear(h.excused)
}

func (h *herd) count() {
	for _, p := range h.players {
		released := map[facade.EntityID]bool{}
		for _, event := range p.take() {
			switch event := event.(type) {
			case facade.Released:
				released[event.ID] = true
			case facade.Vanished:
				if event.Replica.Kind == "monster" && event.Reason != facade.Owned && !h.excused[p.game] {
					h.vanished++
				}
			case facade.Appeared:
				if event.Replica.Kind == "monster" && !released[event.Replica.ID] && !h.excused[p.game] {
					h.doubled++
				}
			}
		}
	}
}

func (h *herd) wantUnbroken() {
	h.Helper()
	if h.vanished+h.doubled > 0 {
		h.Errorf("monsters vanished %d times, and appeared anew %d times", h.vanished, h.doubled)
	}
}

func measureMonsters(b *testing.B, s *actionStage) {
	s.frame = frame
	h := s.herd(s.meet(24), 50)
	for i := range 20 {
		if h.survive([]string{"quit", "crash"}[i%2]); i%4 == 0 {
			h.survive([]string{"sleep", "cut"}[i/4%2])
		}
	}
	survivors := slices.DeleteFunc(slices.Clone(h.ids), func(id facade.EntityID) bool {
		return !slices.ContainsFunc(h.players, func(p person) bool { return p.owns(id) })
	})
	b.ReportMetric(float64(len(survivors)), "survivors")
	b.ReportMetric(float64(h.vanished), "vanished")
	b.ReportMetric(float64(h.doubled), "doubled")
}

func TestLastingEntitiesOutlastTheirOwners(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(8), 5)
	for _, fate := range []string{"quit", "crash", "sleep", "cut", "crash", "quit", "crash"} {
		h.survive(fate)
	}
	h.wantUnbroken()
}

func TestLastingEntitiesOutlastTheirOwnersInACrowd(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.crowd(), 2)
	for _, fate := range []string{"quit", "crash"} {
		h.survive(fate)
	}
	h.wantUnbroken()
}

func TestLastingEntitiesOutlastTheirOwnersBehindRoutersInAClosedWorld(t *testing.T) {
	s := newClosedStage(t, operator.Rules{})
	var c crowd
	for i, nat := range []sim.NAT{sim.PortRestricted, sim.Symmetric, sim.PortRestricted, sim.NoUDP} {
		c = append(c, s.guest(fmt.Sprint(i), plaza(i)))
		s.network.SetLink(c[i].Node, sim.LinkConfig{NAT: nat})
	}
	s.within(15*time.Second, "all list all", c.acquainted)
	h := s.herd(c, 3)
	h.survive("crash")
	h.survive("quit")
	h.wantUnbroken()
}

func TestLastingEntityOutlastsItsOwnerAndItsFirstHeirsAtOnce(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(5), 1)
	for range 2 {
		h.players = s.crash(h.players, h.players[1].game)
	}
	h.survive("crash")
	h.wantUnbroken()
}

func TestLastingEntityOutlastsAPartyThatQuitsTogether(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(8), 1)
	for range 5 {
		s.must(h.players[1].Close())
		h.players = h.players.without(h.players[1])
	}
	h.survive("quit")
	h.wantUnbroken()
}

func TestAnHeirThatWasAwayTakesNothing(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(3), 2)
	owner := h.players[0]
	s.network.Partition(h.players[1].Node)
	s.network.Freeze(h.players[2].Node, 5*time.Second)
	s.run(10 * time.Second)
	s.network.Heal()
	s.within(20*time.Second, "all agree", h.agreed)
	if lost := eventsOf[facade.Released](owner.game); len(lost) > 0 || len(eventsOf[facade.Acquired](h.players[1].game)) > 0 {
		t.Errorf("the owner has lost %v", lost)
	}
}

func TestHeirsThatWereOutOfTouchUndoNothing(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(7), 12)
	owner := h.players[0]
	for i, away := range []time.Duration{2500, 3000, 3500, 4000, 4500, 5000, 5500, 11_000, 11_000} {
		away *= time.Millisecond
		doomed, _ := owner.Entity(h.ids[len(h.ids)-1])
		switch h.ids = h.ids[:len(h.ids)-1]; i {
		case 7:
			s.network.Partition(h.players[1].Node, h.players[2].Node)
		case 8:
			s.network.Freeze(h.players[1].Node, away)
		default:
			s.network.Partition(h.players[1+i%3].Node)
		}
		s.run(time.Second)
		s.must(doomed.Despawn())
		s.run(away - time.Second)
		s.network.Heal()
		s.run(15 * time.Second)
		if len(eventsOf[facade.Released](owner.game)) > 0 || slices.ContainsFunc(h.players, func(p person) bool { return p.owns(doomed.ID()) }) {
			t.Fatalf("after absence %d, of %v, a monster has changed hands", i, away)
		}
	}
}

func TestLastingEntityOutlastsAClaimantThatCrashesAtOnce(t *testing.T) {
	s := newStage(t)
	s.frame = 10 * time.Millisecond
	c := s.meet(10)
	ball := c[0].spawn(facade.EntityConfig{Lasting: true, StaysClaimable: true})
	for lives := 60 * time.Millisecond; lives < 250*time.Millisecond; lives += 40 * time.Millisecond {
		s.run(8 * time.Second)
		claimant := s.pick(c, "lacks the ball", func(p person) bool { return !p.owns(ball.ID()) })
		s.must(claimant.Claim(ball.ID()))
		s.run(lives)
		c = s.crash(c, claimant.game)
		s.run(8 * time.Second)
		if owners := slices.DeleteFunc(slices.Clone(c), func(p person) bool { return !p.owns(ball.ID()) }); len(owners) != 1 {
			t.Fatalf("after a crash %v into a claim, it has %d owners", lives, len(owners))
		}
	}
}

func TestLastingEntityKeepsItsBlobsAndPrivateProperties(t *testing.T) {
	s := newStage(t)
	c := s.meet(7)
	chest := c[0].spawn(facade.EntityConfig{Lasting: true})
	s.must(chest.SetFor([]facade.PeerID{c[5].ID(), c[6].ID()}, "inventory", []byte("gold")))
	s.must(chest.SetBlob("map", noise(50_000, 1)))
	s.run(5 * time.Second)
	c = s.crash(c, c[0].game)
	s.run(6 * time.Second)
	heir := s.pick(c, "inherits", func(p person) bool { return p.owns(chest.ID()) })
	own, _ := heir.Entity(chest.ID())
	s.must(own.SetBlob("key", noise(50_000, 2)))
	s.must(heir.Close())
	s.run(5 * time.Second)
	c = c.without(heir)
	own, _ = s.pick(c, "inherits again", func(p person) bool { return p.owns(chest.ID()) }).Entity(chest.ID())
	s.must(errors.Join(c[0].Fetch(chest.ID(), "map"), c[0].Fetch(chest.ID(), "key")))
	s.run(5 * time.Second)
	if got := eventsOf[facade.Fetched](c[0].game); len(got) != 2 || len(got[0].Data)+len(got[1].Data) != 100_000 || string(own.Replica().Property("inventory")) != "gold" {
		t.Errorf("%d fetches have ended, and its inventory is %q", len(got), own.Replica().Property("inventory"))
	}
}

func TestAnOwnerThatWakesLearnsThatItsMonsterIsDead(t *testing.T) {
	s := newStage(t)
	h := s.herd(s.meet(3), 1)
	sleeper := h.players[0]
	s.network.Freeze(sleeper.Node, time.Minute)
	s.run(6 * time.Second)
	h.players = h.players.without(sleeper)
	monster, _ := h.keeper().Entity(h.ids[0])
	s.must(monster.Despawn())
	s.run(time.Minute + 20*time.Second)
	for _, p := range append(h.players, sleeper) {
		if p.owns(h.ids[0]) || p.lists(monster) {
			t.Error("the monster is back")
		}
	}
}

func TestLastingEntityEndsWhenItIsDespawnedOrNobodySeesIt(t *testing.T) {
	s := newStage(t)
	a, _, b, _ := s.pair()
	killed, left := a.spawn(facade.EntityConfig{Lasting: true}), a.spawn(facade.EntityConfig{Lasting: true})
	s.run(2 * time.Second)
	s.must(killed.Despawn())
	s.must(left.Teleport("", at(900, 0)))
	s.run(time.Second)
	s.network.Crash(a.Node)
	s.run(10 * time.Second)
	if got := eventsOf[facade.Acquired](b); len(got) > 0 {
		t.Errorf("the watcher has got %v", got)
	}
	_, err := b.Spawn(facade.EntityConfig{Lasting: true, Hidden: true})
	s.refused(err, facade.ErrInvalid)
}

func TestASpectatorInheritsOnlyIfNoPlayerCan(t *testing.T) {
	s := newStage(t)
	a, _, b, _ := s.pair()
	camera := s.join()
	camera.spawn(facade.EntityConfig{Hidden: true, Interest: 50})
	ball := a.spawn(facade.EntityConfig{Lasting: true, StaysClaimable: true, Weight: 3})
	s.run(3 * time.Second)
	s.must(a.Close())
	s.within(time.Second, "the player inherits", func() bool { return b.owns(ball.ID()) })
	s.run(time.Second)
	s.must(b.Close())
	s.within(time.Second, "the spectator inherits", func() bool { return camera.owns(ball.ID()) })
	late, _ := s.player(0, 0)
	s.within(5*time.Second, "a latecomer lists it", func() bool { return late.lists(ball) })
	s.must(late.Claim(ball.ID()))
	s.within(2*time.Second, "it is still claimable", func() bool { return late.owns(ball.ID()) })
}
