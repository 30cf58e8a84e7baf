package transport

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/session"
)

// A tap shows a test what comes to a host, and lets it change that.
type tap struct {
	testwire.Links
	see func(*seam.Received)
}

func (t tap) Received(now seam.Time, in seam.Received) bool {
	t.see(&in)
	return t.Links.Received(now, in)
}

func identityOf(number int, protocol byte) *session.Identity {
	node := testwire.Node(number, 0)
	return session.NewIdentity(node.Key, append([]byte{protocol}, node.World[:]...), [32]byte{})
}

func invite(peer ident.PeerID, addrs ...netip.AddrPort) *proto.Message {
	signal := &proto.Signal{Peer: peer[:]}
	for _, addr := range addrs {
		signal.Addrs = append(signal.Addrs, contact.EncodeAddr(addr))
	}
	return &proto.Message{Body: &proto.Message_Invitation{Invitation: signal}}
}

func TestAnyResponseToAnInvitedDialEndsCleanly(t *testing.T) {
	for outcome := range byte(4) {
		w, a, b := linked(t)
		x, id, answered := w.join(testwire.Node(7, 0)), identityOf(7, proto.Version), 0
		x.Links = tap{x.Links, func(in *seam.Received) {
			if incoming, err := id.Accept(in.Data); err == nil {
				_, response, _ := incoming.Respond(session.Index{1}, []byte{outcome, 0, 0, 0, 0})
				x.Node.Out.Push(seam.Send{To: in.From, Data: response})
				answered++
			}
			in.Data = nil
		}}
		a.to(b).PostMessage(seam.Links, invite(x.Node.Peer, x.addr()))
		if w.Advance(time.Second); answered != 1 || b.links.Find(x.Node.Peer) != nil {
			t.Errorf("outcome %d: %d dials were answered, and the link is %v", outcome, answered, b.links.Find(x.Node.Peer))
		}
	}
}

func TestAThirdPeerCannotMoveALinkThatWorks(t *testing.T) {
	w, a, b := linked(t)
	third := w.join(testwire.Node(7, 0))
	a.to(b).Watch(true)
	a.to(third).Watch(true)
	w.Advance(4 * time.Second)
	w.sent = nil
	third.to(a).PostMessage(seam.Links, invite(b.Node.Peer, third.addr()))
	w.Advance(10 * time.Second)
	if dialled := w.cost(func(p packet) bool { return p.To == third.addr() && p.Data[0] == byte(session.Initiation) }); dialled > 0 || a.to(b).Remote() != b.addr() {
		t.Errorf("it was dialled with %d bytes, and the link leads to %v", dialled, a.to(b).Remote())
	}
}

func TestAThirdPeerCannotEndAnothersDialWithAMismatch(t *testing.T) {
	w, a, b := pair(1)
	third, other := w.join(testwire.Node(7, 0)), identityOf(2, proto.Version+1)
	a.to(third).Watch(true)
	w.Advance(time.Second)
	third.Links = tap{third.Links, func(in *seam.Received) {
		if in.Data[0] == byte(session.Initiation) {
			third.Node.Out.Push(seam.Send{To: in.From, Data: other.AnswerMismatch(in.Data, session.Note{99, 0})})
			in.Data = nil
		}
	}}
	b.Cut = true
	a.send(b)
	third.to(a).PostMessage(seam.Links, invite(b.Node.Peer, third.addr()))
	w.Advance(200 * time.Millisecond)
	b.Cut = false
	if w.Advance(2 * time.Second); len(b.received) != 1 {
		t.Errorf("the message is lost: %v", a.refusal)
	}
}

func TestInvitationsLeadToLittleAndToNoPrivateAddress(t *testing.T) {
	w, a, b := linked(t)
	outside, sent := testwire.Addr(9), 0
	a.OnTick = func(seam.Time) {
		for range 20 {
			sent++
			a.to(b).PostMessage(seam.Links, invite(ident.PeerOf(testwire.Key(10+sent)), outside, private, netip.MustParseAddrPort("127.0.0.1:4700")))
		}
	}
	w.Advance(3 * time.Second)
	w.sent = nil
	w.Advance(5 * time.Second)
	in, out := w.cost(func(p packet) bool { return p.from == a }), w.cost(func(p packet) bool { return p.from == b && p.To == outside })
	if elsewhere := w.cost(func(p packet) bool { return p.from == b && p.To != outside && p.To != a.addr() }); out == 0 || out > in || elsewhere > 0 {
		t.Errorf("%d bytes have led to %d, and to %d in private", in, out, elsewhere)
	}
}

