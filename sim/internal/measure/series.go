package measure

import (
	"math"
	"time"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

// A Column is one measure for each second from the start of the span. NaN: there was nothing to measure.
type Column struct {
	Key, Unit string
	Values    []float64
}

// seenSecond is what the nodes have shown in one second.
type seenSecond struct {
	sight
	entities, visible, delay mean
	missing                  int
	flickers, eventsSkipped  int
	// By the second of the Emit, the Set or the spawn.
	eventAges, valueAges, viewsAtReady tally
}

// sentSecond is what the peers have sent in one second.
type sentSecond struct {
	totals
	// The interest traffic by the tier that its sender's entity was in. Auto stands for peers with no entity.
	interest        [inspect.Tiers]uint64
	links, response mean
	seed, players   totals
}

// secondOf returns the element for a time in a span, and adds any that are missing up to it.
func secondOf[T any](seconds *[]T, span Span, at time.Duration) *T {
	i := int((min(at, span.Until-1) - span.From) / time.Second)
	for len(*seconds) <= i {
		*seconds = append(*seconds, *new(T))
	}
	return &(*seconds)[i]
}

// Series returns the run second by second.
func Series(j *Judge, m *Meter) []Column {
	count := int(math.Ceil(j.span.seconds()))
	var columns []Column
	add := func(key, unit string, known int, value func(i int) float64) {
		c := Column{key, unit, make([]float64, count)}
		for i := range c.Values {
			if c.Values[i] = math.NaN(); i < known {
				c.Values[i] = value(i)
			}
		}
		columns = append(columns, c)
	}
	seen := func(key, unit string, value func(*seenSecond) float64) {
		add(key, unit, len(j.seconds), func(i int) float64 { return value(&j.seconds[i]) })
	}
	sent := func(key, unit string, value func(*sentSecond) float64) {
		add(key, unit, len(m.seconds), func(i int) float64 { return value(&m.seconds[i]) })
	}
	seen("entities", "entities", func(s *seenSecond) float64 { return s.entities.value() })
	seen("visible_mean", "entities", func(s *seenSecond) float64 { return s.visible.value() })
	seen("awareness", "", func(s *seenSecond) float64 { return s.aware.value() })
	seen("missing_peak", "pairs", func(s *seenSecond) float64 { return ratio(float64(s.missing), min(s.entities.count, 1)) })
	seen("surplus", "", func(s *seenSecond) float64 { return s.surplus.value() })
	seen("error_mean", "units", func(s *seenSecond) float64 { return s.meanError.value() })
	sent("links_mean", "links", func(s *sentSecond) float64 { return s.links.value() })
	sent("up_mean", "B/s", func(s *sentSecond) float64 { return s.perPeer(s.sent) })
	for class := range seam.Classes {
		sent("up_by_class."+class.String(), "B/s", func(s *sentSecond) float64 { return s.perPeer(s.sentByClass[class]) })
	}
	sent("interest_by_tier.headless", "B/s", func(s *sentSecond) float64 { return s.perPeer(s.interest[inspect.Auto]) })
	for tier := inspect.InCell; tier < inspect.Tiers; tier++ {
		sent("interest_by_tier."+tier.String(), "B/s", func(s *sentSecond) float64 { return s.perPeer(s.interest[tier]) })
	}
	for tier := inspect.InCell; tier < inspect.Tiers; tier++ {
		sent("tier_share."+tier.String(), "", func(s *sentSecond) float64 { return s.shareOf(tier) })
	}
	seen("flicker", "times", func(s *seenSecond) float64 { return float64(s.flickers) })
	seen("events_skipped", "events", func(s *seenSecond) float64 { return float64(s.eventsSkipped) })
	seen("event_age_p99_s", "s", func(s *seenSecond) float64 { return s.eventAges.quantile(0.99) })
	seen("value_age_p99_s", "s", func(s *seenSecond) float64 { return s.valueAges.quantile(0.99) })
	seen("view_at_ready_p05", "", func(s *seenSecond) float64 { return s.viewsAtReady.quantile(0.05) })
	sent("seed_up_mean", "B/s", func(s *sentSecond) float64 { return s.seed.perPeer(s.seed.sent) })
	seen("awareness_delay_mean_s", "s", func(s *seenSecond) float64 { return s.delay.value() })
	sent("response_mean_s", "s", func(s *sentSecond) float64 { return s.response.value() })
	sent("player_up_mean", "B/s", func(s *sentSecond) float64 { return s.players.perPeer(s.players.sent) })
	return columns
}
