package driver

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/throng/throng/internal/recent"
)

const (
	// maxControl has room for the control message that names a packet's destination.
	maxControl = 64
	// maxCallers is how many remote addresses are sure to be remembered. Up to twice as many are.
	maxCallers = 4096
	// maxCalled is more than a machine has addresses, unless it answers for a whole range.
	maxCalled = 256
	// sourceAge outlasts the pauses of any link.
	sourceAge = time.Minute
)

// sources remembers at which of the machine's addresses each peer last called. An answer from another, which the routes
// may prefer, would not pass the caller's NAT. A nil one remembers nothing.
type sources struct {
	ipv6 bool // The socket's family. It takes IPv4 too.
	// The reader's: from the control message of a packet that came, to that of its answers. It saves parsing each.
	answers map[string][]byte

	mu      sync.Mutex
	callers recent.Map[netip.AddrPort, []byte]
	agedAt  time.Time
}

func newSources(conn *net.UDPConn) *sources {
	local := addrPortOf(conn.LocalAddr()).Addr()
	if !local.IsUnspecified() {
		return nil
	}
	var err error
	if local.Is6() {
		err = ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	} else {
		err = ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	}
	if err != nil {
		return nil // As on Windows.
	}
	return &sources{ipv6: local.Is6(), answers: map[string][]byte{}, agedAt: time.Now()}
}

func (s *sources) note(from netip.AddrPort, control []byte) {
	answer, known := s.answers[string(control)]
	if !known {
		if len(s.answers) == maxCalled {
			clear(s.answers)
		}
		answer = s.answerTo(control)
		s.answers[string(control)] = answer
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers.Set(from, answer, maxCallers)
}

// answerTo returns nil if control names no address.
func (s *sources) answerTo(control []byte) []byte {
	var called net.IP
	if four, six := new(ipv4.ControlMessage), new(ipv6.ControlMessage); s.ipv6 && six.Parse(control) == nil {
		called = six.Dst
	} else if four.Parse(control) == nil {
		called = four.Dst
	}
	if called.To4() != nil {
		return (&ipv4.ControlMessage{Src: called}).Marshal()
	}
	return (&ipv6.ControlMessage{Src: called}).Marshal()
}

func (s *sources) controlFor(to netip.AddrPort) []byte {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	control, _ := s.callers.Get(to)
	return control
}

// age forgets those that have been silent for long, or all if the machine's addresses have changed. An address that
// the routes have left may still take packets, and lose them.
func (s *sources) age(changed bool) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if changed {
		s.callers = recent.Map[netip.AddrPort, []byte]{}
	} else if time.Since(s.agedAt) >= sourceAge {
		s.callers.Age()
		s.agedAt = time.Now()
	}
}
