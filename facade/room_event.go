package facade

// RoomsListed answers Node.ListRooms, in the order of the names. It is the hosts' own word, and a few seconds old. Of
// several hundred rooms it has a random part.
type RoomsListed struct {
	Rooms []RoomInfo
	// Err wraps ErrUnreachable if the list could not be read.
	Err error
}

// RoomEntered says that the node is in a room, and is that room's first event. Members ends with this node.
type RoomEntered struct {
	Room    RoomID
	Host    PeerID
	Members []PeerID
}

// RoomClosed says that the node could not enter a room, or is no longer in it.
type RoomClosed struct {
	Room RoomID
	// Err wraps ErrFull, ErrNotFound, ErrUnreachable if no host answered, or ErrRefused if the room has dropped this node.
	Err error
}

// MemberJoined says that a peer has been added to a room's roster.
type MemberJoined struct {
	Room RoomID
	Peer PeerID
}

// MemberLeft says that a peer has left a room, or closed its node.
type MemberLeft struct {
	Room RoomID
	Peer PeerID
}

// MemberDropped says that a peer has been taken off a room's roster because it stopped answering.
type MemberDropped struct {
	Room RoomID
	Peer PeerID
}

// HostChanged says that another member has taken over a room.
type HostChanged struct {
	Room RoomID
	Host PeerID
}

// RoomReceived carries what a member gave to Room.Broadcast or Room.Send.
type RoomReceived struct {
	Room     RoomID
	From     PeerID
	Name     string
	Data     []byte
	Delivery Delivery
	// Broadcast says that it was sent to all.
	Broadcast bool
}

func (RoomsListed) event()   {}
func (RoomEntered) event()   {}
func (RoomClosed) event()    {}
func (MemberJoined) event()  {}
func (MemberLeft) event()    {}
func (MemberDropped) event() {}
func (HostChanged) event()   {}
func (RoomReceived) event()  {}
