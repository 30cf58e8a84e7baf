package main

// #include "exports.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/throng/throng/facade"
)

//export throng_say
func throng_say(handle C.throng_entity, text *C.const_char) C.throng_status {
	return call(func() error { return entityOf(handle).Say(textOf(text, "text")) })
}

//export throng_whisper
func throng_whisper(handle C.throng_node, to *C.const_peer_id, text *C.const_char, number *C.uint64_t) C.throng_status {
	return call(func() error {
		*need(number, "number") = 0
		id, err := nodeOf(handle).Whisper(peerOf(to), textOf(text, "text"))
		*number = C.uint64_t(id)
		return err
	})
}

//export throng_watch_presence
func throng_watch_presence(handle C.throng_node, peer *C.const_peer_id, watch C.bool) C.throng_status {
	return call(func() error {
		if watch {
			return nodeOf(handle).WatchPresence(peerOf(peer))
		}
		nodeOf(handle).UnwatchPresence(peerOf(peer))
		return nil
	})
}

//export throng_block
func throng_block(handle C.throng_node, peer *C.const_peer_id, block C.bool) C.throng_status {
	return call(func() error {
		if block {
			return nodeOf(handle).Block(peerOf(peer))
		}
		nodeOf(handle).Unblock(peerOf(peer))
		return nil
	})
}

type group struct {
	*facade.Group
	node *node
}

func groupOf(handle C.throng_group) group {
	return lookUp[group](handle.handle, "group", "has been left, or its node closed")
}

//export throng_join_group
func throng_join_group(handle C.throng_node, text *C.const_char, secret *C.const_void, size C.size_t, place *C.throng_group) C.throng_status {
	return call(func() error {
		*need(place, "group") = C.throng_group{}
		n, name, key := nodeOf(handle), textOf(text, "name"), span((*byte)(unsafe.Pointer(secret)), size, longestList, "the secret")
		return n.locked(func() (err error) {
			joined := group{node: n}
			if secret == nil {
				joined.Group, err = n.JoinGroup(name)
			} else {
				joined.Group, err = n.JoinSecretGroup(name, key)
			}
			if err == nil {
				place.handle = n.adopt(joined)
			}
			return err
		})
	})
}

//export throng_group_say
func throng_group_say(handle C.throng_group, text *C.const_char) C.throng_status {
	return call(func() error { return groupOf(handle).Say(textOf(text, "text")) })
}

//export throng_group_send
func throng_group_send(handle C.throng_group, name *C.const_char, value C.throng_value) C.throng_status {
	return call(func() error { return groupOf(handle).Send(named(name, &value)) })
}

//export throng_leave_group
func throng_leave_group(handle C.throng_group) C.throng_status {
	return call(func() error {
		g := groupOf(handle)
		return g.node.leave(handle.handle, g.Leave)
	})
}

// leave ends the handle of a group or a room, also if the membership has ended by itself.
func (n *node) leave(handle C.uint64_t, leave func() error) error {
	return n.locked(func() error {
		n.drop(handle)
		if err := leave(); !errors.Is(err, facade.ErrClosed) {
			return err
		}
		return nil
	})
}
