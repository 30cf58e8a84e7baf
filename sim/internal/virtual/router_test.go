package virtual

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

// probe returns the source that receiver sees, or the zero address if nothing arrives.
func probe(sender *script, from seam.Source, to netip.AddrPort, receiver *script) netip.AddrPort {
	forget(receiver)
	sender.do(seam.Probe{To: to, Data: []byte{1}, From: from})
	sender.network.Advance(4 * oneWay)
	if heard := heardOf[seam.Probed](receiver); len(heard) > 0 {
		return heard[0].input.From
	}
	return netip.AddrPort{}
}

func fetches(t *testing.T, client, server *script) bool {
	forget(client)
	server.do(seam.Publish{Body: []byte("peers")})
	client.do(seam.Fetch{Seed: server.outside().String()})
	client.network.Advance(seam.FetchTimeout + time.Second)
	return only[seam.Fetched](t, client).input.Fresh
}

func TestEachKindMapsAndFilters(t *testing.T) {
	type conduct struct {
		udpOut, onePort                            bool
		replyIn, otherPortIn, strangerIn, lateIn   bool
		tcpOut, tcpToWebPort, tcpIn, privateListen bool
	}
	const x, o = true, false
	for kind, want := range map[NAT]conduct{
		Public:         {x, x, x, x, x, x, x, x, x, o},
		FullCone:       {x, x, x, x, x, x, x, x, x, x},
		PortRestricted: {x, x, x, o, o, o, x, x, o, x},
		Symmetric:      {x, o, x, o, o, o, x, x, o, x},
		NoUDP:          {o, o, o, o, o, o, x, x, o, x},
		ProxyOnly:      {o, o, o, o, o, o, o, x, o, x},
	} {
		n, first, second := twoHosts(t)
		stranger, h := start(t, n, fastLink), start(t, n, behind(kind))
		second.UseWebPort()
		var got conduct
		got.privateListen = only[seam.Listening](t, h).input.Addrs[0].Addr().IsPrivate()
		seen := probe(h, seam.OwnSocket, first.Addr(), first)
		if got.udpOut = seen.IsValid(); !got.udpOut {
			seen = h.outside()
		}
		if seen.Addr() != h.outside().Addr() || kind != Public && probe(first, seam.OwnSocket, h.Addr(), h).IsValid() {
			t.Errorf("%v: seen at %v, or reached at %v", kind, seen, h.Addr())
		}
		got.onePort = probe(h, seam.OwnSocket, second.Addr(), second) == seen
		n.Advance(flowTimeout - 2*time.Second)
		got.replyIn = probe(first, seam.OwnSocket, seen, h) == first.Addr()
		got.otherPortIn = probe(first, seam.FreshSocket, seen, h).IsValid()
		got.strangerIn = probe(stranger, seam.OwnSocket, seen, h).IsValid()
		n.Advance(2 * time.Second)
		got.lateIn = probe(first, seam.OwnSocket, seen, h).IsValid()
		got.tcpOut, got.tcpToWebPort, got.tcpIn = fetches(t, h, first), fetches(t, h, second), fetches(t, first, h)
		if _, callable := h.Outside(); got != want || callable != want.tcpIn {
			t.Errorf("%v, callable %v:\n got %+v\nwant %+v", kind, callable, got, want)
		}
	}
}

func TestWhichPairsCanPunch(t *testing.T) {
	for _, c := range []struct {
		a, b NAT
		want bool
	}{
		{PortRestricted, PortRestricted, true},
		{Symmetric, FullCone, true},
		{Symmetric, PortRestricted, false},
		{Symmetric, Symmetric, false},
	} {
		n, stun, _ := twoHosts(t)
		a, b := start(t, n, behind(c.a)), start(t, n, behind(c.b))
		seenA, seenB := probe(a, seam.OwnSocket, stun.Addr(), stun), probe(b, seam.OwnSocket, stun.Addr(), stun)
		a.do(seam.Dial{Peer: b.peer, Addrs: []netip.AddrPort{seenB}})
		b.do(seam.Probe{To: seenA, Data: []byte{0}, From: seam.OwnSocket})
		n.Advance(seam.DialTimeout)
		if got := len(heardOf[seam.Connected](a)) == 1 && len(heardOf[seam.Connected](b)) == 1; got != c.want {
			t.Errorf("%v to %v connected: %v", c.a, c.b, got)
		}
	}
}

