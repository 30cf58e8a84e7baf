package transport

import (
	"net/netip"
	"slices"
)

// Dialable picks those of a peer's addresses that a node with the given ones may dial.
//
// A node on loopback stays on loopback. Any other dials a loopback address only if the peer seems
// to be on the same machine, since it would otherwise reach some unrelated program of its own.
func Dialable(own, peers []netip.AddrPort) []netip.AddrPort {
	confined := !slices.ContainsFunc(own, beyondLoopback)
	sameMachine := !slices.ContainsFunc(peers, beyondLoopback) || slices.ContainsFunc(peers, func(theirs netip.AddrPort) bool {
		return beyondLoopback(theirs) && slices.ContainsFunc(own, func(ours netip.AddrPort) bool { return ours.Addr() == theirs.Addr() })
	})
	var picked []netip.AddrPort
	for _, addr := range peers {
		allowed := !confined
		if !beyondLoopback(addr) {
			allowed = confined || sameMachine
		}
		if allowed && !slices.Contains(picked, addr) {
			picked = append(picked, addr)
		}
	}
	return picked
}

func beyondLoopback(addr netip.AddrPort) bool { return !addr.Addr().IsLoopback() }
