package transport

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

const (
	// Once a seed has answered over TCP, UDP has this long to show that it works, beyond the time that the
	// seed took. The dial and four STUN requests must all be lost for a tunnel to be opened in vain.
	udpPatience   = 500 * time.Millisecond
	stunTestEvery = 100 * time.Millisecond
	// After a change of address it has this much more, since the network may still be coming up.
	settlingTime = time.Second
	// In a tunnel, UDP is tested less often the longer it has been blocked.
	longestTestPause = 20 * time.Second
	testPauseShare   = 2
	// Some networks pass STUN and drop all other UDP. A node that has been misled so waits this long before it trusts STUN
	// again, and twice as long after each further time, since leaving the tunnel in vain interrupts play.
	misledPause      = 30 * time.Second
	longestMisledFor = time.Hour

	// The pause before the next server grows with the time that none has worked.
	shortestTunnelPause = 200 * time.Millisecond
	longestTunnelPause  = 5 * time.Second
	tunnelPauseShare    = 10
	// One that keeps the node waiting this long gives way to a seed that has not been asked.
	tunnelHeadStart = 1500 * time.Millisecond
	// A node that has had no answer from anybody for this long doubts that UDP still gets out. That leaves
	// time to open a tunnel before its links fail.
	deafAfter = time.Second
	// A tunnel that has given no link by now is of no use.
	tunnelTrial = dialTimeout + 2*time.Second
)

var (
	errNothingPasses = errors.New("it is open, but no peer answers through it")
	errNoServer      = fmt.Errorf("%w: a node that hides its address needs a seed that is a running node, not a copy of a list", failure.ErrUnreachable)
)

// A TunnelListener does for a Tunnel what lies outside the transport.
type TunnelListener interface {
	// TestSTUN sends a request from the node's own socket. An answer leads to HeardSTUN.
	TestSTUN(now seam.Time, server netip.AddrPort)
	// TestLinks has some peers dialled.
	TestLinks()
	// Moved says that the node's packets leave from somewhere else from now on.
	Moved(now seam.Time)
}

// A TunnelServer is a peer that may serve a tunnel, and its name as in seam.Fetch.
type TunnelServer struct {
	Name string
	Peer ident.PeerID
}

// A Tunnel decides whether the node's packets go through a WebSocket, and to whom.
type Tunnel struct {
	links    *Links
	listener TunnelListener
	// The user has asked for it, to keep the node's address from all but its seeds.
	forced bool

	// Those who may serve one: seeds by name, and other peers that relay. The first of each is tried next.
	seeds, peers []TunnelServer
	peersTurn    bool
	// The seeds that have been asked since a tunnel last worked or was not wanted.
	askedSeeds []TunnelServer
	// The server of a tunnel that has just stopped working. Another goes first, but the cause may be that the node has moved.
	lost TunnelServer
	// Where to test UDP. The first is asked next.
	stunServers []netip.AddrPort

	// Since when UDP has been in doubt, and when it is next tested. Zero: it works, as far as is known.
	doubtedSince, testAt seam.Time
	// STUN has been answered in the present doubt, and how long the next tunnel then goes without a test.
	stunPasses bool
	misledFor  time.Duration

	// Since when a tunnel has been wanted, and from when the next server is asked.
	wantedSince, askAt seam.Time
	// The server that has been asked and when, when it opened, and whether an answer has come through it.
	server            TunnelServer
	askedAt, openedAt seam.Time
	proven            bool
	failure           error
}

// NewTunnel returns a node's tunnel, which is closed. If it is forced, nothing is dialled until it has opened.
func NewTunnel(links *Links, listener TunnelListener, forced bool) *Tunnel {
	links.node.Tunnelled = forced
	return &Tunnel{links: links, listener: listener, forced: forced, misledFor: misledPause}
}

// Server names the one whose tunnel is open, if any.
func (t *Tunnel) Server() string {
	if t.openedAt == 0 {
		return ""
	}
	return t.server.Name
}

// Blocked reports whether the node has found that UDP does not get out.
func (t *Tunnel) Blocked() bool { return t.links.node.Tunnelled && !t.forced }

// Failure says why no tunnel is open although one is wanted.
func (t *Tunnel) Failure() error {
	if t.forced && t.wantedSince != 0 && len(t.seeds) == 0 {
		return errNoServer
	}
	return t.failure
}

// Offer says that the node is not in its world, and is about to dial some peers. The servers are
// the seeds that named them, and took is how long that took.
func (t *Tunnel) Offer(now seam.Time, servers []TunnelServer, peers []contact.Relay, took time.Duration) {
	for _, server := range slices.Backward(servers) {
		t.seeds = promote(t.seeds, server)
	}
	for _, peer := range slices.Backward(peers) {
		for _, addr := range slices.Backward(Dialable(t.links.node.Local, peer.Addrs)) {
			t.noteServer(peer.Peer, addr)
		}
	}
	switch {
	case t.wantedSince == 0 && t.forced:
		t.wantedSince, t.askAt = now, now
	case t.wantedSince == 0 && t.links.node.Web == contact.Page:
		t.doubt(now, settlingTime+min(channelTrips*took, settlingTime))
	case t.wantedSince == 0:
		t.doubt(now, took)
	case len(servers) > 0 && !slices.Contains(t.seeds, t.server):
		// A seed that has just answered is a better bet than the peer that is keeping the node waiting.
		t.askedSeeds = slices.DeleteFunc(t.askedSeeds, func(seed TunnelServer) bool { return slices.Contains(servers, seed) })
	}
}

