package driver

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/internal/failure"
)

// freePortTries is how many free UDP ports are tried for one whose TCP twin is free as well. With
// half of all TCP ports taken, one start in four billion fails.
const freePortTries = 32

// bind opens the UDP socket and, unless that is a replacement, the TCP port of the same number.
func bind(config Config) (net.PacketConn, net.Listener, error) {
	addr, err := parseListen(config.Listen)
	if err != nil {
		return nil, nil, err
	}
	for try := 1; ; try++ {
		udp, err := listenPacket(config, addr)
		if err != nil {
			return nil, nil, bindError(addr, "UDP", err)
		}
		if config.ListenPacket != nil {
			return udp, nil, nil
		}
		twin := netip.AddrPortFrom(addr.Addr(), addrPortOf(udp.LocalAddr()).Port())
		tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(twin))
		if err == nil {
			return udp, tcp, nil
		}
		_ = udp.Close()
		if addr.Port() != 0 || try == freePortTries {
			return nil, nil, bindError(twin, "TCP", err)
		}
	}
}

// listenPacket binds an unspecified address in both families, where the machine has both.
func listenPacket(config Config, addr netip.AddrPort) (net.PacketConn, error) {
	if config.ListenPacket != nil {
		return config.ListenPacket(addr)
	}
	return net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
}

func bindError(addr netip.AddrPort, protocol string, err error) error {
	return fmt.Errorf("cannot listen on %s (%s): %w; choose another address, or port 0 for a free one",
		addr, protocol, cmp.Or(keep.SystemCause(err), err))
}

func parseListen(listen string) (netip.AddrPort, error) {
	host, portText, splitErr := net.SplitHostPort(cmp.Or(listen, ":0"))
	port, portErr := strconv.ParseUint(portText, 10, 16)
	ip, ipErr := netip.ParseAddr(cmp.Or(host, "0.0.0.0"))
	if splitErr != nil || portErr != nil || (ipErr != nil && !isHostName(host)) {
		return netip.AddrPort{}, fmt.Errorf("%w address to listen on %.120q: expected host:port, such as 0.0.0.0:4700",
			failure.ErrInvalid, listen)
	}
	if ipErr != nil {
		resolved, err := net.ResolveUDPAddr("udp", listen)
		if err != nil {
			return netip.AddrPort{}, fmt.Errorf("%w address to listen on %q: %w", failure.ErrInvalid, listen, err)
		}
		ip = resolved.AddrPort().Addr()
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
}
