package discovery

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
)

const (
	// A node with no seeds looks on its LAN for this long before it founds the world, or for the longer
	// time if a peer that it has heard of has yet to answer.
	lanSearch        = 1500 * time.Millisecond
	longestLANSearch = 5 * time.Second
	// A peer that did not let the node in is tried again after this long: it may have been searching too.
	nearbyRetry = 2 * time.Second
	// Those that did are called again this seldom, which keeps two founders' worlds from staying apart.
	nearbyRecall = 10 * time.Minute
)

// nearby holds when each peer that has announced itself on the LAN may next be called.
type nearby struct {
	callAt  ordered.Map[ident.PeerID, seam.Time]
	calling []ident.PeerID
}

// Nearby takes an announcement on the LAN.
func (d *Discovery) Nearby(now seam.Time, in seam.Nearby) {
	n := &d.nearby
	if !d.config.LAN || in.Peer == d.node.Peer || now < n.callAt.Get(in.Peer) && d.online || d.callsNearby() >= peersAtATime {
		return
	}
	if link := d.links.Find(in.Peer); link != nil && link.Open() {
		return
	}
	for peer, at := range n.callAt.All() {
		if now >= at {
			n.callAt.Delete(peer)
		}
	}
	if n.callAt.Len() < limits.NearbyPeers || !d.online {
		n.remind(in.Peer, now.Add(nearbyRetry))
		n.calling = append(n.calling, in.Peer)
		d.links.At(in.Peer, in.Addrs).Check()
	}
}

func (n *nearby) remind(peer ident.PeerID, at seam.Time) {
	if n.callAt.Has(peer) || n.callAt.Len() < limits.NearbyPeers {
		n.callAt.Set(peer, at)
	}
}

// met takes a hello.
func (n *nearby) met(now seam.Time, peer ident.PeerID) {
	if n.callAt.Has(peer) {
		n.callAt.Set(peer, now.Add(nearbyRecall))
	}
}

// callsNearby counts the calls that have neither been answered nor failed.
func (d *Discovery) callsNearby() int {
	d.nearby.calling = slices.DeleteFunc(d.nearby.calling, func(peer ident.PeerID) bool {
		link := d.links.Find(peer)
		return link == nil || link.Open()
	})
	return len(d.nearby.calling)
}

// searchesLAN reports whether a node with no seeds should still wait for a world to join.
func (d *Discovery) searchesLAN(now seam.Time) bool {
	waited := now.Sub(d.startedAt)
	return d.config.LAN && (waited < lanSearch || waited < longestLANSearch && d.callsNearby() > 0)
}