// Doubt says that the node has come to another network, where UDP may not get out.
func (t *Tunnel) Doubt(now seam.Time) {
	if t.wantedSince == 0 && !t.forced {
		t.doubt(now, settlingTime)
		t.listener.TestLinks()
	}
}

func (t *Tunnel) doubt(now seam.Time, extra time.Duration) {
	t.doubtedSince, t.testAt, t.stunPasses = now, now.Add(extra/2+stunTestEvery), false
	t.wantedSince, t.askAt, t.peersTurn = now, now.Add(extra+udpPatience), false
}

// Met takes a link, whoever has dialled it. A peer that relays also answers STUN and serves tunnels.
func (t *Tunnel) Met(link *Link) {
	if link.Relays() && link.Remote().IsValid() {
		t.noteServer(link.peer, link.Remote())
	}
}

func (t *Tunnel) noteServer(peer ident.PeerID, addr netip.AddrPort) {
	if !t.forced {
		t.stunServers, t.peers = promote(t.stunServers, addr), promote(t.peers, TunnelServer{addr.String(), peer})
	}
}

// leadsOut is false for a peer on the LAN, which shows nothing of the way to the rest of the world.
func (t *Tunnel) leadsOut(remote netip.AddrPort) bool {
	scopeOf := t.links.node.Public.Of
	return len(t.stunServers) == 0 || slices.ContainsFunc(t.stunServers, func(w netip.AddrPort) bool { return scopeOf(w) <= scopeOf(remote) })
}

// listen starts a doubt when all the node's links have fallen silent, and ends it when one is heard again.
func (t *Tunnel) listen(now seam.Time) {
	deaf := t.wantedSince == 0 && t.links.capacity.own > 0 && len(t.seeds)+len(t.peers) > 0 && now.Sub(t.links.heardAt) >= usedWithin
	if t.links.node.Tunnelled || !deaf && t.wantedSince == 0 {
		return
	}
	if !deaf && t.links.refusedAt > t.doubtedSince {
		t.close() // A refusal has got through.
		return
	}
	for _, link := range t.links.All() {
		switch {
		case deaf && link.greeted && link.wire.Silence(now) >= deafAfter:
			t.doubt(now, link.RoundTrip())
			return
		case !deaf && link.HeardAt() > t.doubtedSince && link.Open() && t.leadsOut(link.wire.Path().Addr):
			t.close()
			return
		}
	}
}

// HeardSTUN says that a server's answer has come to the node's own socket. A link then gets a whole dial's time.
func (t *Tunnel) HeardSTUN(now seam.Time, server netip.AddrPort) {
	node := t.links.node
	if t.doubtedSince == 0 || t.stunPasses && !node.Tunnelled || !slices.Contains(t.stunServers, server) {
		return
	}
	t.leave(now)
	t.listener.TestLinks()
	t.doubtedSince, t.testAt, t.stunPasses = now, seam.Never, true
	t.wantedSince, t.askAt, t.peersTurn = now, now.Add(dialTimeout), false
}

// Abandon is for a node that has founded its world, and so has nobody to tunnel to.
func (t *Tunnel) Abandon(now seam.Time) {
	t.leave(now)
	t.seeds, t.peers, t.stunServers = nil, nil, nil
}

func (t *Tunnel) leave(now seam.Time) {
	if t.close(); t.links.node.Tunnelled {
		t.links.node.Log.Info("leaving the tunnel")
		t.links.node.Tunnelled, t.links.gateway = false, ident.PeerID{}
		t.listener.Moved(now)
	}
}

func (t *Tunnel) close() {
	if t.askedAt != 0 {
		t.links.node.Out.Push(seam.Tunnel{})
	}
	t.doubtedSince, t.wantedSince, t.askedAt, t.openedAt, t.server, t.askedSeeds, t.failure = 0, 0, 0, 0, TunnelServer{}, nil, nil
}

