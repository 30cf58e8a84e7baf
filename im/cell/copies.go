package cell

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// Servers often come several at once, as when a world fills up. Copies go to the new ones after a random
// share of this time, and so to those that have stayed the closest, and not for all cells together.
const regroupingTime = 700 * time.Millisecond

// followServers gives copies to a cell's new servers. Any server copies its own clients to the others, so
// subscribers that disagree on which is the closest still meet.
func (t *Tier) followServers(now seam.Time, c *served) {
	t.overlay.Confirm(now, c.key)
	servers := t.overlay.Servers(now, c.key)
	switch {
	case slices.Equal(servers, c.holders):
		c.regroupAt = 0
	case c.regroupAt == 0:
		c.regroupAt = now.Add(time.Duration(t.node.Random.Int64N(int64(regroupingTime))))
	case now >= c.regroupAt:
		added := slices.DeleteFunc(slices.Clone(servers), func(s *contact.Contact) bool { return contact.Among(c.holders, s.Peer) })
		c.holders, c.regroupAt = servers, 0
		for _, e := range c.table.Entries() {
			if e.Client != nil && !c.passing(now, e) {
				e.CopiedAt = cmp.Or(e.CopiedAt, now)
				t.copyTo(now, added, c, e)
			}
		}
		if len(servers) > 0 && !contact.Among(servers, t.node.Peer) {
			t.redirect(now, c, servers)
		}
	}
}

// awaitsCopies reports whether the node has been a server too briefly to know that a cell has no other subscribers. Its former
// server must first hear of the node.
func (t *Tier) awaitsCopies(now seam.Time, c *served, servers []*contact.Contact) bool {
	return !c.copied && len(servers) > 1 && t.idleAt != 0 && now.Sub(t.idleAt) < 2*regroupingTime
}

// redirect tells a cell's clients that others serve it now.
func (t *Tier) redirect(now seam.Time, c *served, servers []*contact.Contact) {
	for _, e := range c.table.Entries() {
		if e.Client != nil {
			reports := c.table.Reports(now, e)
			reports[0].Servers = t.overlay.Hints(now, servers)
			interest.SendReports(t.post, e.Contact, c.index.place(), reports...)
		}
	}
}

// sendCopies passes on what clients have changed. Most cells of a wide view are only looked into, and a
// fail-over can do with where such an outsider lately was, so it is copied only at every other renewal.
func (t *Tier) sendCopies(now seam.Time, c *served) {
	for _, e := range c.uncopied {
		if e.Client != nil && !c.passing(now, e) && (!e.Outsider || e.CopiedAt == 0 || now.Sub(e.CopiedAt) >= interest.RenewEvery*3/2) {
			e.CopiedAt = now
			t.copyTo(now, c.holders, c, e)
		}
	}
	c.uncopied = nil
}

// passing reports whether an entry is a newcomer to a crowd, and so gone again in a moment. One that stays is copied when it renews.
func (c *served) passing(now seam.Time, e *interest.Entry) bool {
	return e.CopiedAt == 0 && c.table.Overloaded(now) && e.Age(now) < interest.RenewEvery/2
}

// copyTo skips a server that has fallen behind, which gets the next renewal.
func (t *Tier) copyTo(now seam.Time, servers []*contact.Contact, c *served, e *interest.Entry) {
	for _, server := range servers {
		if server.Peer != t.node.Peer && !t.links.To(server).Congested() {
			t.post(server, interest.CopyOf(now, e, c.index.place()))
		}
	}
}

func (t *Tier) uncopy(c *served, e *interest.Entry) {
	for _, server := range c.holders {
		if server.Peer != t.node.Peer && e.CopiedAt != 0 {
			t.post(server, interest.RemovalOf(e, c.index.place()))
		}
	}
}

func (t *Tier) readCopy(now seam.Time, from *contact.Contact, at index, message *proto.Copy) {
	full := !t.capacity.isLeftFor(from.Peer)
	if !t.node.Serving || full && t.served.Get(at) == nil {
		return
	}
	c := t.cellAt(now, at)
	rules := interest.CopyRules{
		Locate: func(b interest.Bounds) (bool, bool) { return t.belongs(at, b), t.looksIn(at, b) },
		Trusts: func(peer ident.PeerID) bool { return contact.Among(t.overlay.Servers(now, c.key), peer) },
		Full:   full,
	}
	if c.table.TakeCopy(now, t.node, from, message, rules) {
		c.copied = true
		t.stored(c, from.Peer)
		t.introduceServers(now, c, from)
	}
}

// introduceServers tells the sender of a copy of a closer server. Two that have started together may know only this node.
func (t *Tier) introduceServers(now seam.Time, c *served, sender *contact.Contact) {
	closest := t.overlay.Servers(now, c.key)[0].Peer
	if closest != sender.Peer && closest != t.node.Peer && now >= c.introduceAt && t.overlay.Live(now, closest) {
		c.introduceAt = now.Add(interest.RenewEvery / 2)
		t.overlay.Tell(now, t.links.To(sender), c.key)
	}
}
