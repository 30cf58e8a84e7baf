package virtual

import (
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes of go-libp2p-kad-dht's FIND_NODE messages, with their lengths.
const (
	requestSize = 40
	answerSize  = 6
	// Each route in an answer is a peer's id and its state, and a QUIC multiaddr for each address.
	routeSize   = 44
	addressSize = 13
	// Each request has a stream of its own, so both ends name the protocol every time.
	dhtStreamOverhead = 56
)

type queryState uint8

const (
	heard queryState = iota
	waiting
	answered
	failed
)

// A query is one lookup's dealings with one peer.
type query struct {
	route
	lookup  *lookup
	state   queryState
	conn    *conn // Nil until the request has been sent.
	timeout timer
}

// A dhtMessage is a request, an answer, or the refusal of a peer that does not serve.
type dhtMessage struct {
	query            *query
	request, refusal bool
	closer           []route
}

func (m *dhtMessage) size() int {
	if m.request {
		return requestSize
	}
	size := answerSize
	for _, r := range m.closer {
		size += routeSize + addressSize*len(r.addrs)
	}
	return size
}

func (c *conn) sendDHT(m *dhtMessage) {
	c.queueFrame(requestLane, frame{message: m, size: dhtStreamOverhead + m.size(), class: seam.DHT})
}

func (q *query) start() {
	h := q.lookup.host
	q.state = waiting
	q.timeout = h.newTimer(q.fail)
	q.timeout.setAfter(seam.LookupStepTimeout)
	if len(h.byPeer[q.peer]) == 0 {
		h.dial(q.peer, q.addrs, seam.LookupStepTimeout)
	} else {
		q.askIfAdmitted()
	}
}

// askIfAdmitted uses the newest connection that the core has admitted.
func (q *query) askIfAdmitted() {
	for _, c := range slices.Backward(q.lookup.host.byPeer[q.peer]) {
		if c.admitted {
			q.conn = c
			q.lookup.bytes += requestSize
			c.sendDHT(&dhtMessage{query: q, request: true})
			return
		}
	}
}

func (m *dhtMessage) arrive(c *conn) {
	switch q := m.query; {
	case c.state > open:
	case m.request && c.admitted:
		c.answer(q)
	case m.request:
		c.held.requests = append(c.held.requests, q)
	case q.state != waiting || q.lookup.over:
	case m.refusal:
		q.fail()
	default:
		q.state = answered
		q.timeout.stop()
		q.lookup.bytes += m.size()
		c.host.table.learn(q.route)
		q.lookup.hear(m.closer)
		q.lookup.step()
	}
}

func (c *conn) answer(q *query) {
	m := &dhtMessage{query: q, refusal: !c.host.serving}
	if c.host.serving {
		m.closer = c.host.table.closest(q.lookup.target, c.peer)
	}
	c.sendDHT(m)
}

func (q *query) fail() {
	q.state = failed
	q.timeout.stop()
	q.lookup.host.table.remove(q.peer)
	q.lookup.step()
}

// waitingFor returns a list of its own, because ending one query can start or end others.
func (h *Host) waitingFor(peer ident.PeerID) []*query {
	var queries []*query
	for _, l := range h.lookups {
		for _, q := range l.queries {
			if q.state == waiting && q.peer == peer {
				queries = append(queries, q)
			}
		}
	}
	return queries
}

func (h *Host) peerAdmitted(c *conn) {
	for _, q := range h.waitingFor(c.peer) {
		if q.conn == nil {
			q.askIfAdmitted()
		}
	}
}

func (h *Host) peerUnreachable(peer ident.PeerID) {
	for _, q := range h.waitingFor(peer) {
		q.fail()
	}
}

// connEnded moves queries to another connection, as when two peers dial each other and keep one.
func (h *Host) connEnded(c *conn) {
	for _, q := range h.waitingFor(c.peer) {
		if len(h.byPeer[c.peer]) == 0 {
			q.fail()
		} else if q.conn == c {
			q.conn = nil
			q.askIfAdmitted()
		}
	}
}
