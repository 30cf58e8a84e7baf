package sim

import (
	"runtime"
	"testing"
	"time"

	"github.com/throng/throng/sim/internal/play"
)

// Enough peers that a window has work for several cores, with relays, tunnels, bundles and a crash.
var eventful = RunConfig{Scenario: "crowd", Seed: 5, Peers: 40, NAT: "home", Neighbours: 16, JoinEvery: 100 * time.Millisecond, Duration: 26 * time.Second, Crash: 0.1}

func TestRunIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := jsonOf(t, mustRun(t, eventful))
	runtime.GOMAXPROCS(5)
	if shared := jsonOf(t, mustRun(t, eventful)); shared != alone {
		t.Errorf("one core and five differ:\n%s\n%s", alone, shared)
	}
}

func TestRunIsTheSameWithTrueCiphersAndInStrictOrder(t *testing.T) {
	p, err := eventful.prepare()
	if err != nil {
		t.Fatal(err)
	}
	var effort play.Effort
	plain := &virtualStage{network: newNetwork(p.path, p.tuning), nats: true}
	config := play.Config{Script: p.script, Seed: eventful.Seed, MeasureFrom: p.MeasureFrom, Loss: p.path.Loss, Recorder: p.record, Effort: &effort}
	if err := play.Run(t.Context(), plain, config); err != nil {
		t.Fatal(err)
	}
	if slow, quick := jsonOf(t, p.result(true, effort)), jsonOf(t, mustRun(t, eventful)); slow != quick {
		t.Errorf("the short cuts change the result:\n%s\n%s", slow, quick)
	}
}
