package facade

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/replication/ownership"
)

// Acquired says that this node now owns an entity that it has claimed, has been given, or has inherited as a Lasting one.
// Without StaysClaimable, the entity is not claimable until the game says so. It keeps its motion until it is moved, but is at rest
// if its owner has fallen silent.
type Acquired struct {
	Entity *Entity
	From   PeerID
}

// Released says that this node no longer owns an entity, whose methods now return ErrNotOwner. If the node can see it, it
// appears as a replica in the same Poll.
type Released struct {
	ID EntityID
	To PeerID
}

// OwnerChanged says that a replica has passed to Replica.Owner. It stays listed. The old owner's last events and the new one's
// first may arrive in either order.
type OwnerChanged struct {
	Replica Replica
	From    PeerID
}

// HandOverFailed ends a Claim or a Give that came to nothing.
type HandOverFailed struct {
	ID EntityID
	// Peer is the owner that was asked, or the peer that the entity was for.
	Peer PeerID
	// Err wraps ErrRefused, ErrBusy, ErrNotOwner or ErrUnreachable.
	Err error
}

func (Acquired) event()       {}
func (Released) event()       {}
func (OwnerChanged) event()   {}
func (HandOverFailed) event() {}

// Give hands the entity to another peer, near or far, which must have set Config.AcceptGifts. It keeps its id, pose and
// properties, and its replicas stay listed. It is this node's until Released, which comes once the peer has agreed, or
// within 12 s HandOverFailed. Only one of the two comes, and after Released the entity is the peer's for good.
// The error is ErrBusy while it is being handed over already, or the game has stopped polling.
//
// So it never has two owners, but it can have none. If a partition falls in the middle of a hand-over, it has none until that heals,
// and may then be set back along its course. After 5 minutes it is lost. It is also lost if the peer crashes just after agreeing,
// or has reached MaxEntities since. The peer holds at most MaxGifts.
//
// Each owner signs the hand-over to the next. Once an entity has changed hands, a cheat can still show or give a ghost of it to a
// node that does not see the true owner.
func (e *Entity) Give(to PeerID) error {
	now := e.node.begin()
	defer e.node.end()
	if err := e.usable(); err != nil {
		return err
	}
	return e.node.engine.Ownership().Give(now, e.original, ident.PeerID(to))
}

// SetClaimable changes whether any peer may take the entity with Node.Claim.
func (e *Entity) SetClaimable(claimable bool) error {
	e.node.begin()
	defer e.node.end()
	err := e.usable()
	if err == nil {
		e.original.Claimable = claimable
	}
	return err
}

// Borrowed reports whether the entity is an operator's persistent one. It goes back there when it is despawned, when the
// node closes, or when the two have been out of touch for 5 s. It is then at rest, as it was last reported, which the node
// does twice a second. The node may hand it on. A borrower that is cut off lets go first, so a loan has one owner. The
// exception is a borrower whose clock stands still in a sleep: it wakes with an entity that may have gone back, and soon gets Released.
func (e *Entity) Borrowed() bool {
	e.node.begin()
	defer e.node.end()
	return e.original.Chain().Lent
}

// Claim asks for another peer's entity, and ends in Acquired or HandOverFailed. Of several claims, the first to reach
// the owner wins, and the others follow the entity. To claim a persistent entity is to borrow it.
//
// It ends within 24 s. A claim whose link has failed may have been granted, so Acquired can follow its HandOverFailed. An entity
// that the node has never listed is looked for through its creator and former owners, and is not found if one of those has gone.
// The error is ErrInvalid for the node's own entity, and ErrBusy while 256 claims are under way. It is ErrNotOwner if the node has
// nobody to ask: it has despawned the entity, or was given it in a hand-over that failed and has not yet heard of the next owner.
func (n *Node) Claim(id EntityID) error {
	now := n.begin()
	defer n.end()
	if err := n.checkTarget("the claim", id); err != nil {
		return err
	}
	return n.engine.Ownership().Claim(now, id.id)
}

// ClaimWith is Claim for a game that does not wait, as when a player kicks a ball. The replica shows the pose at once, and moves on
// by its velocity. With Acquired the entity goes on from there, and with HandOverFailed the replica blends back. Until then
// the game may call it again with each new pose.
func (n *Node) ClaimWith(id EntityID, pose Pose) error {
	now := n.begin()
	defer n.end()
	checked, err := pose.checked()
	if err = cmp.Or(n.checkTarget("the claim", id), err); err != nil {
		return err
	}
	return n.engine.Ownership().ClaimWith(now, id.id, checked)
}

func (n *Node) checkTarget(what string, id EntityID) error {
	switch {
	case n.engine.Left():
		return n.errLeft()
	case id == EntityID{}:
		return fmt.Errorf("%w: %s is for the zero id", ErrInvalid, what)
	}
	return nil
}

func (n *Node) ownershipEventOf(notice *ownership.Notice) Event {
	id, peer := EntityID{notice.Entity}, PeerID(notice.Peer)
	switch {
	case notice.Err != nil:
		return HandOverFailed{ID: id, Peer: peer, Err: notice.Err}
	case notice.Original != nil:
		return Acquired{Entity: n.entityOf(notice.Original), From: peer}
	}
	return Released{ID: id, To: peer}
}
