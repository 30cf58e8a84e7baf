package engine

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/replication"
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
	s.run(time.Second)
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
