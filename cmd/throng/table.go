package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/throng/throng/sim"
)

const (
	// shareDecimals tell an awareness of 0.999 from one that is just short of it.
	shareDecimals = 5
	// amountDecimals are millimetres and milliseconds.
	amountDecimals = 3
	valueWidth     = 11
)

// printResults takes runs that differ only in their network. A table has a column for each.
func printResults(out io.Writer, asJSON bool, results ...sim.Result) error {
	if !asJSON {
		_, err := io.WriteString(out, table(results))
		return err
	}
	for _, result := range results {
		if err := json.NewEncoder(out).Encode(result); err != nil {
			return err
		}
	}
	return nil
}

func table(results []sim.Result) string {
	var out strings.Builder
	first := results[0]
	fmt.Fprintf(&out, "%s, seed %d: %d peers for %g s", first.Scenario, first.Network.Seed, first.Peers, first.Duration.Seconds())
	if first.MeasureFrom > 0 {
		fmt.Fprintf(&out, ", measured from %g s", first.MeasureFrom.Seconds())
	}
	fmt.Fprintf(&out, "; delay %v ± %v, loss %.4g%%", first.Network.Delay, first.Network.Jitter, 100*first.Network.Loss)
	if first.NAT != "" && first.NAT != sim.Public.String() {
		fmt.Fprintf(&out, ", NAT %s", first.NAT)
	}
	out.WriteString(variationsOf(first) + "\n")

	keyWidth := 0
	for _, m := range first.Measures {
		keyWidth = max(keyWidth, len(m.Key))
	}
	row := func(key, unit string, cell func(sim.Result) string) {
		line := fmt.Sprintf("  %-*s", keyWidth, key)
		for _, result := range results {
			line += fmt.Sprintf(" %*s", valueWidth, cell(result))
		}
		out.WriteString(strings.TrimRight(line+"  "+unit, " ") + "\n")
	}
	row("network", "", networkOf)
	for _, m := range first.Measures {
		row(m.Key, m.Unit, func(result sim.Result) string { return formatValue(result.Value(m.Key), m.Unit) })
	}
	return out.String()
}

func variationsOf(result sim.Result) (text string) {
	if result.Upstream > 0 {
		text += fmt.Sprintf(", %d B/s up", result.Upstream)
	}
	if result.Slow > 0 {
		text += fmt.Sprintf(", %.4g%% slow", 100*result.Slow)
	}
	if result.Volunteers > 0 {
		text += fmt.Sprintf(", volunteers: %d", result.Volunteers)
	}
	if result.Crash > 0 {
		text += fmt.Sprintf(", %.4g%% crash", 100*result.Crash)
	}
	return text
}

func networkOf(result sim.Result) string {
	if result.Real {
		return "real"
	}
	return "virtual"
}

func formatValue(value float64, unit string) string {
	decimals := amountDecimals
	switch {
	case math.IsNaN(value):
		return "-"
	case math.IsInf(value, 1):
		return "never"
	case unit == "":
		decimals = shareDecimals
	case value == math.Trunc(value) || unit == "B/s":
		decimals = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
