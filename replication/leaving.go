package replication

import (
	"slices"

	"github.com/throng/throng/internal/seam"
)

// PostLastMessages precedes the node's goodbye: messages that wait on an open link take their chance.
func (r *Replicator) PostLastMessages(now seam.Time) {
	for peer := range r.mailboxes.All() {
		if link := r.links.Find(peer); link != nil && link.Open() {
			r.postWaiting(now, link)
		}
	}
}

// Withdraw precedes the node's goodbye, which ends all that its neighbours get directly. What others pass on needs its signed word.
func (r *Replicator) Withdraw(now seam.Time) {
	for _, o := range r.originals {
		o.reviewWill(now)
	}
	r.sendChanges(now)
	for _, n := range r.stale {
		n.sendValues(now)
	}
	r.AtOnce(now, func() {
		for _, o := range slices.Clone(r.originals) {
			if o.stream.Shared(now) {
				o.Quit(now)
			}
		}
	})
	r.flushMemberships(now)
	r.bundles.Leave(now)
}

// Leave follows the node's goodbye, which has told its neighbours all. It despawns the originals and
// empties the view, whose replicas would otherwise fly on for ever on their last predictions.
func (r *Replicator) Leave(now seam.Time) {
	for _, o := range r.originals {
		o.halt(now)
	}
	r.originals = nil
	clear(r.byCounter)
	clear(r.adopted)
	for _, s := range r.holding {
		s.Release(now, s, 0)
	}
	r.relistAll(now)
}

// halt leaves the entity standing where it is, for a game that still asks.
func (o *Original) halt(now seam.Time) {
	o.locate(now)
	pose := o.pose(now)
	o.despawned, o.ride, o.retiredAt = true, nil, now
	o.past.Keep(now, o.history.State(), now, false)
	o.history.Reset(pose.Halted(), now)
}
