package transport

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
)

// Ticket is the one that the peer last showed. It is nil in an open world, and until the link has been Open.
func (l *Link) Ticket() *ticket.Ticket { return l.ticket }

// checkTicket tells a peer why it is refused, and nothing else. The ticket is nil in an open world.
func (ls *Links) checkTicket(now seam.Time, peer ident.PeerID, hello *proto.Hello) (*ticket.Ticket, *rejection) {
	access := ls.node.Access
	if access == nil {
		return nil, nil
	}
	theirs, why := access.Check(now, peer, hello.GetCredential())
	if theirs != nil && !access.Welcomes(theirs, !hello.GetStatus().GetShut()) {
		why = proto.Refusal_REFUSAL_SHUT
	}
	if why == proto.Refusal_REFUSAL_NONE {
		return theirs, nil
	}
	ls.node.Counters.TurnedAway++
	return nil, &rejection{access.Blame(why), &proto.Hello{Refusal: why}}
}

func (ls *Links) meet(now seam.Time, theirs *ticket.Ticket, status *proto.Status) {
	if access := ls.node.Access; !access.Open() {
		if access.Meet(theirs, !status.GetShut()); access.Open() {
			ls.node.Log.Info("the world is open")
			ls.Announce(now)
		}
	}
}

// readRenewal takes the ticket in a later Status.
func (ls *Links) readRenewal(now seam.Time, link *Link, status *proto.Status) {
	if ls.node.Access == nil {
		return
	}
	if renewed, _ := ls.node.Access.Check(now, link.peer, status.GetTicket()); renewed != nil {
		link.ticket = renewed
		ls.meet(now, renewed, status)
	}
}

// ExpelUnwelcome ends the links of the peers that have been banned, or whose tickets have expired. One that misses the
// reason is told it when it dials again.
func (ls *Links) ExpelUnwelcome(now seam.Time) {
	for _, link := range ls.links.All() {
		if link.ticket == nil {
			continue
		}
		if why := ls.node.Access.Recheck(now, link.ticket); why != proto.Refusal_REFUSAL_NONE {
			ls.node.Log.Info("peer expelled", "peer", link.peer, "why", why)
			link.wire.Close(now, proto.Encode(&proto.Message{Body: &proto.Message_Expulsion{Expulsion: &proto.Expulsion{Reason: why}}}))
			link.refusal = ls.node.Access.Blame(why)
			ls.end(now, link, Failed)
		}
	}
}
