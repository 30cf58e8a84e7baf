package nat

import (
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/peer/contact"
)

// A Pair is two peers, as one of them sees it.
type Pair struct {
	Own, Theirs contact.Addressing
	Public      scope.Ranges
}

// Unasked returns the other's addresses that are worth dialling while it does not expect a call.
func (p Pair) Unasked() []netip.AddrPort {
	switch lan := p.private(); {
	case !p.Own.Web.MayDial(p.Theirs.Web):
		return nil
	case len(p.Theirs.Relays) == 0:
		return p.Theirs.Addrs
	case p.sameRouter() && len(lan) > 0:
		return lan
	case p.Theirs.Reach == contact.Open:
		return p.Punchable()
	}
	return nil
}

// Reversed is the pair as the other sees it.
func (p Pair) Reversed() Pair { return Pair{p.Theirs, p.Own, p.Public} }

// Punches reports whether the other's dial may get through once this one has sent its probes. An end that is open lets in
// even one whose router is symmetric.
func (p Pair) Punches() bool {
	return p.Theirs.Web.MayDial(p.Own.Web) && len(p.Theirs.Addrs) > 0 && (p.Own.Reach == contact.Open || len(p.Punchable()) > 0 && len(p.Reversed().Punchable()) > 0)
}

// Direct reports whether the two can probably do without a relay.
func (p Pair) Direct() bool {
	return (p.Theirs.Reach == contact.Open || p.sameRouter()) && len(p.Unasked()) > 0 || p.Punches()
}

// Punchable returns the other's addresses that packets may get through to if it sends some as well.
func (p Pair) Punchable() []netip.AddrPort {
	if p.Theirs.Web == contact.Page { // Each of its data channels has a port of its own.
		return nil
	}
	addrs := p.private()
	ownIPv6 := slices.ContainsFunc(p.Own.Addrs, func(a netip.AddrPort) bool { return p.isPublic(a) && a.Addr().Is6() })
	// A symmetric router sends from a port that no filter has been told to expect. Ports are not predicted.
	ipv4 := p.Theirs.Reach == contact.Open || p.Theirs.Reach == contact.Filtered && p.Own.Reach != contact.Symmetric
	for _, addr := range p.Theirs.Addrs {
		if p.isPublic(addr) && (addr.Addr().Is4() && ipv4 || addr.Addr().Is6() && (ownIPv6 || p.Theirs.Reach == contact.Open)) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// private returns the other's private addresses, unless those are plainly of another network.
func (p Pair) private() []netip.AddrPort {
	publicIPv4 := func(a netip.AddrPort) bool { return p.isPublic(a) && a.Addr().Is4() }
	if !p.sameRouter() && slices.ContainsFunc(p.Own.Addrs, publicIPv4) && slices.ContainsFunc(p.Theirs.Addrs, publicIPv4) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Theirs.Addrs), p.isPublic)
}

func (p Pair) sameRouter() bool {
	return slices.ContainsFunc(p.Theirs.Addrs, func(theirs netip.AddrPort) bool {
		return p.isPublic(theirs) && slices.ContainsFunc(p.Own.Addrs, func(own netip.AddrPort) bool { return own.Addr() == theirs.Addr() })
	})
}

func (p Pair) isPublic(addr netip.AddrPort) bool { return p.Public.Of(addr) == scope.Public }
