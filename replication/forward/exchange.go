// Package forward carries the entities of a crowd to all who see them, with no link for each pair. It is an
// engine part, not public API. It may import log, im/interest and the layers below that, and knows its node only as an Audience.
//
// A bundle is up to a few hundred entities that are near each other, its members. Their owners publish signed batches of their logs,
// and their poses, to one peer, its forwarder, which issues a signed version of all that is new at a steady beat. Whoever
// listens to a bundle holds the whole of it, and so can pass it on: versions spread down a tree that listeners build from
// the links they have anyway. A listener says which version it has and is sent the difference. That one
// mechanism serves a newcomer, a change of source and a link that has fallen behind.
//
// So a listener's downstream grows with the crowd, even if it sees only some members. Anyone may listen, and so learn the members'
// properties, events and contacts.
//
// Owners sign their records and the forwarder each version, and a listener checks both before it shows or passes on anything. A
// forwarder can falsify a pose, hold up or withhold records, and drop a member. A listener can delay a version, or leave out an
// earlier record. Neither can alter or invent a record, and a receiver asks the owner for any event that the numbers show missing.
package forward

import (
	"iter"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/priority"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Which bundles are needed, and what can be lent, is worked out this often.
const reviewEvery = 500 * time.Millisecond

// An Audience is the node's own interest in bundles.
type Audience interface {
	// Remoteness says how far a bundle's bounds are from being needed. At 1 or less they are.
	Remoteness(b *Bundle) float64
	// Distance is from the nearest of the node's entities to the middle of a bundle.
	Distance(b *Bundle) float64
	// View holds all that the node's entities can see of a bundle's scene for some time to come.
	View(b *Bundle, lead time.Duration) interest.Bounds
	// Follow takes a member whose snapshot comes next.
	Follow(b *Bundle, slot int) Follower
	// Companions yields the open links to the node's neighbours, and whether each is in a crowd itself.
	Companions() iter.Seq2[*transport.Link, bool]
	// Dismissed says that a forwarder will not carry one of the node's entities. Its link is nil if that is this node.
	Dismissed(now seam.Time, link *transport.Link, id ID, handle uint32)
	// Playing reports whether the node has entities of its own.
	Playing() bool
}

// A Follower takes the news of one member, in order.
type Follower interface {
	// Batch takes one that is valid and well signed. If the whole bundle has only now come, it may be of any age.
	Batch(now seam.Time, batch *proto.Batch, at seam.Time, whole bool)
	Posed(now seam.Time, packed []byte, at seam.Time)
	// Within reports whether any of the member is within some distance of a place, or could be after some time.
	Within(now seam.Time, centre geom.Vec, distance float64, lead time.Duration) bool
	// Doubt says that the member has fallen silent or the bundle has stalled, or that this is over.
	Doubt()
	// Gone is the last call. Unless the node has no more need of the bundle, the owner may be alive and looking for another.
	Gone(now seam.Time, unneeded bool)
}

// An Exchange is all the bundles that one node knows of.
type Exchange struct {
	node             *self.Node
	links            *transport.Links
	budget           *priority.Budget
	audience         Audience
	willing, leaving bool

	bundles     ordered.Map[ID, *Bundle]
	treeLinks   ordered.Map[*transport.Link, *treeLink]
	spareChange *change
	// Those that have a new provider.
	toSeek []*Bundle
	// Some child has come to lack something, and some waits for its turn.
	due, behind bool
	bytes       int
	forwarded   int
	lending     lending

	reviewedAt, browsedAt, servedAt, rankedAt seam.Time
	// When a far child is next due. Zero: none waits.
	farDueAt seam.Time
	browses  int
	hurried  bool
	// The relay that last had no room for the node, and until when it is left alone.
	fullRelay *transport.Link
	fullUntil seam.Time
	// The browses in a row that have been hurried.
	hurries int
	// The requests for bundles that have been made lately.
	requests meter.Bucket
}

// A treeLink is a link that carries batches, in either direction.
type treeLink struct {
	parentOf, childOf int
	dependent         bool
}

// New returns an exchange that knows of no bundle. Only a node that is willing forwards, or passes on.
func New(node *self.Node, links *transport.Links, budget *priority.Budget, audience Audience, willing bool) *Exchange {
	return &Exchange{node: node, links: links, budget: budget, audience: audience, willing: willing}
}

// Listened yields the bundles that the node has, or has asked for.
func (x *Exchange) Listened() iter.Seq[*Bundle] {
	return func(yield func(*Bundle) bool) {
		for _, b := range x.bundles.All() {
			if b.listening && !yield(b) {
				return
			}
		}
	}
}

// Known reports whether the node has heard of any bundle.
func (x *Exchange) Known() bool { return x.bundles.Len() > 0 }

// Filling reports whether a bundle that is needed has yet to arrive.
func (x *Exchange) Filling() bool {
	for b := range x.Listened() {
		if b.version == 0 {
			return true
		}
	}
	return false
}

// Awaited counts the members of those.
func (x *Exchange) Awaited() (members int) {
	for b := range x.Listened() {
		if b.version == 0 {
			members += b.offeredSize
		}
	}
	return members
}

// Lateness is how long the bundles' members take to reach the node, on average.
func (x *Exchange) Lateness(now seam.Time) time.Duration {
	var sum time.Duration
	members := 0
	for b := range x.Listened() {
		sum, members = sum+time.Duration(b.size)*(max(b.heardAt, now.Add(-idleBeat)).Sub(b.issuedAt)), members+b.size
	}
	return sum / time.Duration(max(members, 1))
}

// Tick runs the timers.
func (x *Exchange) Tick(now seam.Time) {
	if x.bundles.Len() == 0 {
		return
	}
	review := now.Sub(x.reviewedAt) >= reviewEvery
	if review {
		x.reviewLending(now)
	}
	for _, b := range x.bundles.All() {
		if b.root != nil && !x.issueIfDue(now, b) || b.root == nil && !x.listen(now, b, review) {
			x.forget(now, b, false)
			continue
		}
		if b.pruneAt != 0 && now >= b.pruneAt {
			x.prune(now, b)
		}
	}
	x.due = x.due || x.farDueAt != 0 && now >= x.farDueAt
	x.rank(now)
	x.browse(now)
}

// Busy reports whether Flush has anything to do.
func (x *Exchange) Busy() bool { return x.due || len(x.toSeek) > 0 }

// Flush passes on what has come, and acts on new providers.
func (x *Exchange) Flush(now seam.Time) {
	if x.due || x.behind && now.Sub(x.servedAt) >= servedAhead/4 {
		x.servedAt = now
		x.serve(now)
	} else if x.behind {
		x.budget.Retry(now)
	}
	for _, b := range x.toSeek {
		x.seek(now, b)
	}
	clear(x.toSeek)
	x.toSeek = x.toSeek[:0]
}

// Message takes a message, and reports whether it was about bundles.
func (x *Exchange) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	var err error
	switch body := message.GetBody().(type) {
	case *proto.Message_BundleBatch:
		err = x.readBatch(now, link, body.BundleBatch)
	case *proto.Message_Browse:
		err = x.readBrowse(now, link, body.Browse)
	case *proto.Message_Offers:
		err = x.readOffers(now, link, body.Offers)
	case *proto.Message_Listen:
		x.readListen(now, link, body.Listen)
	case *proto.Message_Dismiss:
		if body.Dismiss.GetHandle() != 0 {
			x.audience.Dismissed(now, link, ID(body.Dismiss.GetBundle()), body.Dismiss.GetHandle())
		} else {
			x.readDismiss(now, link, body.Dismiss)
		}
	case *proto.Message_Publish:
		err = x.Published(now, link, body.Publish)
	default:
		return false
	}
	if err != nil {
		x.node.Reject(link.Peer(), err.Error())
	}
	return true
}

