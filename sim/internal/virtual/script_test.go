package virtual

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const oneWay = 50 * time.Millisecond

// fastLink makes time on the wire negligible, so that tests can count round trips.
var fastLink = Link{Upstream: 1e9, Downstream: 1e9}

// A script is a core that does what its test tells it, and admits every peer to the DHT unless wary.
type script struct {
	*Host
	outbox   seam.Outbox
	heard    []timed[seam.Input]
	deadline seam.Time
	onDue    func()
	wary     bool
	deaf     bool // It keeps no inputs.
}

type timed[T any] struct {
	input T
	at    time.Duration // True time.
}

func (s *script) Handle(_ seam.Time, in seam.Input) {
	if !s.deaf {
		s.heard = append(s.heard, timed[seam.Input]{in, s.network.Elapsed()})
	}
	if vet, ok := in.(seam.Vet); ok && !s.wary {
		s.outbox.Push(seam.Verdict{Peer: vet.Peer, Admitted: true})
	}
}

func (s *script) Poll(now seam.Time) (seam.Output, bool) {
	if now >= s.deadline {
		s.onDue()
	}
	return s.outbox.Pop()
}

func (*script) Lingers() bool { return false }

func (s *script) Deadline() seam.Time { return s.deadline }

func (s *script) do(outputs ...seam.Output) {
	for _, out := range outputs {
		s.outbox.Push(out)
	}
	s.Wake()
}

func (s *script) addrs() []netip.AddrPort { return []netip.AddrPort{s.Addr()} }

// boot gives the script the id peer, or a random one if that is zero.
func (s *script) boot(peer ident.PeerID) Boot {
	return func(host harness.Host) (harness.Hosted, error) {
		s.Host, s.deadline = host.Driver.(*Host), seam.Never
		if peer == (ident.PeerID{}) {
			peer = host.Entropy
		}
		return harness.Hosted{Peer: peer, Core: s}, nil
	}
}

func heardOf[T seam.Input](s *script) []timed[T] {
	var all []timed[T]
	for _, h := range s.heard {
		if in, ok := h.input.(T); ok {
			all = append(all, timed[T]{in, h.at})
		}
	}
	return all
}

func only[T seam.Input](t testing.TB, s *script) timed[T] {
	t.Helper()
	all := heardOf[T](s)
	if len(all) != 1 {
		t.Fatalf("heard %T %d times, want once: %v", *new(T), len(all), s.heard)
	}
	return all[0]
}

func never[T seam.Input](t testing.TB, s *script) {
	t.Helper()
	if all := heardOf[T](s); len(all) > 0 {
		t.Fatalf("heard %T: %v", *new(T), all)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestNetwork(t testing.TB, seed uint64, path Path) *Network {
	n, err := New(seed, path)
	must(t, err)
	return n
}

func start(t testing.TB, n *Network, link Link) *script {
	s := new(script)
	_, err := n.Start(link, s.boot(ident.PeerID{}))
	must(t, err)
	return s
}

func twoHosts(t testing.TB) (n *Network, a, b *script) {
	n = newTestNetwork(t, 1, Path{Delay: oneWay})
	return n, start(t, n, fastLink), start(t, n, fastLink)
}

func packetTo(to *script, size int) seam.Send {
	return seam.Send{To: to.outside(), Data: make([]byte, size)}
}

func about(t testing.TB, what string, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > 3*time.Millisecond {
		t.Errorf("%s took %v, want about %v", what, got, want)
	}
}

func behind(kind NAT) Link {
	link := fastLink
	link.NAT = kind
	return link
}

func (s *script) outside() netip.AddrPort {
	addr, _ := s.Outside()
	return addr
}

func forget(scripts ...*script) {
	for _, s := range scripts {
		s.heard = nil
	}
}

// spending returns a function that gives what s has sent since, by class.
func spending(s *script) func(seam.Class) int {
	before := s.Traffic().SentByClass
	return func(class seam.Class) int { return int(s.Traffic().SentByClass[class] - before[class]) }
}
