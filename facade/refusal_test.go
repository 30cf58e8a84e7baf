package facade_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func (s *stage) refused(err, kind error) {
	s.Helper()
	if !errors.Is(err, kind) {
		s.Fatalf("got error %v, want %v", err, kind)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	s := newStage(t)
	a, _, b, bob := s.pair()
	before := bob.Replica()
	spawn := func(config facade.EntityConfig) error { _, err := b.Spawn(config); return err }
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		v := facade.Vec{Z: bad}
		for _, pose := range []facade.Pose{{Position: v}, {Velocity: v}, {AngularVelocity: v}, {Rotation: facade.Quat{W: bad}}} {
			s.refused(bob.Move(pose), facade.ErrInvalid)
			s.refused(bob.MoveAt(pose, b.Now()), facade.ErrInvalid)
			s.refused(bob.Teleport("cave", pose), facade.ErrInvalid)
			s.refused(spawn(facade.EntityConfig{Pose: pose}), facade.ErrInvalid)
		}
	}
	for _, bad := range []float64{math.NaN(), math.Inf(1), -1} {
		s.refused(bob.SetInterest(bad), facade.ErrInvalid)
		for _, config := range []facade.EntityConfig{{Radius: bad}, {Interest: bad}, {Tolerance: bad}, {AngleTolerance: bad}, {MaxRate: bad}} {
			s.refused(spawn(config), facade.ErrInvalid)
		}
	}
	for name, kind := range map[string]error{strings.Repeat("n", facade.MaxNameSize+1): facade.ErrTooLarge, "\xff": facade.ErrInvalid} {
		for _, err := range []error{
			bob.Set(name, []byte{}), bob.Emit(name, nil, facade.Reliable), bob.Teleport(name, at(0, 0)), b.Send(a.ID(), name, nil, facade.Reliable),
			spawn(facade.EntityConfig{Scene: name}), spawn(facade.EntityConfig{Kind: name}), spawn(facade.EntityConfig{Properties: map[string][]byte{name: {}}}),
		} {
			s.refused(err, kind)
		}
	}
	s.refused(bob.SetInterest(1000.1), facade.ErrTooLarge)
	s.refused(spawn(facade.EntityConfig{Radius: 1000.1}), facade.ErrTooLarge)
	s.refused(bob.Move(at(2*facade.MaxCoordinate, 0)), facade.ErrTooLarge)
	s.refused(bob.MoveAt(at(0, 0), time.Time{}), facade.ErrInvalid)
	s.refused(bob.Emit("shot", nil, 2), facade.ErrInvalid)
	s.refused(b.Send(facade.PeerID{}, "hello", nil, facade.Reliable), facade.ErrInvalid)
	s.refused(b.SendEntity(facade.EntityID{}, "hello", nil, facade.Reliable), facade.ErrInvalid)
	s.run(2 * time.Second)
	if after := bob.Replica(); after != before || len(a.events)+len(b.events) > 0 || a.errorOf(bob) != 0 {
		t.Fatalf("bob is %+v, and the games got %v and %v", after, a.events, b.events)
	}
}

func TestExtremeButValidInputIsNotRejectedByPeers(t *testing.T) {
	s := newStage(t)
	a, _, b, _ := s.pair()
	const tiny, huge = math.SmallestNonzeroFloat64, math.MaxFloat64
	fastest := facade.Vec{X: facade.MaxSpeed, Y: -facade.MaxSpeed}
	var resting []*facade.Entity
	for _, config := range []facade.EntityConfig{
		{Tolerance: tiny, AngleTolerance: tiny, MaxRate: huge, Radius: tiny, Interest: tiny},
		{AngleTolerance: huge, MaxRate: tiny},
		{Pose: facade.Pose{Rotation: facade.Quat{X: huge, W: huge}}},
		{Pose: facade.Pose{Rotation: facade.Quat{X: tiny}}},
		{Pose: facade.Pose{AngularVelocity: fastest}},
	} {
		resting = append(resting, b.spawn(config))
	}
	b.spawn(facade.EntityConfig{Pose: facade.Pose{Velocity: fastest}, Interest: 100})
	s.run(3 * time.Second)
	for i, e := range resting {
		replica, ok := a.Replica(e.ID())
		if q := replica.Pose.Rotation; !ok || !(math.Abs(q.X*q.X+q.Y*q.Y+q.Z*q.Z+q.W*q.W-1) < 1e-9) {
			t.Errorf("entity %d: listed %v, with rotation %v", i, ok, q)
		}
	}
	for _, g := range s.games {
		if rejected := g.Stats().Rejected; rejected > 0 {
			t.Errorf("%d messages were rejected", rejected)
		}
	}
}

func (s *stage) refusesAll(e *facade.Entity, now time.Time) {
	s.Helper()
	for _, err := range []error{
		e.Move(at(0, 0)), e.MoveAt(at(0, 0), now), e.Teleport("", at(0, 0)), e.SetInterest(1),
		e.Set("hat", nil), e.Emit("shot", nil, facade.Reliable), e.Despawn(),
	} {
		s.refused(err, facade.ErrClosed)
	}
	if e.Ready() || countOf(e.Sees()) > 0 || e.Replica().ID != e.ID() {
		s.Fatalf("an entity that is gone is ready, sees something, or has lost its id: %+v", e.Replica())
	}
}

func TestCallsAfterDespawnAndCloseAreRefused(t *testing.T) {
	s := newStage(t)
	a, alice, b, bob := s.pair()
	pet := b.spawn(facade.EntityConfig{Interest: 100})
	s.must(pet.Despawn())
	s.refusesAll(pet, b.Now())
	s.must(b.Close())
	s.must(b.Close())
	s.refusesAll(bob, b.Now())
	_, err := b.Spawn(facade.EntityConfig{})
	s.refused(err, facade.ErrClosed)
	s.refused(b.Send(a.ID(), "hello", nil, facade.Reliable), facade.ErrClosed)
	s.refused(b.SendEntity(alice.ID(), "hello", nil, facade.Reliable), facade.ErrClosed)
	s.run(3 * time.Second)
	_, owned := b.Entity(bob.ID())
	_, open := <-b.Pending()
	if owned || open || b.lists(alice) || b.Stats().Links > 0 {
		t.Fatalf("after Close: owns %v, Pending open %v, lists %v, %+v", owned, open, b.lists(alice), b.Stats())
	}
}
