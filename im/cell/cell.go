// Package cell is the base tier of interest management. It is an engine part, not public API.
//
// Space is cut into cubes, and the serving peer closest to a cube's key in the DHT is its server. A
// subscription is leased in every cell that it touches, and is told of the others that it meets
// there. The next two servers hold copies, so a newcomer who finds the first dead loses nothing.
package cell

import (
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/self"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A lease outlasts a missed renewal and a fail-over.
	lease      = 24 * time.Second
	renewEvery = 8 * time.Second
)

// A Tier is a node's two roles in the cells: subscriber and server.
type Tier struct {
	node    *self.Node
	links   *transport.Links
	overlay *overlay.Overlay
	sink    interest.Sink

	subscriptions ordered.Map[uint64, *subscription]
	sequence      uint64

	served  ordered.Map[index, *served]
	entries int
	queries queryCount

	// Messages between the node's own two roles, which wait so that neither is entered twice.
	toSelf []*proto.Message
}

// New returns a tier that tells sink of the introductions that it gets.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, sink interest.Sink) *Tier {
	return &Tier{node: node, links: links, overlay: servers, sink: sink}
}

// Tick runs the timers of both roles.
func (t *Tier) Tick(now seam.Time) {
	t.Pursue(now)
	for _, c := range t.served.All() {
		t.tend(now, c)
	}
	t.deliverToSelf(now)
}

// Pursue sends whatever the subscriptions need. It is worth calling when the overlay has news.
func (t *Tier) Pursue(now seam.Time) {
	for _, s := range t.subscriptions.All() {
		for _, p := range s.places {
			t.pursue(now, s, p)
		}
	}
	t.deliverToSelf(now)
}

// Message takes a message, and reports whether it was the tier's.
func (t *Tier) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	ours := t.dispatch(now, link.Contact(), message)
	t.deliverToSelf(now)
	return ours
}

// Ended takes the end of a link.
func (t *Tier) Ended(link *transport.Link, why transport.Ending) {
	t.serverLost(link.Peer())
	t.subscriberLost(link.Peer(), why == transport.Left)
}

func (t *Tier) dispatch(now seam.Time, from *contact.Contact, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_Subscribe:
		t.readSubscribe(now, from, body.Subscribe)
	case *proto.Message_Unsubscribe:
		t.readUnsubscribe(from, body.Unsubscribe)
	case *proto.Message_Copy:
		t.readCopy(now, from, body.Copy)
	case *proto.Message_Report:
		t.readReport(now, from, body.Report)
	default:
		return false
	}
	return true
}

func (t *Tier) send(to *contact.Contact, message *proto.Message) {
	if to.Peer == t.node.Peer {
		t.toSelf = append(t.toSelf, message)
		return
	}
	t.links.To(to).Send(seam.Interest, message)
}

func (t *Tier) deliverToSelf(now seam.Time) {
	for len(t.toSelf) > 0 {
		message := t.toSelf[0]
		t.toSelf = t.toSelf[1:]
		t.dispatch(now, t.node.Contact, message)
	}
}
