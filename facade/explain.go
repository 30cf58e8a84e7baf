package facade

import (
	"fmt"

	"github.com/throng/throng/replication/ownership"
)

// Explained ends an Explain.
type Explained struct {
	ID EntityID
	// Owner is the peer that has it, as far as the node could find out.
	Owner PeerID
	Cause Cause
}

func (Explained) event() {}

// A Cause says why a node does not list an entity.
type Cause int

const (
	// CauseListed means that it does list it.
	CauseListed = Cause(ownership.Listed)
	// CauseOwn means that the entity is the node's own.
	CauseOwn = Cause(ownership.Own)
	// CauseNotPolled means that it had come, and was waiting for this Poll.
	CauseNotPolled = Cause(ownership.NotPolled)
	// CauseNoInterest means that none of the node's entities sees anything.
	CauseNoInterest = Cause(ownership.NoInterest)
	// CauseOtherScene means that none of those that see is in its scene.
	CauseOtherScene = Cause(ownership.OtherScene)
	// CauseTooFar means that it is beyond the interest of all that are.
	CauseTooFar = Cause(ownership.TooFar)
	// CauseHidden means that it was spawned Hidden.
	CauseHidden = Cause(ownership.Hidden)
	// CauseOnItsWay means that it is in range, and should appear soon.
	CauseOnItsWay = Cause(ownership.OnItsWay)
	// CauseUnreachable means that its owner has left the world, or does not answer.
	CauseUnreachable = Cause(ownership.Unreachable)
	// CauseNoSuchEntity means that it has been despawned, or that its owner has restarted.
	CauseNoSuchEntity = Cause(ownership.NoSuchEntity)
)

func (c Cause) String() string {
	names := [...]string{
		CauseListed: "listed", CauseOwn: "own", CauseNotPolled: "not polled", CauseNoInterest: "no interest", CauseOtherScene: "another scene",
		CauseTooFar: "too far", CauseHidden: "hidden", CauseOnItsWay: "on its way", CauseUnreachable: "unreachable", CauseNoSuchEntity: "no such entity",
	}
	if c < 0 || int(c) >= len(names) {
		return fmt.Sprintf("Cause(%d)", int(c))
	}
	return names[c]
}

// Explain finds out why the node does not list an entity, and ends in Explained within 12 s. It is for finding faults in a game:
// it may tell the entity's owner where this node's entities are. One that is repeated before it has ended has one Explained.
func (n *Node) Explain(id EntityID) error {
	now := n.begin()
	defer n.end()
	if err := n.checkTarget("the question", id); err != nil {
		return err
	}
	return n.engine.Ownership().Explain(now, id.id)
}
