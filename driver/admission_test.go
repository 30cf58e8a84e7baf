package driver

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// pair returns two nodes that serve. The first knows of the second.
func (l lab) pair() (asker, server *script) {
	asker, server = l.server(Config{}), l.server(Config{})
	asker.do(server.routeOrder())
	return asker, server
}

func TestEachRequestWaitsForAVerdictAtBothEnds(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		asker, server := lab.pair()
		asker.setReaction(nil)
		server.setReaction(nil)
		for range 2 {
			asker.do(seam.Lookup{})
			for _, ends := range [][2]*script{{asker, server}, {server, asker}} {
				expectNo[seam.Found](asker, 400*time.Millisecond)
				vet := await[seam.Vet](ends[0])
				if vet.Peer != ends[1].peer || slices.Equal(vet.Addrs, []netip.AddrPort{ends[1].addr}) != (ends[0] == asker) {
					t.Errorf("got %+v", vet)
				}
				ends[0].do(seam.Verdict{Peer: vet.Peer, Admitted: true})
			}
			if found := await[seam.Found](asker); len(found.Peers) != 1 {
				t.Errorf("found %v", found.Peers)
			}
		}
	})
}

func TestConnectionEndsWithARefusalOrWithServing(t *testing.T) {
	for name, end := range map[string]func(asker, server *script){
		"no longer serving": func(_, server *script) { server.do(seam.Serve{}) },
		"refused": func(asker, server *script) {
			server.setReaction(func(_ seam.Input, outbox *seam.Outbox) bool {
				outbox.Push(seam.Verdict{Peer: asker.peer})
				return false
			})
			asker.do(seam.Lookup{})
		},
	} {
		inLab(t, func(t *testing.T, lab lab) {
			asker, server := lab.pair()
			asker.lookUp(ident.Key{})
			end(asker, server)
			if advance(2 * roundTrip); asker.connections()+server.connections() > 0 {
				t.Errorf("%s: a connection is open", name)
			}
		})
	}
}

func TestNodeThatServesAgainAnswersAgain(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		asker, server := lab.pair()
		for i, on := range []bool{false, true, false, true} {
			server.do(seam.Serve{On: on})
			advance(time.Second)
			asker.do(server.routeOrder())
			before := server.driver.Traffic().Sent
			if found := asker.lookUp(ident.Key{}); (len(found.Peers) == 1) != on || (server.driver.Traffic().Sent > before) != on {
				t.Errorf("step %d found %v", i, found.Peers)
			}
		}
	})
}

func (s *script) dial(to *script) (network.Conn, error) {
	return s.driver.dht.Load().connect(s.tb.Context(), peerIDOf(to.peer), []netip.AddrPort{to.addr})
}

func TestCallerThatAsksNothingIsClosed(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		caller, server := lab.pair()
		conn, err := caller.dial(server)
		if err != nil {
			t.Fatal(err)
		}
		caller.driver.dht.Load().renew(conn, time.Hour)
		if advance(strangerLease + 2*roundTrip); !conn.IsClosed() {
			t.Error("it is open")
		}
	})
}

func TestCallersProveTheirAddressWhenPressedAndAreBounded(t *testing.T) {
	for name, test := range map[string]struct {
		press   func(*endpoint)
		trips   time.Duration
		refused bool
	}{
		"at ease":     {func(*endpoint) {}, 1, false},
		"many forged": {func(e *endpoint) { e.unverified.SetBurst(0) }, 2, false},
		"crowded":     {func(e *endpoint) { e.open.Store(crowdedAt) }, 2, false},
		"full":        {func(e *endpoint) { e.open.Store(maxCallerConnections) }, 2, true},
		"too fast":    {func(e *endpoint) { e.callers.SetBurst(0) }, 1, true},
	} {
		inLab(t, func(t *testing.T, lab lab) {
			caller, server := lab.pair()
			test.press(server.driver.dht.Load().endpoint)
			began := time.Now()
			if _, err := caller.dial(server); (err != nil) != test.refused || time.Since(began).Round(roundTrip) != test.trips*roundTrip {
				t.Errorf("%s: got %v after %v", name, err, time.Since(began))
			}
		})
	}
}

func TestCrowdOnOneAddressIsAnsweredAtOnce(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		server, crowd := lab.server(Config{}), make([]*script, 60)
		for i := range crowd {
			crowd[i] = lab.server(Config{})
			// Each asks the server alone.
			crowd[i].setReaction(func(in seam.Input, outbox *seam.Outbox) bool {
				if vet, ok := in.(seam.Vet); ok {
					outbox.Push(seam.Verdict{Peer: vet.Peer, Admitted: vet.Peer == server.peer})
				}
				return true
			})
		}
		for _, s := range crowd {
			s.do(server.routeOrder(), seam.Lookup{})
		}
		for i, s := range crowd {
			if found := await[seam.Found](s); len(found.Peers) != 1 {
				t.Errorf("caller %d found %v", i, found.Peers)
			}
		}
	})
}

func TestQUICTakesOnlyItsShareOfTheGate(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		const rate, seconds = 100_000, 10
		server := lab.server(Config{})
		server.do(seam.Gate{Rate: rate, Burst: rate, Queue: rate})
		for range seconds * 100 {
			advance(10 * time.Millisecond)
			_, _ = server.driver.dht.Load().socket.WriteTo(make([]byte, seam.MaxPacket), net.UDPAddrFromAddrPort(nowhere))
		}
		if sent, share := server.driver.Traffic().Sent, uint64(seconds*rate*quicShare); sent < share || sent > share+quicBurst {
			t.Errorf("it has sent %d bytes", sent)
		}
	})
}
