// Package report presents the simulator's results: as tables for a terminal, as CSV, and as a page with pictures.
//
// Of Throng it imports only package sim.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/throng/throng/sim"
)

// A variant is the runs of a sweep that differ only in their seed.
type variant struct {
	label string
	runs  []sim.Result
}

func isRival(r sim.Result) bool { return cmp.Or(r.Method, sim.Throng.Name) != sim.Throng.Name }

// variantsOf labels each by what sets it apart. A run that was cut short stands alone, so that it spoils no mean.
func variantsOf(results []sim.Result) (variants []variant) {
	differ := func(setting func(sim.Result) any) bool {
		return slices.ContainsFunc(results, func(r sim.Result) bool { return setting(r) != setting(results[0]) })
	}
	bySize, byTier := differ(func(r sim.Result) any { return r.Peers }), differ(func(r sim.Result) any { return r.IM })
	byMethod := slices.ContainsFunc(results, isRival)
	for _, r := range results {
		var parts []string
		if byMethod {
			parts = append(parts, r.Method)
		}
		if bySize || !byTier && !byMethod {
			parts = append(parts, fmt.Sprint(r.Peers, " peers"))
		}
		if byTier && !isRival(r) {
			parts = append(parts, r.IM)
		}
		if r.Partial {
			parts = append(parts, "cut short")
		}
		label := strings.Join(parts, ", ")
		i := slices.IndexFunc(variants, func(v variant) bool {
			// A duration may have cut two sizes down to one.
			return v.label == label && !slices.ContainsFunc(v.runs, func(other sim.Result) bool { return other.Network.Seed == r.Network.Seed })
		})
		if i < 0 {
			i, variants = len(variants), append(variants, variant{label: label})
		}
		variants[i].runs = append(variants[i].runs, r)
	}
	return variants
}

// A spread is one measure over seeds. It leaves out the runs that had nothing to measure.
type spread struct {
	mean, deviation, least, most float64
	count                        int
}

func spreadOf(values []float64) spread {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(values) == 0 {
		return spread{math.NaN(), math.NaN(), math.NaN(), math.NaN(), 0}
	}
	s, count := spread{least: slices.Min(values), most: slices.Max(values), count: len(values)}, float64(len(values))
	var sum, squares float64
	for _, value := range values {
		sum += value
	}
	s.mean = sum / count
	for _, value := range values {
		squares += (value - s.mean) * (value - s.mean)
	}
	s.deviation = math.Sqrt(squares / (count - 1))
	return s
}

func (v variant) spread(key string) spread {
	values := make([]float64, len(v.runs))
	for i, r := range v.runs {
		values[i] = r.Value(key)
	}
	return spreadOf(values)
}

// measuresOf returns every measure that any run has, in their order.
func measuresOf(results []sim.Result) (all []sim.Measure) {
	for _, r := range results {
		for _, m := range r.Measures {
			if !slices.ContainsFunc(all, func(known sim.Measure) bool { return known.Key == m.Key }) {
				all = append(all, m)
			}
		}
	}
	return all
}
