package facade_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// heir joins a player that accepts gifts.
func (s *stage) heir(x, y float64) person {
	return s.person(facade.Config{AcceptGifts: true}, at(x, y))
}

// trio is three such players who have met.
func (s *stage) trio() (a, b, c person) {
	s.Helper()
	all := crowd{s.heir(0, 0), s.heir(10, 0), s.heir(0, 10)}
	s.within(4*time.Second, "the three meet", all.acquainted)
	return all[0], all[1], all[2]
}

// ball spawns an entity, and waits until some games list it.
func (g *game) ball(config facade.EntityConfig, watchers ...person) *facade.Entity {
	g.stage.Helper()
	config.Kind, config.Properties = "ball", map[string][]byte{"colour": []byte("red")}
	ball := g.spawn(config)
	g.stage.within(6*time.Second, "all list the ball", func() bool {
		return !slices.ContainsFunc(watchers, func(p person) bool { return p.game != g && !p.lists(ball) })
	})
	crowd(watchers).forget()
	return ball
}

func (g *game) owns(id facade.EntityID) bool {
	_, ok := g.Entity(id)
	return ok
}

func (s *stage) ownersOf(id facade.EntityID) []*game {
	return slices.DeleteFunc(slices.Clone(s.games), func(g *game) bool { return !g.owns(id) })
}

// steer has whoever owns an entity move it along a path.
func (s *stage) steer(id facade.EntityID, path func(seconds float64) facade.Pose) {
	for _, g := range s.games {
		g.scripts = append(g.scripts, func(seconds float64) {
			if e, ok := g.Entity(id); ok {
				s.must(e.Move(path(seconds)))
			}
		})
	}
}

// followClosely checks in each frame that an entity has at most one owner, and that each watcher draws it within a
// longest step of where it did before.
func (s *stage) followClosely(id facade.EntityID, longestStep float64, watchers ...person) func() {
	last := map[*game]facade.Vec{}
	return func() {
		s.Helper()
		if owners := s.ownersOf(id); len(owners) > 1 {
			s.Fatalf("at %v the entity has %d owners", s.elapsed, len(owners))
		}
		for i, p := range watchers {
			replica, listed := p.Replica(id)
			if own, ok := p.Entity(id); ok {
				replica = own.Replica()
			} else if !listed {
				s.Fatalf("at %v watcher %d has lost the entity", s.elapsed, i)
			}
			if before, ok := last[p.game]; ok && distance(before, replica.Pose.Position) > longestStep {
				s.Fatalf("at %v watcher %d saw a jump of %.2f", s.elapsed, i, distance(before, replica.Pose.Position))
			}
			last[p.game] = replica.Pose.Position
		}
	}
}

func (g *game) failure() error {
	g.stage.Helper()
	g.stage.within(30*time.Second, "the hand-over fails", func() bool { return len(eventsOf[facade.HandOverFailed](g)) > 0 })
	err := eventsOf[facade.HandOverFailed](g)[0].Err
	g.events = nil
	return err
}

func TestGivenEntityNeitherVanishesNorJumps(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	ball := a.ball(facade.EntityConfig{}, b, c)
	id := ball.ID()
	s.steer(id, circle(0, 0, 20))
	s.run(2 * time.Second)
	check := s.followClosely(id, 1, a, b, c)
	s.must(ball.Give(b.ID()))
	s.watch(15*time.Second, check)

	s.refused(ball.Move(at(0, 0)), facade.ErrNotOwner)
	acquired, released, changed := eventsOf[facade.Acquired](b.game), eventsOf[facade.Released](a.game), eventsOf[facade.OwnerChanged](c.game)
	switch {
	case len(acquired) != 1 || acquired[0].From != a.ID() || acquired[0].Entity.ID() != id:
		t.Fatalf("the heir got %v", b.events)
	case len(released) != 1 || released[0] != facade.Released{ID: id, To: b.ID()}:
		t.Fatalf("the giver got %v", a.events)
	case len(c.events) != 1 || len(changed) != 1 || changed[0].From != a.ID() || changed[0].Replica.Owner != b.ID():
		t.Fatalf("the watcher got %v", c.events)
	}
	got := acquired[0].Entity
	s.must(got.Set("size", []byte("5")))
	s.must(got.Emit("bounce", nil, facade.Reliable))
	s.must(c.SendEntity(id, "kick", nil, facade.Reliable))
	s.within(time.Second, "the new owner is heard, and hears", func() bool {
		replica, _ := c.Replica(id)
		return string(replica.Property("colour"))+string(replica.Property("size")) == "red5" &&
			len(eventsOf[facade.Emitted](a.game)) == 1 && len(eventsOf[facade.Received](b.game)) == 1
	})
	s.must(got.Despawn())
	s.within(time.Second, "it vanishes", func() bool { return !a.lists(ball) && !c.lists(ball) })
}

