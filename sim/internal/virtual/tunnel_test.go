package virtual

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

// A burrow is a host that only a proxy lets out, a server for its tunnel, and a third host.
type burrow struct {
	*Network
	client, server, other *script
	port                  netip.AddrPort
	atClient, atOther     seam.ConnID
}

func newBurrow(t *testing.T) *burrow {
	n, server, other := twoHosts(t)
	server.UseWebPort()
	server.do(seam.Carry{Rate: ampleRate})
	return &burrow{Network: n, client: start(t, n, behind(ProxyOnly)), server: server, other: other}
}

func (b *burrow) dig() { b.client.do(seam.Tunnel{Seed: b.server.Addr().String()}) }

// inUse has the client connected to other through the tunnel.
func (b *burrow) inUse(t *testing.T) *burrow {
	b.dig()
	b.Advance(time.Second / 2)
	_, atServer := connect(t, b.client, b.server, b.server.Addr())
	b.port = atServer.Remote
	atClient, atOther := connect(t, b.client, b.other, b.other.Addr())
	b.atClient, b.atOther = atClient.Conn, atOther.Conn
	forget(b.client, b.server, b.other)
	return b
}

func TestTunnelOpensInTwoRoundTripsAndTakesOverDials(t *testing.T) {
	b := newBurrow(t)
	b.client.do(seam.Dial{Peer: b.server.peer, Addrs: b.server.addrs()})
	b.Advance(time.Second)
	b.dig()
	b.Advance(time.Minute)
	opened := only[seam.Tunnelled](t, b.client)
	must(t, opened.input.Err)
	about(t, "opening", opened.at-time.Second, 4*oneWay)
	about(t, "the dial", only[seam.Connected](t, b.client).at-opened.at, 2*oneWay)
	if port := only[seam.Connected](t, b.server).input.Remote; port.Addr() != b.server.Addr().Addr() || port == b.server.Addr() {
		t.Errorf("the client is at %v", port)
	}
}

func TestTunnelPassesOnlyTheServersPacketsUntilItAdmits(t *testing.T) {
	b := newBurrow(t)
	b.server.wary = true
	b.dig()
	b.Advance(time.Second)
	_, atServer := connect(t, b.client, b.server, b.server.Addr())
	b.client.do(seam.Dial{Peer: b.other.peer, Addrs: b.other.addrs()})
	b.Advance(time.Second)
	if got := b.other.Traffic().Received; got != 0 {
		t.Errorf("%d bytes passed before admission", got)
	}
	b.server.do(seam.Admit{Conn: atServer.Conn})
	b.Advance(time.Second)
	if got := only[seam.Connected](t, b.other).input; got.Remote != atServer.Remote {
		t.Errorf("the client called from %v", got.Remote)
	}
	if probe(b.client, seam.OwnSocket, b.other.Addr(), b.other).IsValid() {
		t.Error("the tunnel and the node's own socket are mixed up")
	}
}

func TestTunnelChargesTheServerBothWays(t *testing.T) {
	b := newBurrow(t).inUse(t)
	client, server := spending(b.client), spending(b.server)
	send := seam.Send{Conn: b.atClient, Data: make([]byte, 30), Datagram: true, Class: seam.Chat}
	b.client.do(send, send)
	b.Advance(7 * oneWay)
	const (
		datagram, ack = packetOverhead + 32, packetOverhead + ackFrame
		wrapping      = parcelHeader - udpOverhead
		// One write holds both datagrams, and a bare TCP ACK answers the one with QUIC's ACK.
		clientPays = tcpOverhead + clientWriteHeader + 2*(datagram+wrapping) + tcpOverhead
		serverPays = 2*datagram + tcpOverhead + tcpOverhead + serverWriteHeader + ack + wrapping
	)
	if client(seam.Chat) != clientPays || server(seam.Forwarding) != serverPays || client(seam.Forwarding)+server(seam.Chat) != 0 {
		t.Errorf("the client paid %d, want %d; the server %d, want %d", client(seam.Chat), clientPays, server(seam.Forwarding), serverPays)
	}
	if got := b.client.Traffic().Connections; got != 2 || len(heardOf[seam.Received](b.other)) != 2 {
		t.Errorf("the client has %d connections, and the other heard %v", got, b.other.heard)
	}
}

func TestTunnelDropsWhatItCannotCarry(t *testing.T) {
	const rate, seconds = 20_000, 10
	for name, narrow := range map[string]func(*burrow){
		"rate":   func(b *burrow) { b.server.do(seam.Carry{Rate: rate}) },
		"uplink": func(b *burrow) { must(t, b.SetLink(b.server.Host, Link{Upstream: rate, Downstream: 1e9})) },
	} {
		b := newBurrow(t).inUse(t)
		narrow(b)
		for range 100 * seconds {
			b.other.do(seam.Send{Conn: b.atOther, Data: make([]byte, 1000), Datagram: true})
			b.Advance(10 * time.Millisecond)
		}
		b.Advance(2*maxPacketAge + time.Second)
		sofar := len(heardOf[seam.Received](b.client))
		b.Advance(2 * time.Second)
		if got := len(heardOf[seam.Received](b.client)); got != sofar || got*1000 < rate*seconds*2/3 || got*1000 > rate*(seconds+2) {
			t.Errorf("with a narrow %s, %d datagrams came in time, and %d in all", name, sofar, got)
		}
	}
}

