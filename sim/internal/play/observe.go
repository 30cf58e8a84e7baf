package play

import (
	"time"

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
func (r *run) tell(p *peer, notices []measure.Note) {
	for _, note := range notices {
		switch note.At, note.Peer = r.now(), p.number; note.Kind {
		case Appeared:
			r.Recorder.Appeared(p.number, note.Entity)
			r.listed++
			continue
		case measure.ReplicaVanished:
			r.Recorder.Vanished(p.number, note.Entity)
			r.listed--
		default:
		}
		r.Recorder.Note(note)
	}
	if p.spawned && !p.ready && p.node.Ready() {
		p.ready = true
		r.Recorder.Note(measure.Note{Kind: measure.BecameReady, At: r.now(), Peer: p.number})
	}
}

func (r *run) read(p *peer) { r.Recorder.Read(p.number, r.readingOf(p)) }

func (r *run) readingOf(p *peer) measure.Reading {
	at, reading := r.now(), p.node.Read()
	reading.At = at
	return reading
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
		r.tell(p, p.node.Poll(nil))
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
		before := r.now()
		r.replicas = p.node.Look(r.replicas[:0])
		if took := r.now() - before; took <= sharpWithin || try == lookTries {
			if took > 0 {
				// The judge places the whole world anew for each instant, so views that are close share one.
				before = (before + took/2).Round(sharpWithin)
			}
			return measure.View{Peer: p.number, At: before, Replicas: r.replicas}
		}
	}
}
