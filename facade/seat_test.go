package facade_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

var backSeat = facade.Pose{Position: facade.Vec{X: -1.5, Y: 0.5, Z: 1}, Rotation: yaw(1)}

// swerve drives a cart in a figure of eight, nose first.
func swerve(seconds float64) facade.Pose {
	velocity := facade.Vec{X: 10 * math.Cos(seconds/2), Y: 10 * math.Cos(seconds)}
	return facade.Pose{Position: facade.Vec{X: 20 * math.Sin(seconds/2), Y: 10 * math.Sin(seconds)}, Velocity: velocity, Rotation: yaw(math.Atan2(velocity.Y, velocity.X))}
}

// offSeat is how far from the back seat a game has a rider, now and in the past.
func (g *game) offSeat(rider, cart *facade.Entity) (worst float64) {
	present := func(e *facade.Entity) facade.Replica {
		if own, ok := g.Entity(e.ID()); ok {
			return own.Replica()
		}
		replica, _ := g.Replica(e.ID())
		return replica
	}
	past := func(e *facade.Entity) facade.Replica {
		replica, _ := g.ReplicaAt(e.ID(), g.Now().Add(-drawnBack))
		return replica
	}
	for _, find := range []func(*facade.Entity) facade.Replica{present, past} {
		r, c := find(rider), find(cart)
		if parent, _ := r.Parent(); parent != cart.ID() || degreesBetween(r.Pose.Rotation, backSeat.Rotation.Then(c.Pose.Rotation)) > 0.01 {
			return math.Inf(1)
		}
		worst = max(worst, r.Pose.Position.Distance(c.Pose.Position.Add(c.Pose.Rotation.Rotate(backSeat.Position))))
	}
	return worst
}

// ride has the second of a crowd sit in the first one's cart. It returns the cart, how far from its seat anyone has had the rider,
// and the bytes of updates that the rider's node has sent meanwhile.
func (s *stage) ride(c crowd, d time.Duration) (cart *facade.Entity, worst float64, sent uint64) {
	s.Helper()
	cart = c[0].spawn(facade.EntityConfig{Radius: 2, StaysClaimable: true})
	s.steer(cart.ID(), swerve)
	s.within(10*time.Second, "all list the cart", func() bool { return !slices.ContainsFunc(c[1:], func(p person) bool { return !p.lists(cart) }) })
	s.must(c[1].entity.Attach(cart.ID(), backSeat))
	s.run(3 * time.Second)
	before := c[1].Stats().ByClass.Updates
	s.watch(d, func() {
		for _, p := range c {
			worst = max(worst, p.offSeat(c[1].entity, cart))
		}
	})
	return cart, worst, c[1].Stats().ByClass.Updates - before
}

func measurePassenger(b *testing.B, s *actionStage) {
	_, worst, sent := s.ride(s.meet(10), time.Minute)
	b.ReportMetric(1000*worst, "mm-off")
	b.ReportMetric(float64(sent), "update-bytes")
}

func TestAPassengerStaysOnItsSeatAndSendsNothing(t *testing.T) {
	s := newStage(t)
	c := s.meet(4)
	rider := c[1].entity
	cart, worst, sent := s.ride(c, 10*time.Second)
	if worst > 1e-6 || sent > 0 {
		t.Errorf("it is %g from its seat, and has sent %d bytes", worst, sent)
	}
	s.refused(rider.Move(at(0, 0)), facade.ErrInvalid)
	s.refused(rider.Teleport("", at(0, 0)), facade.ErrInvalid)
	for _, driver := range []person{c[2], c[1], c[0]} {
		s.must(driver.Claim(cart.ID()))
		s.watch(2*time.Second, func() {
			for i, p := range c {
				if off := p.offSeat(rider, cart); off > 1e-6 {
					t.Fatalf("while the cart changes hands, %d has it %g from its seat", i, off)
				}
			}
		})
	}
	s.must(rider.Detach())
	s.run(time.Second)
	if replica, _ := c[3].Replica(rider.ID()); c[3].errorOf(rider) > 1e-9 || replica.Pose.Velocity != (facade.Vec{}) || len(eventsOf[facade.Detached](c[1].game)) > 0 {
		t.Errorf("after getting off, it has %+v", replica.Pose)
	}
	s.wantNoFlicker(c)
}

func TestAPassengerStaysOnItsSeatInACrowd(t *testing.T) {
	s := newStage(t)
	c := s.crowd()
	if _, worst, _ := s.ride(c, 5*time.Second); worst > 1e-6 {
		t.Errorf("it is %g from its seat", worst)
	}
	s.wantNoFlicker(c)
}

