package discovery

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/self"
)

// listFormat changes only if an older node could no longer read the list.
const listFormat = 1

const publishEvery = time.Second

// A peerList is what a node tells over HTTP. A copy of it on any web server works as a seed too.
type peerList struct {
	Format int    `json:"format"`
	World  string `json:"world"`
	// Signed contacts: the publisher's, then those of its recent peers, newest first.
	Peers [][]byte `json:"peers"`
	// In a world with few enough cells in use, all their servers, and the size of a cell. A newcomer can
	// then subscribe while its hello with the seed is still under way.
	Servers  [][]byte `json:"servers,omitempty"`
	CellSize float64  `json:"cell_size,omitempty"`
}

// brief passes on the servers in a list that a seed has just written.
func (d *Discovery) brief(now seam.Time, body []byte) {
	var list peerList
	if json.Unmarshal(body, &list) != nil || d.joined || len(list.Servers) == 0 || len(list.Servers) > limits.ListedServers ||
		!geom.Between(list.CellSize, limits.MinCellSize, limits.MaxCellSize) || d.node.CellSize != 0 && d.node.CellSize != list.CellSize {
		return
	}
	var servers []*contact.Contact
	for _, signed := range list.Servers {
		if server, ok := d.node.Contacts.Open(signed); ok {
			servers = append(servers, server)
		}
	}
	d.node.CellSize = list.CellSize
	d.listener.Briefed(now, servers)
}

// readList returns the contacts in a seed's list, but for this node's.
func readList(node *self.Node, body []byte) ([]*contact.Contact, error) {
	var list peerList
	// The format is read even if the other fields of a later one have types that do not fit.
	err := json.Unmarshal(body, &list)
	if list.Format != 0 && list.Format != listFormat {
		return nil, fmt.Errorf("%w: its peer list has format %d, and this node reads %d", failure.ErrVersion, list.Format, listFormat)
	}
	if err != nil || list.Format == 0 {
		return nil, fmt.Errorf("%w: its answer is not a Throng peer list", failure.ErrUnreachable)
	}
	if list.World != node.WorldName {
		return nil, fmt.Errorf("%w: it is in world %.*q, not %q", failure.ErrWorld, limits.Name, list.World, node.WorldName)
	}
	var contacts []*contact.Contact
	for _, signed := range list.Peers[:min(len(list.Peers), limits.ListedPeers)] {
		if listed, ok := node.Contacts.Open(signed); ok && listed.Peer != node.Peer {
			contacts = append(contacts, listed)
		}
	}
	if len(contacts) == 0 {
		return nil, fmt.Errorf("%w: its peer list names no other peer", failure.ErrUnreachable)
	}
	return contacts, nil
}

// A publisher keeps the node's own list.
type publisher struct {
	recent     []*contact.Contact
	own        *contact.Contact
	servers    []*contact.Contact
	changed    bool
	reviewedAt seam.Time
}

func (p *publisher) remember(c *contact.Contact) {
	p.forget(c.Peer)
	p.recent, p.changed = slices.Insert(p.recent[:min(len(p.recent), limits.RecentPeers-1)], 0, c), true
}

func (p *publisher) forget(peer ident.PeerID) {
	if i := slices.IndexFunc(p.recent, func(c *contact.Contact) bool { return c.Peer == peer }); i >= 0 {
		p.recent, p.changed = slices.Delete(p.recent, i, i+1), true
	}
}

func (p *publisher) publish(now seam.Time, node *self.Node, inUse func(seam.Time) []*contact.Contact) {
	if p.own == node.Contact && now.Sub(p.reviewedAt) < publishEvery {
		return
	}
	servers := inUse(now)
	if p.reviewedAt = now; p.own == node.Contact && !p.changed && slices.Equal(servers, p.servers) {
		return
	}
	p.own, p.servers, p.changed = node.Contact, servers, false
	list := peerList{Format: listFormat, World: node.WorldName, Peers: [][]byte{p.own.Signed}}
	for _, c := range p.recent {
		list.Peers = append(list.Peers, c.Signed)
	}
	for _, c := range servers {
		list.Servers, list.CellSize = append(list.Servers, c.Signed), node.CellSize
	}
	body, _ := json.Marshal(list) // Numbers, text and bytes cannot fail.
	node.Out.Push(seam.Publish{Body: body})
}
