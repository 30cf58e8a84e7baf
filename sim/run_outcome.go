package sim

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// result gives the processor time only of a real run, since a virtual one's output repeats.
func (p *prepared) result(finished bool, effort play.Effort) Result {
	outcome := p.record.Outcome(finished)
	r := Result{
		Scenario: p.Scenario, Method: p.Method.Name, Title: p.script.Title, Setup: p.script.Setup, Interest: p.script.Entity.Interest, IM: p.tuning.Tier.String(), NAT: Public.String(), Real: p.Real, Network: p.path,
		Peers: p.script.Peers, Duration: outcome.Reached, MeasureFrom: p.MeasureFrom, Partial: !finished,
		Upstream: p.Upstream, SeedUpstream: p.script.SeedUpstream, Slow: p.Slow, Volunteers: p.Volunteers, Crash: p.Crash, Neighbours: p.Neighbours,
	}
	if p.nats != nil {
		r.NAT = cmp.Or(p.NAT, "mix")
	}
	if r.Duration <= r.MeasureFrom {
		return r
	}
	for _, m := range outcome.Measures {
		if p.Method.Start != nil && ofThrongAlone(m.Key) {
			m.Value = math.NaN()
		}
		r.Measures = append(r.Measures, Measure(m))
	}
	if r.Measures = append(r.Measures, Measure{"steps_skipped", float64(effort.StepsSkipped), "steps"}); p.Real {
		r.Measures = append(r.Measures, Measure{"samples_skipped", float64(effort.SamplesSkipped), "samples"}, Measure{"cpu_cores", effort.Cores(), "cores"},
			Measure{"cpu_per_peer", 1000 * effort.Used.Seconds() / max(p.record.PeerTime(), time.Millisecond).Seconds(), "ms/s"})
	}
	for _, column := range outcome.Series {
		r.Series = append(r.Series, Series(column))
	}
	for _, f := range p.script.Faults {
		if (f.Kind != scenario.Leave || f.Share > 0) && f.At <= r.Duration {
			r.Incidents = append(r.Incidents, Incident{f.At, f.Kind.String()})
		}
	}
	if p.Replay {
		r.Replay = replayOf(p.script, outcome.Frames)
	}
	return r
}

// ofThrongAlone reports whether a measure is of parts that only Throng has or tells apart. Zero would flatter another method.
func ofThrongAlone(key string) bool {
	prefixes := []string{"up_by_class.", "tier_share.", "interest_", "cell_", "crowd_", "region_", "rejected"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func replayOf(script *scenario.Script, frames []measure.Frame) *Replay {
	r := &Replay{Interest: script.Entity.Interest, CellSize: script.CellSize}
	for i, actor := range script.Actors {
		r.Names = append(r.Names, cmp.Or(actor.Name, strconv.Itoa(i+1)))
	}
	for _, shot := range frames {
		frame := ReplayFrame{At: shot.At, Figures: make([]ReplayFigure, len(shot.Figures))}
		for i, f := range shot.Figures {
			frame.Figures[i] = ReplayFigure{f.Peer - 1, f.X, f.Y, max(f.Tier, inspect.InCell).String(), f.Missing}
		}
		r.Frames = append(r.Frames, frame)
	}
	return r
}
