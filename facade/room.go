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
// Its methods tell how the room stands now, which may be ahead of the events that the game has polled. After Missed, read
// Members and fetch the match's state again. A node can be in MaxRooms, and a room ends with its last member.
//
// # When the host goes
//
// After its Leave or Close, the next takes over in a few round trips. After a crash that takes 7 to 8 s, in which reliable
// messages wait and unreliable ones still flow. No survivor loses or repeats a message, but one whose sender dies with the host may
// reach nobody. A host's Close counts as a crash if more than a second of broadcasts is still going out, and those may be lost. To
// end a match with a large message, call Leave, and keep the node open for a few seconds.
//
// # Partitions
//
// A partition of up to 3.5 s only makes messages late. After a longer one the roster may be as it was. Or the larger part has
// carried on, and the rest get RoomClosed with ErrRefused. Or, as is usual from 12 s on, the room has split: each side has dropped
// the other, and goes on with the same id and scene. The two never merge, so a game that must have one outcome should end the
// match on the side that has lost most of its members.
//
// A member that was cut off alone is then the host of an empty room, and must Leave that before JoinRoom takes it back to the
// others. ListRooms shows the larger side. JoinRoom goes there, and tries the other if that is full or does not answer.
//
// # Trust
//
// Reliable messages are signed. The host can read, delay, reorder or withhold them, and drop members, but cannot forge one. Any
// member can disturb a change of host, by delaying it or having members dropped. Whoever knows the id, as all do of a listed room,
// can join, or pose as the host of a larger side and so take newcomers into a false room. A game that knows whom to expect should
// check the Host and Members of RoomEntered. The peers that help joiners find an unlisted room see its host, size and joiners and
// can hide it, but do not learn its id or name. Node.Block has no effect in a room.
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
// room already, or on its way, the result stands for the same membership. If it is still leaving that room, the
// joining waits for that. One that is pending at Close gets no event, and nor does a ListRooms.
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
// Any peer that knows its name can enter it, but the name does not give away the room's id.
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
// straight to each member. The error is ErrBusy before RoomEntered, and while 64 KiB have yet to arrive. A receiver takes 250
// unreliable ones a second from each member.
//
// The host sends each reliable one to every member. At 1 Mbit/s that allows about 100 small ones a second in a room of 8, and 10
// in a room of 64, so put what moves in entities. Beyond that, members get equal shares of the host's bytes. A message still waits
// for the one that is going out, and 8 KiB to a room of 64 take 5 s or more.
func (r *Room) Broadcast(name string, data []byte, delivery Delivery) error {
	return r.send(PeerID{}, name, data, delivery)
}

// Send is Broadcast to one member. A Reliable one keeps its order among the node's broadcasts, and the host could read it. For a
// peer that is no member, the error is ErrNotFound.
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
