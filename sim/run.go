package sim

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/sim/internal/loopback"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// The default network is a fair home connection to someone on the same continent.
const (
	defaultDelay  = 50 * time.Millisecond
	defaultJitter = 10 * time.Millisecond
	defaultLoss   = 0.01
	// maxRunDelay is a satellite link and more. Beyond it, handshakes time out and no world forms.
	maxRunDelay = time.Second
)

// RunConfig chooses a scenario and varies it. A zero value stands for the scenario's own, and a
// field that does not apply to the scenario must be zero. docs/simulator.md has the scenarios.
type RunConfig struct {
	// Scenario is walk, badumna, badumna-dense, rueda, crowd, churn or trace.
	Scenario string
	// Seed decides the movement, the faults and the samples, and all else on the virtual network.
	Seed uint64
	// Real runs real nodes on loopback sockets, in real time.
	Real bool
	// Delay, Jitter and Loss are as in NetworkConfig. Nil is 50 ms, 10 ms and 0.01 on the virtual
	// network, and none on the real one, unless the scenario has a loss of its own.
	Delay, Jitter *time.Duration
	Loss          *float64

	// IM forces a tier of interest management: cell, bounded or gossip. Empty or auto: each node picks.
	IM string

	// NAT puts the players behind routers, on the virtual network only: public (the default), home for
	// a mix of kinds, or one kind for all, by its [NAT.String]. With any but public, the world's seed is
	// the only one that players are given. It is always public itself.
	NAT string

	// Upstream is each player's Config.Upstream, in bytes a second, and the rate of its link on the virtual
	// network. Zero: 125,000, which the seed always has.
	Upstream int
	// Slow is the share of the players that have 16,000 instead. They are measured apart, with 10 s of grace.
	Slow float64
	// Volunteers are public peers with no entity and 100 Mbit/s each way, which join before the players.
	Volunteers int
	// Crash is the share of the players that crash at once: 20 s after the last arrival, or in churn at 90 s.
	// It does not apply to rueda and trace.
	Crash float64

	Peers    int
	Duration time.Duration
	// MeasureFrom leaves the start of the run unmeasured.
	MeasureFrom time.Duration
	// JoinEvery is the time between arrivals in walk, badumna, badumna-dense and crowd.
	JoinEvery time.Duration
	// Start (uniform, skewed or clustered) and Move (ccp, hpa or hpn) vary rueda.
	Start, Move string
	// TraceFile and Interest, in metres, are required by trace.
	TraceFile string
	Interest  float64

	// Progress is given a line every few seconds. Nil: silent.
	Progress io.Writer
}

// Run plays a scenario and measures it. On the virtual network, the same config gives the same
// result. An error wraps [facade.ErrInvalid] if config is at fault.
func Run(ctx context.Context, config RunConfig) (Result, error) {
	tier, err := config.tier()
	if err != nil {
		return Result{}, err
	}
	tuning := harness.Tuning{Tier: tier}
	script, err := scenario.Build(config.Scenario, scenario.Options{
		Seed: config.Seed, Peers: config.Peers, Duration: config.Duration, JoinEvery: config.JoinEvery,
		Start: config.Start, Move: config.Move, TraceFile: config.TraceFile, Interest: config.Interest,
		Upstream: config.Upstream, Slow: config.Slow, Volunteers: config.Volunteers, Crash: config.Crash,
	})
	if err != nil {
		return Result{}, err
	}
	if config.MeasureFrom < 0 || config.MeasureFrom >= script.Duration {
		return Result{}, fmt.Errorf("%w start of measuring %v: give a time from 0 to before the run's end at %v",
			facade.ErrInvalid, config.MeasureFrom, script.Duration)
	}
	network, err := config.network(script)
	if err != nil {
		return Result{}, err
	}

	nats, err := config.natDealer(script.Peers)
	if err != nil {
		return Result{}, err
	}

	var stage play.Stage
	if config.Real {
		lag := facade.Lag{Delay: network.Delay, Jitter: network.Jitter, Loss: network.Loss}
		stage = loopback.New(loopback.Config{Lag: lag, Tuning: tuning, Faults: len(script.Faults) > 0})
	} else {
		stage = &virtualStage{network: newNetwork(network, tuning), nats: nats}
	}
	measures, err := play.Run(ctx, stage, play.Config{
		Script: script, Seed: config.Seed, MeasureFrom: config.MeasureFrom, Progress: config.Progress,
	})
	if err != nil {
		return Result{}, err
	}

	result := Result{
		Scenario: config.Scenario, IM: tier.String(), NAT: cmp.Or(config.NAT, Public.String()), Real: config.Real, Network: network,
		Peers: script.Peers, Duration: script.Duration, MeasureFrom: config.MeasureFrom,
		Upstream: config.Upstream, Slow: config.Slow, Volunteers: config.Volunteers, Crash: config.Crash,
	}
	for _, m := range measures {
		result.Measures = append(result.Measures, Measure(m))
	}
	return result, nil
}

func (c RunConfig) tier() (inspect.Tier, error) {
	for tier := range inspect.Tiers {
		if cmp.Or(c.IM, inspect.Auto.String()) == tier.String() {
			return tier, nil
		}
	}
	return 0, fmt.Errorf("%w interest management %q: give auto, cell, bounded or gossip", facade.ErrInvalid, c.IM)
}

// network holds both networks to the same range, so that any run can be repeated on the other.
func (c RunConfig) network(script *scenario.Script) (NetworkConfig, error) {
	network := NetworkConfig{Seed: c.Seed}
	if !c.Real {
		network.Delay, network.Jitter, network.Loss = defaultDelay, defaultJitter, defaultLoss
	}
	if script.Loss > 0 {
		network.Loss = script.Loss
	}
	if c.Delay != nil {
		network.Delay, network.Jitter = *c.Delay, min(network.Jitter, *c.Delay)
	}
	if c.Jitter != nil {
		network.Jitter = *c.Jitter
	}
	if c.Loss != nil {
		network.Loss = *c.Loss
	}
	switch {
	case network.Delay < 0 || network.Delay > maxRunDelay:
		return network, fmt.Errorf("%w delay %v: give one from 0 to %v", facade.ErrInvalid, network.Delay, maxRunDelay)
	case network.Jitter < 0 || network.Jitter > network.Delay:
		return network, fmt.Errorf("%w jitter %v: give one from 0 to the delay, which is %v", facade.ErrInvalid, network.Jitter, network.Delay)
	case network.Loss >= 0 && network.Loss <= 1:
		return network, nil
	}
	return network, fmt.Errorf("%w loss %g: give a share from 0 to 1, such as 0.05 for 5%%", facade.ErrInvalid, network.Loss)
}
