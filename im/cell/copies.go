package cell

import (
	"slices"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/limits"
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
				t.copyTo(added, interest.CopyOf(now, e, c.index.place(), true))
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
				reports := c.table.Reports(now, e)
				reports[0].Servers = hints
				interest.SendReports(t.post, e.Contact, c.index.place(), reports...)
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
		withContact := e.CopiedAt == 0 || now.Sub(e.CopiedAt) >= interest.RenewEvery
		if withContact {
			e.CopiedAt = now
		} else if e.Outsider {
			continue // Most cells of a wide view are such, and a fail-over can do with where it lately was.
		}
		t.copyTo(c.holders, interest.CopyOf(now, e, c.index.place(), withContact))
	}
	c.uncopied = nil
}

func (t *Tier) copyTo(servers []*contact.Contact, message *proto.Message) {
	for _, server := range servers {
		if server.Peer != t.node.Peer && !t.links.To(server).Congested() {
			t.post(server, message)
		}
	}
}

func (t *Tier) readCopy(now seam.Time, from *contact.Contact, at index, message *proto.Copy) {
	if !t.node.Serving || t.entries >= limits.ServedEntries {
		return
	}
	c := t.cellAt(now, at)
	if c.table.TakeCopy(now, t.node, from, message, func(b interest.Bounds) (bool, bool) { return t.belongs(at, b), t.looksIn(at, b) }) {
		t.stored(c)
	}
}
