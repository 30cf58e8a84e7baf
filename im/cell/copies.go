package cell

import (
	"slices"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// followServers acts on a change in who should hold a cell. New servers get copies, and clients are
// redirected to a closer one. Any server copies its own clients to the others, so subscribers that
// disagree on which is the closest still meet.
func (t *Tier) followServers(now seam.Time, c *served) {
	t.overlay.Confirm(now, c.key)
	servers := t.overlay.Servers(now, c.key)
	if !slices.Equal(servers, c.holders) {
		added := slices.DeleteFunc(slices.Clone(servers), func(s *contact.Contact) bool { return contact.Among(c.holders, s.Peer) })
		c.holders = servers
		for _, e := range c.table.Entries() {
			if e.Client != nil {
				t.copyTo(added, c, copyOf(now, e, true))
			}
		}
	}
	switch {
	case len(servers) == 0 || servers[0].Peer == t.node.Peer:
		c.redirected = ident.PeerID{}
	// Waiting to hear from it spares every client a dial to a stale hint.
	case servers[0].Peer != c.redirected && t.overlay.Live(now, servers[0].Peer):
		c.redirected = servers[0].Peer
		hints := t.overlay.Hints(now, servers)
		for _, e := range c.table.Entries() {
			if e.Client != nil {
				t.report(c, e, &proto.Report{Number: e.Number, Servers: hints})
			}
		}
	}
}

// sendCopies passes on what clients have changed. A holder that has missed an entry gets its contact
// again with the next renewal.
func (t *Tier) sendCopies(now seam.Time, c *served) {
	for _, e := range c.uncopied {
		if e.Client == nil {
			continue
		}
		inFull := e.Client.CopiedAt == 0 || now.Sub(e.Client.CopiedAt) >= renewEvery
		if inFull {
			e.Client.CopiedAt = now
		}
		t.copyTo(c.holders, c, copyOf(now, e, inFull))
	}
	c.uncopied = nil
}

func copyOf(now seam.Time, e *interest.Entry, inFull bool) *proto.Copy {
	message := &proto.Copy{Subscriber: &proto.Copy_Id{Id: uint64(e.ID)}, Subscription: &proto.Subscription{
		Number: e.Number, Sequence: e.Sequence, Bounds: e.Bounds.Proto(), LeaseMs: uint32(max(e.Expires.Sub(now), 0).Milliseconds()),
	}}
	if inFull {
		message.Subscriber = &proto.Copy_Contact{Contact: e.Contact.Signed}
	}
	return message
}

func (t *Tier) copyTo(servers []*contact.Contact, c *served, message *proto.Copy) {
	message.Cell = c.index.proto()
	encoded := proto.Encode(&proto.Message{Body: &proto.Message_Copy{Copy: message}})
	for _, server := range servers {
		if server.Peer == t.node.Peer {
			continue
		}
		if link := t.links.To(server); !link.Congested() {
			link.SendEncoded(seam.Interest, encoded)
		}
	}
}

func (t *Tier) readCopy(now seam.Time, from *contact.Contact, message *proto.Copy) {
	c, copied := t.cellAt(now, readIndex(message.GetCell())), message.GetSubscription()
	id := interest.ID(message.GetId())
	var subscriber *contact.Contact
	if signed := message.GetContact(); signed != nil {
		var ok bool
		if subscriber, ok = t.node.Contacts.Open(signed); !ok {
			t.node.Reject(from.Peer, "copy without a good contact")
			return
		}
		id = interest.IDOf(subscriber, copied.GetNumber())
	}
	held := c.table.Get(id)
	switch {
	// A client speaks for itself: no third peer moves or removes its entry.
	case !t.node.Serving, held == nil && subscriber == nil, held != nil && (held.Client != nil || held.Sequence > copied.GetSequence()):
		return
	case copied.GetBounds() == nil:
		t.entries -= c.table.DeleteFunc(func(e *interest.Entry) bool { return e == held })
		return
	case subscriber == nil:
		subscriber = held.Contact
	}
	if subscription, ok := t.readSubscription(c.index, subscriber, copied); ok && subscription.ID == id {
		t.store(now, c, subscription, copied)
	} else {
		t.node.Reject(from.Peer, "copy out of range")
	}
}
