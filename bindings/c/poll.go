package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/throng/throng/facade"
)

//export throng_poll
func throng_poll(handle C.throng_node, first **C.const_event, count *C.size_t) C.throng_status {
	return call(func() error {
		*need(count, "count") = 0
		putPointer(need(first, "events"), nil)
		n := nodeOf(handle)
		return n.locked(func() error {
			n.pending.Store(false)
			n.events.free()
			n.names.trim()
			clear(n.vanished)
			happened := n.Poll()
			if len(happened) == 0 {
				return nil
			}
			w := eventWriter{node: n, now: n.now(), empty: n.events.text("")}
			events := allocate[C.throng_event](&n.events, len(happened))[:0]
			for _, event := range happened {
				if next := events[:len(events)+1]; w.write(&next[len(events)], event) {
					events = next
				}
			}
			putPointer(first, unsafe.SliceData(events))
			*count = C.size_t(len(events))
			return nil
		})
	})
}

//export throng_wait
func throng_wait(handle C.throng_node, timeout C.double) C.throng_status {
	return call(func() error {
		n := nodeOf(handle)
		if longest := lengthOf(timeout, "the timeout"); !n.pending.Load() && !within(longest, n.Pending()) {
			return fmt.Errorf("%w: nothing has happened", errIncomplete)
		}
		n.pending.Store(true)
		return n.locked(func() error { return nil })
	})
}

// An eventWriter fills one poll's events, under the node's lock.
type eventWriter struct {
	node  *node
	now   C.double
	empty *C.char
	to    *C.throng_event
}

// write reports false for a kind of event that C has no name for.
func (w *eventWriter) write(to *C.throng_event, event facade.Event) bool {
	w.to = to
	to.error, to.name, to.text, to.place, to.replica.kind, to.replica.scene = w.empty, w.empty, w.empty, w.empty, w.empty, w.empty
	for _, write := range []func(facade.Event) C.throng_event_type{w.ofReplicas, w.ofNode, w.ofOwnership, w.ofChat, w.ofRooms} {
		if to._type = write(event); to._type != 0 {
			return true
		}
	}
	return false
}

func (w *eventWriter) replica(replica facade.Replica, age time.Duration) {
	w.node.putReplica(&w.to.replica, &replica, w.now-C.double(age.Seconds()))
	w.to.id, w.to.age = w.to.replica.id, C.double(age.Seconds())
}

func (w *eventWriter) about(id facade.EntityID, peer facade.PeerID) {
	putEntityID(&w.to.id, id)
	w.to.peer = peerToC(peer)
}

func (w *eventWriter) in(place string, peer facade.PeerID) {
	w.to.place, w.to.peer = w.text(place), peerToC(peer)
}

func (w *eventWriter) text(text string) *C.char { return w.node.events.text(text) }

// message takes empty data for none, since the wire does not tell them apart.
func (w *eventWriter) message(name string, data []byte) {
	if w.to.name = w.text(name); len(data) > 0 {
		w.to.data = rawValue(&w.node.events, data)
	}
}

func (w *eventWriter) failure(err error) {
	if w.to.status = statusOf(err); err != nil {
		w.to.error = w.text(err.Error())
	}
}

func (w *eventWriter) peers(peers []facade.PeerID) {
	list := allocate[C.throng_peer_id](&w.node.events, len(peers))
	for i, peer := range peers {
		list[i] = peerToC(peer)
	}
	w.to.peers, w.to.peer_count = unsafe.SliceData(list), C.size_t(len(list))
}
