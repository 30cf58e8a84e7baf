package facade

// RoomsListed answers Node.ListRooms, in the order of the names. It is the hosts' own word, and a few seconds old. Of
// several hundred rooms it has a random part. A room whose host has crashed with nobody to take over stays listed for up to 25 s.
type RoomsListed struct {
	Rooms []RoomInfo
	// Err wraps ErrUnreachable if the list could not be read.
	Err error
}

// RoomEntered says that the node is in a room, and is that room's first event. Members ends with this node. From then
// on every member gets the same changes of roster and of host, at the same places among the reliable messages.
type RoomEntered struct {
	Room    RoomID
	Host    PeerID
	Members []PeerID
}

// RoomClosed says that the node could not enter a room, or is no longer in it.
type RoomClosed struct {
	Room RoomID
	// Err wraps ErrFull, or ErrNotFound if no host was found in 8 s. It wraps ErrUnreachable if no host has answered a joiner in 20
	// to 40 s, or nobody has taken over in 40 s, and ErrRefused if the room has dropped this node, which may join again.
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

// MemberDropped says that a peer has been taken off a room's roster because it stopped answering: after 7 s of silence, or
// with the host's messages unconfirmed for 20 s. A host that cannot reach half of the room, as in a room of two, waits 4 s more.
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
