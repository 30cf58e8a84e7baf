package virtual

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

const ampleRate = 1e6

// A trio is two hosts behind NATs, each connected to a relay at which b has a reservation.
type trio struct {
	*Network
	a, b, relay        *script
	viaA, viaB         seam.ConnID // At a and b.
	relayToA, relayToB seam.ConnID
	atA, atB           seam.ConnID // The circuit, once it is open.
}

func newTrio(t *testing.T, seed uint64, jitter time.Duration) *trio {
	n := newTestNetwork(t, seed, Path{Delay: oneWay, Jitter: jitter})
	r := &trio{Network: n, a: start(t, n, behind(Symmetric)), b: start(t, n, behind(Symmetric)), relay: start(t, n, fastLink)}
	own, relays := connect(t, r.a, r.relay, r.relay.Addr())
	r.viaA, r.relayToA = own.Conn, relays.Conn
	own, relays = connect(t, r.b, r.relay, r.relay.Addr())
	r.viaB, r.relayToB = own.Conn, relays.Conn
	r.relay.do(seam.Carry{Rate: ampleRate})
	r.b.do(seam.Reserve{Via: r.viaB})
	n.Advance(time.Second)
	must(t, only[seam.Reserved](t, r.b).input.Err)
	forget(r.a, r.b, r.relay)
	return r
}

func (r *trio) opened(t *testing.T) *trio {
	r.a.do(seam.Circuit{Peer: r.b.peer, Via: r.viaA})
	r.Advance(time.Second + oneWay)
	r.atA, r.atB = only[seam.Connected](t, r.a).input.Conn, only[seam.Connected](t, r.b).input.Conn
	forget(r.a, r.b, r.relay)
	return r
}

func TestCircuitOpensInThreeAndFourRoundTrips(t *testing.T) {
	r := newTrio(t, 1, 0)
	began := r.Elapsed()
	r.a.do(seam.Circuit{Peer: r.b.peer, Via: r.viaA})
	r.Advance(time.Second)
	atA, atB := only[seam.Connected](t, r.a), only[seam.Connected](t, r.b)
	about(t, "the dialer's end", atA.at-began, 6*oneWay)
	about(t, "the target's end", atB.at-began, 8*oneWay)
	about(t, "the dialer's round trip", atA.input.RoundTrip, 4*oneWay)
	about(t, "the target's round trip", atB.input.RoundTrip, 4*oneWay)
	if want := (seam.Connected{Conn: atA.input.Conn, Peer: r.b.peer, Dialed: true, RoundTrip: atA.input.RoundTrip, Via: r.viaA}); atA.input != want {
		t.Errorf("the dialer heard %+v", atA.input)
	}
	if want := (seam.Connected{Conn: atB.input.Conn, Peer: r.a.peer, RoundTrip: atB.input.RoundTrip, Via: r.viaB}); atB.input != want {
		t.Errorf("the target heard %+v", atB.input)
	}
	if a, relay := r.a.Traffic().Connections, r.relay.Traffic().Connections; a != 2 || relay != 2 {
		t.Errorf("the dialer has %d connections and the relay %d", a, relay)
	}
	r.a.do(seam.Dial{Peer: r.b.peer})
	r.Advance(time.Second)
	only[seam.DialFailed](t, r.a)
}

func TestCircuitChargesTheRelayForPacketAndAck(t *testing.T) {
	r := newTrio(t, 1, 0).opened(t)
	a, b, relay := spending(r.a), spending(r.b), spending(r.relay)
	frame := seam.Send{Conn: r.atA, Data: make([]byte, 30), Class: seam.Chat}
	r.a.do(frame, frame, seam.Send{Conn: r.atA, Data: []byte{1}, Datagram: true})
	r.Advance(time.Second)
	const packet, ack = packetOverhead + streamHeader + 2*31 + noiseOverhead, packetOverhead + ackFrame
	if a(seam.Chat) != packet || b(seam.Chat) != ack || relay(seam.Forwarding) != packet+ack || relay(seam.Chat)+a(seam.Forwarding)+b(seam.Forwarding) != 0 {
		t.Errorf("the sender paid %d, the relay %d and the receiver %d", a(seam.Chat), relay(seam.Forwarding), b(seam.Chat))
	}
	if got := len(heardOf[seam.Received](r.b)); got != 2 {
		t.Errorf("received %d frames", got)
	}
	if got := only[seam.Carried](t, r.relay).input; got.Bytes != packet+ack || !slices.Equal(got.Conns, []seam.ConnID{r.relayToA, r.relayToB}) {
		t.Errorf("the relay heard %+v", got)
	}
}

