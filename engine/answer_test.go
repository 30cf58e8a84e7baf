package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A stub's chain is not weighed against the known owner's, so it must never lead to a listing.
func TestStubInPlaceOfAnAnswerIsRejected(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	stub := spawnAt(p.entity(1), 10)
	stub.Snapshot.Stub = true
	p.send(p.update(1, stub))
	s.run(time.Second)
	before := s.node.Counters.Rejected
	p.send(p.update(transport.NoHandle, stub))
	if s.run(time.Second); s.node.Counters.Rejected != before+1 {
		t.Errorf("%d messages were rejected", s.node.Counters.Rejected-before)
	}
}

func TestEventsThatAStubsEndCountsAreNotLostInSilence(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	stub := spawnAt(p.entity(1), 5)
	stub.Snapshot.Stub = true
	p.send(p.update(1, spawnAt(p.entity(1), 5)))
	p.send(p.update(1, stub))
	p.send(p.update(1, &proto.Batch{Emitted: 2, End: &proto.End{Reason: proto.End_REASON_DESPAWNED, Position: 9}}))
	answer := p.update(0, &proto.Batch{End: &proto.End{Reason: proto.End_REASON_DESPAWNED, Position: 9, AgeMs: 6000}})
	answer.GetUpdate().Stream = 1
	p.send(answer)
	s.run(time.Second)
	missed := 0
	s.Replicator().View().Poll(s.clock, func(n view.Notice, _ view.Snapshot) { missed += n.Count })
	if _, listed := s.shown(p.entity(1)); listed || missed != 2 {
		t.Errorf("it is listed: %v, and %d events are reported as missed", listed, missed)
	}
}

func TestEventThatComesAfterItsTurnIsReportedAndNotShown(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	p.send(p.update(1, spawnAt(p.entity(1), 5)))
	p.send(p.update(2, spawnAt(p.entity(2), 5)))
	s.run(time.Second)
	second := &proto.Event{Position: 20, Number: 1, Name: "second", After: &proto.Dependencies{Streams: []uint64{1, 1, 1}}}
	p.send(p.update(2, &proto.Batch{Events: []*proto.Event{second}}))
	s.run(13 * time.Second)
	p.send(p.update(1, &proto.Batch{Events: []*proto.Event{{Position: 9, Number: 1, Name: "first", AgeMs: 13_000}}}))
	s.run(time.Second)
	var shown []string
	missed := 0
	s.Replicator().View().Poll(s.clock, func(n view.Notice, _ view.Snapshot) {
		if missed += n.Count; n.Name != "" {
			shown = append(shown, n.Name)
		}
	})
	if !slices.Equal(shown, []string{"second"}) || missed != 1 {
		t.Errorf("%q are shown, and %d reported as missed", shown, missed)
	}
}

// A forwarder whose clock stood still in a sleep tells such events again, when its listeners have forgotten them.
func TestUnreliableEventFromLongBeforeTheListingIsNotShown(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	s.run(10 * time.Second)
	p.send(p.update(1, spawnAt(p.entity(1), 5)))
	p.send(p.update(1, &proto.Batch{Events: []*proto.Event{{Number: 1, Name: "old", AgeMs: 8000}, {Number: 2, Name: "new", AgeMs: 100}}}))
	s.run(time.Second)
	var shown []string
	s.Replicator().View().Poll(s.clock, func(n view.Notice, _ view.Snapshot) {
		if n.Name != "" {
			shown = append(shown, n.Name)
		}
	})
	if !slices.Equal(shown, []string{"new"}) {
		t.Errorf("%q are shown", shown)
	}
}

func TestGiftThatWouldBeTakenForAForgeryIsDeclinedBeforeItsGiverLetsGo(t *testing.T) {
	for epoch, disputed := range map[uint64]bool{1: false, 9: true} {
		s := newStage(t)
		owner, giver := s.greet(1), s.greet(2)
		owner.send(owner.update(1, spawnAt(owner.entity(1), 5)))
		offer := &proto.HandOver{Entity: owner.entity(1).Bytes(), Epoch: epoch, Body: &proto.HandOver_Offer{Offer: true}}
		giver.send(&proto.Message{Body: &proto.Message_HandOver{HandOver: offer}})
		s.run(100 * time.Millisecond)
		declined := slices.ContainsFunc(giver.messages, func(m *proto.Message) bool {
			return m.GetHandOver().GetDecline().GetReason() == proto.Decline_REASON_BUSY
		})
		if declined != disputed {
			t.Errorf("at epoch %d it is declined: %v", epoch, declined)
		}
	}
}
