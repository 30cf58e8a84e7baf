package main

// #include "exports.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

type network struct {
	*sim.Network
	// mu keeps a node from joining a network that is being closed.
	mu     sync.Mutex
	closed bool
	// Its keys are the nodes that are open.
	nodes sync.Map
}

func networkOf(handle C.throng_network) *network {
	return lookUp[*network](handle.handle, "network", "has been closed")
}

// simulate is call for package sim, which panics with an error when a value is out of range.
func simulate(export func()) C.throng_status {
	return call(func() (err error) {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case runtime.Error:
				panic(cause)
			case error:
				err = fmt.Errorf("%w: %w", facade.ErrInvalid, cause)
			default:
				panic(cause)
			}
		}()
		export()
		return nil
	})
}

func (w *network) member(handle C.throng_node) *facade.Node {
	n := nodeOf(handle)
	if n.network != w {
		refuse(facade.ErrInvalid, "the node is not on this network")
	}
	return n.Node
}

//export throng_network_create
func throng_network_create(c *C.const_network_config, place *C.throng_network) C.throng_status {
	return simulate(func() {
		*need(place, "network") = C.throng_network{}
		config := sim.NetworkConfig{
			Seed: uint64(need(c, "config").seed), Delay: lengthOf(c.delay, "config.delay"), Jitter: lengthOf(c.jitter, "config.jitter"), Loss: float64(c.loss),
		}
		place.handle = handles.add(&network{Network: sim.NewNetwork(config)})
	})
}

//export throng_network_close
func throng_network_close(handle C.throng_network) C.throng_status {
	return call(func() (err error) {
		w := networkOf(handle)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.closed = true
		handles.remove(handle.handle)
		for n := range w.nodes.Range {
			if failed := n.(*node).close(); !errors.Is(failed, errStale) {
				err = errors.Join(err, failed)
			}
		}
		return err
	})
}

//export throng_network_join
func throng_network_join(handle C.throng_network, config *C.const_config, place *C.throng_node) C.throng_status {
	return call(func() error {
		*need(place, "node") = C.throng_node{}
		w := networkOf(handle)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.closed {
			return fmt.Errorf("%w: the network has been closed", errStale)
		}
		joined, err := w.Join(configOf(config))
		if err == nil {
			n := newNode(joined, w)
			w.nodes.Store(n, nil)
			*place = n.handle
		}
		return err
	})
}

//export throng_network_advance
func throng_network_advance(handle C.throng_network, duration C.double) C.throng_status {
	return simulate(func() { networkOf(handle).Advance(lengthOf(duration, "the duration")) })
}

//export throng_network_crash
func throng_network_crash(handle C.throng_network, n C.throng_node) C.throng_status {
	return simulate(func() {
		w := networkOf(handle)
		w.Crash(w.member(n))
	})
}

//export throng_network_freeze
func throng_network_freeze(handle C.throng_network, n C.throng_node, duration C.double) C.throng_status {
	return simulate(func() {
		w := networkOf(handle)
		w.Freeze(w.member(n), lengthOf(duration, "the duration"))
	})
}

//export throng_network_partition
func throng_network_partition(handle C.throng_network, side *C.const_node, count C.size_t) C.throng_status {
	return simulate(func() {
		w := networkOf(handle)
		w.Partition(listOf(side, count, "side", func(n *C.throng_node) *facade.Node { return w.member(*n) })...)
	})
}

//export throng_network_heal
func throng_network_heal(handle C.throng_network) C.throng_status {
	return simulate(func() { networkOf(handle).Heal() })
}

//export throng_network_set_loss
func throng_network_set_loss(handle C.throng_network, loss C.double) C.throng_status {
	return simulate(func() { networkOf(handle).SetLoss(float64(loss)) })
}

var routers = map[C.throng_nat]sim.NAT{
	C.THRONG_NAT_UNKNOWN: sim.Public, C.THRONG_NAT_NONE: sim.Public, C.THRONG_NAT_FULL_CONE: sim.FullCone,
	C.THRONG_NAT_PORT_RESTRICTED: sim.PortRestricted, C.THRONG_NAT_SYMMETRIC: sim.Symmetric, C.THRONG_NAT_NO_UDP: sim.NoUDP,
}

//export throng_network_set_link
func throng_network_set_link(handle C.throng_network, n C.throng_node, link *C.const_link_config) C.throng_status {
	return simulate(func() {
		router, ok := routers[need(link, "link").nat]
		if !ok {
			refuse(facade.ErrInvalid, "the virtual network has no NAT of kind %d", link.nat)
		}
		w := networkOf(handle)
		w.SetLink(w.member(n), sim.LinkConfig{
			Delay: lengthOf(link.delay, "link.delay"), Jitter: lengthOf(link.jitter, "link.jitter"), Loss: float64(link.loss),
			Upstream: int(link.upstream), Downstream: int(link.downstream), NAT: router,
		})
	})
}
