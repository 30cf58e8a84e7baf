package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/sim"
)

const (
	// shareDecimals tell an awareness of 0.999 from one that is just short of it.
	shareDecimals = 5
	// amountDecimals are millimetres and milliseconds.
	amountDecimals = 3
	valueWidth     = 11
)

// Table takes runs that differ only in their network, and has a column for each. Names in it are not escaped.
func Table(results ...sim.Result) string {
	first, networks := results[0], make([]string, len(results))
	for i, r := range results {
		if networks[i] = networkOf(r); i > 0 && r.Partial {
			networks[i] += ", cut short"
		}
	}
	heading := fmt.Sprintf("%s, seed %d: %s", first.Scenario, first.Network.Seed, settingsOf(first))
	return grid(heading, "network", networks, measuresOf(results), valuesOf(results)) + workerTable(first.Workers) + lateness(results[len(results)-1])
}

// Sweep has a column for each size, method and tier. With several seeds those are means, and a table of each one's spread follows.
func Sweep(results []sim.Result) string {
	variants := variantsOf(results)
	if len(variants) == len(results) {
		return sideBySide(variants[0].seeds(), variants, results)
	}
	var tables []string
	if len(variants) > 1 {
		tables = append(tables, sideBySide("means of "+variants[0].seeds(), variants, results))
	}
	for _, v := range variants {
		heading := fmt.Sprintf("%s, %s: %s", v.runs[0].Scenario, v.seeds(), settingsOf(v.runs[0]))
		tables = append(tables, grid(heading, networkOf(v.runs[0]), []string{"mean", "deviation", "least", "most", "seeds"}, measuresOf(v.runs), func(m sim.Measure) []string {
			s := v.spread(m.Key)
			return []string{formatValue(s.mean, m.Unit), formatValue(s.deviation, m.Unit), formatValue(s.least, m.Unit), formatValue(s.most, m.Unit), strconv.Itoa(s.count)}
		}))
	}
	return strings.Join(tables, "\n")
}

func sideBySide(seeds string, variants []variant, results []sim.Result) string {
	var labels []string
	for _, v := range variants {
		labels = append(labels, v.label)
	}
	heading := fmt.Sprintf("%s, %s: %s", results[0].Scenario, seeds, conditionsOf(results[0]))
	return grid(heading, networkOf(results[0]), labels, measuresOf(results), func(m sim.Measure) (cells []string) {
		for _, v := range variants {
			cells = append(cells, formatValue(v.spread(m.Key).mean, m.Unit))
		}
		return cells
	})
}

func valuesOf(results []sim.Result) func(sim.Measure) []string {
	return func(m sim.Measure) (cells []string) {
		for _, r := range results {
			cells = append(cells, formatValue(r.Value(m.Key), m.Unit))
		}
		return cells
	}
}

func (v variant) seeds() string {
	if len(v.runs) == 1 {
		return fmt.Sprint("seed ", v.runs[0].Network.Seed)
	}
	return fmt.Sprintf("seeds %d to %d", v.runs[0].Network.Seed, v.runs[len(v.runs)-1].Network.Seed)
}

func grid(heading, corner string, columns []string, measures []sim.Measure, cells func(sim.Measure) []string) string {
	keyWidth := 0
	for _, m := range measures {
		keyWidth = max(keyWidth, len(m.Key))
	}
	lines := []string{heading}
	row := func(key, unit string, cells []string) {
		line := fmt.Sprintf("  %-*s", keyWidth, key)
		for i, cell := range cells {
			line += fmt.Sprintf(" %*s", max(valueWidth, len(columns[i])+1), cell)
		}
		lines = append(lines, strings.TrimRight(line+"  "+unit, " "))
	}
	row(corner, "", columns)
	for _, m := range measures {
		row(m.Key, m.Unit, cells(m))
	}
	return strings.Join(lines, "\n") + "\n"
}

func workerTable(workers []sim.WorkerResult) (text string) {
	for _, w := range workers {
		text += fmt.Sprintf("worker %q: %d peers, %.2f of %d cores, %d steps skipped, clock %+.3f s ± %v%s\n",
			w.Name, w.Peers, w.CPU, w.Cores, w.StepsSkipped, w.ClockOffset.Seconds(), w.ClockError.Round(time.Microsecond), lossOf(w))
	}
	return text
}

// lateness is empty unless a real run has skipped more than a step a second.
func lateness(r sim.Result) string {
	if skipped := r.Value("steps_skipped"); skipped > r.Duration.Seconds() {
		return fmt.Sprintf("The run with seed %d was too late for %.0f steps, so it has measured its machines as much as the engine.\n", r.Network.Seed, skipped)
	}
	return ""
}

func lossOf(w sim.WorkerResult) string {
	if w.Lost == "" {
		return ""
	}
	return fmt.Sprintf("; lost at %.1f s: %q", w.LostAt.Seconds(), w.Lost)
}

func settingsOf(r sim.Result) string {
	text := fmt.Sprintf("%d peers for %.6g s", r.Peers, r.Duration.Seconds())
	if r.Partial {
		text += " (cut short)"
	}
	if isRival(r) {
		text += ", by " + r.Method
	}
	if r.IM != "" && r.IM != "auto" {
		text += ", all in " + r.IM
	}
	if r.MeasureFrom > 0 {
		text += fmt.Sprintf(", measured from %g s", r.MeasureFrom.Seconds())
	}
	return text + "; " + conditionsOf(r)
}

func conditionsOf(r sim.Result) string {
	text := fmt.Sprintf("delay %v ± %v, loss %.4g%%", r.Network.Delay, r.Network.Jitter, 100*r.Network.Loss)
	if cmp.Or(r.NAT, sim.Public.String()) != sim.Public.String() {
		text += ", NAT " + r.NAT
	}
	if r.Upstream > 0 {
		text += fmt.Sprintf(", %d B/s up", r.Upstream)
	}
	if r.Slow > 0 {
		text += fmt.Sprintf(", %.4g%% slow", 100*r.Slow)
	}
	if r.Volunteers > 0 {
		text += fmt.Sprintf(", volunteers: %d", r.Volunteers)
	}
	if r.Crash > 0 {
		text += fmt.Sprintf(", %.4g%% crash", 100*r.Crash)
	}
	return text
}

func networkOf(result sim.Result) string {
	if result.Real {
		return "real"
	}
	return "virtual"
}

// unflattering rounds a share to shareDecimals, away from 0 and 1, so that a near miss does not pass for perfect.
func unflattering(share float64) float64 {
	const scale, noise = 1e5, 1e-6
	if share > 0.5 {
		return math.Floor(share*scale+noise) / scale
	}
	return math.Abs(math.Ceil(share*scale-noise)) / scale
}

func formatValue(value float64, unit string) string {
	decimals := amountDecimals
	switch {
	case math.IsNaN(value):
		return "-"
	case math.IsInf(value, 1):
		return "never"
	case unit == "":
		decimals, value = shareDecimals, unflattering(value)
	case value == math.Trunc(value) || unit == "B/s":
		decimals = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
