package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
	"github.com/throng/throng/sim/internal/spread"
)

// LoaderConfig describes a run whose peers are spread over workers, on real sockets.
type LoaderConfig struct {
	// Run.Real is implied. NATs and partitions are refused, since the network between the workers is not the simulator's.
	Run RunConfig
	// Listen is the TCP host:port that workers call. Whoever calls is taken for one, so keep it to a network of your own.
	// The world's seed runs beside the loader, on a free port.
	Listen string
	// Workers is how many to wait for, up to 256.
	Workers int
	// PublicRanges is as in facade.Config.
	PublicRanges []netip.Prefix
	// OnListening is told the address once the scenario has been checked. It may be nil.
	OnListening func(addr string)
	// Logger hears of workers. Nil: silent.
	Logger *slog.Logger
}

// A WorkerResult is one process of a run that a loader has spread.
type WorkerResult struct {
	Name  string
	Cores int
	Peers int
	// CPU is the cores that it has kept busy on average, while the run was measured.
	CPU          float64
	StepsSkipped int
	// ClockOffset is how far its wall clock was ahead of the loader's. That has been allowed for, to within ClockError.
	ClockOffset time.Duration
	ClockError  time.Duration
	// Lost says why it dropped out, at the run's time LostAt. Its peers count as crashed from then on. Empty: it did not.
	Lost   string
	LostAt time.Duration
}

// MarshalJSON gives times in seconds, as Result does.
func (w WorkerResult) MarshalJSON() ([]byte, error) {
	object := map[string]any{
		"name": w.Name, "cores": w.Cores, "peers": w.Peers, "cpu_cores": w.CPU, "steps_skipped": w.StepsSkipped,
		"clock_offset_s": w.ClockOffset.Seconds(), "clock_error_s": w.ClockError.Seconds(),
	}
	if w.Lost != "" {
		object["lost"], object["lost_at_s"] = w.Lost, w.LostAt.Seconds()
	}
	return json.Marshal(object)
}

// RunLoader waits for workers, starts them together, and judges what they see as [Run] would. A lost worker is no error,
// unless all are: see Result.Workers.
func RunLoader(ctx context.Context, config LoaderConfig) (Result, error) {
	config.Run.Real = true
	p, err := config.Run.prepare()
	switch {
	case err != nil:
		return Result{}, err
	case config.Workers < 1 || config.Workers > spread.MaxWorkers:
		return Result{}, fmt.Errorf("%w number of workers %d: give from 1 to %d", facade.ErrInvalid, config.Workers, spread.MaxWorkers)
	case slices.ContainsFunc(p.script.Faults, func(f scenario.Fault) bool { return f.Kind == scenario.Cut || f.Kind == scenario.KillSeed }):
		return Result{}, fmt.Errorf("%w scenario: workers cannot play a partition or kill the seed; take that fault out of its file, or end the run before it", facade.ErrInvalid)
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return Result{}, fmt.Errorf("the loader cannot listen: %w", err)
	}
	if config.OnListening != nil {
		config.OnListening(listener.Addr().String())
	}
	loader := spread.Loader{
		Listener: listener, Workers: config.Workers, Log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		Script: p.script, Seed: p.Seed, MeasureFrom: p.MeasureFrom, Lag: p.lag(), Tier: p.tuning.Tier, Neighbours: p.Neighbours, PublicRanges: config.PublicRanges,
		Record: p.record, OnProgress: p.progress(),
	}
	workers, err := loader.Run(ctx)
	if workers == nil {
		return Result{}, err
	}
	var results []WorkerResult
	var all play.Effort
	busiest := 0.0
	for _, w := range workers {
		cpu := 0.0
		if w.Over > 0 {
			cpu = w.Effort.Cores()
		}
		results = append(results, WorkerResult{w.Name, w.Cores, w.Peers, cpu, w.StepsSkipped, w.ClockOffset, w.ClockError, w.Lost, w.LostAt})
		all.StepsSkipped, all.SamplesSkipped, all.Used = all.StepsSkipped+w.StepsSkipped, all.SamplesSkipped+w.SamplesSkipped, all.Used+w.Used
		all.Over, busiest = max(all.Over, w.Over), max(busiest, cpu/float64(max(w.Cores, 1)))
	}
	result := p.result(err == nil, all)
	if result.Workers = results; result.Measures != nil {
		result.Measures = append(result.Measures, Measure{"cpu_busiest_worker", busiest, ""})
	}
	return result, err
}

// WorkerConfig describes a worker.
type WorkerConfig struct {
	// Loader is its host:port. The worker's peers listen on the address by which it gets there.
	Loader string
	// Name is how the results call it. Empty: by its address.
	Name string
	// Logger hears how it is doing. Nil: silent.
	Logger *slog.Logger
}

// RunWorker runs the peers that a loader deals it, until that run is over. It waits five minutes for the loader to come up.
func RunWorker(ctx context.Context, config WorkerConfig) error {
	if _, _, err := net.SplitHostPort(config.Loader); err != nil {
		return fmt.Errorf("%w loader %.80q: write host:port", facade.ErrInvalid, config.Loader)
	}
	return spread.Work(ctx, spread.WorkerConfig{Loader: config.Loader, Name: config.Name, Log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler))})
}
