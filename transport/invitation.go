package transport

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// readSignal passes it on, with the address that it has come from. Any peer does that much for any other.
func (ls *Links) readSignal(now seam.Time, from *Link, signal *proto.Signal) {
	peer, ok := ident.PeerFromBytes(signal.GetPeer())
	if !ok || len(signal.GetKnown()) > knownSize || len(signal.GetAddrs()) > limits.SignalAddrs || slices.ContainsFunc(signal.GetAddrs(), func(addr []byte) bool { return len(addr) > contact.MaxAddr }) {
		ls.node.Reject(from.peer, "signal out of range")
		return
	}
	if to := ls.Find(peer); to != nil && to != from && to.Open() && from.client.signals.Take(now, limits.SignalsPerSecond, limits.SignalsPerSecond) {
		invitation := &proto.Signal{Peer: from.peer[:], Addrs: signal.GetAddrs(), Known: signal.GetKnown()}
		if from.Remote().IsValid() {
			invitation.Addrs = slices.Insert(invitation.Addrs, 0, contact.EncodeAddr(from.Remote()))
		}
		to.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_Invitation{Invitation: invitation}})
		if !bytes.HasPrefix(to.contact.Signed, signal.GetKnown()) {
			from.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_Whereabouts{Whereabouts: to.contact.Signed}})
		}
	}
}

// readWhereabouts takes the contact that an introducer has of a peer, in answer to a signal that has named another.
func (ls *Links) readWhereabouts(introducer *Link, signed []byte) {
	if peer, _ := contact.Claimed(signed); ls.Find(peer) == nil || ls.Find(peer).call == nil {
		return
	}
	if theirs, ok := ls.node.Contacts.Open(signed); ok {
		ls.To(theirs)
	} else {
		ls.node.Reject(introducer.peer, "whereabouts without a good contact")
	}
}

// An invitation is a peer's wish to be dialled, on the word of an introducer. That could name any address, so its word is worth
// only so many dials that go unanswered.
type invitation struct {
	introducer *Link
	addrs      []netip.AddrPort
	// The contact of this node's that the peer has.
	known  []byte
	repaid bool
}

func (i *invitation) repay() {
	if !i.repaid {
		i.repaid = true
		i.introducer.client.invitations.Refund()
	}
}

func (ls *Links) readInvitation(now seam.Time, introducer *Link, signal *proto.Signal) {
	peer, ok := ident.PeerFromBytes(signal.GetPeer())
	if !ok || peer == ls.node.Peer || len(signal.GetAddrs()) > limits.SignalAddrs+1 {
		ls.node.Reject(introducer.peer, "invitation out of range")
		return
	}
	// Nobody is invited into a network that its introducer is outside of.
	least := ls.node.Public.Of(introducer.wire.Path().Addr)
	addrs := slices.DeleteFunc(contact.DecodeAddrs(signal.GetAddrs()), func(addr netip.AddrPort) bool { return ls.node.Public.Of(addr) < least })
	link := ls.Find(peer)
	repeated := link != nil && link.call != nil && link.call.invitation != nil && slices.Equal(link.call.invitation.addrs, addrs) && !link.call.background
	switch {
	case repeated || len(addrs) == 0 || ls.node.Tunnelled || ls.leftAt != 0 || ls.node.Access.Bars(now, peer):
	case link == nil && ls.Calling() >= limits.CallsForOthers:
	case introducer.client.invitations.Take(now, limits.UnansweredPerSecond, limits.Unanswered):
		ls.accept(now, ls.obtain(peer), &invitation{introducer: introducer, addrs: addrs, known: signal.GetKnown()})
	}
}

// accept moves no link that works on a third peer's word, or that peer could put itself on the link's path. A link's own relay is
// on it already.
func (ls *Links) accept(now seam.Time, link *Link, i *invitation) {
	switch c := link.call; {
	case !link.greeted || c != nil && !c.background:
		ls.calls.introductions.introduce(link.peer, i.introducer.peer)
		ls.call(link).invitation = i
		ls.hurry(link)
	case c != nil && i.introducer == link.via:
		c.invitation = i
		ls.dial(now, link, ls.directPaths(link), i.introducer.RoundTrip())
	case c != nil:
	case now.Sub(link.openedAt) < longestRound: // It has crossed this node's own signal, or the link has overtaken a repeat.
		i.repay()
	default:
		link.Check()
		ls.setCall(link, call{invitation: i, nextAt: now.Add(2*link.wire.RoundTrip() + 2*roundMargin)})
	}
}
