package facade

import (
	"cmp"
	"fmt"
	"time"

	"github.com/throng/throng/chat/room"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
)

// A Room is the node's place in a match or a party. One member is its host, and puts all that happens into one order.
// When the host goes, the oldest member takes over.
//
// Its methods tell how the room stands now, which may be ahead of the events that the game has polled.
type Room struct {
	node *Node
	room *room.Room
}

// A RoomID names a room: 16 random letters and digits. Whoever knows it can join.
type RoomID string

// RoomConfig describes a new room.
type RoomConfig struct {
	// Name is for players to read. Two rooms may have the same.
	Name string
	// Capacity counts the host too. 0: MaxRoomMembers.
	Capacity int
	// Unlisted keeps the room out of ListRooms, so that only those who are given its id can join.
	Unlisted bool
}

// RoomInfo describes a room.
type RoomInfo struct {
	ID                RoomID
	Name              string
	Host              PeerID
	Members, Capacity int
}

// CreateRoom makes a room with this node as its host and first member. The next Poll has RoomEntered.
func (n *Node) CreateRoom(config RoomConfig) (*Room, error) {
	now := n.begin()
	defer n.end()
	if err := cmp.Or(n.checkPeers(), property.CheckName("the room's name", config.Name)); err != nil {
		return nil, err
	}
	if config.Capacity < 0 {
		return nil, fmt.Errorf("%w: the room's capacity is %d", ErrInvalid, config.Capacity)
	} else if config.Capacity > MaxRoomMembers {
		return nil, fmt.Errorf("%w: the room's capacity is %d, and the limit is %d", ErrTooLarge, config.Capacity, MaxRoomMembers)
	}
	return n.wrapRoom(n.engine.Chat().Rooms.Create(now, config.Name, cmp.Or(config.Capacity, MaxRoomMembers), config.Unlisted))
}

// JoinRoom asks for a place in a room. The outcome is RoomEntered, or RoomClosed with the cause. If the node is in that
// room already, or on its way, the result stands for the same membership.
func (n *Node) JoinRoom(id RoomID) (*Room, error) {
	now := n.begin()
	defer n.end()
	if err := n.checkPeers(); err != nil {
		return nil, err
	}
	return n.wrapRoom(n.engine.Chat().Rooms.Join(now, string(id)))
}

func (n *Node) wrapRoom(r *room.Room, err error) (*Room, error) {
	if err != nil {
		return nil, err
	}
	return &Room{n, r}, nil
}

// ListRooms asks for the world's listed rooms, which come as RoomsListed. Calls before that share the one answer.
func (n *Node) ListRooms() error {
	now := n.begin()
	defer n.end()
	err := n.checkPeers()
	if err == nil {
		n.engine.Chat().Rooms.List(now)
	}
	return err
}

// ID is what another node gives to JoinRoom.
func (r *Room) ID() RoomID {
	r.node.begin()
	defer r.node.end()
	return RoomID(r.room.ID)
}

// Scene is the room's own, for EntityConfig.Scene and Entity.Teleport. It is the same at every member, and under every host.
func (r *Room) Scene() string {
	r.node.begin()
	defer r.node.end()
	return r.room.Scene()
}

// Info describes the room. Its Host and Members are zero unless the node is in it.
func (r *Room) Info() RoomInfo {
	r.node.begin()
	defer r.node.end()
	return roomInfoOf(r.room.Info())
}

// Members returns the roster, this node included, oldest first. It is empty unless the node is in the room.
func (r *Room) Members() []PeerID {
	r.node.begin()
	defer r.node.end()
	return peersOf(r.room.Members())
}

// RoundTrip is the time there and back between any two members, to the millisecond. It reports false until that is
// known, which may take 10 s from the later one's joining.
func (r *Room) RoundTrip(a, b PeerID) (time.Duration, bool) {
	r.node.begin()
	defer r.node.end()
	return r.room.RoundTrip(ident.PeerID(a), ident.PeerID(b))
}

// Broadcast sends a message to all members, this node included, as RoomReceived.
//
// A Reliable one has up to MaxSharedSize bytes and goes through the host. Every member gets it once, at the same place
// among the room's other reliable messages and changes of roster, whichever hosts come and go. An Unreliable one goes
// straight to each member. The error is ErrBusy before RoomEntered, and while 64 KiB have yet to arrive.
func (r *Room) Broadcast(name string, data []byte, delivery Delivery) error {
	return r.send(PeerID{}, name, data, delivery)
}

// Send is Broadcast to one member. The host could read a Reliable one. For a peer that is no member, the error is ErrNotFound.
func (r *Room) Send(to PeerID, name string, data []byte, delivery Delivery) error {
	if to == (PeerID{}) {
		return fmt.Errorf("%w: message %.40q is addressed to the zero id", ErrInvalid, name)
	}
	return r.send(to, name, data, delivery)
}

func (r *Room) send(to PeerID, name string, data []byte, delivery Delivery) error {
	r.node.begin()
	defer r.node.end()
	if err := cmp.Or(r.node.checkPeers(), checkShared(name, data), delivery.check(name, data)); err != nil {
		return err
	}
	return r.room.Send(ident.PeerID(to), name, data, delivery == Reliable)
}

// Leave gives up the node's place, behind what it has sent: the others keep it in the roster until its reliable messages
// have arrived, for up to 20 s. Node.Close cuts that short. No event of the room follows, and the node's entities stay in
// the room's scene until the game moves them. Broadcast, Send and Leave then return ErrClosed, as they do after RoomClosed.
func (r *Room) Leave() error {
	now := r.node.begin()
	defer r.node.end()
	if err := r.node.checkPeers(); err != nil {
		return err
	}
	return r.room.Leave(now)
}
