package sim

import (
	"encoding/json"
	"math"
	"strings"
	"time"
)

// A Result is what a run was, with the scenario's own values filled in, and what it measured.
type Result struct {
	Scenario string
	IM       string
	NAT      string
	Real     bool
	Network  NetworkConfig
	// Peers leaves out the seed, the volunteers, and those who come to replace others.
	Peers                 int
	Duration, MeasureFrom time.Duration
	// These are as in the RunConfig, and so zero unless they were given.
	Upstream, Volunteers int
	Slow, Crash          float64
	// Measures are in the order of docs/simulator.md. More may be added.
	Measures []Measure
}

// A Measure is one figure of a run.
type Measure struct {
	// Key has a dot if the measure is part of a group, as up_by_class.dht is.
	Key string
	// Value is +Inf for a wait that never ended, and NaN if there was nothing to measure.
	Value float64
	// Unit is empty for a share from 0 to 1.
	Unit string
}

// Value returns the measure with that key, or NaN if there is none.
func (r Result) Value(key string) float64 {
	for _, m := range r.Measures {
		if m.Key == key {
			return m.Value
		}
	}
	return math.NaN()
}

// MarshalJSON writes one object with the run's settings and each measure under its key, a group
// as an object within it. JSON has no such numbers, so +Inf is "Infinity" and NaN is null.
func (r Result) MarshalJSON() ([]byte, error) {
	object := map[string]any{
		"scenario": r.Scenario, "im": r.IM, "nat": r.NAT, "network": "virtual", "seed": r.Network.Seed, "peers": r.Peers,
		"duration_s": r.Duration.Seconds(), "measure_from_s": r.MeasureFrom.Seconds(),
		"delay_s": r.Network.Delay.Seconds(), "jitter_s": r.Network.Jitter.Seconds(), "loss": r.Network.Loss,
	}
	for key, value := range map[string]float64{"upstream": float64(r.Upstream), "slow": r.Slow, "volunteers": float64(r.Volunteers), "crash": r.Crash} {
		if value != 0 {
			object[key] = value
		}
	}
	if r.Real {
		object["network"] = "real"
	}
	for _, m := range r.Measures {
		var value any = m.Value
		if math.IsNaN(m.Value) {
			value = nil
		} else if math.IsInf(m.Value, 1) {
			value = "Infinity"
		}
		key, part, grouped := strings.Cut(m.Key, ".")
		if grouped {
			group, begun := object[key].(map[string]any)
			if !begun {
				group = map[string]any{}
			}
			group[part], value = value, group
		}
		object[key] = value
	}
	return json.Marshal(object)
}
