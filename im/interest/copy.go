package interest

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// CopyOf describes an entry for another server.
func CopyOf(now seam.Time, e *Entry, place *proto.Place) *proto.Message {
	return &proto.Message{Body: &proto.Message_Copy{Copy: &proto.Copy{Place: place, Contact: e.Contact.Signed, Subscription: &proto.Subscription{
		Number: e.Number, Sequence: e.Sequence, Bounds: e.Bounds.Proto(), LeaseMs: uint32(max(e.Expires.Sub(now), 0).Milliseconds()),
	}}}}
}

// RemovalOf takes a copy back.
func RemovalOf(e *Entry, place *proto.Place) *proto.Message {
	return &proto.Message{Body: &proto.Message_Copy{Copy: &proto.Copy{
		Place: place, Contact: e.Contact.Signed, Subscription: &proto.Subscription{Number: e.Number, Sequence: e.Sequence},
	}}}
}

// CopyRules is what a place has to say about the copies that it is sent.
type CopyRules struct {
	// Locate says whether bounds have any business here, and whether as an outsider.
	Locate func(Bounds) (belongs, outsider bool)
	// Trusts says whether a peer is known to serve the cell, or to manage a region nearby.
	Trusts func(ident.PeerID) bool
	// Full means that copies may be renewed and removed, but not added.
	Full bool
}

// TakeCopy stores or removes a copy, and reports whether it stored one.
func (t *Table) TakeCopy(now seam.Time, node *self.Node, from *contact.Contact, message *proto.Copy, rules CopyRules) bool {
	copied := message.GetSubscription()
	subscriber, ok := node.Contacts.Open(message.GetContact())
	if !ok {
		node.Reject(from.Peer, "copy without a good contact")
		return false
	}
	switch held := t.Get(IDOf(subscriber, copied.GetNumber())); {
	case held != nil && held.Client != nil:
		if held.offeredBy = (ident.PeerID{}); copied.GetBounds() != nil {
			held.offeredBy = from.Peer
		}
		return false
	case held == nil && rules.Full, held != nil && !rules.replaces(held, from.Peer, copied.GetSequence()):
		return false
	case copied.GetBounds() == nil:
		if held != nil && !held.sampled {
			t.Delete(held)
		}
		return false
	}
	e, ok := readEntry(now, node, subscriber, copied)
	belongs, outsider := rules.Locate(e.Bounds)
	if e.CopiedBy, e.Outsider = from.Peer, outsider; !ok || !belongs {
		node.Reject(from.Peer, "copy out of range")
		return false
	}
	if t.put(now, e) == nil {
		node.Decline(from.Peer, "no room for a copy")
		return false
	}
	return true
}

// replaces reports whether a peer's word of a subscription counts for more than what is held. Peers
// disagree for a while on who serves, so a stranger may add copies, but it changes only its own.
func (r CopyRules) replaces(held *Entry, from ident.PeerID, sequence uint64) bool {
	if held.CopiedBy == from {
		return sequence >= held.Sequence
	}
	return r.Trusts(from) && (sequence >= held.Sequence || held.copied() && !r.Trusts(held.CopiedBy))
}
