package session

import (
	"fmt"

	"github.com/throng/throng/facade"
)

type roomInfo struct {
	ID       facade.RoomID `json:"id"`
	Name     string        `json:"name"`
	Host     facade.PeerID `json:"host"`
	Members  int           `json:"members"`
	Capacity int           `json:"capacity"`
}

func (s *Session) inRoom(m *call) (err error) {
	room := s.rooms[m.Room]
	switch {
	case m.Op == "list-rooms":
		return s.await(roomList{}, m, s.node.ListRooms())
	case m.Op == "create-room":
		room, err = s.node.CreateRoom(facade.RoomConfig{Name: m.Name, Capacity: m.Capacity, Unlisted: m.Unlisted})
	case m.Op == "join-room" && room != nil:
		return fmt.Errorf("%w: this client is in that room already, or on its way", facade.ErrInvalid)
	case m.Op == "join-room":
		room, err = s.node.JoinRoom(m.Room)
	case room == nil:
		return fmt.Errorf("%w: this client is not in room %.40q", facade.ErrNotFound, m.Room)
	case m.Op == "leave-room":
		delete(s.rooms, m.Room)
		s.settle(m.Room, Notice{}, fmt.Errorf("%w: the room has been left", facade.ErrClosed))
		return room.Leave()
	case m.Peer == facade.PeerID{}:
		return room.Broadcast(m.Name, m.Data, m.delivery())
	default:
		return room.Send(m.Peer, m.Name, m.Data, m.delivery())
	}
	if err != nil {
		return err
	}
	s.rooms[room.ID()] = room
	return s.await(room.ID(), m, nil)
}

func (s *Session) noticeOfRoom(event facade.Event) (n Notice, known bool) {
	switch e := event.(type) {
	case facade.RoomsListed:
		for _, r := range e.Rooms {
			n.Rooms = append(n.Rooms, roomInfo(r))
		}
		s.settle(roomList{}, n, e.Err)
	case facade.RoomEntered:
		if room := s.rooms[e.Room]; room != nil {
			s.settle(e.Room, Notice{Room: e.Room, Name: room.Info().Name, Scene: room.Scene(), Peer: e.Host, Members: e.Members}, nil)
		}
	case facade.RoomClosed:
		delete(s.rooms, e.Room)
		s.settle(e.Room, Notice{}, e.Err)
		n = failed(0, e.Err)
		n.Type, n.Room = "room-closed", e.Room
	case facade.MemberJoined:
		n = Notice{Type: "member-joined", Room: e.Room, Peer: e.Peer}
	case facade.MemberLeft:
		n = Notice{Type: "member-left", Room: e.Room, Peer: e.Peer}
	case facade.MemberDropped:
		n = Notice{Type: "member-left", Room: e.Room, Peer: e.Peer, Reason: "dropped"}
	case facade.HostChanged:
		n = Notice{Type: "host", Room: e.Room, Peer: e.Host}
	case facade.RoomReceived:
		n = Notice{Type: "room-received", Room: e.Room, Peer: e.From, Name: e.Name, Data: e.Data}
	}
	return n, n.Type != ""
}
