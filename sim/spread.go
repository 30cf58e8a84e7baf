package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/facade"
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

// A Worker is one process of a run that a loader has spread.
type Worker struct {
	Name  string `json:"name"`
	Cores int    `json:"cores"`
	Peers int    `json:"peers"`
	// CPU is the cores that it has kept busy on average, while the run was measured.
	CPU          float64 `json:"cpu_cores"`
	StepsSkipped int     `json:"steps_skipped"`
	// ClockOffset is how far its wall clock was ahead of the loader's. That has been allowed for, to within ClockError.
	ClockOffset time.Duration `json:"clock_offset_ns"`
	ClockError  time.Duration `json:"clock_error_ns"`
	// Lost says why it dropped out, at the run's time LostAt. Its peers count as crashed from then on. Empty: it did not.
	Lost   string        `json:"lost,omitzero"`
	LostAt time.Duration `json:"lost_at_ns,omitzero"`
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
	case slices.ContainsFunc(p.script.Faults, func(f scenario.Fault) bool { return f.Kind == scenario.Cut }):
		return Result{}, fmt.Errorf("%w scenario: workers cannot play a partition; take that fault out of its file, or end the run before it", facade.ErrInvalid)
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
		Script: p.script, Seed: p.Seed, MeasureFrom: p.MeasureFrom, Lag: p.lag(), Tier: p.tuning.Tier, PublicRanges: config.PublicRanges,
		Record: p.record, OnProgress: p.progress(),
	}
	workers, err := loader.Run(ctx)
	if workers == nil {
		return Result{}, err
	}
	var results []Worker
	skipped, cores, busiest := 0, 0.0, 0.0
	for _, w := range workers {
		cpu := w.Effort.Cores()
		if math.IsNaN(cpu) {
			cpu = 0
		}
		results = append(results, Worker{w.Name, w.Cores, w.Peers, cpu, w.StepsSkipped, w.ClockOffset, w.ClockError, w.Lost, w.LostAt})
		skipped, cores, busiest = skipped+w.StepsSkipped, cores+cpu, max(busiest, cpu/float64(max(w.Cores, 1)))
	}
	result := p.result(err == nil, skipped, cores)
	result.Workers, result.Measures = results, append(result.Measures, Measure{"cpu_busiest_worker", busiest, ""})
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
