// Package demo runs a small world of real peers on loopback, and serves a page on which to walk in it and watch it work.
//
// It imports facade and gateway/web, and looks into its nodes through internal/harness.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/web"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/inspect"
)

// The world is three cells by three, in metres.
const (
	worldName = "throng-demo"
	cellSize  = 80
	halfWidth = 1.5 * cellSize
	interest  = 22
)

const (
	// DefaultWalkers are just enough for a crowd to gossip, which takes about 28, even after a crash.
	DefaultWalkers = 36
	// maxWalkers is about what two cores can run.
	maxWalkers  = 100
	maxVisitors = 16
	stepEvery   = 100 * time.Millisecond
	// The seed tunnels for some walkers, and lets all in at once.
	seedUpstream = 12_500_000
	// Joins are spread so that the first seconds do not count against the world.
	joinEvery = 40 * time.Millisecond
)

// Config describes a demo.
type Config struct {
	Walkers int
	// Seed decides the walkers' ways.
	Seed   uint64
	Logger *slog.Logger
}

// A Demo is a running world.
type Demo struct {
	log    *slog.Logger
	seed   *member
	bridge *web.Bridge
	lagged atomic.Bool

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	started time.Time
	members []*member
	numbers int
	plan    plan
	judge   judge
	events  eventLog
	// The last picture, and whether a step has outdated it.
	picture []byte
	stale   bool
}

// A member is a node of the demo: the seed, a walker or a page's.
type member struct {
	node   *facade.Node
	number int
	// Empty for a page, whose name is a property of its avatar.
	name      string
	walker    *walker
	tunnelled bool
	crashed   atomic.Bool
}

// Start returns once the seed is up. The walkers then join.
func Start(ctx context.Context, config Config) (*Demo, error) {
	if config.Walkers < 1 || config.Walkers > maxWalkers {
		return nil, fmt.Errorf("%w number of peers %d: give from 1 to %d", facade.ErrInvalid, config.Walkers, maxWalkers)
	}
	d := &Demo{log: config.Logger, started: time.Now(), plan: newPlan(rand.New(rand.NewPCG(config.Seed, 0))), judge: newJudge(), stale: true}
	d.events.orphans = map[string]bool{}
	var err error
	if d.bridge, err = web.New(web.Config{Join: d.joinVisitor, MaxClients: maxVisitors, Logger: config.Logger}); err != nil {
		return nil, err
	}
	seed := &member{name: "the seed"}
	if err := d.join(ctx, seed, facade.Config{CellSize: cellSize, Upstream: seedUpstream, Downstream: seedUpstream}); err != nil {
		return nil, err
	}
	d.seed = seed
	d.events.write(0, inspect.InCell.String(), "The seed has founded the world")
	d.ctx, d.stop = context.WithCancel(context.Background())
	for i := range config.Walkers {
		d.addWalker(i, time.Duration(i)*joinEvery)
	}
	d.tasks.Go(d.run)
	return d, nil
}

// Close ends the pages' connections and all the peers.
func (d *Demo) Close() {
	d.mu.Lock()
	d.stop()
	d.mu.Unlock()
	d.bridge.Close()
	d.tasks.Wait()
	d.mu.Lock()
	for _, m := range d.members {
		d.tasks.Go(func() { _ = m.node.Close() }) // Nobody is left to miss a goodbye.
	}
	d.mu.Unlock()
	d.tasks.Wait()
}

func (d *Demo) join(ctx context.Context, m *member, config facade.Config) error {
	config.World, config.Listen = worldName, "127.0.0.1:0"
	if d.seed != nil {
		config.Seeds = []string{d.seed.node.Addr()}
	}
	joined, err := facade.Join(harness.Tuned(ctx, harness.Tuning{Lag: func() harness.Lag { return d.lagOf(m) }}), config)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	m.node, m.number = joined, d.numbers
	d.members, d.numbers = append(d.members, m), d.numbers+1
	return nil
}

func (d *Demo) remove(m *member) {
	d.members = slices.DeleteFunc(d.members, func(other *member) bool { return other == m })
}

// addWalker tries until it is in, since a crash or the lag can spoil a join.
func (d *Demo) addWalker(role int, after time.Duration) {
	d.tasks.Go(func() {
		for ; ; after = time.Second {
			select {
			case <-d.ctx.Done():
				return
			case <-time.After(after):
			}
			// On loopback every link would be direct, so a few stand for players with no UDP.
			m := &member{name: nameOf(role), walker: &walker{role: role}, tunnelled: role%12 == 5}
			err := d.join(d.ctx, m, facade.Config{RelayOnly: m.tunnelled})
			if err == nil || errors.Is(err, context.Canceled) {
				return
			}
			d.log.Warn("a walker could not join", "error", err)
		}
	})
}

func (d *Demo) joinVisitor(r *http.Request) (*facade.Node, error) {
	m := &member{}
	if err := d.join(r.Context(), m, facade.Config{DeclineServing: true}); err != nil {
		return nil, err
	}
	context.AfterFunc(r.Context(), func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.remove(m)
	})
	return m.node, nil
}

func (d *Demo) run() {
	steps := time.NewTicker(stepEvery)
	defer steps.Stop()
	// Samples at fixed instants would always meet the walkers just after their moves.
	samples := time.NewTimer(sampleEvery)
	defer samples.Stop()
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-steps.C:
			d.step()
		case <-samples.C:
			d.sample()
			samples.Reset(sampleEvery/2 + rand.N(sampleEvery))
		}
	}
}

func (d *Demo) now() time.Duration { return time.Since(d.started) }

func (d *Demo) step() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stale = true
	d.plan.advance(d.now())
	d.seed.node.Poll()
	for _, m := range d.members {
		if m.walker == nil {
			continue
		}
		if err := d.walk(m); err != nil {
			d.log.Warn("a walker has stumbled", "name", m.name, "error", err)
		}
	}
}

func (d *Demo) sample() {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, states := d.now(), d.survey()
	d.judge.sample(now, states)
	d.events.follow(now, states)
}
