package discovery

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// A node with no seeds looks on its LAN for this long before it founds the world, or for the longer
	// time if a peer that it has heard of has yet to answer.
	lanSearch        = 1500 * time.Millisecond
	longestLANSearch = 5 * time.Second
	// A peer that does not let the node in may be searching too, so each announcement earns a few calls.
	nearbyCalls     = 4
	nearbyCallEvery = 600 * time.Millisecond
	// After those, or after a hello, its announcements are ignored for a while, unless the node is cut off.
	restAfterFailure = 10 * time.Second
	restAfterHello   = 10 * time.Minute
)

// A neighbour is a peer that has announced itself on the LAN.
type neighbour struct {
	addrs   []netip.AddrPort
	calling bool
	// How many calls are left, and when the next is due. With none left, that is when it is forgotten.
	calls int
	at    seam.Time
}

// Nearby takes an announcement on the LAN.
func (d *Discovery) Nearby(now seam.Time, in seam.Nearby) {
	known := d.nearby.Get(in.Peer)
	switch {
	case !d.config.LAN || in.Peer == d.node.Peer:
	case known == nil && d.nearby.Len() < limits.NearbyPeers, known != nil && known.calls == 0 && !d.online:
		d.nearby.Set(in.Peer, &neighbour{addrs: in.Addrs, calls: nearbyCalls})
		d.callNearby(now)
	}
}

// callNearby returns how many calls are under way.
func (d *Discovery) callNearby(now seam.Time) (calling int) {
	for peer, n := range d.nearby.All() {
		link := d.links.Find(peer)
		if n.calling = n.calling && link != nil && !link.Open(); n.calling {
			calling++
		}
	}
	for peer, n := range d.nearby.All() {
		switch {
		case n.calling || now < n.at:
		case n.calls == 0:
			d.nearby.Delete(peer)
		case calling < peersAtATime:
			calling++
			if n.calling, n.calls, n.at = true, n.calls-1, now.Add(nearbyCallEvery); n.calls == 0 {
				n.at = now.Add(restAfterFailure)
			}
			link := d.links.At(peer, n.addrs)
			if link.Check(); link.Open() {
				d.metNearby(now, peer)
			}
		}
	}
	return calling
}

func (d *Discovery) metNearby(now seam.Time, peer ident.PeerID) {
	if n := d.nearby.Get(peer); n != nil {
		*n = neighbour{at: now.Add(restAfterHello)}
	}
}

// searchesLAN reports whether a node with no seeds should still wait for a world to join.
func (d *Discovery) searchesLAN(now seam.Time, calling int) bool {
	waited := now.Sub(d.startedAt)
	return d.config.LAN && (waited < lanSearch || waited < longestLANSearch && calling > 0)
}
