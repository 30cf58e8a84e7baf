package realnet

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/throng/throng/internal/seam"
)

// Header sizes, in bytes.
const (
	ipv4Header = 20
	ipv6Header = 40
	udpHeader  = 8
	tcpHeader  = 32 // With the timestamp option.

	// quicOverhead is a short header (7), the start of a frame (2) and the tag (16).
	quicOverhead = 25
	// packetOverhead is what a class is charged for a packet beside its payload. It is the least
	// that a packet can cost, so that the classes are never charged more than was sent.
	packetOverhead = ipv4Header + udpHeader + quicOverhead
)

// The kernel hides TCP's packets, so they are estimated.
const (
	// tcpSegment is the payload of a full packet on Ethernet.
	tcpSegment = 1448
	// tcpBarePackets is how many each end sends to open and close a connection.
	tcpBarePackets = 3
)

// A meter counts a node's bytes at its sockets. The classes are charged as payloads are handed
// to QUIC; what they leave unexplained is seam.Links: handshakes, ACKs and retransmissions.
type meter struct {
	sent, received atomic.Uint64
	charged        [seam.Classes]atomic.Uint64
	connections    atomic.Int64

	mu       sync.Mutex
	reported seam.Traffic
}

func (m *meter) charge(class seam.Class, bytes int) { m.charged[class].Add(uint64(bytes)) }

// read shares out the bytes sent since the last reading, so that no class ever shrinks. A charge
// that has run ahead of the socket waits for a later reading.
func (m *meter) read() seam.Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := &m.reported
	fresh := m.sent.Load() - t.Sent
	t.Sent += fresh
	for class := range seam.Classes {
		if class != seam.Links {
			share := min(fresh, m.charged[class].Load()-t.SentByClass[class])
			t.SentByClass[class] += share
			fresh -= share
		}
	}
	t.SentByClass[seam.Links] += fresh
	t.Received = m.received.Load()
	t.Connections = int(m.connections.Load())
	return *t
}

func piecesOf(bytes, pieceSize int) int { return (bytes + pieceSize - 1) / pieceSize }

// streamCost is the charge for bytes that are written to a stream together.
func streamCost(bytes int) int {
	return bytes + piecesOf(bytes, packetSize-quicOverhead)*packetOverhead
}

func udpCost(payload, packets int, remote net.Addr) uint64 {
	return uint64(payload + packets*(ipHeader(remote)+udpHeader))
}

func ipHeader(remote net.Addr) int {
	if addrPortOf(remote).Addr().Is6() {
		return ipv6Header
	}
	return ipv4Header
}

// A countedConn estimates a TCP connection's bytes.
type countedConn struct {
	net.Conn
	meter   *meter
	headers int
}

func (m *meter) countTCP(conn net.Conn) net.Conn {
	headers := ipHeader(conn.RemoteAddr()) + tcpHeader
	m.sent.Add(uint64(tcpBarePackets * headers))
	m.received.Add(uint64(tcpBarePackets * headers))
	return &countedConn{Conn: conn, meter: m, headers: headers}
}

func (c *countedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.count(n, &c.meter.received, &c.meter.sent)
	return n, err
}

func (c *countedConn) Write(b []byte) (int, error) {
	c.count(len(b), &c.meter.sent, &c.meter.received)
	return c.Conn.Write(b)
}

// count assumes one ACK for every two segments.
func (c *countedConn) count(bytes int, forth, back *atomic.Uint64) {
	segments := piecesOf(bytes, tcpSegment)
	forth.Add(uint64(bytes + segments*c.headers))
	back.Add(uint64(piecesOf(segments, 2) * c.headers))
}
