// Package hosting runs facade nodes on a virtual network, and finds them their seeds.
package hosting

import (
	"cmp"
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
	worlds  map[string]*world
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
	version  string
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
		worlds:  map[string]*world{},
		members: map[*facade.Node]Member{},
	}
}

// Join starts a node. Unless config has seeds, it joins through the running nodes of its world, or
// founds the world if there are none.
func (f *Fleet) Join(config facade.Config) (Member, error) {
	link := virtual.HomeLink(config.Upstream, config.Downstream)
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
	w := f.worlds[config.World]
	if w == nil || w.deserted() {
		w = &world{version: config.Version, cellSize: cmp.Or(config.CellSize, defaultCellSize)}
	}
	if len(config.Seeds) == 0 {
		config.Seeds = w.seeds(f.random)
	}

	member := Member{Link: link}
	var err error
	member.Host, err = run(func(host harness.Host) (harness.Hosted, error) {
		host.CellSize, host.Tuning = w.cellSize, f.tuning
		hosted, err := harness.NewNode(config, host)
		member.Node, _ = hosted.Node.(*facade.Node)
		return hosted, err
	})
	if err != nil {
		return Member{}, err
	}
	f.members[member.Node] = member
	// A node that will be refused is no seed for others, and neither is one that founds nothing.
	accepted := config.Version == w.version && cmp.Or(config.CellSize, w.cellSize) == w.cellSize
	if accepted && (len(w.hosts) > 0 || len(config.Seeds) == 0) {
		w.hosts = append(w.hosts, member.Host)
		f.worlds[config.World] = w
	}
	return member, nil
}

func (w *world) deserted() bool {
	for len(w.hosts) > 0 && !w.hosts[0].Running() {
		w.hosts = w.hosts[1:]
	}
	return len(w.hosts) == 0
}

// seeds starts with the oldest node, which is the founder for as long as that runs.
func (w *world) seeds(random *rand.Rand) []string {
	if w.deserted() {
		return nil
	}
	seeds := []string{w.hosts[0].Addr().String()}
	for len(seeds) < min(1+spareSeeds, len(w.hosts)) {
		i := random.IntN(len(w.hosts))
		if !w.hosts[i].Running() {
			w.hosts = slices.Delete(w.hosts, i, i+1)
		} else if addr := w.hosts[i].Addr().String(); !slices.Contains(seeds, addr) {
			seeds = append(seeds, addr)
		}
	}
	return seeds
}
