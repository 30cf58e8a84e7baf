package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/facade"
)

// A node is a facade.Node with all that C holds of it.
type node struct {
	*facade.Node
	handle C.throng_node
	// When throng_now was 0.
	epoch time.Time
	// Nil on real sockets.
	network *network
	// A wait has taken the signal of Pending since the last poll.
	pending atomic.Bool

	mu     sync.Mutex
	closed bool
	// The handles of its entities, groups and rooms.
	dependents map[C.uint64_t]struct{}
	entities   map[facade.EntityID]*entity
	// Both are lent until the next poll.
	events arena
	names  names
	// Those of the last poll.
	vanished map[facade.EntityID]facade.Replica
}

func newNode(joined *facade.Node, on *network) *node {
	n := &node{
		Node: joined, epoch: joined.Now(), network: on,
		dependents: map[C.uint64_t]struct{}{}, entities: map[facade.EntityID]*entity{}, vanished: map[facade.EntityID]facade.Replica{},
	}
	n.handle.handle = handles.add(n)
	return n
}

func nodeOf(handle C.throng_node) *node {
	return lookUp[*node](handle.handle, "node", "has been closed")
}

// locked refuses a call that another thread's throng_close has overtaken, since nobody would free what it made.
func (n *node) locked(run func() error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return fmt.Errorf("%w: the node has been closed", errStale)
	}
	return run()
}

// adopt and drop need the lock.
func (n *node) adopt(dependent any) C.uint64_t {
	handle := handles.add(dependent)
	n.dependents[handle] = struct{}{}
	return handle
}

func (n *node) drop(handle C.uint64_t) {
	handles.remove(handle)
	delete(n.dependents, handle)
}

func (n *node) close() error {
	if err := n.locked(func() error {
		n.closed = true
		handles.remove(n.handle.handle)
		for handle := range n.dependents {
			n.drop(handle)
		}
		n.events.free()
		n.names.free()
		return nil
	}); err != nil {
		return err
	}
	if n.network != nil {
		n.network.nodes.Delete(n)
	}
	return n.Close()
}

func (n *node) timeOf(seconds C.double) time.Time {
	return n.epoch.Add(durationOf(seconds, "the time"))
}

func (n *node) now() C.double { return C.double(n.Now().Sub(n.epoch).Seconds()) }

//export throng_close
func throng_close(handle C.throng_node) C.throng_status {
	return slowCall(func() error { return nodeOf(handle).close() })
}

//export throng_renew_ticket
func throng_renew_ticket(handle C.throng_node, ticket *C.const_char) C.throng_status {
	return call(func() error { return nodeOf(handle).RenewTicket(textOf(ticket, "ticket")) })
}

//export throng_now
func throng_now(handle C.throng_node, place *C.double) C.throng_status {
	return call(func() error {
		*need(place, "time") = nodeOf(handle).now()
		return nil
	})
}

//export throng_world_time
func throng_world_time(handle C.throng_node, place *C.double) C.throng_status {
	return call(func() error {
		*need(place, "time") = C.double(nodeOf(handle).WorldTime().Seconds())
		return nil
	})
}

var nats = map[facade.NAT]C.throng_nat{
	facade.NoNAT: C.THRONG_NAT_NONE, facade.Firewall: C.THRONG_NAT_FIREWALL, facade.FullCone: C.THRONG_NAT_FULL_CONE,
	facade.PortRestricted: C.THRONG_NAT_PORT_RESTRICTED, facade.Symmetric: C.THRONG_NAT_SYMMETRIC, facade.NoUDP: C.THRONG_NAT_NO_UDP,
}

//export throng_describe_node
func throng_describe_node(handle C.throng_node, info *C.throng_node_info) C.throng_status {
	return call(func() error {
		n := nodeOf(handle)
		stats := n.Stats()
		*need(info, "info") = C.throng_node_info{
			id: peerToC(n.ID()), cell_size: C.double(n.CellSize()), nat: nats[n.Connectivity().NAT],
			bytes_sent: C.uint64_t(stats.BytesSent), bytes_received: C.uint64_t(stats.BytesReceived), rate: C.int64_t(stats.Rate),
			links: C.int32_t(stats.Links), neighbours: C.int32_t(stats.Neighbours), unreachable: C.int32_t(stats.Unreachable),
		}
		putText(info.address[:], n.Addr())
		return nil
	})
}

//export throng_describe_peer
func throng_describe_peer(handle C.throng_node, id *C.const_peer_id, info *C.throng_peer_info) C.throng_status {
	return call(func() error {
		*need(info, "info") = C.throng_peer_info{}
		n, peer := nodeOf(handle), peerOf(id)
		for _, link := range n.Links() {
			if link.Peer == peer {
				version, _ := n.VersionOf(peer)
				holder, _ := n.Holder(peer)
				info.round_trip, info.loss, info.direct = C.double(link.RoundTrip.Seconds()), C.double(link.Loss), link.Path == facade.Direct
				putText(info.version[:], version)
				putText(info.name[:], holder.Name)
				putText(info.role[:], holder.Role)
				return nil
			}
		}
		return fmt.Errorf("%w: the node has no link to %s", facade.ErrNotFound, peer)
	})
}
