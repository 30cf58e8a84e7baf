package nat

import (
	"net/netip"
	"testing"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/testwire"
)

var addr = netip.MustParseAddrPort

func (s *subject) seenAt(addrs ...string) {
	for i, at := range addrs {
		s.Seen(s.now, testwire.Addr(100+i), addr(at))
	}
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		name  string
		seen  []string
		open  bool
		kind  inspect.NAT
		reach contact.Reach
		relay bool
	}{
		{"own address", []string{"10.0.0.2:4700"}, true, inspect.NoNAT, contact.Open, false},
		{"firewall", []string{"10.0.0.2:4700"}, false, inspect.Firewall, contact.Filtered, true},
		{"full cone", []string{"203.0.113.1:9"}, true, inspect.FullCone, contact.Open, true},
		{"port kept", []string{"203.0.113.1:4700"}, false, inspect.PortRestricted, contact.Filtered, true},
		{"one other port", []string{"203.0.113.1:9", "203.0.113.1:9"}, false, inspect.PortRestricted, contact.Filtered, true},
		{"a port each", []string{"203.0.113.1:8", "203.0.113.1:9"}, false, inspect.Symmetric, contact.Symmetric, true},
		{"one witness, so still punched", []string{"203.0.113.1:9"}, false, inspect.Symmetric, contact.Filtered, true},
		{"one liar in three", []string{"203.0.113.1:9", "203.0.113.7:1", "203.0.113.1:9"}, false, inspect.PortRestricted, contact.Filtered, true},
		{"a witness on the LAN", []string{"203.0.113.1:4700", "10.0.0.2:4700"}, false, inspect.PortRestricted, contact.Filtered, true},
	} {
		s := newSubject()
		s.seenAt(c.seen...)
		s.meet(addr(c.seen[0]), c.open, 10*time.Second)
		if kind, reach := s.kind(), s.Whereabouts().Reach; kind != c.kind || reach != c.reach || s.NeedsRelay() != c.relay || s.Reachable() != c.open {
			t.Errorf("%s: kind %v, reach %v, needs a relay %v, reachable %v", c.name, kind, reach, s.NeedsRelay(), s.Reachable())
		}
	}
}

func TestRoutersNewAddressVoidsWhatWasKnown(t *testing.T) {
	s := newSubject()
	s.seenAt("203.0.113.1:4700", "203.0.113.1:4700")
	s.meet(addr("203.0.113.1:4700"), true, time.Second)
	s.seenAt("203.0.113.2:4700")
	s.want(t, false, addr("203.0.113.2:4700"), private)
	if s.Whereabouts().Reach != contact.Filtered {
		t.Errorf("the new address is %v", s.Whereabouts().Reach)
	}
}

func TestNarrowerWitnessIsNotAskedForADialBack(t *testing.T) {
	for _, observed := range []netip.AddrPort{private, addr("[2001:db8::1]:4700")} {
		s := newSubject()
		s.seenAt("203.0.113.1:4700")
		if asked := s.meet(observed, true, time.Minute); asked != 0 || s.Reachable() {
			t.Errorf("one who sees the node at %v was asked %d times", observed, asked)
		}
	}
}

func TestForwardedPortOpensASymmetricRouter(t *testing.T) {
	s, forwarded := newSubject(), addr("203.0.113.1:30000")
	s.seenAt("203.0.113.1:8", "203.0.113.1:9")
	s.meet(addr("203.0.113.1:8"), false, 10*time.Second)
	s.Mapped(forwarded)
	s.meet(addr("203.0.113.1:8"), true, time.Second)
	s.want(t, true, forwarded, private)
	if !s.Describe().PortMapped {
		t.Error("the mapping is not reported")
	}
}

func TestTunnelledNodeNamesNoAddress(t *testing.T) {
	s := newSubject()
	s.node.Tunnelled = true
	s.want(t, false)
	s.seenAt("203.0.113.1:50000")
	s.meet(addr("203.0.113.1:50000"), true, time.Minute)
	s.want(t, false)
	if s.Answer(s.now, testwire.Addr(5), nil); !s.node.Out.Empty() {
		t.Error("it dialled back from its own address")
	}
}

func TestSightingsAreBounded(t *testing.T) {
	s := newSubject()
	for i := range 3 * limits.Sightings {
		s.Seen(s.now, testwire.Addr(i), addr("203.0.113.1:9"))
	}
	if len(s.mapping.sightings) != limits.Sightings {
		t.Errorf("%d are kept", len(s.mapping.sightings))
	}
}
