package play

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
)

// crashLog is a stage on which nodes can only crash.
type crashLog struct {
	Stage
	crashed []Node
}

// A server is a node that only counts its inserts.
type server struct {
	Node
	inserts uint64
}

func (s *server) Read() measure.Reading {
	return measure.Reading{Counters: inspect.Counters{CellInserts: s.inserts}}
}

func (*crashLog) Now() time.Duration { return 0 }
func (c *crashLog) Crash(node Node)  { c.crashed = append(c.crashed, node) }

func TestACrashTakesTheServerThatWasBusiestLatelyButNeverTheSeed(t *testing.T) {
	for seed := range uint64(20) {
		stage := &crashLog{}
		script := &scenario.Script{Actors: make([]scenario.Actor, 10), Faults: []scenario.Fault{{Kind: scenario.Crash, Share: 0.3}}}
		r := newRun(stage, Config{Seed: seed, Script: script, Recorder: NewRecord(script, 0, false)})
		for _, p := range r.peers {
			p.node, r.running = &server{}, append(r.running, p)
		}
		founder, formerly, lately := r.peers[0].node, r.peers[1].node, r.peers[2].node
		formerly.(*server).inserts = 1000
		r.markInserts()
		founder.(*server).inserts, formerly.(*server).inserts, lately.(*server).inserts = 500, 1010, 20
		r.strike(script.Faults[0], r.victimsOf(0))
		if len(stage.crashed) != 3 || len(r.present()) != 7 || !slices.Contains(stage.crashed, lately) || slices.Contains(stage.crashed, founder) {
			t.Fatalf("seed %d: peers %v are left", seed, numbersOf(r.running))
		}
	}
}
