// Method adds a naive method to the simulator, and plays it beside Throng: the seed repeats every position to everyone.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log"
	"maps"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

var echo = sim.Method{Name: "echo", Start: func(m *sim.Machine) sim.Peer {
	return &peer{machine: m, others: map[sim.Addr]facade.Vec{}}
}}

type peer struct {
	machine *sim.Machine
	steps   int
	here    facade.Vec
	others  map[sim.Addr]facade.Vec
	// At the seed: everyone who has spoken.
	players []sim.Addr
}

type news struct {
	From sim.Addr
	At   facade.Vec
	Data []byte `json:",omitempty"`
}

func (p *peer) Step(pose *facade.Pose) {
	if p.steps++; pose != nil && p.steps%5 == 0 {
		p.here = pose.Position
		p.Publish(nil)
	}
}

func (p *peer) Publish(data []byte) {
	message, _ := json.Marshal(news{p.machine.Addr(), p.here, data})
	p.machine.Send(sim.SeedAddr, message)
}

func (p *peer) Receive(from sim.Addr, message []byte) {
	if p.machine.Addr() == sim.SeedAddr {
		if !slices.Contains(p.players, from) {
			p.players = append(p.players, from)
		}
		for _, to := range p.players {
			p.machine.Send(to, message)
		}
		return
	}
	var n news
	if json.Unmarshal(message, &n) == nil && n.From != p.machine.Addr() {
		if p.others[n.From] = n.At; n.Data != nil {
			p.machine.Show(n.From, n.Data)
		}
	}
}

func (p *peer) Sees() iter.Seq2[sim.Addr, facade.Vec] {
	return func(yield func(sim.Addr, facade.Vec) bool) {
		for _, addr := range slices.Sorted(maps.Keys(p.others)) {
			if at := p.others[addr]; at.Distance(p.here) <= 1.2*p.machine.World().Range && !yield(addr, at) {
				return
			}
		}
	}
}

func main() {
	for _, method := range []sim.Method{echo, sim.Throng} {
		result, err := sim.Run(context.Background(), sim.RunConfig{Scenario: "walk", Method: method})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-7s awareness %.3f, error %.2f, the busiest machine sends %.0f B/s\n",
			result.Method, result.Value("awareness"), result.Value("error_mean"), result.Value("machine_up_busiest"))
	}
}
