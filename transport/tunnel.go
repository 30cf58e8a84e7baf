package transport

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// Once a seed has answered over TCP, UDP has this long to show that it works, beyond the time that the
	// seed took. The dial and three STUN requests must all be lost for a tunnel to be opened in vain.
	udpPatience  = 800 * time.Millisecond
	udpTestEvery = 200 * time.Millisecond
	// In a tunnel, UDP is tested less often the longer it has been blocked.
	longestUDPTestPause = 20 * time.Second
	udpTestPauseShare   = 2
	tunnelRetryPause    = 200 * time.Millisecond
	longestTunnelPause  = 5 * time.Second
	tunnelPauseShare    = 10
)

// A TunnelListener does for a Tunnel what lies outside the transport.
type TunnelListener interface {
	// TestUDP sends a STUN request from the node's own socket. An answer leads to HeardUDP.
	TestUDP(now seam.Time, server netip.AddrPort)
	// Moved says that the node's packets leave from somewhere else from now on.
	Moved(now seam.Time)
}

// A Tunnel decides whether the node's packets go through a WebSocket, and to whom.
type Tunnel struct {
	links    *Links
	listener TunnelListener
	// The user has asked for it, to keep the node's address from all but its seeds.
	forced bool

	// Those who may serve one: seeds by name, and other peers that relay. The first of each is tried next.
	seeds, peers []string
	peersTurn    bool
	// Where to test UDP. The first is asked next.
	witnesses []netip.AddrPort

	// Since when UDP has been in doubt, and when it is next tested. Zero: it works, as far as is known.
	doubtedSince, testAt seam.Time
	// The server that has been asked, since when, and whether it has answered. The next is asked from openAt.
	server          string
	askedAt, openAt seam.Time
	open            bool
	wantedSince     seam.Time
	failure         error
}

// NewTunnel returns a node's tunnel, which is closed. If it is forced, nothing is dialled until it has opened.
func NewTunnel(links *Links, listener TunnelListener, forced bool) *Tunnel {
	links.grounded, links.node.Tunnelled = forced, forced
	return &Tunnel{links: links, listener: listener, forced: forced}
}

// Server names the one whose tunnel is open, if any.
func (t *Tunnel) Server() string {
	if t.open {
		return t.server
	}
	return ""
}

// Blocked reports whether the node has found that UDP does not get out.
func (t *Tunnel) Blocked() bool { return t.links.node.Tunnelled && !t.forced }

// Failure says why no tunnel is open although one is wanted.
func (t *Tunnel) Failure() error { return t.failure }

// Offer says that the node is not in its world, and is about to dial peers at some addresses. The servers are
// the seeds that named them, and took is how long that took.
func (t *Tunnel) Offer(now seam.Time, servers []string, addrs []netip.AddrPort, took time.Duration) {
	for _, server := range slices.Backward(servers) {
		t.seeds = promote(t.seeds, server)
	}
	for _, addr := range slices.Backward(Dialable(t.links.node.Local, addrs)) {
		t.noteWitness(addr)
	}
	switch {
	case t.wantedSince != 0:
		// A seed that has just answered is a better bet than whoever is keeping the node waiting.
		if len(servers) > 0 && !t.open && (t.server == "" || !slices.Contains(servers, t.server) && now.Sub(t.askedAt) > time.Second) {
			t.server, t.openAt, t.peersTurn = "", now, false
		}
	case t.forced:
		t.wantedSince, t.openAt = now, now
	default:
		t.doubt(now, took)
	}
}

// Doubt says that the node has come to another network, where UDP may not get out.
func (t *Tunnel) Doubt(now seam.Time) {
	if t.wantedSince == 0 && !t.forced {
		t.doubt(now, udpPatience)
	}
}

