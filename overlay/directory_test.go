package overlay

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
)

// settled returns a world of some servers, and a peer that does not serve and has registered.
func settled(servers int) (w *world, founder, sought *peer) {
	w = newWorld()
	founder = w.join(testwire.Node(0, 0), true, nil)
	for i := 1; i < servers; i++ {
		w.join(testwire.Node(i, 0), true, founder)
	}
	w.Advance(warmUp + warmUpSpread + 2*time.Second)
	sought = w.join(testwire.Node(500, 0), false, founder)
	w.Advance(registerDelay + 4*time.Second)
	return w, founder, sought
}

// wantFound has a newcomer look for some peers.
func wantFound(t *testing.T, w *world, through *peer, sought ...*peer) {
	t.Helper()
	seeker := w.join(testwire.Node(1000+len(w.peers), 0), false, through)
	w.Advance(time.Second)
	for _, p := range sought {
		seeker.directory.Reach(seeker.Now(), p.Node.Peer)
	}
	w.Advance(searchTimeout)
	for i, p := range sought {
		if link := seeker.links.Find(p.Node.Peer); link == nil || link.HeardAt() == 0 || link.Contact().Incarnation != p.Node.Incarnation {
			t.Errorf("peer %d was not found", i)
		}
	}
}

func registration(c *contact.Contact, lease time.Duration) *proto.Message {
	return &proto.Message{Body: &proto.Message_Register{Register: &proto.Register{Contact: c.Signed, LeaseMs: uint32(lease.Milliseconds())}}}
}

func TestGrowingWorldKeepsItsRecords(t *testing.T) {
	w := newWorld()
	founder := w.join(testwire.Node(0, 0), true, nil)
	var early []*peer
	for i := range 40 {
		early = append(early, w.join(testwire.Node(500+i, 0), false, founder))
	}
	// The early peers are then out of touch with all, and have yet to renew when they are sought.
	w.Advance(40 * time.Second)
	for i := 1; i < 200; i++ {
		w.join(testwire.Node(i, 0), true, w.peers[w.Random.IntN(len(w.peers))])
		w.Advance(200 * time.Millisecond)
	}
	w.Advance(warmUp + warmUpSpread + 5*time.Second)
	for i, p := range early {
		if !slices.ContainsFunc(w.closest(p.directory.key.Position(), Holders), func(s *peer) bool { return s.directory.records.Has(p.Node.Peer) }) {
			t.Errorf("none of its servers holds the record of peer %d", i)
		}
	}
	wantFound(t, w, w.peers[len(w.peers)-1], early...)
}

func TestPeerIsFoundAfterItRestartsOrMoves(t *testing.T) {
	w, founder, sought := settled(12)
	sought.Crashed = true
	again := testwire.Node(500, 1)
	again.Local[0] = testwire.Addr(501)
	again.Advertise(contact.At(testwire.Addr(501)))
	sought = w.join(again, false, founder)
	w.Advance(registerDelay + time.Second)
	wantFound(t, w, founder, sought)

	sought.Node.Local[0] = testwire.Addr(502)
	sought.Node.Advertise(contact.At(testwire.Addr(502)))
	sought.links.Readdress(sought.Now(), func(netip.AddrPort) bool { return true })
	w.Advance(time.Second)
	wantFound(t, w, founder, sought)
}

func TestRestartedServerIsGivenItsRecordsAgain(t *testing.T) {
	w, founder, sought := settled(3)
	w.Advance(time.Minute)
	w.peers[1].Crashed = true
	again := w.join(testwire.Node(1, 1), true, founder)
	again.links.To(w.peers[2].Node.Contact).Check()
	// It serves before anyone hears of it, so that it never seems to have been away.
	again.Founded(again.Now())
	if w.Advance(3 * time.Second); !again.directory.records.Has(sought.Node.Peer) {
		t.Fatal("the record was not handed to the new incarnation")
	}
}

func TestRecordOutlivesTwoHoldersAndNotItsLease(t *testing.T) {
	w, _, sought := settled(12)
	holders := w.closest(sought.directory.key.Position(), Holders+1)
	holders[0].Crashed, holders[1].Crashed = true, true
	wantFound(t, w, holders[3], sought)
	sought.Crashed = true
	if w.Advance(directoryLease); holders[2].directory.records.Has(sought.Node.Peer) {
		t.Fatal("the record has outlived its lease")
	}
}

func TestThirdPeerCanNeitherSpoilNorCrowdOutRecords(t *testing.T) {
	w, founder, sought := settled(1)
	third := w.join(testwire.Node(7, 0), false, founder)
	later := contact.Sign(sought.Node.World, sought.Node.Key, sought.Node.Incarnation, 9, contact.At())
	third.send(founder, registration(later, 0))
	third.send(founder, registration(testwire.Node(500, 1).Contact, directoryLease))
	w.Advance(3 * time.Second)
	if held := founder.directory.records.Get(sought.Node.Peer); held == nil || held.contact.Incarnation != sought.Node.Incarnation {
		t.Fatal("the record was cut short, or replaced by another incarnation's")
	}
	for i := range limits.DirectoryRecords {
		third.send(founder, registration(contact.Sign(third.Node.World, testwire.Key(2000+i), 1, 1, contact.At()), directoryLease))
	}
	w.Advance(time.Second)
	late := w.join(testwire.Node(8, 0), false, founder)
	if w.Advance(3 * time.Second); !founder.directory.records.Has(late.Node.Peer) {
		t.Fatal("there was no room for a peer's own record")
	}
}

func TestRecordHandedToTheWrongServerIsPassedOn(t *testing.T) {
	w, founder, sought := settled(7)
	absent := testwire.Node(600, 0)
	servers := w.closest(founder.directory.keyOf(absent.Peer).Position(), Holders+1)
	sought.send(servers[Holders], registration(absent.Contact, directoryLease))
	if w.Advance(time.Second); !servers[0].directory.records.Has(absent.Peer) {
		t.Fatal("the record is stranded where nobody looks")
	}
}

func TestNodeIsRegisteredAfterItsFirstViewAndWithoutALookup(t *testing.T) {
	w, founder, _ := settled(20)
	late := w.join(testwire.Node(600, 0), false, founder)
	w.Advance(registerDelay - time.Second)
	for peer := range late.links.All() {
		if peer != founder.Node.Peer {
			t.Errorf("it has called %v", peer)
		}
	}
	w.Advance(5 * time.Second)
	for i, server := range w.closest(late.directory.key.Position(), Holders) {
		if !server.directory.records.Has(late.Node.Peer) {
			t.Errorf("holder %d has no record of it", i)
		}
	}
	if late.lookups != 0 {
		t.Errorf("it has made %d lookups", late.lookups)
	}
}

func TestFailedSearchHasEndedThoughAnotherFollowsAtOnce(t *testing.T) {
	w, _, seeker := settled(3)
	nobody := testwire.Node(999, 0).Peer
	first := seeker.directory.Reach(seeker.Now(), nobody)
	for range 2 * searchTimeout / (10 * time.Millisecond) {
		w.Advance(10 * time.Millisecond)
		if next := seeker.directory.Reach(seeker.Now(), nobody); next != first {
			if !first.Ended() || next.Ended() {
				t.Errorf("the first search has ended: %v, and the next: %v", first.Ended(), next.Ended())
			}
			return
		}
	}
	t.Error("the search does not end")
}
