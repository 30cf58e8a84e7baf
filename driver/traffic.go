package driver

import (
	"net/netip"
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
)

// A trafficCounter counts a node's bytes at its sockets. A packet in a tunnel is charged to its class before TCP sends it. What
// no class is charged for is seam.Links: peer lists, and the headers of tunnels.
type trafficCounter struct {
	sent, received   atomic.Uint64
	delayed, dropped atomic.Uint64
	charged          [seam.Classes]atomic.Uint64

	mu       sync.Mutex
	reported seam.Traffic
}

func (c *trafficCounter) charge(class seam.Class, bytes int) { c.charged[class].Add(uint64(bytes)) }

func (c *trafficCounter) count(class seam.Class, bytes int) {
	c.charge(class, bytes)
	c.sent.Add(uint64(bytes))
}

// read shares out the bytes sent since the last reading, so that no class ever shrinks. A charge
// that has run ahead of the socket waits for a later reading.
func (c *trafficCounter) read() seam.Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.reported
	fresh := c.sent.Load() - t.Sent
	t.Sent += fresh
	for class := range seam.Classes {
		if class != seam.Links {
			share := min(fresh, c.charged[class].Load()-t.SentByClass[class])
			t.SentByClass[class] += share
			fresh -= share
		}
	}
	t.SentByClass[seam.Links] += fresh
	t.Received, t.Delayed, t.Dropped = c.received.Load(), c.delayed.Load(), c.dropped.Load()
	return *t
}

func piecesOf(bytes, pieceSize int) int { return (bytes + pieceSize - 1) / pieceSize }

func udpCost(payload int, remote netip.AddrPort) int { return ipHeader(remote) + udpHeader + payload }

func ipHeader(remote netip.AddrPort) int {
	if remote.Addr().Unmap().Is6() {
		return ipv6Header
	}
	return ipv4Header
}
