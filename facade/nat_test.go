package facade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// behind joins a game through the seed alone, from behind a NAT.
func (s *stage) behind(nat sim.NAT, x float64) (*game, *facade.Entity) {
	g := s.joinAs(facade.Config{World: s.seed.world, Seeds: []string{s.seed.Addr()}})
	s.network.SetLink(g.Node, sim.LinkConfig{NAT: nat})
	return g, g.spawn(facade.EntityConfig{Pose: at(x, 0), Interest: 100})
}

func (s *stage) pairBehind(first, second sim.NAT) (a, b *game, bob *facade.Entity) {
	s.Helper()
	a, alice := s.behind(first, 0)
	b, bob = s.behind(second, 10)
	s.within(5*time.Second, "the two meet", func() bool { return a.lists(bob) && b.lists(alice) })
	return a, b, bob
}

// linkTo returns a link with no peer if there is none.
func (g *game) linkTo(peer facade.PeerID) facade.Link {
	links := g.Links()
	if i := slices.IndexFunc(links, func(l facade.Link) bool { return l.Peer == peer }); i >= 0 {
		return links[i]
	}
	return facade.Link{}
}

func (g *game) takes(by facade.Path, other *game) bool {
	link := g.linkTo(other.ID())
	return link.Peer == other.ID() && link.Path == by
}

// pathBetween is the best that a node behind one NAT can have to a peer behind another.
func pathBetween(own, other sim.NAT) facade.Path {
	open := func(nat sim.NAT) bool { return nat == sim.Public || nat == sim.FullCone }
	switch {
	case other == sim.NoUDP || other == sim.ProxyOnly, !open(own) && !open(other) && (own != sim.PortRestricted || other != sim.PortRestricted):
		return facade.Relayed
	case own == sim.NoUDP || own == sim.ProxyOnly:
		return facade.Tunnelled
	}
	return facade.Direct
}

func TestEveryPairingPlays(t *testing.T) {
	for first := range sim.ProxyOnly + 1 {
		for second := range sim.ProxyOnly + 1 {
			t.Run(fmt.Sprint(first, " and ", second), func(t *testing.T) {
				s := newStage(t)
				a, b, bob := s.pairBehind(first, second)
				s.within(5*time.Second-s.elapsed, "they take the best path", func() bool {
					return a.takes(pathBetween(first, second), b) && b.takes(pathBetween(second, first), a)
				})
				b.drive(bob, circle(0, 0, 30))
				s.run(time.Second)
				if mean := a.meanError(bob, 40*time.Second); mean > 0.15 || len(eventsOf[facade.Vanished](a)) > 0 {
					t.Errorf("the mean error is %.3f, after %+v", mean, a.events)
				}

				// Unless one serves the other, their link goes, and only the directory leads from one to the other.
				s.must(bob.Despawn())
				b.scripts = nil
				s.run(time.Minute)
				s.must(a.Send(b.ID(), "wave", nil, facade.Reliable))
				s.within(3*time.Second, "a message arrives", func() bool { return len(eventsOf[facade.Received](b)) == 1 })
			})
		}
	}
}

func TestNodeNamesItsNAT(t *testing.T) {
	s := newStage(t)
	wanted := map[*game]facade.NAT{}
	for nat, want := range []facade.NAT{facade.NoNAT, facade.FullCone, facade.PortRestricted, facade.Symmetric, facade.NoUDP, facade.NoUDP} {
		g, _ := s.behind(sim.NAT(nat), 0)
		wanted[g] = want
	}
	s.run(8 * time.Second)
	for g, want := range wanted {
		c := g.Connectivity()
		if open := want == facade.NoNAT || want == facade.FullCone; c.NAT != want || c.Relaying != open || (c.Tunnel != "") != (want == facade.NoUDP) {
			t.Errorf("behind %v: %+v", want, c)
		}
	}
}

func TestPairBehindRoutersPunchesAndIsNeverRelayed(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		a, b, _ := s.pairBehind(sim.PortRestricted, sim.PortRestricted)
		s.run(5 * time.Second)
		if relayed := s.seed.Stats().ByClass.Forwarding; relayed > 0 || !a.takes(facade.Direct, b) || !b.takes(facade.Direct, a) {
			s.Errorf("the seed has relayed %d bytes, and the link is %+v", relayed, a.linkTo(b.ID()))
		}
	})
}