// Tick runs the timers.
func (t *Tunnel) Tick(now seam.Time) {
	for _, relay := range t.links.ownRelays.standbys {
		// One that is known keeps its place, or a dead one that is heard of again and again would get every turn.
		if addrs := Dialable(t.links.node.Local, relay.Addrs); len(addrs) > 0 && !slices.Contains(t.peers, TunnelServer{addrs[0].String(), relay.Peer}) {
			t.noteServer(relay.Peer, addrs[0])
		}
	}
	t.links.ownRelays.standbys = nil
	t.listen(now)
	if t.doubtedSince != 0 && now >= t.testAt {
		t.testAt = now.Add(stunTestEvery)
		if t.askedAt != 0 {
			t.testAt = now.Add(min(now.Sub(t.doubtedSince)/testPauseShare, longestTestPause))
		}
		// Any one of them may be dead.
		for range min(len(t.stunServers), limits.ObserversAtOnce) {
			t.listener.TestSTUN(now, rotate(t.stunServers))
		}
	}
	if heardAt, _ := t.links.Heard(t.links.gateway); t.openedAt != 0 && max(heardAt, t.links.refusedAt) > t.openedAt {
		t.proven, t.askedSeeds = true, nil
	}
	if t.openedAt != 0 && !t.proven && now.Sub(t.openedAt) >= tunnelTrial {
		t.Tunnelled(now, seam.Tunnelled{Seed: t.server.Name, Err: errNothingPasses})
	}
	if t.wantedSince != 0 && t.openedAt == 0 && now >= t.askAt {
		t.askNext(now)
	}
}

// recommended returns a relay that a busy seed would rather have the node use, if there is one.
func (t *Tunnel) recommended() TunnelServer {
	for _, relay := range t.links.ownRelays.recommended {
		if addrs := Dialable(t.links.node.Local, relay.Addrs); len(addrs) > 0 && !t.forced {
			return TunnelServer{addrs[0].String(), relay.Peer}
		}
	}
	return TunnelServer{}
}

// askNext asks a recommended relay first, and then each seed. After that, seeds get every other turn, since a proxy
// may let the node reach nobody else.
func (t *Tunnel) askNext(now seam.Time) {
	fresh := slices.IndexFunc(t.seeds, func(seed TunnelServer) bool {
		return seed != t.lost && seed != t.server && !slices.Contains(t.askedSeeds, seed)
	})
	switch ample := t.recommended(); {
	case ample.Name != "" && t.askedAt == 0:
		t.server = ample
	case fresh >= 0 && (t.server.Name == "" || now.Sub(t.askedAt) >= tunnelHeadStart):
		t.server, t.peersTurn = t.seeds[fresh], true
		t.askedSeeds = promote(t.askedSeeds, t.server)
	case t.server.Name != "" || len(t.seeds)+len(t.peers) == 0:
		return
	case len(t.seeds) == 0 || t.peersTurn && len(t.peers) > 0:
		t.server, t.peersTurn = rotate(t.peers), false
	default:
		t.server, t.peersTurn = rotate(t.seeds), true
	}
	t.askedAt, t.lost = now, TunnelServer{}
	t.links.node.Out.Push(seam.Tunnel{Seed: t.server.Name})
}

// Tunnelled takes the driver's word on the tunnel.
func (t *Tunnel) Tunnelled(now seam.Time, in seam.Tunnelled) {
	if in.Seed != t.server.Name {
		return
	}
	if in.Err == nil {
		t.opened(now)
		return
	}
	t.links.node.Log.Debug("tunnel failed", "server", in.Seed, "error", in.Err)
	if t.openedAt != 0 && t.proven {
		t.wantedSince, t.askedSeeds, t.lost, t.peersTurn = now, nil, t.server, true
	}
	if link := t.links.Find(t.server.Peer); errors.Is(in.Err, failure.ErrVersion) && link != nil && !link.greeted {
		// A peer of another protocol may leave a dial unanswered, so its TCP port is where that shows.
		t.failure, link.refusal = nil, in.Err
		defer t.links.end(now, link, Failed)
	} else if t.failure == nil || slices.Contains(t.seeds, t.server) {
		t.failure = fmt.Errorf("%w through a tunnel to %s: %w", failure.ErrUnreachable, in.Seed, in.Err)
	}
	// Its other names go last.
	slices.SortStableFunc(t.peers, func(a, b TunnelServer) int { return t.rank(a) - t.rank(b) })
	t.server, t.openedAt, t.links.gateway = TunnelServer{}, 0, ident.PeerID{}
	t.askAt = now.Add(min(max(now.Sub(t.wantedSince)/tunnelPauseShare, shortestTunnelPause), longestTunnelPause))
}

func (t *Tunnel) rank(server TunnelServer) int {
	if server.Peer == t.server.Peer {
		return 1
	}
	return 0
}

func (t *Tunnel) opened(now seam.Time) {
	node := t.links.node
	node.Log.Info("tunnel open", "server", t.server.Name)
	t.openedAt, t.proven, t.failure, t.links.gateway, node.Tunnelled = now, false, nil, t.server.Peer, true
	t.listener.Moved(now)
	t.links.At(t.server.Peer, nil).Check()
	switch {
	case t.forced:
	case t.stunPasses:
		t.testAt, t.stunPasses, t.misledFor = now.Add(t.misledFor), false, min(2*t.misledFor, longestMisledFor)
	default:
		// The whole network may have been away, and have only just come back.
		t.doubtedSince, t.testAt = now.Add(-udpPatience), now
	}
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
