// Package bounded is the middle tier of interest management. It is an engine part, not public API. It may import package
// interest and the layers below that, and no other tier.
//
// A region is a sphere with a manager. Its members subscribe with the manager, and the region alone is
// entered in the cells, which saves their inserts and the copies of those. An outsider that the cells
// introduce to a region subscribes with it too, as a guest. Regions that overlap copy their members to
// each other. Whatever goes wrong with a region, its members go back to the cells.
package bounded

import (
	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Cells is where regions are entered.
type Cells interface {
	Renew(now seam.Time, number uint64)
	Answered(number uint64) bool
	Overloaded(now seam.Time, number uint64) bool
	Subscribe(now seam.Time, s *interest.Subscription)
	Unsubscribe(number uint64)
	Settled(number uint64) bool
}

// A Tier is a node's two roles in regions: subscriber and manager.
type Tier struct {
	node  *self.Node
	links *transport.Links
	cells Cells
	post  interest.Post
	// Whether the node is willing to manage a region.
	willing bool

	clients   ordered.Map[uint64, *client]
	regions   ordered.Map[uint64, *region]
	budget    interest.Budget
	allowance *interest.Allowance
}

// New returns a tier with no regions.
func New(node *self.Node, links *transport.Links, cells Cells, post interest.Post, allowance *interest.Allowance, willing bool) *Tier {
	return &Tier{node: node, links: links, cells: cells, post: post, allowance: allowance, willing: willing}
}

// SetWilling says whether the node manages regions from now on. One that does not hands over those that it has.
func (t *Tier) SetWilling(willing bool) { t.willing = willing }

// able is false where a relay would have to carry the region's traffic.
func (t *Tier) able() bool {
	return t.willing && !t.node.Tunnelled && t.node.Contact.Reach != contact.Symmetric
}

// Tick runs the timers of both roles.
func (t *Tier) Tick(now seam.Time) {
	t.Pursue(now)
	for _, r := range t.regions.All() {
		t.tend(now, r)
	}
}

// Pursue sends whatever the subscriptions need.
func (t *Tier) Pursue(now seam.Time) {
	for _, c := range t.clients.All() {
		t.pursue(now, c)
	}
}

// Message takes a message about a region: one of this node's, or for a report the sender's.
func (t *Tier) Message(now seam.Time, from *contact.Contact, number uint64, message *proto.Message) {
	switch r := t.regions.Get(number); body := message.GetBody().(type) {
	case *proto.Message_Report:
		t.readReport(now, from, number, body.Report)
	case *proto.Message_Subscribe:
		t.readSubscribe(now, from, r, body.Subscribe)
	case *proto.Message_Border:
		t.readBorder(now, from, r, body.Border)
	case *proto.Message_Query:
		t.readQuery(now, from, r, body.Query)
	case *proto.Message_Unsubscribe:
		if r != nil {
			t.readUnsubscribe(from, r, body.Unsubscribe)
		}
	case *proto.Message_Copy:
		if r != nil {
			t.readCopy(now, from, r, body.Copy)
		}
	}
}

// Readdress takes a subscriber's new contact.
func (t *Tier) Readdress(now seam.Time, to *contact.Contact) {
	for _, r := range t.regions.All() {
		r.table.Readdress(now, to)
	}
}

// Ended takes the end of a link.
func (t *Tier) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	t.managerLost(now, link.Peer(), why)
	for _, r := range t.regions.All() {
		r.peerLost(now, link.Peer(), why)
	}
}

// Leave hands the node's regions over, before it says goodbye.
func (t *Tier) Leave(now seam.Time) {
	for _, r := range t.regions.All() {
		r.peerLost(now, t.node.Peer, transport.Left)
		t.handOver(now, r)
		t.dissolve(now, r)
	}
}