func TestCircuitKeepsOrderThroughLoss(t *testing.T) {
	r := newTrio(t, 1, oneWay/5).opened(t)
	must(t, r.SetLoss(0.1))
	const frames = 100
	for i := range frames {
		r.b.do(seam.Send{Conn: r.atB, Data: make([]byte, 50*i)})
		r.Advance(oneWay)
	}
	r.Advance(20 * time.Second)
	got := heardOf[seam.Received](r.a)
	if len(got) != frames || !slices.IsSortedFunc(got, func(a, b timed[seam.Received]) int { return len(a.input.Data) - len(b.input.Data) }) {
		t.Errorf("received %d frames, or out of order", len(got))
	}
}

func TestRelayKeepsToItsRateAndSharesIt(t *testing.T) {
	const rate, seconds = 20_000, 10
	r := newTrio(t, 1, 0).opened(t)
	r.relay.do(seam.Carry{Rate: rate})
	relay := spending(r.relay)
	for range 100 {
		r.a.do(seam.Send{Conn: r.atA, Data: make([]byte, 2000)})
		r.b.do(seam.Send{Conn: r.atB, Data: make([]byte, 2000)})
	}
	r.Advance(seconds * time.Second)
	if got := relay(seam.Forwarding); got < rate*(seconds-1) || got > rate*(seconds+1) {
		t.Errorf("relayed %d bytes", got)
	}
	if a, b := len(heardOf[seam.Received](r.a)), len(heardOf[seam.Received](r.b)); min(a, b) < 35 {
		t.Errorf("the ends received %d and %d frames", a, b)
	}
	r.Advance(2 * seconds * time.Second)
	if got := len(heardOf[seam.Received](r.b)); got != 100 {
		t.Errorf("in the end, received %d frames", got)
	}
}

func TestRelayHoldsRequestsUntilItAdmits(t *testing.T) {
	r := newTrio(t, 1, 0)
	r.relay.wary = true
	c := start(t, r.Network, fastLink)
	own, relays := connect(t, c, r.relay, r.relay.Addr())
	forget(c)
	c.do(seam.Circuit{Peer: r.b.peer, Via: own.Conn}, seam.Reserve{Via: own.Conn})
	r.Advance(time.Second)
	if len(c.heard)+len(r.b.heard) > 0 {
		t.Fatalf("before admission, heard %v and %v", c.heard, r.b.heard)
	}
	r.relay.do(seam.Admit{Conn: relays.Conn})
	r.Advance(time.Second)
	only[seam.Connected](t, c)
	must(t, only[seam.Reserved](t, c).input.Err)
}

func TestRequestsMayOvertakeTheHandshakesLastFlight(t *testing.T) {
	for seed := range uint64(10) {
		r := newTrio(t, seed, oneWay/5)
		c := start(t, r.Network, fastLink)
		c.do(seam.Dial{Peer: r.relay.peer, Addrs: r.relay.addrs()})
		for len(heardOf[seam.Connected](c)) == 0 {
			r.Advance(time.Millisecond)
		}
		via := only[seam.Connected](t, c).input.Conn
		forget(c)
		c.do(seam.Circuit{Peer: r.b.peer, Via: via}, seam.Reserve{Via: via})
		r.Advance(time.Second)
		only[seam.Connected](t, c)
		must(t, only[seam.Reserved](t, c).input.Err)
	}
}

func TestCircuitFailsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*trio)
		after time.Duration
	}{
		"no rate":           {func(r *trio) { r.relay.do(seam.Carry{}) }, 2 * oneWay},
		"target gone":       {func(r *trio) { r.b.do(seam.HangUp{Conn: r.viaB}) }, 2 * oneWay},
		"reservation ended": {func(r *trio) { r.relay.carrier.reservations[r.b.peer] = r.relay.Now() }, 2 * oneWay},
		"target dead":       {func(r *trio) { r.Crash(r.b.Host) }, seam.CircuitTimeout},
		"relay dead":        {func(r *trio) { r.Crash(r.relay.Host) }, seam.CircuitTimeout},
		"via hung up":       {func(r *trio) { r.a.do(seam.HangUp{Conn: r.viaA}) }, 0},
	} {
		r := newTrio(t, 1, 0)
		c.spoil(r)
		r.Advance(time.Second)
		began := r.Elapsed()
		r.a.do(seam.Circuit{Peer: r.b.peer, Via: r.viaA})
		r.Advance(time.Minute)
		failed := only[seam.CircuitFailed](t, r.a)
		about(t, name, failed.at-began, c.after)
		if got := failed.input; got.Peer != r.b.peer || got.Via != r.viaA || !errors.Is(got.Err, failure.ErrUnreachable) {
			t.Errorf("%s: heard %+v", name, got)
		}
	}
}

