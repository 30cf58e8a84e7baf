package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// A match is some games on a virtual network with a round trip of 150 ms and 1% loss.
type match struct {
	*testing.T
	network *sim.Network
	games   []*game
	// What each does in every frame. None: nothing.
	players map[*game]func() input
}

// newMatch has only players, unless the first is a founder.
func newMatch(t *testing.T, size int, founded bool) *match {
	t.Parallel()
	m := &match{T: t, players: map[*game]func() input{}}
	m.network = sim.NewNetwork(sim.NetworkConfig{Seed: 1, Delay: 75 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	for i := range size {
		node, err := m.network.Join(facade.Config{World: "arena"})
		m.must(err)
		g := &game{node: node, random: rand.New(rand.NewPCG(1, uint64(i)))}
		m.must(g.enter(fmt.Sprint("\x1b[2Jplayer ", i), founded && i == 0))
		m.games = append(m.games, g)
	}
	m.play(4*time.Second, func() {})
	return m
}

func (m *match) must(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

func (m *match) play(d time.Duration, check func()) {
	m.Helper()
	for range d / frame {
		m.network.Advance(frame)
		for _, g := range m.games {
			var in input
			if decide := m.players[g]; decide != nil {
				in = decide()
			}
			m.must(g.step(in))
		}
		check()
	}
}

func (m *match) put(g *game, at facade.Vec) {
	m.must(g.me.Teleport("", facade.Pose{Position: at}))
	m.play(time.Second, func() {})
}

func (g *game) count(kind string) (count int) {
	for it := range g.me.Sees() {
		if it.Kind == kind {
			count++
		}
	}
	return count
}

func (g *game) points() int {
	score, _ := scoreOf.Get(g.me.Replica())
	return score
}

func TestFourShotsAtWhatIsDrawnKillOneWhoDodges(t *testing.T) {
	m := newMatch(t, 2, false)
	shooter, target := m.games[0], m.games[1]
	m.put(shooter, facade.Vec{X: 20, Y: 9})
	m.put(target, facade.Vec{X: 30, Y: 9})
	m.players[target] = func() input {
		return input{run: facade.Vec{Y: float64(target.node.WorldTime()/(300*time.Millisecond)%2) - 0.5}}
	}
	m.play(time.Second, func() {})
	m.players[shooter] = func() input {
		aim, ok := shooter.aimAt(player)
		return input{aim: aim, shoot: ok && len(shooter.tracers) < 4}
	}
	m.play(3*time.Second, func() {})
	if health, _ := healthOf.Get(target.me.Replica()); shooter.points() != 1 || health != fullHealth {
		t.Errorf("the shooter has %d points, and the target a health of %d", shooter.points(), health)
	}
}

func TestAKickShowsAtOnceAndScoresForTheKicker(t *testing.T) {
	m := newMatch(t, 2, false)
	kicker := m.games[1]
	m.must(m.games[0].spawnBall())
	m.put(kicker, centreSpot.Sub(facade.Vec{X: 1}))
	m.must(kicker.step(input{kick: true, aim: facade.Vec{X: 1}}))
	if it, _ := nearest(kicker.me, ball); it.Pose.Velocity.X != kickSpeed {
		t.Errorf("the ball has %+v", it.Pose)
	}
	m.play(5*time.Second, func() {})
	if it, _ := nearest(m.games[0].me, ball); kicker.points() != 1 || m.games[0].points() != 0 || it.Pose.Position != centreSpot {
		t.Errorf("the kicker has %d points, and the ball is at %v", kicker.points(), it.Pose.Position)
	}
}

func TestAPassengerKeepsItsSeatWhenTheDriverQuits(t *testing.T) {
	m := newMatch(t, 3, false)
	driver, rider, watcher := m.games[0], m.games[1], m.games[2]
	m.must(driver.spawnCart())
	m.put(rider, cartPose(rider.node.WorldTime()+time.Second).Position)
	m.must(rider.step(input{ride: true}))
	m.play(time.Second, func() {})
	m.games = m.games[1:]
	m.must(driver.node.Close())
	m.play(10*time.Second, func() {
		vehicle, _ := nearest(watcher.me, cart)
		passenger, _ := watcher.node.Replica(rider.me.ID())
		if off := passenger.Pose.Position.Distance(vehicle.Pose.Position.Add(vehicle.Pose.Rotation.Rotate(backSeat.Position))); off > 0.001 {
			t.Fatalf("the passenger is %g m from its seat", off)
		}
	})
	if vehicle, _ := nearest(watcher.me, cart); vehicle.Pose.Position.Distance(cartPose(watcher.node.WorldTime()).Position) > 0.3 {
		t.Errorf("the cart is off its track, at %v", vehicle.Pose.Position)
	}
}

func TestMonstersKeepTheirWoundsAndBiteOnAfterACrash(t *testing.T) {
	m := newMatch(t, 3, false)
	m.must(m.games[0].spawnMonster())
	beast, _ := nearest(m.games[0].me, monster)
	own, _ := m.games[0].node.Entity(beast.ID)
	m.must(m.games[0].hurt(own, shotDamage, facade.EntityID{}))
	m.play(time.Second, func() {})
	m.network.Crash(m.games[0].node)
	m.games = m.games[1:]
	bitten := false
	m.play(30*time.Second, func() {
		for _, g := range m.games {
			it, _ := nearest(g.me, monster)
			if health, _ := healthOf.Get(it); it.ID != beast.ID || health != fullHealth-shotDamage || g.count(monster) != 1 {
				t.Fatalf("there are %d monsters, and one has a health of %d", g.count(monster), health)
			}
			health, _ := healthOf.Get(g.me.Replica())
			bitten = bitten || health < fullHealth
		}
	})
	if !bitten {
		t.Error("nobody has been bitten")
	}
}

func TestBotsPlayOnWithoutTheFounder(t *testing.T) {
	m := newMatch(t, 5, true)
	for _, g := range m.games {
		m.players[g] = g.think
	}
	rode := false
	note := func() { rode = rode || slices.ContainsFunc(m.games, (*game).riding) }
	m.play(30*time.Second, note)
	m.network.Crash(m.games[0].node)
	m.games = m.games[1:]
	m.play(time.Minute, note)
	clear(m.players)
	m.play(2*time.Second, note)
	points := 0
	for _, g := range m.games {
		if points += g.points(); g.count(monster) != 2 || g.count(ball) != 1 || g.count(cart) != 1 || g.count(player) != 3 {
			t.Errorf("one sees this:\n%s", g.draw())
		}
	}
	if screen := m.games[0].draw(); !rode || points < 5 || !strings.Contains(screen, "@") || strings.Contains(screen, "\x1b[2J") {
		t.Errorf("they have ridden: %v, have %d points, and see %q", rode, points, screen)
	}
}
