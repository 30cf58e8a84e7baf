package nat

import (
	"bytes"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// In a dial-back, a peer is asked to send one packet, from a socket that this node has never written to, at
// the host that it sees this node at. No other is ever probed, so the request cannot be aimed at a third party.
const (
	probeTimeout = 1500 * time.Millisecond
	// Probes are single packets, so a few must go missing before the node is called unreachable.
	attempts = 4
	// An unreachable node tries again this seldom, in case a port has been opened.
	retryAfter = time.Minute
	// One behind a router proves itself again this often, in case it has been closed.
	proofLife = 5 * time.Minute
)

// probePrefix starts with two zero bits, which tell it from QUIC, and is no STUN message type.
var probePrefix = []byte("\x3fthrong")

// An Observer is a linked peer that can be asked for a dial-back.
type Observer interface {
	// Observed is where the peer sees this node.
	Observed() netip.AddrPort
	Send(class seam.Class, message *proto.Message)
}

// A proof is the state of the node's dial-backs.
type proof struct {
	// The address at which a probe last arrived, and whether that was since the node last moved.
	proven   netip.AddrPort
	provenAt seam.Time
	current  bool
	// A dial-back has succeeded, and none from further away has failed since. It outlasts a move, so that
	// a server does not give up its cells while it waits for the next.
	reachable bool
	// One probe has gone missing, and all the attempts have, with no good proof standing.
	missed, failed bool

	nonce    uint64
	asked    netip.AddrPort
	askedAt  seam.Time
	askAgain seam.Time
	failures int
}

func (p *proof) lapse() { *p = proof{proven: p.proven, reachable: p.reachable} }

func (p *proof) probed(packet []byte) bool {
	if p.nonce == 0 || !bytes.Equal(packet, probe(p.nonce)) {
		return false
	}
	*p = proof{proven: p.asked, provenAt: p.askedAt, current: true, reachable: true, askAgain: p.askAgain}
	return true
}

// Wants reports whether it is time to ask for a dial-back at an address that a peer has observed.
// A node that is known only within its own network asks again when it is seen from outside, and
// one behind a router asks again when that seems to have a new address.
func (r *Reachability) Wants(now seam.Time, observed netip.AddrPort) bool {
	p, scopeOf := &r.proof, r.node.Public.Of
	if now < p.askAgain || !observed.IsValid() || r.node.Tunnelled || !r.telling(observed) {
		return false
	}
	observed = r.target(observed)
	if !p.current || scopeOf(observed) > scopeOf(p.proven) {
		return true
	}
	// An observer could name any address and send its probe to the true one, so the node's own is not given up.
	if scopeOf(observed) < scopeOf(p.proven) || slices.Contains(r.node.Local, p.proven) || slices.Contains(r.node.Local, observed) {
		return false
	}
	return now.Sub(p.provenAt) >= proofLife || observed != p.proven && now.Sub(p.provenAt) >= retryAfter
}

// telling reports whether a dial-back at an address would say anything of the node's reach. That a peer on its
// LAN, or one with IPv6, can dial it says nothing of the router in front of it.
func (r *Reachability) telling(observed netip.AddrPort) bool {
	outside := r.mapping.outside
	switch wider := r.node.Public.Of(observed) > r.node.Public.Of(outside); {
	case !outside.IsValid() || wider:
		return true
	case r.translated():
		return observed.Addr() == outside.Addr()
	}
	return slices.Contains(r.node.Local, observed) && r.node.Public.Of(observed) == r.node.Public.Of(outside)
}

// target is the address to try at the host where the node has been observed.
func (r *Reachability) target(observed netip.AddrPort) netip.AddrPort {
	if r.forwarded.Addr() == observed.Addr() {
		return r.forwarded
	}
	return observed
}

// Ask requests a dial-back.
func (r *Reachability) Ask(now seam.Time, observer Observer) {
	p := &r.proof
	// Two players behind one NAT reach each other, which is of no use to the rest of the world.
	stands := p.reachable && p.current && p.asked != p.proven && r.node.Public.Of(p.asked) <= r.node.Public.Of(p.proven)
	if p.nonce != 0 {
		p.failures, p.missed = p.failures+1, !r.proven()
	}
	if p.failures == attempts {
		p.failures, p.nonce, p.askAgain = 0, 0, now.Add(retryAfter)
		p.reachable, p.current, p.failed = stands, stands, !stands
		return
	}
	p.nonce, p.asked, p.askedAt, p.askAgain = r.node.Random.Uint64()|1, r.target(observer.Observed()), now, now.Add(probeTimeout)
	request := &proto.DialBack{Nonce: p.nonce}
	if p.asked != observer.Observed() {
		request.Port = uint32(p.asked.Port())
	}
	observer.Send(seam.Links, &proto.Message{Body: &proto.Message_DialBack{DialBack: request}})
}

// Answer dials back a peer whose packets come from remote. A node in a tunnel does not, since that would
// give its own address away.
func (r *Reachability) Answer(now seam.Time, remote netip.AddrPort, request *proto.DialBack) {
	port := request.GetPort()
	if !remote.IsValid() || r.node.Tunnelled || port > math.MaxUint16 || !r.dialBacks.Take(now, limits.DialBacksPerSecond, limits.DialBacksPerSecond) {
		return
	}
	if port != 0 {
		remote = netip.AddrPortFrom(remote.Addr(), uint16(port))
	}
	r.node.Out.Push(seam.Probe{To: remote, Data: probe(request.GetNonce())})
}

func probe(nonce uint64) []byte {
	return binary.BigEndian.AppendUint64(slices.Clone(probePrefix), nonce)
}