func TestEntityIsPassedRoundAndRound(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Second} {
		t.Run(fmt.Sprint(pause), func(t *testing.T) {
			s := newLossyStage(t, 0.03)
			a, b, c := s.trio()
			ring, watcher := crowd{a, b, c}, s.heir(5, 5)
			id := a.ball(facade.EntityConfig{}, b, c, watcher).ID()
			s.steer(id, circle(0, 0, 20))
			s.run(2 * time.Second)
			check := s.followClosely(id, 2, a, b, c, watcher)
			for turn := range 12 {
				from, to := ring[turn%3], ring[(turn+1)%3]
				ball, _ := from.Entity(id)
				s.must(ball.Set("turn", fmt.Append(nil, turn)))
				s.must(ball.Give(to.ID()))
				s.step()
				s.within(3*time.Second, "the next has it", func() bool { check(); return to.owns(id) })
				s.watch(pause, check)
			}
			s.watch(15*time.Second, check)
			if replica, _ := watcher.Replica(id); replica.Owner != a.ID() || string(replica.Property("turn")) != "11" {
				t.Fatalf("the watcher has turn %q, of owner %v", replica.Property("turn"), replica.Owner)
			}
		})
	}
}

func TestOneOfSeveralClaimsWins(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	ball := a.ball(facade.EntityConfig{}, b, c)
	s.must(b.Claim(ball.ID()))
	s.refused(b.failure(), facade.ErrRefused)

	s.must(ball.SetClaimable(true))
	s.must(b.Claim(ball.ID()))
	s.must(c.Claim(ball.ID()))
	s.watch(3*time.Second, s.followClosely(ball.ID(), 0.1, a, b, c))
	winner, loser := b, c
	if c.owns(ball.ID()) {
		winner, loser = c, b
	}
	if len(eventsOf[facade.Acquired](winner.game)) != 1 || len(eventsOf[facade.HandOverFailed](loser.game)) != 1 {
		t.Fatalf("the claimants got %v and %v", winner.events, loser.events)
	}
}

func TestEntityStaysWithItsOwnerIfNobodyTakesIt(t *testing.T) {
	s := newStage(t)
	a, _, c := s.trio()
	unwilling := s.person(facade.Config{}, at(3, 3))
	id := a.ball(facade.EntityConfig{}, c, unwilling).ID()
	check := s.followClosely(id, 0.1, a, c)
	for _, attempt := range []struct {
		to   facade.PeerID
		want error
	}{{unwilling.ID(), facade.ErrRefused}, {facade.PeerID{1}, facade.ErrUnreachable}} {
		ball, _ := a.Entity(id)
		s.must(ball.Give(attempt.to))
		s.watch(15*time.Second, check)
		if s.refused(a.failure(), attempt.want); !a.owns(id) {
			t.Fatal("the entity has not come back")
		}
	}
	ball, _ := a.Entity(id)
	s.refused(ball.Give(a.ID()), facade.ErrInvalid)
	s.refused(ball.Give(facade.PeerID{}), facade.ErrInvalid)
	s.refused(a.Claim(id), facade.ErrInvalid)
	s.refused(a.Claim(facade.EntityID{}), facade.ErrInvalid)
}

