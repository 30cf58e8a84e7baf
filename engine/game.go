package engine

import (
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/chat"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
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

// Peer is the node's id.
func (e *Engine) Peer() ident.PeerID { return e.node.Peer }

// WorldTime is zero until the node has joined.
func (e *Engine) WorldTime(now seam.Time) time.Duration { return e.worldTime.Read(now) }

// VersionOf returns a peer's version of the game, and false unless there is a link to it.
func (e *Engine) VersionOf(peer ident.PeerID) (string, bool) {
	if link := e.links.Find(peer); link != nil && link.Open() {
		return link.GameVersion(), true
	}
	if peer == e.node.Peer {
		return e.node.GameVersion, true
	}
	return "", false
}

// WorldName is as the game gave it.
func (e *Engine) WorldName() string { return e.node.WorldName }

// Online reports whether the node is in its world now.
func (e *Engine) Online() bool { return e.ousted == nil && e.discovery.Online() }

// stranded reports whether the node may not serve, and reaches nobody who does. Its neighbours alone keep it online.
func (e *Engine) stranded() bool {
	if e.node.Access.LetsServe(e.TicketOf(e.node.Peer)) {
		return false
	}
	for _, link := range e.links.All() {
		if link.Open() && link.Serving() {
			return false
		}
	}
	return true
}

// A node that has been offline has found its cells' servers again by this time. Until then it may be asking only itself.
const rejoiningTime = 3 * time.Second

// inTouch reports whether the introductions that an entity has had can be the world's, and not just those of a node that is cut off.
// A founder that hears nobody is a whole world.
func (e *Engine) inTouch(now seam.Time, o *replication.Original) bool {
	if !e.Online() || e.offlineAt != 0 && now.Sub(e.offlineAt) < rejoiningTime {
		return false
	}
	for _, link := range e.links.All() {
		if link.Open() && link.HeardAt() >= o.Presence().ArrivedAt {
			return true
		}
	}
	return e.discovery.Founder() || o.Presence().Interest == 0
}

// CellSize is zero until the node has joined, unless it was given.
func (e *Engine) CellSize() float64 { return e.node.CellSize }

// Addr is the best address at which the node listens.
func (e *Engine) Addr() netip.AddrPort {
	if addrs := e.node.Local; len(addrs) > 0 {
		return addrs[0]
	}
	return netip.AddrPort{}
}

// Interest describes the node's interest management.
func (e *Engine) Interest() inspect.Interest {
	var described inspect.Interest
	described.Cells, described.Regions = e.interest.Served(e.now)
	for _, o := range e.replicator.Originals() {
		p := o.Presence()
		described.Entities = append(described.Entities, inspect.Entity{
			ID: o.ID(), Tier: e.interest.TierOf(o.Number()), Crowded: p.Crowded, Interest: p.Interest, Hidden: p.Hidden,
		})
	}
	described.Bundles = e.replicator.DescribeBundles()
	return described
}

// Counters returns what the parts have counted.
func (e *Engine) Counters() inspect.Counters { return e.node.Counters }
