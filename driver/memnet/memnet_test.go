package memnet_test

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/throng/throng/driver/memnet"
)

const delay = 30 * time.Millisecond

func open(t *testing.T, network *memnet.Network) (net.PacketConn, netip.AddrPort) {
	t.Helper()
	socket, err := network.ListenPacket(netip.MustParseAddrPort("203.0.113.1:0"))
	if err != nil {
		t.Fatal(err)
	}
	return socket, socket.LocalAddr().(*net.UDPAddr).AddrPort()
}

// carried sends packets, and returns how many arrive. Each must be on time and in order.
func carried(t *testing.T, from, to net.PacketConn, packets byte) (count int) {
	t.Helper()
	sent := time.Now()
	for i := range packets {
		if _, err := from.WriteTo([]byte{i}, to.LocalAddr()); err != nil {
			t.Fatal(err)
		}
	}
	if err := to.SetReadDeadline(sent.Add(time.Second)); err != nil {
		t.Fatal(err)
	}
	for last, b := -1, make([]byte, 8); ; count++ {
		n, sender, err := to.ReadFrom(b)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return count
		}
		if n != 1 || int(b[0]) <= last || sender.String() != from.LocalAddr().String() || time.Since(sent) != delay {
			t.Fatalf("read %v from %v after %v: %v", b[:n], sender, time.Since(sent), err)
		}
		last = int(b[0])
	}
}

func TestDelayAndCuts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(memnet.Config{Delay: delay})
		a, addr := open(t, network)
		b, _ := open(t, network)
		network.Cut(addr)
		if count := carried(t, a, b, 5) + carried(t, b, a, 5); count != 0 {
			t.Errorf("%d crossed a cut", count)
		}
		network.Mend(addr)
		if count := carried(t, a, b, 200); count != 200 {
			t.Errorf("%d of 200 arrived after the mending", count)
		}
	})
}

func TestCloseEndsAReadAndFreesThePort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(memnet.Config{})
		socket, addr := open(t, network)
		if _, err := network.ListenPacket(addr); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("a second socket at %s gave %v", addr, err)
		}
		time.AfterFunc(time.Second, func() { _ = socket.Close() })
		if _, _, err := socket.ReadFrom(nil); !errors.Is(err, net.ErrClosed) {
			t.Errorf("the read gave %v", err)
		}
		if _, err := network.ListenPacket(addr); err != nil {
			t.Error(err)
		}
	})
}
