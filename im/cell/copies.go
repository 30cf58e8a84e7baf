package cell

import (
	"slices"
	"time"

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
				t.copyTo(added, c, e, e.Expires.Sub(now))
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

// copyTo gives an entry to other servers for the rest of its lease, or with none takes it back.
func (t *Tier) copyTo(servers []*contact.Contact, c *served, e *interest.Entry, rest time.Duration) {
	subscription := &proto.Subscription{Number: e.Number, Sequence: e.Sequence}
	if rest > 0 {
		subscription.Bounds, subscription.LeaseMs = e.Bounds.Proto(), uint32(rest.Milliseconds())
	}
	message := proto.Encode(&proto.Message{Body: &proto.Message_Copy{Copy: &proto.Copy{
		Cell: c.index.proto(), Contact: e.Contact.Signed, Subscription: subscription,
	}}})
	for _, server := range servers {
		if server.Peer == t.node.Peer {
			continue
		}
		// A holder that falls behind misses a copy, and gets the next renewal.
		if link := t.links.To(server); !link.Congested() {
			link.SendEncoded(seam.Interest, message)
		}
	}
}

func (t *Tier) readCopy(now seam.Time, from *contact.Contact, message *proto.Copy) {
	at, copied := readIndex(message.GetCell()), message.GetSubscription()
	subscriber, ok := t.node.Contacts.Open(message.GetContact())
	if !ok {
		t.node.Reject(from.Peer, "copy without a good contact")
		return
	}
	if copied.GetBounds() == nil {
		if c := t.served.Get(at); c != nil {
			id := interest.IDOf(subscriber, copied.GetNumber())
			t.entries -= c.table.DeleteFunc(func(e *interest.Entry) bool {
				return e.ID == id && e.Client == nil && e.Sequence <= copied.GetSequence()
			})
		}
		return
	}
	subscription, ok := t.readSubscription(at, subscriber, copied)
	if !ok {
		t.node.Reject(from.Peer, "copy out of range")
		return
	}
	c := t.cellAt(now, at)
	// A client speaks for itself: no third peer moves its entry.
	if e := c.table.Get(subscription.ID); t.node.Serving && (e == nil || e.Client == nil) {
		t.store(now, c, subscription, copied)
	}
}
