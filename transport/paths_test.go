package transport

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/path"
)

// behindRouters returns two peers whose routers let in only answers. Each names two relays, and has links with them.
func behindRouters() (w *network, a, b *peer, relays []*peer) {
	w, a, b = pair(1)
	var named []contact.Relay
	for i := range 2 {
		r := w.join(testwire.Node(3+i, 0))
		r.links.Lend(r.Now(), 100_000)
		relays, named = append(relays, r), append(named, contact.Relay{Peer: r.Node.Peer, Addrs: r.Node.Local})
	}
	for _, p := range []*peer{a, b} {
		p.Node.Advertise(contact.Addressing{Addrs: []netip.AddrPort{p.addr(), private}, Reach: contact.Filtered, Relays: named})
		for _, r := range relays {
			p.to(r).Watch(true)
		}
	}
	w.Advance(time.Second)
	return w, a, b, relays
}

var private = netip.MustParseAddrPort("10.0.0.5:4700")

// relayed returns two peers that cannot punch, the relay of their link, and the other.
func relayed(t *testing.T) (w *network, a, b, via, spare *peer) {
	w, a, b, relays := behindRouters()
	w.apart[[2]*testwire.Host{a.Host, b.Host}] = true
	a.to(b).Watch(true)
	a.send(b)
	w.Advance(2 * time.Second)
	wantReceived(t, b, 1)
	i := slices.IndexFunc(relays, func(r *peer) bool { return r.Node.Peer == a.to(b).Describe().Relay })
	return w, a, b, relays[i], relays[1-i]
}

func TestAPunchGoesThroughWhoeverIntroducedThePeerOrElseItsRelay(t *testing.T) {
	for _, introduced := range []bool{true, false} {
		w, a, b, relays := behindRouters()
		if introducer := w.join(testwire.Node(5, 0)); introduced {
			a.to(introducer).Check()
			b.to(introducer).Check()
			w.Advance(time.Second)
			introducer.to(a).Send(seam.DHT, &proto.Message{Body: &proto.Message_Located{Located: &proto.Located{Servers: []*proto.Server{{Contact: b.Node.Contact.Signed}}}}})
			relays[0].Crashed, relays[1].Crashed = true, true
		} else {
			a.Crashed, a = true, w.join(testwire.Node(6, 0)) // It has no link with the relays yet.
			a.Node.Advertise(contact.Addressing{Addrs: a.Node.Local, Reach: contact.Filtered})
		}
		w.Advance(100 * time.Millisecond)
		a.send(b)
		w.Advance(10 * w.Delay)
		if wantReceived(t, b, 1); a.to(b).Remote() != b.addr() || b.to(a).Remote() != a.addr() {
			t.Errorf("introduced: %v, the link is %+v", introduced, a.to(b).Describe())
		}
	}
}

func TestARelayedLinkMovesToADirectPathOnceThereIsOne(t *testing.T) {
	for seed := range uint64(5) {
		w, a, b, via, _ := relayed(t)
		clear(w.apart)
		w.Loss, w.Jitter, w.Random = 0.05, 30*time.Millisecond, rand.New(rand.NewPCG(seed, 0))
		for range 200 {
			a.send(b)
			b.send(a)
			w.Advance(100 * time.Millisecond)
		}
		w.Advance(2 * time.Second)
		wantReceived(t, a, 200)
		wantReceived(t, b, 201)
		if a.to(b).Remote() != b.addr() || b.to(a).Remote() != a.addr() || a.to(via).relayedLinks+b.to(via).relayedLinks != 0 {
			t.Errorf("seed %d: the links are %+v and %+v", seed, a.to(b).Describe(), b.to(a).Describe())
		}
	}
}

