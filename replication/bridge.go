package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// An owner ends a route once it expects another to have reached all watchers. Where trees are slow that is too soon
// for some, who keep the replica on its prediction for this long.
const bridgeTime = 2 * time.Second

// An owner that leaves has given the next no time at all.
const bequestTime = 5 * time.Second

// bridge precedes the end of a route that another is to take over.
func (r *Replicator) bridge(now seam.Time, t *replica, longest time.Duration, otherwise Reason) {
	if t.listing == nil || t.bridgedUntil != 0 {
		return
	}
	if t.bridgedUntil, t.unbridged = now.Add(longest), otherwise; !slices.Contains(r.bridged, t) {
		r.bridged = append(r.bridged, t)
	}
}

// bridgeRemoval lets the owner's later word decide, whichever route has brought it first.
func (r *Replicator) bridgeRemoval(now seam.Time, t *replica, via *route, removal *proto.Removal) {
	switch {
	case via.sequence < t.withdrawnBy:
	case removal.GetBequeathed():
		r.bridge(now, t, bequestTime, OwnerLost)
	case removal.GetHandedOver():
		r.bridge(now, t, bridgeTime, OutOfRange)
	case via.bundle != nil:
		t.withdrawnBy, t.bridgedUntil = via.sequence, 0
	}
}

// checkBridges gives up on the replicas whose next route is overdue, or that have gone out of sight. The originals have
// been located.
func (r *Replicator) checkBridges(now seam.Time) {
	for _, t := range r.bridged {
		if t.bridgedUntil == 0 {
			continue
		}
		t.locate(now)
		if r.relist(now, t); t.listing == nil || now >= t.bridgedUntil {
			t.bridgedUntil = 0
			r.lostRoute(now, t, t.unbridged)
		}
	}
	r.bridged = slices.DeleteFunc(r.bridged, func(t *replica) bool { return t.bridgedUntil == 0 })
}
