package facade_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// A message is delivered or given up by now, even if it first had to wait on a dead link.
const longestSend = 13 * time.Second

func keyed(n byte) facade.Config {
	return facade.Config{World: "test", Key: ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))}
}

func (g *game) online() bool {
	changes := eventsOf[facade.StatusChanged](g)
	return len(changes) > 0 && changes[len(changes)-1].Online
}

// reaches sends a few messages, and demands that they all arrive in order.
func (g *game) reaches(to *game, limit time.Duration, who string) {
	s := g.stage
	s.Helper()
	want := []string{who + " 1", who + " 2", who + " 3"}
	earlier := len(eventsOf[facade.Received](to))
	for _, name := range want {
		s.must(g.Send(to.ID(), name, nil, facade.Reliable))
	}
	var got []string
	s.within(limit, "messages reach a peer that "+who, func() bool {
		got = nil
		for _, received := range eventsOf[facade.Received](to)[earlier:] {
			if received.From == g.ID() && received.Entity == (facade.EntityID{}) {
				got = append(got, received.Name)
			}
		}
		return len(got) >= len(want) || len(eventsOf[facade.Undelivered](g)) > 0
	})
	if returned := eventsOf[facade.Undelivered](g); !slices.Equal(got, want) || len(returned) > 0 {
		s.Fatalf("a peer that %s got %q, and the sender %v", who, got, returned)
	}
}

// givenUp waits for the one Undelivered that the game is due.
func (g *game) givenUp(limit time.Duration, want facade.Undelivered) {
	s := g.stage
	s.Helper()
	g.events = nil
	s.within(limit, want.Name+" is given up", func() bool { return len(eventsOf[facade.Undelivered](g)) > 0 })
	got := eventsOf[facade.Undelivered](g)
	s.refused(got[0].Err, want.Err)
	if got[0].Err = want.Err; len(got) != 1 || got[0] != want {
		s.Fatalf("got %v, want %v", got, want)
	}
	g.events = nil
}

// scattered fills the world with players who see nobody.
func (s *stage) scattered() []*game {
	var games []*game
	for i := range 36 {
		g, _ := s.player(float64(i)*5000, 0)
		games = append(games, g)
		s.step()
	}
	s.run(5 * time.Second)
	return games
}

func TestSendFindsAFarPeer(t *testing.T) {
	s := newStage(t)
	far := s.scattered()
	far[0].reaches(far[35], 3*time.Second, "is far")
	far[35].reaches(far[0], time.Second, "has written")
	far[0].reaches(far[0], frame, "is the sender")
	idle := s.joinAs(keyed(1))
	idle.reaches(far[1], 5*time.Second, "a newcomer writes to while joining")
	far[2].reaches(idle, 3*time.Second, "has no entity")
	fresh := s.join()
	s.within(3*time.Second, "it joins", fresh.online)
	far[3].reaches(fresh, 5*time.Second, "has just joined")
}

func TestSendFollowsAPeerThatComesBack(t *testing.T) {
	for name, disturb := range map[string]func(s *stage, g *game) *game{
		"crashed and restarted": func(s *stage, g *game) *game { s.network.Crash(g.Node); return s.joinAs(keyed(1)) },
		"closed and restarted":  func(s *stage, g *game) *game { s.must(g.Close()); return s.joinAs(keyed(1)) },
		"changed address":       func(s *stage, g *game) *game { s.network.Readdress(g.Node); return g },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			far, target := s.scattered(), s.joinAs(keyed(1))
			s.run(3 * time.Second)
			far[4].reaches(target, 3*time.Second, "is new")
			s.run(3 * time.Second) // A message that has yet to be confirmed would be Undelivered.
			target = disturb(s, target)
			s.run(10 * time.Second)
			far[4].reaches(target, longestSend, "is known, and "+name)
			for _, stranger := range far[20:26] {
				stranger.reaches(target, longestSend, name)
			}
		})
	}
}

func TestSendToNobodyIsUndelivered(t *testing.T) {
	s := newStage(t)
	far := s.scattered()
	far[0].reaches(far[10], 3*time.Second, "will crash")
	far[0].reaches(far[11], 3*time.Second, "will crash too")
	s.run(3 * time.Second)
	s.network.Crash(far[13].Node)
	s.network.Crash(far[10].Node)
	s.network.Crash(far[11].Node)
	s.must(far[12].Close())
	for i, to := range []facade.PeerID{far[10].ID(), far[11].ID(), far[12].ID(), far[13].ID(), {1, 2, 3}} {
		name := fmt.Sprint("message ", i)
		s.must(far[0].Send(to, name, []byte(name), facade.Delivery(i/4)))
		far[0].givenUp(longestSend, facade.Undelivered{To: to, Name: name, Data: name, Delivery: facade.Delivery(i / 4), Err: facade.ErrUnreachable})
	}
}

func TestSendEntityReachesItsOwnerWhileItLives(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	c, carol := s.player(90_000, 0)
	s.run(2 * time.Second)
	for _, to := range []struct {
		owner  *game
		entity *facade.Entity
	}{{b, bob}, {c, carol}, {a, alice}} {
		id := to.entity.ID()
		s.must(a.SendEntity(id, "hit", nil, facade.Reliable))
		s.within(3*time.Second, "it arrives", func() bool { return len(eventsOf[facade.Received](to.owner)) > 0 })
		got := eventsOf[facade.Received](to.owner)[0]
		if own, _ := to.owner.Entity(got.Entity); own != to.entity || got.From != a.ID() {
			t.Fatalf("got %+v", got)
		}
		s.must(to.entity.Despawn())
		s.must(a.SendEntity(id, "too late", []byte("again"), facade.Reliable))
		a.givenUp(3*time.Second, facade.Undelivered{To: to.owner.ID(), Entity: id, Name: "too late", Data: "again", Err: facade.ErrNotOwner})
	}
}

func TestMessageThatCrossesAGoodbyeIsUndelivered(t *testing.T) {
	s := newStage(t)
	a, _, b, _ := s.pair()
	s.must(b.Send(a.ID(), "holds the goodbye back", make([]byte, 20_000), facade.Reliable))
	s.must(b.Close())
	s.must(a.Send(b.ID(), "too late", nil, facade.Reliable))
	a.givenUp(longestSend, facade.Undelivered{To: b.ID(), Name: "too late", Err: facade.ErrUnreachable})
}

func TestMessageSentJustBeforeCloseArrives(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	c := s.joinAs(facade.Config{World: "test", DeclineServing: true})
	b.reaches(c, 5*time.Second, "will fall silent")
	s.run(15 * time.Second)
	s.must(bob.Set("step", []byte("last")))
	s.must(bob.Emit("wave", nil, facade.Reliable))
	s.must(b.Send(a.ID(), "bye", nil, facade.Reliable))
	s.must(b.Send(c.ID(), "bye", nil, facade.Reliable))
	s.must(b.Close())
	s.run(time.Second)
	if got := eventsOf[facade.Received](c); len(got) != 4 {
		t.Errorf("the peer of a silent link got %v", got)
	}
	if got, want := a.story(), []string{"wave at last", "bye at last", "owner left at last"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
