package view_test

import (
	"errors"
	"slices"
	"testing"
	"time"
	"unique"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
)

const start = seam.Time(time.Hour)

func packed(sequence uint16, x, speed float64) []byte {
	pose := motion.Pose{Position: geom.Vec{X: x}, Velocity: geom.Vec{X: speed}, Rotation: geom.Identity}
	p := motion.Anchor{Tolerance: 0.1}.Pack(1, sequence, &motion.State{Pose: pose})
	return p.Bytes()
}

// listed starts at the origin.
func listed(v *view.View, counter uint64, speed float64) *view.Replica {
	t := new(view.NewReplica(unique.Make(ident.EntityID{Counter: counter})))
	t.Describe(&proto.Snapshot{Tolerance: 0.1})
	v.Place(start, t, &proto.Anchor{Position: 1, Pose: packed(0, 0, speed)}, start, view.FromOwner, func() bool { return true })
	v.List(t)
	return t
}

func follow(t *view.Replica, now seam.Time, sequence uint16, x float64, from view.Source) bool {
	pose, _ := motion.Unpack(packed(sequence, x, 0))
	return t.Follow(now, &pose, now, from)
}

func poll(v *view.View, now seam.Time) (kinds []view.Kind, last view.Snapshot) {
	v.Poll(now, func(n view.Notice, about view.Snapshot) { kinds, last = append(kinds, n.Kind), about })
	return kinds, last
}

func TestOwnersPoseBeatsAForwardersWhateverItsSequence(t *testing.T) {
	r := listed(view.New(view.Guard{}), 1, 0)
	got := []bool{
		follow(r, start, 900, 5, view.FromForwarder), follow(r, start, 2, 6, view.FromStub),
		follow(r, start, 2, 7, view.FromOwner), follow(r, start, 1, 8, view.FromOwner),
	}
	if !slices.Equal(got, []bool{true, false, true, false}) || r.PositionAt(start).X != 7 {
		t.Errorf("it took %v, and is at %v", got, r.PositionAt(start))
	}
}

func TestHaltedReplicaStandsAndThenGoesOn(t *testing.T) {
	r := listed(view.New(view.Guard{}), 1, 8)
	r.Halt(start.Add(time.Second), true)
	stood := r.PositionAt(start.Add(5 * time.Second))
	r.Halt(start.Add(5*time.Second), false)
	if went := r.PositionAt(start.Add(6 * time.Second)); !stood.Near(geom.Vec{X: 8}, 0.1) || !went.Near(geom.Vec{X: 48}, 0.1) {
		t.Errorf("it stood at %v, and went on to %v", stood, went)
	}
}

func TestNextOwnersReplicaKeepsTheListing(t *testing.T) {
	v := view.New(view.Guard{})
	old := listed(v, 1, 0)
	poll(v, start)
	next := new(view.NewReplica(unique.Make(old.Entity())))
	next.SetOwner(ident.PeerID{1})
	colour, _ := new(property.Set).With(property.Entry{Name: "colour", Value: []byte("red")})
	v.SetProperties(start, next, colour)
	v.Succeed(start, old, next, view.Takeover{})
	if kinds, last := poll(v, start); !slices.Equal(kinds, []view.Kind{view.OwnerChanged, view.Changed}) || last.Owner != next.Owner() || old.Listed() {
		t.Errorf("the game got %v, and %+v", kinds, last)
	}
}

func TestFullQueueLosesNoStateAndCountsTheRest(t *testing.T) {
	v := view.New(view.Guard{})
	first := listed(v, 1, 0)
	for range limits.QueuedEvents + 9 {
		v.Emit(first, view.Notice{}, nil)
	}
	v.Unlist(start, first, view.Despawned)
	v.Unlist(start, listed(v, 2, 0), view.Despawned)
	stays, missed := listed(v, 3, 0), 0
	v.Poll(start, func(n view.Notice, _ view.Snapshot) { missed += n.Count })
	if shown := v.Listings(); len(shown) != 1 || shown[0].Replica() != stays || missed != 10 {
		t.Errorf("%d are listed, and %d missed", len(shown), missed)
	}
}

func TestGuardGivesNoCreditForAnOldPoseAndSeesAnEventsPose(t *testing.T) {
	v := view.New(view.Guard{Move: func(_ *view.Snapshot, s *view.Step) error {
		if s.From.Position.Distance(s.To.Position) > 10*s.Elapsed.Seconds()+1 {
			return errors.New("too fast")
		}
		return nil
	}})
	r, now := listed(v, 1, 1), start.Add(6*time.Second)
	v.Emit(r, view.Notice{At: now}, &motion.Pose{Position: geom.Vec{X: 50}})
	if _, about := poll(v, now); about.Pose.Position.X > 7 {
		t.Errorf("an event shows it at %v", about.Pose.Position)
	}
	follow(r, now, 1, 50, view.FromOwner)
	if at := r.PositionAt(now.Add(time.Second)); at.X > 7 {
		t.Errorf("it has jumped to %v", at)
	}
}

func TestOwnersCountOfMissedEventsDoesNotFillTheQueue(t *testing.T) {
	v := view.New(view.Guard{})
	if v.Tell(view.Notice{Kind: view.Missed, Count: 1 << 30}); v.Full() {
		t.Error("one notice has filled the queue")
	}
}