func (t *Tunnel) doubt(now seam.Time, roundTrips time.Duration) {
	t.doubtedSince, t.testAt = now, now.Add(roundTrips/2+udpTestEvery)
	t.wantedSince, t.openAt, t.peersTurn = now, now.Add(roundTrips+udpPatience), false
}

// Met takes a link to a peer that relays, and so answers STUN and serves tunnels.
func (t *Tunnel) Met(link *Link) { t.noteWitness(link.conn.remote) }

func (t *Tunnel) noteWitness(addr netip.AddrPort) {
	if !t.forced {
		t.witnesses, t.peers = promote(t.witnesses, addr), promote(t.peers, addr.String())
	}
}

// HeardUDP says that a packet has come to the node's own socket.
func (t *Tunnel) HeardUDP(now seam.Time) {
	if t.forced || t.wantedSince == 0 {
		return
	}
	node := t.links.node
	if t.askedAt != 0 {
		node.Out.Push(seam.Tunnel{})
	}
	t.doubtedSince, t.wantedSince, t.askedAt, t.server, t.open, t.failure = 0, 0, 0, "", false, nil
	if node.Tunnelled {
		node.Log.Info("UDP gets through; leaving the tunnel")
		node.Tunnelled = false
		t.listener.Moved(now)
	}
}

// Tick runs the timers.
func (t *Tunnel) Tick(now seam.Time) {
	if t.doubtedSince != 0 && now >= t.testAt && len(t.witnesses) > 0 {
		t.testAt = now.Add(udpTestEvery)
		if t.askedAt != 0 {
			t.testAt = now.Add(min(now.Sub(t.doubtedSince)/udpTestPauseShare, longestUDPTestPause))
		}
		// Any one of them may be dead.
		for range min(len(t.witnesses), limits.WitnessesAtOnce) {
			t.listener.TestUDP(now, rotate(t.witnesses))
		}
	}
	if t.wantedSince != 0 && t.server == "" && now >= t.openAt && len(t.seeds)+len(t.peers) > 0 {
		// Seeds get every other turn, since a proxy may let the node reach nobody else.
		list := t.seeds
		if len(t.seeds) == 0 || t.peersTurn && len(t.peers) > 0 {
			list = t.peers
		}
		t.server, t.askedAt, t.peersTurn = rotate(list), now, !t.peersTurn
		t.links.node.Out.Push(seam.Tunnel{Seed: t.server})
	}
}

// Tunnelled takes the driver's word on the tunnel.
func (t *Tunnel) Tunnelled(now seam.Time, in seam.Tunnelled) {
	if in.Seed != t.server {
		return
	}
	node := t.links.node
	if in.Err == nil {
		node.Log.Info("tunnel open", "server", in.Seed)
		t.open, t.failure, t.links.grounded, node.Tunnelled = true, nil, false, true
		t.listener.Moved(now)
		if !t.forced {
			// The whole network may have been away, and have only just come back.
			t.doubtedSince, t.testAt = now.Add(-udpPatience), now
		}
		return
	}
	node.Log.Debug("tunnel failed", "server", in.Seed, "error", in.Err)
	if t.open {
		t.wantedSince = now
	}
	if t.failure == nil || slices.Contains(t.seeds, in.Seed) {
		t.failure = fmt.Errorf("%w through a tunnel to %s: %w", failure.ErrUnreachable, in.Seed, in.Err)
	}
	t.server, t.open = "", false
	t.openAt = now.Add(min(max(now.Sub(t.wantedSince)/tunnelPauseShare, tunnelRetryPause), longestTunnelPause))
}

// promote puts an item first in a bounded list.
func promote[T comparable](list []T, item T) []T {
	list = slices.DeleteFunc(list, func(other T) bool { return other == item })
	return slices.Insert(list[:min(len(list), limits.TunnelServers-1)], 0, item)
}

// rotate returns the first item of a list, and moves it to the end.
func rotate[T any](list []T) T {
	first := list[0]
	list[copy(list, list[1:])] = first
	return first
}
