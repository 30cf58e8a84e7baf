package sim

import "github.com/throng/throng/sim/internal/scenario"

// Scenarios returns the names of the built-in scenarios.
func Scenarios() []string { return scenario.Names() }

// ScenarioText returns a built-in scenario as TOML, to start one's own from.
func ScenarioText(name string) (string, error) { return scenario.Text(name) }
