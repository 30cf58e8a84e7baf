package virtual

import (
	"encoding/binary"
	"net/netip"

	"github.com/throng/throng/internal/seam"
)

const (
	firstPort = 4700
	// Addresses come from 198.18.0.0/15, which is set aside for benchmarks and is not private.
	addressBlock = 1 << 17
	// Routers take their ports from this range, which ends below probePort.
	firstSparePort, sparePorts = 10_000, 40_000
	// probePort stands for the fresh socket that a probe leaves from. The ephemeralPorts after it stand for those of TCP's clients.
	probePort, ephemeralPorts = 50_000, 10_000
)

// An addrKey is an IPv4 address and port in one word, which is quick to hash. It is zero for any other address.
type addrKey uint64

func keyOf(addr netip.AddrPort) addrKey {
	if !addr.Addr().Unmap().Is4() {
		return 0
	}
	ip := addr.Addr().As4()
	return addrKey(binary.BigEndian.Uint32(ip[:]))<<16 | addrKey(addr.Port())
}

// A socket is an address, which outlives the host that listened there.
type socket struct {
	addr netip.AddrPort
	host *Host // Nil if nobody has listened, or its host has moved away.

	// A private address has a way out, and a router's outside port a way in.
	wayOut, wayIn *router
}

// listener returns the machine that a packet for s travels to, or nil.
func (s *socket) listener() *Host {
	if s.wayIn != nil && s.wayIn.inside != nil {
		return s.wayIn.inside.host
	}
	return s.host
}

func (n *Network) newSocket() *socket {
	n.lastAddress++
	low := n.lastAddress % addressBlock
	ip := netip.AddrFrom4([4]byte{198, 18 + byte(low>>16), byte(low >> 8), byte(low)})
	s := &socket{addr: netip.AddrPortFrom(ip, uint16(firstPort+n.lastAddress/addressBlock))}
	n.sockets[keyOf(s.addr)] = s
	return s
}

// socketBehind returns what a host listens on if the network knows it as front. A private address
// is left out of the network's map, so nobody else can reach it.
func (n *Network) socketBehind(kind NAT, front *socket) *socket {
	if kind == Public {
		return front
	}
	n.lastLAN++
	ip := netip.AddrFrom4([4]byte{10, byte(n.lastLAN >> 8), byte(n.lastLAN), 2})
	inside := &socket{addr: netip.AddrPortFrom(ip, front.addr.Port())}
	putBehindRouter(inside, front, kind)
	return inside
}

// socketAt returns a socket where nobody listens if the address was never given out.
func (n *Network) socketAt(addr netip.AddrPort) *socket {
	if s := n.sockets[keyOf(addr)]; s != nil {
		return s
	}
	// It may be one of the ports of a router, which knows whether that is open.
	if front := n.sockets[keyOf(netip.AddrPortFrom(addr.Addr(), firstPort))]; front != nil && front.wayIn != nil && behaviours[front.wayIn.kind].portPerDestination {
		return &socket{addr: addr, wayIn: front.wayIn}
	}
	return &socket{addr: addr}
}

func (h *Host) listen(s *socket) {
	h.socket, s.host = s, h
	h.tell(seam.Listening{Addrs: []netip.AddrPort{s.addr}})
	h.settle()
}

func (h *Host) move(kind NAT, front *socket) {
	h.socket.host = nil
	h.listen(h.network.socketBehind(kind, front))
	// A frozen core hears of it on waking.
	h.coreTimer.set(h.Now())
}

func (h *Host) nat() NAT {
	if r := h.socket.wayOut; r != nil {
		return r.kind
	}
	return Public
}

// front returns the host's socket as the network knows it.
func (h *Host) front() *socket {
	if r := h.socket.wayOut; r != nil {
		return r.front
	}
	return h.socket
}

// Addr returns where the host listens, or last did. Behind a NAT that is a private address.
func (h *Host) Addr() netip.AddrPort {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return h.socket.addr
}

// Outside returns the host's address on the network, and whether a stranger's call gets in there.
func (h *Host) Outside() (addr netip.AddrPort, callable bool) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return h.front().addr, !behaviours[h.nat()].repliesOnly
}

// UseWebPort makes the host stand for one on port 443, which is all that a proxy lets its users reach.
func (h *Host) UseWebPort() {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.onWebPort = true
}