func TestEntityStaysIfItsHeirHasCrashed(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	ball := a.ball(facade.EntityConfig{}, b, c)
	s.network.Crash(b.Node)
	s.must(ball.Give(b.ID()))
	s.watch(20*time.Second, s.followClosely(ball.ID(), 0.1, a, c))
	if s.refused(a.failure(), facade.ErrUnreachable); !a.owns(ball.ID()) {
		t.Fatal("the entity has not come back")
	}
}

func TestEntityOutlastsACreatorThatGivesItAwayAndLeaves(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	ball := a.ball(facade.EntityConfig{}, b, c)
	id := ball.ID()
	s.must(ball.Give(b.ID()))
	s.must(a.Close())
	check := s.followClosely(id, 0.1, b, c)
	s.watch(10*time.Second, check)
	inherited, ok := b.Entity(id)
	if !ok {
		t.Fatalf("the heir got %v", b.events)
	}
	s.must(inherited.Give(c.ID()))
	if s.watch(time.Second, check); !c.owns(id) {
		t.Fatalf("the heir cannot hand it on, and got %v", b.events)
	}
	late := s.heir(1, 1)
	s.within(3*time.Second, "a newcomer lists it", func() bool { return late.lists(ball) })
}

func TestEntityIsGivenToAPeerThatIsFarAway(t *testing.T) {
	s := newStage(t)
	a, _, c := s.trio()
	far := s.heir(50_000, 0)
	ball := a.ball(facade.EntityConfig{}, c)
	s.run(20 * time.Second)
	s.must(ball.Give(far.ID()))
	s.watch(20*time.Second, s.followClosely(ball.ID(), 0.1, a, c))
	if replica, _ := c.Replica(ball.ID()); replica.Owner != far.ID() {
		t.Fatalf("the owner is %v, and the giver got %v", replica.Owner, a.events)
	}
}

func TestHandOverInACrowdIsSeamless(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	giver, taker := c[3], c[25]
	id := giver.ball(facade.EntityConfig{Claimable: true}, c...).ID()
	s.steer(id, stroll)
	s.run(15 * time.Second)
	s.must(taker.Claim(id))
	s.watch(30*time.Second, s.followClosely(id, 1, c...))
	for i, p := range c.without(taker) {
		if replica, _ := p.Replica(id); replica.Owner != taker.ID() {
			t.Errorf("%d has the owner %v", i, replica.Owner)
		}
	}
}

func TestTeleportJustBeforeAHandOverIsStillATeleport(t *testing.T) {
	s := newStage(t)
	giver, taker := s.heir(0, 0), s.heir(10, 0)
	watcher := s.person(facade.Config{Guard: facade.Guard{Move: func(m facade.Movement) error {
		if m.Teleport {
			return nil
		}
		return facade.SpeedLimit(2)(m)
	}}}, at(0, 10))
	ball := giver.ball(facade.EntityConfig{}, taker, watcher)
	s.run(5 * time.Second)
	// The watcher hears of it only from the heir.
	s.network.Partition(watcher.Node)
	s.must(errors.Join(ball.Teleport("", at(60, 0)), ball.Give(taker.ID())))
	s.run(time.Second)
	s.network.Crash(giver.Node)
	s.network.Heal()
	s.run(6 * time.Second)
	if seen, _ := watcher.Replica(ball.ID()); seen.Owner != taker.ID() || seen.Pose.Position.X < 59 || len(eventsOf[facade.GuardRefused](watcher.game)) > 0 {
		t.Fatalf("the watcher shows %+v, after %+v", seen, watcher.events)
	}
}

