package main

// #include "exports.h"
import "C"

import (
	"fmt"

	"github.com/throng/throng/facade"
)

type room struct {
	*facade.Room
	node *node
}

func roomOf(handle C.throng_room) room {
	return lookUp[room](handle.handle, "room", "has been left, or its node closed")
}

func enter(handle C.throng_node, place *C.throng_room, open func(*node) (*facade.Room, error)) C.throng_status {
	return call(func() error {
		*need(place, "room") = C.throng_room{}
		n := nodeOf(handle)
		return n.locked(func() error {
			entered, err := open(n)
			if err == nil {
				place.handle = n.adopt(room{entered, n})
			}
			return err
		})
	})
}

//export throng_create_room
func throng_create_room(handle C.throng_node, name *C.const_char, capacity C.int32_t, unlisted C.bool, place *C.throng_room) C.throng_status {
	return enter(handle, place, func(n *node) (*facade.Room, error) {
		return n.CreateRoom(facade.RoomConfig{Name: textOf(name, "name"), Capacity: int(capacity), Unlisted: bool(unlisted)})
	})
}

//export throng_join_room
func throng_join_room(handle C.throng_node, id *C.const_char, place *C.throng_room) C.throng_status {
	return enter(handle, place, func(n *node) (*facade.Room, error) { return n.JoinRoom(facade.RoomID(textOf(id, "id"))) })
}

func roomInfoOf(info facade.RoomInfo) C.throng_room_info {
	described := C.throng_room_info{host: peerToC(info.Host), members: C.int32_t(info.Members), capacity: C.int32_t(info.Capacity)}
	putText(described.id[:], string(info.ID))
	putText(described.name[:], info.Name)
	return described
}

//export throng_leave_room
func throng_leave_room(handle C.throng_room) C.throng_status {
	return call(func() error {
		r := roomOf(handle)
		return r.node.leave(handle.handle, r.Leave)
	})
}

//export throng_list_rooms
func throng_list_rooms(handle C.throng_node) C.throng_status {
	return call(func() error { return nodeOf(handle).ListRooms() })
}

//export throng_describe_room
func throng_describe_room(handle C.throng_room, info *C.throng_room_info) C.throng_status {
	return call(func() error {
		r := roomOf(handle)
		*need(info, "info") = roomInfoOf(r.Info())
		putText(info.scene[:], r.Scene())
		return nil
	})
}

//export throng_room_members
func throng_room_members(handle C.throng_room, first *C.throng_peer_id, capacity C.size_t, count *C.size_t) C.throng_status {
	return call(func() error {
		into := arrayOf(first, capacity, count)
		for _, member := range roomOf(handle).Members() {
			into.add(peerToC(member))
		}
		return into.finish()
	})
}

//export throng_room_round_trip
func throng_room_round_trip(handle C.throng_room, a, b *C.const_peer_id, place *C.double) C.throng_status {
	return call(func() error {
		trip, known := roomOf(handle).RoundTrip(peerOf(a), peerOf(b))
		if *need(place, "time") = C.double(trip.Seconds()); !known {
			return fmt.Errorf("%w: the round trip between those two is not known", facade.ErrNotFound)
		}
		return nil
	})
}

//export throng_room_broadcast
func throng_room_broadcast(handle C.throng_room, message *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(message, &value)
		return roomOf(handle).Broadcast(name, data, deliveryOf(delivery))
	})
}

//export throng_room_send
func throng_room_send(handle C.throng_room, to *C.const_peer_id, message *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(message, &value)
		return roomOf(handle).Send(peerOf(to), name, data, deliveryOf(delivery))
	})
}
