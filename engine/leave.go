package engine

import (
	"slices"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/ownership"
)

// Leave sends what is still to be sent, then says goodbye. The engine does nothing after. It may be called again.
// A gift that is under way would end with the node, and so would its blobs, so that is seen through first.
func (e *Engine) Leave(now seam.Time) {
	switch {
	case e.Left():
	case !e.handingOver(now) && !slices.ContainsFunc(e.replicator.Originals(), leavesBlobs):
		e.sayGoodbye(now)
	default:
		e.drainUntil, e.flushAt = now.Add(ownership.Patience), now
		e.ownership.Leave(now)
		e.chat.Rooms.LeaveAll(now)
		e.replicator.AtOnce(now, func() {
			for _, o := range slices.Clone(e.replicator.Originals()) {
				if !e.ownership.Offered(o) {
					e.remove(now, o, o.Quit)
				}
			}
		})
	}
}

func (e *Engine) sayGoodbye(now seam.Time) {
	if e.left {
		return
	}
	e.replicator.PostLastMessages(now)
	e.ownership.Leave(now)
	e.placementDue = false
	e.discovery.Store()
	e.interest.Leave(now)
	e.replicator.Withdraw(now)
	e.chat.Rooms.LeaveAll(now)
	e.flush(now)
	e.links.Leave(now)
	e.left = true
	e.replicator.Leave(now)
	e.statics.Leave(now)
}

// Left reports whether Leave has been called.
func (e *Engine) Left() bool { return e.left || e.drainUntil != 0 }
