package driver

import (
	"errors"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

// closeLimit leaves a game's Close its two seconds.
const closeLimit = 1500 * time.Millisecond

func TestRunHandsOverListeningFirst(t *testing.T) {
	late, early := listen(t, Config{}), start(t, Config{})
	early.do(packetTo(late, "1"))
	early.settle()

	late.driver.Run(late)
	late.mu.Lock()
	first, ok := late.inputs[0].(seam.Listening)
	late.mu.Unlock()
	if !ok || !slices.Equal(first.Addrs, []netip.AddrPort{late.addr}) || late.addr.Port() == 0 {
		t.Errorf("the first input is %+v", first)
	}
	late.expectPacket("1")
}

func TestCoreIsPolledAtItsDeadline(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		s := lab.start()
		if now := s.driver.Now(); now <= 0 || !s.driver.Epoch().Add(time.Duration(now)).Equal(time.Now()) {
			t.Errorf("the clock reads %v from %v", now, s.driver.Epoch())
		}
		for _, delay := range []time.Duration{time.Hour, time.Second} {
			advance(0)
			s.mu.Lock()
			s.deadline = s.driver.Now().Add(delay)
			s.mu.Unlock()
			s.driver.Wake()
		}
		want := s.Deadline()
		if got := await[alarm](s).at; got != want {
			t.Errorf("polled at %v, want %v", got, want)
		}
	})
}

