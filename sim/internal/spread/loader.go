package spread

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

// The start is this far ahead, so that every worker hears of it in time.
const startIn = time.Second

// A Loader runs a script's seed, and has workers run its other peers.
type Loader struct {
	Listener net.Listener
	Workers  int
	Log      *slog.Logger

	Script       *scenario.Script
	Seed         uint64
	MeasureFrom  time.Duration
	Lag          facade.Lag
	Tier         inspect.Tier
	Neighbours   int
	PublicRanges []netip.Prefix

	Record     *play.Record
	OnProgress func(play.Progress)
}

// Run closes the listener. It returns the workers even with an error, if they had started. One that is lost is no error
// unless all are.
func (l *Loader) Run(ctx context.Context) ([]Worker, error) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer func() { _ = l.Listener.Close() }() // It only ends the calls.
	// An interruption must not close the lines before the workers have been told.
	lines, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	early := context.AfterFunc(ctx, hangUp)

	members, err := l.awaitWorkers(lines, &tasks)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	seed, err := l.found(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = seed.Close() }() // The run is over.
	if err := l.sendPlan(members, netip.MustParseAddrPort(seed.Addr()).Port()); err != nil {
		return nil, errors.Join(context.Cause(ctx), err)
	}
	early()
	m := &merge{Loader: l, seed: seed, start: time.Now().Add(startIn)}
	for i, each := range members {
		s := newStream(each, &play.Part{Index: i, Of: len(members)})
		m.streams = append(m.streams, s)
		tasks.Go(func() { s.listen(lines) })
		tasks.Go(func() { s.speak(m.start) })
	}
	err = m.run(ctx)
	workers := make([]Worker, len(members))
	for i, s := range m.streams {
		workers[i] = s.Worker
		close(s.over)
	}
	for _, s := range m.streams {
		s.awaitHangUp()
	}
	return workers, err
}

func (l *Loader) found(ctx context.Context) (*facade.Node, error) {
	config := play.SeedConfig(l.Script)
	config.Listen, config.Lag, config.PublicRanges = ":0", l.Lag, l.PublicRanges
	if own := l.Listener.Addr().(*net.TCPAddr); !own.IP.IsUnspecified() {
		config.Listen = net.JoinHostPort(own.IP.String(), "0")
	}
	node, err := facade.Join(harness.Tuned(ctx, harness.Tuning{Tier: l.Tier}), config)
	if err != nil {
		return nil, fmt.Errorf("the world's seed cannot start: %w", err)
	}
	return node, nil
}

// sendPlan sends each worker only its own actors' paths.
func (l *Loader) sendPlan(members []*member, seedPort uint16) error {
	victims, errs := play.DrawVictims(l.Script, l.Seed), make([]error, len(members))
	var sends sync.WaitGroup
	for i, m := range members {
		script, part := *l.Script, play.Part{Index: i, Of: len(members), Victims: victims}
		script.Actors = slices.Clone(script.Actors)
		for peer := 1; peer <= len(script.Actors)+len(script.Volunteers); peer++ {
			if part.Has(peer) {
				m.Peers++
			} else if peer <= len(script.Actors) {
				script.Actors[peer-1].Path = nil
			}
		}
		sends.Go(func() {
			errs[i] = m.sendPlan(&plan{
				Script: &script, Part: part, Seed: l.Seed, MeasureFrom: l.MeasureFrom, Lag: l.Lag, Tier: l.Tier, Neighbours: l.Neighbours,
				SeedPort: seedPort, PublicRanges: l.PublicRanges,
			})
		})
	}
	sends.Wait()
	return errors.Join(errs...)
}
