package virtual

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// The four flights of a handshake with X25519 and libp2p's certificates, 5.1 kB with their ACKs.
// Each travels as one packet.
const (
	initialFlight = maxPacket        // The dialer's hello, padded.
	replyFlight   = 1550             // The acceptor's hello and certificate.
	finishFlight  = 1550             // The dialer's certificate, beside a padded ACK.
	refusalFlight = udpOverhead + 60 // An Initial that closes, with no padding.
	doneFlight    = 650              // A session ticket, a token and connection ids.
)

const (
	// firstProbeTimeout is twice the round trip that quic-go assumes before it has measured one.
	firstProbeTimeout = 200 * time.Millisecond
	// halfOpenTimeout is how long quic-go's acceptor waits for the dialer to finish.
	halfOpenTimeout = 5 * time.Second
)

// A dial is the dialer's side of a handshake, until the acceptor replies.
type dial struct {
	host        *Host
	peer        ident.PeerID
	addrs       []netip.AddrPort
	askedByCore int // How many Dial outputs wait for it. Lookups may wait too.
	over        bool
	startedAt   seam.Time
	backoff     time.Duration
	retry       timer
	giveUp      timer

	accepted *conn         // The acceptor's end, so that it knows a repeated hello.
	outbound time.Duration // How long the last hello took, which is half of a round trip.
}

// dial starts a handshake, or joins one that is under way to the same place.
func (h *Host) dial(peer ident.PeerID, addrs []netip.AddrPort, timeout time.Duration) *dial {
	deadline := h.Now().Add(timeout)
	for _, d := range h.dials[peer] {
		if slices.Equal(d.addrs, addrs) {
			// Those who join cannot prolong it for ever, or its first caller would never hear the outcome.
			d.giveUp.set(max(d.giveUp.due, min(deadline, d.startedAt.Add(seam.DialTimeout))))
			return d
		}
	}
	d := &dial{host: h, peer: peer, addrs: addrs, startedAt: h.Now()}
	d.retry = h.newTimer(d.repeat)
	d.giveUp = h.newTimer(func() { d.fail(fmt.Sprintf("no answer from %v", addrs)) })
	h.dials[peer] = append(h.dials[peer], d)
	if len(addrs) == 0 {
		deadline = h.Now()
	}
	d.giveUp.set(deadline)
	d.begin()
	return d
}

func (d *dial) begin() {
	d.backoff = firstProbeTimeout
	d.retry.setAfter(d.backoff)
	d.sendHello()
}

func (d *dial) sendHello() {
	for _, addr := range d.addrs {
		p := d.host.packetTo(d.host.network.socketAt(addr), initialPacket, initialFlight)
		p.source, p.dial = d.host.dialSocket(), d
		d.host.transmit(p)
	}
}

func (d *dial) repeat() {
	for range probesPerTimeout {
		d.sendHello()
	}
	d.backoff *= 2
	if due := d.host.Now().Add(d.backoff); due < d.startedAt.Add(seam.DialTimeout) {
		d.retry.set(due)
	}
}

func (d *dial) end() {
	d.over = true
	d.retry.stop()
	d.giveUp.stop()
	removeFrom(d.host.dials, d.peer, d)
}

func (d *dial) fail(why string) { d.failWith(unreachable(why)) }

func (d *dial) failWith(err error) {
	d.end()
	h := d.host
	if len(h.byPeer[d.peer]) > 0 {
		return
	}
	for range d.askedByCore {
		h.tell(seam.DialFailed{Peer: d.peer, Err: err})
	}
	if len(h.dials[d.peer]) == 0 {
		h.peerUnreachable(d.peer)
	}
}

func unreachable(why string) error { return fmt.Errorf("%w: %s", failure.ErrUnreachable, why) }

// answerDial replies to every copy of a hello. That stands for the acceptor's own probe
// time-out, which runs in step with the dialer's.
func (h *Host) answerDial(hello *packet) {
	d := hello.dial
	if h.state != running {
		return
	}
	reply := h.packetTo(hello.source, replyPacket, replyFlight)
	reply.source, reply.dial = hello.destination, d
	if d.peer == h.peer && d.host != h {
		if d.accepted == nil || d.accepted.host != h || d.accepted.local != hello.destination || d.accepted.remote != hello.source {
			if h.reached(h.cap.Callers) || h.gate.Jammed() || !h.doorway.admits(h.Now()) {
				reply.size, reply.refusal = refusalFlight, true
				h.transmit(reply)
				return
			}
			d.accepted = h.newConn(d.host.peer, hello.destination, hello.source)
			d.accepted.idle.setAfter(halfOpenTimeout)
		}
		if d.accepted.state != halfOpen {
			h.network.recycle(reply)
			return
		}
		d.outbound = h.network.now.sub(hello.sentAt)
		reply.from = d.accepted
	}
	h.transmit(reply)
}

// replied completes the handshake for the dialer. A reply from no connection stands for a
// certificate with another key.
func (d *dial) replied(h *Host, reply *packet) {
	if d.over || h != d.host || h.state != running || reply.destination != h.dialSocket() {
		return
	}
	if reply.refusal {
		d.failWith(fmt.Errorf("%w: the peer at %v takes no more connections", failure.ErrBusy, reply.source.addr))
		return
	}
	if reply.from == nil {
		if len(d.addrs) == 1 {
			d.fail(fmt.Sprintf("another peer answers at %v", reply.source.addr))
		}
		return
	}
	if h.full() {
		d.failWith(fmt.Errorf("%w: this node has too many connections", failure.ErrBusy))
		return
	}
	d.end()
	c := h.newConn(d.peer, reply.destination, reply.source)
	c.other, reply.from.other = reply.from, c
	c.roundTrip.start(d.outbound + h.network.now.sub(reply.sentAt))
	c.idle.setAfter(seam.ConnIdleTimeout)
	// The last flight leads the stream, so it is repeated as frames are, and they wait for it.
	c.sendSegment(c.lanes[frameLane].number(&segment{size: finishFlight - packetOverhead, class: seam.Links, finishes: true}))
	c.open(true)
}

// finish completes the handshake for the acceptor.
func (c *conn) finish() {
	if c.host.state != running || c.host.full() {
		c.close()
		return
	}
	c.transmit(c.newPacket(pingPacket, seam.Links, doneFlight-packetOverhead))
	c.open(false)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// removeFrom deletes one item from a peer's list, and the list once it is empty.
func removeFrom[T comparable](lists map[ident.PeerID][]T, peer ident.PeerID, item T) {
	lists[peer] = without(lists[peer], item)
	if len(lists[peer]) == 0 {
		delete(lists, peer)
	}
}
