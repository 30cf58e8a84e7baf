// Package lan opens the UDP sockets by which gateways talk to simulators: unicast, broadcast or multicast.
//
// It is an engine part, not public API. It imports only from internal.
package lan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/libp2p/go-reuseport"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/throng/throng/internal/failure"
)

const (
	largestDatagram = 1 << 16
	// A simulator may send all its entities at once. The system may grant less.
	receiveBuffer = 8 << 20
	// While the gateway is busy, this many datagrams wait beside those in the socket.
	backlog = 8192
)

// Resolve reads a host:port. With no host, it is every interface.
func Resolve(addr string) (netip.AddrPort, error) {
	resolved, err := net.ResolveUDPAddr("udp", addr)
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		return netip.AddrPort{}, err
	} else if err != nil || addr == "" {
		return netip.AddrPort{}, fmt.Errorf("%w address %.80q: write host:port, such as 192.168.1.255:3000", failure.ErrInvalid, addr)
	}
	if resolved.IP == nil {
		resolved.IP = net.IPv4zero
	}
	return netip.AddrPortFrom(resolved.AddrPort().Addr().Unmap(), resolved.AddrPort().Port()), nil
}

func networkOf(addr netip.AddrPort) string {
	if addr.Addr().Is4() {
		return "udp4"
	}
	return "udp6"
}

// Listen joins the address if it is a multicast group, on a card that may be nil, and hears no other group. With shared, other
// programs may have the port too, as a simulator on the same machine does for broadcasts. A group's port is always shared.
func Listen(addr netip.AddrPort, card *net.Interface, shared bool) (conn *net.UDPConn, err error) {
	if addr.Addr().IsMulticast() {
		conn, err = join(addr, card)
	} else {
		conn, err = bind(addr, shared)
	}
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadBuffer(receiveBuffer) // Any size will do.
	return conn, nil
}

// bind takes the port on every address if it is given a group.
func bind(addr netip.AddrPort, shared bool) (*net.UDPConn, error) {
	config := net.ListenConfig{Control: func(network, address string, socket syscall.RawConn) error {
		if err := ignoreOtherGroups(network, socket); err != nil || !shared {
			return err
		}
		return reuseport.Control(network, address, socket)
	}}
	opened, err := config.ListenPacket(context.Background(), networkOf(addr), addr.String())
	conn, _ := opened.(*net.UDPConn)
	return conn, err
}

func join(group netip.AddrPort, card *net.Interface) (*net.UDPConn, error) {
	conn, err := bindGroup(group)
	if err != nil {
		return nil, err
	}
	joinGroup := ipv4.NewPacketConn(conn).JoinGroup
	if group.Addr().Is6() {
		joinGroup = ipv6.NewPacketConn(conn).JoinGroup
	}
	if err := joinGroup(card, net.UDPAddrFromAddrPort(group)); err != nil {
		return nil, errors.Join(fmt.Errorf("joining %v: %w", group.Addr(), err), conn.Close())
	}
	return conn, nil
}

// Receive calls take with each datagram, one at a time, until the socket is closed.
func Receive(conn *net.UDPConn, take func(datagram []byte, from netip.AddrPort)) {
	type arrival struct {
		datagram []byte
		from     netip.AddrPort
	}
	arrivals := make(chan arrival, backlog)
	go func() {
		defer close(arrivals)
		for buffer := make([]byte, largestDatagram); ; {
			// Some systems report a receiver that has gone as an error here.
			if n, from, err := conn.ReadFromUDPAddrPort(buffer); err == nil {
				arrivals <- arrival{bytes.Clone(buffer[:n]), from}
			} else if errors.Is(err, net.ErrClosed) {
				return
			}
		}
	}()
	for a := range arrivals {
		take(a.datagram, a.from)
	}
}

// A Sender has sockets of its own, so that its datagrams can be told from a simulator's on the same machine.
type Sender struct {
	to    []netip.AddrPort
	conns []*net.UDPConn
}

// NewSender sends each datagram to all of some addresses. Multicast leaves by a card that may be nil, and passes so many routers.
func NewSender(to []netip.AddrPort, card *net.Interface, hops int) (*Sender, error) {
	s := &Sender{to: to}
	for _, addr := range to {
		var from *net.UDPAddr
		if addr.Addr().IsLoopback() && addr.Addr().Is4() {
			from = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}
		}
		conn, err := net.ListenUDP(networkOf(addr), from)
		if err == nil {
			s.conns, err = append(s.conns, conn), aim(conn, addr, card, hops)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func aim(conn *net.UDPConn, to netip.AddrPort, card *net.Interface, hops int) error {
	if !to.Addr().IsMulticast() {
		return nil
	}
	four, six := ipv4.NewPacketConn(conn), ipv6.NewPacketConn(conn)
	setHops, setCard := four.SetMulticastTTL, four.SetMulticastInterface
	if to.Addr().Is6() {
		setHops, setCard = six.SetMulticastHopLimit, six.SetMulticastInterface
	}
	if err := setHops(hops + 1); err != nil || card == nil {
		return err
	}
	return setCard(card)
}

// Send tries every address.
func (s *Sender) Send(datagram []byte) (err error) {
	for i, conn := range s.conns {
		_, failed := conn.WriteToUDPAddrPort(datagram, s.to[i])
		err = errors.Join(err, failed)
	}
	return err
}

// Close frees the sockets.
func (s *Sender) Close() {
	for _, conn := range s.conns {
		_ = conn.Close() // UDP holds nothing back.
	}
}
