package engine

import (
	"net/netip"

	"github.com/throng/throng/chat"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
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

// Spawn makes an entity.
func (e *Engine) Spawn(now seam.Time, blueprint replication.Blueprint) (*replication.Original, error) {
	e.placementDue = true
	return e.replicator.Spawn(now, blueprint)
}

// Teleport moves an entity, which is then introduced afresh.
func (e *Engine) Teleport(now seam.Time, o *replication.Original, scene string, pose motion.Pose) {
	e.placementDue = true
	e.interest.Remove(o.ID().Counter)
	o.Teleport(now, scene, pose)
}

// SetInterest changes how far an entity sees.
func (e *Engine) SetInterest(now seam.Time, o *replication.Original, radius float64) {
	e.placementDue = true
	o.SetInterest(now, radius)
}

// Despawn removes an entity.
func (e *Engine) Despawn(now seam.Time, o *replication.Original) {
	e.interest.Remove(o.ID().Counter)
	o.Despawn(now)
}

// Leave sends what is still to be sent, then says goodbye. The engine does nothing after.
func (e *Engine) Leave(now seam.Time) {
	e.placementDue = false
	e.discovery.Store()
	e.interest.Leave(now)
	e.replicator.Withdraw(now)
	e.chat.Rooms.LeaveAll(now)
	e.flush(now)
	e.links.Leave(now)
	e.left = true
}

// Left reports whether Leave has been called.
func (e *Engine) Left() bool { return e.left }

// Peer is the node's id.
func (e *Engine) Peer() ident.PeerID { return e.node.Peer }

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
		described.Entities = append(described.Entities, inspect.Entity{ID: o.ID(), Tier: e.interest.TierOf(o.ID().Counter), Crowded: o.Presence().Crowded})
	}
	described.Bundles = e.replicator.DescribeBundles()
	return described
}

// Counters returns what the parts have counted.
func (e *Engine) Counters() inspect.Counters { return e.node.Counters }
