package transport

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
)

// A burrower is a node's tunnel on a network that passes some things and not others.
type burrower struct {
	*Tunnel
	now seam.Time
	// The peer that is at every address, and behind every server.
	other     *peer
	stun, udp bool
	// The servers whose tunnels open, and whether they pass anything.
	servers map[string]bool
	asked   []string
	due     []func()
	moves   int
}

func newBurrower(forced bool, servers map[string]bool) *burrower {
	b := &burrower{now: seam.Time(time.Hour), servers: servers, other: newNetwork(0).join(testwire.Node(2, 0))}
	b.Tunnel = NewTunnel(New(testwire.Node(1, 0), nopListener{}), b, forced)
	b.Offer(b.now, []TunnelServer{{"seed", b.other.Node.Peer}}, []contact.Relay{{Peer: b.other.Node.Peer, Addrs: b.other.Node.Local}}, 0)
	return b
}

func (b *burrower) TestSTUN(_ seam.Time, server netip.AddrPort) {
	if b.stun {
		b.due = append(b.due, func() { b.HeardSTUN(b.now, server) })
	}
}

func (b *burrower) TestLinks() { b.links.To(b.other.Node.Contact).Check() }

func (b *burrower) Moved(now seam.Time) {
	b.moves++
	b.links.Readdress(now, func(netip.AddrPort) bool { return true })
}

func (b *burrower) run(d time.Duration) {
	for until := b.now.Add(d); b.now < until; b.now = b.now.Add(100 * time.Millisecond) {
		due := b.due
		b.due = nil
		for _, happen := range due {
			happen()
		}
		b.Tick(b.now)
		b.links.Flush(b.now)
		for out, ok := b.links.node.Out.Pop(); ok; out, ok = b.links.node.Out.Pop() {
			b.obey(out)
		}
		b.other.links.Flush(b.now)
		for out, ok := b.other.Node.Out.Pop(); ok; out, ok = b.other.Node.Out.Pop() {
			if out := out.(seam.Send); out.Carrier == seam.Socket && b.udp {
				b.links.Received(b.now, seam.Received{From: testwire.Addr(2), Data: out.Data})
			} else if out.Carrier != seam.Socket && b.servers[b.Server()] {
				b.links.Received(b.now, seam.Received{Carrier: seam.OwnTunnel, Data: out.Data})
			}
		}
	}
}

func (b *burrower) obey(out seam.Output) {
	switch out := out.(type) {
	case seam.Send:
		if out.Carrier == seam.Socket && b.udp || out.Carrier == seam.OwnTunnel && b.servers[b.Server()] {
			b.other.links.Received(b.now, seam.Received{Carrier: 2 * out.Carrier, From: testwire.Addr(1), Data: out.Data})
		}
	case seam.Tunnel:
		in := seam.Tunnelled{Seed: out.Seed}
		if _, opens := b.servers[in.Seed]; !opens {
			in.Err = errors.New("refused")
		}
		if in.Seed != "" {
			b.asked = append(b.asked, in.Seed)
		}
		if in.Seed != "" && in.Seed != "silent" {
			b.due = append(b.due, func() { b.Tunnelled(b.now, in) })
		}
	}
}

func TestNoTunnelIsAskedForWhereUDPWorks(t *testing.T) {
	b := newBurrower(false, map[string]bool{"seed": true})
	b.stun = true
	b.run(2 * time.Second) // The handshake is slow, but STUN says that it is worth waiting for.
	b.udp = true
	b.TestLinks()
	if b.run(time.Minute); len(b.asked) > 0 {
		t.Errorf("asked %v", b.asked)
	}
}

func TestTunnelIsLeftOnceUDPWorks(t *testing.T) {
	b := newBurrower(false, map[string]bool{"seed": true})
	if b.run(time.Minute); b.Server() != "seed" || !b.Blocked() {
		t.Fatalf("the server is %q", b.Server())
	}
	b.stun, b.udp = true, true
	if b.run(time.Minute); b.Blocked() || b.moves != 2 {
		t.Errorf("after %d moves the server is %q", b.moves, b.Server())
	}
}

func TestNetworkThatPassesSTUNAloneGetsATunnelAndMostlyKeepsIt(t *testing.T) {
	b := newBurrower(false, map[string]bool{"seed": true})
	b.stun = true
	if b.run(4 * time.Second); b.Server() != "seed" {
		t.Fatalf("the server is %q", b.Server())
	}
	if b.run(time.Hour); len(b.asked) > 7 {
		t.Errorf("it has opened %d tunnels in an hour", len(b.asked))
	}
}

func TestTunnelThatPassesNothingIsGivenUp(t *testing.T) {
	other := testwire.Addr(2).String()
	b := newBurrower(false, map[string]bool{"seed": false, other: true})
	if b.run(time.Minute); b.Server() != other {
		t.Errorf("after %v the server is %q", b.asked, b.Server())
	}
}

func TestForcedTunnelGoesOnlyToSeeds(t *testing.T) {
	b := newBurrower(true, map[string]bool{testwire.Addr(2).String(): true})
	b.stun, b.udp = true, true
	b.run(time.Minute)
	if asked := slices.Compact(b.asked); len(asked) != 1 || asked[0] != "seed" || !b.links.node.Tunnelled || b.other.links.Opened(b.links.node.Peer) || b.Failure() == nil {
		t.Errorf("asked %v, with the failure %v", asked, b.Failure())
	}
}

func TestSilentSeedDoesNotHoldUpTheNext(t *testing.T) {
	b := newBurrower(false, map[string]bool{"seed": true})
	b.Offer(b.now, []TunnelServer{{Name: "silent"}}, nil, 0)
	if b.run(udpPatience + tunnelHeadStart + time.Second/2); b.Server() != "seed" || len(b.asked) != 2 {
		t.Errorf("after %v the server is %q", b.asked, b.Server())
	}
}
