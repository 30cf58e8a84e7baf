package facade

import (
	"math"

	"github.com/throng/throng/chat/talk"
)

func chatEventOf(n *talk.Notice) Event {
	peer := PeerID(n.Peer)
	switch n.Kind {
	case talk.Overheard:
		return Chat{Scope: Proximity, From: peer, Entity: EntityID{n.Entity}, Text: string(n.Data)}
	case talk.Whispered:
		return Chat{Scope: Private, From: peer, Text: string(n.Data)}
	case talk.Delivered:
		return Delivered{ID: MessageID(n.Number), To: peer}
	case talk.Undelivered:
		return Undelivered{ID: MessageID(n.Number), To: peer, Data: string(n.Data), Err: n.Err}
	case talk.Online, talk.Offline:
		return PresenceChanged{Peer: peer, Online: n.Kind == talk.Online}
	case talk.GroupText:
		return Chat{Scope: InGroup, From: peer, Group: n.Place, Text: string(n.Data)}
	case talk.GroupData:
		return GroupReceived{Group: n.Place, From: peer, Name: n.Name, Data: n.Data}
	case talk.GroupGap:
		return GroupMissed{Group: n.Place, From: peer, Count: int(min(n.Number, math.MaxInt32))}
	default:
		return roomEventOf(n)
	}
}

func roomEventOf(n *talk.Notice) Event {
	room, peer := RoomID(n.Place), PeerID(n.Peer)
	switch n.Kind {
	case talk.RoomsListed:
		listed := RoomsListed{Err: n.Err}
		for _, info := range n.Rooms {
			listed.Rooms = append(listed.Rooms, roomInfoOf(info))
		}
		return listed
	case talk.RoomEntered:
		return RoomEntered{Room: room, Host: peer, Members: peersOf(n.Members)}
	case talk.RoomClosed:
		return RoomClosed{Room: room, Err: n.Err}
	case talk.MemberJoined:
		return MemberJoined{Room: room, Peer: peer}
	case talk.MemberLeft:
		return MemberLeft{Room: room, Peer: peer}
	case talk.MemberDropped:
		return MemberDropped{Room: room, Peer: peer}
	case talk.HostChanged:
		return HostChanged{Room: room, Host: peer}
	default:
		received := RoomReceived{Room: room, From: peer, Name: n.Name, Data: n.Data, Broadcast: n.ToAll}
		if !n.Ordered {
			received.Delivery = Unreliable
		}
		return received
	}
}

func roomInfoOf(info talk.RoomInfo) RoomInfo {
	return RoomInfo{ID: RoomID(info.ID), Name: info.Name, Host: PeerID(info.Host), Members: info.Members, Capacity: info.Capacity}
}
