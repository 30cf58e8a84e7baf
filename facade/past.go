package facade

import (
	"iter"
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/view"
)

// MaxLookBack is how far ReplicaAt and ReplicasAt reach.
const MaxLookBack = 2 * time.Second

// ReplicaAt returns an entity with the pose that it had at a time on the clock of Now, and its present properties. The node's own
// entities count too, and so do those that have vanished since. It reports false for a time at which the node did not have the
// entity in its present scene, or that is more than MaxLookBack away. A time a little after Now stands for now.
//
// The pose lies between those that the owner really had, so it is within the entity's Tolerance and does not overshoot. That holds
// once their news can have arrived: look back by the one-way delay and 100 ms, and in a crowd by a second for all but the nearest.
// A more recent pose is a prediction.
func (n *Node) ReplicaAt(id EntityID, at time.Time) (Replica, bool) {
	now := n.begin()
	defer n.end()
	if then, ok := n.lookBack(now, at); ok {
		if snapshot, ok := n.engine.Replicator().SnapshotAt(id.id, then); ok {
			return replicaOf(&snapshot), true
		}
	}
	return Replica{}, false
}

// ReplicasAt yields what ReplicaAt returns, for every entity that the node had at that time. A game that draws the past draws these.
func (n *Node) ReplicasAt(at time.Time) iter.Seq[Replica] {
	return n.gathered(func(now seam.Time, add func(*view.Snapshot)) {
		if then, ok := n.lookBack(now, at); ok {
			n.engine.Replicator().SnapshotsAt(then, add)
		}
	})
}

func (n *Node) lookBack(now seam.Time, at time.Time) (seam.Time, bool) {
	ago := n.epoch.Add(time.Duration(now)).Sub(at)
	return now.Add(-max(ago, 0)), ago.Abs() <= motion.Memory
}
