package ownership_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

const frame = 10 * time.Millisecond

// A table is players who all see each other, and accept gifts.
type table struct {
	*testing.T
	*sim.Network
	players []*player
	// Called after each frame.
	each func()
}

type player struct {
	*facade.Node
	events []facade.Event
	gone   bool
}

func onSeeds(t *testing.T, players int, play func(w *table)) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed+1), func(t *testing.T) {
			w := &table{T: t, Network: sim.NewNetwork(sim.NetworkConfig{Seed: seed + 1, Delay: 50 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01}), each: func() {}}
			for i := range players + 1 {
				node, err := w.Join(facade.Config{World: "test", AcceptGifts: true})
				if w.must(err); i > 0 {
					w.players = append(w.players, &player{Node: node})
					w.spawn(w.players[i-1], facade.EntityConfig{Interest: 100})
				}
			}
			w.run(4 * time.Second)
			play(w)
		})
	}
}

func (w *table) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *table) spawn(p *player, config facade.EntityConfig) *facade.Entity {
	e, err := p.Spawn(config)
	w.must(err)
	return e
}

func (w *table) run(d time.Duration) {
	for range d / frame {
		w.Advance(frame)
		for _, p := range w.players {
			if !p.gone {
				p.events = append(p.events, p.Poll()...)
			}
		}
		w.each()
	}
}

func (w *table) await(p *player, id facade.EntityID, within time.Duration) *facade.Entity {
	w.Helper()
	for range within / frame {
		if e, ok := p.Entity(id); ok {
			return e
		}
		w.run(frame)
	}
	w.Fatalf("the entity has not come within %v: %v", within, eventsOf[facade.HandOverFailed](p))
	return nil
}

func (w *table) owners(id facade.EntityID) (count int) {
	for _, p := range w.players {
		if _, ok := p.Entity(id); ok && !p.gone {
			count++
		}
	}
	return count
}

func eventsOf[E facade.Event](p *player) (picked []E) {
	for _, event := range p.events {
		if e, ok := event.(E); ok {
			picked = append(picked, e)
		}
	}
	return picked
}

func TestBallOutlastsAllItsFormerOwners(t *testing.T) {
	onSeeds(t, 15, func(w *table) {
		id := w.spawn(w.players[0], facade.EntityConfig{Claimable: true}).ID()
		for i, p := range w.players[1:] {
			w.run(time.Second)
			w.must(p.Claim(id))
			w.must(w.await(p, id, 2*time.Second).SetClaimable(true))
			if w.players[i].gone = true; i%2 == 0 {
				w.Crash(w.players[i].Node)
			} else {
				w.must(w.players[i].Close())
			}
		}
	})
}

func TestWhatIsGivenJustBeforeCloseArrives(t *testing.T) {
	onSeeds(t, 3, func(w *table) {
		maker, giver, heir := w.players[0], w.players[1], w.players[2]
		var things []*facade.Entity
		for range 10 {
			thing := w.spawn(maker, facade.EntityConfig{})
			w.must(thing.Give(giver.ID()))
			things = append(things, w.await(giver, thing.ID(), time.Second))
		}
		for _, thing := range things {
			w.must(thing.Give(heir.ID()))
		}
		w.must(giver.Close())
		for _, thing := range things {
			w.await(heir, thing.ID(), time.Second)
		}
	})
}

func TestGiftToACrashedPeerHasOneOutcome(t *testing.T) {
	onSeeds(t, 2, func(w *table) {
		giver, heir := w.players[0], w.players[1]
		thing := w.spawn(giver, facade.EntityConfig{})
		w.Crash(heir.Node)
		w.must(thing.Give(heir.ID()))
		w.run(20 * time.Second)
		failed := eventsOf[facade.HandOverFailed](giver)
		if len(failed) != 1 || !errors.Is(failed[0].Err, facade.ErrUnreachable) || len(eventsOf[facade.Released](giver)) > 0 || thing.Set("still", []byte("mine")) != nil {
			w.Fatalf("the giver got %v", giver.events)
		}
	})
}

