package driver

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

func TestPacketsAreSortedByTheirFirstByte(t *testing.T) {
	a, b := start(t, Config{}), start(t, Config{})
	largest := "\x3f" + strings.Repeat("x", seam.MaxPacket-1)
	a.do(packetTo(b, ""), packetTo(b, "\x40QUIC"), packetTo(b, largest+"x"), packetTo(b, largest+largest), packetTo(b, largest))
	if got := b.expectPacket(largest); got.From != a.addr || got.Carrier != seam.Socket {
		t.Errorf("it came from %v on %v", got.From, got.Carrier)
	}
	if b.driver.dht.Load() != nil {
		t.Error("a node that has never served has started libp2p")
	}
}

func TestSendingOnARealSocketAllocatesNothing(t *testing.T) {
	a, data := listen(t, Config{}), []byte{seam.FirstQUICByte}
	if allocations := testing.AllocsPerRun(100, func() { a.driver.sendUDP(seam.Send{To: a.addr, Data: data}) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestFloodLeavesRoomInTheInbox(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		a, b := lab.start(), listen(t, Config{Listen: "203.0.113.8:0", ListenPacket: lab.ListenPacket})
		a.do(slices.Repeat([]seam.Output{packetTo(b, "1")}, 2*inboxSize)...)
		advance(time.Second)
		if waiting := len(b.driver.inbox); waiting != inboxForPackets {
			t.Errorf("%d packets wait", waiting)
		}
	})
}

func TestCoreIsPolledWhileItsInboxNeverEmpties(t *testing.T) {
	a := start(t, Config{})
	a.setReaction(func(in seam.Input, _ *seam.Outbox) bool {
		if _, flood := in.(seam.Received); flood {
			a.driver.offer(event{input: in})
			return false
		}
		return true
	})
	a.driver.offer(event{input: seam.Received{}})
	for range 3 {
		a.settle()
	}
}

// A failingSocket fails to send and to read for as long as it is given an error.
type failingSocket struct {
	net.PacketConn
	errno *atomic.Uintptr
}

func (s failingSocket) fault() error {
	if errno := s.errno.Load(); errno != 0 {
		return &net.OpError{Net: "udp", Err: os.NewSyscallError("call", syscall.Errno(errno))}
	}
	return nil
}

func (s failingSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	if err := s.fault(); err != nil {
		return 0, err
	}
	return s.PacketConn.WriteTo(packet, to)
}

func (s failingSocket) ReadFrom(packet []byte) (int, net.Addr, error) {
	if err := s.fault(); err != nil {
		return 0, nil, err
	}
	return s.PacketConn.ReadFrom(packet)
}

func TestFailuresOfTheSocketAreLossAndAreExplained(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOBUFS, syscall.ENETUNREACH, syscall.EPERM, syscall.ECONNRESET} {
		inLab(t, func(t *testing.T, lab lab) {
			var failing atomic.Uintptr
			failing.Store(uintptr(errno))
			a, b := start(t, Config{Listen: "203.0.113.8:0", ListenPacket: func(addr netip.AddrPort) (net.PacketConn, error) {
				socket, err := lab.ListenPacket(addr)
				return failingSocket{socket, &failing}, err
			}}), lab.server(Config{})
			a.do(packetTo(b, "1"), packetTo(b, "2"), seam.Serve{On: true}, b.routeOrder(), seam.Lookup{})
			if got := await[seam.Unsent](a); got.To != b.addr || !errors.Is(got.Err, errno) {
				t.Errorf("got %+v", got)
			}
			expectNo[seam.Unsent](a, seam.UnsentEvery-time.Millisecond)

			failing.Store(0)
			a.do(packetTo(b, "3"))
			b.expectPacket("3")
			if found := await[seam.Found](a); len(found.Peers) != 1 {
				t.Errorf("after %v, the lookup found %v", errno, found.Peers)
			}
		})
	}
}

func TestLoopbackNodeSendsToLoopbackOnly(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		a, b := lab.server(Config{Listen: "127.0.0.1:0"}), lab.server(Config{})
		a.do(packetTo(b, "1"), seam.Probe{To: b.addr, Data: []byte("2")}, b.routeOrder())
		expectError(t, await[seam.Unsent](a).Err, "loopback only")
		a.lookUp(ident.Key{})
		if advance(time.Second); b.driver.Traffic().Received != 0 {
			t.Errorf("got %+v", b.driver.Traffic())
		}
	})
}

func TestAnswersLeaveFromTheAddressThatWasCalled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than one loopback address")
	}
	for _, family := range []string{"udp", "udp4"} {
		wildcard, err := net.ListenUDP(family, nil)
		if err != nil {
			t.Fatal(err)
		}
		server := start(t, Config{ListenPacket: func(netip.AddrPort) (net.PacketConn, error) { return wildcard, nil }})
		caller := start(t, Config{})
		for _, ip := range []string{"127.0.0.2", "127.0.0.3"} {
			called := netip.AddrPortFrom(netip.MustParseAddr(ip), server.addr.Port())
			caller.do(seam.Send{To: called, Data: []byte("1")})
			server.do(seam.Send{To: server.expectPacket("1").From, Data: []byte("2")})
			if from := caller.expectPacket("2").From; from != called {
				t.Errorf("%s: a call to %v was answered from %v", family, called, from)
			}
		}
		server.driver.socket.sources.age(true)
		server.do(packetTo(caller, "3"))
		if from := caller.expectPacket("3").From; from.Addr() != caller.addr.Addr() {
			t.Errorf("%s: after a change of addresses, a packet came from %v", family, from)
		}
	}
}

func TestSourcesAreBounded(t *testing.T) {
	s := &sources{answers: map[string][]byte{}}
	for i := range 5 * maxCallers {
		s.note(netip.AddrPortFrom(nowhere.Addr(), uint16(i)), []byte(strconv.Itoa(i)))
	}
	if callers := s.callers.Len(); callers < maxCallers || callers > 2*maxCallers || len(s.answers) > maxCalled {
		t.Errorf("%d callers and %d addresses are kept", callers, len(s.answers))
	}
}
