package sim

import "github.com/throng/throng/sim/internal/scenario"

// Scenarios returns the names of the built-in scenarios.
func Scenarios() []string { return scenario.Names() }

// ScenarioFile returns a built-in scenario as TOML, to start one's own from.
func ScenarioFile(name string) (string, error) { return scenario.Text(name) }
