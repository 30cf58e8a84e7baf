// Package nat finds out what stands between a node and its world, and how two peers get through it. It is an engine part, not
// public API. It may import peer, proto and internal.
//
// A router's mapping and its filtering are found apart. Observers say where they see the node, in their
// hellos and by STUN, which shows the mapping. A dial-back shows the filtering.
package nat

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
)

// Reachability is what a node knows of its own addresses.
type Reachability struct {
	node *self.Node
	// A founder is taken at its word that it can be dialled, since nobody could have joined otherwise.
	founder bool
	// All its punches have failed.
	unpunched bool
	mapping   mapping
	proof     proof
	// The address that the router has promised to forward.
	forwarded netip.AddrPort
	questions []question

	dialBacks, stunAnswers meter.Bucket
}

// New returns a node's reachability, which is unproven.
func New(node *self.Node) *Reachability {
	return &Reachability{node: node, mapping: mapping{public: node.Public}}
}

// Founded notes that the node has started its world.
func (r *Reachability) Founded() { r.founder = true }

// Unpunched says whether all the node's punches have failed.
func (r *Reachability) Unpunched(all bool) { r.unpunched = all }

// Listening takes the socket's addresses. It returns a test of whether an address at which the node was seen
// is gone with them, and reports whether the one that its world knows it by is.
//
// Which of several addresses a router translates is not known. If one is left, the links are too, and
// their silence will tell: a VPN or a container's bridge comes and goes without harm.
func (r *Reachability) Listening(addrs []netip.AddrPort) (lost func(netip.AddrPort) bool, moved bool) {
	before := r.node.Local
	r.node.Local = addrs
	lost = func(seen netip.AddrPort) bool {
		if slices.Contains(before, seen) {
			return !slices.Contains(addrs, seen)
		}
		alike := func(own netip.AddrPort) bool {
			return own.Addr().Is4() == seen.Addr().Is4() && own.Addr().IsLoopback() == seen.Addr().IsLoopback()
		}
		return !r.node.Tunnelled && slices.ContainsFunc(before, alike) &&
			!slices.ContainsFunc(before, func(own netip.AddrPort) bool { return alike(own) && slices.Contains(addrs, own) })
	}
	if moved = len(before) > 0 && lost(cmp.Or(r.Outside(), before[0])); moved {
		r.Moved()
	}
	r.mapping.forget(lost)
	return lost, moved
}

// Moved forgets what was seen of the node, whose packets now leave from somewhere else.
func (r *Reachability) Moved() {
	r.mapping, r.questions = mapping{public: r.node.Public}, nil
	r.proof.lapse()
}

// Mapped takes the router's word on a forwarded port, which a dial-back must bear out.
func (r *Reachability) Mapped(addr netip.AddrPort) {
	if addr != r.forwarded {
		r.forwarded = addr
		r.proof.lapse()
	}
}

// Seen takes an observer's word on where it sees the node.
func (r *Reachability) Seen(now seam.Time, by, at netip.AddrPort) {
	if !by.IsValid() || !at.IsValid() {
		return
	}
	before := r.mapping.outside
	r.mapping.note(now, by, at, slices.Contains(r.node.Local, at))
	outside := r.mapping.outside
	if outside != before && r.translated() && r.target(outside) != r.proof.proven {
		r.proof.lapse()
		r.proof.reachable = false
	}
}

// Probed takes a packet that is no link's, and reports whether it answered the node's STUN request.
func (r *Reachability) Probed(now seam.Time, in seam.Received) (answer inspect.Sighting, ok bool) {
	if r.proof.probed(in.Data) {
		return answer, false
	}
	return r.readSTUN(now, in)
}

// Reachable reports whether anyone in the world can dial the node, so that it may serve and relay.
func (r *Reachability) Reachable() bool { return !r.node.Tunnelled && (r.founder || r.proof.reachable) }

// NeedsRelay reports whether some peers may be unable to dial the node. A dial-back comes from an address
// that the node has written to, and some routers let in just those, so one behind a router always does. So does one that has
// been seen only by IPv6.
func (r *Reachability) NeedsRelay() bool {
	return r.node.Tunnelled || r.translated() || r.reach() != contact.Open || r.mapping.outside.Addr().Is6()
}

// Addressing is what the node should advertise, but for its relays.
func (r *Reachability) Addressing() contact.Addressing {
	if r.node.Tunnelled {
		return contact.Addressing{Reach: contact.Symmetric, Web: r.node.Web}
	}
	w, outside := contact.Addressing{Reach: r.reach(), Web: r.node.Web}, r.Outside()
	if w.Reach == contact.Symmetric {
		// The port is of no use to anyone, and would change with each observer.
		outside = netip.AddrPortFrom(outside.Addr(), r.localPort())
	}
	if outside.IsValid() && !slices.Contains(r.node.Local, outside) {
		w.Addrs = append(w.Addrs, outside)
	}
	if w.Web != contact.Page {
		w.Addrs = append(w.Addrs, r.node.Local...)
	}
	return w
}

// Outside is the node's address as its world sees it, if that is known.
func (r *Reachability) Outside() netip.AddrPort {
	switch {
	case r.node.Tunnelled:
		return netip.AddrPort{}
	case r.proven():
		return r.proof.proven
	}
	return r.mapping.outside
}

// Describe tells a user what has been found out.
func (r *Reachability) Describe() inspect.Connectivity {
	c := inspect.Connectivity{NAT: r.kind(), Outside: r.Outside(), PortMapped: r.proven() && r.proof.proven == r.forwarded}
	for _, s := range r.mapping.sightings {
		c.Sightings = append(c.Sightings, s.Sighting)
	}
	return c
}

func (r *Reachability) proven() bool { return r.proof.current && r.proof.reachable }

func (r *Reachability) translated() bool {
	outside := r.mapping.outside
	return outside.IsValid() && !slices.Contains(r.node.Local, outside)
}

// seemsSymmetric is a guess, since most routers that are not keep the port. A second observer would tell.
func (r *Reachability) seemsSymmetric() bool {
	return r.translated() && r.mapping.observers() == 1 && r.mapping.outside.Port() != r.localPort()
}

func (r *Reachability) localPort() uint16 {
	if len(r.node.Local) == 0 {
		return 0
	}
	return r.node.Local[0].Port()
}

// reach takes a node with an address of its own for open until a dial-back goes missing, so that its
// first contact need not change.
func (r *Reachability) reach() contact.Reach {
	switch {
	case r.node.Web == contact.Page:
		return contact.Symmetric
	case r.founder || r.proven():
		return contact.Open
	case r.translated() && r.mapping.varies(), r.unpunched && r.seemsSymmetric():
		return contact.Symmetric
	case r.translated() || r.proof.missed:
		return contact.Filtered
	}
	return contact.Open
}

func (r *Reachability) kind() inspect.NAT {
	switch {
	case r.node.Tunnelled:
		return inspect.NATUnknown
	case r.proven() && slices.Contains(r.node.Local, r.proof.proven):
		return inspect.NoNAT
	case r.proven():
		return inspect.FullCone
	case r.translated() && r.mapping.varies():
		return inspect.Symmetric
	case !r.proof.failed:
		return inspect.NATUnknown
	case !r.translated():
		return inspect.Firewall
	case r.seemsSymmetric():
		return inspect.Symmetric
	}
	return inspect.PortRestricted
}
