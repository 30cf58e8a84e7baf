package play

import (
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/measure"
)

const (
	// A node that took longer than sharpWithin to list its replicas is asked again, up to lookTries
	// times: on a busy machine, a pause in the asking would pass for an error in position.
	sharpWithin = time.Millisecond
	lookTries   = 3
	// A sample of the whole run draws about this many replicas at most, at observers that take turns.
	mostDrawn = 50_000
)

// tell gives the recorder what a node has told its game.
func (r *run) tell(p *peer, events []facade.Event) {
	for _, event := range events {
		switch event := event.(type) {
		case facade.Appeared:
			owner := r.ownerOf(&event.Replica)
			r.Recorder.Appeared(p.number, owner)
			r.listed++
			for name, value := range event.Replica.Properties() {
				r.notePayload(measure.Note{Kind: measure.ValueShown, Peer: p.number, Entity: owner, Name: name}, value)
			}
		case facade.Vanished:
			owner := r.ownerOf(&event.Replica)
			r.Recorder.Vanished(p.number, owner)
			r.listed--
			r.Recorder.Note(measure.Note{Kind: measure.ReplicaVanished, At: r.now(), Peer: p.number, Entity: owner})
		case facade.Changed:
			r.notePayload(measure.Note{Kind: measure.ValueShown, Peer: p.number, Entity: r.ownerOf(&event.Replica), Name: event.Name}, event.Value)
		case facade.Emitted:
			r.notePayload(measure.Note{Kind: measure.EventShown, Peer: p.number, Entity: r.ownerOf(&event.Replica)}, event.Data)
		}
	}
	if p.entity != nil && !p.ready && p.entity.Ready() {
		p.ready = true
		r.Recorder.Note(measure.Note{Kind: measure.BecameReady, At: r.now(), Peer: p.number})
	}
}

func (r *run) read(p *peer) { r.Recorder.Read(p.number, r.readingOf(p.node, r.now())) }

// ReadingOf reads a node's counts.
func ReadingOf(node *facade.Node, now time.Duration) measure.Reading {
	return measure.Reading{At: now, Traffic: harness.Of(node).Traffic(), Counters: harness.Of(node).Counters(), Links: harness.Of(node).OpenLinks()}
}

// views asks each node in turn what a game would draw.
func (r *run) views(yield func(measure.View) bool) {
	turns := 1
	if r.samples++; r.Part == nil {
		turns += r.listed / mostDrawn
	}
	for i, p := range r.running {
		if p.gone {
			continue
		}
		r.tell(p, p.node.Poll())
		view := measure.View{Peer: p.number, At: r.now(), Undrawn: true}
		if (i+r.samples)%turns == 0 {
			view = r.look(p)
		}
		if !yield(view) {
			return
		}
	}
	// A player who is not in yet, or never got in, sees nobody.
	for _, p := range r.peers {
		if p.wanted && p.node == nil && !yield(measure.View{Peer: p.number, At: r.now()}) {
			return
		}
	}
}

func (r *run) look(p *peer) measure.View {
	for try := 1; ; try++ {
		r.replicas = r.replicas[:0]
		before := r.now()
		for replica := range p.node.Replicas() {
			r.replicas = append(r.replicas, measure.Replica{Entity: r.ownerOf(&replica), Position: course.Vec(replica.Pose.Position)})
		}
		if took := r.now() - before; took <= sharpWithin || try == lookTries {
			if took > 0 {
				// The judge places the whole world anew for each instant, so views that are close share one.
				before = (before + took/2).Round(sharpWithin)
			}
			return measure.View{Peer: p.number, At: before, Replicas: r.replicas}
		}
	}
}
