package virtual

import (
	"net/netip"

	"github.com/throng/throng/internal/seam"
)

const (
	firstPort = 4700
	// Addresses come from 198.18.0.0/15, which is set aside for benchmarks and is not private.
	addressBlock = 1 << 17
)

// A socket is an address, which outlives the host that listened there. Connections point to it,
// so that routing a packet needs no map.
type socket struct {
	addr netip.AddrPort
	host *Host // Nil if nobody listens.
}

func (n *Network) newSocket() *socket {
	number := len(n.sockets) + 1
	low := number % addressBlock
	ip := netip.AddrFrom4([4]byte{198, 18 + byte(low>>16), byte(low >> 8), byte(low)})
	s := &socket{addr: netip.AddrPortFrom(ip, uint16(firstPort+number/addressBlock))}
	n.sockets[s.addr] = s
	return s
}

// socketAt returns a socket where nobody listens if the address was never given out.
func (n *Network) socketAt(addr netip.AddrPort) *socket {
	if s := n.sockets[netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())]; s != nil {
		return s
	}
	return &socket{addr: addr}
}

func (h *Host) listen(s *socket) {
	h.socket, s.host = s, h
	h.tell(seam.Listening{Addrs: []netip.AddrPort{s.addr}})
	h.settle()
}

// Addr returns where the host listens, or last did.
func (h *Host) Addr() netip.AddrPort {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	return h.socket.addr
}