func TestEntityThatChangesHandsAtTheEdgeOfSightIsSentOrDropped(t *testing.T) {
	for _, x := range []float64{112, 119, 124, 128} {
		t.Run(fmt.Sprint(x), func(t *testing.T) {
			s := newStage(t)
			watcher, giver, taker := s.heir(0, 0), s.heir(90, 0), s.heir(5000, 0)
			ball := giver.ball(facade.EntityConfig{Pose: at(90, 0)}, watcher)
			s.must(ball.Move(at(x, 0)))
			s.run(5 * time.Second)
			s.must(ball.Give(taker.ID()))
			s.within(3*time.Second, "it changes hands", func() bool { return taker.owns(ball.ID()) })
			s.run(time.Second)
			taken, _ := taker.Entity(ball.ID())
			for step := range 12 {
				s.must(taken.Set("step", []byte{byte(step)}))
				s.run(500 * time.Millisecond)
				if seen, ok := watcher.Replica(ball.ID()); ok && !slices.Equal(seen.Property("step"), []byte{byte(step)}) {
					t.Fatalf("it is listed with %v at step %d", seen.Property("step"), step)
				}
			}
		})
	}
}

func TestGiversLastEventsArriveThoughItsForwarderHasCrashed(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	giver := s.pick(c, "a giver that forwards nothing", func(p person) bool { return !p.forwards() })
	ball := giver.ball(facade.EntityConfig{Claimable: true}, c...)
	s.run(15 * time.Second)
	gone := s.forwarderOf(giver)
	c = s.crash(c, gone).without(giver)
	taker := c[len(c)-1]
	s.must(errors.Join(ball.Emit("kick", nil, facade.Reliable), taker.Claim(ball.ID())))
	s.run(20 * time.Second)
	for i, p := range c.without(taker) {
		if got := eventsOf[facade.Emitted](p.game); len(got) != 1 {
			t.Errorf("%d got %d events", i, len(got))
		}
	}
}

func TestEventsOfAnOwnerInBetweenArriveThoughTheNextIsHeardFirst(t *testing.T) {
	s := newStage(t)
	middle := s.person(facade.Config{AcceptGifts: true, Upstream: 32_000}, at(5, 5))
	first, last, watcher := s.trio()
	ball := first.ball(facade.EntityConfig{}, middle, last, watcher)
	s.run(5 * time.Second)
	for range 20 {
		s.must(middle.Send(watcher.ID(), "ballast", make([]byte, 4000), facade.Reliable))
	}
	s.must(ball.Give(middle.ID()))
	s.within(time.Second, "it changes hands", func() bool { return middle.owns(ball.ID()) })
	held, _ := middle.Entity(ball.ID())
	s.must(errors.Join(held.Emit("kick", nil, facade.Reliable), held.Give(last.ID())))
	s.run(10 * time.Second)
	if got := eventsOf[facade.Emitted](watcher.game); len(got) != 1 || !last.owns(ball.ID()) {
		t.Errorf("the watcher got %d events", len(got))
	}
}

func TestSlowHeirSendsEachEventOnceThoughItsWatchersAskForThem(t *testing.T) {
	const size, count = 4000, 4
	s := newStage(t)
	taker := s.person(facade.Config{AcceptGifts: true, Upstream: 16_000}, at(0, 0))
	watchers := crowd{s.heir(10, 0), s.heir(0, 10), s.heir(5, 5)}
	ball := watchers[0].ball(facade.EntityConfig{}, append(watchers, taker)...)
	s.run(10 * time.Second)
	s.must(ball.Give(taker.ID()))
	s.within(3*time.Second, "it changes hands", func() bool { return taker.owns(ball.ID()) })
	taken, _ := taker.Entity(ball.ID())
	before := taker.Stats().BytesSent
	for range count {
		s.must(taken.Emit("noise", make([]byte, size), facade.Reliable))
	}
	s.within(15*time.Second, "all get them", func() bool {
		return !slices.ContainsFunc(watchers, func(p person) bool { return len(eventsOf[facade.Emitted](p.game)) < count })
	})
	s.run(5 * time.Second)
	if sent, needed := int(taker.Stats().BytesSent-before), size*count*len(watchers); sent > needed*3/2 {
		t.Errorf("it sent %d bytes, for %d of events", sent, needed)
	}
}

