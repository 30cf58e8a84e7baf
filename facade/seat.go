package facade

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/replication/view"
)

var errAttached = fmt.Errorf("%w: the entity is attached to another; Detach it first", ErrInvalid)

// Detached says that one of the node's entities no longer rides its parent, because the node has lost sight of that. The entity
// rests where it was.
type Detached struct{ ID, Parent EntityID }

func (Detached) event() {}

// Attach seats the entity on a parent, which this node owns or lists, at a position and a rotation in the parent's own axes. Every
// node then gives its pose in the world exactly on the parent, and no poses are sent to those that list both. Until Detach,
// Move and Teleport are errors. Each change of seat is sent reliably, so do not make one in every frame.
//
// The entity follows a parent that changes hands, and any teleport of one that this node owns. If the node loses sight of the
// parent, the game gets Detached.
func (e *Entity) Attach(parent EntityID, local Pose) error {
	now := e.node.begin()
	defer e.node.end()
	checked, err := local.checked()
	if err == nil {
		err = checkRadius("the seat's distance from its parent", checked.Position.Length(), e.node.cellSize())
	}
	if err = cmp.Or(e.usable(), e.node.checkTarget("the seat", parent), err); err != nil {
		return err
	}
	return e.original.Attach(now, view.Seat{Parent: parent.id, Position: checked.Position, Rotation: checked.Rotation})
}

// Detach leaves the entity at rest where it is. It does nothing to one that is not attached.
func (e *Entity) Detach() error {
	now := e.node.begin()
	defer e.node.end()
	err := e.usable()
	if err == nil {
		e.original.Detach(now)
	}
	return err
}

func (e *Entity) movable() error {
	if err := e.usable(); err != nil || e.original.Ride() == nil {
		return err
	}
	return errAttached
}