func TestALinkOutlivesItsRelay(t *testing.T) {
	for _, crashes := range []bool{true, false} {
		w, a, b, via, spare := relayed(t)
		link := a.to(b)
		if via.Crashed = crashes; !crashes {
			via.links.Leave(via.Now())
		}
		a.send(b)
		b.send(a)
		w.Advance(15 * time.Second)
		wantReceived(t, a, 1)
		if wantReceived(t, b, 2); !link.Open() || link.Describe().Relay != spare.Node.Peer || b.to(a).Describe().Relay != spare.Node.Peer {
			t.Errorf("crashes: %v, and the link is %+v", crashes, link.Describe())
		}
	}
}

func TestAFullRelayKeepsToItsRateAndTakesNobodyElse(t *testing.T) {
	w, a, b, via, spare := relayed(t)
	const rate, seconds = 20_000, 5
	via.links.Lend(via.Now(), rate)
	spare.links.Lend(spare.Now(), 0)
	late := w.join(testwire.Node(5, 0))
	w.apart[[2]*testwire.Host{late.Host, b.Host}] = true
	a.OnTick = func(seam.Time) { a.to(b).Send(seam.Updates, a.next(rate/5)) }
	w.Advance(3 * time.Second)
	w.sent = nil
	late.send(b)
	w.Advance(seconds * time.Second)
	if passed := w.cost(func(p packet) bool { return p.from == via && p.Class == seam.Forwarding }); passed > rate*(seconds+1) || passed < rate*seconds/2 {
		t.Errorf("it has passed %d bytes", passed)
	}
	if w.Advance(time.Second); late.refusal == nil || !strings.Contains(late.refusal.Error(), "relays are full") || !a.to(b).Relayed() {
		t.Errorf("the latecomer is told %v", late.refusal)
	}
}

func TestARelayPassesOnlyWhatComesFromTheHoldersOfItsHandles(t *testing.T) {
	w, a, b, via, _ := relayed(t)
	own, other := via.to(a).client.handle, via.to(b).client.handle
	for name, c := range map[string]struct {
		from netip.AddrPort
		hop  path.Hop
		size int
	}{
		"":                     {a.addr(), path.Hop{Own: own, Peer: other}, 1},
		"another source":       {testwire.Addr(9), path.Hop{Own: own, Peer: other}, 1},
		"another's handle":     {b.addr(), path.Hop{Own: own, Peer: other}, 1},
		"an unknown sender":    {a.addr(), path.Hop{Own: own ^ 1, Peer: other}, 1},
		"an unknown receiver":  {a.addr(), path.Hop{Own: own, Peer: other ^ 1}, 1},
		"its own handle twice": {a.addr(), path.Hop{Own: own, Peer: own}, 1},
		"too many bytes":       {a.addr(), path.Hop{Own: own, Peer: other}, seam.MaxPacket},
	} {
		w.Advance(testwire.Step)
		way, _ := path.To(via.addr()).Through(c.hop)
		if via.links.Received(via.Now(), seam.Received{From: c.from, Data: way.Wrap(make([]byte, c.size))}); via.Node.Out.Empty() == (name == "") {
			t.Errorf("with %q, it is passed on: %v", name, name != "")
		}
	}
}

func TestARelayDialsNobodyInItsOwnNetworkForAStranger(t *testing.T) {
	inside, outside := []netip.AddrPort{private, netip.MustParseAddrPort("127.0.0.1:4700")}, testwire.Addr(9)
	for _, addr := range append(inside, outside) {
		target := testwire.Node(9, 0)
		signed := func(where contact.Addressing) []byte { target.Advertise(where); return target.Contact.Signed }
		for name, request := range map[string]*proto.RouteRequest{
			"an address":        {Addrs: [][]byte{contact.EncodeAddr(addr)}},
			"a contact":         {Contact: signed(contact.At(addr))},
			"a contact's relay": {Contact: signed(contact.Addressing{Relays: []contact.Relay{{Peer: testwire.Node(8, 0).Peer, Addrs: []netip.AddrPort{addr}}}})},
		} {
			w, a, relay := linked(t)
			relay.links.Lend(relay.Now(), 100_000)
			request.Peer = target.Peer[:]
			a.to(relay).PostMessage(seam.Links, &proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: request}})
			if w.Advance(CallTimeout); (w.cost(func(p packet) bool { return p.To == addr }) > 0) != (addr == outside) {
				t.Errorf("given as %s, %v is dialled: %v", name, addr, addr != outside)
			}
		}
	}
}

