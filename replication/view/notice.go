package view

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
)

// A Snapshot is an entity at one moment.
type Snapshot struct {
	ID          ident.EntityID
	Owner       ident.PeerID
	Scene, Kind string
	Pose        motion.Pose
	Radius      float64
	Properties  *property.Set
	// Nil unless it rides another.
	Seat *Seat
}

// A Kind says which of package facade's events a Notice becomes.
type Kind uint8

// The kinds of notice.
const (
	Appeared Kind = iota
	Vanished
	Changed
	Emitted
	Received
	Undelivered
	Missed
	StatusChanged
	OwnerChanged
	Rejected
	Incomplete
	// Foreign is another part's, which shares the queue for its order and its bound.
	Foreign
)

// A Reason says why a replica vanished.
type Reason uint8

// The reasons.
const (
	OutOfRange Reason = iota
	Despawned
	OwnerLost
	Acquired
	OwnerLeft
)

// A Notice is something to tell the game. Its Kind says which fields are set.
type Notice struct {
	Kind   Kind
	Reason Reason
	Online bool
	Name   string
	Data   []byte
	// When it happened at its sender.
	At seam.Time
	// For OwnerChanged, the new owner while it is queued, and the last when it is told.
	Peer   ident.PeerID
	Peers  []ident.PeerID
	Entity ident.EntityID
	// The node's own entity whose event was not delivered.
	Emitter ident.EntityID
	Err     error
	Count   int
	// A Foreign notice's content, and about how many bytes that keeps alive.
	Content     any
	contentSize int

	Unreliable bool
	listing    *Listing
	properties *property.Set
	// The pose at which an event was emitted. Nil: as it is drawn.
	pose *motion.Pose
}

// size is an upper bound on the memory that the notice keeps alive beyond itself.
func (n *Notice) size() int {
	return len(n.Name) + len(n.Data) + n.contentSize + n.properties.Footprint()
}