func TestRelayedPairOutlivesItsRelay(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		a, b, bob := s.pairBehind(sim.Symmetric, sim.Symmetric)
		s.run(time.Minute)
		helper, _ := s.behind(sim.Public, 1e6)
		b.drive(bob, circle(0, 0, 30))
		s.run(20 * time.Second)
		if a.linkTo(b.ID()).Relay != s.seed.ID() || s.seed.Stats().ByClass.Forwarding == 0 {
			s.Fatalf("the link is %+v", a.linkTo(b.ID()))
		}
		s.network.Crash(s.seed.Node)
		s.within(7*time.Second, "another relays", func() bool { return a.linkTo(b.ID()).Relay == helper.ID() })
		s.run(time.Second)
		if mean := a.meanError(bob, time.Minute); mean > 0.15 || len(eventsOf[facade.Vanished](a)) > 0 {
			s.Errorf("the mean error is %.3f, after %+v", mean, a.events)
		}
	})
}

func TestPlayerCarriesOnInAnyOtherNetwork(t *testing.T) {
	for from := range sim.ProxyOnly + 1 {
		for to := range sim.ProxyOnly + 1 {
			t.Run(fmt.Sprint(from, " to ", to), func(t *testing.T) {
				s := newStage(t)
				a, b, bob := s.pairBehind(sim.PortRestricted, from)
				b.drive(bob, circle(0, 0, 30))
				s.run(20 * time.Second)
				if s.network.SetLink(b.Node, sim.LinkConfig{NAT: to}); from == to {
					s.network.Readdress(b.Node)
				}
				s.run(10 * time.Second)
				if mean := a.meanError(bob, 5*time.Second); mean > 0.15 || !b.takes(pathBetween(to, sim.PortRestricted), a) {
					t.Errorf("the mean error is %.3f, over %+v", mean, b.linkTo(a.ID()))
				}
			})
		}
	}
}

func TestRelayOnlyPlayerShowsItsAddressToNobodyButItsSeed(t *testing.T) {
	s := newStage(t)
	neighbour, near := s.behind(sim.Public, 0)
	s.run(20 * time.Second)
	shy := s.joinAs(facade.Config{World: "test", Seeds: []string{s.seed.Addr()}, RelayOnly: true})
	hidden := shy.spawn(facade.EntityConfig{Interest: 100})
	host := func(addr string) string { return addr[:strings.LastIndex(addr, ":")] }
	check := func() {
		if link := neighbour.linkTo(shy.ID()); link.Addr.IsValid() && host(link.Addr.String()) != host(s.seed.Addr()) {
			t.Fatalf("the neighbour has a link to %v", link.Addr)
		}
	}
	s.watch(3*time.Second, check)
	if !neighbour.lists(hidden) || !shy.lists(near) {
		t.Fatal("they do not see each other")
	}
	s.network.Crash(s.seed.Node)
	s.watch(time.Minute, func() {
		if check(); neighbour.takes(facade.Direct, shy) {
			t.Fatal("the link is called direct")
		}
	})
	if neighbour.lists(hidden) {
		t.Error("it plays on without its seed")
	}
}

func TestPlayerWithNoUDPFindsAnotherTunnel(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		s.behind(sim.Public, 1e6)
		a, b, bob := s.pairBehind(sim.PortRestricted, sim.NoUDP)
		b.drive(bob, circle(0, 0, 30))
		s.run(30 * time.Second)
		s.network.Crash(s.seed.Node)
		s.run(10 * time.Second)
		if mean := a.meanError(bob, 5*time.Second); mean > 0.15 {
			s.Errorf("the mean error is %.3f, with %+v", mean, b.Connectivity())
		}
	})
}

func TestPlayerBehindAProxyGoesBackToItsSeedAfterAChangeOfAddress(t *testing.T) {
	s := newStage(t)
	s.behind(sim.Public, 1e6) // It offers a tunnel, which the proxy does not let through.
	a, b, bob := s.pairBehind(sim.PortRestricted, sim.ProxyOnly)
	b.drive(bob, circle(0, 0, 30))
	s.run(30 * time.Second)
	s.network.Readdress(b.Node)
	s.run(8 * time.Second)
	if mean := a.meanError(bob, time.Second); mean > 0.15 {
		t.Errorf("the mean error is %.3f, with %+v", mean, b.Connectivity())
	}
}

