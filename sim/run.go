package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/realstage"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/trace"
	"github.com/throng/throng/sim/internal/virtual"
)

// The default network is a fair home connection to someone on the same continent.
const (
	defaultDelay  = 50 * time.Millisecond
	defaultJitter = 10 * time.Millisecond
	defaultLoss   = 0.01
)

// RunConfig chooses a scenario and varies it. A zero value stands for the scenario's own, and a
// field that does not apply to the scenario must be zero. docs/scenarios.md has the scenarios.
type RunConfig struct {
	// Scenario is one of [Scenarios], the path of a scenario file, or "trace".
	Scenario string
	// Seed decides the movement, the faults and the samples, and all else on the virtual network.
	Seed uint64
	// Real runs real nodes on loopback sockets, in real time.
	Real bool
	// Delay, Jitter and Loss are as in NetworkConfig. Nil is 50 ms, 10 ms and 0.01 on the virtual
	// network, and none on the real one, unless the scenario has its own.
	Delay, Jitter *time.Duration
	Loss          *float64

	// Method keeps the players in step. Zero: Throng. Any other needs the virtual network, and ignores IM, Neighbours and Volunteers.
	Method Method
	// IM forces a tier of interest management: cell, bounded or gossip. Empty or auto: each node picks.
	IM string
	// Neighbours caps those that an entity is sent to directly. With more, it is forwarded. Zero: what the upstream allows.
	Neighbours int

	// NAT puts the players behind routers, on the virtual network only: public, home for
	// a mix of kinds, or one kind for all, by its [NAT.String]. With any but public, the world's seed is
	// the only one that players are given. It is always public itself.
	NAT string

	// Upstream is each player's Config.Upstream, in bytes a second, and the rate of its link on the virtual
	// network. Zero: 125,000.
	Upstream int
	// SeedUpstream is the same for the world's seed, which can take in at least as much.
	SeedUpstream int
	// Slow is the share of the players that have 16,000 instead. They are measured apart, with 10 s of grace.
	Slow float64
	// Volunteers are public peers with no entity and 100 Mbit/s each way, which join before the players.
	Volunteers int
	// Crash is the share of the players that crash at once: in place of the scenario's first crash, or else 20 s after
	// the last arrival.
	Crash float64

	Peers    int
	Duration time.Duration
	// MeasureFrom leaves the start of the run unmeasured. MeasureAll has its zero mean zero, and not the scenario's own.
	MeasureFrom time.Duration
	MeasureAll  bool
	// JoinEvery is the time between arrivals, unless the players join beforehand.
	JoinEvery time.Duration
	// Start is uniform, skewed or clustered. Move is ccp, hpa or hpn, for a scenario that has one of those.
	Start, Move string
	// Interest is how far each entity sees. A trace requires it.
	Interest float64
	// TraceFile is required by the scenario "trace", and Trace says how to read it.
	TraceFile string
	Trace     TraceFormat

	// Replay fills in Result.Replay.
	Replay bool
	// OnProgress is called a few times a second. It may be nil.
	OnProgress func(Progress)
}

// A TraceFormat says how to read a trace that does not have the columns t, id, x and y, in seconds and metres.
type TraceFormat struct {
	// Columns gives other names, as in "t=frame,x=east", or for a file with no header numbers from 1 for all. "z=" leaves
	// that column unread.
	Columns string
	// TimeScale is the seconds in one unit of t, and SpaceScale the metres in one of x, y and z. Zero: 1.
	TimeScale, SpaceScale float64
	// MaxGap is the longest time between an id's samples that it is taken to have been there. Zero: any.
	MaxGap time.Duration
}

// Progress is how far a run has come.
type Progress struct {
	// Now is negative while peers join beforehand, and may pass Duration while open waits end.
	Now, Duration time.Duration
	// Done is a rough share of the work, from 0 to 1.
	Done float64
}

// Run plays a scenario and measures it. On the virtual network, the same config gives the same
// result. An error wraps [facade.ErrInvalid] if config is at fault. If the run ends early, as with ctx, the result is Partial. It
// has what was measured until then, and no Measures if that is nothing.
func Run(ctx context.Context, config RunConfig) (Result, error) {
	p, err := config.prepare()
	if err != nil {
		return Result{}, err
	}
	var stage play.Stage
	switch {
	case config.Method.Start != nil:
		stage = newMethodStage(p)
	case config.Real:
		cuts := slices.ContainsFunc(p.script.Faults, func(f scenario.Fault) bool { return f.Kind == scenario.Cut })
		stage = realstage.New(realstage.Config{Lag: p.lag(), Tuning: p.tuning, Faults: len(p.script.Faults) > 0, Cuts: cuts})
	default:
		stage = newVirtualStage(p)
	}
	var effort play.Effort
	err = play.Run(ctx, stage, play.Config{
		Script: p.script, Seed: config.Seed, MeasureFrom: p.MeasureFrom, Loss: p.path.Loss,
		Recorder: p.record, Effort: &effort, OnProgress: p.progress(),
	})
	return p.result(err == nil, effort), err
}

