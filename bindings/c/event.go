package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/throng/throng/facade"
)

var (
	reasons = map[facade.Reason]C.throng_reason{
		facade.OutOfRange: C.THRONG_OUT_OF_RANGE, facade.Despawned: C.THRONG_DESPAWNED, facade.OwnerLost: C.THRONG_OWNER_LOST,
		facade.OwnerLeft: C.THRONG_OWNER_LEFT, facade.Owned: C.THRONG_OWNED,
	}
	scopes = map[facade.ChatScope]C.throng_scope{facade.Proximity: C.THRONG_PROXIMITY, facade.Private: C.THRONG_PRIVATE, facade.InGroup: C.THRONG_IN_GROUP}
)

// Each of these returns 0 for an event that is another's.

func (w *eventWriter) ofReplicas(event facade.Event) C.throng_event_type {
	switch e := event.(type) {
	case facade.Appeared:
		w.replica(e.Replica, 0)
		return C.THRONG_APPEARED
	case facade.Vanished:
		w.replica(e.Replica, 0)
		w.to.reason, w.node.vanished[e.Replica.ID] = reasons[e.Reason], e.Replica
		return C.THRONG_VANISHED
	case facade.Changed:
		w.replica(e.Replica, 0)
		w.to.name, w.to.data = w.text(e.Name), rawValue(&w.node.events, e.Value)
		return C.THRONG_CHANGED
	case facade.Emitted:
		w.replica(e.Replica, e.Age)
		w.message(e.Name, e.Data)
		return C.THRONG_EMITTED
	case facade.GuardRefused:
		w.about(e.Entity, e.Owner)
		w.failure(e.Err)
		return C.THRONG_GUARD_REFUSED
	case facade.Fetched:
		w.about(e.ID, facade.PeerID{})
		w.to.name, w.to.data = w.text(e.Name), rawValue(&w.node.events, e.Data)
		w.failure(e.Err)
		return C.THRONG_FETCHED
	case facade.Explained:
		w.about(e.ID, e.Owner)
		w.to.text = w.text(e.Cause.String())
		return C.THRONG_EXPLAINED
	}
	return 0
}

func (w *eventWriter) ofNode(event facade.Event) C.throng_event_type {
	switch e := event.(type) {
	case facade.Received:
		w.about(e.Entity, e.From)
		w.message(e.Name, e.Data)
		w.to.age = C.double(e.Age.Seconds())
		return C.THRONG_RECEIVED
	case facade.Undelivered:
		w.about(e.Entity, e.To)
		putEntityID(&w.to.other, e.Emitter)
		if w.to.number = C.uint64_t(e.ID); e.ID != 0 {
			w.to.text = w.text(e.Data)
		} else {
			w.message(e.Name, []byte(e.Data))
		}
		w.to.delivery = C.throng_delivery(e.Delivery)
		w.failure(e.Err)
		return C.THRONG_UNDELIVERED
	case facade.Missed:
		w.to.number = C.uint64_t(e.Count)
		return C.THRONG_MISSED
	case facade.ViewIncomplete:
		w.about(e.ID, facade.PeerID{})
		w.peers(e.Unreachable)
		return C.THRONG_VIEW_INCOMPLETE
	case facade.StatusChanged:
		w.to.online = C.bool(e.Online)
		w.failure(e.Err)
		return C.THRONG_STATUS_CHANGED
	case facade.Detached:
		w.about(e.ID, facade.PeerID{})
		putEntityID(&w.to.other, e.Parent)
		return C.THRONG_DETACHED
	case facade.Answered:
		w.to.number, w.to.peer = C.uint64_t(e.ID), peerToC(e.Operator)
		w.message(e.Service, e.Data)
		w.failure(e.Err)
		return C.THRONG_ANSWERED
	}
	return 0
}

func (w *eventWriter) ofOwnership(event facade.Event) C.throng_event_type {
	switch e := event.(type) {
	case facade.Acquired:
		w.about(e.Entity.ID(), e.From)
		w.to.entity = w.node.handleOf(e.Entity)
		return C.THRONG_ACQUIRED
	case facade.Released:
		w.about(e.ID, e.To)
		// The game may have found the entity again already, if that has come back.
		if own, _ := w.node.Entity(e.ID); w.node.entities[e.ID] != nil && w.node.entities[e.ID].Entity != own {
			w.to.entity = w.node.forget(e.ID)
		}
		return C.THRONG_RELEASED
	case facade.OwnerChanged:
		w.replica(e.Replica, 0)
		w.to.peer = peerToC(e.From)
		return C.THRONG_OWNER_CHANGED
	case facade.HandOverFailed:
		w.about(e.ID, e.Peer)
		w.failure(e.Err)
		return C.THRONG_HAND_OVER_FAILED
	}
	return 0
}

func (w *eventWriter) ofChat(event facade.Event) C.throng_event_type {
	switch e := event.(type) {
	case facade.Chat:
		w.about(e.Entity, e.From)
		w.to.scope, w.to.place, w.to.text = scopes[e.Scope], w.text(e.Group), w.text(e.Text)
		return C.THRONG_CHAT
	case facade.Delivered:
		w.to.number, w.to.peer = C.uint64_t(e.ID), peerToC(e.To)
		return C.THRONG_DELIVERED
	case facade.PresenceChanged:
		w.to.peer, w.to.online = peerToC(e.Peer), C.bool(e.Online)
		return C.THRONG_PRESENCE_CHANGED
	case facade.GroupReceived:
		w.in(e.Group, e.From)
		w.message(e.Name, e.Data)
		return C.THRONG_GROUP_RECEIVED
	case facade.GroupMissed:
		w.in(e.Group, e.From)
		w.to.number = C.uint64_t(e.Count)
		return C.THRONG_GROUP_MISSED
	}
	return 0
}

func (w *eventWriter) ofRooms(event facade.Event) C.throng_event_type {
	switch e := event.(type) {
	case facade.RoomsListed:
		rooms := allocate[C.throng_room_info](&w.node.events, len(e.Rooms))
		for i, info := range e.Rooms {
			rooms[i] = roomInfoOf(info)
		}
		w.to.rooms, w.to.room_count = unsafe.SliceData(rooms), C.size_t(len(rooms))
		w.failure(e.Err)
		return C.THRONG_ROOMS_LISTED
	case facade.RoomEntered:
		w.in(string(e.Room), e.Host)
		w.peers(e.Members)
		return C.THRONG_ROOM_ENTERED
	case facade.RoomClosed:
		w.in(string(e.Room), facade.PeerID{})
		w.failure(e.Err)
		return C.THRONG_ROOM_CLOSED
	case facade.MemberJoined:
		w.in(string(e.Room), e.Peer)
		return C.THRONG_MEMBER_JOINED
	case facade.MemberLeft:
		w.in(string(e.Room), e.Peer)
		return C.THRONG_MEMBER_LEFT
	case facade.MemberDropped:
		w.in(string(e.Room), e.Peer)
		return C.THRONG_MEMBER_DROPPED
	case facade.HostChanged:
		w.in(string(e.Room), e.Host)
		return C.THRONG_HOST_CHANGED
	case facade.RoomReceived:
		w.in(string(e.Room), e.From)
		w.message(e.Name, e.Data)
		w.to.delivery, w.to.broadcast = C.throng_delivery(e.Delivery), C.bool(e.Broadcast)
		return C.THRONG_ROOM_RECEIVED
	}
	return 0
}
