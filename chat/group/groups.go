// Package group spreads what a member says to all others. It is an engine part, not public API. It may import talk, overlay,
// transport and the layers below those.
//
// The members stand on a ring, and each has links to the nearest and to a few at every distance. A broadcast travels with
// the arc that its receiver is to cover, which that one splits among those it knows there. So no tree is kept, and
// nobody sends more than a few copies. What a dead member has swallowed is found by gossip, and fetched.
//
// A broadcast is signed, so no member can speak for another. One that withholds it or lies about its age only delays it, as long
// as an honest member gives it within doubtPatience.
package group

import (
	"fmt"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Groups is those that one node is in.
type Groups struct {
	node  *self.Node
	links *transport.Links
	board *overlay.Board
	slow  bool
	tell  talk.Tell
	byTag ordered.Map[uint64, *Group]
	// Of the groups that the node has last left.
	former ordered.Map[ident.Key, speech]
}

// New returns a node's groups, of which there are none yet.
func New(node *self.Node, links *transport.Links, board *overlay.Board, slow bool, tell talk.Tell) *Groups {
	return &Groups{node: node, links: links, board: board, slow: slow, tell: tell}
}

// Join returns the group of a name and a secret, which the node may be in already. An open group's secret is empty.
func (gs *Groups) Join(now seam.Time, name string, secret []byte) (*Group, error) {
	keys, err := deriveKeys(gs.node.World, name, secret)
	if err != nil {
		return nil, err
	}
	for _, g := range gs.byTag.All() {
		if g.keys.id == keys.id {
			return g, nil
		} else if g.Name == name {
			return nil, fmt.Errorf("%w: the node is in a group %q with another secret; leave that first", failure.ErrInvalid, name)
		}
	}
	if gs.byTag.Len() >= limits.Groups {
		return nil, fmt.Errorf("%w: the node is in %d groups already", failure.ErrTooLarge, limits.Groups)
	}
	g := newGroup(now, gs, name, keys)
	gs.byTag.Set(keys.tag(), g)
	return g, nil
}

// Slept takes a time that the node's clock has not counted. Other members do count it in each broadcast's age, so without this,
// broadcasts that the node is owed would seem older than its membership.
func (gs *Groups) Slept(length time.Duration) {
	for _, g := range gs.byTag.All() {
		g.joinedAt = g.joinedAt.Add(-min(length, talk.Longest))
	}
}

// Tick runs the timers.
func (gs *Groups) Tick(now seam.Time) {
	for _, g := range gs.byTag.All() {
		g.tendTable(now)
		g.tendStreams(now)
		g.gossip(now)
	}
}

// Message takes a message about any group.
func (gs *Groups) Message(now seam.Time, link *transport.Link, message *proto.GroupMessage) {
	if g := gs.byTag.Get(message.GetGroup()); g != nil {
		if err := g.read(now, link, message); err != nil {
			gs.node.Reject(link.Peer(), err.Error())
		}
	} else if message.GetGreeting() != nil || message.GetGossip() != nil || message.GetGreeted().GetAccepted() {
		part(link, message.GetGroup())
	}
}

// Ended takes the end of a link.
func (gs *Groups) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	for _, g := range gs.byTag.All() {
		if n := g.table.find(link); n != nil {
			if g.forget(now, n); why == transport.Renewed {
				g.consider(now, link.Contact())
			} else {
				g.shun(now, link.Peer())
			}
		}
	}
}

func part(link *transport.Link, tag uint64) {
	send(link, seam.Chat, &proto.GroupMessage{Group: tag, Body: &proto.GroupMessage_Parting{Parting: true}})
}

func send(link *transport.Link, class seam.Class, message *proto.GroupMessage) {
	link.SendChat(class, &proto.Message{Body: &proto.Message_Group{Group: message}})
}

// SetSlow says whether the node is too slow to keep more than a few links for its groups.
func (gs *Groups) SetSlow(slow bool) { gs.slow = slow }
