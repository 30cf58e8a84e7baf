package facade_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// A library is an operator with one persistent entity to lend, and three players who list that.
type library struct {
	*stage
	keeper   *game
	operator *operator.Operator
	cart     facade.EntityID
	players  crowd
}

func newLibrary(s *stage, guard facade.Guard) *library {
	s.Helper()
	l := &library{stage: s, keeper: s.joinAs(facade.Config{World: "test", Guard: guard})}
	l.operator = s.attach(l.keeper, operator.Config{Store: filepath.Join(s.TempDir(), "store"), Setup: func(tx *operator.Tx) error {
		cart, err := tx.Spawn(facade.EntityConfig{Kind: "cart", Claimable: true, Properties: map[string][]byte{"load": []byte("hay")}})
		if err == nil {
			l.cart = cart.ID()
		}
		return err
	}})
	l.players = crowd{s.heir(0, 5), s.heir(10, 0), s.heir(0, 10)}
	s.within(5*time.Second, "all list the cart", func() bool { return l.players.acquainted() && l.listedBy(l.players) })
	return l
}

func (l *library) listedBy(c crowd) bool {
	return !slices.ContainsFunc(c, func(p person) bool {
		_, ok := p.Replica(l.cart)
		return !ok && !p.owns(l.cart)
	})
}

func (l *library) lendTo(p person) *facade.Entity {
	l.Helper()
	l.must(p.Claim(l.cart))
	l.within(3*time.Second, "the player has the cart", func() bool { return p.owns(l.cart) })
	cart, _ := p.Entity(l.cart)
	if !cart.Borrowed() {
		l.Fatal("the cart is not borrowed")
	}
	return cart
}

func (l *library) withCart(call func(*operator.Entity) error) {
	l.Helper()
	l.must(l.operator.Update(func(tx *operator.Tx) error {
		cart, ok := tx.Entity(l.cart)
		if !ok {
			return errors.New("the cart has been deleted")
		}
		return call(cart)
	}))
}

func (l *library) stored() (cart facade.Replica) {
	l.Helper()
	l.withCart(func(e *operator.Entity) error { cart = e.Replica(); return nil })
	return cart
}

func TestBorrowedEntityReturnsToItsOperator(t *testing.T) {
	for name, end := range map[string]func(*library, person, *facade.Entity){
		"despawn": func(l *library, _ person, cart *facade.Entity) { l.must(cart.Despawn()) },
		"give":    func(l *library, _ person, cart *facade.Entity) { l.must(cart.Give(l.keeper.ID())) },
		"recall":  func(l *library, _ person, _ *facade.Entity) { l.withCart((*operator.Entity).Recall) },
		"close":   func(l *library, p person, _ *facade.Entity) { l.must(p.Close()) },
		"crash":   func(l *library, p person, _ *facade.Entity) { l.crashQuietly(p.game) },
		"cut off": func(l *library, p person, _ *facade.Entity) { l.network.Partition(p.Node) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLibrary(newStage(t), facade.Guard{})
			borrower, watchers := l.players[0], l.players[1:]
			cart := l.lendTo(borrower)
			l.must(errors.Join(cart.Move(at(7, 7)), cart.Set("load", []byte("gold"))))
			l.run(12 * time.Second)
			end(l, borrower, cart)
			check := l.followClosely(l.cart, 0.1, watchers...)
			l.within(7*time.Second, "the cart is back", func() bool { check(); return l.keeper.owns(l.cart) })
			l.watch(12*time.Second, check)
			seen, _ := watchers[0].Replica(l.cart)
			for _, got := range []facade.Replica{l.stored(), seen} {
				if got.Owner != l.keeper.ID() || distance(got.Pose.Position, at(7, 7).Position) > 0.1 || string(got.Property("load")) != "gold" {
					t.Fatalf("the cart is %+v, with %q", got, got.Property("load"))
				}
			}
			l.lendTo(watchers[0])
		})
	}
}

// crashQuietly also stops asking the game what it owns.
func (s *stage) crashQuietly(gone *game) {
	s.network.Crash(gone.Node)
	s.games = slices.DeleteFunc(s.games, func(g *game) bool { return g == gone })
}

func TestOperatorKeepsOnlyWhatItsGuardAcceptsFromABorrower(t *testing.T) {
	l := newLibrary(newStage(t), facade.Guard{Move: facade.SpeedLimit(2), Property: func(_ facade.Replica, _ string, value []byte) error {
		if string(value) == "gold" {
			return errors.New("no alchemy")
		}
		return nil
	}})
	cart := l.lendTo(l.players[0])
	l.must(errors.Join(cart.Move(at(90, 0)), cart.Set("load", []byte("gold")), cart.Set("flag", []byte("red"))))
	l.run(2 * time.Second)
	l.must(cart.Despawn())
	l.run(2 * time.Second)
	seen, _ := l.players[1].Replica(l.cart)
	for _, got := range []facade.Replica{l.stored(), seen} {
		if got.Pose.Position.X > 0.1 || string(got.Property("load"))+string(got.Property("flag")) != "hayred" {
			t.Fatalf("the cart is at %v, with %q and %q", got.Pose.Position, got.Property("load"), got.Property("flag"))
		}
	}
}

