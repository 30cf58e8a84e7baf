package virtual

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// servers returns hosts that have each been offered all the others, nearest to key first.
func servers(t testing.TB, n *Network, count int, key ident.Key) []*script {
	all := make([]*script, count)
	for i := range all {
		all[i] = start(t, n, fastLink)
	}
	for _, s := range all {
		s.do(seam.Serve{On: true})
		for _, other := range all {
			s.do(seam.Route{Peer: other.peer, Addrs: other.addrs()})
		}
	}
	target := key.Position()
	slices.SortFunc(all, func(a, b *script) int {
		return cmp.Compare(target.Distance(a.table.self), target.Distance(b.table.self))
	})
	return all
}

func routesTo(scripts ...*script) []seam.Route {
	var routes []seam.Route
	for _, s := range scripts {
		routes = append(routes, seam.Route{Peer: s.peer, Addrs: s.addrs()})
	}
	return routes
}

// acquainted returns two hosts that serve, of which the first knows the second.
func acquainted(t testing.TB) (n *Network, a, b *script) {
	n, a, b = twoHosts(t)
	a.do(seam.Serve{On: true}, routesTo(b)[0])
	b.do(seam.Serve{On: true})
	return n, a, b
}

// look returns what a lookup found, and how long it took.
func look(t testing.TB, s *script) ([]seam.Route, time.Duration) {
	t.Helper()
	forget(s)
	began := s.network.Elapsed()
	s.do(seam.Lookup{Self: true})
	s.network.Advance(seam.LookupTimeout)
	found := only[seam.Found](t, s)
	return found.input.Peers, found.at - began
}

func TestLookupFindsTheClosest(t *testing.T) {
	key := ident.Key{1}
	n := newTestNetwork(t, 1, Path{Delay: oneWay})
	all := servers(t, n, 150, key)
	asker := all[len(all)-1]
	asker.do(seam.Lookup{Key: key})
	n.Advance(seam.LookupTimeout)
	found := only[seam.Found](t, asker)
	if want := routesTo(all[:seam.BucketSize]...); !reflect.DeepEqual(found.input.Peers, want) {
		t.Errorf("found %v, want %v", found.input.Peers, want)
	}
	asked := len(heardOf[seam.Vet](asker))
	if asked > 20 || found.at > 1500*time.Millisecond || asker.Traffic().Received < 300*seam.BucketSize || asker.Traffic().SentByClass[seam.DHT] == 0 {
		t.Errorf("asked %d peers in %v, for %d bytes", asked, found.at, asker.Traffic().Received)
	}
	only[seam.Vet](t, all[0])
}

func TestLookupPaysForTheDeadAndSkipsThoseWhoWillNotAnswer(t *testing.T) {
	key := ident.Key{2}
	n := newTestNetwork(t, 1, Path{Delay: oneWay})
	all := servers(t, n, 40, key)
	n.Advance(0)
	n.Crash(all[0].Host)
	all[1].do(seam.Serve{On: false})
	all[2].wary = true
	asker := all[len(all)-1]
	asker.do(seam.Lookup{Key: key})
	n.Advance(seam.LookupTimeout)
	found := only[seam.Found](t, asker)
	if found.input.Peers[0].Peer != all[3].peer || found.at < seam.LookupStepTimeout {
		t.Errorf("found %v at %v, want %v first and a time-out", found.input.Peers, found.at, all[3].peer)
	}
}

func TestRequestWaitsForBothVerdicts(t *testing.T) {
	for _, admitted := range []bool{true, false} {
		n, a, b := acquainted(t)
		a.wary, b.wary = true, true
		a.do(seam.Lookup{Self: true})
		n.Advance(300 * time.Millisecond)
		if vet := only[seam.Vet](t, a).input; vet.Peer != b.peer || a.Traffic().Sent > 0 {
			t.Errorf("vetted %v, and sent %d bytes before the verdict", vet, a.Traffic().Sent)
		}
		a.do(seam.Verdict{Peer: b.peer, Admitted: true})
		n.Advance(800 * time.Millisecond)
		never[seam.Found](t, a)
		if vet := only[seam.Vet](t, b).input; !reflect.DeepEqual(vet, seam.Vet{Peer: a.peer}) {
			t.Errorf("vetted %v", vet)
		}
		b.do(seam.Verdict{Peer: a.peer, Admitted: admitted})
		n.Advance(2 * oneWay)
		if found := only[seam.Found](t, a).input.Peers; (len(found) == 1) != admitted || (len(b.table.routes) == 1) != admitted {
			t.Errorf("admitted %v: found %v, and the other knows %v", admitted, found, b.table.routes)
		}
	}
}

func TestOnlyPeersOutOfContactPayForAHandshake(t *testing.T) {
	const handshake = helloFlight + replyFlight + finishFlight + doneFlight
	n, a, b := acquainted(t)
	for _, step := range []struct {
		pause      time.Duration
		asker      *script
		handshakes int
	}{{0, a, 1}, {0, a, 0}, {0, b, 0}, {seam.DHTIdleTimeout, a, 1}} {
		n.Advance(step.pause)
		byA, byB := spending(a), spending(b)
		found, took := look(t, step.asker)
		about(t, "the lookup", took, time.Duration(1+step.handshakes)*2*oneWay)
		if spent := byA(seam.DHT) + byB(seam.DHT); len(found) != 1 || spent/handshake != step.handshakes || byA(seam.Links)+byB(seam.Links) > 0 {
			t.Errorf("found %v for %d bytes, want %d handshakes", found, spent, step.handshakes)
		}
	}
}

