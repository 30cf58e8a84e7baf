package virtual

import (
	"sync/atomic"

	"github.com/throng/throng/internal/seam"
)

// serverLink is never the narrow part of a path.
var serverLink = Link{Upstream: 1e9, Downstream: 1e9}

// Servers are numbered apart from the hosts that run a core.
const firstServer = 1 << (63 - countBits)

// An Upload is another program on a host's machine, which sends to a distant server as fast as TCP lets it. It shares the
// host's link and router, but not its gate, and is no part of its Traffic.
type Upload struct {
	conn      *tcpConn
	delivered atomic.Uint64
}

// StartUpload begins an upload that lasts until it is stopped, or the host stops or changes its address.
func (n *Network) StartUpload(h *Host) *Upload {
	n.mu.Lock()
	defer n.mu.Unlock()
	// The server takes no address and draws no clock, so later hosts are the same with or without it.
	server := &Host{network: n, link: serverLink, onWebPort: true}
	server.number(firstServer + uint64(len(n.hosts)))
	server.socket = &socket{host: server}
	server.clock.start(seam.Time(1), n.now, wallStart)
	n.hosts = append(n.hosts, server)

	c := h.newTCP(server.socket, true)
	u := &Upload{conn: c}
	count := func() { u.delivered.Add(tcpSegment) }
	c.drained = func() {
		for c.idle() {
			c.extend(&segment{size: tcpSegment, deliver: count})
			c.send()
		}
	}
	c.send()
	return u
}

// Delivered is how many bytes the server has read, which leaves out headers and repeats.
func (u *Upload) Delivered() uint64 { return u.delivered.Load() }

// Stop ends the upload. What is on its way arrives.
func (u *Upload) Stop() {
	n := u.conn.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	u.conn.abort()
}
