// Package hosting runs facade nodes on a virtual network, and finds them their seeds.
//
// It imports facade, so that package virtual need not.
package hosting

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	// defaultCellSize is what a founder's Config.CellSize of 0 means.
	defaultCellSize = 1000
	// spareSeeds follow the oldest node in a newcomer's Seeds, in case that one is asleep or cut off.
	spareSeeds = 2
)

// A Fleet is the nodes of one network. It is safe from any goroutine.
type Fleet struct {
	network *virtual.Network
	tuning  harness.Tuning

	mu      sync.Mutex
	random  *rand.Rand
	worlds  []*world
	members map[*facade.Node]Member
}

// A Member is a node and the machine that runs it.
type Member struct {
	Node *facade.Node
	Host *virtual.Host
	// Link is the one that the node started with.
	Link virtual.Link
}

type world struct {
	// Its founder's.
	config   facade.Config
	cellSize float64
	hosts    []*virtual.Host // Oldest first. Those that have stopped are dropped when they are met.
}

// New returns a fleet whose nodes share one memory of good signatures.
func New(network *virtual.Network, seed uint64, tuning harness.Tuning) *Fleet {
	tuning.Verify = new(signatureMemo).verify
	return &Fleet{
		network: network,
		tuning:  tuning,
		random:  rand.New(rand.NewPCG(seed, 3)),
		members: map[*facade.Node]Member{},
	}
}

// Join starts a node with a public address. Unless config has seeds, it joins through the running
// nodes of its world that play with its version, or founds a world if there are none.
func (f *Fleet) Join(config facade.Config) (Member, error) {
	return f.JoinOn(virtual.HomeLink(config.Upstream, config.Downstream), config)
}

// JoinOn is Join for a node on any link.
func (f *Fleet) JoinOn(link virtual.Link, config facade.Config) (Member, error) {
	return f.start(config, link, func(boot virtual.Boot) (*virtual.Host, error) {
		return f.network.Start(link, boot)
	})
}

// Restart crashes old, if it still runs, and joins again from its address.
func (f *Fleet) Restart(old Member, config facade.Config) (Member, error) {
	f.network.Crash(old.Host)
	return f.start(config, old.Link, func(boot virtual.Boot) (*virtual.Host, error) {
		return f.network.Restart(old.Host, boot)
	})
}

// Member reports false if the node is not of this fleet.
func (f *Fleet) Member(node *facade.Node) (Member, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	member, ok := f.members[node]
	return member, ok
}

func (f *Fleet) start(config facade.Config, link virtual.Link, run func(virtual.Boot) (*virtual.Host, error)) (Member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.worlds = slices.DeleteFunc(f.worlds, (*world).deserted)
	w := &world{config: config, cellSize: cmp.Or(config.CellSize, defaultCellSize)}
	if i := slices.IndexFunc(f.worlds, func(w *world) bool { return w.isFor(&config) }); i >= 0 {
		w = f.worlds[i]
	}
	if len(config.Seeds) == 0 {
		config.Seeds = w.seeds(f.random)
	}

	member := Member{Link: link}
	var err error
	member.Host, err = run(func(host harness.Host) (harness.Hosted, error) {
		host.CellSize = w.cellSize
		if config.Logger != nil {
			config.Logger = slog.New(virtualTime{config.Logger.Handler(), host.Driver.(*virtual.Host)})
		}
		ctx := harness.With(context.Background(), harness.Options{Host: &host, Tuning: f.tuning})
		if member.Node, err = facade.Join(ctx, config); err != nil {
			return harness.Hosted{}, err
		}
		return harness.Of(member.Node).Hosted(), nil
	})
	if err != nil {
		return Member{}, err
	}
	f.members[member.Node] = member
	if len(config.Seeds) == 0 {
		member.Host.UseWebPort()
	}
	// A node that will be refused is no seed for others, and neither is one that founds nothing.
	accepted := config.Authority == w.config.Authority && cmp.Or(config.CellSize, w.cellSize) == w.cellSize
	if accepted && (len(w.hosts) > 0 || len(config.Seeds) == 0) {
		if w.hosts = append(w.hosts, member.Host); len(w.hosts) == 1 {
			f.worlds = append(f.worlds, w)
		}
	}
	return member, nil
}

func (w *world) isFor(config *facade.Config) bool {
	accepts := func(a, b *facade.Config) bool {
		return a.Version == b.Version || a.Compatible != nil && a.Compatible(b.Version)
	}
	return config.World == w.config.World && accepts(config, &w.config) && accepts(&w.config, config)
}

func (w *world) deserted() bool {
	for len(w.hosts) > 0 && !w.hosts[0].Running() {
		w.hosts = w.hosts[1:]
	}
	return len(w.hosts) == 0
}

// seeds are nodes that a stranger can call. The first is the oldest of them, which is the founder for
// as long as that runs. If there is none, a newcomer still must not found a second world.
func (w *world) seeds(random *rand.Rand) []string {
	if w.deserted() {
		return nil
	}
	var seeds []string
	considered := map[*virtual.Host]bool{}
	consider := func(h *virtual.Host) {
		if addr, callable := h.Outside(); callable && !considered[h] {
			seeds = append(seeds, addr.String())
		}
		considered[h] = true
	}
	for i := 0; i < len(w.hosts) && len(seeds) == 0; i++ {
		if w.hosts[i].Running() {
			consider(w.hosts[i])
		}
	}
	if len(seeds) == 0 {
		addr, _ := w.hosts[0].Outside()
		return []string{addr.String()}
	}
	for len(seeds) < 1+spareSeeds && len(considered) < len(w.hosts) {
		if i := random.IntN(len(w.hosts)); w.hosts[i].Running() {
			consider(w.hosts[i])
		} else {
			delete(considered, w.hosts[i])
			w.hosts = slices.Delete(w.hosts, i, i+1)
		}
	}
	return seeds
}
