package nat

import (
	"net/netip"
	"testing"

	"github.com/pion/stun/v3"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/testwire"
)

func (s *subject) sent() []byte {
	if out, ok := s.node.Out.Pop(); ok {
		return out.(seam.Send).Data
	}
	return nil
}

func newServer() *subject {
	s := newSubject()
	s.Founded()
	return s
}

func TestSTUNTellsANodeWhereItIsSeen(t *testing.T) {
	for _, outside := range []netip.AddrPort{addr("203.0.113.1:9"), addr("[2001:db8::1]:9")} {
		client, server := newSubject(), newServer()
		client.RequestBinding(client.now, testwire.Addr(7))
		server.Probed(server.now, seam.Received{From: outside, Data: client.sent()})
		answer := seam.Received{From: testwire.Addr(7), Data: server.sent()}
		if _, ok := client.Probed(client.now, answer); !ok || client.Outside() != outside {
			t.Errorf("seen at %v, and learnt %v", outside, client.Outside())
		}
		if _, ok := client.Probed(client.now, answer); ok {
			t.Error("an answer counted twice")
		}
	}
}

func TestOnlyReachableNodesAnswerAndWithinALimit(t *testing.T) {
	request := seam.Received{From: testwire.Addr(7), Data: build(stun.BindingRequest, transaction{1})}
	hidden, server, answers := newSubject(), newServer(), 0
	for range 2 * limits.STUNAnswersPerSecond {
		hidden.Probed(hidden.now, request)
		if server.Probed(server.now, request); server.sent() != nil {
			answers++
		}
	}
	if hidden.sent() != nil || answers != limits.STUNAnswersPerSecond {
		t.Errorf("%d answers went in one second, or one from a node that is not reachable", answers)
	}
}

func TestRequestForAnotherPortIsRefused(t *testing.T) {
	server := newServer()
	for flags, want := range map[byte]stun.MessageType{0: stun.BindingSuccess, 2: stun.BindingError} {
		change := stun.RawAttribute{Type: stun.AttrChangeRequest, Value: []byte{0, 0, 0, flags}}
		server.Probed(server.now, seam.Received{From: testwire.Addr(7), Data: build(stun.BindingRequest, transaction{1}, change)})
		var answer stun.Message
		if err := stun.Decode(server.sent(), &answer); err != nil || answer.Type != want {
			t.Errorf("with flags %d: %v, %v", flags, answer.Type, err)
		}
	}
}

func FuzzProbes(f *testing.F) {
	f.Add(PunchProbe())
	f.Add(probe(1))
	f.Add(build(stun.BindingRequest, transaction{1}))
	f.Add(build(stun.BindingSuccess, transaction{}, stun.RawAttribute{Type: stun.AttrXORMappedAddress, Value: []byte{0, 1}}))
	f.Add(build(stun.BindingSuccess, transaction{}, stun.RawAttribute{Type: stun.AttrXORMappedAddress}))
	f.Fuzz(func(t *testing.T, packet []byte) {
		server := newServer()
		server.questions = []question{{to: testwire.Addr(7)}}
		server.Probed(server.now, seam.Received{From: testwire.Addr(7), Data: packet})
		if answer := server.sent(); len(answer) > 3*len(packet) {
			t.Errorf("%d bytes were answered with %d", len(packet), len(answer))
		}
	})
}
