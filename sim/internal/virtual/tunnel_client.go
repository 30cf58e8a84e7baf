package virtual

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A tunnelClient is the client's end of a tunnel, from the request on.
type tunnelClient struct {
	host    *Host
	seed    string
	opening *exchange
	refusal string
	leg     *conn
	socket  *socket // Where the host's tunnelled connections are. It has no address of its own.
	silence timer
}

func (h *Host) setTunnel(seed string) {
	h.closeTunnel()
	if seed == "" {
		h.tunnelSocket = nil
		return
	}
	server, err := h.network.seedAt(seed)
	if err != nil {
		h.tell(seam.Tunnelled{Seed: seed, Err: err})
		return
	}
	t := &tunnelClient{host: h, seed: seed}
	t.socket = &socket{client: t}
	t.leg = h.newLeg(t, clientLegFraming, server)
	t.silence = h.newTimer(func() { t.fail(unreachable(fmt.Sprintf("%s has been silent for %v", seed, seam.TunnelSilence))) })
	h.tunnel = t
	t.opening = h.startExchange(server, seam.TunnelTimeout, t.upgrade, t.answered)
}

// upgrade runs at the server.
func (t *tunnelClient) upgrade(server *Host, client *socket) []byte {
	t.leg.other, t.refusal = server.carrier.acceptTunnel(client, t.opening.roundTrip)
	if t.leg.other != nil {
		t.leg.other.other = t.leg
	}
	return nil
}

func (t *tunnelClient) answered(_ []byte, err error) {
	if err == nil && t.refusal != "" {
		err = unreachable(t.refusal)
	}
	if err != nil {
		t.fail(err)
		return
	}
	h := t.host
	t.leg.local = h.socket
	t.leg.openLeg(t.opening.roundTrip)
	t.silence.setAfter(seam.TunnelSilence)
	t.socket.host, h.tunnelSocket = h, t.socket
	h.tell(seam.Tunnelled{Seed: t.seed})
	byID := func(a, b ident.PeerID) int { return bytes.Compare(a[:], b[:]) }
	for _, peer := range slices.SortedFunc(maps.Keys(h.dials), byID) {
		for _, d := range h.dials[peer] {
			d.begin()
		}
	}
}

func (t *tunnelClient) unwrap(p *packet) {
	t.silence.setAfter(seam.TunnelSilence)
	if p == nil {
		return
	}
	// Nothing listens on a tunnel, for calls or for probes.
	if p.kind != initialPacket && p.kind != probePacket {
		p.destination = t.socket
		t.host.receive(p)
	}
	t.host.network.recycle(p)
}

func (t *tunnelClient) legEnded() { t.fail(unreachable(t.seed + " has closed the tunnel")) }

// fail is silent about a tunnel that is no longer the latest.
func (t *tunnelClient) fail(err error) {
	if h := t.host; h.tunnel == t {
		h.closeTunnel()
		h.tell(seam.Tunnelled{Seed: t.seed, Err: err})
	}
}

// closeTunnel lets the packets that the tunnel has taken arrive, as TCP does.
func (h *Host) closeTunnel() {
	t := h.tunnel
	if t == nil {
		return
	}
	h.tunnel, t.socket.host = nil, nil
	t.opening.cancel()
	t.silence.stop()
	switch t.leg.state {
	case open:
		t.leg.writeGathered()
		t.leg.flush()
		h.closingLeg = t.leg
	case halfOpen:
		t.leg.drop()
	}
}

// dialSocket is where the host's dials leave from.
func (h *Host) dialSocket() *socket {
	if h.tunnelSocket != nil {
		return h.tunnelSocket
	}
	return h.socket
}
