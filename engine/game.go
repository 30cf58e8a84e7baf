package engine

import (
	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/chat"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/ownership"
	"github.com/throng/throng/replication/static"
)

// BeginCall starts a game's call, and returns the time to make it at.
func (e *Engine) BeginCall(now seam.Time) seam.Time {
	if e.left {
		return max(now, e.now)
	}
	return e.advance(now)
}

// EndCall ends a game's call, and reports whether the driver must be woken.
func (e *Engine) EndCall() bool {
	e.statics.Flush(e.now)
	if e.flushAt != seam.Never || !e.placementDue && !e.replicator.Busy() && !e.chat.Rooms.Busy() && !e.links.Busy() && e.node.Out.Empty() {
		return false
	}
	e.flushAt = e.now.Add(gatherTime)
	return true
}

// Replicator takes the calls that concern no other part.
func (e *Engine) Replicator() *replication.Replicator { return e.replicator }

// Chat takes the calls of chat and rooms.
func (e *Engine) Chat() *chat.Chat { return e.chat }

// Ownership takes the calls of hand-overs and loans.
func (e *Engine) Ownership() *ownership.Manager { return e.ownership }

// Statics takes those of static entities.
func (e *Engine) Statics() *static.Follower { return e.statics }

// Requests takes those of arbitration.
func (e *Engine) Requests() *arbitration.Requests { return e.requests }

// placed has an entity introduced afresh, or no longer.
func (e *Engine) placed(o *replication.Original) {
	e.interest.Remove(o.Number())
	e.placementDue = e.placementDue || !o.Despawned()
	e.passBlobs(o)
	e.statics.Notice(o)
}

// SetInterest changes how far an entity sees.
func (e *Engine) SetInterest(now seam.Time, o *replication.Original, radius float64) {
	e.placementDue = true
	o.SetInterest(now, radius)
	e.statics.Notice(o)
}

// Despawn removes an entity, or returns a borrowed one.
func (e *Engine) Despawn(now seam.Time, o *replication.Original) { e.remove(now, o, o.Despawn) }

func (e *Engine) remove(now seam.Time, o *replication.Original, end func(seam.Time)) {
	if o.Chain().Lent {
		e.ownership.GiveBack(now, o)
		return
	}
	e.ownership.Despawning(now, o)
	end(now)
}
