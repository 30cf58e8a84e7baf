package operator

import (
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/ownership"
)

// An entity that its node had no room for is tried again after this long.
const placePause = time.Second

type bid = ownership.Bid

// takeLoanNews notes what borrowers have done with their entities, and which are back.
func (o *Operator) takeLoanNews() {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) {
		for id, news := range e.Ownership().TakeNews() {
			o.noteLoan(id, news.Borrower, news.Blueprint)
		}
	})
}

func (o *Operator) noteLoan(id ident.EntityID, borrower ident.PeerID, state replication.Blueprint) {
	old := o.entities.Get(id)
	if old == nil {
		return
	}
	r := *old
	r.Scene, r.Pose, r.Properties = state.Scene, state.Pose, state.Properties
	// Its velocity may have carried it out of the world, where the next start could not put it.
	for _, axis := range []*float64{&r.Pose.Position.X, &r.Pose.Position.Y, &r.Pose.Position.Z} {
		*axis = min(max(*axis, -limits.Coordinate), limits.Coordinate)
	}
	r.borrower, r.lent = borrower, borrower != (ident.PeerID{})
	if old.lent && !r.lent {
		r.restAt = o.engine.Now().Add(restAfter) // Its watchers have yet to find it here.
	}
	if r.Scene != old.Scene || r.Pose != old.Pose || r.Properties != old.Properties || r.borrower != old.borrower || r.lent != old.lent {
		o.entities.Set(id, &r)
		o.unsaved.entities.Set(id, &r)
	}
}

// grant lends each entity that has been claimed to its first bidder, and returns those bids.
func (o *Operator) grant(b *batch) (granted []bid) {
	for _, next := range o.takeBids() {
		tx := o.begin(b)
		switch r := tx.record(next.Entity); {
		case r == nil && tx.err == nil:
			o.decline(proto.Decline_REASON_NOT_OWNER, next)
		case r != nil && !r.claimable && !r.lent:
			o.decline(proto.Decline_REASON_NOT_ALLOWED, next)
		case tx.conclude(b, (&Entity{tx, next.Entity}).Lend(facade.PeerID(next.Peer))) != nil:
			o.decline(proto.Decline_REASON_BUSY, next)
		default:
			granted = append(granted, next)
		}
	}
	return granted
}

func (o *Operator) takeBids() (bids []bid) {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) { bids = e.Ownership().TakeBids() })
	return bids
}

func (o *Operator) decline(why proto.Decline_Reason, bids ...bid) {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) {
		for _, declined := range bids {
			e.Ownership().Decline(declined, why)
		}
	})
}

// ignoreLoans is for an operator that has halted, which news would otherwise wake without end.
func (o *Operator) ignoreLoans() {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) { e.Ownership().TakeNews() })
	o.decline(proto.Decline_REASON_BUSY, o.takeBids()...)
}

// placeUnplaced puts in the world what a borrower may have had at the start, or what the node had no room for.
func (o *Operator) placeUnplaced() {
	if len(o.unplaced) == 0 || o.engine.Now() < o.placeAt {
		return
	}
	o.engine.Do(func(now seam.Time, e *engine.Engine) {
		waiting := o.unplaced
		o.unplaced, o.placeAt = nil, now.Add(placePause)
		for _, id := range waiting {
			if r := o.entities.Get(id); r != nil {
				state := r.blueprint
				if r.lent {
					state.Pose = state.Pose.Halted()
				}
				o.noteLoan(id, ident.PeerID{}, state)
				o.place(now, e, id, o.entities.Get(id))
			}
		}
	})
}
