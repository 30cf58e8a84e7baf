package operator

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/view"
)

// MaxEntities bounds those of an operator's entities that have a task, a borrower, an interest or a velocity. Any other is
// static: it stays on disk, and there may be any number.
const MaxEntities = facade.MaxEntities - 1000

// An Entity is a persistent entity, as one transaction sees it. Players see it as any other. While one has borrowed it,
// it shows what that player last reported, and a change is facade.ErrNotOwner.
type Entity struct {
	tx *Tx
	id ident.EntityID
}

// Spawn makes a persistent entity. If it is Claimable, a player may borrow it with facade.Node.Claim.
func (tx *Tx) Spawn(config facade.EntityConfig) (*Entity, error) {
	r, err := tx.operator.newRecord(config)
	if err != nil {
		return nil, err
	}
	e := &Entity{tx: tx}
	err = tx.do(func() error {
		if e.id = tx.operator.newID(); e.id == (ident.EntityID{}) {
			return errClosed
		}
		return tx.keep(e.id, r)
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (o *Operator) newID() (id ident.EntityID) {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) { id = e.Replicator().NewID() })
	return id
}

// keep takes the transaction's own copy of a record.
func (tx *Tx) keep(id ident.EntityID, r *record) (err error) {
	if !r.busy && r.mustStayAwake() {
		err = tx.wake(r)
	}
	if err == nil {
		tx.changes.entities.Set(id, r)
	}
	return err
}

// ID names the entity on every peer, and after every restart.
func (e *Entity) ID() facade.EntityID { return publicID(e.id) }

// Replica returns the entity's state, with the pose as it was last given. Its Owner is the borrower, if there is one.
// After Despawn it has only its ID.
func (e *Entity) Replica() facade.Replica {
	snapshot := view.Snapshot{ID: e.id}
	e.tx.read(func() {
		if r := e.tx.record(e.id); r != nil {
			snapshot = view.Snapshot{
				ID: e.id, Owner: cmp.Or(r.borrower, e.id.Creator), Scene: r.Scene, Kind: r.Kind, Pose: r.Pose, Radius: r.Radius, Properties: r.Properties,
			}
		}
	})
	return harness.Of(e.tx.operator.node).Replica(snapshot)
}

// Borrower returns the player that has the entity, or that it is on its way to. For 5.5 s after a restart, one that
// was out is borrowed by the zero peer.
func (e *Entity) Borrower() (peer facade.PeerID, borrowed bool) {
	e.tx.read(func() {
		if r := e.tx.record(e.id); r != nil {
			peer, borrowed = facade.PeerID(r.borrower), r.lent
		}
	})
	return peer, borrowed
}

// Sees returns what is within the entity's interest in the world, as of the node's last Poll.
func (e *Entity) Sees() []facade.Replica {
	if live, ok := e.tx.operator.node.Entity(e.ID()); ok {
		return slices.Collect(live.Sees())
	}
	return nil
}

// present is tx.do for an entity that must still be there.
func (e *Entity) present(call func(*record) error) error {
	return e.tx.do(func() error {
		r := e.tx.record(e.id)
		if r == nil {
			return fmt.Errorf("%w: the entity has despawned", facade.ErrClosed)
		}
		return call(r)
	})
}

// change gives a call a copy of the record, and keeps that unless there is an error.
func (e *Entity) change(call func(*record) error) error {
	return e.present(func(r *record) error {
		if r.lent {
			return fmt.Errorf("%w: the entity is lent to a player", facade.ErrNotOwner)
		}
		changed := *r
		changed.edited = true
		if err := call(&changed); err != nil {
			return err
		}
		return e.tx.keep(e.id, &changed)
	})
}

// Move is facade.Entity.Move. A velocity carries the entity on in the world, but only its pose here is stored.
func (e *Entity) Move(pose facade.Pose) error {
	return e.change(func(r *record) (err error) {
		r.Pose, err = harness.Of(e.tx.operator.node).Pose(pose)
		r.moves, r.movedAt, r.restAt = r.moves+1, e.tx.now, e.tx.now.Add(restAfter)
		return err
	})
}

// Teleport is facade.Entity.Teleport.
func (e *Entity) Teleport(scene string, pose facade.Pose) error {
	return e.change(func(r *record) (err error) {
		r.Pose, err = harness.Of(e.tx.operator.node).Pose(pose)
		r.Scene, r.teleports = scene, r.teleports+1
		return cmp.Or(err, property.CheckName("the scene", scene))
	})
}

// Set is facade.Entity.Set.
func (e *Entity) Set(name string, value []byte) error {
	return e.change(func(r *record) (err error) {
		r.Properties, err = r.Properties.With(property.Entry{Name: name, Value: bytes.Clone(value)})
		return err
	})
}

// SetClaimable changes whether a player may borrow the entity by claiming it.
func (e *Entity) SetClaimable(claimable bool) error {
	return e.change(func(r *record) error {
		r.claimable = claimable
		return nil
	})
}

// Emit sends a reliable event once the transaction has taken effect. It is not stored. A watcher that is too far behind
// gets it late, or gets facade.Missed.
func (e *Entity) Emit(name string, data []byte) error {
	if len(data) > facade.MaxReliableSize {
		return fmt.Errorf("%w: %.40q has %d bytes, and the limit is %d", facade.ErrTooLarge, name, len(data), facade.MaxReliableSize)
	}
	return e.change(func(r *record) error {
		err := property.CheckName("the name", name)
		if r.restAt = e.tx.now.Add(restAfter); err == nil {
			e.tx.changes.events = append(e.tx.changes.events, event{e.id, name, bytes.Clone(data)})
		}
		return err
	})
}

// Lend hands the entity to a player, claimable or not, which gets facade.Acquired. In an open world, that player must have
// set facade.Config.AcceptGifts. If it does not take the entity, that comes back.
func (e *Entity) Lend(to facade.PeerID) error {
	if to == (facade.PeerID{}) || to == e.tx.operator.node.ID() {
		return fmt.Errorf("%w: an entity can be lent only to another peer", facade.ErrInvalid)
	}
	return e.change(func(r *record) error {
		r.lent, r.borrower, e.tx.changes.lends = true, ident.PeerID(to), true
		return nil
	})
}

// Recall has a borrowed entity back within 6 s, and in one round trip if its borrower is well.
func (e *Entity) Recall() error {
	return e.present(func(*record) error {
		e.tx.changes.recalls = append(e.tx.changes.recalls, e.id)
		return nil
	})
}

// Despawn removes the entity and its tasks for good, even if it is borrowed.
func (e *Entity) Despawn() error {
	return e.present(func(r *record) error {
		put(&e.tx.changes.despawned, e.id, r)
		if e.tx.changes.entities.Set(e.id, nil); r.busy {
			e.tx.changes.moreBusy--
		}
		return nil
	})
}
