package virtual

import (
	"errors"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

func TestHandshakeTakesItsRoundTripsAndBytes(t *testing.T) {
	n, a, b := twoHosts(t)
	if got := only[seam.Listening](t, b).input.Addrs[0]; got != b.Addr() {
		t.Errorf("listening at %v, want %v", got, b.Addr())
	}
	dial := seam.Dial{Peer: b.peer, Addrs: b.addrs()}
	a.do(dial, dial)
	n.Advance(time.Second)
	a.do(dial)
	n.Advance(time.Second)

	dialer, acceptor := only[seam.Connected](t, a), only[seam.Connected](t, b)
	about(t, "dialling", dialer.at, 2*oneWay)
	about(t, "accepting", acceptor.at, 3*oneWay)
	about(t, "the dialer's round trip", dialer.input.RoundTrip, 2*oneWay)
	about(t, "the acceptor's round trip", acceptor.input.RoundTrip, 2*oneWay)
	if !dialer.input.Dialed || acceptor.input.Dialed || acceptor.input.Peer != a.peer || acceptor.input.Remote != a.Addr() {
		t.Errorf("connected as %+v and %+v", dialer.input, acceptor.input)
	}
	if cost := a.Traffic().SentByClass[seam.Links] + b.Traffic().SentByClass[seam.Links]; cost < 4800 || cost > 5500 {
		t.Errorf("the handshake cost %d bytes, want about 5,200", cost)
	}
	if a.Traffic().Sent != b.Traffic().Received || a.Traffic().Connections != 1 {
		t.Errorf("counted %+v and %+v", a.Traffic(), b.Traffic())
	}
}

func TestHandshakeOutlastsAnOutageAtAnyFlight(t *testing.T) {
	for flight := range 3 {
		n, a, b := twoHosts(t)
		a.do(seam.Dial{Peer: b.peer, Addrs: b.addrs()})
		if flight > 0 {
			n.Advance(time.Duration(flight)*oneWay - oneWay/2)
		}
		n.Partition(BothWays, a.Host)
		n.Advance(time.Second)
		n.Heal()
		n.Advance(3 * time.Second)
		only[seam.Connected](t, a)
		if at := only[seam.Connected](t, b).at; at < time.Second {
			t.Errorf("flight %d: connected at %v, during the outage", flight, at)
		}
	}
}

func TestDialToTheDeadCostsItsRetries(t *testing.T) {
	n, a, b := twoHosts(t)
	n.Crash(b.Host)
	a.do(seam.Dial{Peer: b.peer, Addrs: b.addrs()})
	n.Advance(time.Minute)
	failed := only[seam.DialFailed](t, a)
	about(t, "failing", failed.at, seam.DialTimeout)
	if !errors.Is(failed.input.Err, failure.ErrUnreachable) {
		t.Errorf("failed with %v", failed.input.Err)
	}
	if got, want := a.Traffic().Sent, uint64((1+3*probesPerTimeout)*initialFlight); got != want {
		t.Errorf("sent %d bytes, want %d", got, want)
	}
}

func TestDialFailsAtOnceOnAnotherKeyOrNoAddress(t *testing.T) {
	n, a, b := twoHosts(t)
	a.do(seam.Dial{Peer: ident.PeerID{1}, Addrs: b.addrs()}, seam.Dial{Peer: b.peer})
	n.Advance(3 * oneWay)
	if failed := heardOf[seam.DialFailed](a); len(failed) != 2 {
		t.Errorf("failed as %v, want twice", failed)
	}
	never[seam.Connected](t, b)
}

func TestCallersBeyondThePaceAreRefusedCheaply(t *testing.T) {
	n, a, b := twoHosts(t)
	late := start(t, n, a.link)
	b.do(seam.Accept{PerSecond: 1, Burst: 1})
	dial := seam.Dial{Peer: b.peer, Addrs: b.addrs()}
	a.do(dial)
	n.Advance(time.Second / 2)
	spent := spending(b)
	late.do(dial)
	n.Advance(time.Second)
	if err := only[seam.DialFailed](t, late).input.Err; !errors.Is(err, failure.ErrBusy) || spent(seam.Links) > 100 {
		t.Errorf("the refusal was %v, and cost %d bytes", err, spent(seam.Links))
	}
	late.do(dial)
	n.Advance(time.Second)
	only[seam.Connected](t, late)
}