func TestPartitionAtAnyMomentOfAHandOverLeavesOneOwner(t *testing.T) {
	onSeeds(t, 2, func(w *table) {
		giver, heir := w.players[0], w.players[1]
		for after := time.Duration(0); after < 200*time.Millisecond; after += 25 * time.Millisecond {
			thing := w.spawn(giver, facade.EntityConfig{})
			w.each = func() {
				if w.owners(thing.ID()) > 1 {
					w.Fatalf("a partition after %v has made two owners", after)
				}
			}
			w.must(thing.Give(heir.ID()))
			w.Advance(after)
			w.Partition(heir.Node)
			w.run(15 * time.Second)
			w.Heal()
			if w.run(15 * time.Second); w.owners(thing.ID()) != 1 {
				w.Fatalf("a partition after %v has left no owner", after)
			}
		}
	})
}

func TestMessagesAndEventsKeepTheirOrderWhileAnEntityChangesHands(t *testing.T) {
	onSeeds(t, 4, func(w *table) {
		ring, watcher := w.players[:3], w.players[3]
		id := w.spawn(ring[0], facade.EntityConfig{}).ID()
		w.run(time.Second)
		var sent, received, emitted, heard []string
		receive := func() {
			for _, p := range ring {
				for _, message := range eventsOf[facade.Received](p) {
					received = append(received, message.Name)
				}
				p.events = nil
			}
		}
		w.each = func() {
			sent = append(sent, fmt.Sprint(len(sent)))
			w.must(watcher.SendEntity(id, sent[len(sent)-1], nil, facade.Reliable))
			receive()
		}
		for turn := range 9 {
			ball := w.await(ring[turn%3], id, 2*time.Second)
			emitted = append(emitted, fmt.Sprint(turn))
			w.must(ball.Emit(emitted[turn], nil, facade.Reliable))
			w.run(400 * time.Millisecond)
			w.must(ball.Give(ring[(turn+1)%3].ID()))
		}
		w.each = receive
		w.run(5 * time.Second)
		for _, event := range eventsOf[facade.Emitted](watcher) {
			heard = append(heard, event.Name)
		}
		if !slices.Equal(received, sent) || !slices.Equal(heard, emitted) || len(eventsOf[facade.Undelivered](watcher)) > 0 {
			w.Fatalf("of %d messages these have come: %v; of %d events these: %v", len(sent), received, len(emitted), heard)
		}
	})
}

func TestClaimFollowsAnEntityThatChangesHands(t *testing.T) {
	onSeeds(t, 3, func(w *table) {
		giver, heir, claimant := w.players[0], w.players[1], w.players[2]
		for after := time.Duration(0); after < 300*time.Millisecond; after += 3 * frame {
			ball := w.spawn(giver, facade.EntityConfig{})
			w.run(time.Second)
			w.each = func() {
				if e, ok := heir.Entity(ball.ID()); ok {
					w.must(e.SetClaimable(true))
				}
			}
			w.must(ball.Give(heir.ID()))
			w.run(after)
			w.must(claimant.Claim(ball.ID()))
			w.await(claimant, ball.ID(), 2*time.Second)
		}
	})
}

func TestHandOverKeepsAnEntitysMotion(t *testing.T) {
	onSeeds(t, 3, func(w *table) {
		giver, heir, watcher := w.players[0], w.players[1], w.players[2]
		cart, start := w.spawn(giver, facade.EntityConfig{}), w.Now()
		slowest := 8.0
		w.each = func() {
			for _, p := range w.players {
				if e, ok := p.Entity(cart.ID()); ok {
					w.must(e.Move(facade.Pose{Position: facade.Vec{X: 8 * w.Now().Sub(start).Seconds()}}))
				}
			}
			if seen, _ := watcher.Replica(cart.ID()); w.Now().Sub(start) > time.Second {
				slowest = min(slowest, seen.Pose.Velocity.X)
			}
		}
		w.run(2 * time.Second)
		w.must(cart.Give(heir.ID()))
		w.await(heir, cart.ID(), time.Second)
		if w.run(2 * time.Second); slowest < 7 {
			w.Fatalf("it was seen to slow down to %.1f", slowest)
		}
	})
}
