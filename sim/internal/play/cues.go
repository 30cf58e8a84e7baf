package play

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/scenario"
)

const (
	// busiestOver is how long before a crash the cell servers are compared. It holds a lease's renewal.
	busiestOver = 10 * time.Second
	// goodbyeWithin is how long Close may go on sending.
	goodbyeWithin = 2 * time.Second
)

// A cue is something that the script does at one time.
type cue struct {
	at time.Duration
	do func(context.Context) error
}

// layOutCues puts the cues in order of time. Of those at one instant, faults come first.
func (r *run) layOutCues() []cue {
	var cues []cue
	for i, fault := range r.Script.Faults {
		if fault.Kind == scenario.Crash {
			cues = append(cues, cue{fault.At - busiestOver, func(context.Context) error { r.markInserts(); return nil }})
		}
		cues = append(cues, cue{fault.At, func(context.Context) error { r.strike(fault, r.victimsOf(i)); return nil }})
	}
	for _, p := range r.peers[1:] {
		if !r.Part.Has(p.number) {
			continue
		}
		cues = append(cues,
			cue{p.Join, func(ctx context.Context) error { r.join(ctx, p, facade.Config{World: world}); return nil }},
			cue{p.Spawn, func(context.Context) error { return r.want(p, true) }},
			cue{p.Despawn, func(context.Context) error { return r.want(p, false) }})
	}
	cues = slices.DeleteFunc(cues, func(c cue) bool { return c.at == scenario.Never })
	slices.SortStableFunc(cues, func(a, b cue) int { return cmp.Compare(a.at, b.at) })
	return cues
}

func (r *run) followCues(ctx context.Context, now time.Duration) error {
	for ; len(r.cues) > 0 && r.cues[0].at <= now; r.cues = r.cues[1:] {
		if err := r.cues[0].do(ctx); err != nil {
			return err
		}
	}
	return r.welcomeArrivals()
}

// present returns the players that have joined and are not gone.
func (r *run) present() []*peer {
	return slices.DeleteFunc(slices.Clone(r.running), func(p *peer) bool { return p.gone || p.headless })
}

func (r *run) markInserts() {
	for _, p := range r.present() {
		p.insertsAtMark = r.readingOf(p).Counters.CellInserts
	}
}

func (r *run) victimsOf(index int) []*peer {
	fault, peers := r.Script.Faults[index], r.present()
	if r.Part != nil {
		return slices.DeleteFunc(peers, func(p *peer) bool { return !slices.Contains(r.Part.Victims[index], p.number) })
	}
	r.victims.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	if fault.Kind == scenario.Crash {
		r.putBusiestFirst(peers)
	}
	return peers[:struck(fault, len(peers))]
}

func (r *run) strike(fault scenario.Fault, victims []*peer) {
	switch fault.Kind {
	case scenario.Leave:
		for _, p := range victims {
			r.Recorder.Despawn(p.number, r.now())
			r.retire(p, goodbyeWithin)
			r.stage.Leave(p.node)
		}
	case scenario.Crash:
		r.Recorder.Crash(numbersOf(victims), r.now())
		for _, p := range victims {
			r.retire(p, 0)
			r.stage.Crash(p.node)
		}
		// What a crashed node still offers to the network is not traffic.
		r.running = slices.DeleteFunc(r.running, func(p *peer) bool { return slices.Contains(victims, p) })
	case scenario.KillSeed:
		if seed := r.peers[0]; !seed.gone {
			r.retire(seed, 0)
			r.stage.Crash(seed.node)
		}
	case scenario.Cut:
		r.Recorder.Cut(numbersOf(victims))
		side := make([]Node, len(victims))
		for i := range side {
			side[i] = victims[i].node
		}
		r.stage.Cut(side)
	case scenario.Heal:
		r.Recorder.Heal(r.now())
		r.stage.Heal()
	case scenario.LossBegins:
		r.stage.SetLoss(fault.Share)
	case scenario.LossEnds:
		r.stage.SetLoss(r.Loss)
	}
}

func (r *run) retire(p *peer, sendsFor time.Duration) {
	r.read(p)
	r.Recorder.Leave(p.number)
	p.spawned, p.gone, p.silentAt = false, true, r.now()+sendsFor
}

// putBusiestFirst takes for the server of the busiest cell the peer that stored the most
// subscriptions since the mark.
func (r *run) putBusiestFirst(peers []*peer) {
	var most uint64
	for i, p := range peers {
		if inserts := r.readingOf(p).Counters.CellInserts - p.insertsAtMark; inserts > most {
			most, peers[0], peers[i] = inserts, p, peers[0]
		}
	}
}

func numbersOf(peers []*peer) []int {
	numbers := make([]int, len(peers))
	for i, p := range peers {
		numbers[i] = p.number
	}
	return numbers
}