func TestAPassengerSeesAndIsSeenAlongALongRide(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	far, stranger := s.player(1500, 0)
	train := a.spawn(facade.EntityConfig{Pose: facade.Pose{Velocity: facade.Vec{X: 30}}})
	s.within(time.Second, "the train shows", func() bool { return b.lists(train) })
	s.must(bob.Attach(train.ID(), backSeat))
	s.run(49 * time.Second)
	if !b.lists(stranger) || far.offSeat(bob, train) > 1e-6 {
		t.Errorf("the passenger sees %v, and is seen %g from its seat", b.lists(stranger), far.offSeat(bob, train))
	}
	s.must(train.Despawn())
	s.run(2 * time.Second)
	if got := eventsOf[facade.Detached](b); !slices.Equal(got, []facade.Detached{{ID: bob.ID(), Parent: train.ID()}}) || far.errorOf(bob) > 1e-9 {
		t.Errorf("without its train it has got %v, and is seen %g off", got, far.errorOf(bob))
	}
}

func TestAWatcherThatDoesNotSeeTheParentGetsPoses(t *testing.T) {
	s := newStage(t)
	a, alice := s.player(0, 0)
	watcher, _ := s.player(250, 0)
	crane := a.spawn(facade.EntityConfig{})
	a.drive(crane, func(seconds float64) facade.Pose { return facade.Pose{Rotation: yaw(0.1 * math.Sin(seconds/2))} })
	s.must(alice.Attach(crane.ID(), at(200, 0)))
	s.run(4 * time.Second)
	if mean := watcher.meanError(alice, 10*time.Second); mean > 1 || watcher.lists(crane) {
		t.Errorf("the load is %g off", mean)
	}
}

func TestOwnRidersFollowATeleport(t *testing.T) {
	s := newStage(t)
	a, alice, _, _ := s.pair()
	cellar := s.join()
	cellar.spawn(facade.EntityConfig{Scene: "cellar", Interest: 50})
	hat, feather := a.spawn(facade.EntityConfig{}), a.spawn(facade.EntityConfig{})
	s.must(hat.Attach(alice.ID(), backSeat))
	s.must(feather.Attach(hat.ID(), backSeat))
	s.must(alice.Teleport("cellar", at(5, 5)))
	s.run(4 * time.Second)
	if off := max(cellar.offSeat(hat, alice), cellar.offSeat(feather, hat)); off > 1e-6 {
		t.Errorf("they are %g from their seats", off)
	}
}

func TestSeatsThatMakeNoSenseAreRefusedOrEnd(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	_, unseen := s.player(900, 0)
	s.refused(alice.Attach(unseen.ID(), backSeat), facade.ErrNotFound)
	s.refused(alice.Attach(alice.ID(), backSeat), facade.ErrInvalid)
	s.refused(alice.Attach(facade.EntityID{}, backSeat), facade.ErrInvalid)
	s.refused(alice.Attach(bob.ID(), at(math.NaN(), 0)), facade.ErrInvalid)
	s.refused(alice.Attach(bob.ID(), at(1001, 0)), facade.ErrTooLarge)
	s.refused(alice.Attach(a.spawn(facade.EntityConfig{Hidden: true}).ID(), backSeat), facade.ErrInvalid)
	parent := alice
	for range facade.MaxSeats {
		child := a.spawn(facade.EntityConfig{})
		s.must(child.Attach(parent.ID(), backSeat))
		parent = child
	}
	s.refused(a.spawn(facade.EntityConfig{}).Attach(parent.ID(), backSeat), facade.ErrInvalid)

	s.must(alice.Attach(bob.ID(), backSeat))
	s.must(bob.Attach(alice.ID(), backSeat))
	s.run(3 * time.Second)
	if len(eventsOf[facade.Detached](a))+len(eventsOf[facade.Detached](b)) == 0 || alice.Replica().Pose.Position.Length() > 13 {
		t.Errorf("two who sit on each other have come to %v", alice.Replica().Pose.Position)
	}
}

func TestASeatIsNoWayRoundAGuard(t *testing.T) {
	s := newStage(t)
	watcher, suspect := s.guarded(facade.Guard{Move: facade.SpeedLimit(5)})
	post := suspect.spawn(facade.EntityConfig{Pose: at(70, 0)})
	s.run(time.Second)
	s.must(suspect.entity.Attach(post.ID(), facade.Pose{}))
	s.watch(2*time.Second, func() {
		if replica, _ := watcher.Replica(suspect.entity.ID()); replica.Pose.Position.X > 50 {
			t.Fatalf("it is shown at %v", replica.Pose.Position)
		}
	})
}
