package main

// #include "exports.h"
import "C"

import (
	"unsafe"

	"github.com/throng/throng/facade"
)

//export throng_describe_entity
func throng_describe_entity(handle C.throng_entity, place *C.throng_replica) C.throng_status {
	return call(func() error {
		e := entityOf(handle)
		return e.node.give(place, e.Replica(), true, e.node.now())
	})
}

//export throng_ready
func throng_ready(handle C.throng_entity, ready *C.bool) C.throng_status {
	return call(func() error {
		*need(ready, "ready") = C.bool(entityOf(handle).Ready())
		return nil
	})
}

//export throng_sees
func throng_sees(handle C.throng_entity, first *C.throng_replica, capacity C.size_t, count *C.size_t) C.throng_status {
	return call(func() error {
		into, e := arrayOf(first, capacity, count), entityOf(handle)
		return e.node.fill(into, e.Sees(), e.node.now())
	})
}

//export throng_move
func throng_move(handle C.throng_entity, pose *C.const_pose) C.throng_status {
	return call(func() error { return entityOf(handle).Move(poseOf(pose)) })
}

//export throng_move_at
func throng_move_at(handle C.throng_entity, pose *C.const_pose, at C.double) C.throng_status {
	return call(func() error {
		e := entityOf(handle)
		return e.MoveAt(poseOf(pose), e.node.timeOf(at))
	})
}

//export throng_teleport
func throng_teleport(handle C.throng_entity, scene *C.const_char, pose *C.const_pose) C.throng_status {
	return call(func() error { return entityOf(handle).Teleport(textOf(scene, "scene"), poseOf(pose)) })
}

//export throng_attach
func throng_attach(handle C.throng_entity, parent *C.const_entity_id, local *C.const_pose) C.throng_status {
	return call(func() error { return entityOf(handle).Attach(entityIDOf(parent), poseOf(local)) })
}

//export throng_detach
func throng_detach(handle C.throng_entity) C.throng_status {
	return call(func() error { return entityOf(handle).Detach() })
}

//export throng_set_interest
func throng_set_interest(handle C.throng_entity, radius C.double) C.throng_status {
	return call(func() error { return entityOf(handle).SetInterest(float64(radius)) })
}

//export throng_set_weight
func throng_set_weight(handle C.throng_entity, weight C.double) C.throng_status {
	return call(func() error { return entityOf(handle).SetWeight(float64(weight)) })
}

//export throng_set
func throng_set(handle C.throng_entity, name *C.const_char, value C.throng_value) C.throng_status {
	return call(func() error { return entityOf(handle).Set(named(name, &value)) })
}

//export throng_set_for
func throng_set_for(handle C.throng_entity, peers *C.const_peer_id, count C.size_t, property *C.const_char, value C.throng_value) C.throng_status {
	return call(func() error {
		name, data := named(property, &value)
		return entityOf(handle).SetFor(listOf(peers, count, "peers", peerOf), name, data)
	})
}

//export throng_set_blob
func throng_set_blob(handle C.throng_entity, name *C.const_char, bytes *C.const_void, size C.size_t) C.throng_status {
	return call(func() error {
		return entityOf(handle).SetBlob(textOf(name, "name"), span((*byte)(unsafe.Pointer(bytes)), size, facade.MaxBlobSize, "the blob"))
	})
}

//export throng_claim
func throng_claim(handle C.throng_node, id *C.const_entity_id, pose *C.const_pose) C.throng_status {
	return call(func() error {
		if pose == nil {
			return nodeOf(handle).Claim(entityIDOf(id))
		}
		return nodeOf(handle).ClaimWith(entityIDOf(id), poseOf(pose))
	})
}

//export throng_give
func throng_give(handle C.throng_entity, to *C.const_peer_id) C.throng_status {
	return call(func() error { return entityOf(handle).Give(peerOf(to)) })
}

//export throng_set_claimable
func throng_set_claimable(handle C.throng_entity, claimable C.bool) C.throng_status {
	return call(func() error { return entityOf(handle).SetClaimable(bool(claimable)) })
}

//export throng_borrowed
func throng_borrowed(handle C.throng_entity, borrowed *C.bool) C.throng_status {
	return call(func() error {
		*need(borrowed, "borrowed") = C.bool(entityOf(handle).Borrowed())
		return nil
	})
}
