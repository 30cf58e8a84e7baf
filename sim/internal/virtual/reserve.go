package virtual

import (
	"maps"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Sizes in bytes, each with the name of the protocol. A grant holds a signed voucher.
const (
	reserveSize = 60
	grantSize   = 330
)

// A reserve is a request for a reservation. It is its own message to the relay.
type reserve struct {
	via    *conn
	over   bool
	giveUp timer
}

// A verdict is the relay's answer, which is yes unless it has a refusal.
type verdict struct {
	reserve *reserve
	refusal string
}

func (h *Host) reserve(out seam.Reserve) {
	via := h.conns.Get(out.Via)
	if via == nil {
		h.tell(seam.Reserved{Via: out.Via, Err: unreachable(relayGone)})
		return
	}
	r := &reserve{via: via}
	r.giveUp = h.newTimer(func() { r.end("no answer from the relay") })
	r.giveUp.setAfter(seam.CircuitTimeout)
	via.circuitry().reserves = append(via.circuitry().reserves, r)
	via.queueFrame(requestLane, frame{message: r, size: reserveSize, class: seam.Links})
}

func (r *reserve) arrive(c *conn) {
	switch {
	case c.state > open:
	case !c.admitted:
		c.held.forRelay = append(c.held.forRelay, r)
	default:
		v, size := &verdict{reserve: r, refusal: c.host.carrier.grant(c.peer)}, grantSize
		if v.refusal != "" {
			size = statusSize
		}
		c.queueFrame(requestLane, frame{message: v, size: size, class: seam.Links})
	}
}

func (k *carrier) grant(peer ident.PeerID) (refusal string) {
	now := k.host.Now()
	if len(k.reservations) >= seam.MaxReservations {
		maps.DeleteFunc(k.reservations, func(_ ident.PeerID, until seam.Time) bool { return now >= until })
	}
	switch _, renews := k.reservations[peer]; {
	case k.rate == 0:
		return notCarrying
	case !renews && len(k.reservations) >= seam.MaxReservations:
		return "the relay has too many reservations"
	}
	k.reservations[peer] = now.Add(seam.ReservationTime)
	return ""
}

func (v *verdict) arrive(*conn) { v.reserve.end(v.refusal) }

func (r *reserve) end(refusal string) {
	if r.over {
		return
	}
	r.over = true
	r.giveUp.stop()
	r.via.circuits.reserves = without(r.via.circuits.reserves, r)
	reserved := seam.Reserved{Via: r.via.id}
	if refusal != "" {
		reserved.Err = unreachable(refusal)
	}
	r.via.host.tell(reserved)
}
