package report

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/throng/throng/sim"
)

// CSV writes a row for each second of each run. An empty cell had nothing to measure.
func CSV(to io.Writer, results []sim.Result) error {
	out, header := csv.NewWriter(to), []string{"scenario", "title", "peers", "im", "seed", "network", "partial", "t"}
	for _, series := range results[0].Series {
		header = append(header, series.Key)
	}
	_ = out.Write(append(header, "method")) // Error reports it.
	for _, r := range results {
		for second := range r.Series[0].Values {
			row := []string{
				inert(r.Scenario), inert(r.Title), strconv.Itoa(r.Peers), r.IM, strconv.FormatUint(r.Network.Seed, 10),
				networkOf(r), strconv.FormatBool(r.Partial),
				strconv.FormatFloat(r.MeasureFrom.Seconds()+float64(second), 'f', -1, 64),
			}
			for _, series := range r.Series {
				cell := ""
				if hasSeries(r, series.Key) {
					cell = cellOf(series.Values[second])
				}
				row = append(row, cell)
			}
			_ = out.Write(append(row, inert(r.Method)))
		}
	}
	out.Flush()
	return out.Error()
}

func cellOf(value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	if math.IsInf(value, 1) {
		return "Infinity"
	}
	return strconv.FormatFloat(value, 'f', -1, 32)
}

// inert keeps a spreadsheet from taking text for a formula, also where it splits at semicolons, and a terminal from obeying it.
func inert(text string) string {
	var out strings.Builder
	starts := true
	for _, r := range text {
		if !unicode.IsGraphic(r) {
			r = ' '
		}
		if starts && strings.ContainsRune("=+-@", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		starts = r == ';' || starts && (r == ' ' || r == '"')
	}
	return out.String()
}