func TestRelayLimitsCircuitsAndRefusesReservations(t *testing.T) {
	r := newTrio(t, 1, 0)
	for range seam.MaxCircuitsPerPeer + 1 {
		r.a.do(seam.Circuit{Peer: r.b.peer, Via: r.viaA})
	}
	r.Advance(time.Second)
	only[seam.CircuitFailed](t, r.a)
	r.relay.do(seam.Carry{})
	r.a.do(seam.Reserve{Via: r.viaA})
	r.Advance(time.Second)
	if only[seam.Reserved](t, r.a).input.Err == nil || r.a.Traffic().Connections != 1 {
		t.Errorf("a relay with no rate gave a reservation, or kept %d circuits", r.a.Traffic().Connections-1)
	}
}

func TestHowCircuitsEnd(t *testing.T) {
	for name, c := range map[string]struct {
		end      func(*trio)
		atA, atB bool
	}{
		"an end hangs up":      {func(r *trio) { r.a.do(seam.HangUp{Conn: r.atA}) }, false, true},
		"via is hung up":       {func(r *trio) { r.a.do(seam.HangUp{Conn: r.viaA}) }, true, true},
		"the relay hangs up":   {func(r *trio) { r.relay.do(seam.HangUp{Conn: r.relayToB}) }, true, true},
		"the relay closes":     {func(r *trio) { must(t, r.relay.Close()) }, true, true},
		"the relay stops":      {func(r *trio) { r.relay.do(seam.Carry{}) }, true, true},
		"a frame is oversized": {func(r *trio) { r.a.do(seam.Send{Conn: r.atA, Data: make([]byte, seam.MaxFrame+1)}) }, true, true},
		"the relay crashes":    {func(r *trio) { r.Crash(r.relay.Host) }, false, false},
	} {
		r := newTrio(t, 1, 0).opened(t)
		c.end(r)
		r.Advance(2 * time.Second)
		ended := func(s *script, id seam.ConnID) bool {
			return slices.ContainsFunc(heardOf[seam.Disconnected](s), func(d timed[seam.Disconnected]) bool { return d.input.Conn == id })
		}
		if a, b := ended(r.a, r.atA), ended(r.b, r.atB); a != c.atA || b != c.atB || len(r.relay.carrier.circuits) > 0 {
			t.Errorf("when %s, the dialer hears of it: %v, and the target: %v", name, a, b)
		}
	}
}

func TestGoodbyeOnACircuitOutlivesTheConnectionBeneath(t *testing.T) {
	for seed := range uint64(20) {
		r := newTrio(t, seed, oneWay/5).opened(t)
		r.a.do(
			seam.Send{Conn: r.viaA, Data: []byte("bye")}, seam.Send{Conn: r.atA, Data: make([]byte, 3000)},
			seam.HangUp{Conn: r.atA, Flush: true}, seam.HangUp{Conn: r.viaA, Flush: seed%2 == 0},
		)
		must(t, r.a.Close())
		for range 1000 {
			// The relay hangs up as soon as it has read its own goodbye.
			if r.Advance(time.Millisecond); len(heardOf[seam.Received](r.relay)) > 0 {
				r.relay.do(seam.HangUp{Conn: r.relayToA})
			}
		}
		if only[seam.Received](t, r.b).at > only[seam.Disconnected](t, r.b).at || r.a.state != gone {
			t.Errorf("seed %d: heard %v", seed, r.b.heard)
		}
	}
}

func TestTheCapHoldsCallersDialsAndCircuits(t *testing.T) {
	r := newTrio(t, 1, 0)
	late := start(t, r.Network, fastLink)
	r.relay.do(seam.Cap{Connections: 3, Callers: 2})
	r.b.do(seam.Cap{Connections: 1, Callers: 1})
	late.do(seam.Dial{Peer: r.relay.peer, Addrs: r.relay.addrs()})
	r.b.do(seam.Dial{Peer: late.peer, Addrs: late.addrs()})
	r.a.do(seam.Circuit{Peer: r.b.peer, Via: r.viaA})
	r.Advance(time.Second)
	for _, refused := range []*script{late, r.b} {
		if err := only[seam.DialFailed](t, refused).input.Err; !errors.Is(err, failure.ErrBusy) {
			t.Errorf("failed with %v", err)
		}
	}
	only[seam.CircuitFailed](t, r.a)
	never[seam.Connected](t, r.b)
	connect(t, r.relay, late, late.Addr())
}
