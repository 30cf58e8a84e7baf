package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/throng/throng/internal/limits"
)

// A refusal says why the node sends nothing to an address.
type refusal struct {
	to     netip.AddrPort
	reason string
}

func (r refusal) Error() string { return fmt.Sprintf("cannot reach %s: %s", r.to, r.reason) }

// permit refuses the addresses that the node may not contact by any protocol.
func (d *Driver) permit(to netip.AddrPort) error {
	ip := to.Addr().Unmap()
	switch {
	case to.Port() == 0 || (!ip.IsLoopback() && !ip.IsGlobalUnicast()):
		return refusal{to, "it is not an address that a peer can have"}
	case d.local.Addr().IsLoopback() && !ip.IsLoopback():
		return refusal{to, "this node listens on loopback, and so contacts loopback only"}
	}
	return nil
}

// permitUDP judges a seed's address, which the node may reach by its socket or by its tunnel's server.
func (d *Driver) permitUDP(to netip.AddrPort) error {
	if d.tunnelled.Load() {
		return d.permit(to)
	}
	return d.permitSocket(to)
}

// permitSocket also refuses a family in which the node's socket cannot send.
func (d *Driver) permitSocket(to netip.AddrPort) error {
	if err := d.permit(to); err != nil {
		return err
	}
	if !d.speaks(to.Addr()) {
		return refusal{to, fmt.Sprintf("this node listens on %s, in the other version of IP", d.local.Addr())}
	}
	return nil
}

// speaks reports whether the socket works in ip's family. One that is bound to :: does in both.
func (d *Driver) speaks(ip netip.Addr) bool {
	local := d.local.Addr()
	return local == netip.IPv6Unspecified() || local.Is4() == ip.Unmap().Is4()
}

// reachable returns those of addrs that may be dialled, or why the first may not if none may.
func (d *Driver) reachable(addrs []netip.AddrPort) ([]netip.AddrPort, error) {
	if len(addrs) == 0 {
		return nil, errors.New("no address is known for the peer")
	}
	permitted := slices.DeleteFunc(slices.Clone(addrs), func(to netip.AddrPort) bool { return d.permitUDP(to) != nil })
	if len(permitted) == 0 {
		return nil, d.permitUDP(addrs[0])
	}
	return mergeAddrs(nil, permitted), nil
}

// mergeAddrs appends the valid addresses of more that addrs lacks, up to limits.Addrs in all.
func mergeAddrs(addrs, more []netip.AddrPort) []netip.AddrPort {
	for _, addr := range more {
		if addr = unmap(addr); addr.IsValid() && len(addrs) < limits.Addrs && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// offline reports whether the node is kept from the machine's network, name servers included.
func (d *Driver) offline() bool { return d.local.Addr().IsLoopback() || d.config.ListenPacket != nil }

// resolver gives an offline node the hosts file alone.
func (d *Driver) resolver() *net.Resolver {
	if !d.offline() {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
}

func unmap(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

// addrPortOf returns the zero address for one that is neither UDP nor TCP.
func addrPortOf(addr net.Addr) netip.AddrPort {
	if ip, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return unmap(ip.AddrPort())
	}
	return netip.AddrPort{}
}

func isTimeout(err error) bool {
	var netErr net.Error
	return errors.Is(err, context.DeadlineExceeded) || (errors.As(err, &netErr) && netErr.Timeout())
}
