// Package talk holds what the kinds of chat share: their notices, their checks and their pace. It is an engine part,
// not public API. It imports only from internal.
package talk

import (
	"time"

	"github.com/throng/throng/internal/ident"
)

// A Kind says which of package facade's events a Notice becomes.
type Kind uint8

// The kinds of notice.
const (
	Overheard Kind = iota
	Whispered
	Delivered
	Undelivered
	Online
	Offline

	GroupText
	GroupData
	GroupGap

	RoomsListed
	RoomEntered
	RoomClosed
	MemberJoined
	MemberLeft
	MemberDropped
	HostChanged
	RoomData
)

// A Notice is something to tell the game. Its Kind says which fields are set.
type Notice struct {
	Kind   Kind
	Peer   ident.PeerID
	Entity ident.EntityID
	// The name of a group, or the id of a room.
	Place string
	Name  string
	Data  []byte
	// A whisper's id, or the size of a gap.
	Number uint64
	Err    error

	Ordered, ToAll bool
	Members        []ident.PeerID
	Rooms          []RoomInfo
}

// Reliable is false for a room's unreliable message.
func (n *Notice) Reliable() bool { return n.Kind != RoomData || n.Ordered }

// Size is about the memory that the notice keeps alive.
func (n *Notice) Size() int {
	const overhead, roomSize = 256, 256
	return overhead + len(n.Name) + len(n.Data) + len(n.Members)*len(ident.PeerID{}) + len(n.Rooms)*roomSize
}

// RoomInfo describes a room.
type RoomInfo struct {
	ID, Name          string
	Host              ident.PeerID
	Members, Capacity int
}

// Tell takes a notice for the game.
type Tell func(Notice)

// Longest is the most that Millis can tell.
const Longest = 24 * time.Hour

// Millis is a duration as it travels.
func Millis(d time.Duration) uint32 { return uint32(min(max(d, 0), Longest).Milliseconds()) }

// Duration undoes Millis.
func Duration(millis uint32) time.Duration { return time.Duration(millis) * time.Millisecond }
