package engine

import (
	"bytes"
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
)

func TestHiddenEntityIsPlacedOnlyRoughly(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	p.send(p.update(1, spawnAt(p.entity(1), 10)))
	place := geom.Vec{X: 30, Y: 7}
	camera, err := s.Replicator().Spawn(s.clock, replication.Blueprint{
		Pose: motion.Pose{Position: place, Rotation: geom.Identity}, Hidden: true, Interest: 100, Weight: 1, Tolerance: 0.1, AngleTolerance: 0.05,
	})
	if err != nil {
		t.Fatal(err)
	}
	// Neither a private property nor a rider of the peer's making may give it away.
	s.run(time.Second)
	if err := camera.SetFor(s.clock, []ident.PeerID{p.Peer}, "note", []byte("psst")); err != nil {
		t.Fatal(err)
	}
	rider := spawnAt(p.entity(2), 10)
	rider.Anchor.Seat = replication.EncodeSeat(&view.Seat{Parent: camera.ID(), Rotation: geom.Identity})
	p.send(p.update(2, rider))
	s.run(time.Second)
	if shown, _ := s.shown(p.entity(2)); shown.Pose.Position.X != 10 || bytes.Contains(p.heard, []byte("psst")) {
		t.Fatalf("its rider is at %v, or its property has been sent", shown.Pose.Position)
	}
	told := []geom.Vec{camera.Presence().Position}
	for _, m := range p.messages {
		if batch := m.GetUpdate().GetBatch(); batch.GetSnapshot().GetHidden() {
			told = append(told, batch.GetAnchor().GetOrigin().Geom())
		}
	}
	for _, at := range told {
		if len(told) < 2 || at.Near(place, 1) || !at.Near(place, 15) {
			t.Fatalf("it is said to be at %v", told)
		}
	}
}
