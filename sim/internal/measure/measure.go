// Package measure judges a run from outside: it knows where every entity truly is, and is told
// what each node lists and sends. sim.Measure defines the measures.
//
// Peers are numbered from zero, and each has at most one entity, which goes by its peer's number.
//
// It imports packages course and promised and the top folder internal, and neither facade nor the engine.
package measure

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

// The end of a run shows its steady state. Traffic is given for a shorter one too.
const tailLength, shortTailLength = 60 * time.Second, 30 * time.Second

// A Span of a run includes both its ends.
type Span struct{ From, Until time.Duration }

// Contains reports whether t is in the span.
func (s Span) Contains(t time.Duration) bool { return t >= s.From && t <= s.Until }

func (s Span) last(length time.Duration) Span { return Span{max(s.From, s.Until-length), s.Until} }

func (s Span) seconds() float64 { return (s.Until - s.From).Seconds() }

// A Measure is one figure of a run. Its value is NaN if there was nothing to measure.
type Measure struct {
	Key   string
	Value float64
	Unit  string
}

// Report ends the waits that are still open, and returns every measure in a fixed order.
func Report(j *Judge, m *Meter) []Measure {
	j.abandonWaits()
	const seconds, distance, rate = "s", "units", "B/s"
	measures := []Measure{
		{"awareness", j.aware.value(), ""},
		{"full_awareness", j.fullyAware.value(), ""},
		{"missing_peak", float64(j.missingPeak), "pairs"},
		{"surplus", j.surplus.value(), ""},
		{"flicker", float64(j.flickers), "times"},
		{"events_skipped", float64(j.eventsSkipped), "events"},
		{"event_age_p99_s", j.eventAges.quantile(0.99), seconds},
		{"value_age_p99_s", j.valueAges.quantile(0.99), seconds},
		{"visible_mean", j.visible.value(), "entities"},
		{"first_view_p50_s", j.firstViews.quantile(0.5), seconds},
		{"first_view_p99_s", j.firstViews.quantile(0.99), seconds},
		{"view_at_ready_p05", j.viewsAtReady.quantile(0.05), ""},
	}
	if j.anyNAT {
		measures = append(measures, Measure{"awareness_punchable", j.punchableAware.value(), ""})
	}
	if j.afterCrash != nil {
		measures = append(measures,
			Measure{"first_view_after_crash_p50_s", j.firstViewsAfterCrash.quantile(0.5), seconds},
			Measure{"first_view_after_crash_max_s", j.firstViewsAfterCrash.quantile(1), seconds},
			Measure{"awareness_after_crash", j.recovery.aware.value(), ""},
			Measure{"awareness_after_crash_min", j.recovery.leastAware, ""},
			Measure{"surplus_after_crash", j.recovery.surplus.value(), ""},
			Measure{"error_mean_after_crash", j.recovery.meanError.value(), distance},
			Measure{"error_mean_after_crash_max", j.recovery.greatestError, distance})
	}
	if j.anySlow {
		measures = append(measures,
			Measure{"first_view_slow_p50_s", j.slowFirstViews.quantile(0.5), seconds},
			Measure{"first_view_slow_p99_s", j.slowFirstViews.quantile(0.99), seconds},
			Measure{"error_mean_of_slow", j.slowError.value(), distance},
			Measure{"error_mean_of_rest", j.restError.value(), distance},
			Measure{"links_peak_slow", float64(m.slowLinksPeak), "links"})
	}
	measures = append(measures, []Measure{
		{"awareness_delay_p99_s", j.delays.quantile(0.99), seconds},
		{"awareness_delay_mean_s", j.meanDelay.value(), seconds},
		{"error_mean", j.meanError.value(), distance},
		{"error_p99", j.errors.quantile(0.99), distance},
		{"near_error_mean", j.nearError.value(), distance},
		{"response_mean_s", m.response.value(), seconds},
		{"up_mean", m.whole.perPeer(m.whole.sent), rate},
		{"up_mean_last_60s", m.tail.perPeer(m.tail.sent), rate},
		{"up_mean_last_30s", m.shortTail.perPeer(m.shortTail.sent), rate},
		{"up_mean_busiest", m.busiest(true), rate},
		{"seed_up_mean", m.seed.perPeer(m.seed.sent), rate},
		{"down_mean", m.whole.perPeer(m.whole.received), rate},
		{"player_up_mean", m.players.perPeer(m.players.sent), rate},
		{"player_down_mean", m.players.perPeer(m.players.received), rate},
		{"machine_up_busiest", m.busiest(false), rate},
		{"up_peak", m.upPeak, rate},
		{"budget_peak", m.budgetPeak, ""},
		{"budget_peak_5s", m.longBudgetPeak, ""},
	}...)
	for class := range seam.Classes {
		measures = append(measures, Measure{"up_by_class." + class.String(), m.whole.perPeer(m.whole.sentByClass[class]), rate})
	}
	for tier := inspect.InCell; tier < inspect.Tiers; tier++ {
		measures = append(measures, Measure{"tier_share." + tier.String(), m.whole.shareOf(tier), ""})
	}
	return append(measures, []Measure{
		{"interest_busiest", m.tail.perSecond(m.busiestInterest()), rate},
		{"interest_per_neighbour", ratio(m.tail.perSecond(m.tail.sentByClass[seam.Interest]), j.tailPairs.value()), rate},
		{"links_peak", float64(m.linksPeak), "links"},
		{"cell_inserts_per_s", m.whole.perSecond(m.whole.inserts), "1/s"},
		{"cell_inserts_per_s_last_60s", m.tail.perSecond(m.tail.inserts), "1/s"},
		{"cell_queries_peak", float64(m.queriesPeak), "queries"},
		{"crowd_answers_peak", float64(m.answersPeak), "queries"},
		{"region_merges", float64(m.merges), "merges"},
		{"region_splits", float64(m.splits), "splits"},
		{"rejected", float64(m.rejected), "messages"},
	}...)
}

// StopAt ends a run early. An open wait counts as endless once it is older than limit, and until then says nothing.
// The run's last minute has not been, unless the run would have been no longer.
func StopAt(j *Judge, m *Meter, now, limit time.Duration) {
	j.openViews = slices.DeleteFunc(j.openViews, func(v openView) bool { return now-v.since < limit })
	j.openDelays = slices.DeleteFunc(j.openDelays, func(d openDelay) bool { return now-d.since < limit })
	maps.DeleteFunc(j.unready, func(_ int, v openView) bool { return now-v.since < limit })
	j.giveUp(func(d *delivery, _ int) (over, lost bool) { return true, now-d.At >= limit })
	j.span.Until = max(j.span.From, min(j.span.Until, now))
	for _, t := range []*totals{&m.tail, &m.shortTail, &m.whole} {
		if t.span.From == j.span.From {
			t.span = j.span
		} else if now < t.span.Until {
			*t = totals{}
		}
	}
}

// ratio is NaN, never infinite, where there is nothing to divide by.
func ratio(amount, per float64) float64 {
	if per == 0 {
		return math.NaN()
	}
	return amount / per
}