func TestCloseSeesLargeAndFarGiftsThrough(t *testing.T) {
	const gifts = 20
	s := newStage(t)
	giver, heir := s.person(facade.Config{}, at(0, 0)), s.person(facade.Config{AcceptGifts: true}, at(5000, 0))
	s.run(5 * time.Second)
	for range gifts {
		s.must(giver.spawn(facade.EntityConfig{Properties: map[string][]byte{"cargo": make([]byte, 16_000)}}).Give(heir.ID()))
	}
	s.must(giver.Close())
	s.within(12*time.Second, "all have arrived", func() bool { return len(eventsOf[facade.Acquired](heir.game)) == gifts })
}

func TestEntityThatIsPickedUpAndDespawnedVanishesOnce(t *testing.T) {
	s := newStage(t)
	owner, picker, watcher := s.person(facade.Config{}, at(0, 0)), s.person(facade.Config{}, at(1, 0)), s.person(facade.Config{}, at(2, 0))
	coin := owner.spawn(facade.EntityConfig{Claimable: true})
	s.within(5*time.Second, "all list the coin", func() bool { return picker.lists(coin) && watcher.lists(coin) })
	s.run(time.Second)
	watcher.events = nil
	s.must(picker.Claim(coin.ID()))
	s.within(time.Second, "it is picked up", func() bool { return picker.owns(coin.ID()) })
	s.must(eventsOf[facade.Acquired](picker.game)[0].Entity.Despawn())
	s.run(3 * time.Second)
	if appeared, vanished := eventsOf[facade.Appeared](watcher.game), eventsOf[facade.Vanished](watcher.game); len(appeared) > 0 || len(vanished) != 1 {
		t.Errorf("got %v and %v", appeared, vanished)
	}
}

func TestMessagesKeepTheirOrderWhileAnEntityGoesBackAndForth(t *testing.T) {
	const messages = 100
	s := newStage(t)
	takes := facade.Config{AcceptGifts: true}
	players, sender := []person{s.person(takes, at(0, 0)), s.person(takes, at(1, 0))}, s.person(facade.Config{}, at(2, 0))
	ball := players[0].spawn(facade.EntityConfig{})
	s.within(5*time.Second, "the sender lists the ball", func() bool { return sender.lists(ball) })
	s.network.SetLoss(0.1)
	for i := range messages {
		for side, p := range players {
			if held, ok := p.Entity(ball.ID()); ok && i < messages/2 {
				_ = held.Give(players[1-side].ID()) // It is busy while the last gift is under way.
			}
		}
		s.must(sender.SendEntity(ball.ID(), "kick", []byte{byte(i)}, facade.Reliable))
		s.run(50 * time.Millisecond)
	}
	s.run(10 * time.Second)
	total := 0
	for _, p := range players {
		var got []byte
		for _, m := range eventsOf[facade.Received](p.game) {
			got = append(got, m.Data...)
		}
		if total += len(got); !slices.IsSorted(got) {
			t.Errorf("got %v", got)
		}
	}
	if total != messages {
		t.Errorf("%d have arrived", total)
	}
}

func TestWatcherLosesAnEntityThatItsHeirTakesOutOfSight(t *testing.T) {
	s := newStage(t)
	a, b, c := s.trio()
	far := s.heir(5000, 0)
	ball := a.ball(facade.EntityConfig{}, b, c)
	s.must(ball.Give(far.ID()))
	s.within(5*time.Second, "it arrives", func() bool { return far.owns(ball.ID()) })
	got, _ := far.Entity(ball.ID())
	s.must(got.Teleport("", at(5000, 0)))
	s.within(3*time.Second, "it vanishes", func() bool { return !a.lists(ball) && !c.lists(ball) })
}
