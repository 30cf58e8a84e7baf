package facade

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
)

// A time further than this from Node.Now is taken from the wrong clock.
const furthestMove = time.Minute

var (
	errDespawned = fmt.Errorf("%w: the entity has despawned", ErrClosed)
	errReleased  = fmt.Errorf("%w: the entity has passed to another peer", ErrNotOwner)
	errKept      = fmt.Errorf("%w: the entity is persistent, and changes only in its operator's transactions", ErrNotOwner)
)

// sights lends gathered its lists, since a game may ask for hundreds in each frame.
var sights = sync.Pool{New: func() any { return new([]Replica) }}

// An Entity is an original: an entity that this node owns, and alone can change.
type Entity struct {
	node     *Node
	original *replication.Original
}

// ID names the entity on every peer.
func (e *Entity) ID() EntityID { return EntityID{e.original.ID()} }

// Move gives the entity's pose. Call it every frame: Throng decides what to send.
//
// A velocity or angular velocity that is left at zero is estimated from the last few poses. One that
// is given holds until the next Move, so a projectile need be given its course only once.
//
// A replica blends each correction in, so draw it as it is. It gets the exact pose after 300 ms at rest, and stops 2.6 s after its
// owner has fallen silent.
func (e *Entity) Move(pose Pose) error {
	now := e.node.begin()
	defer e.node.end()
	return e.move(now, pose, now)
}

// MoveAt is Move for a pose that held at a time on the clock of Node.Now. A game with fixed steps gives
// each step's own time, so that the jitter of its frames is not taken for movement.
func (e *Entity) MoveAt(pose Pose, at time.Time) error {
	now := e.node.begin()
	defer e.node.end()
	ahead := at.Sub(e.node.epoch.Add(time.Duration(now)))
	if ahead.Abs() > furthestMove {
		return cmp.Or(e.usable(), fmt.Errorf("%w: the time of a move is %v from Node.Now", ErrInvalid, ahead))
	}
	return e.move(now, pose, now.Add(ahead))
}

func (e *Entity) move(now seam.Time, pose Pose, at seam.Time) error {
	checked, err := pose.checked()
	if err = cmp.Or(e.movable(), err); err == nil {
		e.original.Move(now, checked, at)
	}
	return err
}

// Teleport puts the entity elsewhere, in the same scene or another, and its replicas show no path
// between. It keeps its id and properties.
func (e *Entity) Teleport(scene string, pose Pose) error {
	now := e.node.begin()
	defer e.node.end()
	checked, err := pose.checked()
	if err = cmp.Or(e.movable(), err, property.CheckName("the scene", scene)); err == nil {
		e.original.Teleport(now, scene, checked)
	}
	return err
}

// SetInterest changes how far the entity sees.
func (e *Entity) SetInterest(radius float64) error {
	now := e.node.begin()
	defer e.node.end()
	err := cmp.Or(e.usable(), checkRadius("the interest", radius, e.node.cellSize()))
	if err == nil {
		e.node.engine.SetInterest(now, e.original, radius)
	}
	return err
}

// SetWeight changes EntityConfig.Weight, to a value from 0.01 to 100.
func (e *Entity) SetWeight(weight float64) error {
	e.node.begin()
	defer e.node.end()
	err := cmp.Or(e.usable(), checkWeight(weight))
	if err == nil {
		e.original.Weight = weight
	}
	return err
}

// Set changes a property: reliable state, of which the latest value wins. Nil deletes it, while an
// empty slice is a value. Setting the value that it already has costs nothing.
func (e *Entity) Set(name string, value []byte) error {
	now := e.node.begin()
	defer e.node.end()
	if err := e.usable(); err != nil {
		return err
	}
	return e.original.Set(now, name, value)
}

