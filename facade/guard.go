package facade

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/replication/view"
)

// SpeedLimit forgives this long's travel, for the jitter of clocks and frames.
const speedGrace = 250 * time.Millisecond

// A Guard judges what other peers say of their entities, before this node's game is shown it. An error refuses it, and the
// game gets GuardRefused. On an operator's node, it also judges what borrowers do to persistent entities. It protects only
// its own node's view, so keep what must not be cheated in an operator's service.
//
// Its functions run under the node's lock. They must be quick, and must not call the node. Either may be nil.
type Guard struct {
	// Move is asked about each new pose of a listed replica, and ten times a second about where that pose leads. While it
	// refuses, the replica stands still and it is asked again, so an honest peer catches up. It is not asked where a replica
	// first appears in a scene.
	Move func(Movement) error
	// Property is asked about each value, the first ones too. A nil one is a deletion. If it refuses, the old one stays.
	Property func(of Replica, name string, value []byte) error
}

// A Movement is a step from the last pose that a guard accepted.
type Movement struct {
	Replica  Replica
	From, To Pose
	// Scene is where To is. It differs from Replica.Scene only for an operator whose borrower has changed scene.
	Scene string
	// Elapsed is by the owner's clock, but cannot outrun this node's. Of a long rest, only the last 2 s count at first.
	Elapsed time.Duration
	// Teleport says that the owner has called Entity.Teleport.
	Teleport bool
	// Distance is the length of the entity's path over Span: this step and about the 2 s before it. Judge speed by these
	// too, or many short steps could each use up an allowance for error.
	Distance float64
	Span     time.Duration
}

// GuardRefused says that Config.Guard has refused something. It comes at most once a second for each entity. Loss and a
// stalled game can cause one too, so count several before accusing anyone.
type GuardRefused struct {
	Entity EntityID
	Owner  PeerID
	// Property is empty if it was a movement.
	Property string
	// Err is the guard's.
	Err error
}

func (GuardRefused) event() {}

// SpeedLimit returns a Guard.Move that refuses to go faster than so many units a second, with about a tenth to spare.
// That goes for teleports too, and for every kind of entity: call it from a function of your own to make exceptions.
func SpeedLimit(limit float64) func(Movement) error {
	return func(m Movement) error {
		step := geom.Vec(m.From.Position).Distance(geom.Vec(m.To.Position))
		switch {
		case !(step <= limit*(m.Elapsed+speedGrace).Seconds()):
			return errTooFast(step, m.Elapsed, limit)
		case !(m.Distance <= limit*(m.Span+speedGrace).Seconds()):
			return errTooFast(m.Distance, m.Span, limit)
		}
		return nil
	}
}

func errTooFast(distance float64, in time.Duration, limit float64) error {
	return fmt.Errorf("%w: %.4g units in %v, and the limit is %g a second", ErrInvalid, distance, in.Round(time.Millisecond), limit)
}

func (g Guard) forEngine() (guard view.Guard) {
	if g.Move != nil {
		guard.Move = func(of *view.Snapshot, s *view.Step) error {
			return g.Move(Movement{replicaOf(of), poseOf(&s.From), poseOf(&s.To), s.Scene, s.Elapsed, s.Teleport, s.Distance, s.Span})
		}
	}
	if g.Property != nil {
		guard.Property = func(of *view.Snapshot, name string, value []byte) error {
			return g.Property(replicaOf(of), name, value)
		}
	}
	return guard
}
