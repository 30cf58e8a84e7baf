package facade

import (
	"fmt"

	"github.com/throng/throng/internal/ident"
)

// Chat is what a player has said. Its Text is UTF-8, and otherwise as that player's game gave it: escape it before it
// goes into a terminal or a page.
//
// A text has up to MaxTextSize bytes. A node may send 20 messages a second, in bursts of up to 128, and each counts once more for
// every 256 bytes. Beyond that the call returns ErrBusy. Its whispers, the speech of all its entities together, and each of its
// groups have such a limit of their own. A receiver holds each peer to 25 a second and bursts of 384.
//
// A game that stops polling loses chat, presence changes and the reports of whispers like other events, and is told only their
// number, in Missed. A whisper that would be lost so is refused, and its sender is told.
type Chat struct {
	Scope ChatScope
	From  PeerID
	// Entity is the speaker, in Proximity.
	Entity EntityID
	// Group is the group's name, in InGroup.
	Group string
	Text  string
}

// A ChatScope says to whom something was said.
type ChatScope int

const (
	// Proximity is for Entity.Say.
	Proximity ChatScope = iota
	// Private is for Node.Whisper.
	Private
	// InGroup is for Group.Say.
	InGroup
)

func (s ChatScope) String() string {
	switch s {
	case Proximity:
		return "proximity"
	case Private:
		return "private"
	case InGroup:
		return "group"
	}
	return fmt.Sprintf("ChatScope(%d)", int(s))
}

// A MessageID tells one of a node's whispers from another. It is never zero.
type MessageID uint64

// Delivered says that a whisper has reached its peer's node, whose game may have yet to poll it.
type Delivered struct {
	ID MessageID
	To PeerID
}

// PresenceChanged says whether a watched peer is online. The first for each peer says how it stood when it was watched.
type PresenceChanged struct {
	Peer   PeerID
	Online bool
}

func (Chat) event()            {}
func (Delivered) event()       {}
func (PresenceChanged) event() {}

// Say sends text to the peers that list the entity, as Chat, in order with its reliable events. As with Emit, it is no
// error if there are none, which is always so for a hidden entity. The node does not hear itself. Chat has the limits.
func (e *Entity) Say(text string) error {
	now := e.node.begin()
	defer e.node.end()
	if err := e.usable(); err != nil {
		return err
	}
	return e.node.engine.Chat().Say(now, text, e.original.Say)
}

// Whisper sends text to one peer, near or far, which gets it as Chat. Nobody between the two can read it. Within 16 s,
// this node gets either Delivered or Undelivered with the id, unless it is closed first. Whispers to one peer arrive once and in
// order. At most 1,024 can await their reports, and Chat has the other limits. The Err of Undelivered wraps:
//
//   - ErrUnreachable if the peer was not found, or did not confirm it. It may have arrived. Nothing is stored for a peer that is offline.
//   - ErrRefused if the peer has blocked this node.
//   - ErrBusy if the peer has had too many, or its game has stopped polling.
func (n *Node) Whisper(to PeerID, text string) (MessageID, error) {
	now := n.begin()
	defer n.end()
	if err := n.checkPeers(to); err != nil {
		return 0, err
	}
	id, err := n.engine.Chat().Whisper(now, ident.PeerID(to), text)
	return MessageID(id), err
}

// WatchPresence has the node report when some peers go online and offline, as PresenceChanged. It can watch MaxWatched.
// Anyone who knows a peer's id can watch it, even if blocked. Offline means out of reach, so a node that is cut off sees
// everyone go offline. A change is reported within about:
//
//   - a second for the first state of a peer that is online, and 8 s for each 32 that are offline;
//   - a second after it closes its node, and 7 s after it crashes or is cut off;
//   - 4 s after it joins, or 6 s if it had crashed, and 20 s in a world that many are joining;
//   - 6 s after either of the two is back from a sleep or a partition, or 4 s and an eighth of the absence, up to 2 minutes.
//
// Each peer that is online costs a link. A node with few to spare calls it every 30 s instead, and hears of a change that much later.
func (n *Node) WatchPresence(peers ...PeerID) error {
	now := n.begin()
	defer n.end()
	if err := n.checkPeers(peers...); err != nil {
		return err
	}
	return n.engine.Chat().Watch(now, identsOf(peers))
}

// UnwatchPresence undoes WatchPresence.
func (n *Node) UnwatchPresence(peers ...PeerID) {
	n.begin()
	defer n.end()
	for _, peer := range peers {
		n.engine.Chat().Unwatch(ident.PeerID(peer))
	}
}

// Block has the node ignore a peer's chat, and all that it sends to groups. Its whispers fail with ErrRefused. Its
// entities, its other messages and what it sends in a room still come, so that the game stays in step. The node's own id
// is ErrInvalid. The list holds 65,536 peers, and is not stored.
func (n *Node) Block(peer PeerID) error {
	n.begin()
	defer n.end()
	if err := n.checkPeers(peer); err != nil {
		return err
	}
	return n.engine.Chat().Block(ident.PeerID(peer))
}

// Unblock undoes Block.
func (n *Node) Unblock(peer PeerID) {
	n.begin()
	defer n.end()
	n.engine.Chat().Unblock(ident.PeerID(peer))
}

// checkPeers also fails once the node is closed.
func (n *Node) checkPeers(peers ...PeerID) error {
	if n.engine.Left() {
		return n.errLeft()
	}
	for _, peer := range peers {
		if peer == (PeerID{}) {
			return fmt.Errorf("%w: the zero id names no peer", ErrInvalid)
		}
	}
	return nil
}