func TestAResponseProvesOnlyThePathThatWasDialled(t *testing.T) {
	w, a, b := pair(1)
	third := testwire.Addr(9)
	a.Links = tap{a.Links, func(in *seam.Received) { in.From = third }}
	a.to(b).Send(seam.Updates, a.next(100_000))
	w.Advance(5 * time.Second)
	if stray := w.cost(func(p packet) bool { return p.To == third }); stray > 0 || len(b.received) != 1 {
		t.Errorf("%d bytes have gone astray, and %v have come", stray, b.received)
	}
}

func TestOnePeerCannotKeepARelayFullByAsking(t *testing.T) {
	w, a, relay := linked(t)
	other := w.join(testwire.Node(7, 0))
	other.to(relay).Watch(true)
	relay.links.Lend(relay.Now(), 100_000)
	for range 300 {
		for range 2 {
			a.to(relay).PostMessage(seam.Links, &proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: &proto.RouteRequest{Peer: other.Node.Peer[:]}}})
		}
		if w.Advance(testwire.Step); relay.links.relay.full() {
			t.Fatal("it is full")
		}
	}
}

func TestPropertiesPassTheEventsBehindALargeMessage(t *testing.T) {
	w, a, b := linked(t)
	link := a.to(b)
	link.SendDirect(a.next(100_000))
	link.SendEvent(a.next(0))
	link.SendProperties(a.next(0), nil)
	link.SendState(a.next(0), nil)
	link.SendProperties(a.next(0), nil)
	if w.Advance(2 * time.Second); !slices.Equal(b.received, []uint64{0, 3, 1, 2, 4, 5}) {
		t.Errorf("%v have come", b.received)
	}
}

// Restarts, partitions, changes of address and requests on others' word come in any order, and nothing is miscounted.
func TestLinksOutlastAnyOrderOfEvents(t *testing.T) {
	for seed := range uint64(12) {
		w, a, b, relays := behindRouters()
		r, peers := rand.New(rand.NewPCG(seed, 1)), append([]*peer{a, b}, relays...)
		w.Loss, w.Jitter, w.Random = 0.1, 60*time.Millisecond, r
		for step := range 400 {
			i := r.IntN(len(peers))
			p, q, z := peers[i], peers[(i+1+r.IntN(len(peers)-1))%len(peers)], peers[r.IntN(len(peers))]
			post := func(m *proto.Message) { p.to(q).PostMessage(seam.Links, m) }
			events := []func(){
				func() { post(invite(z.Node.Peer, peers[r.IntN(len(peers))].addr())) },
				func() { post(&proto.Message{Body: &proto.Message_Signal{Signal: &proto.Signal{Peer: z.Node.Peer[:]}}}) },
				func() {
					post(&proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: &proto.RouteRequest{Peer: z.Node.Peer[:], Contact: z.Node.Contact.Signed}}})
				},
				func() { p.to(q).Watch(r.IntN(2) == 0) },
				func() { w.apart[[2]*testwire.Host{p.Host, q.Host}] = r.IntN(3) == 0 },
				func() { p.Crashed, peers[i] = true, w.join(testwire.Node(1+i, 1+step)) },
				func() { p.links.Readdress(p.Now(), func(netip.AddrPort) bool { return r.IntN(2) == 0 }) },
				func() { p.links.Lend(p.Now(), r.IntN(3)*50_000) },
				func() { p.links.Announce(p.Now()) },
				func() { p.send(q) },
			}
			events[min(r.IntN(len(events)+3), len(events)-1)]()
			w.Advance(time.Duration(r.IntN(20)) * testwire.Step)
		}
		for _, p := range peers {
			kept, relayedLinks := 0, map[*Link]int{}
			for _, link := range p.links.All() {
				if relayedLinks[link.via]++; link.Kept() {
					kept++
				}
			}
			for _, link := range p.links.All() {
				if link.relayedLinks != relayedLinks[link] || kept != p.links.capacity.own {
					t.Fatalf("seed %d: %d relayedLinks are counted as %d, and %d kept links as %d", seed, relayedLinks[link], link.relayedLinks, kept, p.links.capacity.own)
				}
			}
		}
	}
}
