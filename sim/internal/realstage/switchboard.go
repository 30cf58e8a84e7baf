package realstage

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// A switchboard knows whose each port is, and which nodes are cut off.
type switchboard struct {
	mu     sync.RWMutex
	owners map[int]*line // By port. A port's next owner replaces its last.
	cutOff map[*line]bool
}

func (b *switchboard) cut(side []*line) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cutOff = map[*line]bool{}
	for _, l := range side {
		b.cutOff[l] = true
	}
}

func (b *switchboard) connects(from *line, to net.Addr) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	udp, isUDP := to.(*net.UDPAddr)
	return isUDP && !from.dead.Load() && b.cutOff[from] == b.cutOff[b.owners[udp.Port]]
}

// A line is all the sockets of one node.
type line struct {
	board *switchboard
	dead  atomic.Bool
	addr  netip.AddrPort // Of its first socket, the one that it listens on. Guarded by the board.
}

func (l *line) listen(addr netip.AddrPort) (net.PacketConn, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return nil, err
	}
	local := conn.LocalAddr().(*net.UDPAddr)
	l.board.mu.Lock()
	defer l.board.mu.Unlock()
	if l.board.owners == nil {
		l.board.owners = map[int]*line{}
	}
	l.board.owners[local.Port] = l
	if !l.addr.IsValid() {
		l.addr = netip.AddrPortFrom(addr.Addr(), local.AddrPort().Port())
	}
	return socket{conn, l}, nil
}

func (l *line) first() netip.AddrPort {
	l.board.mu.RLock()
	defer l.board.mu.RUnlock()
	return l.addr
}

// A socket hides all of a UDP socket but its plain calls, so that no packet can pass WriteTo by.
type socket struct {
	net.PacketConn
	line *line
}

func (s socket) WriteTo(packet []byte, to net.Addr) (int, error) {
	if !s.line.board.connects(s.line, to) {
		return len(packet), nil
	}
	return s.PacketConn.WriteTo(packet, to)
}
