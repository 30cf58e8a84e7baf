package realnet

import (
	"encoding/binary"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"

	"github.com/throng/throng/internal/scope"
)

const (
	// A tunnel may send strangerRate packets a second to addresses that have not called it, after a
	// first strangerBurst. That allows a newcomer its dials in a crowd, and is too little for a flood.
	strangerRate  = 50
	strangerBurst = 200
	// maxCallers is how many addresses a tunnel is sure to remember. It holds up to twice as many.
	maxCallers = 1024

	stunHeader      = 20
	stunMagicCookie = 0x2112a442
	stunBinding     = 0x0001
	stunClassBits   = 0x0110
)

// A tunnelGuard keeps an admitted tunnel from being a way into the server's own network, or a source
// of anything but calls to peers.
type tunnelGuard struct {
	server    *tunnelServer
	strangers *rate.Limiter

	mu             sync.Mutex
	callers, older map[netip.AddrPort]struct{}
}

func newTunnelGuard(s *tunnelServer) *tunnelGuard {
	return &tunnelGuard{server: s, strangers: rate.NewLimiter(strangerRate, strangerBurst), callers: map[netip.AddrPort]struct{}{}}
}

func (g *tunnelGuard) noteCall(from netip.AddrPort) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.callers[from] = struct{}{}; len(g.callers) == maxCallers {
		g.callers, g.older = map[netip.AddrPort]struct{}{}, g.callers
	}
}

func (g *tunnelGuard) hasCalled(addr netip.AddrPort) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, lately := g.callers[addr]
	_, earlier := g.older[addr]
	return lately || earlier
}

// allows judges a packet for any address but the node's own.
func (g *tunnelGuard) allows(p packet) bool {
	d := g.server.driver
	switch {
	case d.permitSocket(p.addr) != nil:
		return false
	case g.hasCalled(p.addr):
		return true
	case !isInitial(p.data) && !isSTUNBinding(p.data):
		return false
	}
	// A node on loopback has been kept to loopback above, and may use all of it.
	open := d.local.Addr().IsLoopback() || d.config.Public.Of(p.addr) == scope.Public || g.server.isInWorld(p.addr)
	return open && g.strangers.Allow()
}

// isInitial knows the packet with which a client of QUIC version 1 calls.
func isInitial(data []byte) bool {
	return len(data) >= packetSize && data[0]&0xf0 == 0xc0 && binary.BigEndian.Uint32(data[1:]) == 1
}

func isSTUNBinding(data []byte) bool {
	return len(data) >= stunHeader &&
		binary.BigEndian.Uint16(data)&^stunClassBits == stunBinding &&
		int(binary.BigEndian.Uint16(data[2:])) == len(data)-stunHeader &&
		binary.BigEndian.Uint32(data[4:]) == stunMagicCookie
}
