// Package scope tells how far an address is known. It imports nothing of Throng's.
package scope

import (
	"net/netip"
	"slices"
)

// A Scope is wider than another if it is greater.
type Scope uint8

// The scopes.
const (
	Machine Scope = iota
	Private       // A LAN, a VPN or a carrier's own network.
	Public
)

// shared is RFC 6598's range, which carriers' NATs and some VPNs use.
var shared = netip.MustParsePrefix("100.64.0.0/10")

// Ranges are private ones that a user has declared to be the internet, as in a test network.
type Ranges []netip.Prefix

// Of returns the scope of an address.
func (r Ranges) Of(addr netip.AddrPort) Scope {
	switch ip := addr.Addr().Unmap(); {
	case ip.IsLoopback() || !ip.IsValid():
		return Machine
	case slices.ContainsFunc(r, func(p netip.Prefix) bool { return p.Contains(ip) }):
		return Public
	case ip.IsPrivate() || ip.IsLinkLocalUnicast() || shared.Contains(ip):
		return Private
	}
	return Public
}
