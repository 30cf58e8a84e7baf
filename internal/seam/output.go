package seam

import (
	"net/netip"

	"github.com/throng/throng/internal/ident"
)

// An Output tells a driver what to do. Outputs take effect in order, and one that names a
// connection that has ended is ignored. The driver may keep the slices in it, and never writes to
// them.
type Output interface{ output() }

// Dial connects to a peer at the addresses of its contact, with no back-off. It ends in Connected
// or DialFailed, or in nothing if a connection to the peer is open and not hung up. Circuits do not
// count: neither Dial nor the DHT takes any notice of them.
type Dial struct {
	Peer  ident.PeerID
	Addrs []netip.AddrPort
}

// Accept paces the handshakes that others start, with a token bucket. One beyond it is refused with a small
// packet, and ends for its dialler in a DialFailed that wraps failure.ErrBusy. Until the first, all are taken.
// A later one changes the pace, and does not fill the bucket. Callers are refused too while handshakes queue at the Gate.
type Accept struct {
	PerSecond float64
	Burst     int
}

// Cap bounds Traffic.Connections, circuits and those that are closing included. From Callers on, callers are refused
// as by Accept. At Connections, a dial fails with failure.ErrBusy, and a circuit fails either way. A driver may
// count handshakes too. Until the first, only a driver's own limits hold.
type Cap struct{ Connections, Callers int }

// Admit says that a connection's hello was accepted. Until then the driver carries only frames
// on it: the DHT neither asks nor answers there.
type Admit struct{ Conn ConnID }

// HangUp closes a connection. With Flush, the frames already sent get FlushTimeout to arrive.
// The core hears no more of the connection.
type HangUp struct {
	Conn  ConnID
	Flush bool
	// Expel also ends the tunnel that this node serves for the connection, if there is one, after FlushTimeout.
	Expel bool
}

// Send sends a frame, which arrives whole, once and in order, or a datagram, which may not. It
// never blocks: the core bounds the frames in flight, and the driver drops the oldest datagrams.
// Frames sent in one round of Poll share packets.
type Send struct {
	Conn     ConnID
	Data     []byte
	Datagram bool
	Class    Class
}

// Lookup walks the DHT towards a key, and ends in Found.
type Lookup struct {
	Key ident.Key
	// Self walks towards the node's own position instead, which makes it known to the servers
	// around it. Key is only echoed.
	Self bool
}

// Route offers a serving peer to the DHT's routing table, or takes it out if Addrs is empty.
type Route struct {
	Peer  ident.PeerID
	Addrs []netip.AddrPort
}

// Serve starts or stops answering the DHT's requests.
type Serve struct{ On bool }

// Fetch reads a seed's peer list, and ends in Fetched. The seed is as the user wrote it.
type Fetch struct{ Seed string }

// Publish sets the peer list that this node gives to those who fetch it.
type Publish struct{ Body []byte }

// Remember stores a peer list for the node's next start, if the node has a place for one.
type Remember struct{ Body []byte }

// Probe sends one packet outside any connection. The two high bits of its first byte are zero, which
// tells it from QUIC.
type Probe struct {
	To   netip.AddrPort
	Data []byte
	From Source
}

// A Source is where a Probe leaves from.
type Source uint8

// The sources.
const (
	FreshSocket Source = iota // One that no NAT has been told to expect.
	OwnSocket                 // The one that the node listens on, even while it has a tunnel.
)

func (Dial) output()     {}
func (Accept) output()   {}
func (Cap) output()      {}
func (Admit) output()    {}
func (HangUp) output()   {}
func (Send) output()     {}
func (Lookup) output()   {}
func (Route) output()    {}
func (Serve) output()    {}
func (Fetch) output()    {}
func (Publish) output()  {}
func (Probe) output()    {}
func (Remember) output() {}

// An Outbox holds the outputs of a core's parts until the driver polls for them.
type Outbox struct {
	queue []Output
	next  int
}

// Push queues an output.
func (o *Outbox) Push(out Output) { o.queue = append(o.queue, out) }

// Empty reports whether Pop would find nothing.
func (o *Outbox) Empty() bool { return o.next == len(o.queue) }

// Pop takes the oldest output.
func (o *Outbox) Pop() (Output, bool) {
	if o.Empty() {
		return nil, false
	}
	out := o.queue[o.next]
	o.queue[o.next] = nil
	if o.next++; o.Empty() {
		o.queue, o.next = o.queue[:0], 0
	}
	return out, true
}
