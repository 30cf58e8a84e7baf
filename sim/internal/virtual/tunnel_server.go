package virtual

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/seam"
)

const tunnelHeartbeat = time.Second

// A tunnelPort is the server's end of a tunnel.
type tunnelPort struct {
	leg    *conn
	socket *socket
	// called is the address at which the client found the server. The port is lost with it.
	called            *socket
	inbound, outbound tunnelQueue // The outbound one is held until the client is admitted.
	heartbeat         timer
	// callees are those that the tunnel has sent to, and whether each has answered.
	callees map[netip.AddrPort]bool
}

// acceptTunnel returns the server's end of the leg, or else why there is none.
func (k *carrier) acceptTunnel(client *socket, roundTrip time.Duration) (leg *conn, refusal string) {
	switch {
	case k.rate == 0:
		return nil, notCarrying
	case len(k.tunnels) >= seam.MaxTunnels:
		return nil, "the peer serves too many tunnels"
	}
	h := k.host
	t := &tunnelPort{called: h.front(), callees: map[netip.AddrPort]bool{}}
	t.inbound = tunnelQueue{carrier: k, pass: t.write}
	t.outbound = tunnelQueue{carrier: k, pass: t.sendOn, held: true}
	t.socket = h.network.openPort(t.called.addr.Addr())
	t.socket.port = t
	t.leg = h.newLeg(t, serverLegFraming, client)
	t.leg.openLeg(roundTrip)
	t.heartbeat = h.newTimer(t.beat)
	t.heartbeat.setAfter(tunnelHeartbeat)
	k.tunnels = append(k.tunnels, t)
	k.startReporting()
	return t.leg, ""
}

func (t *tunnelPort) server() *Host {
	if h := t.leg.host; t.called.listener() == h {
		return h
	}
	return nil
}

func (t *tunnelPort) beat() {
	t.leg.queueFrame(frameLane, frame{message: &parcel{queuedAt: t.leg.host.network.now}, class: seam.Links})
	t.heartbeat.setAfter(tunnelHeartbeat)
}

// toClient takes over a packet that has come to the port. Only the server and the callees get in.
func (t *tunnelPort) toClient(p *packet) {
	_, isCallee := t.callees[p.source.addr]
	if p.tcp || p.fresh || !isCallee && p.source != t.called {
		t.leg.host.network.recycle(p)
		return
	}
	if isCallee {
		t.callees[p.source.addr] = true
	}
	t.inbound.push(p)
}

func (t *tunnelPort) write(p *packet) {
	t.leg.wrap(p)
	t.heartbeat.setAfter(tunnelHeartbeat)
}

func (t *tunnelPort) unwrap(p *packet) {
	if p.source = t.socket; p.destination != t.called {
		t.outbound.push(p)
		return
	}
	p.destination = t.leg.local
	t.leg.host.receive(p)
	t.leg.host.network.recycle(p)
}

func (t *tunnelPort) sendOn(p *packet) {
	h := t.leg.host
	answered, port := t.callees[p.destination.addr], p.destination.port
	if !answered && p.kind != initialPacket || port != nil && port.server() == h {
		h.network.recycle(p)
		return
	}
	t.callees[p.destination.addr] = answered
	h.carrier.spend(p.size)
	p.carried = true
	h.offer(p)
}

func (t *tunnelPort) legEnded() {
	h := t.leg.host
	t.heartbeat.stop()
	t.inbound.waiting, t.outbound.waiting = nil, nil
	h.network.closePort(t.socket)
	h.carrier.tunnels = without(h.carrier.tunnels, t)
}
