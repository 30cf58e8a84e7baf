package driver

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

func (s *script) routeOrder() seam.Route {
	return seam.Route{Peer: s.peer, Addrs: []netip.AddrPort{s.addr}}
}

func (s *script) lookUp(key ident.Key) seam.Found {
	s.do(seam.Lookup{Key: key})
	return await[seam.Found](s)
}

func (l lab) server(config Config) *script {
	s := l.startWith(config)
	s.do(seam.Serve{On: true})
	advance(0)
	return s
}

func (s *script) connections() int { return len(s.driver.dht.Load().swarm.Conns()) }

// servers starts nodes that have each been offered all the others, and have no connection yet.
func (l lab) servers(count int) []*script {
	servers := make([]*script, count)
	for i := range servers {
		servers[i] = l.startWith(Config{Key: keyOf("server " + strconv.Itoa(i))})
	}
	for i, s := range servers {
		for _, other := range slices.Concat(servers[i:], servers[:i]) {
			s.queue(other.routeOrder())
		}
		s.do(seam.Serve{On: true})
	}
	advance(0)
	return servers
}

func byDistance(servers []*script, target ident.Position) []*script {
	return slices.SortedFunc(slices.Values(servers), func(a, b *script) int {
		return cmp.Compare(a.peer.Position().Distance(target), b.peer.Position().Distance(target))
	})
}

func peersOf(servers []*script) (peers []seam.Route) {
	for _, s := range servers {
		peers = append(peers, s.routeOrder())
	}
	return peers
}

func TestLookupFindsTheClosestServers(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		servers := lab.servers(100)
		// Longer than any peerstore of libp2p's keeps an address.
		advance(2 * time.Hour)
		for i := range 8 {
			asker := lab.server(Config{Key: keyOf("asker " + strconv.Itoa(i))})
			asker.do(servers[i].routeOrder())
			key := ident.Key(ident.Hash("key", []byte{byte(i)}))
			want := peersOf(byDistance(servers, key.Position())[:seam.BucketSize])
			if found := asker.lookUp(key); found.Key != key || !reflect.DeepEqual(found.Peers, want) {
				t.Errorf("found %v, want %v", found.Peers, want)
			}
			h := asker.driver.dht.Load()
			if kept, size := len(h.book.routes), h.kademlia.dht.RoutingTable().Size(); kept != size {
				t.Errorf("addresses are kept of %d peers, for a table of %d", kept, size)
			}
			// It has entered the tables of those that it asked, and is not to be found by the next.
			asker.do(seam.Serve{})
			for _, s := range servers {
				s.do(seam.Route{Peer: asker.peer})
			}
			advance(0)
		}
	})
}

// The virtual driver charges these figures. Signatures vary by a few bytes, and up to two ACKs may take a packet of their own.
func TestCostOfAStep(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		asker, server := lab.server(Config{}), lab.server(Config{})
		for i := range seam.BucketSize {
			// The asker sends nothing to port 0, so this is an answer of full size that leads nowhere.
			server.do(seam.Route{Peer: ident.PeerOf(keyOf(strconv.Itoa(i))), Addrs: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:0")}})
		}
		asker.do(server.routeOrder())
		var before seam.Traffic
		for _, step := range []struct {
			name        string
			forth, back uint64
			trips       time.Duration
		}{{"cold", 2717, 1879, 2}, {"warm", 262, 503, 1}} {
			began := time.Now()
			asker.lookUp(ident.Key{})
			took := time.Since(began)
			advance(seam.DHTIdleTimeout / 2)
			after := asker.driver.Traffic()
			forth, back := after.Sent-before.Sent, after.Received-before.Received
			t.Logf("%s: %d bytes forth, %d back, in %v", step.name, forth, back, took)
			if near := func(a, b uint64) bool { return max(a, b)-min(a, b) <= 120 }; !near(forth, step.forth) || !near(back, step.back) || took.Round(roundTrip) != step.trips*roundTrip {
				t.Errorf("want %+v", step)
			}
			before = after
		}
		if advance(time.Hour); asker.driver.Traffic() != before || before.SentByClass[seam.DHT] != before.Sent || asker.connections()+server.connections() > 0 {
			t.Errorf("%+v became %+v, with %d connections", before, asker.driver.Traffic(), asker.connections())
		}
	})
}

