// Package rivals has the methods that the papers compare with. They know the simulator only by [sim.Method], and of Throng
// import only sim, facade and containers from internal.
//
// None is its authors' code, and docs/rivals.md says what is reconstructed. Where a description leaves a choice, the method gets
// what serves it best: all have dead reckoning with the scenario's tolerance, and clocks that agree.
package rivals

import (
	"fmt"
	"slices"
	"strings"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// All returns Throng and its rivals.
func All() []sim.Method {
	return []sim.Method{sim.Throng, VON(), Kawahara(10), Kawahara(20), COVER(), Server(true), InterestServer(), Hybrid(true), Server(false), Hybrid(false)}
}

// Named returns one of All.
func Named(name string) (sim.Method, error) {
	all := All()
	if i := slices.IndexFunc(all, func(m sim.Method) bool { return m.Name == name }); i >= 0 {
		return all[i], nil
	}
	return sim.Method{}, fmt.Errorf("%w method %.40q: choose from %s", facade.ErrInvalid, name, Names())
}

// Names lists those of All, for a person to read.
func Names() string {
	var names []string
	for _, m := range All() {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}

// withSeed starts one kind of peer on the seed, and another on the players' machines.
func withSeed(seed, player func(*sim.Machine) sim.Peer) func(*sim.Machine) sim.Peer {
	return func(m *sim.Machine) sim.Peer {
		if m.Addr() == sim.SeedAddr {
			return seed(m)
		}
		return player(m)
	}
}

func withReckoning(name string, reckons bool) string {
	if reckons {
		return name
	}
	return name + "-no-reckoning"
}
