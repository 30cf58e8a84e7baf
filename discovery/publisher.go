package discovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/transport"
)

const publishEvery = time.Second

// A publisher keeps the node's own list.
type publisher struct {
	recent     []*contact.Contact
	own        *contact.Contact
	servers    []*contact.Contact
	changed    bool
	reviewedAt seam.Time
	flashCrowd flashCrowd
}

func (p *publisher) remember(c *contact.Contact) {
	// One that only changes its contact, or dials again, keeps its place.
	if i := slices.IndexFunc(p.recent, func(old *contact.Contact) bool { return old.Peer == c.Peer }); i >= 0 &&
		p.recent[i].Incarnation == c.Incarnation && easierToDial(p.recent[i], c) == 0 {
		p.recent[i], p.changed = c, p.changed || p.recent[i] != c
		return
	}
	p.forget(c.Peer)
	at, _ := slices.BinarySearchFunc(p.recent, c, easierToDial)
	p.recent, p.changed = slices.Insert(p.recent, at, c), true
	p.recent = p.recent[:min(len(p.recent), limits.RecentPeers)]
}

func easierToDial(a, b *contact.Contact) int {
	return cmp.Compare(dialDifficulty(a), dialDifficulty(b))
}

// dialDifficulty is lowest for the peers that a newcomer can dial even if their relays have gone.
func dialDifficulty(c *contact.Contact) int {
	switch {
	case c.Reach != contact.Open || len(c.Addrs) == 0:
		return 2
	case len(c.Relays) > 0:
		return 1
	}
	return 0
}

func (p *publisher) forget(peer ident.PeerID) {
	if i := slices.IndexFunc(p.recent, func(c *contact.Contact) bool { return c.Peer == peer }); i >= 0 {
		p.recent, p.changed = slices.Delete(p.recent, i, i+1), true
	}
}

func (p *publisher) publish(now seam.Time, node *self.Node, links *transport.Links, inUse func(seam.Time) []*contact.Contact) {
	if age := now.Sub(p.reviewedAt); p.own == node.Contact && age < publishEvery && (!p.flashCrowd.on() || age < rotateEvery) {
		return
	}
	if short := p.flashCrowd.list(now, node, links); short != nil {
		p.own, p.reviewedAt, p.changed = node.Contact, now, true
		node.Out.Push(seam.Publish{Body: short.encode()})
		return
	}
	servers := inUse(now)
	if p.reviewedAt = now; p.own == node.Contact && !p.changed && slices.Equal(servers, p.servers) {
		return
	}
	p.own, p.servers, p.changed = node.Contact, servers, false
	list := newList(node, append([]*contact.Contact{p.own}, p.recent...))
	for _, c := range servers {
		list.Servers, list.CellSize = append(list.Servers, c.Signed), node.CellSize
	}
	node.Out.Push(seam.Publish{Body: list.encode()})
}