func TestLookupsShareAHandshake(t *testing.T) {
	n, a, _ := acquainted(t)
	a.do(seam.Lookup{Key: ident.Key{1}}, seam.Lookup{Key: ident.Key{2}})
	n.Advance(time.Second)
	if sent := a.Traffic().Sent; len(heardOf[seam.Found](a)) != 2 || sent > 2*helloFlight+finishFlight {
		t.Errorf("sent %d bytes, and heard %v", sent, a.heard)
	}
}

func TestLookupRepeatsWhatIsLost(t *testing.T) {
	for flight := range 4 {
		n, a, b := acquainted(t)
		a.do(seam.Lookup{Self: true})
		if flight > 0 {
			n.Advance(time.Duration(flight)*oneWay - oneWay/2)
		}
		must(t, n.SetLoss(1))
		n.Advance(oneWay * 3 / 4)
		must(t, n.SetLoss(0))
		n.Advance(seam.LookupTimeout)
		if found := only[seam.Found](t, a); len(found.input.Peers) != 1 || found.at < 5*oneWay {
			t.Errorf("with flight %d lost, found %v", flight, found)
		}
		only[seam.Vet](t, b)
	}
}

func TestLookupAfterARestartAtTheSameAddress(t *testing.T) {
	for _, sameKey := range []bool{true, false} {
		n, a, b := acquainted(t)
		look(t, a)
		reborn, peer := new(script), ident.PeerID{}
		if sameKey {
			peer = b.peer
		}
		_, err := n.Restart(b.Host, reborn.boot(peer))
		must(t, err)
		reborn.do(seam.Serve{On: true})
		if found, took := look(t, a); (len(found) == 1) != sameKey || took >= seam.LookupStepTimeout {
			t.Errorf("with the same key %v, found %v in %v", sameKey, found, took)
		}
	}
}

func TestFoundHoldsTheAddressThatAnswered(t *testing.T) {
	n, a, _ := twoHosts(t)
	b := start(t, n, behind(FullCone))
	b.do(seam.Serve{On: true})
	a.do(seam.Serve{On: true}, seam.Route{Peer: b.peer, Addrs: append(b.addrs(), b.outside())})
	if found, _ := look(t, a); len(found) != 1 || !slices.Equal(found[0].Addrs, []netip.AddrPort{b.outside()}) {
		t.Errorf("found %v", found)
	}
}

func TestLookupWithNoRoutesEndsAtOnce(t *testing.T) {
	n, a, b := acquainted(t)
	a.do(seam.Route{Peer: b.peer}, seam.Lookup{Key: ident.Key{3}})
	n.Advance(0)
	if got := only[seam.Found](t, a).input; got.Key != (ident.Key{3}) || len(got.Peers) > 0 {
		t.Errorf("found %+v", got)
	}
}

func TestSameSeedGivesTheSameRun(t *testing.T) {
	run := func(seed uint64) (story []any) {
		n := newTestNetwork(t, seed, Path{Delay: oneWay, Jitter: oneWay / 5, Loss: 0.1})
		n.SetMischief(Mischief{Duplicate: 0.1, Reorder: 0.1, ReorderBy: oneWay})
		all := servers(t, n, 30, ident.Key{})
		for i, s := range all {
			s.do(seam.Lookup{Key: ident.Key{byte(i)}}, seam.ServeTunnels{On: true}, seam.Tunnel{Seed: all[i/2].Addr().String()})
			s.do(packetTo(all[0], 100))
			n.Advance(100 * time.Millisecond)
			if i%5 == 0 {
				must(t, all[i/2].Close())
			}
		}
		n.Advance(time.Minute)
		for _, s := range all {
			story = append(story, s.heard, s.Traffic())
		}
		return story
	}
	if first := run(1); !reflect.DeepEqual(first, run(1)) || reflect.DeepEqual(first, run(2)) {
		t.Error("the run does not follow from its seed")
	}
}

// The figures are those of the real driver's TestCostOfAStep.
func TestStepCostsWhatTheRealDriversDoes(t *testing.T) {
	n, a, b := acquainted(t)
	// The routes lead nowhere and the asker does not admit them, so there is only the one step.
	for i := range byte(seam.BucketSize) {
		b.do(seam.Route{Peer: ident.PeerID{i}, Addrs: make([]netip.AddrPort, 1)})
	}
	a.wary = true
	for _, want := range [][2]int{{2717, 1879}, {262, 503}} {
		byA, byB := spending(a), spending(b)
		forget(a)
		a.do(seam.Lookup{Self: true}, seam.Verdict{Peer: b.peer, Admitted: true})
		n.Advance(seam.LookupTimeout)
		only[seam.Found](t, a)
		if got := [2]int{byA(seam.DHT), byB(seam.DHT)}; got != want {
			t.Errorf("the asker and the other took %v bytes, want %v", got, want)
		}
	}
}
