package driver

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/throng/throng/internal/seam"
)

// The kernel hides TCP's packets, so they are estimated.
const (
	// tcpSegment is the payload of a full packet on Ethernet.
	tcpSegment = 1448
	// tcpBarePackets is how many each end sends to open and close a connection.
	tcpBarePackets = 3
)

// A gatedConn is a TCP connection whose writes wait at the gate. The kernel sends its ACKs unasked, so reads wait
// until those have been paid for, which slows the other end in turn.
type gatedConn struct {
	net.Conn
	gate    *socketGate
	headers int
	// The bare packets are paid for with the first read or write, so that accepting never waits.
	begun   atomic.Bool
	closed  chan struct{}
	closing sync.Once
}

func (g *socketGate) guard(conn net.Conn) net.Conn {
	headers := ipHeader(addrPortOf(conn.RemoteAddr())) + tcpHeader
	g.counter.received.Add(uint64(tcpBarePackets * headers))
	return &gatedConn{Conn: conn, gate: g, headers: headers, closed: make(chan struct{})}
}

func (c *gatedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	forth, back := c.costOf(n)
	c.gate.counter.received.Add(uint64(forth))
	c.pay(back)
	return n, err
}

func (c *gatedConn) Write(b []byte) (int, error) {
	forth, back := c.costOf(len(b))
	c.gate.counter.received.Add(uint64(back))
	if c.pay(0) && c.gate.pass(forth, seam.Links) {
		return c.Conn.Write(b)
	}
	written := 0
	for written < len(b) {
		segment := b[written:min(written+tcpSegment, len(b))]
		if !c.pay(len(segment) + c.headers) {
			return written, net.ErrClosed
		}
		n, err := c.Conn.Write(segment)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *gatedConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// pay reports false if the connection or the node is closed first.
func (c *gatedConn) pay(cost int) bool {
	if !c.begun.Swap(true) {
		cost += tcpBarePackets * c.headers
	}
	for ; cost > 0; cost -= seam.LargestPacket {
		if !c.gate.await(min(cost, seam.LargestPacket), c.closed) {
			return false
		}
	}
	return true
}

// costOf assumes one ACK for every two segments.
func (c *gatedConn) costOf(bytes int) (forth, back int) {
	segments := piecesOf(bytes, tcpSegment)
	return bytes + segments*c.headers, piecesOf(segments, 2) * c.headers
}
