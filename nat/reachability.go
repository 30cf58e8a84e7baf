// Package nat finds out whether other peers can reach this one. It is an engine part, not public API.
//
// The test is a dial-back: a peer is asked to send one packet, from a socket that this node has never
// written to, at the address that it sees this node at. Only that address is ever probed, so the
// request cannot be aimed at a third party.
package nat

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/self"
	"github.com/throng/throng/proto"
)

const (
	probeTimeout = 1500 * time.Millisecond
	// Probes are single packets, so a few must go missing before the node is called unreachable.
	attempts = 4
	// An unreachable node tries again this seldom, in case a port has been opened.
	retryAfter = time.Minute
)

// probePrefix starts with two zero bits, which tell it from QUIC, and is no STUN message type.
var probePrefix = []byte("\x3fthrong")

// A Witness is a linked peer that can be asked for a dial-back.
type Witness interface {
	// Observed is where the peer sees this node.
	Observed() netip.AddrPort
	Send(class seam.Class, message *proto.Message) uint64
}

// Reachability is what a node knows of its own addresses.
type Reachability struct {
	node  *self.Node
	local []netip.AddrPort
	// The address at which a probe last arrived.
	proven    netip.AddrPort
	provenAt  seam.Time
	reachable bool
	// Whether that was since the local addresses last changed.
	current bool

	nonce    uint64
	asked    netip.AddrPort
	askedAt  seam.Time
	askAgain seam.Time
	failures int

	answered      int
	answeredSince seam.Time
}

// New returns a node's reachability, which is unproven.
func New(node *self.Node) *Reachability { return &Reachability{node: node} }

// Reachable reports whether a dial-back has succeeded, and none from further away has failed since.
func (r *Reachability) Reachable() bool { return r.reachable }

// Local is the addresses of the node's socket.
func (r *Reachability) Local() []netip.AddrPort { return r.local }

// Addrs is what the node should advertise: its own addresses, after any other that is proven.
func (r *Reachability) Addrs() []netip.AddrPort {
	if r.current && !slices.Contains(r.local, r.proven) {
		return append([]netip.AddrPort{r.proven}, r.local...)
	}
	return r.local
}

// Listening takes the socket's addresses, and reports whether the node has lost one that it had.
func (r *Reachability) Listening(addrs []netip.AddrPort) bool {
	lost := slices.ContainsFunc(r.local, func(old netip.AddrPort) bool { return !slices.Contains(addrs, old) })
	r.local = addrs
	if lost {
		r.current, r.failures, r.askAgain, r.nonce = false, 0, 0, 0
	}
	return lost
}

// Wants reports whether it is time to ask for a dial-back at an address that a peer has observed.
// A node that is known only within its own network asks again when it is seen from outside, and
// one behind a router asks again when that seems to have a new address.
func (r *Reachability) Wants(now seam.Time, observed netip.AddrPort) bool {
	if now < r.askAgain || !observed.IsValid() {
		return false
	}
	moved := scope(observed) == scope(r.proven) && observed != r.proven && !slices.Contains(r.local, observed)
	return !r.current || scope(observed) > scope(r.proven) || moved && now.Sub(r.provenAt) >= retryAfter
}

// Ask requests a dial-back.
func (r *Reachability) Ask(now seam.Time, witness Witness) {
	if r.nonce != 0 {
		r.failures++
	}
	if r.failures == attempts {
		r.failures, r.nonce, r.askAgain = 0, 0, now.Add(retryAfter)
		// Two players behind one NAT reach each other, which is of no use to the rest of the world.
		r.reachable = r.reachable && r.current && scope(r.asked) <= scope(r.proven)
		return
	}
	r.nonce, r.asked, r.askedAt, r.askAgain = r.node.Random.Uint64()|1, witness.Observed(), now, now.Add(probeTimeout)
	witness.Send(seam.Links, &proto.Message{Body: &proto.Message_DialBack{DialBack: &proto.DialBack{Nonce: r.nonce}}})
}

// Probed takes a packet from outside any connection.
func (r *Reachability) Probed(packet []byte) {
	if r.nonce != 0 && bytes.Equal(packet, probe(r.nonce)) {
		r.proven, r.provenAt, r.reachable, r.current = r.asked, r.askedAt, true, true
		r.nonce, r.failures = 0, 0
	}
}

// Answer dials back a peer whose packets come from remote.
func (r *Reachability) Answer(now seam.Time, remote netip.AddrPort, request *proto.DialBack) {
	if now.Sub(r.answeredSince) >= time.Second {
		r.answered, r.answeredSince = 0, now
	}
	if r.answered++; r.answered <= limits.DialBacksPerSecond && remote.IsValid() {
		r.node.Out.Push(seam.Probe{To: remote, Data: probe(request.GetNonce())})
	}
}

func probe(nonce uint64) []byte {
	return binary.BigEndian.AppendUint64(slices.Clone(probePrefix), nonce)
}

// scope ranks an address by how far it is known.
func scope(addr netip.AddrPort) int {
	switch ip := addr.Addr(); {
	case ip.IsLoopback():
		return 0
	case ip.IsPrivate() || ip.IsLinkLocalUnicast():
		return 1
	}
	return 2
}
