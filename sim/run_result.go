package sim

import (
	"encoding/json"
	"math"
	"strings"
	"time"
)

// A Result is what a run was, and what it measured.
type Result struct {
	Scenario, Title string
	// Method is its Name.
	Method string
	// Setup describes the scenario in words, which may change between releases.
	Setup    string
	Interest float64
	IM       string
	// NAT is "mix" for the shares of a scenario file.
	NAT     string
	Real    bool
	Network NetworkConfig
	// Peers leaves out the seed, the volunteers, and those who come to replace others.
	Peers                 int
	Duration, MeasureFrom time.Duration
	// Partial says that the run was cut short, after Duration.
	Partial bool
	// These are as in the RunConfig, and so zero unless they were given.
	Upstream, SeedUpstream, Volunteers, Neighbours int
	Slow, Crash                                    float64
	// Measures come in a fixed order, and [Measure] defines each. More may be added.
	Measures []Measure
	// Series has some of them for each second from MeasureFrom on.
	Series []Series
	// Incidents are the scenario's faults, without the steady coming and going of players.
	Incidents []Incident
	// Replay is nil unless the RunConfig asked for it.
	Replay *Replay
	// Workers is empty unless a loader has spread the run.
	Workers []WorkerResult
}

// A Series is one measure over time. A value is NaN for a second in which there was nothing to measure, and +Inf for a wait that never ended.
type Series struct {
	Key, Unit string
	Values    []float64
}

// An Incident is something that a scenario does to its world.
type Incident struct {
	At time.Duration
	// Kind is leave, crash, partition, heal, loss, calm or kill_seed.
	Kind string
}

// A Replay is the world from above, at up to 600 instants.
type Replay struct {
	Interest, CellSize float64
	// Names has each player's id in its trace, or else its number.
	Names  []string
	Frames []ReplayFrame
}

// A ReplayFrame is one instant of a Replay.
type ReplayFrame struct {
	At      time.Duration
	Figures []ReplayFigure
}

// A ReplayFigure is an entity where it truly is.
type ReplayFigure struct {
	// Player is an index of Replay.Names.
	Player int
	X, Y   float64
	// Tier is as in [Inspection].
	Tier string
	// Missing counts the visible entities that its node does not list.
	Missing int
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
// as an object within it. It leaves out Series, Incidents and Replay. JSON has no such numbers, so +Inf is "Infinity" and NaN is null.
func (r Result) MarshalJSON() ([]byte, error) {
	object := map[string]any{
		"scenario": r.Scenario, "method": r.Method, "setup": r.Setup, "interest": r.Interest, "im": r.IM, "nat": r.NAT, "network": "virtual", "seed": r.Network.Seed, "peers": r.Peers,
		"duration_s": r.Duration.Seconds(), "measure_from_s": r.MeasureFrom.Seconds(),
		"delay_s": r.Network.Delay.Seconds(), "jitter_s": r.Network.Jitter.Seconds(), "loss": r.Network.Loss,
	}
	for key, value := range map[string]float64{
		"upstream": float64(r.Upstream), "seed_upstream": float64(r.SeedUpstream), "slow": r.Slow, "volunteers": float64(r.Volunteers), "crash": r.Crash,
		"neighbours": float64(r.Neighbours),
	} {
		if value != 0 {
			object[key] = value
		}
	}
	if r.Title != "" {
		object["title"] = r.Title
	}
	if r.Partial {
		object["partial"] = true
	}
	if len(r.Workers) > 0 {
		object["workers"] = r.Workers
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
