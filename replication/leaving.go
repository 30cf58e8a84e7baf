package replication

import (
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// PostLastLetters precedes the node's goodbye: letters that wait on an open link take their chance.
func (r *Replicator) PostLastLetters(now seam.Time) {
	for peer := range r.mailboxes.All() {
		if link := r.links.Find(peer); link != nil && link.Open() {
			r.postWaiting(now, link)
		}
	}
}

// Withdraw precedes the node's goodbye, which only its neighbours hear. Its bundles need its signed word.
func (r *Replicator) Withdraw(now seam.Time) {
	for len(r.caretakers) > 0 {
		r.caretakers[0].retire(now, &proto.Removal{HandedOver: true, Bequeathed: true})
	}
	for _, o := range r.originals {
		o.locate(now)
		o.withdraw(now, o.despawning(now))
	}
	r.flushLeases(now)
	r.bundles.Leave(now)
}

// Leave follows the node's goodbye, which has told its neighbours all. It despawns the originals and
// empties the view, whose replicas would otherwise fly on for ever on their last predictions.
func (r *Replicator) Leave(now seam.Time) {
	for _, o := range r.originals {
		o.end(now)
	}
	r.originals = nil
	clear(r.byCounter)
	clear(r.adopted)
	r.relistAll(now)
}

// end leaves the entity standing where it is, for a game that still asks.
func (o *Original) end(now seam.Time) {
	o.locate(now)
	o.despawned = true
	o.history.Reset(motion.Pose{Position: o.presence.Position, Rotation: o.Snapshot(now).Pose.Rotation}, now)
}