func TestPlayerWithNoUDPTriesEachServerThatItKnows(t *testing.T) {
	onSeeds(t, 0, func(s *stage) {
		var helpers []*game
		for range 3 {
			helper, _ := s.behind(sim.Public, 1e6)
			helpers = append(helpers, helper)
		}
		g, _ := s.behind(sim.NoUDP, 0)
		s.run(30 * time.Second)
		for _, gone := range []*game{s.seed, helpers[0], helpers[1]} {
			s.network.Crash(gone.Node)
		}
		s.within(time.Minute, "it finds the last", func() bool { return g.Connectivity().Tunnel == helpers[2].Addr() })
	})
}

func TestRelayKeepsToItsBudgetAndIsLeftForABetterOne(t *testing.T) {
	const upstream, seconds = 20_000, 20
	s := newStage(t)
	s.seed = s.joinAs(facade.Config{World: "narrow", Upstream: upstream})
	a, b, bob := s.pairBehind(sim.Symmetric, sim.Symmetric)
	b.drive(bob, circle(0, 0, 30))
	b.scripts = append(b.scripts, func(float64) {
		for range 2 {
			s.must(bob.Emit("noise", make([]byte, 800), facade.Unreliable))
		}
	})
	s.run(5 * time.Second)
	before := s.seed.Stats().BytesSent
	s.run(seconds * time.Second)
	if rate := (s.seed.Stats().BytesSent - before) / seconds; rate > upstream || rate < upstream/2 {
		t.Errorf("the relay sends %d bytes a second", rate)
	}
	// What the relay cannot take is dropped, so what it does take is not ever older.
	if heard := eventsOf[facade.Emitted](a); heard[len(heard)-1].Age > 4*time.Second {
		t.Errorf("events come %v late", heard[len(heard)-1].Age)
	}

	helper, _ := s.behind(sim.Public, 1e6)
	s.within(time.Minute, "the link moves", func() bool { return a.linkTo(b.ID()).Relay == helper.ID() })
	s.run(5 * time.Second)
	if mean := a.meanError(bob, 10*time.Second); mean > 0.15 || len(eventsOf[facade.Vanished](a)) > 0 {
		t.Errorf("the mean error is %.3f, after %d vanishings", mean, len(eventsOf[facade.Vanished](a)))
	}
}

func TestFounderTunnelsThroughAPeerThatHasDialledIt(t *testing.T) {
	s := newStage(t)
	founder := s.seed
	alice := founder.spawn(facade.EntityConfig{Interest: 100})
	b, bob := s.player(10, 0)
	s.run(10 * time.Second)
	s.network.SetLink(founder.Node, sim.LinkConfig{NAT: sim.NoUDP})
	s.run(15 * time.Second)
	if !founder.lists(bob) || !b.lists(alice) || !founder.takes(facade.Tunnelled, b) {
		t.Errorf("the founder has the links %v", founder.Links())
	}
}

func TestWhatIsDespawnedDuringACallNeverAppears(t *testing.T) {
	s := newStage(t)
	a, _ := s.behind(sim.PortRestricted, 0)
	spark := a.spawn(facade.EntityConfig{Kind: "spark"})
	s.run(3 * time.Second)
	// The first punches are in vain, as the newcomer has yet to learn that its router is symmetric.
	b, bob := s.behind(sim.Symmetric, 10)
	s.within(5*time.Second, "the newcomer is in", func() bool { return len(b.Links()) > 0 })
	s.run(350 * time.Millisecond)
	if a.linkTo(b.ID()).Peer == b.ID() {
		t.Fatal("the call is over too soon to show anything")
	}
	s.must(spark.Set("trail", make([]byte, 15_000)))
	s.must(spark.Despawn())
	s.within(5*time.Second, "the two meet", func() bool { return a.lists(bob) })
	s.run(time.Second)
	if slices.ContainsFunc(eventsOf[facade.Appeared](b), func(e facade.Appeared) bool { return e.Replica.ID == spark.ID() }) {
		t.Error("it has appeared")
	}
}
