package virtual

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// carryBurst is how much of its rate a carrier may save up.
const carryBurst = 100 * time.Millisecond

// A load waits for turns at the bucket: one direction of a tunnel, or the circuits towards one peer.
type load interface{ carryTurn() }

// A carrier is what a host does for others, and the token bucket that limits it.
type carrier struct {
	host     *Host
	rate     int
	tokens   float64 // In bytes. A packet is paid for as it goes, so there may be a debt.
	filledAt instant
	refill   timer

	unreported int
	report     timer

	reservations map[ident.PeerID]seam.Time // When each ends.
	circuits     []*circuit
	ready        []load // In the order of their turns.
	tunnels      []*tunnelPort
}

func (h *Host) newCarrier() *carrier {
	k := &carrier{host: h, reservations: map[ident.PeerID]seam.Time{}}
	k.refill = h.newTimer(h.resumeStreams)
	k.report = h.newTimer(k.tellCarried)
	return k
}

func (k *carrier) setRate(rate int) {
	wasOff := k.rate == 0
	k.fill()
	k.rate = max(rate, 0)
	switch {
	case k.rate == 0:
		for _, circuit := range slices.Clone(k.circuits) {
			circuit.abort("the relay has stopped carrying")
		}
		k.closeTunnels()
	case wasOff:
		k.tokens = k.burst()
	}
}

func (k *carrier) closeTunnels() {
	for _, t := range slices.Clone(k.tunnels) {
		t.leg.close()
	}
}

func (k *carrier) burst() float64 { return float64(k.rate) * carryBurst.Seconds() }

func (k *carrier) fill() {
	now := k.host.network.now
	k.tokens = min(k.tokens+float64(k.rate)*now.sub(k.filledAt).Seconds(), k.burst())
	k.filledAt = now
}

// spend pays for bytes that are sent for others.
func (k *carrier) spend(size int) {
	k.fill()
	k.tokens -= float64(size)
	k.unreported += size
}

// startReporting is called for each circuit and tunnel that is taken on.
func (k *carrier) startReporting() {
	if !k.report.running() {
		k.unreported = 0
		k.report.setAfter(seam.CarriedEvery)
	}
}

func (k *carrier) tellCarried() {
	if len(k.circuits) == 0 && len(k.tunnels) == 0 {
		return
	}
	var conns []seam.ConnID
	for _, circuit := range k.circuits {
		conns = append(conns, circuit.atRelay[dialerSide].id, circuit.atRelay[targetSide].id)
	}
	slices.Sort(conns)
	k.host.tell(seam.Carried{Bytes: k.unreported, Conns: slices.Compact(conns)})
	k.unreported = 0
	k.report.setAfter(seam.CarriedEvery)
}

func (k *carrier) askForTurn(c *conn) {
	if u := c.circuits; !u.inReady && u.relayed.sendable() {
		u.inReady = true
		k.ready = append(k.ready, c)
	}
}

// mayTakeTurn has the streams resumed later if only the bucket is in the way. A rate of zero does not
// hold anything back, as all that is left to send is the news of it.
func (k *carrier) mayTakeTurn() bool {
	if len(k.ready) == 0 {
		return false
	}
	if k.fill(); k.tokens < 0 && k.rate > 0 {
		k.refill.setAfter(time.Duration(-k.tokens/float64(k.rate)*float64(time.Second)) + time.Microsecond)
		return false
	}
	return true
}

func (k *carrier) takeTurn() {
	next := k.ready[0]
	k.ready = slices.Delete(k.ready, 0, 1)
	next.carryTurn()
}

// carryTurn sends one packet of circuits' frames.
func (c *conn) carryTurn() {
	if u := c.circuits; u != nil {
		u.inReady = false
		if s := u.relayed.next(c.framing); s != nil {
			c.sendSegment(s)
		}
		c.askForTurn()
	}
}

// Passengers returns the hosts at the ends of the circuits and tunnels that h carries, some of them
// more than once.
func (h *Host) Passengers() []*Host {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	var hosts []*Host
	for _, circuit := range h.carrier.circuits {
		hosts = append(hosts, circuit.atRelay[dialerSide].other.host, circuit.atRelay[targetSide].other.host)
	}
	for _, t := range h.carrier.tunnels {
		hosts = append(hosts, t.leg.other.host)
	}
	return hosts
}
