package forward

import (
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A leaf whose relays are short of upstream asks them for an abridged bundle: only the members that are in its view. The
// forwarder's signature covers the whole, so the poses are then the relay's word. Records still have their owners' signatures.
// The relay thus pays for what each leaf sees, and not for a link for each pair. An abridged bundle is never passed on.

const (
	// A member is sent from this many times the view, and until the second number, which is beyond where its listing could begin.
	shownFrom, shownUntil = 1.12, 1.26
	// Both ends allow for this much of their entities' travel.
	viewLead = 2 * time.Second
	// What an abridged batch costs a second beside its contents.
	abridgedOverhead = childOverhead / 4
)

// An abridgement is what a relay has sent one leaf of a bundle.
type abridgement struct {
	view  interest.Bounds
	shown []bool // By slot.
	count int
}

// viewFor returns the view to ask a relay for, or nil if the node is to have the whole bundle.
func (x *Exchange) viewFor(b *Bundle, source *transport.Link) *proto.Bounds {
	if !x.leaf() || !x.links.RelaysScarce() || !slices.Contains(x.links.OwnRelays(), source) || len(b.children) > 0 {
		return nil
	}
	view := x.audience.View(b, viewLead)
	if _, ok := x.readBounds(view.Proto()); !ok || view.Centre.Distance(b.Bounds.Centre)+b.Bounds.Body <= view.View && !b.abridged {
		return nil
	}
	b.view = view
	return view.Proto()
}

// followView tells the source of an abridged bundle where the node's entities have got to.
func (x *Exchange) followView(b *Bundle) {
	if !b.abridged || b.parent == nil {
		return
	}
	view, here := x.audience.View(b, viewLead), x.audience.View(b, viewLead/4)
	if here.Centre.Distance(b.view.Centre)+here.View > b.view.View || b.view.View > shownUntil*view.View {
		if _, ok := x.readBounds(view.Proto()); ok {
			b.view = view
			b.parent.Send(seam.Interest, listenMessage(&proto.Listen{Bundle: uint64(b.ID), Stay: true, View: view.Proto()}))
		}
	}
}

// abridgementOf returns nil unless a Listen asks for one.
func (x *Exchange) abridgementOf(listen *proto.Listen) *abridgement {
	if view, ok := x.readBounds(listen.GetView()); ok && listen.GetDependent() {
		return &abridgement{view: view}
	}
	return nil
}

// abridges reports whether the node takes a leaf whatever its queue, as long as it has not promised all that it has.
func (x *Exchange) abridges(link *transport.Link, listen *proto.Listen) bool {
	leaf := link.Contact().Reach == contact.Symmetric && !link.Relayed()
	return leaf && x.abridgementOf(listen) != nil && x.willing && x.links.Relaying() && x.lending.promised < float64(x.budget.Rate())
}

// abridge encodes what a leaf lacks of the members that it sees, and takes that as sent.
func (b *Bundle) abridge(now seam.Time, c *child, depth int) [][]byte {
	a, m := c.abridged, &proto.BundleBatch{Abridged: true, Members: uint32(b.size)}
	if a.shown, a.count = extended(a.shown, len(b.members)), 0; c.version == 0 {
		clear(a.shown)
	}
	for slot := range b.members {
		member, was, edge := &b.members[slot], a.shown[slot], shownFrom
		if was {
			edge = shownUntil
		}
		own := member.follower != nil && member.stream.Value().Creator == c.link.Peer()
		a.shown[slot] = own || member.follower != nil && member.follower.Within(now, a.view.Centre, edge*a.view.View, viewLead)
		switch {
		case a.shown[slot] && !was:
			first := len(m.GetEntries())
			b.appendMember(m, slot, 0)
			for _, entry := range m.GetEntries()[first:] {
				entry.Retold = member.contactStamp <= c.version
			}
		case a.shown[slot] || was && member.follower == nil:
			b.appendMember(m, slot, c.version)
		case was:
			m.Dropped = append(m.Dropped, uint32(slot))
		case member.follower == nil && member.contactStamp > c.version && c.version != 0:
			b.appendMember(m, slot, c.version) // It has come and gone, and nothing says where.
		}
		if a.shown[slot] {
			if a.count++; slices.Contains(b.silent, uint32(slot)) {
				m.Silent = append(m.Silent, uint32(slot))
			}
		}
	}
	return b.encode(m, c.version, depth)
}

// costOf is the bytes a second that a child takes.
func (b *Bundle) costOf(c *child) float64 {
	if c.abridged != nil {
		return b.rate*float64(c.abridged.count) + abridgedOverhead
	}
	return b.childCost()
}