func TestCallsOnAnothersWordAreBounded(t *testing.T) {
	addrs := [][]byte{contact.EncodeAddr(testwire.Addr(9))}
	const limit = limits.Unanswered
	for _, ask := range []func(peer []byte) *proto.Message{
		func(peer []byte) *proto.Message {
			return &proto.Message{Body: &proto.Message_Invitation{Invitation: &proto.Signal{Peer: peer, Addrs: addrs}}}
		},
		func(peer []byte) *proto.Message {
			return &proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: &proto.RouteRequest{Peer: peer, Addrs: addrs}}}
		},
	} {
		w, a, b := linked(t)
		b.links.Lend(b.Now(), 100_000)
		for i := range 2 * limit {
			peer := ident.PeerOf(testwire.Key(10 + i))
			if a.to(b).PostMessage(seam.Links, ask(peer[:])); i%10 == 9 {
				w.Advance(testwire.Step)
			}
		}
		if w.Advance(100 * time.Millisecond); b.links.Calling() < limit || b.links.Calling() > limit+limits.UnansweredPerSecond {
			t.Errorf("%d are called, and the limit is %d", b.links.Calling(), limit)
		}
		if w.Advance(CallTimeout + 2*time.Second); b.links.links.Len() != 1 {
			t.Errorf("%d links are left", b.links.links.Len())
		}
	}
}

// FuzzAnswers has a peer that is dialled say anything, and then a relay that is asked for a route.
func FuzzAnswers(f *testing.F) {
	called := testwire.Node(2, 0)
	route := proto.Encode(&proto.Route{Peer: called.Peer[:], Own: 1, Theirs: path.MaxHandle})
	f.Add(proto.Encode(New(called, nil).hello()), route)
	f.Add(proto.Encode(&proto.Hello{Refusal: proto.Refusal_REFUSAL_BANNED, Observed: []byte{1}}), route[:len(route)-5])
	f.Fuzz(func(t *testing.T, answer, route []byte) {
		w, a, b, relays := behindRouters()
		b.Crashed = true
		link := a.to(b)
		link.Check()
		w.Advance(time.Second)
		if told := new(proto.Route); proto.Decode(route, told) {
			a.links.readRoute(a.Now(), a.to(relays[0]), told)
		}
		if a.links.explainRefusal(a.Now(), link, answer) == nil {
			t.Error("a refusal has no cause")
		}
		if g, no := a.links.judge(a.Now(), link.wire.Peer(), answer); no == nil && g.contact.Peer != called.Peer {
			t.Error("another peer is taken for the one that was dialled")
		}
		if w.Advance(CallTimeout); !link.ended {
			t.Error("the call goes on")
		}
	})
}

// An invited hello has no contact in it, and may come after the call that invited it has been given up.
func TestLateHelloIsNotTakenForAnotherIncarnations(t *testing.T) {
	w := newNetwork(1)
	a := w.join(testwire.Node(1, 0))
	dead, alive := testwire.Node(2, 0).Contact, testwire.Node(2, 1).Contact
	first := a.links.To(alive)
	first.name()
	a.links.end(a.Now(), first, Failed)
	a.links.To(dead).name()
	theirs, no := a.links.judge(a.Now(), a.links.keyOf(alive.Peer), proto.Encode(a.links.terms()))
	if no != nil || theirs.contact.Incarnation != alive.Incarnation {
		t.Errorf("the hello is refused (%v), or taken for that of %+v", no, theirs.contact)
	}
}
