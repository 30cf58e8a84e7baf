package virtual

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes of go-libp2p-kad-dht's FIND_NODE messages, with their lengths.
const (
	requestSize = 39
	answerSize  = 6
	// Each route in an answer is a peer's id and its state, and a QUIC multiaddr for each address.
	routeSize   = 42
	addressSize = 13
)

// What a request and its answer cost beside those, at the IP level, as the real driver's TestCostOfAStep measures.
const (
	// Each has a stream of its own, so both ends name the protocol every time.
	requestOverhead = 161
	answerOverhead  = 167
	answerAckSize   = 62
)

// maxAckDelay is quic-go's.
const maxAckDelay = 25 * time.Millisecond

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
	timeout timer
	request *request // Nil unless one is under way.
}

// A request is repeated until it is answered. Every copy is answered, which stands for the other end's own repeats.
type request struct {
	query   *query
	conn    *dhtConn
	retry   timer
	backoff time.Duration

	// At the peer that is asked.
	vetted bool
	answer func() // Nil until the verdict.
}

func (q *query) over() bool { return q.state != waiting }

func (q *query) start() {
	h := q.lookup.host
	q.state = waiting
	q.timeout = h.newTimer(q.fail)
	q.timeout.setAfter(seam.LookupStepTimeout)
	h.vet(q.peer, q.addrs, func(admitted bool) {
		if admitted && !q.over() {
			q.connect()
		} else {
			q.fail()
		}
	})
}

func (q *query) askOn(c *dhtConn) {
	// Three round trips is what quic-go waits after its first measurement.
	r := &request{query: q, conn: c, backoff: 3*c.roundTrip + maxAckDelay}
	r.retry = c.host.newTimer(r.send)
	q.request = r
	r.send()
}

func (r *request) current() bool { return r.query.request == r && !r.query.over() }

func (r *request) send() {
	if r.current() {
		r.retry.setAfter(r.backoff)
		r.backoff *= 2
		r.conn.host.sendDHT(r.conn.remote, requestOverhead+requestSize, r.arrive)
	}
}

// arrive runs at the peer that is asked.
func (r *request) arrive(h *Host, from *socket) {
	asker := r.conn.host
	switch {
	case !h.serving:
	case h != r.conn.other:
		h.replyDHT(asker, from, refusalSize, r.reset)
	case r.answer != nil:
		r.answer()
	case !r.vetted:
		r.vetted = true
		h.keepConn(&dhtConn{host: h, peer: asker.peer, other: asker, remote: from, roundTrip: r.conn.roundTrip})
		h.vet(asker.peer, nil, func(admitted bool) {
			if h.serving {
				r.answer = r.answerOf(h, from, admitted)
				r.answer()
			}
		})
	}
}

func (r *request) answerOf(h *Host, to *socket, admitted bool) func() {
	asker := r.conn.host
	if !admitted {
		delete(h.conns, asker.peer)
		return func() { h.replyDHT(asker, to, refusalSize, r.refused) }
	}
	h.table.route(asker.peer, []netip.AddrPort{to.addr})
	closer, size := h.table.closest(r.query.lookup.target, asker.peer), answerSize
	for _, route := range closer {
		size += routeSize + addressSize*len(route.addrs)
	}
	return func() {
		h.replyDHT(asker, to, answerOverhead+size, func(from *socket) { r.answered(from, closer) })
	}
}

func (r *request) answered(from *socket, closer []route) {
	q, h := r.query, r.conn.host
	h.sendDHT(from, answerAckSize, nil)
	if r.conn.usedAt = h.now(); !r.current() {
		return
	}
	q.state, q.addrs = answered, []netip.AddrPort{from.addr}
	q.timeout.stop()
	h.table.add(q.route)
	q.lookup.hear(closer)
	q.lookup.step()
}

// reset says that the other end has lost the connection, so the query makes another.
func (r *request) reset(*socket) {
	if r.conn.forget(); r.current() {
		r.query.request = nil
		r.query.connect()
	}
}

func (r *request) refused(*socket) {
	if r.current() {
		r.query.fail()
	}
}

// fail also gives up a connection that has gone silent, or was closed in refusal.
func (q *query) fail() {
	if q.over() {
		return
	}
	if q.request != nil {
		q.request.conn.forget()
	}
	q.state = failed
	q.timeout.stop()
	q.lookup.host.table.remove(q.peer)
	q.lookup.step()
}
