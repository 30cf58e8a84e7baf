package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"runtime"
	"time"

	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/realstage"
)

const (
	redialEvery = 500 * time.Millisecond
	// A worker waits this long for its loader to come up, and for other workers to be sent their plans.
	loaderTimeout = 5 * time.Minute
)

var errStopped = errors.New("the loader has ended the run")

// WorkerConfig describes a worker.
type WorkerConfig struct {
	// Loader is a host:port.
	Loader string
	// Name is how the loader's results call it. Empty: by its address.
	Name string
	Log  *slog.Logger
}

// Work plays one part of a loader's run. Its peers listen on the address by which it reaches the loader.
func Work(ctx context.Context, config WorkerConfig) error {
	conn, err := dial(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // The loader needs no more.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	w := &worker{WorkerConfig: config, epoch: time.Now(), line: openLine[order, report](conn, longestOrder)}
	if w.line == nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s is no loader, or is of another version of Throng", config.Loader))
	}
	config.Log.Info("waiting for the start", "loader", config.Loader)
	p, startAt, err := w.awaitStart()
	if err == nil {
		err = w.play(ctx, p, startAt)
	}
	if errors.Is(err, errStopped) {
		return nil
	}
	return cmp.Or(ctx.Err(), err)
}

func dial(ctx context.Context, config WorkerConfig) (net.Conn, error) {
	for began, told := time.Now(), false; ; told = true {
		conn, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, "tcp", config.Loader)
		if err == nil || time.Since(began) > loaderTimeout || errors.As(err, new(*net.DNSError)) {
			return conn, err
		}
		if !told {
			config.Log.Info("the loader does not answer yet; trying for five minutes", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(redialEvery):
		}
	}
}

type worker struct {
	WorkerConfig
	epoch time.Time
	line  *line[order, report]
}

func (w *worker) awaitStart() (p *plan, startAt time.Time, err error) {
	for {
		o, err := w.line.receive(loaderTimeout)
		switch {
		case err != nil:
			return nil, startAt, fmt.Errorf("the loader has gone before the start: %s", describeError(err))
		case o.Refusal != "":
			return nil, startAt, fmt.Errorf("the loader says: %.200s", o.Refusal)
		case o.Plan != nil:
			p = o.Plan
		case o.StartAt != nil && p != nil:
			return p, w.epoch.Add(*o.StartAt), p.check()
		}
		answer := &report{Name: w.Name, Cores: runtime.GOMAXPROCS(0), Clock: time.Since(w.epoch), Wall: time.Now()}
		if err := w.line.send(answer, silence); err != nil {
			return nil, startAt, err
		}
	}
}

func (p *plan) check() error {
	if p.Script == nil || p.Part.Of < 1 || len(p.Part.Victims) != len(p.Script.Faults) {
		return errors.New("the loader's plan is not whole")
	}
	for i, actor := range p.Script.Actors {
		if p.Part.Has(i+1) && actor.Path == nil {
			return errors.New("the loader's plan lacks a path")
		}
	}
	return nil
}

func (w *worker) play(ctx context.Context, p *plan, startAt time.Time) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for {
			if o, err := w.line.receive(silence); err != nil {
				stop(fmt.Errorf("the loader has gone, or has given this worker up: %s", describeError(err)))
				return
			} else if o.Stop {
				stop(errStopped)
			}
		}
	}()
	own, loader := w.line.conn.LocalAddr().(*net.TCPAddr).AddrPort(), w.line.conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	stage := realstage.New(realstage.Config{
		Lag: p.Lag, Tuning: harness.Tuning{Tier: p.Tier, Neighbours: p.Neighbours}, Faults: len(p.Script.Faults) > 0, StartAt: startAt, Host: own.Addr().Unmap(),
		Seed: netip.AddrPortFrom(loader.Addr().Unmap(), p.SeedPort).String(), PublicRanges: p.PublicRanges,
	})
	w.Log.Info("playing", "part", p.Part.Index+1, "of", p.Part.Of, "title", p.Script.Title)
	relay := newRelay(w.line, stop)
	config := play.Config{Script: p.Script, Part: &p.Part, Seed: p.Seed, MeasureFrom: p.MeasureFrom, Loss: p.Lag.Loss, Recorder: relay, Effort: &relay.next.Effort}
	err := play.Run(ctx, stage, config)
	if err != nil && ctx.Err() == nil {
		relay.next.Failure = err.Error()
		relay.flush()
	}
	if relay.close(); err == nil {
		<-ctx.Done() // Hanging up first could cost the loader the last reports.
	}
	return cmp.Or(context.Cause(ctx), err)
}