func TestFloodedTunnelLeavesACircuitItsShare(t *testing.T) {
	r := newTrio(t, 1, 0).opened(t)
	r.relay.UseWebPort()
	b := (&burrow{Network: r.Network, client: start(t, r.Network, behind(ProxyOnly)), server: r.relay, other: start(t, r.Network, fastLink)}).inUse(t)
	r.relay.do(seam.Carry{Rate: 20_000})
	for range 1000 {
		b.other.do(seam.Send{Conn: b.atOther, Data: make([]byte, 1000), Datagram: true})
		r.a.do(seam.Send{Conn: r.atA, Data: make([]byte, 1000)})
		r.Advance(10 * time.Millisecond)
	}
	if tunnelled, relayed := len(heardOf[seam.Received](b.client)), len(heardOf[seam.Received](r.b)); min(tunnelled, relayed) < 60 || tunnelled+relayed > 200 {
		t.Errorf("%d came through the tunnel, and %d through the circuit", tunnelled, relayed)
	}
}

func TestOnlyRepliesComeIntoATunnel(t *testing.T) {
	b := newBurrow(t).inUse(t)
	stranger, second := start(t, b.Network, fastLink), start(t, b.Network, behind(NoUDP))
	second.do(seam.Tunnel{Seed: b.server.Addr().String()})
	b.Advance(time.Second)
	connect(t, second, b.server, b.server.Addr())
	for name, caller := range map[string]*script{"a stranger": stranger, "another tunnel": second} {
		before := b.client.Traffic().Received
		caller.do(seam.Dial{Peer: b.client.peer, Addrs: []netip.AddrPort{b.port}})
		b.Advance(seam.DialTimeout + time.Second)
		only[seam.DialFailed](t, caller)
		if got := b.client.Traffic().Received - before; got >= maxPacket {
			t.Errorf("%d bytes came in while %s called", got, name)
		}
	}
	if probe(b.other, seam.OwnSocket, b.port, b.client).IsValid() {
		t.Error("the client took a probe from its tunnel")
	}
}

func TestTunnelFailsToOpen(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*burrow)
		after time.Duration
	}{
		"no rate":         {func(b *burrow) { b.server.do(seam.Carry{}) }, 4 * oneWay},
		"dead":            {func(b *burrow) { b.Crash(b.server.Host) }, seam.TunnelTimeout},
		"not on port 443": {func(b *burrow) { b.server.onWebPort = false }, seam.TunnelTimeout},
	} {
		b := newBurrow(t)
		c.spoil(b)
		b.dig()
		b.Advance(time.Minute)
		got := only[seam.Tunnelled](t, b.client)
		if about(t, name, got.at, c.after); got.input.Err == nil {
			t.Errorf("%s: it opened", name)
		}
	}
}

func TestHowTunnelsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*burrow)
		silent bool
	}{
		"the server stops":   {func(b *burrow) { b.server.do(seam.Carry{}) }, false},
		"the server closes":  {func(b *burrow) { must(t, b.server.Close()) }, false},
		"the server crashes": {func(b *burrow) { b.Crash(b.server.Host) }, true},
		"the server moves":   {func(b *burrow) { b.Readdress(b.server.Host) }, true},
		"the router rebinds": {func(b *burrow) { b.Rebind(b.client.Host) }, true},
	} {
		b := newBurrow(t).inUse(t)
		began := b.Elapsed()
		c.end(b)
		b.Advance(seam.TunnelSilence + oneWay)
		ended := only[seam.Tunnelled](t, b.client)
		if ended.input.Err == nil || (ended.at-began >= seam.TunnelSilence-tunnelHeartbeat) != c.silent {
			t.Errorf("when %s, heard %v after %v", name, ended.input, ended.at-began)
		}
		b.other.do(seam.Send{Conn: b.atOther, Data: []byte{1}})
		b.Advance(time.Second)
		never[seam.Received](t, b.client)
	}
}

func TestDialsStayWithADeadTunnelUntilReleased(t *testing.T) {
	b := newBurrow(t)
	must(t, b.SetLink(b.client.Host, fastLink))
	b.dig()
	b.Advance(time.Second)
	b.server.do(seam.Carry{})
	b.Advance(time.Second)
	b.client.do(seam.Dial{Peer: b.other.peer, Addrs: b.other.addrs()})
	b.Advance(seam.DialTimeout + time.Second)
	only[seam.DialFailed](t, b.client)
	b.client.do(seam.Tunnel{})
	if _, got := connect(t, b.client, b.other, b.other.Addr()); got.Remote != b.client.Addr() {
		t.Errorf("dialled from %v", got.Remote)
	}
	never[seam.Tunnelled](t, b.client)
}

func TestGoodbyeLeavesThroughTheTunnel(t *testing.T) {
	b := newBurrow(t).inUse(t)
	b.client.do(seam.Send{Conn: b.atClient, Data: []byte("bye")}, seam.HangUp{Conn: b.atClient, Flush: true})
	must(t, b.client.Close())
	b.Advance(time.Second)
	only[seam.Received](t, b.other)
	only[seam.Disconnected](t, b.server)
	if b.client.state != gone || len(b.server.carrier.tunnels) > 0 {
		t.Error("the tunnel is still there")
	}
}
