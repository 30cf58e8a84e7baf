package report

import (
	"math"
	"slices"
	"strings"

	"github.com/throng/throng/sim"
)

const percent, kilo = 100, 0.001

// A figure is a plot of the series with a key. If the key ends in a dot, that is a group, which only Throng has: one variant
// shows its parts, and several show their sums.
type figure struct {
	key string
	plot
}

// The figures of the paper on Badumna.
var paperFigures = []figure{
	{"interest_by_tier.", plot{title: "Interest traffic by tier", note: "What a peer sends to find out who is near, its work for others included.", unit: "B/s", factor: 1}},
	{"missing_peak", plot{title: "Missing entities", note: "In range and not listed, summed over all players, at the worst sample.", unit: "pairs", factor: 1, peaks: true}},
	{"error_mean", plot{title: "Distance error", note: "From where a replica is drawn to where its entity truly is.", unit: "units", factor: 1}},
}

// Figures 6 and 7 of Rueda et al., and what each method costs.
var methodFigures = []figure{
	{"response_mean_s", plot{title: "Response time", note: "From sending an update until its acknowledgement.", unit: "ms", factor: 1000}},
	{"awareness_delay_mean_s", plot{title: "Awareness delay", note: "From coming into range until being listed, or parting unlisted.", unit: "ms", factor: 1000}},
	{"player_up_mean", plot{title: "Upstream of each player", note: "Without the seed's, which a server is.", unit: "kB/s", factor: kilo}},
}

var otherFigures = []figure{
	{"up_by_class.", plot{title: "Upstream of each peer", note: "At the IP level, with handshakes and acknowledgements.", unit: "kB/s", factor: kilo}},
	{"awareness", plot{title: "Awareness", note: "The share of those in range that are listed.", unit: "%", factor: percent, top: percent}},
	{"flicker", plot{title: "Flicker", note: "Replicas that vanish while well within range.", unit: "1/s", factor: 1}},
	{"seed_up_mean", plot{title: "Upstream of the seed", unit: "kB/s", factor: kilo}},
	{"tier_share.", plot{title: "Tiers", note: "How the entities find their neighbours.", unit: "%", factor: percent, top: percent}},
	{"entities", plot{title: "Players in the world", unit: "entities", factor: 1}},
	{"visible_mean", plot{title: "Entities in range of each", unit: "entities", factor: 1}},
	{"links_mean", plot{title: "Open links of each peer", unit: "links", factor: 1}},
}

// The tiers keep their colours, which the replay uses too.
var partColours = map[string]int{"cell": 0, "bounded": 1, "gossip": 2, "headless": 6, "updates": 0, "forwarding": 3, "interest": 1, "dht": 4, "links": 6, "chat": 5}

// hasSeries is false for a group and its parts in another method's result, where they are zeros that would flatter it.
func hasSeries(r sim.Result, key string) bool { return !isRival(r) || !strings.Contains(key, ".") }

func drawFigures(figures []figure, variants []variant) (charts []chart) {
	first := variants[0].runs[0]
	for _, f := range figures {
		var curves []curve
		var shown variant
		for i, v := range variants {
			if hasSeries(v.runs[0], f.key) {
				shown, curves = v, append(curves, curve{Label: v.label, Colour: i % colours, values: v.series(f.key)})
			}
		}
		if len(curves) < len(variants) {
			f.note = "Throng alone. " + f.note
		}
		group := strings.HasSuffix(f.key, ".")
		if f.stacked = group && len(curves) == 1; f.stacked {
			curves = partsOf(shown, f.key)
		} else if len(curves) == 0 || group && f.top != 0 {
			continue // There is nothing to show, or only shares that add up to the same for all.
		}
		charts = append(charts, f.draw(first.MeasureFrom.Seconds(), curves, first.Incidents))
	}
	return charts
}

// partsOf leaves out those that are zero throughout.
func partsOf(v variant, group string) (curves []curve) {
	for _, series := range v.runs[0].Series {
		part, inGroup := strings.CutPrefix(series.Key, group)
		if values := v.series(series.Key); inGroup && slices.ContainsFunc(values, func(value float64) bool { return value > 0 }) {
			curves = append(curves, curve{Label: strings.Replace(part, "headless", "no entity", 1), Colour: partColours[part], values: values})
		}
	}
	return curves
}

// series returns the mean over the seeds, and for a group that of its sum.
func (v variant) series(key string) []float64 {
	means := make([]float64, len(v.runs[0].Series[0].Values))
	for second := range means {
		sums := make([]float64, len(v.runs))
		for i, r := range v.runs {
			sums[i] = sumAt(r.Series, key, second)
		}
		means[second] = spreadOf(sums).mean
	}
	return means
}

func sumAt(all []sim.Series, key string, second int) (sum float64) {
	for _, series := range all {
		if second >= len(series.Values) {
			return math.NaN()
		}
		if series.Key == key || strings.HasSuffix(key, ".") && strings.HasPrefix(series.Key, key) {
			sum += series.Values[second]
		}
	}
	return sum
}
