package engine

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/endpoint"
)

var (
	authorityKey, forgerKey = testwire.Key(100), testwire.Key(101)
	authority               = ident.PeerOf(authorityKey)
	closedWorld             = ident.WorldOf(testwire.World, authority[:])
)

func ticketOf(peer ident.PeerID) *ticket.Ticket {
	return &ticket.Ticket{World: closedWorld, Peer: peer, Role: "player", Expires: math.MaxInt64}
}

func newClosedStage(tb testing.TB) *stage {
	own := ticket.Read(ticketOf(ident.PeerOf(testwire.Key(0))).Sign(authorityKey))
	return newStageBehind(tb, ticket.NewAccessControl(testwire.World, authority, own, contact.Ed25519, time.Unix(1e9, 0)))
}

func bans(signed ...[]byte) *proto.Message {
	return &proto.Message{Body: &proto.Message_Bans{Bans: &proto.Bans{Bans: signed}}}
}

func banOf(peer ident.PeerID) *ticket.Ban {
	return &ticket.Ban{Peer: peer, Issued: 1, Until: ticket.ForGood}
}

func TestStrangerIsToldWhyAndNothingElse(t *testing.T) {
	for why, spoil := range map[proto.Refusal]func(*ticket.Ticket) []byte{
		proto.Refusal_REFUSAL_NO_TICKET:   func(*ticket.Ticket) []byte { return nil },
		proto.Refusal_REFUSAL_FORGED:      func(t *ticket.Ticket) []byte { return t.Sign(forgerKey) },
		proto.Refusal_REFUSAL_EXPIRED:     func(t *ticket.Ticket) []byte { t.Expires = 1e9; return t.Sign(authorityKey) },
		proto.Refusal_REFUSAL_OTHER_WORLD: func(t *ticket.Ticket) []byte { t.World[0]++; return t.Sign(authorityKey) },
		proto.Refusal_REFUSAL_OTHER_PEER:  func(t *ticket.Ticket) []byte { t.Peer[0]++; return t.Sign(authorityKey) },
	} {
		t.Run(why.String(), func(t *testing.T) {
			s := newClosedStage(t)
			s.greet(2)
			p := s.enter(1)
			hello := p.hello()
			hello.Credential = spoil(ticketOf(p.Peer))
			for _, message := range goodMessages(p) {
				p.send(message)
			}
			p.dial(proto.Encode(hello))
			s.run(time.Second)
			want, refusal := proto.Encode(&proto.Hello{Refusal: why}), new(endpoint.Refusal)
			if _, listed := s.shown(p.entity(2)); listed || p.admitted() || !errors.As(p.closed, &refusal) || !bytes.Equal(refusal.Answer, want) || len(p.heard) > 0 {
				t.Fatalf("listed: %v, admitted: %v, and sent %x", listed, p.admitted(), refusal.Answer)
			}
		})
	}
}

func TestOnlyTheAuthoritysBanCutsALink(t *testing.T) {
	s := newClosedStage(t)
	victim, p := s.greet(2), s.greet(1)
	ban := banOf(victim.Peer)
	forged := [][]byte{nil, ban.Sign(closedWorld, forgerKey), ban.Sign(ident.WorldID{}, authorityKey), ticketOf(victim.Peer).Sign(authorityKey)}
	for _, signed := range forged {
		p.send(bans(signed))
	}
	if !victim.admitted() || s.Counters().Rejected != uint64(len(forged)) {
		t.Fatalf("admitted: %v, with %d rejected", victim.admitted(), s.Counters().Rejected)
	}
	if p.send(bans(ban.Sign(closedWorld, authorityKey))); victim.admitted() {
		t.Fatal("the banned peer's link is still open")
	}
}

func FuzzClosedWorld(f *testing.F) {
	p := newClosedStage(f).enter(1)
	for _, message := range []*proto.Message{
		bans(banOf(p.Peer).Sign(closedWorld, authorityKey)),
		{Body: &proto.Message_BanQuery{BanQuery: &proto.BanQuery{Known: []uint64{1}}}},
		{Body: &proto.Message_Expulsion{Expulsion: &proto.Expulsion{Reason: proto.Refusal_REFUSAL_BANNED}}},
		{Body: &proto.Message_Status{Status: &proto.Status{Contact: p.Contact.Signed, Ticket: p.hello().GetCredential(), Shut: true}}},
		{Body: &proto.Message_Request{Request: &proto.Request{Number: 1, Service: "loot", Key: make([]byte, 16)}}},
		{Body: &proto.Message_Response{Response: &proto.Response{Number: 1}}},
	} {
		f.Add(proto.Encode(p.hello()), proto.Encode(message))
	}
	f.Fuzz(func(t *testing.T, hello, message []byte) {
		s := newClosedStage(t)
		bystander, p := s.greet(2), s.enter(1)
		bystander.send(bystander.update(1, spawnAt(bystander.entity(1), 10)))
		p.dial(hello)
		p.write(message)
		wantUnharmed(bystander)
	})
}

func TestAReplacedBanCannotBeBroughtBack(t *testing.T) {
	s := newClosedStage(t)
	victim, p := s.greet(2), s.greet(1)
	forGood := banOf(victim.Peer).Sign(closedWorld, authorityKey)
	// It ran out a day ago, less ten seconds.
	shorter := (&ticket.Ban{Peer: victim.Peer, Issued: 2, Until: s.Access().Seconds(s.clock) - 24*60*60 + 10}).Sign(closedWorld, authorityKey)
	p.send(bans(shorter))
	s.Access().Sweep(s.clock.Add(time.Minute))
	s.forget()
	p.send(bans(forGood))
	if s.run(time.Second); !victim.admitted() || s.Access().Digest() != 0 || !bytes.Contains(p.heard, shorter) {
		t.Errorf("admitted: %v, with the digest %x, and sent %x", victim.admitted(), s.Access().Digest(), p.heard)
	}
}

func TestOnePeerCannotFillAnOperatorsQueue(t *testing.T) {
	s := newClosedStage(t)
	s.ServeRequests(s.clock, Term{})
	p := s.greet(1)
	for range 3 * limits.Requests {
		p.send(&proto.Message{Body: &proto.Message_Request{Request: &proto.Request{Key: make([]byte, arbitration.KeySize), Service: "slow"}}})
	}
	if waiting := s.Requests().Waiting(); waiting != 2*limits.Requests {
		t.Errorf("%d requests wait", waiting)
	}
	s.greet(2).send(bans(banOf(p.Peer).Sign(closedWorld, authorityKey)))
	if _, ok := s.Requests().Take(s.clock); ok {
		t.Error("a banned peer's request is served")
	}
}
