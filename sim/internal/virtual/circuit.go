package virtual

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes of circuit relay v2's messages, each with the name of its protocol, and of noise's.
const (
	connectSize = 100
	stopSize    = 100
	statusSize  = 60
	noiseHello  = 34
	noiseReply  = 210
	noiseFinish = 180
	// noiseOverhead is the length and the tag of one write.
	noiseOverhead = 2 + 16
)

type side uint8

const (
	dialerSide side = iota
	targetSide
)

func (s side) other() side { return 1 - s }

// A circuit is one relayed connection. Each of its three hosts touches only its own part.
type circuit struct {
	target ident.PeerID
	ends   [2]*circuitEnd // The target's is nil until the relay has asked it.

	atRelay [2]*conn // Nil until the relay has taken it on.
	over    bool     // The relay passes nothing more.
}

type circuitStep uint8

const (
	connectStep circuitStep = iota // With noise's first message behind it.
	stopStep
	statusStep
	helloStep
	replyStep
	finishStep
	pieceStep // Part of a long frame, so that the relay need not wait for the whole.
	frameStep
	endStep
)

// A circuitMessage is bytes on one of a circuit's two streams.
type circuitMessage struct {
	circuit *circuit
	from    side
	step    circuitStep
	class   seam.Class
	size    int
	data    []byte
	why     string // Of an end.
}

// A message is read in one way on its way to the relay, and in another on its way from there.
type (
	toRelay   circuitMessage
	fromRelay circuitMessage
)

// circuitry is what a connection needs once it has to do with a relay. Most never do.
type circuitry struct {
	// Either end may relay for the other, so each role has a lane. All circuits share them.
	own, relayed lane
	inReady      bool // It is in the carrier's ready.
	// flushUntil is how long a circuit that was hung up with Flush keeps the connection open.
	flushUntil seam.Time

	ends     []*circuitEnd
	carried  []*circuit
	reserves []*reserve
}

func (c *conn) circuitry() *circuitry {
	if c.circuits == nil {
		c.circuits = &circuitry{own: lane{id: circuitLane}, relayed: lane{id: relayedLane}}
	}
	return c.circuits
}

// A circuitEnd is a circuit as a connection of the dialer or of the target.
type circuitEnd struct {
	circuit   *circuit
	side      side
	via       *conn
	peer      ident.PeerID
	id        seam.ConnID
	state     connState
	giveUp    timer
	askedAt   instant // When it last sent a step of the handshake.
	roundTrip time.Duration
	lastWrite uint64 // The round of Poll in which it was last written to.
}

func (h *Host) openCircuit(out seam.Circuit) {
	via := h.conns.Get(out.Via)
	if via == nil {
		h.tell(seam.CircuitFailed{Peer: out.Peer, Via: out.Via, Err: unreachable(relayGone)})
		return
	}
	e := via.newCircuitEnd(&circuit{target: out.Peer}, dialerSide, out.Peer)
	e.giveUp.setAfter(seam.CircuitTimeout)
	e.sendStep(connectStep, connectSize+noiseHello)
}

const relayGone = "the connection to the relay has ended"

func (c *conn) newCircuitEnd(circuit *circuit, side side, peer ident.PeerID) *circuitEnd {
	e := &circuitEnd{circuit: circuit, side: side, via: c, peer: peer}
	e.giveUp = c.host.newTimer(func() {
		e.sendStep(endStep, 0)
		e.drop("no answer through the relay")
	})
	circuit.ends[side] = e
	c.circuitry().ends = append(c.circuitry().ends, e)
	return e
}

func (e *circuitEnd) sendStep(step circuitStep, size int) {
	e.askedAt = e.via.host.network.now
	e.write(&circuitMessage{step: step, size: size, class: seam.Links})
}

func (e *circuitEnd) write(m *circuitMessage) {
	m.circuit, m.from = e.circuit, e.side
	e.via.queueOnCircuit(circuitLane, m, (*toRelay)(m))
}

// queueOnCircuit charges a STREAM header for each circuit after the first that shares a packet.
func (c *conn) queueOnCircuit(lane uint8, m *circuitMessage, as message) {
	size := m.size
	if unsent := c.lane(lane).unsent; len(unsent) > 0 && circuitOf(unsent[len(unsent)-1]) != m.circuit {
		size += streamHeader
	}
	c.queueFrame(lane, frame{message: as, size: size, class: m.class})
}

