// Package cell is the base tier of interest management. It is an engine part, not public API. It may import package interest
// and the layers below that, and no other tier.
//
// Space is cut into cubes, and the serving peer closest to a cube's key in the DHT is its server. A
// subscription is leased in every cell that it touches, and is told of the others that it meets
// there. The next two servers hold copies, so a newcomer who finds the first dead loses nothing.
package cell

import (
	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A Tier is a node's two roles in the cells: subscriber and server.
type Tier struct {
	node    *self.Node
	links   *transport.Links
	overlay *overlay.Overlay
	post    interest.Post

	subscriptions ordered.Map[uint64, *subscription]

	served ordered.Map[index, *served]
	// The last tick in which the node did not serve.
	idleAt seam.Time
	// Those with a newcomer to announce, which waits for the rest of its packet, since that may bring a newer contact.
	arrivals  []*served
	capacity  capacity
	queries   queryCount
	budget    interest.Budget
	allowance *interest.Allowance
}

// New returns a tier with no subscriptions.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, post interest.Post, allowance *interest.Allowance) *Tier {
	return &Tier{node: node, links: links, overlay: servers, post: post, allowance: allowance}
}

// Tick runs the timers of both roles.
func (t *Tier) Tick(now seam.Time) {
	if !t.node.Serving {
		t.idleAt = now
	}
	t.Pursue(now)
	for _, c := range t.served.All() {
		t.tend(now, c)
	}
	t.capacity.recount(t.served.All())
}

// Pursue sends whatever the subscriptions need, and announces newcomers. It is worth calling after one, or the overlay's news.
func (t *Tier) Pursue(now seam.Time) {
	for _, c := range t.arrivals {
		t.pushNews(now, c)
	}
	t.arrivals = nil
	for _, s := range t.subscriptions.All() {
		for _, p := range s.places {
			t.pursue(now, s, p)
		}
	}
}

// Message takes a message about a cell.
func (t *Tier) Message(now seam.Time, from *contact.Contact, cell *proto.Cell, message *proto.Message) {
	switch at := readIndex(cell); body := message.GetBody().(type) {
	case *proto.Message_Subscribe:
		t.readSubscribe(now, from, at, body.Subscribe)
	case *proto.Message_Unsubscribe:
		t.readUnsubscribe(now, from, at, body.Unsubscribe)
	case *proto.Message_Copy:
		t.readCopy(now, from, at, body.Copy)
	case *proto.Message_Query:
		t.readQuery(now, from, at, body.Query)
	case *proto.Message_Report:
		t.readReport(now, from, at, body.Report)
	}
}

// Ended takes the end of a link.
func (t *Tier) Ended(link *transport.Link, why transport.Ending) {
	t.serverLost(link.Peer())
	t.subscriberLost(link.Peer(), why == transport.Left)
}
