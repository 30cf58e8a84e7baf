// Package memnet is a packet network in memory, on which tests run real nodes at any address.
//
// It waits only on channels and timers, so under testing/synctest it runs in virtual time.
//
// It is an engine part, not public API. It imports nothing of Throng's.
package memnet

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// firstFreePort is where systems start to look for one.
	firstFreePort = 49152
	// maxInFlight bounds the packets on their way to one socket, as its buffer would.
	maxInFlight = 4096
)

// Config describes every path of a Network.
type Config struct {
	Delay time.Duration // One way.
}

// A Network carries packets between its sockets, in order.
type Network struct {
	delay time.Duration

	mu      sync.Mutex
	sockets map[netip.AddrPort]*socket
	cut     map[netip.AddrPort]bool
}

// New returns a network with no sockets. It starts no goroutine, and needs no closing.
func New(config Config) *Network {
	return &Network{
		delay:   config.Delay,
		sockets: map[netip.AddrPort]*socket{},
		cut:     map[netip.AddrPort]bool{},
	}
}

// ListenPacket opens a socket at any specific address. Port 0 picks a free one.
func (n *Network) ListenPacket(addr netip.AddrPort) (net.PacketConn, error) {
	if !addr.IsValid() || addr.Addr().IsUnspecified() {
		return nil, errors.New("a socket in memory has no interfaces, and needs a specific address")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if addr.Port() == 0 {
		addr = netip.AddrPortFrom(addr.Addr(), firstFreePort)
		for n.sockets[addr] != nil {
			addr = netip.AddrPortFrom(addr.Addr(), addr.Port()+1)
		}
	}
	// The search wraps round to 0 if every port is taken.
	if addr.Port() == 0 || n.sockets[addr] != nil {
		return nil, syscall.EADDRINUSE
	}
	s := &socket{network: n, addr: addr, changed: make(chan struct{})}
	n.sockets[addr] = s
	return s, nil
}

// Cut loses all that is sent to or from addr until Mend, as if its machine had died.
func (n *Network) Cut(addr netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut[addr] = true
}

// Mend undoes Cut.
func (n *Network) Mend(addr netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.cut, addr)
}

// carry is called with mu held.
func (n *Network) carry(data []byte, from, to netip.AddrPort) {
	receiver := n.sockets[to]
	if receiver == nil || n.cut[from] || n.cut[to] || len(receiver.inFlight) == maxInFlight {
		return
	}
	receiver.inFlight = append(receiver.inFlight, packet{slices.Clone(data), from, time.Now().Add(n.delay)})
	if len(receiver.inFlight) == 1 {
		receiver.wakeReaders()
	}
}
