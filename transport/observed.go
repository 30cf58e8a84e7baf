package transport

import (
	"net/netip"
	"slices"
)

// An observation is an address at which some connections' peers see the node. Nearly all see it at the same one, so
// asking about these spares a pass over the links.
type observation struct {
	addr  netip.AddrPort
	conns int
}

// ObservedAt reports whether any peer's hello has placed the node at an address that matches.
func (ls *Links) ObservedAt(matches func(netip.AddrPort) bool) bool {
	return slices.ContainsFunc(ls.observations, func(o observation) bool { return matches(o.addr) })
}

func (ls *Links) tallyObserved(addr netip.AddrPort, change int) {
	if !addr.IsValid() {
		return
	}
	i := slices.IndexFunc(ls.observations, func(o observation) bool { return o.addr == addr })
	if i < 0 {
		i, ls.observations = len(ls.observations), append(ls.observations, observation{addr: addr})
	}
	if ls.observations[i].conns += change; ls.observations[i].conns == 0 {
		ls.observations = slices.Delete(ls.observations, i, i+1)
	}
}
