package transport

import (
	"errors"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng/throng/internal/ident"
	_ "github.com/throng/throng/internal/seeded"
	"github.com/throng/throng/transport/session"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
)

func TestCrossedDialsLoseNothing(t *testing.T) {
	for seed := range uint64(30) {
		w, a, b := pair(seed)
		w.Jitter = 80 * time.Millisecond
		for range 40 {
			a.send(b)
			b.send(a)
			w.Advance(testwire.Step)
		}
		w.Advance(time.Second)
		wantReceived(t, a, 40)
		wantReceived(t, b, 40)
		wantEndings(t, a)
		wantEndings(t, b)
	}
}

func TestANewLinkCostsAtMost800Bytes(t *testing.T) {
	for _, punched := range []bool{false, true} {
		w, a, b, relays := behindRouters()
		if !punched {
			w, a, b = pair(1)
			relays = nil
		}
		// The links with the relays were there before, and are left to go idle.
		for _, p := range []*peer{a, b} {
			for _, link := range p.links.All() {
				link.Watch(false)
			}
		}
		w.Advance(3 * time.Second)
		w.sent = nil
		a.to(b).Check()
		w.Advance(5 * time.Second)
		introducing := w.cost(func(p packet) bool {
			return slices.ContainsFunc(relays, func(r *peer) bool { return p.from == r || p.To == r.addr() })
		})
		if link := a.to(b); !link.Open() || link.Relayed() {
			t.Fatal("there is no direct link")
		}
		w.Advance(time.Minute)
		own := w.cost(func(p packet) bool { return p.from == a && p.To == b.addr() || p.from == b && p.To == a.addr() })
		t.Logf("punched: %v; %d bytes between the two, and %d to and from the introducer", punched, own, introducing)
		if own > 800 || a.links.Opened(b.Node.Peer) || b.links.Opened(a.Node.Peer) {
			t.Fail()
		}
	}
}

func TestUpdatesKeepTheirOrderButStateMayPassALargeMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, a, b := pair(rapid.Uint64().Draw(t, "seed"))
		w.Jitter, w.Loss = 50*time.Millisecond, rapid.SampledFrom([]float64{0, 0.1}).Draw(t, "loss")
		link, kinds := a.to(b), rapid.SliceOfN(rapid.SampledFrom([]string{"event", "state", "small", "large"}), 1, 30).Draw(t, "kinds")
		send := map[string]func(){
			"event": func() { link.Send(seam.Updates, a.next(0)) }, "state": func() { link.SendState(a.next(0), nil) },
			"small": func() { link.SendDirect(a.next(0)) }, "large": func() { link.SendDirect(a.next(2 * largeMessage)) },
		}
		for _, kind := range kinds {
			send[kind]()
			w.Advance(rapid.SampledFrom([]time.Duration{0, testwire.Step, 100 * time.Millisecond}).Draw(t, "pause"))
		}
		if w.Advance(25 * time.Second); len(b.received) != len(kinds) {
			t.Fatalf("%v have come", b.received)
		}
		for i, first := range b.received {
			for _, second := range b.received[i+1:] {
				if first >= second && (kinds[first] != "state" || kinds[second] != "large") {
					t.Fatalf("%d has come before %d", first, second)
				}
			}
		}
	})
}

func TestALargeMessageHoldsUpLaterEventsButNoState(t *testing.T) {
	w, a, b := linked(t)
	link := a.to(b)
	large := link.SendDirect(a.next(100_000))
	link.SendState(a.next(0), nil)
	a.send(b)
	if w.Advance(2 * w.Delay); !slices.Equal(b.received, []uint64{0, 2}) || link.Written(large) {
		t.Errorf("after one round trip %v have come", b.received)
	}
	if w.Advance(time.Second); !slices.Equal(b.received, []uint64{0, 2, 1, 3}) || !link.Delivered(large) {
		t.Errorf("%v have come", b.received)
	}
}

func TestAReplayedFirstPacketChangesNothing(t *testing.T) {
	w, a, b := linked(t)
	first, before := w.sent[0].Data, b.to(a)
	a.Crashed = true
	again, third := w.join(testwire.Node(1, 1)), w.join(testwire.Node(3, 0))
	again.to(b).Check()
	third.to(b).Check()
	w.Advance(3 * time.Second)
	link := b.to(again)
	w.sent = nil
	for _, from := range []netip.AddrPort{a.addr(), testwire.Addr(9)} {
		b.links.Received(b.Now(), seam.Received{From: from, Data: first})
	}
	w.Advance(10 * time.Second)
	if wantEndings(t, b, Renewed); link == before || !link.Open() || link.Contact().Incarnation != again.Node.Incarnation || link.Remote() != again.addr() {
		t.Errorf("the link is %+v", link.Describe())
	}
	if size := w.cost(func(p packet) bool { return p.from == b }); len(w.sent) != 2 || size > 2*3*len(first) {
		t.Errorf("%d packets are sent, with %d bytes of answers", len(w.sent), size)
	}
}

func TestUnusedLinkEnds(t *testing.T) {
	w, a, b := linked(t)
	w.Advance(30 * time.Second)
	wantEndings(t, a, Idle)
	wantEndings(t, b, Idle)
}

func TestRestartedPeerRenewsTheLink(t *testing.T) {
	w, a, b := linked(t)
	b.Crashed, b = true, w.join(testwire.Node(2, 1))
	a.received = nil
	b.send(a)
	w.Advance(time.Second)
	wantEndings(t, a, Renewed)
	wantReceived(t, a, 1)
}

