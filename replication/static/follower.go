package static

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A Follower shows a node the static entities that its own can see. In a world with no keeper it does nothing.
type Follower struct {
	node       *self.Node
	links      *transport.Links
	replicator *replication.Replicator
	// The operators that the game has named.
	trusted []ident.PeerID
	// Nil unless the node is a keeper. As an interface, it stays out of a program that has no operator.
	own keeping

	sources    ordered.Map[ident.PeerID, *source]
	lastNumber uint64
	floodAt    seam.Time
	sight
	cache
}

type keeping interface {
	follow(seam.Time, *transport.Link, *proto.Follow)
	ended(*transport.Link)
	flush(seam.Time)
	HasNews() bool
}

// New returns a follower that knows of no keeper.
func New(node *self.Node, links *transport.Links, replicator *replication.Replicator, trusted []ident.PeerID) *Follower {
	return &Follower{node: node, links: links, replicator: replicator, trusted: trusted}
}

// Tick follows the replicator's, which has located the entities. A node that serves stays in touch with the keepers even if
// it sees nothing, since newcomers learn of them from it.
func (f *Follower) Tick(now seam.Time, serves bool) {
	if f.sources.Len()+f.places.Len()+f.leaving.Len() == 0 {
		return
	}
	f.tendSight(now)
	for _, s := range f.sources.All() {
		f.tend(now, s, serves || f.viewpoints.Len() > 0)
	}
}

// Flush sends and shows what has become due.
func (f *Follower) Flush(now seam.Time) {
	if f.sources.Len()+len(f.noticed)+len(f.changed)+len(f.hiding) == 0 && f.own == nil {
		return
	}
	f.lookAgain(now)
	for _, s := range f.sources.All() {
		f.ask(now, s)
	}
	if f.own != nil {
		f.own.flush(now)
	}
	f.relist(now)
}

// HasNews reports whether the node's keeper waits for its operator.
func (f *Follower) HasNews() bool { return f.own != nil && f.own.HasNews() }

// Message takes a message, and reports whether it was about static entities.
func (f *Follower) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_Keepers:
		f.readKeepers(now, link, body.Keepers)
	case *proto.Message_Tiles:
		if s := f.sources.Get(link.Peer()); s != nil && s.link == link {
			f.readTiles(now, s, body.Tiles)
		}
	case *proto.Message_Follow:
		if f.own != nil {
			f.own.follow(now, link, body.Follow)
		} else if !link.Congested() {
			link.Send(keeperClass, &proto.Message{Body: &proto.Message_Tiles{Tiles: &proto.Tiles{Seen: body.Follow.GetNumber(), Closed: true}}})
		}
	default:
		return false
	}
	return true
}

// Leave follows the node's goodbye. It takes all from the game, and leaves it in the cache.
func (f *Follower) Leave(now seam.Time) {
	for _, s := range f.sources.All() {
		f.forget(s, view.OutOfRange)
	}
	f.own = nil
	for _, d := range f.leaving.All() {
		f.hiding = append(f.hiding, d)
	}
	f.relist(now)
}
