// Package chat lets players talk: to one peer, to a group, to those nearby, and in rooms. It is an engine part, not
// public API. It may import its own packages, overlay, transport and the layers below those.
package chat

import (
	"fmt"

	"github.com/throng/throng/chat/group"
	"github.com/throng/throng/chat/room"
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

// A Game is what chat reports to.
type Game interface {
	Tell(talk.Notice)
	// Stalled reports whether it has stopped polling, so that what it is told is dropped.
	Stalled() bool
}

// A Chat is all of one node's.
type Chat struct {
	Groups *group.Groups
	Rooms  *room.Rooms

	node      *self.Node
	links     *transport.Links
	directory *overlay.Directory
	game      Game
	blocked   map[ident.PeerID]bool

	// The pace of the node's entities together, and of other peers'.
	speech   talk.Meter
	speakers talk.Speakers[talk.Meter]

	whispers
	watched ordered.Map[ident.PeerID, *watched]
}

// New returns a chat that is in no group and no room. A slow node keeps few links for groups.
func New(node *self.Node, links *transport.Links, directory *overlay.Directory, board *overlay.Board, slow bool, game Game) *Chat {
	c := &Chat{node: node, links: links, directory: directory, game: game, blocked: map[ident.PeerID]bool{}}
	c.Groups = group.New(node, links, board, slow, func(notice talk.Notice) {
		if !c.blocked[notice.Peer] {
			game.Tell(notice)
		}
	})
	c.Rooms = room.New(node, links, board, game.Tell)
	return c
}

// Block has a peer ignored.
func (c *Chat) Block(peer ident.PeerID) error {
	if peer == c.node.Peer {
		return fmt.Errorf("%w: a node cannot block itself", failure.ErrInvalid)
	}
	if len(c.blocked) >= limits.Blocked && !c.blocked[peer] {
		return fmt.Errorf("%w: %d peers are blocked already", failure.ErrTooLarge, limits.Blocked)
	}
	c.blocked[peer] = true
	return nil
}

// Unblock undoes Block.
func (c *Chat) Unblock(peer ident.PeerID) { delete(c.blocked, peer) }

// Say has an entity's text sent by emit, if it is good and within the pace.
func (c *Chat) Say(now seam.Time, text string, emit func(seam.Time, string) error) error {
	if err := talk.CheckText(text); err != nil {
		return err
	}
	if !c.speech.Allows(now, talk.Speaking, len(text)) {
		return talk.ErrTooFast
	}
	err := emit(now, text)
	if err == nil {
		c.speech.Take(now, talk.Speaking, len(text))
	}
	return err
}

// Overheard takes what a listed entity has said.
func (c *Chat) Overheard(now seam.Time, owner ident.PeerID, entity ident.EntityID, text []byte) {
	switch {
	case c.blocked[owner]:
	case talk.CheckText(string(text)) != nil:
		c.node.Reject(owner, "bad text")
	case !c.speakers.Of(owner).Take(now, talk.Hearing, len(text)):
		c.node.Reject(owner, "speaks too fast")
	default:
		c.game.Tell(talk.Notice{Kind: talk.Overheard, Peer: owner, Entity: entity, Data: text})
	}
}

// Tick runs the timers.
func (c *Chat) Tick(now seam.Time) {
	c.tendWhispers(now)
	c.tendWatched(now)
	c.Groups.Tick(now)
	c.Rooms.Tick(now)
}

// Message takes a reliable message, and reports whether it was chat's.
func (c *Chat) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_Whisper:
		c.readWhisper(now, link, body.Whisper)
	case *proto.Message_WhisperReceipt:
		c.readReceipt(link, body.WhisperReceipt)
	case *proto.Message_Group:
		c.Groups.Message(now, link, body.Group)
	case *proto.Message_Room:
		c.Rooms.Message(now, link, body.Room)
	default:
		return false
	}
	return true
}

// Described takes a peer's hello.
func (c *Chat) Described(now seam.Time, link *transport.Link) {
	if box := c.outboxes.Get(link.Peer()); box != nil {
		box.send(link)
	}
	if w := c.watched.Get(link.Peer()); w != nil {
		c.found(now, w, link)
	}
}

// Ended takes the end of a link.
func (c *Chat) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	if box := c.outboxes.Get(link.Peer()); box != nil && box.link == link {
		box.link, box.sent, box.search = nil, 0, nil
	}
	if w := c.watched.Get(link.Peer()); w != nil {
		c.lost(now, w, link, why)
	}
	c.Groups.Ended(now, link, why)
	c.Rooms.Ended(now, link, why)
}
