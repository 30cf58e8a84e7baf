package driver

import (
	"crypto/ed25519"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/throng/throng/driver/memnet"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	oneWay    = 25 * time.Millisecond
	roundTrip = 2 * oneWay
	// patience is beyond every time-out of the driver's.
	patience = time.Minute
)

// A script is a core that does what its test says, and keeps what it is told.
type script struct {
	tb     testing.TB
	driver *Driver
	peer   ident.PeerID
	addr   netip.AddrPort

	mu       sync.Mutex
	outbox   seam.Outbox
	inputs   []seam.Input
	deadline seam.Time
	react    func(seam.Input, *seam.Outbox) (keep bool)
	changed  chan struct{} // Holds a token when there is a new input.
}

func (s *script) Handle(_ seam.Time, in seam.Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.react == nil || s.react(in, &s.outbox) {
		s.inputs = append(s.inputs, in)
		s.signal()
	}
}

func (s *script) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// alarm is the input that a script keeps when it is polled at its deadline.
type alarm struct {
	seam.Input
	at seam.Time
}

func (s *script) Poll(now seam.Time) (seam.Output, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now >= s.deadline {
		s.deadline = seam.Never
		s.inputs = append(s.inputs, alarm{at: now})
		s.signal()
	}
	return s.outbox.Pop()
}

func (*script) Lingers() bool { return false }

func (s *script) Deadline() seam.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deadline
}

// queue leaves outputs for the next round, and do starts that round.
func (s *script) queue(outputs ...seam.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, out := range outputs {
		s.outbox.Push(out)
	}
}

func (s *script) do(outputs ...seam.Output) {
	s.queue(outputs...)
	s.driver.Wake()
}

func (s *script) setReaction(react func(seam.Input, *seam.Outbox) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.react = react
}

func admitAll(in seam.Input, outbox *seam.Outbox) bool {
	if vet, ok := in.(seam.Vet); ok {
		outbox.Push(seam.Verdict{Peer: vet.Peer, Admitted: true})
	}
	return true
}

// take removes the oldest input of a type, if there is one.
func take[T seam.Input](s *script) (in T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.inputs {
		if in, ok = s.inputs[i].(T); ok {
			s.inputs = slices.Delete(s.inputs, i, i+1)
			break
		}
	}
	return in, ok
}

func await[T seam.Input](s *script) T {
	s.tb.Helper()
	timeout := time.After(patience)
	for {
		in, ok := take[T](s)
		if ok {
			return in
		}
		select {
		case <-s.changed:
		case <-timeout:
			s.tb.Fatalf("%s was given no %T", s.addr, in)
		}
	}
}

// expectNo lets virtual time pass.
func expectNo[T seam.Input](s *script, within time.Duration) {
	s.tb.Helper()
	advance(within)
	if in, ok := take[T](s); ok {
		s.tb.Fatalf("%s was given %T %+v", s.addr, in, in)
	}
}

func advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func keyOf(name string) ed25519.PrivateKey {
	seed := ident.Hash("test key", []byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

var keysMade atomic.Uint64

// listen fills in what config lacks, and does not start the loop.
func listen(tb testing.TB, config Config) *script {
	tb.Helper()
	if config.Key == nil {
		config.Key = keyOf(string(ident.Uint64(keysMade.Add(1))))
	}
	if config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	config.Logger = slog.New(slog.DiscardHandler)
	driver, err := Listen(config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := driver.Close(); err != nil {
			tb.Errorf("Close: %v", err)
		}
	})
	return &script{tb: tb, driver: driver, peer: ident.PeerOf(config.Key), addr: driver.local, deadline: seam.Never, react: admitAll, changed: make(chan struct{}, 1)}
}

// start runs a node that admits everyone.
func start(tb testing.TB, config Config) *script {
	tb.Helper()
	s := listen(tb, config)
	s.driver.Run(s)
	return s
}

// A lab is a network in virtual time, whose nodes share one address that is not loopback.
type lab struct {
	*memnet.Network
	t *testing.T
}

func inLab(t *testing.T, test func(*testing.T, lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, lab{memnet.New(memnet.Config{Delay: oneWay}), t}) })
}

func (l lab) start() *script { return l.startWith(Config{}) }

func (l lab) startWith(config Config) *script {
	if config.Listen == "" {
		config.Listen = "203.0.113.7:0"
	}
	config.ListenPacket = l.ListenPacket
	return start(l.t, config)
}

// nowhere is an address in the lab at which nothing listens.
var nowhere = netip.MustParseAddrPort("203.0.113.99:4700")

// packetTo is a packet for the socket of another node.
func packetTo(to *script, data string) seam.Send { return seam.Send{To: to.addr, Data: []byte(data)} }

func (s *script) expectPacket(data string) seam.Received {
	s.tb.Helper()
	got := await[seam.Received](s)
	if string(got.Data) != data {
		s.tb.Fatalf("got %.40q, want %.40q", got.Data, data)
	}
	return got
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}