func TestABorrowerCannotOutrunTheGuardThroughAnotherScene(t *testing.T) {
	l := newLibrary(newStage(t), facade.Guard{Move: facade.SpeedLimit(2)})
	cart := l.lendTo(l.players[0])
	for _, scene := range []string{"cellar", ""} {
		l.must(cart.Teleport(scene, at(90, 0)))
		l.run(time.Second)
	}
	l.must(cart.Despawn())
	if l.run(2 * time.Second); l.stored().Pose.Position.X > 0.1 {
		t.Fatalf("the cart is at %v", l.stored().Pose.Position)
	}
}

func TestAGuardFollowsAnEntityToWhereItsOperatorTakesItBack(t *testing.T) {
	l := newLibrary(newStage(t), facade.Guard{Move: facade.SpeedLimit(2)})
	cart := l.lendTo(l.players[0])
	l.must(cart.Move(at(90, 0)))
	watcher := l.person(facade.Config{Guard: facade.Guard{Move: facade.SpeedLimit(2)}, Operators: []facade.PeerID{l.keeper.ID()}}, at(0, 0))
	l.within(5*time.Second, "the watcher lists the cart", func() bool { return watcher.lists(cart) })
	l.must(cart.Despawn())
	l.run(2 * time.Second)
	if seen, _ := watcher.Replica(l.cart); seen.Owner != l.keeper.ID() || distance(seen.Pose.Position, l.stored().Pose.Position) > 0.1 {
		t.Fatalf("the cart is at %v, and is shown at %v", l.stored().Pose.Position, seen.Pose.Position)
	}
}

func TestAnOperatorsGuardIsToldOfABorrowersTeleport(t *testing.T) {
	l := newLibrary(newStage(t), facade.Guard{Move: func(m facade.Movement) error {
		if m.Teleport {
			return nil
		}
		return facade.SpeedLimit(2)(m)
	}})
	cart := l.lendTo(l.players[0])
	l.must(cart.Teleport("", at(90, 0)))
	l.run(time.Second)
	l.must(cart.Move(at(0, 0)))
	l.run(time.Second)
	l.must(cart.Despawn())
	if l.run(2 * time.Second); distance(l.stored().Pose.Position, at(90, 0).Position) > 0.1 {
		t.Fatalf("the cart is at %v", l.stored().Pose.Position)
	}
}

func TestOperatorDespawnsAnEntityThatIsBorrowed(t *testing.T) {
	l := newLibrary(newStage(t), facade.Guard{})
	cart := l.lendTo(l.players[0])
	l.run(time.Second)
	l.withCart((*operator.Entity).Despawn)
	l.run(time.Second)
	l.watch(15*time.Second, func() {
		if len(l.ownersOf(l.cart)) > 0 || slices.ContainsFunc(l.players, func(p person) bool { return p.lists(cart) }) {
			t.Fatalf("at %v the cart is still there", l.elapsed)
		}
	})
}

// A borrower crashes during a hand-over, while two others claim the entity. Each seed has its own loss and timing.
func TestOrphanedObjectGetsExactlyOneOwner(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			l := newLibrary(newStageOn(t, seed, 0.04*random.Float64()), facade.Guard{})
			borrower, claimants := l.players[0], l.players[1:]
			cart := l.lendTo(borrower)
			l.must(cart.SetClaimable(true))
			l.run(time.Duration(random.Int64N(int64(8 * time.Second))))

			if random.IntN(2) == 0 {
				l.must(cart.Give(claimants[0].ID()))
			}
			for _, p := range claimants {
				p.events = nil
				l.must(p.Claim(l.cart))
				l.network.Advance(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
			}
			l.network.Advance(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
			l.crashQuietly(borrower.game)

			// A claimant that has failed tries again, as a player would.
			check := l.followClosely(l.cart, 0.1, claimants...)
			l.watch(25*time.Second, func() {
				check()
				for _, p := range claimants {
					if len(eventsOf[facade.HandOverFailed](p.game)) > 0 && !p.owns(l.cart) {
						p.events = nil
						l.must(p.Claim(l.cart))
					}
				}
			})
			owners, stored := l.ownersOf(l.cart), l.stored()
			if len(owners) != 1 || owners[0] == l.keeper || stored.Owner != owners[0].ID() || string(stored.Property("load")) != "hay" {
				t.Fatalf("the cart has %d owners, and the operator has it as %+v", len(owners), stored)
			}
			for _, p := range claimants {
				if seen, listed := p.Replica(l.cart); listed && seen.Owner != stored.Owner {
					t.Fatalf("a claimant takes %v for the owner", seen.Owner)
				}
			}
		})
	}
}