// SetFor is Set for a property that only some peers get, at most MaxAudience. It goes to each on its own link, so nobody else is
// sent it. The next Set or SetFor of that name replaces both the value and the audience.
//
// In a crowd it may show a moment after Appeared. When the entity changes hands, the property goes along only if the new owner is
// among these peers.
func (e *Entity) SetFor(peers []PeerID, name string, value []byte) error {
	now := e.node.begin()
	defer e.node.end()
	if err := cmp.Or(e.usable(), property.CheckName("a property's name", name)); err != nil {
		return err
	}
	if slices.Contains(peers, PeerID{}) {
		return fmt.Errorf("%w: property %.40q is for the zero id", ErrInvalid, name)
	}
	return e.original.SetFor(now, identsOf(peers), name, value)
}

// Emit sends an event to all the peers that list the entity, as Emitted, with the pose that it has now. If
// one of them, or the node's upstream, is too far behind for a reliable event, it goes to none, and the error is ErrBusy. In a
// crowd, so it is once the entity has emitted 128 KiB at once, or goes on at over 13 kB a second.
func (e *Entity) Emit(name string, data []byte, delivery Delivery) error {
	now := e.node.begin()
	defer e.node.end()
	if err := cmp.Or(e.usable(), delivery.check(name, data)); err != nil {
		return err
	}
	return e.original.Emit(now, name, data, delivery == Reliable)
}

// EmitWithin is Emit for the peers that see the entity with one of their own that is within a radius of it. It goes to each on its
// own link, so nobody else is sent it. Distances are as this node knows them: a hidden entity's only roughly.
//
// An unreliable event goes to the nearest MaxListeners. A reliable one for more is an error, and comes back as
// Undelivered for each peer that is lost first.
func (e *Entity) EmitWithin(radius float64, name string, data []byte, delivery Delivery) error {
	now := e.node.begin()
	defer e.node.end()
	if err := cmp.Or(e.usable(), checkAmount("the radius", radius, math.MaxFloat64), delivery.check(name, data)); err != nil {
		return err
	}
	return e.original.EmitWithin(now, radius, name, data, delivery == Reliable)
}

// Sees yields what is within this entity's interest now: those of the node's Replicas, and of its other
// entities. A node with many entities asks it to learn which of them should react.
func (e *Entity) Sees() iter.Seq[Replica] {
	return e.node.gathered(func(now seam.Time, add func(*view.Snapshot)) {
		e.original.Sees(now, func(snapshot view.Snapshot) { add(&snapshot) })
	})
}

// gathered yields what a function finds under the node's lock, so that the game may call the node meanwhile.
func (n *Node) gathered(find func(now seam.Time, add func(*view.Snapshot))) iter.Seq[Replica] {
	return func(yield func(Replica) bool) {
		seen := sights.Get().(*[]Replica)
		defer func() {
			clear(*seen)
			*seen = (*seen)[:0]
			sights.Put(seen)
		}()
		find(n.begin(), func(snapshot *view.Snapshot) { *seen = append(*seen, replicaOf(snapshot)) })
		n.end()
		for _, replica := range *seen {
			if !yield(replica) {
				return
			}
		}
	}
}

// Replica returns the entity's own present state. Its pose has moved on by its velocity since the last Move.
func (e *Entity) Replica() Replica {
	now := e.node.begin()
	defer e.node.end()
	snapshot := e.original.Snapshot(now)
	return replicaOf(&snapshot)
}

// Ready reports whether the entity's view has become whole since Spawn or Teleport: the moment to end a
// loading screen. While the node is offline or a neighbour does not answer, it stays false, and the game
// gets ViewIncomplete.
func (e *Entity) Ready() bool {
	now := e.node.begin()
	defer e.node.end()
	return e.usable() == nil && e.original.Ready(now)
}

// Despawn removes the entity from the world. Its methods then return ErrClosed. A borrowed one goes back to its operator
// instead.
func (e *Entity) Despawn() error {
	now := e.node.begin()
	defer e.node.end()
	err := e.usable()
	if err == nil {
		e.node.engine.Despawn(now, e.original)
	}
	return err
}

func (e *Entity) usable() error {
	switch {
	case e.node.engine.Left():
		return e.node.errLeft()
	case e.original.Released():
		return errReleased
	case e.original.Despawned():
		return errDespawned
	case e.original.Kept:
		return errKept
	}
	return nil
}