func TestFreshProbeOpensNoWayIn(t *testing.T) {
	n, other, _ := twoHosts(t)
	h := start(t, n, behind(PortRestricted))
	if seen := probe(h, seam.FreshSocket, other.Addr(), other); seen.Addr() != h.outside().Addr() || seen == h.outside() {
		t.Errorf("seen at %v", seen)
	}
	if probe(other, seam.OwnSocket, h.outside(), h).IsValid() {
		t.Error("the node's own socket was opened")
	}
}

func TestRouterForgetsExpiredFlows(t *testing.T) {
	n, other, _ := twoHosts(t)
	h := start(t, n, behind(Symmetric))
	for port := range uint16(1000) {
		h.do(seam.Probe{To: netip.AddrPortFrom(other.Addr().Addr(), port), From: seam.OwnSocket})
		n.Advance(time.Second)
	}
	if len(n.sockets) > 2*fewFlows {
		t.Errorf("%d ports are open", len(n.sockets))
	}
}

func TestChangesOfRouterSilenceConnections(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Network, *Host)
		told   bool
		kind   NAT
	}{
		"Rebind":    {(*Network).Rebind, false, FullCone},
		"Readdress": {(*Network).Readdress, true, FullCone},
		"SetLink":   {func(n *Network, h *Host) { must(t, n.SetLink(h, behind(Symmetric))) }, true, Symmetric},
	} {
		n, other, _ := twoHosts(t)
		h := start(t, n, behind(FullCone))
		atH, atOther := connect(t, h, other, other.Addr())
		inside, outside := h.Addr(), h.outside()
		c.change(n, h.Host)
		h.do(seam.Send{Conn: atH.Conn, Data: []byte{1}})
		other.do(seam.Send{Conn: atOther.Conn, Data: []byte{1}})
		n.Advance(5 * time.Second)
		never[seam.Received](t, h)
		never[seam.Received](t, other)
		told := len(heardOf[seam.Listening](h)) > 0
		if told != c.told || (h.Addr() != inside) != c.told || h.outside().Addr() == outside.Addr() || h.nat() != c.kind {
			t.Errorf("%s: told %v of a move from %v (%v) to %v (%v)", name, told, inside, outside, h.Addr(), h.outside())
		}
		h.do(seam.HangUp{Conn: atH.Conn})
		if _, again := connect(t, h, other, other.Addr()); again.Remote.Addr() != h.outside().Addr() {
			t.Errorf("%s: dialled from %v", name, again.Remote)
		}
	}
}

func TestRouterGivenAtTheStartCostsNoTime(t *testing.T) {
	n, seed, _ := twoHosts(t)
	seed.UseWebPort()
	seed.do(seam.Publish{Body: []byte("peers")})
	h := new(script)
	h.outbox.Push(seam.Fetch{Seed: seed.Addr().String()})
	_, err := n.Start(fastLink, h.boot([32]byte{}))
	must(t, err)
	must(t, n.SetLink(h.Host, behind(ProxyOnly)))
	n.Advance(time.Second)
	about(t, "fetching", only[seam.Fetched](t, h).at, 4*oneWay)
}

func TestRestartKeepsTheRouter(t *testing.T) {
	n, _, _ := twoHosts(t)
	old, h := start(t, n, behind(Symmetric)), new(script)
	_, err := n.Restart(old.Host, h.boot(old.peer))
	must(t, err)
	if h.Addr() != old.Addr() || h.nat() != Symmetric {
		t.Errorf("restarted at %v, %v", h.Addr(), h.nat())
	}
}