func TestWakeDoesNotAllocate(t *testing.T) {
	if allocations := testing.AllocsPerRun(100, listen(t, Config{}).driver.Wake); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestListenRefusesABadConfig(t *testing.T) {
	key := keyOf("any")
	for cause, config := range map[string]Config{
		"key":               {Listen: "127.0.0.1:0"},
		`"127.0.0.1"`:       {Key: key, Listen: "127.0.0.1"},
		`"127.0.0.1:70000"`: {Key: key, Listen: "127.0.0.1:70000"},
		`"127.0.0.1.1:0"`:   {Key: key, Listen: "127.0.0.1.1:0"},
		"Loss:NaN":          {Key: key, Listen: "127.0.0.1:0", Lag: Lag{Loss: math.NaN()}},
		"Jitter:-1ns":       {Key: key, Listen: "127.0.0.1:0", Lag: Lag{Jitter: -1}},
	} {
		_, err := Listen(config)
		expectError(t, err, cause)
		if !errors.Is(err, failure.ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
}

func TestPortInUseIsNamed(t *testing.T) {
	config := Config{Key: keyOf("any"), Logger: slog.New(slog.DiscardHandler)}
	holder := listen(t, Config{})
	config.Listen = holder.addr.String()
	_, udpErr := Listen(config)
	expectError(t, udpErr, config.Listen, "UDP")

	// Close frees both ports at once, before Run too.
	if err := holder.driver.Close(); err != nil {
		t.Fatal(err)
	}
	tcp, err := net.Listen("tcp", config.Listen)
	if err != nil {
		t.Fatal(err)
	}
	_, tcpErr := Listen(config)
	expectError(t, tcpErr, config.Listen, "TCP")
	if !errors.Is(udpErr, syscall.EADDRINUSE) || !errors.Is(tcpErr, syscall.EADDRINUSE) {
		t.Errorf("got %v and %v", udpErr, tcpErr)
	}
	if err := tcp.Close(); err != nil {
		t.Fatal(err)
	}
	listen(t, config)
}

func TestCloseDeliversTheLastOutputsAndLeavesNothing(t *testing.T) {
	defer goleak.VerifyNone(t)
	for _, lag := range []Lag{{}, {Delay: 10 * time.Millisecond}} {
		a, b := start(t, Config{Lag: lag}), start(t, Config{})
		a.do(seam.Serve{On: true})
		silent, err := net.Dial("tcp", a.addr.String())
		if err != nil {
			t.Fatal(err)
		}
		a.queue(seam.Gate{Rate: 10_000, Burst: 40, Queue: 1000}, packetTo(b, "1 bye"), packetTo(b, "2 bye"))
		if err := errors.Join(a.driver.Close(), a.driver.Close(), silent.Close()); err != nil {
			t.Fatal(err)
		}
		b.expectPacket("1 bye")
		b.expectPacket("2 bye")
		if err := b.driver.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCloseRunsTheCoreUntilItHasNoDeadline(t *testing.T) {
	for busy, want := range map[time.Duration]time.Duration{300 * time.Millisecond: 300 * time.Millisecond, time.Hour: seam.FlushTimeout} {
		inLab(t, func(t *testing.T, lab lab) {
			a, b := lab.start(), lab.start()
			a.mu.Lock()
			a.deadline = a.driver.Now().Add(busy)
			a.mu.Unlock()
			b.do(packetTo(a, "1"))
			began := time.Now()
			if err := a.driver.Close(); err != nil || time.Since(began) != want {
				t.Errorf("Close gave %v after %v, want %v", err, time.Since(began), want)
			}
			a.expectPacket("1")
		})
	}
}

func TestCloseDoesNotWaitForTheDead(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		a, dead, halfway := lab.server(Config{}), lab.server(Config{}), lab.server(Config{})
		a.do(dead.routeOrder())
		a.lookUp(ident.Key{})
		lab.Cut(dead.addr)
		a.do(seam.Route{Peer: ident.PeerOf(keyOf("absent")), Addrs: []netip.AddrPort{nowhere}}, seam.Lookup{})
		halfway.do(a.routeOrder(), seam.Lookup{})
		advance(oneWay)
		lab.Cut(halfway.addr)

		began := time.Now()
		if err := a.driver.Close(); err != nil || time.Since(began) > closeLimit {
			t.Errorf("Close gave %v after %v", err, time.Since(began))
		}
	})
}

// An everywhereSocket claims to be bound to every interface, in both families.
type everywhereSocket struct{ net.PacketConn }

func (everywhereSocket) LocalAddr() net.Addr {
	return &net.UDPAddr{IP: net.IPv6unspecified, Port: 4700}
}

func TestListeningFollowsTheInterfaces(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		s := listen(t, Config{Listen: ":4700", ListenPacket: func(netip.AddrPort) (net.PacketConn, error) {
			socket, err := lab.ListenPacket(nowhere)
			return everywhereSocket{socket}, err
		}})
		var interfaces atomic.Pointer[[]string]
		s.driver.interfaces = func() (ips []netip.Addr, _ error) {
			for _, text := range *interfaces.Load() {
				ips = append(ips, netip.MustParseAddr(text))
			}
			return ips, nil
		}
		listed := func() (ips []string) {
			for _, addr := range await[seam.Listening](s).Addrs {
				ips = append(ips, addr.Addr().String())
			}
			return ips
		}

		interfaces.Store(&[]string{"::1", "127.0.0.1", "fe80::1", "fd00::2", "192.168.1.5", "2001:db8::5", "203.0.113.5"})
		s.driver.Run(s)
		if got := listed(); !slices.Equal(got, []string{"203.0.113.5", "2001:db8::5", "192.168.1.5", "fd00::2", "127.0.0.1"}) {
			t.Errorf("got %v", got)
		}
		expectNo[seam.Listening](s, 3*interfacePoll)

		many := []string{"10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4", "10.0.0.5", "10.0.0.6", "10.0.0.7", "10.0.0.8", "10.0.0.9"}
		interfaces.Store(&many)
		if got := listed(); !slices.Equal(got, many[:limits.Addrs]) {
			t.Errorf("got %v", got)
		}

		// Such a socket sends in both families.
		for _, other := range []*script{lab.start(), lab.startWith(Config{Listen: "[2001:db8::7]:0"})} {
			s.do(packetTo(other, "1"))
			other.expectPacket("1")
		}
	})
}

func TestMachineHasALoopbackInterface(t *testing.T) {
	if ips, err := interfaceAddrs(); err != nil || !slices.ContainsFunc(ips, netip.Addr.IsLoopback) {
		t.Errorf("got %v, %v", ips, err)
	}
}

func TestProbeComesFromAFreshSocket(t *testing.T) {
	a, b := start(t, Config{}), start(t, Config{})
	data := []byte("\x01is anyone there?")
	a.do(seam.Probe{To: b.addr, Data: data})
	got := await[seam.Received](b)
	if !slices.Equal(got.Data, data) || got.From.Addr() != a.addr.Addr() || got.From == a.addr {
		t.Errorf("got %+v from the node at %s", got, a.addr)
	}
	want := uint64(len(data) + ipv4Header + udpHeader)
	if sent, received := a.driver.Traffic().Sent, b.driver.Traffic().Received; sent != want || received != want {
		t.Errorf("%d bytes were sent and %d received, want %d", sent, received, want)
	}
}
