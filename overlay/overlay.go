// Package overlay knows who serves a key, and keeps the directory of peers and the boards. It is an engine part, not public
// API. It may import transport and the layers below that.
//
// A DHT lookup takes as long as a dozen round trips and costs as much as hundreds of updates, so no
// player waits for one. Answers come from a roster of the serving peers that this node has heard
// of. Hints from other peers improve the roster at once, and lookups confirm it in the background.
package overlay

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Holders is how many servers hold a key: the closest, and two copies.
const Holders = 3

// An Overlay is one node's knowledge of the world's servers.
type Overlay struct {
	node     *self.Node
	links    *transport.Links
	position ident.Position

	roster ordered.Map[ident.PeerID, *server]
	// Counts the changes that may alter an answer.
	version uint64
	answers ordered.Map[ident.Key, *answer]
	// The peer that let this node in, which is asked for hints when nobody better is known.
	entry ident.PeerID

	// Until when a seed's list stands in for hints.
	seedListUntil seam.Time

	// The peers that wait for a verdict on their part in the DHT.
	vetting ordered.Map[ident.PeerID, bool]

	lookups    lookups
	serverRole serverRole
	sweptAt    seam.Time
}

// New returns an overlay that knows no server. One that is not willing never serves.
func New(node *self.Node, links *transport.Links, willing bool) *Overlay {
	return &Overlay{node: node, links: links, position: node.Peer.Position(), version: 1, serverRole: serverRole{willing: willing}}
}

// Tick runs the overlay's timers. Reachable says whether a dial-back has succeeded.
func (o *Overlay) Tick(now seam.Time, reachable bool) {
	o.reviewRole(now, reachable)
	o.startLookups()
	if now.Sub(o.sweptAt) >= sweepEvery {
		o.sweptAt = now
		o.forgetAnswers(now)
		o.forgetTheDead(now)
	}
}

// Message takes a message, and reports whether it was the overlay's.
func (o *Overlay) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_Locate:
		o.answerLocate(now, link, body.Locate)
	case *proto.Message_Located:
		o.readLocated(now, link, body.Located)
	case *proto.Message_Delegate:
		o.readDelegate(link)
	case *proto.Message_CheckIn:
		o.readCheckIn(now, link)
	default:
		return false
	}
	return true
}
