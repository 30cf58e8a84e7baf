package transport

import (
	"errors"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
)

// wireListener hears the endpoint.
type wireListener struct{ *Links }

func (ls wireListener) Closed(now seam.Time, wire *endpoint.Link, why error) {
	link, ending := linkOf(wire), Failed
	var refusal *endpoint.Refusal
	var mismatch *endpoint.Mismatch
	var ended *reliable.Ended
	switch {
	case errors.As(why, &refusal) && len(refusal.Answer) == 0 && link.call != nil && link.call.invitation != nil:
		ending = Renewed // The peer has given up the call that it invited this node for.
	case errors.As(why, &refusal):
		ls.refusedAt, link.refusal = now, ls.explainRefusal(now, link, refusal.Answer)
	case errors.As(why, &mismatch):
		ls.refusedAt, link.refusal = now, ls.explainMismatch(mismatch.Note)
	case errors.Is(why, reliable.ErrMalformed):
		ls.node.Reject(link.peer, why.Error())
	case errors.Is(why, endpoint.ErrSilent) && !link.greeted:
		ls.giveUp(now, link)
	case errors.Is(why, endpoint.ErrSilent):
		link.oneWay = link.wire.OneWay(now)
	case errors.As(why, &ended) && len(ended.Farewell) > 0:
		ls.readMessage(now, link, ended.Farewell)
		ending = Renewed
	case link.needed() || errors.Is(why, endpoint.ErrReplaced):
		ending, link.dropped = Renewed, ended != nil
	default:
		ending = Idle
	}
	ls.end(now, link, ending)
	ls.redial(now, link, errors.Is(why, endpoint.ErrForgotten))
}

// redial follows the end of a link. A peer that had forgotten it may have invited the node, and waits for another handshake.
func (ls *Links) redial(now seam.Time, ended *Link, forgotten bool) {
	switch c := ended.call; {
	case ls.leftAt != 0:
	case ended.redial:
		ls.To(ended.contact).Check()
	case forgotten && c != nil && c.invitation != nil:
		ls.accept(now, ls.obtain(ended.peer), c.invitation)
	}
}

func (ls wireListener) Message(now seam.Time, wire *endpoint.Link, message []byte) {
	ls.readMessage(now, linkOf(wire), message)
}

func (ls wireListener) Datagram(now seam.Time, wire *endpoint.Link, sentAt seam.Time, datagram []byte) {
	ls.readDatagram(now, linkOf(wire), sentAt, datagram)
}

func (ls wireListener) Receipt(now seam.Time, wire *endpoint.Link, number uint64, arrived bool) {
	ls.readReceipt(now, linkOf(wire), number, arrived)
}

func (ls wireListener) Measured(now seam.Time, wire *endpoint.Link, sample reliable.Sample) {
	ls.node.Counters.Responses++
	ls.node.Counters.ResponseTime += sample.RoundTrip
	if ls.pacer != nil {
		ls.pacer.Measured(now, linkOf(wire), sample)
	}
}

func (wireListener) Ready(wire *endpoint.Link) { linkOf(wire).markBusy() }

func (ls wireListener) Stalled(_ seam.Time, wire *endpoint.Link) {
	link := linkOf(wire)
	if ls.call(link); link.via != nil {
		link.via.Check()
	}
}

func (ls wireListener) Rekeyed(now seam.Time, wire *endpoint.Link, before path.Path, byPeer bool) {
	link := linkOf(wire)
	if wire.Path() != before {
		ls.loseRelayedPaths(now, link)
		if link.observe(now, nil); byPeer && wire.Path().Direct() {
			link.Send(seam.Links, &proto.Message{Body: &proto.Message_Observed{Observed: contact.EncodeAddr(link.Remote())}})
		}
	}
	ls.reached(now, link)
}
