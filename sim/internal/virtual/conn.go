package virtual

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const (
	// closeRepeatPeriod is how long a closed end answers any packet by repeating its close: about
	// three probe time-outs.
	closeRepeatPeriod = 600 * time.Millisecond
	// maxHeldDatagrams is quic-go's receive queue, which nobody reads until Admit.
	maxHeldDatagrams = 128
)

type connState uint8

const (
	halfOpen connState = iota
	open
	flushing // Hung up, and waiting for the peer to read the last frames.
	closed
)

// A conn is one end of a QUIC connection.
type conn struct {
	host          *Host
	other         *conn
	local, remote *socket
	framing       *framing
	state         connState
	admitted      bool
	inReady       bool // It is in host.ready.

	acks acknowledger
	recovery
	idle timer // While flushing, it is the deadline for that.

	lanes     [laneCount]lane
	circuits  *circuitry // Nil until it is needed.
	gathering *gathering
	owner     legOwner // Nil unless it is the leg of a tunnel.
	held      backlog
	id        seam.ConnID
	peer      ident.PeerID
	closedAt  seam.Time
}

// A backlog is what has arrived on a connection and waits for Admit.
type backlog struct {
	requests  []*query
	forRelay  []message
	datagrams [][]byte
}

func (h *Host) newConn(peer ident.PeerID, local, remote *socket) *conn {
	c := &conn{host: h, peer: peer, local: local, remote: remote, framing: quicFraming}
	c.idle = h.newTimer(c.timeOut)
	c.acks.delay = h.newTimer(c.sendAck)
	c.lossTimer = h.newTimer(c.onLossTimer)
	c.lanes[requestLane].id = requestLane
	return c
}

func (c *conn) open(dialed bool) {
	h := c.host
	h.network.lastConn++
	c.id, c.state = h.network.lastConn, open
	h.conns.Set(c.id, c)
	h.byPeer[c.peer] = append(h.byPeer[c.peer], c)
	h.connections.Add(1)
	// The real driver cancels a peer's other dials when one succeeds, and reports no failure of a
	// dial that the peer's own has overtaken.
	for _, d := range slices.Clone(h.dials[c.peer]) {
		if d.askedByCore = 0; dialed {
			d.end()
		}
	}
	h.tell(seam.Connected{
		Conn: c.id, Peer: c.peer, Remote: c.remote.addr,
		Dialed: dialed, Datagrams: true, RoundTrip: c.roundTrip.smoothed,
	})
}

func (c *conn) admit() {
	if c.admitted {
		return
	}
	c.admitted = true
	for _, q := range c.held.requests {
		c.answer(q)
	}
	for _, m := range c.held.forRelay {
		m.arrive(c)
	}
	if port := c.remote.port; port != nil && port.server() == c.host {
		port.outbound.release()
	}
	for _, data := range c.held.datagrams {
		c.receiveDatagram(data)
	}
	c.held = backlog{}
	c.host.peerAdmitted(c)
}

func (c *conn) send(out seam.Send) {
	switch {
	case !out.Datagram:
		c.queueFrame(frameLane, frame{data: out.Data, size: framedSize(len(out.Data)), class: out.Class})
	case c.admitted && len(out.Data) <= seam.MaxDatagram:
		p := c.newPacket(datagramPacket, out.Class, 1+quicVarintSize(len(out.Data))+len(out.Data))
		p.data = out.Data
		c.transmit(p)
	}
}

// quicVarintSize holds for lengths within one packet.
func quicVarintSize(length int) int {
	if length < 1<<6 {
		return 1
	}
	return 2
}

func (c *conn) newPacket(kind packetKind, class seam.Class, payload int) *packet {
	p := c.host.network.newPacket()
	p.kind, p.class, p.size = kind, class, c.framing.packet+payload
	p.tcp, p.carried = c.framing.tcp, c.framing.carried
	p.source, p.destination, p.from, p.to = c.local, c.remote, c, c.other
	return p
}

func (c *conn) receive(p *packet) {
	if p.kind == closePacket {
		c.drop()
		return
	}
	if p.number != 0 && !c.acks.note(p, c.host.Now()) {
		return
	}
	if c.state != flushing {
		c.idle.setAfter(seam.ConnIdleTimeout)
	}
	if c.state == halfOpen {
		// Both ends time the same two flights, give or take the jitter.
		c.roundTrip.start(c.other.roundTrip.smoothed)
	}
	if p.ack.largest != 0 {
		c.acknowledged(p.ack)
	}
	switch p.kind {
	case segmentPacket:
		c.reassemble(p.segment)
	case datagramPacket:
		c.receiveDatagram(p.data)
	}
}

func (c *conn) receiveDatagram(data []byte) {
	switch {
	case c.admitted && c.state == open:
		c.host.tell(seam.Received{Conn: c.id, Data: data, Datagram: true})
	case !c.admitted && len(c.held.datagrams) < maxHeldDatagrams:
		c.held.datagrams = append(c.held.datagrams, data)
	}
}

// hangUp flushes as the real driver does: it ends the stream, and the peer closes on reading that.
func (c *conn) hangUp(flush bool) {
	c.state = flushing
	c.forget()
	if flush && c.lanes[frameLane].begun || c.flushesCircuits() {
		c.flush()
	} else {
		c.close()
	}
}

func (c *conn) flush() {
	c.state = flushing
	c.idle.setAfter(seam.FlushTimeout)
	c.queueFrame(frameLane, frame{last: true, class: seam.Links})
}

// timeOut is silent for an idle connection, as QUIC is.
func (c *conn) timeOut() {
	if c.state == flushing {
		c.close()
	} else {
		c.drop()
	}
}

// close ends the connection and says so, once, to the other end.
func (c *conn) close() {
	c.host.transmit(c.newPacket(closePacket, seam.Links, closeFrame))
	c.drop()
	c.closedAt = c.host.Now()
}

// drop ends the connection at this end only.
func (c *conn) drop() {
	was := c.state
	c.state = closed
	switch {
	case c.owner != nil:
		c.owner.legEnded()
	case was == open:
		c.forget()
		c.host.tell(seam.Disconnected{Conn: c.id})
		c.host.connections.Add(-1)
	case was == flushing:
		c.host.connections.Add(-1)
	}
	c.idle.stop()
	c.acks.delay.stop()
	c.lossTimer.stop()
	c.lanes, c.circuits, c.inFlight, c.held = [laneCount]lane{}, nil, nil, backlog{}
}

// forget takes a connection that was open away from the core, the DHT and the relay.
func (c *conn) forget() {
	c.host.conns.Delete(c.id)
	removeFrom(c.host.byPeer, c.peer, c)
	c.host.connEnded(c)
	if c.circuits != nil {
		c.endCircuits()
	}
	if len(c.host.byPeer[c.peer]) == 0 {
		delete(c.host.carrier.reservations, c.peer)
	}
}
