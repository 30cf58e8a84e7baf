package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/throng/throng/facade"
)

// putReplica needs the lock.
func (n *node) putReplica(place *C.throng_replica, replica *facade.Replica, at C.double) {
	putEntityID(&place.id, replica.ID)
	place.owner, place.radius, place.node, place.time = peerToC(replica.Owner), C.double(replica.Radius), n.handle, at
	*(*facade.Pose)(unsafe.Pointer(&place.pose)) = replica.Pose
	putPointer(&place.kind, n.names.of(replica.Kind))
	putPointer(&place.scene, n.names.of(replica.Scene))
}

func (n *node) fill(into array[C.throng_replica], replicas iter.Seq[facade.Replica], at C.double) error {
	return n.locked(func() error {
		for replica := range replicas {
			if place := into.next(); place != nil {
				n.putReplica(place, &replica, at)
			}
		}
		return into.finish()
	})
}

func (n *node) give(place *C.throng_replica, replica facade.Replica, found bool, at C.double) error {
	need(place, "replica")
	if !found {
		return fmt.Errorf("%w: the node does not list that entity", facade.ErrNotFound)
	}
	return n.locked(func() error {
		n.putReplica(place, &replica, at)
		return nil
	})
}

//export throng_replicas
func throng_replicas(handle C.throng_node, first *C.throng_replica, capacity C.size_t, count *C.size_t) C.throng_status {
	return call(func() error {
		into, n := arrayOf(first, capacity, count), nodeOf(handle)
		return n.fill(into, n.Replicas(), n.now())
	})
}

//export throng_replicas_at
func throng_replicas_at(handle C.throng_node, at C.double, first *C.throng_replica, capacity C.size_t, count *C.size_t) C.throng_status {
	return call(func() error {
		into, n := arrayOf(first, capacity, count), nodeOf(handle)
		return n.fill(into, n.ReplicasAt(n.timeOf(at)), at)
	})
}

//export throng_find_replica
func throng_find_replica(handle C.throng_node, id *C.const_entity_id, place *C.throng_replica) C.throng_status {
	return call(func() error {
		n := nodeOf(handle)
		replica, found := n.Replica(entityIDOf(id))
		return n.give(place, replica, found, n.now())
	})
}

//export throng_find_replica_at
func throng_find_replica_at(handle C.throng_node, id *C.const_entity_id, at C.double, place *C.throng_replica) C.throng_status {
	return call(func() error {
		n := nodeOf(handle)
		replica, found := n.ReplicaAt(entityIDOf(id), n.timeOf(at))
		return n.give(place, replica, found, at)
	})
}

// replicaOf finds the entity again, in each place that can have handed it out. Keeping a copy of each would cost every frame.
func replicaOf(given *C.throng_replica) facade.Replica {
	n, id := nodeOf(need(given, "replica").node), entityIDOf(&given.id)
	if replica, ok := n.Replica(id); ok {
		return replica
	}
	if own, ok := n.Entity(id); ok {
		return own.Replica()
	}
	n.mu.Lock()
	replica, ok := n.vanished[id]
	n.mu.Unlock()
	if !ok {
		replica, ok = n.ReplicaAt(id, n.timeOf(given.time))
	}
	if !ok {
		refuse(facade.ErrNotFound, "the node no longer has that entity")
	}
	return replica
}

//export throng_get
func throng_get(replica *C.const_replica, property *C.const_char, kind C.throng_type, value *C.throng_value) C.throng_status {
	return handOut(value, func(memory *arena) (C.throng_value, error) {
		name := textOf(property, "name")
		data := replicaOf(replica).Property(name)
		if data == nil {
			return C.throng_value{}, fmt.Errorf("%w: the entity has no property %.40q", facade.ErrNotFound, name)
		}
		return decode(memory, data, kind)
	})
}

//export throng_properties
func throng_properties(replica *C.const_replica, value *C.throng_value) C.throng_status {
	return handOut(value, func(memory *arena) (C.throng_value, error) {
		var pairs []C.throng_value
		for name, data := range replicaOf(replica).Properties() {
			pairs = append(pairs, textValue(memory, withoutZeroes(name)), rawValue(memory, data))
		}
		items := allocate[C.throng_value](memory, len(pairs))
		copy(items, pairs)
		return sized(C.THRONG_MAP, unsafe.Pointer(unsafe.SliceData(items)), len(pairs)/2), nil
	})
}

//export throng_parent
func throng_parent(replica *C.const_replica, place *C.throng_entity_id) C.throng_status {
	return call(func() error {
		parent, ok := replicaOf(replica).Parent()
		if putEntityID(need(place, "parent"), parent); !ok {
			return fmt.Errorf("%w: the entity is not attached", facade.ErrNotFound)
		}
		return nil
	})
}

//export throng_blob_size
func throng_blob_size(replica *C.const_replica, name *C.const_char, place *C.size_t) C.throng_status {
	return call(func() error {
		size, ok := replicaOf(replica).Blob(textOf(name, "name"))
		if *need(place, "size") = C.size_t(size); !ok {
			return fmt.Errorf("%w: the entity has no such blob", facade.ErrNotFound)
		}
		return nil
	})
}

//export throng_fetch
func throng_fetch(handle C.throng_node, id *C.const_entity_id, name *C.const_char) C.throng_status {
	return call(func() error { return nodeOf(handle).Fetch(entityIDOf(id), textOf(name, "name")) })
}

//export throng_explain
func throng_explain(handle C.throng_node, id *C.const_entity_id) C.throng_status {
	return call(func() error { return nodeOf(handle).Explain(entityIDOf(id)) })
}
