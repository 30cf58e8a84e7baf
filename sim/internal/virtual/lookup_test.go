package virtual

import (
	"cmp"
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

func peersOf(scripts []*script) []ident.PeerID {
	var peers []ident.PeerID
	for _, s := range scripts {
		peers = append(peers, s.peer)
	}
	return peers
}

func TestLookupFindsTheClosest(t *testing.T) {
	key := ident.Key{1}
	n := newTestNetwork(t, 1, Path{Delay: oneWay})
	all := servers(t, n, 150, key)
	asker := all[len(all)-1]
	asker.do(seam.Lookup{Key: key})
	n.Advance(seam.LookupTimeout)
	found := only[seam.Found](t, asker)
	if want := peersOf(all[:seam.BucketSize]); !slices.Equal(found.input.Peers, want) {
		t.Errorf("found %v, want %v", found.input.Peers, want)
	}
	asked := len(heardOf[seam.Connected](asker))
	if asked > 20 || found.at > 1500*time.Millisecond || found.input.Bytes < 300*seam.BucketSize || asker.Traffic().SentByClass[seam.DHT] == 0 {
		t.Errorf("asked %d peers in %v, for %d bytes", asked, found.at, found.input.Bytes)
	}
	only[seam.Connected](t, all[0])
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
	if found.input.Peers[0] != all[3].peer || found.at < seam.LookupStepTimeout {
		t.Errorf("found %v at %v, want %v first and a time-out", found.input.Peers, found.at, all[3].peer)
	}
	never[seam.DialFailed](t, asker)
}

func TestRequestWaitsForBothToAdmit(t *testing.T) {
	for _, askerFirst := range []bool{true, false} {
		n, a, b := twoHosts(t)
		a.wary, b.wary = true, true
		b.do(seam.Serve{On: true})
		a.do(seam.Route{Peer: b.peer, Addrs: b.addrs()}, seam.Lookup{Self: true})
		order := []*script{a, b}
		if !askerFirst {
			slices.Reverse(order)
		}
		for _, s := range order {
			n.Advance(500 * time.Millisecond)
			never[seam.Found](t, a)
			s.do(seam.Admit{Conn: only[seam.Connected](t, s).input.Conn})
		}
		n.Advance(3 * oneWay)
		if got := only[seam.Found](t, a).input.Peers; !slices.Equal(got, []ident.PeerID{b.peer}) {
			t.Errorf("found %v", got)
		}
	}
}

func TestLookupWithNoRoutesEndsAtOnce(t *testing.T) {
	n, a, b := twoHosts(t)
	a.do(seam.Route{Peer: b.peer, Addrs: b.addrs()}, seam.Route{Peer: b.peer}, seam.Lookup{Key: ident.Key{3}})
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
			s.do(seam.Lookup{Key: ident.Key{byte(i)}})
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
