package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/throng/throng/sim"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	style string
	//go:embed replay.js
	script string
)

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"backwards": backwards}).Parse(pageText))

// backwards lets the lower parts of a stack be painted over the higher.
func backwards(curves []curve) []curve {
	curves = slices.Clone(curves)
	slices.Reverse(curves)
	return curves
}

type page struct {
	Title, Settings, Setup string
	Warnings               []string
	Standard               string
	HasRivals              bool
	Summaries              []summary
	Paper, Methods, Others []chart
	Replay                 *packedReplay
	ReplayOf               string
	ReplayHasTiers         bool
	Workers                []sim.WorkerResult
	Columns                []string
	Rows, Headlines        []row
	Style                  template.CSS
	Script                 template.JS
}

// headlines are the measures by which several variants are set side by side.
var headlines = []string{
	"awareness", "full_awareness", "surplus", "first_view_p50_s", "awareness_delay_mean_s", "error_mean", "response_mean_s",
	"player_up_mean", "player_down_mean", "machine_up_busiest",
}

// A summary answers, for one variant, whether the game works and what it costs.
type summary struct {
	Label   string
	Verdict verdict
	Cards   []card
}

type card struct{ Name, Value, Detail string }

type row struct {
	Key, Unit, Meaning string
	Cells              []cell
}

type cell struct{ Value, Spread string }

// Page writes one HTML file that needs no other. Its replay is that of the first run.
func Page(to io.Writer, results []sim.Result) error {
	first, variants := results[0], variantsOf(results)
	network := "On the virtual network"
	if first.Real {
		network = "On real sockets"
	}
	p := page{
		Title: cmp.Or(first.Title, first.Scenario), Settings: fmt.Sprintf("%s, %s: %s. %s.", first.Scenario, variants[0].seeds(), settingsOf(first), network),
		Setup: first.Setup, Standard: standard(), Warnings: warningsOf(results), Paper: drawFigures(paperFigures, variants), Methods: drawFigures(methodFigures, variants), Others: drawFigures(otherFigures, variants),
		Replay: packReplay(first.Replay), Workers: first.Workers, Style: template.CSS(style), Script: template.JS(script),
		HasRivals: slices.ContainsFunc(results, isRival), ReplayHasTiers: !isRival(first),
	}
	if p.Replay != nil && isRival(first) {
		p.Replay.CellSize = 0
	}
	if len(results) > 1 {
		p.ReplayOf = fmt.Sprintf("%s, seed %d", variants[0].label, first.Network.Seed)
	}
	if len(variants) > 1 {
		p.Settings = fmt.Sprintf("%s, %s: %s. %s.", first.Scenario, variants[0].seeds(), conditionsOf(first), network)
	}
	for _, v := range variants {
		p.Columns, p.Summaries = append(p.Columns, v.label), append(p.Summaries, summary{v.label, v.verdict(), v.cards()})
	}
	for _, m := range measuresOf(results) {
		r := row{Key: m.Key, Unit: m.Unit, Meaning: meanings[m.Key]}
		for _, v := range variants {
			s := v.spread(m.Key)
			c := cell{Value: formatValue(s.mean, m.Unit)}
			if s.least < s.most {
				c.Spread = formatValue(s.least, m.Unit) + " to " + formatValue(s.most, m.Unit)
			}
			if s.count > 0 && s.count < len(v.runs) {
				c.Spread += fmt.Sprintf(" in %d of %d seeds", s.count, len(v.runs))
			}
			r.Cells = append(r.Cells, c)
		}
		if p.Rows = append(p.Rows, r); len(variants) > 1 && slices.Contains(headlines, m.Key) {
			p.Headlines = append(p.Headlines, r)
		}
	}
	return pageTemplate.Execute(to, p)
}

func warningsOf(results []sim.Result) (warnings []string) {
	for _, r := range results {
		if r.Partial {
			warnings = append(warnings, fmt.Sprintf("The run of %d peers with seed %d was cut short after %.1f s.", r.Peers, r.Network.Seed, r.Duration.Seconds()))
		}
		if late := lateness(r); late != "" {
			warnings = append(warnings, late)
		}
		for _, w := range r.Workers {
			if w.Lost != "" {
				warnings = append(warnings, fmt.Sprintf("Worker %s was lost at %.1f s: %s. Its peers count as crashed from then on.", w.Name, w.LostAt.Seconds(), w.Lost))
			}
		}
	}
	return warnings
}

func (v variant) cards() []card {
	words := func(key, format string, factor float64) string {
		switch value := v.spread(key).mean; {
		case math.IsNaN(value):
			return "–"
		case math.IsInf(value, 1):
			return "never"
		case factor == percent:
			return fmt.Sprintf(format, math.Round(1e5*unflattering(value))/1e3)
		default:
			return fmt.Sprintf(format, factor*value)
		}
	}
	firstView := card{"A newcomer's first view", words("first_view_p50_s", "%.2f s", 1), "at the median; at the 99th percentile " + words("first_view_p99_s", "%.2f s", 1)}
	if math.IsNaN(v.spread("first_view_p50_s").mean) {
		firstView.Detail = "nobody arrived among others"
	}
	if !math.IsNaN(v.spread("first_view_slow_p50_s").mean) {
		firstView.Detail += "; slow players, who are left out of those, " + words("first_view_slow_p50_s", "%.2f s", 1)
	}
	return []card{
		{"Players see", words("awareness", "%g%%", percent), "of the " + words("visible_mean", "%.1f", 1) + " in range; " + words("surplus", "%g%%", percent) + " of what they list is stale"},
		{"Replicas are off by", words("error_mean", "%.2f units", 1), "on average, and the nearest by " + words("near_error_mean", "%.2f", 1)},
		firstView,
		{"Each player sends", words("player_up_mean", "%.1f kB/s", kilo), "and gets " + words("player_down_mean", "%.1f", kilo) + "; the busiest machine sends " + words("machine_up_busiest", "%.1f", kilo)},
	}
}
