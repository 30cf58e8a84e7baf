package natlab

import (
	"strings"
	"testing"
	"time"
)

const (
	beatsPerSecond = int(time.Second / Frame)
	// beatSize makes a pair's beats come to 36 kB a second.
	beatSize = 450
)

func startBeats(players ...*player) {
	for _, p := range players {
		p.order(Order{BeatSize: beatSize})
	}
}

// The length is beyond the two minutes for which a Linux router remembers a flow.
func TestRelayedPairPlaysOn(t *testing.T) {
	length, volume := 150*time.Second, 5_000_000
	if testing.Short() {
		length, volume = 10*time.Second, 300_000
	}
	l := newLab(t, "seed=public", "a=symmetric", "b=symmetric")
	s := l.seed("seed", seedPort)
	a, b := l.play("a", through(s)), l.play("b", through(s))
	l.awaitSight(a, b)
	l.awaitRelayed(a, b)

	startBeats(a, b)
	start := time.Now()
	exchanged := func() int { return a.viewOf(b).BeatBytes + b.viewOf(a).BeatBytes }
	for time.Since(start) < length || exchanged() < volume {
		l.awaitBeats(5*beatsPerSecond, a, b)
		l.checkUncut(a, b)
	}
	l.awaitRelayed(a, b)
	l.exchange(a, b)
	l.checkUncut(a, b)
	t.Logf("%.1f MB in %v, and the longest silence was %v", float64(exchanged())/1e6, since(start), longestSilence(a, b))
}

func TestDeadRelayIsReplacedByAPlayer(t *testing.T) {
	l := newLab(t, "seed=public", "a=symmetric", "b=symmetric", "c=public", "d=public")
	s := l.seed("seed", seedPort)
	a, b := l.play("a", through(s)), l.play("b", through(s))
	l.awaitSight(a, b)
	l.awaitRelayed(a, b)
	startBeats(a, b)

	// They stand out of the pair's sight, so nothing but their ability recommends them.
	aside := Setup{X: 5 * Interest, Seeds: []string{s.addr}}
	c, d := l.play("c", aside), l.play("d", aside)
	l.await("the public players offer to relay", func() bool { return c.state().Relaying && d.state().Relaying })
	carrier := func() *player {
		for _, p := range []*player{c, d} {
			if a.linkTo(b).Relay == p.id() {
				return p
			}
		}
		return nil
	}

	// The second round kills a player that relays, unless the seed has come to carry the pair by then.
	for round := range 2 {
		l.awaitBeats(beatsPerSecond, a, b)
		l.awaitRelayed(a, b)
		victim, dead := s.process, a.linkTo(b).Relay
		if p := carrier(); p != nil {
			victim = p.process
		}
		victim.kill()
		t.Logf("the pair played again %v after its relay, %s, was killed", l.exchange(a, b), victim.name)
		l.awaitAll("another relay carries the pair", func(p, other *player) bool {
			return p.isRelayed(other) && p.linkTo(other).Relay != dead
		}, a, b)
		// A pair that loses both the relays in its contacts at once needs a new introduction, which is another story.
		l.awaitAll("the dead relay is given up", func(p, _ *player) bool {
			_, linked := p.state().Links[dead]
			return round > 0 || !linked
		}, a, b)
	}
	l.await("a player carries the pair, and counts the bytes", func() bool { return carrier() != nil && carrier().state().Relayed > 0 })
}

func TestNoGapFromRelayToDirect(t *testing.T) {
	l := newLab(t, "seed=public", "a=portrestricted", "b=portrestricted")
	l.do("block", "a", "b") // Or the punch would win before there was any play to interrupt.
	s := l.seed("seed", seedPort)
	a, b := l.play("a", through(s)), l.play("b", through(s))
	l.awaitSight(a, b)
	l.awaitRelayed(a, b)
	startBeats(a, b)
	l.awaitBeats(beatsPerSecond/4, a, b)

	l.do("unblock", "a", "b")
	start := time.Now()
	l.awaitDirect(a, b)
	took := since(start)
	l.awaitBeats(3*beatsPerSecond, a, b)
	l.exchange(a, b)
	l.checkUncut(a, b)
	t.Logf("direct after %v; with an event every %v, the longest silence was %v", took, Frame, longestSilence(a, b))
}

func TestRelayOnlyHidesTheAddress(t *testing.T) {
	inParallel(t)
	for _, kind := range []string{"public", "portrestricted"} {
		t.Run(kind, func(t *testing.T) {
			l := newLab(t, "seed=public", "shy="+kind, "neighbour=public")
			s := l.seed("seed", seedPort)
			shy := l.play("shy", Setup{Seeds: []string{s.addr}, RelayOnly: true})
			neighbour := l.play("neighbour", through(s))
			l.awaitSight(shy, neighbour)
			// Long enough for any punch or probe to have been tried.
			startBeats(shy, neighbour)
			l.awaitBeats(6*beatsPerSecond, shy, neighbour)
			l.exchange(shy, neighbour)
			// A node that has lost its world tries all that it knows of.
			s.kill()
			l.await("the shy player is offline, and has tried again", func() bool {
				_, since, _ := strings.Cut(shy.log(), "msg=offline")
				return strings.Count(since, "tunnel failed") >= 5
			})
			shy.leave()

			edge := "shy.gw"
			if kind == "public" {
				edge = "shy"
			}
			hidden, server := l.address(edge).String(), l.address("seed").String()
			flows := l.do("flows")
			if !strings.Contains(flows, hidden+" "+server) {
				t.Fatalf("the lab saw no packet from the player to its seed:\n%s", flows)
			}
			for flow := range strings.Lines(flows) {
				from, to, _ := strings.Cut(strings.TrimSpace(flow), " ")
				if (from == hidden && to != server) || (to == hidden && from != server) {
					t.Errorf("a packet went from %s to %s", from, to)
				}
			}
			if strings.Contains(neighbour.said()+neighbour.log(), hidden+":") {
				t.Errorf("the neighbour knows the address %s", hidden)
			}
		})
	}
}
