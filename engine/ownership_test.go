package engine

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
)

// owned returns a peer with an entity at x = 10 under handle 1, and another peer.
func owned(t *testing.T) (s *stage, owner, other *scripted, id ident.EntityID) {
	s = newStage(t)
	owner, other = s.greet(1), s.greet(2)
	owner.send(owner.update(1, spawnAt(owner.entity(1), 10)))
	return s, owner, other, owner.entity(1)
}

func (s *stage) wantEntity(id ident.EntityID, owner *scripted, x float64, rejected uint64) {
	s.tb.Helper()
	s.run(300 * time.Millisecond)
	if got, ok := s.shown(id); !ok || got.Owner != owner.Peer || got.Pose.Position.X != x || s.Counters().Rejected != rejected {
		s.tb.Fatalf("the entity is %+v, with %d rejected; want it at %g, with %d", got, s.Counters().Rejected, x, rejected)
	}
}

func handedOver(chain *certificate.Chain) *proto.Batch {
	batch := spawnAt(chain.Entity, 20)
	batch.Snapshot.Stream, batch.Snapshot.Chain = 100+chain.Generation+chain.Epoch, chain.Proto()
	return batch
}

func TestPeerCannotMoveReplaceOrRemoveAnothersEntity(t *testing.T) {
	s, owner, other, id := owned(t)
	other.datagram(poseItem(1, 5)...)
	other.send(other.update(1, removal()))
	other.send(other.update(1, handedOver(&certificate.Chain{Entity: id})))
	other.send(other.update(1, handedOver(&certificate.Chain{Entity: s.watcher.ID(), Generation: 1})))
	s.wantEntity(id, owner, 10, 3)

	// The same handle and counter, on its own link, name an entity of its own.
	other.send(other.update(1, spawnAt(other.entity(1), 30)))
	other.datagram(poseItem(1, 5)...)
	s.wantEntity(other.entity(1), other, 35, 3)
	other.send(other.update(1, removal()))
	other.send(&proto.Message{Body: &proto.Message_Goodbye{Goodbye: &proto.Goodbye{}}})
	s.wantEntity(id, owner, 10, 3)
}

func TestOnlyTheOwnersCertificateHandsAnEntityOver(t *testing.T) {
	s, owner, other, id := owned(t)
	first := &certificate.Chain{Entity: id}
	other.send(other.update(1, handedOver(first.Extend(other.Node, other.Peer, false))))
	other.send(other.update(1, handedOver(first.Extend(owner.Node, owner.Peer, false))))
	s.wantEntity(id, owner, 10, 2)

	second := first.Extend(owner.Node, other.Peer, false)
	other.send(other.update(1, handedOver(second)))
	s.wantEntity(id, other, 20, 2)

	// The creator cannot take it back, nor give it away a second time.
	third := s.greet(3)
	owner.send(owner.update(1, removal()))
	owner.send(owner.update(1, spawnAt(id, 10)))
	owner.send(owner.update(2, handedOver(&certificate.Chain{Entity: id, Generation: 5})))
	forked := first.Extend(owner.Node, third.Peer, false).Extend(third.Node, third.Peer, false)
	third.send(third.update(1, handedOver(forked)))
	s.wantEntity(id, other, 20, 2)

	// Nor does a chain count that has dropped the step which would refute it.
	for range 2 * limits.Certificates {
		forked = forked.Extend(third.Node, third.Peer, false)
	}
	third.send(third.update(2, handedOver(forked)))
	s.wantEntity(id, other, 20, 2)
}
