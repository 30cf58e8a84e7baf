package engine

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
)

func handOverOf(id ident.EntityID, m *proto.HandOver) *proto.Message {
	m.Entity = id.Bytes()
	return &proto.Message{Body: &proto.Message_HandOver{HandOver: m}}
}

// gift commits one of the peer's entities to the engine, out of its watcher's sight.
func (p *scripted) gift(counter uint64) *proto.Commit {
	return &proto.Commit{
		Chain: (&certificate.Chain{Entity: p.entity(counter)}).Extend(p.Node, p.stage.node.Peer, false).Proto(),
		State: &proto.EntityState{
			Position: &proto.Vec{X: 900}, Rotation: &proto.Quat{W: 1}, ClockMs: p.clockMs(), Tolerance: 0.1, AngleTolerance: 0.05, Weight: 1,
		},
	}
}

func (p *scripted) commit(counter uint64, m *proto.Commit) {
	p.send(handOverOf(p.entity(counter), &proto.HandOver{Body: &proto.HandOver_Commit{Commit: m}}))
}

func TestBadHandOversAreDroppedAndCounted(t *testing.T) {
	gift := func(spoil func(*proto.Chain, *proto.EntityState)) func(*scripted) {
		return func(p *scripted) {
			m := p.gift(7)
			spoil(m.GetChain(), m.GetState())
			p.commit(7, m)
		}
	}
	wantRejected(t, map[string]func(*scripted){
		"no entity":        func(p *scripted) { p.send(&proto.Message{Body: &proto.Message_HandOver{HandOver: &proto.HandOver{}}}) },
		"empty":            func(p *scripted) { p.commit(7, &proto.Commit{}) },
		"another's chain":  func(p *scripted) { p.commit(8, p.gift(7)) },
		"no certificate":   gift(func(chain *proto.Chain, _ *proto.EntityState) { chain.Certificates = nil }),
		"later generation": gift(func(chain *proto.Chain, _ *proto.EntityState) { chain.Generation++ }),
		"lent after all":   gift(func(chain *proto.Chain, _ *proto.EntityState) { chain.Lent = true }),
		"NaN":              gift(func(_ *proto.Chain, m *proto.EntityState) { m.Velocity = &proto.Vec{X: math.NaN()} }),
		"NaN acceleration": gift(func(_ *proto.Chain, m *proto.EntityState) { m.Acceleration = &proto.Vec{X: math.NaN()} }),
		"too far":          gift(func(_ *proto.Chain, m *proto.EntityState) { m.Position.X = 1e300 }),
		"vast interest":    gift(func(_ *proto.Chain, m *proto.EntityState) { m.Interest = 1001 }),
		"crushing weight":  gift(func(_ *proto.Chain, m *proto.EntityState) { m.Weight = math.Inf(1) }),
		"long kind":        gift(func(_ *proto.Chain, m *proto.EntityState) { m.Kind = strings.Repeat("k", limits.Name+1) }),
		"the engine's own": func(p *scripted) {
			id, m := p.stage.watcher.ID(), p.gift(7)
			id.Counter++
			m.Chain = &proto.Chain{Entity: id.Bytes(), Generation: 1}
			p.send(handOverOf(id, &proto.HandOver{Body: &proto.HandOver_Commit{Commit: m}}))
		},
	})
}

func TestGiftsAreBounded(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	taken := 0
	for counter := range uint64(limits.Gifts + 10) {
		if p.commit(counter+1, p.gift(counter+1)); s.Replicator().Original(p.entity(counter+1)) != nil {
			taken++
		}
	}
	if s.run(time.Second); taken != limits.Gifts {
		t.Fatalf("the node has taken %d gifts", taken)
	}
}

func TestRepeatedCommitDoesNotBringBackWhatItsHeirHasDespawned(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	p.commit(7, p.gift(7))
	s.Despawn(s.clock, s.Replicator().Original(p.entity(7)))
	s.run(time.Minute)
	if p.commit(7, p.gift(7)); s.Replicator().Original(p.entity(7)) != nil || !p.admitted() {
		t.Fatal("the entity is back")
	}
}