// Described asks each new link for providers while some bundle lacks a source.
func (x *Exchange) Described(now seam.Time, link *transport.Link) {
	if link.OpenedAt() == now && x.Filling() {
		x.Browse(link)
	}
}

// SetWilling says whether the node forwards from now on. One that does not turns its listeners away.
func (x *Exchange) SetWilling(willing bool) { x.willing = willing }

// Ended takes the end of a link.
func (x *Exchange) Ended(now seam.Time, link *transport.Link) {
	for _, b := range x.bundles.All() {
		x.dropChild(b, link)
		x.dropSource(b, link)
		b.forgetProvider(link.Peer())
		if b.root != nil {
			x.releaseAll(now, b, link)
		}
	}
}

// Leave sends what the node holds as a forwarder, before it says goodbye.
func (x *Exchange) Leave(now seam.Time) {
	for _, b := range x.bundles.All() {
		if b.root != nil && b.version != 0 {
			x.issue(now, b)
		}
	}
	x.leaving = true
	x.serve(now)
}

// forget ends all that the node has of a bundle.
func (x *Exchange) forget(now seam.Time, b *Bundle, unneeded bool) {
	if b.version != 0 && !b.ended {
		x.node.Log.Debug("bundle lost", "bundle", b.ID)
	}
	if b.ended {
		x.serve(now) // Its children have yet to hear that.
	}
	x.stopListening(now, b, unneeded)
	if b.root != nil {
		x.forwarded--
	}
	x.bundles.Delete(b.ID)
}

func (x *Exchange) relate(link *transport.Link, parentOf, childOf int) {
	k := x.treeLinks.Get(link)
	if k == nil {
		k = &treeLink{}
		x.treeLinks.Set(link, k)
		link.Keep()
	}
	k.parentOf, k.childOf = k.parentOf+parentOf, k.childOf+childOf
	if k.parentOf+k.childOf == 0 {
		x.treeLinks.Delete(link)
		link.Release()
	}
}

func (x *Exchange) readBounds(m *proto.Bounds) (interest.Bounds, bool) {
	return interest.ReadBounds(m, x.node.CellSize)
}

// own reports whether a peer is this node.
func (x *Exchange) own(peer ident.PeerID) bool { return peer == x.node.Peer }

// Flowing reports whether a bundle has moved on within some time.
func (x *Exchange) Flowing(now seam.Time, id ID, within time.Duration) bool {
	b := x.bundles.Get(id)
	return b != nil && b.version != 0 && b.Silence(now) < within
}
