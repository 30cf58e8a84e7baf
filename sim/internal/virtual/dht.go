package virtual

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// What a QUIC handshake costs, in bytes at the IP level. Each flight travels as one packet, ACKs included. The sum in each
// direction is what the real driver's TestCostOfAStep measures.
const (
	helloFlight  = udpOverhead + 1200 // The dialler's, padded.
	replyFlight  = udpOverhead + 1200 // The acceptor's hello and certificate.
	finishFlight = 1227               // The dialler's certificate, beside a padded ACK.
	doneFlight   = 148                // The acceptor's confirmation.
	refusalSize  = udpOverhead + 60   // A close or a stateless reset.
)

const (
	// firstProbeTimeout is twice the round trip that quic-go assumes before it has measured one.
	firstProbeTimeout = 200 * time.Millisecond
	// fewConns is the number below which idle connections are not worth sweeping.
	fewConns = 32
)

// dht is a host's part in Kademlia.
type dht struct {
	serving bool
	table   routingTable
	lookups []*lookup
	conns   map[ident.PeerID]*dhtConn
	sweepAt int
	vetting map[ident.PeerID][]*vetting
}

// A dhtConn is one end of a QUIC connection, of which only the handshake and the idle time-out are modelled.
type dhtConn struct {
	host *Host
	peer ident.PeerID

	// Until the handshake is over.
	addrs     []netip.AddrPort
	waiting   []*query
	retry     timer
	backoff   time.Duration
	other     *Host // Nil until then.
	remote    *socket
	roundTrip time.Duration
	usedAt    instant
}

// A vetting waits for a seam.Verdict.
type vetting struct {
	decide  func(admitted bool)
	timeout timer
}

func (h *Host) setServing(on bool) {
	if h.serving = on; on {
		return
	}
	clear(h.conns)
	for len(h.lookups) > 0 {
		h.lookups[0].finish()
	}
}

// vet takes silence for a refusal.
func (h *Host) vet(peer ident.PeerID, addrs []netip.AddrPort, decide func(admitted bool)) {
	v := &vetting{decide: decide}
	v.timeout = h.newTimer(func() {
		if h.vetting[peer] = without(h.vetting[peer], v); len(h.vetting[peer]) == 0 {
			delete(h.vetting, peer)
		}
		decide(false)
	})
	v.timeout.setAfter(seam.LookupStepTimeout)
	h.vetting[peer] = append(h.vetting[peer], v)
	h.tell(seam.Vet{Peer: peer, Addrs: addrs})
}

func (h *Host) giveVerdict(out seam.Verdict) {
	waiting := h.vetting[out.Peer]
	delete(h.vetting, out.Peer)
	for _, v := range waiting {
		v.timeout.stop()
		v.decide(out.Admitted)
	}
}

func (h *Host) sendDHT(to *socket, size int, arrive func(at *Host, from *socket)) {
	p := h.packetTo(to, seam.DHT, size)
	p.arrive = arrive
	h.offer(p)
}

// replyDHT has no effect on a host that has taken over the address of asker.
func (h *Host) replyDHT(asker *Host, to *socket, size int, arrive func(from *socket)) {
	h.sendDHT(to, size, func(at *Host, from *socket) {
		if at == asker && at.serving {
			arrive(from)
		}
	})
}

func (c *dhtConn) expired() bool {
	return c.host.now().sub(c.usedAt) > seam.DHTIdleTimeout
}

func (h *Host) keepConn(c *dhtConn) {
	if len(h.conns) >= h.sweepAt {
		maps.DeleteFunc(h.conns, func(_ ident.PeerID, c *dhtConn) bool { return c.expired() })
		h.sweepAt = max(fewConns, 2*len(h.conns))
	}
	h.conns[c.peer], c.usedAt = c, h.now()
}

func (c *dhtConn) forget() {
	if c.host.conns[c.peer] == c {
		delete(c.host.conns, c.peer)
	}
}

// connect has the query ask once there is a connection. Queries for one peer share a handshake.
func (q *query) connect() {
	h := q.lookup.host
	c := h.conns[q.peer]
	if c == nil || c.expired() {
		c = &dhtConn{host: h, peer: q.peer, addrs: q.addrs, backoff: firstProbeTimeout}
		c.retry = h.newTimer(c.sendHello)
		c.retry.setAfter(0)
		h.keepConn(c)
	}
	if c.other == nil {
		c.waiting = append(c.waiting, q)
	} else {
		q.askOn(c)
	}
}

// sendHello repeats itself while a query waits. Every copy is answered, which stands for the acceptor's own repeats.
func (c *dhtConn) sendHello() {
	if c.waiting = slices.DeleteFunc(c.waiting, (*query).over); len(c.waiting) == 0 {
		c.forget()
		return
	}
	c.retry.setAfter(c.backoff)
	c.backoff = min(2*c.backoff, seam.LookupStepTimeout)
	sentAt := c.host.now()
	for _, addr := range c.addrs {
		c.host.sendDHT(c.host.network.socketAt(addr), helloFlight, func(at *Host, from *socket) {
			switch {
			case !at.serving:
			case at.peer == c.peer:
				at.replyDHT(c.host, from, replyFlight, func(from *socket) { c.open(at, from, sentAt) })
			default: // The certificate has another key.
				at.replyDHT(c.host, from, replyFlight, func(*socket) { c.refused(addr) })
			}
		})
	}
}

func (c *dhtConn) open(other *Host, remote *socket, helloAt instant) {
	h := c.host
	if c.other != nil || !c.retry.running() {
		return
	}
	c.retry.stop()
	c.other, c.remote, c.roundTrip = other, remote, h.now().sub(helloAt)
	h.sendDHT(remote, finishFlight, func(at *Host, from *socket) { at.sendDHT(from, doneFlight, nil) })
	for _, q := range c.waiting {
		if !q.over() {
			q.askOn(c)
		}
	}
	c.waiting = nil
}

// refused fails the queries once no address is left to try.
func (c *dhtConn) refused(addr netip.AddrPort) {
	if c.addrs = without(slices.Clone(c.addrs), addr); len(c.addrs) > 0 || !c.retry.running() {
		return
	}
	c.retry.stop()
	c.forget()
	for _, q := range c.waiting {
		q.fail()
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