func circuitOf(f frame) *circuit {
	if m, ok := f.message.(*toRelay); ok {
		return m.circuit
	}
	return f.message.(*fromRelay).circuit
}

func (e *circuitEnd) send(out seam.Send) {
	if out.Datagram {
		return
	}
	size := framedSize(len(out.Data))
	if round := e.via.host.round; e.lastWrite != round {
		e.lastWrite = round
		size += noiseOverhead
	}
	for piece := maxSegment - streamHeader; size > piece; size -= piece {
		e.write(&circuitMessage{step: pieceStep, size: piece, class: out.Class})
	}
	e.write(&circuitMessage{step: frameStep, size: size, class: out.Class, data: out.Data})
}

func (m *fromRelay) arrive(c *conn) {
	if c.state != open {
		return
	}
	e := m.circuit.ends[m.from.other()]
	if m.step == stopStep {
		c.newCircuitEnd(m.circuit, targetSide, m.circuit.ends[dialerSide].via.host.peer).sendStep(statusStep, statusSize)
	} else if e != nil && e.state != closed {
		e.receive(m)
	}
}

func (e *circuitEnd) receive(m *fromRelay) {
	h := e.via.host
	if e.state == halfOpen && m.step >= helloStep && m.step <= finishStep && h.full() {
		e.sendStep(endStep, 0)
		e.drop("this node has too many connections")
		return
	}
	switch m.step {
	case statusStep:
		e.roundTrip = h.network.now.sub(e.askedAt)
	case helloStep:
		e.sendStep(replyStep, noiseReply)
	case replyStep:
		e.sendStep(finishStep, noiseFinish)
		e.open()
	case finishStep:
		e.roundTrip = h.network.now.sub(e.askedAt)
		e.open()
	case frameStep:
		if len(m.data) <= seam.MaxFrame {
			h.tell(seam.Received{Conn: e.id, Data: m.data})
			return
		}
		h.tell(seam.Oversized{Conn: e.id})
		e.sendStep(endStep, 0)
		e.drop("")
	case endStep:
		e.drop(m.why)
	}
}

func (e *circuitEnd) open() {
	h := e.via.host
	h.network.lastConn++
	e.id, e.state = h.network.lastConn, open
	e.giveUp.stop()
	h.circuits[e.id] = e
	h.connections.Add(1)
	h.tell(seam.Connected{Conn: e.id, Peer: e.peer, Dialed: e.side == dialerSide, RoundTrip: e.roundTrip, Via: e.via.id})
}

func (e *circuitEnd) hangUp(flush bool) {
	e.sendStep(endStep, 0)
	if flush {
		e.via.circuits.flushUntil = e.via.host.Now().Add(seam.FlushTimeout)
	}
	e.forget()
}

// drop ends the circuit at this end only.
func (e *circuitEnd) drop(why string) {
	switch h := e.via.host; {
	case e.state == open:
		h.tell(seam.Disconnected{Conn: e.id})
	case e.side == dialerSide:
		h.tell(seam.CircuitFailed{Peer: e.peer, Via: e.via.id, Err: unreachable(cmp.Or(why, "the peer has ended the circuit"))})
	}
	e.forget()
}

func (e *circuitEnd) forget() {
	if h := e.via.host; e.state == open {
		delete(h.circuits, e.id)
		h.connections.Add(-1)
	}
	e.state = closed
	e.giveUp.stop()
	e.via.circuits.ends = without(e.via.circuits.ends, e)
}

// endCircuits ends all that ran over a connection, in either role.
func (c *conn) endCircuits() {
	u := c.circuits
	for _, e := range slices.Clone(u.ends) {
		e.drop(relayGone)
	}
	for _, r := range slices.Clone(u.reserves) {
		r.end(relayGone)
	}
	for _, circuit := range slices.Clone(u.carried) {
		circuit.end("the relay has lost the peer")
	}
}

// flushesCircuits reports whether the last frames of a circuit have yet to reach the relay.
func (c *conn) flushesCircuits() bool {
	u := c.circuits
	return u != nil && (len(u.own.unsent) > 0 || u.own.unacked > 0) && c.host.Now() < u.flushUntil
}