// Check returns the error that Run would for a config that is at fault, and plays nothing.
func (c RunConfig) Check() error {
	_, err := c.prepare()
	return err
}

// prepared is a RunConfig that has been checked and laid out.
type prepared struct {
	RunConfig
	script *scenario.Script
	tuning harness.Tuning
	path   NetworkConfig
	nats   *natDealer
	record *play.Record
}

func (c RunConfig) prepare() (p *prepared, err error) {
	p = &prepared{RunConfig: c}
	if p.tuning.Tier, err = c.tier(); err != nil {
		return nil, err
	}
	if p.tuning.Neighbours = c.Neighbours; c.Neighbours < 0 || c.Neighbours > limits.Links {
		return nil, fmt.Errorf("%w cap of %d neighbours: give a number from 1 to %d", facade.ErrInvalid, c.Neighbours, limits.Links)
	}
	p.script, err = scenario.Build(c.Scenario, scenario.Options{
		Seed: c.Seed, Peers: c.Peers, Duration: c.Duration, JoinEvery: c.JoinEvery, Start: c.Start, Move: c.Move,
		Interest: c.Interest, TraceFile: c.TraceFile, Trace: trace.Options(c.Trace),
		Upstream: c.Upstream, SeedUpstream: c.SeedUpstream, Slow: c.Slow, Volunteers: c.Volunteers, Crash: c.Crash, NATs: c.NAT != "",
	})
	if err != nil {
		return nil, err
	}
	if err := p.suitMethod(); err != nil {
		return nil, err
	}
	if !c.MeasureAll {
		p.MeasureFrom = cmp.Or(c.MeasureFrom, p.script.MeasureFrom)
	}
	if p.MeasureFrom < 0 || p.MeasureFrom >= p.script.Duration {
		return nil, fmt.Errorf("%w start of measuring %v: the run ends at %v; give a longer --duration, or an earlier --measure-from", facade.ErrInvalid, p.MeasureFrom, p.script.Duration)
	}
	if c.Real && slices.ContainsFunc(p.script.Actors, func(a scenario.Actor) bool { return a.Undeclared }) {
		return nil, fmt.Errorf("%w undeclared bandwidth on the real network: only the virtual one has narrow links; leave out --net real", facade.ErrInvalid)
	}
	if p.path, err = c.network(p.script); err != nil {
		return nil, err
	}
	if p.nats, err = c.natDealer(max(p.script.Peers, 1), p.script.NATs); err != nil {
		return nil, err
	}
	for i := 0; p.nats != nil && i < len(p.script.Actors); i++ {
		p.script.Actors[i].NAT = virtual.NAT(p.nats.deal())
	}
	p.record = play.NewRecord(p.script, p.MeasureFrom, c.Replay)
	p.record.NoReadiness = c.Method.Start != nil
	return p, nil
}

// suitMethod drops what only Throng has, so that one config serves for all methods.
func (p *prepared) suitMethod() error {
	switch m := &p.Method; {
	case m.Start == nil && cmp.Or(m.Name, Throng.Name) == Throng.Name:
		*m = Throng
		return nil
	case m.Start == nil || m.Name == "" || m.Name == Throng.Name:
		return fmt.Errorf("%w method %.40q: give it a Start, and a Name of its own", facade.ErrInvalid, m.Name)
	case p.Real:
		return fmt.Errorf("%w method %.40q on the real network: only Throng runs there; leave out --net real", facade.ErrInvalid, m.Name)
	case m.Server && p.script.SeedUpstream == 0:
		p.script.SeedUpstream = serverRate
	}
	p.script.Volunteers, p.Volunteers, p.Neighbours, p.tuning = nil, 0, 0, harness.Tuning{}
	return nil
}

func (p *prepared) lag() facade.Lag {
	return facade.Lag{Delay: p.path.Delay, Jitter: p.path.Jitter, Loss: p.path.Loss}
}

func (p *prepared) progress() func(play.Progress) {
	if p.OnProgress == nil {
		return nil
	}
	return func(progress play.Progress) { p.OnProgress(Progress(progress)) }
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
	network.Delay = *cmp.Or(c.Delay, script.Delay, &network.Delay)
	network.Jitter = *cmp.Or(c.Jitter, new(min(*cmp.Or(script.Jitter, &network.Jitter), network.Delay)))
	network.Loss = *cmp.Or(c.Loss, script.Loss, &network.Loss)
	switch {
	case network.Delay < 0 || network.Delay > scenario.MaxDelay:
		return network, fmt.Errorf("%w delay %v: give one from 0 to %v", facade.ErrInvalid, network.Delay, scenario.MaxDelay)
	case network.Jitter < 0 || network.Jitter > network.Delay:
		return network, fmt.Errorf("%w jitter %v: give one from 0 to the delay, which is %v", facade.ErrInvalid, network.Jitter, network.Delay)
	case network.Loss >= 0 && (network.Loss < 1 || network.Loss == 1 && !c.Real):
		return network, nil
	}
	return network, fmt.Errorf("%w loss %g: give a share from 0 to 1, such as 0.05 for 5%%", facade.ErrInvalid, network.Loss)
}