func TestLinkOutlastsAShortOutageAndNotItsPeer(t *testing.T) {
	w, a, b := linked(t)
	a.to(b).Watch(true)
	b.Cut = true
	a.send(b)
	b.send(a)
	w.Advance(3 * time.Second)
	b.Cut = false
	w.Advance(time.Minute)
	wantReceived(t, a, 2)
	wantReceived(t, b, 2)
	wantEndings(t, a)
	b.Crashed = true
	w.Advance(7 * time.Second)
	wantEndings(t, a, Failed)
}

func TestAGoodbyeFollowsAllThatWasSentEvenIfPacketsAreLost(t *testing.T) {
	for lost := range 1 << 4 { // A bit for each of the first packets.
		w, a, b := linked(t)
		w.Passes = func(*testwire.Host, *testwire.Host, []byte) bool {
			lost >>= 1
			return lost&1 == 0
		}
		lost <<= 1
		b.to(a).SendDirect(b.next(largeMessage))
		b.send(a)
		b.links.Leave(b.Now())
		w.Advance(seam.FlushTimeout)
		wantReceived(t, a, 3)
		if wantEndings(t, a, Left); b.links.Deadline() != seam.Never {
			t.Error("the node has yet to finish")
		}
	}
}

func TestRefusalNamesItsCause(t *testing.T) {
	key := testwire.Key(100)
	closed := func(n *self.Node, expires int64) {
		authority := ident.PeerOf(key)
		n.World = ident.WorldOf(testwire.World, authority[:])
		own := &ticket.Ticket{World: n.World, Peer: n.Peer, Role: "player", Expires: expires}
		n.Access = ticket.NewAccessControl(testwire.World, authority, ticket.Read(own.Sign(key)), contact.Ed25519, time.Unix(1e9, 0))
	}
	for want, change := range map[error]func(caller, called *self.Node){
		failure.ErrVersion: func(_, n *self.Node) { n.GameVersion = "2" },
		failure.ErrWorld:   func(_, n *self.Node) { n.World[0]++ },
		failure.ErrInvalid: func(_, n *self.Node) { n.CellSize = 50 },
		ticket.Explain(proto.Refusal_REFUSAL_NO_TICKET): func(_, n *self.Node) { closed(n, 2e9) },
		ticket.Explain(proto.Refusal_REFUSAL_EXPIRED):   func(m, n *self.Node) { closed(m, 1e9); closed(n, 2e9) },
	} {
		w, caller, called := newNetwork(1), testwire.Node(1, 0), testwire.Node(2, 0)
		change(caller, called)
		a, b := w.join(caller), w.join(called)
		a.send(b)
		w.Advance(100 * time.Millisecond)
		wantEndings(t, a, Failed)
		if a.refusal == nil || !errors.Is(a.refusal, want) && a.refusal.Error() != want.Error() || b.links.links.Len()+len(b.received) != 0 {
			t.Errorf("refused with %v, want %v", a.refusal, want)
		}
	}
	if _, a, _ := pair(1); !errors.Is(a.links.explainMismatch(session.Note{proto.Version + 1}), failure.ErrVersion) {
		t.Error("another protocol is not named")
	}
}

func TestAddressLearntDuringADialIsTried(t *testing.T) {
	w, a, b := pair(1)
	stale := b.Node.Contact
	b.Node.Local[0] = testwire.Addr(9)
	b.Node.Advertise(contact.At(testwire.Addr(9)))
	a.links.To(stale).Check()
	w.Advance(time.Second)
	a.send(b)
	a.links.To(stale)
	w.Advance(time.Second)
	wantReceived(t, b, 1)
}

func TestAChangeOfStatusDuringTheHandshakeIsTold(t *testing.T) {
	for steps := range time.Duration(9) {
		w, a, b := pair(1)
		a.to(b).Check()
		w.Advance(steps * testwire.Step)
		for _, p := range []*peer{a, b} {
			p.Node.Serving = true
			p.links.Announce(p.Now())
		}
		if w.Advance(time.Second); !a.to(b).Serving() || !b.to(a).Serving() {
			t.Errorf("a change after %d steps is lost", steps)
		}
	}
}

func TestLinksAreBounded(t *testing.T) {
	w, a, b := pair(1)
	for i := range limits.Links - 1 {
		a.links.At(ident.PeerID{1, byte(i), byte(i >> 8)}, nil)
	}
	b.send(a)
	w.join(testwire.Node(3, 0)).send(a)
	if w.Advance(time.Second / 2); a.links.links.Len() != limits.Links || len(a.received) != 1 {
		t.Fatalf("%d links are held, and %d peers were heard", a.links.links.Len(), len(a.received))
	}
}

func TestDialable(t *testing.T) {
	loopback, here, there := netip.MustParseAddrPort("127.0.0.1:1"), testwire.Addr(1), testwire.Addr(2)
	type addrs = []netip.AddrPort
	for name, c := range map[string]struct{ own, peers, want addrs }{
		"confined to loopback": {addrs{loopback}, addrs{there, loopback}, addrs{loopback}},
		"another machine":      {addrs{here, loopback}, addrs{there, loopback, there}, addrs{there}},
		"the same machine":     {addrs{here, loopback}, addrs{here, loopback}, addrs{here, loopback}},
	} {
		if got := Dialable(c.own, c.peers); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnObservedAddressIsKnownForAsLongAsAnyLinkThatGaveIt(t *testing.T) {
	w, a, b := linked(t)
	kept := a.to(w.join(testwire.Node(3, 0)))
	for _, on := range []bool{true, false} {
		kept.Watch(on)
		if w.Advance(time.Minute); a.links.ObservedAt(func(addr netip.AddrPort) bool { return addr == a.addr() }) != on || a.links.Opened(b.Node.Peer) {
			t.Errorf("with a link: %v, the observations are %v", on, a.links.observations)
		}
	}
}
