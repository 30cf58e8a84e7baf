// Package room keeps small matches. It is an engine part, not public API. It may import talk, overlay, transport and the layers
// below those.
//
// One member, the host, writes the room's log: who joins, who goes, and what is said to all. Every member gets it
// in that order, and keeps the entries that another may lack. When the host is lost, the oldest member collects the longest
// log from the rest and carries on from there. So nothing that a survivor has seen is lost.
package room

import (
	"encoding/base32"
	"encoding/binary"
	"fmt"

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

// An id is random, and too long to guess.
type id [10]byte

var idText = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func (i id) String() string { return idText.EncodeToString(i[:]) }

func parseID(text string) (id, error) {
	raw, err := idText.DecodeString(text)
	if err != nil || len(raw) != len(id{}) || id(raw).String() != text {
		return id{}, fmt.Errorf("%w: %.40q is no room id, which has %d small letters and digits", failure.ErrInvalid, text, len(id{}.String()))
	}
	return id(raw), nil
}

// Rooms is those that one node is in, or on its way into.
type Rooms struct {
	node    *self.Node
	links   *transport.Links
	board   *overlay.Board
	tell    talk.Tell
	byTag   ordered.Map[uint64, *Room]
	listing *listing
	// The game has given a host something to write.
	due bool
}

// New returns a node's rooms, of which there are none yet.
func New(node *self.Node, links *transport.Links, board *overlay.Board, tell talk.Tell) *Rooms {
	return &Rooms{node: node, links: links, board: board, tell: tell}
}

// Create makes a room with the node as its host. The values have been checked.
func (rs *Rooms) Create(now seam.Time, name string, capacity int, unlisted bool) (*Room, error) {
	var fresh id
	for i := range fresh {
		fresh[i] = byte(rs.node.Random.Uint32())
	}
	r, err := rs.add(fresh)
	if err != nil {
		return nil, err
	}
	const firstSlot = 1
	r.enter(now, &proto.Admission{Name: name, Capacity: uint32(capacity), Unlisted: unlisted, Mark: &proto.Mark{Host: firstSlot}},
		[]*member{{slot: firstSlot, contact: rs.node.Contact}})
	r.advertise()
	return r, nil
}

// Join starts to look for a room's host, unless the node has the room already.
func (rs *Rooms) Join(now seam.Time, text string) (*Room, error) {
	wanted, err := parseID(text)
	if err != nil {
		return nil, err
	}
	for _, r := range rs.byTag.All() {
		if r.id == wanted && r.current() != nil {
			return r.current(), nil
		}
	}
	r, err := rs.add(wanted)
	if err == nil && rs.byTag.Get(r.tag()) == r {
		r.startJoining(now)
	}
	return r, err
}

// current is the membership that the game has of a room, or nil.
func (r *Room) current() *Room {
	if r.leaving() {
		return r.next
	}
	return r
}

func (rs *Rooms) count(holds func(*Room) bool) (n int) {
	for _, r := range rs.byTag.All() {
		if holds(r) {
			n++
		}
	}
	return n
}

func (rs *Rooms) add(i id) (*Room, error) {
	if rs.count(func(r *Room) bool { return r.current() != nil }) >= limits.Rooms {
		return nil, fmt.Errorf("%w: the node is in %d rooms already", failure.ErrTooLarge, limits.Rooms)
	}
	r := &Room{Rooms: rs, ID: i.String(), id: i, key: ident.Hash("room", rs.node.World[:], []byte(i.String()))}
	if lingering := rs.byTag.Get(r.tag()); lingering != nil {
		lingering.next = r
	} else {
		rs.byTag.Set(r.tag(), r)
	}
	return r, nil
}

func (r *Room) tag() uint64 { return binary.BigEndian.Uint64(r.key[:]) }

// Tick runs the timers.
func (rs *Rooms) Tick(now seam.Time) {
	rs.tendListing(now)
	for _, r := range rs.byTag.All() {
		if r.joining != nil {
			r.tendJoining(now)
			continue
		}
		r.tendLinks(now)
		r.tendRoundTrips(now)
		if r.tendSuccession(now); r.hosting() {
			r.tendDoubt(now)
		}
		r.acknowledge(now)
		if r.leader == nil && now.Sub(r.leaderlessAt) >= leaderPatience {
			r.close(now, errLeaderless)
		}
		r.tendLeaving(now)
	}
}

// Busy reports whether Flush has anything to do that cannot wait for the next tick.
func (rs *Rooms) Busy() bool { return rs.due }

// Flush has the node write the logs of the rooms that it hosts.
func (rs *Rooms) Flush(now seam.Time) {
	rs.due = false
	for _, r := range rs.byTag.All() {
		if r.hosting() {
			r.runHost(now)
		}
	}
}

// Message takes a reliable message about any room.
func (rs *Rooms) Message(now seam.Time, link *transport.Link, message *proto.RoomMessage) {
	r := rs.byTag.Get(message.GetRoom())
	var err error
	switch {
	case r != nil && r.joining == nil:
		err = r.read(now, link, message)
	case r != nil && link == r.joining.link && (message.GetAdmission() != nil || message.GetDenial() != nil):
		err = r.readAnswer(now, message)
	case link.Congested():
	case message.GetJoinRequest() != nil:
		deny(link, message.GetRoom(), message.GetJoinRequest().GetNumber(), false)
	case assumesMembership(message) || message.GetAdmission() != nil:
		send(link, &proto.RoomMessage{Room: message.GetRoom(), Body: &proto.RoomMessage_Stranger{Stranger: &proto.Stranger{Absent: true}}})
	}
	if err != nil {
		rs.node.Reject(link.Peer(), err.Error())
	}
}

// Ended takes the end of a link.
func (rs *Rooms) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	for _, r := range rs.byTag.All() {
		if r.joining != nil {
			r.joining.lose(link)
		} else if m := r.memberAt(link); m != nil {
			r.loseLink(now, m, link, why)
		}
	}
}

func send(link *transport.Link, message *proto.RoomMessage) {
	link.Send(seam.Chat, &proto.Message{Body: &proto.Message_Room{Room: message}})
}
