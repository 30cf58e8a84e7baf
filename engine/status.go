package engine

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
)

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
