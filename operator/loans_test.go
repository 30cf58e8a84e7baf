package operator_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func (p *storePlayer) owns(id facade.EntityID) bool {
	_, ok := p.Entity(id)
	return ok
}

func (p *storePlayer) borrow(id facade.EntityID) *facade.Entity {
	p.stage.Helper()
	p.stage.within(10*time.Second, "it shows", func() bool { return p.lists(id) })
	storeMust(p.stage, p.Claim(id))
	p.stage.within(5*time.Second, "it is lent", func() bool { return p.owns(id) })
	e, _ := p.Entity(id)
	return e
}

func TestALoanPausesItsEntitysTasksUntilItIsRecalled(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	cart, p := s.spawnPersistent(facade.EntityConfig{Kind: "cart", Claimable: true}), s.player()
	storeMust(t, p.borrow(cart).Set("load", []byte("hay")))
	tick, once := countingTask("tick", 0, time.Second), countingTask("once", 0, 0)
	tick.Entity, once.Entity = cart, cart
	s.schedule(tick, once)
	s.run(3 * time.Second)
	s.expectCount("tick", 0)
	s.expectCount("once", 0)
	s.changePersistent(cart, func(e *operator.Entity) error {
		if borrower, _ := e.Borrower(); borrower != p.ID() || string(e.Replica().Property("load")) != "hay" {
			t.Errorf("the cart is lent to %v, as %+v", borrower, e.Replica())
		}
		storeExpect(t, "a change", e.Move(facade.Pose{}), facade.ErrNotOwner)
		return e.Recall()
	})
	s.within(3*time.Second, "its tasks run", func() bool { return !p.owns(cart) && s.count("tick") > 0 && s.count("once") == 1 })
}

func TestALoanHasOneOwnerThroughItsOperatorsCrash(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	cart, p := s.spawnPersistent(facade.EntityConfig{Kind: "cart", Claimable: true}), s.player()
	storeMust(t, p.borrow(cart).Set("load", []byte("hay")))
	s.run(2 * time.Second)
	s.crash()
	s.start()
	s.within(7*time.Second, "the operator has it back", func() bool {
		_, back := s.op.Node().Entity(cart)
		if back && p.owns(cart) {
			t.Fatal("the cart has two owners")
		}
		return back
	})
	if load := s.player().borrow(cart).Replica().Property("load"); string(load) != "hay" {
		t.Errorf("its next borrower finds %q in it", load)
	}
}

func TestAnEntityThatDriftsOutOfTheWorldLeavesTheStoreWhole(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	id := s.spawnPersistent(facade.EntityConfig{Pose: facade.Pose{Position: facade.Vec{X: facade.MaxCoordinate}, Velocity: facade.Vec{X: 1000}}})
	s.changePersistent(id, func(e *operator.Entity) error { return e.Lend(facade.PeerIDOf(storeKey(7))) })
	s.run(15 * time.Second)
	s.stop()
	if s.start(); s.op.Stats().Entities != 1 {
		t.Error("the entity is gone")
	}
}

func TestAnEntityThatWasOutAtACrashIsLeftAloneUntilItsLeaseIsOver(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	cart := s.spawnPersistent(facade.EntityConfig{Kind: "cart", Claimable: true})
	s.player().borrow(cart)
	s.crash()
	s.start()
	s.changePersistent(cart, func(e *operator.Entity) error {
		if _, borrowed := e.Borrower(); !borrowed {
			t.Error("it is not shown as borrowed")
		}
		storeExpect(t, "a change", e.Set("load", []byte("hay")), facade.ErrNotOwner)
		return nil
	})
	s.run(6 * time.Second)
	s.changePersistent(cart, func(e *operator.Entity) error { return e.Set("load", []byte("hay")) })
}