func TestSelfLookupFindsTheNodesNeighbours(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		servers := lab.servers(20)
		self, echoed := servers[0], ident.Key{1}
		self.do(seam.Lookup{Key: echoed, Self: true})
		want := peersOf(byDistance(servers, self.peer.Position())[1 : 1+seam.BucketSize])
		if found := await[seam.Found](self); found.Key != echoed || !reflect.DeepEqual(found.Peers, want) {
			t.Errorf("found %v, want %v", found.Peers, want)
		}
	})
}

func TestLookupLeavesOutTheDead(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		var key ident.Key
		servers := byDistance(lab.servers(7), key.Position())
		asker, dead := servers[6], []*script{servers[0], servers[4]}
		dead[0].lookUp(key)
		for _, s := range dead {
			lab.Cut(s.addr)
		}
		began := time.Now()
		found := asker.lookUp(key)
		want := peersOf([]*script{servers[1], servers[2], servers[3], servers[5]})
		if took := time.Since(began); !reflect.DeepEqual(found.Peers, want) || took > 2*seam.LookupStepTimeout {
			t.Errorf("after %v found %v, want %v", took, found.Peers, want)
		}
		for _, s := range dead {
			if asker.driver.dht.Load().book.route(peerIDOf(s.peer)) != nil {
				t.Errorf("%s is still in the table", s.addr)
			}
		}
	})
}

func TestDHTNeedsServingAdmissionAndOneWorld(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(asker, server *script)
		world ident.WorldID
		found int
	}{
		"all is well":          {spoil: func(_, _ *script) {}, found: 1},
		"another world":        {spoil: func(_, _ *script) {}, world: ident.WorldOf("other", nil)},
		"no longer serving":    {spoil: func(_, server *script) { server.do(seam.Serve{}) }},
		"asker not serving":    {spoil: func(asker, _ *script) { asker.do(seam.Serve{}) }},
		"asker not admitted":   {spoil: func(_, server *script) { server.setReaction(nil) }},
		"server not admitted":  {spoil: func(asker, _ *script) { asker.setReaction(nil) }},
		"taken from the table": {spoil: func(asker, server *script) { asker.do(seam.Route{Peer: server.peer}) }},
	} {
		t.Run(name, func(t *testing.T) {
			inLab(t, func(t *testing.T, lab lab) {
				asker, server := lab.server(Config{World: test.world}), lab.server(Config{})
				asker.do(server.routeOrder())
				test.spoil(asker, server)
				advance(0)
				began := time.Now()
				found := asker.lookUp(ident.Key{})
				if took := time.Since(began); len(found.Peers) != test.found || took > seam.LookupStepTimeout {
					t.Errorf("found %v after %v", found.Peers, took)
				}
				if learnt := server.driver.dht.Load().book.route(peerIDOf(asker.peer)); len(learnt) != test.found {
					t.Errorf("the server has the asker at %v", learnt)
				}
			})
		})
	}
}

func TestLookupReachesAPeerThatHasRestarted(t *testing.T) {
	inLab(t, func(t *testing.T, lab lab) {
		config := Config{Key: keyOf("restarts"), Listen: nowhere.String()}
		asker, server := lab.server(Config{}), lab.server(config)
		asker.do(server.routeOrder())
		asker.lookUp(ident.Key{})
		advance(time.Second)
		lab.Cut(nowhere)
		_ = server.driver.Close()
		lab.Mend(nowhere)
		lab.server(config)
		if found := asker.lookUp(ident.Key{}); len(found.Peers) != 1 {
			t.Errorf("found %v", found.Peers)
		}
	})
}

func TestMalformedDHTMessagesAreRefused(t *testing.T) {
	for name, stream := range map[string][]byte{
		"empty":       nil,
		"a claim":     binary.AppendUvarint(nil, 4<<20),
		"cut short":   {3, 1, 2},
		"two of them": {1, 1, 1, 1},
		"too long":    append([]byte{maxRequest}, make([]byte, maxRequest)...),
	} {
		if _, _, err := readMessage(bytes.NewReader(stream), maxRequest); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
