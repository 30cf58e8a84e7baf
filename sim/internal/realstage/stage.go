// Package realstage is a stage of real nodes, with real sockets and the wall clock.
//
// It imports facade, driver and package play.
package realstage

import (
	"cmp"
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/driver"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/sim/internal/play"
)

// clockReadings are taken to tie a node's clock to the stage's, as any one may be interrupted.
const clockReadings = 5

// Config describes what stands between the nodes.
type Config struct {
	Lag    facade.Lag
	Tuning harness.Tuning
	// Faults must be set for Crash and SetLoss. It costs the sockets their batched reads and writes.
	Faults bool
	// Cuts must be set for Cut as well. It costs the nodes their TCP ports.
	Cuts bool

	// The rest is for a stage that is one of several. Zero: it starts now, on 127.0.0.1, and its first node founds the world.
	StartAt      time.Time
	Host         netip.Addr
	Seed         string
	PublicRanges []netip.Prefix
}

// A Stage implements play.Stage.
type Stage struct {
	config  Config
	started time.Time
	board   switchboard
	lag     atomic.Pointer[facade.Lag]
	tasks   sync.WaitGroup // Joins and closes.

	mu      sync.Mutex
	seeds   []string
	members map[*facade.Node]member
}

type member struct {
	epoch time.Time // The node's clock when the stage started.
	line  *line
}

// New starts the stage's clock.
func New(config Config) *Stage {
	config.Host = cmp.Or(config.Host, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	s := &Stage{config: config, started: cmp.Or(config.StartAt, time.Now()), members: map[*facade.Node]member{}}
	if s.lag.Store(&config.Lag); config.Seed != "" {
		s.seeds = []string{config.Seed}
	}
	return s
}

// Now reads the stage's clock.
func (s *Stage) Now() time.Duration { return time.Since(s.started) }

// Wait sleeps until the stage's clock reads until, or ctx is done.
func (s *Stage) Wait(ctx context.Context, until time.Duration) {
	select {
	case <-time.After(until - s.Now()):
	case <-ctx.Done():
	}
}

// Join founds the world, or joins through its founder if that has been reported done.
func (s *Stage) Join(ctx context.Context, _ int, config facade.Config, _ play.Link, done func(play.Node, error)) {
	s.tasks.Go(func() {
		node, err := s.join(ctx, config)
		// Its clock is tied to the stage's once, so that reading it adds no jitter.
		done(&play.ThrongNode{Node: node, TimeAt: s.member(node).epoch.Add}, err)
	})
}

func (s *Stage) join(ctx context.Context, config facade.Config) (*facade.Node, error) {
	s.mu.Lock()
	config.Seeds, config.Listen, config.Lag = s.seeds, netip.AddrPortFrom(s.config.Host, 0).String(), s.config.Lag
	s.mu.Unlock()
	config.PublicRanges = s.config.PublicRanges
	tuning, line := s.config.Tuning, &line{board: &s.board}
	if s.config.Faults {
		tuning.Lag = func() harness.Lag {
			if line.dead.Load() {
				return harness.Lag{Loss: 1}
			}
			return harness.Lag(*s.lag.Load())
		}
	}
	if s.config.Cuts {
		tuning.ListenPacket = line.listen
	}
	node, err := facade.Join(harness.Tuned(ctx, tuning), config)
	if err != nil {
		return nil, err
	}
	epoch := s.epochOf(node)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.members[node] = member{epoch, line}
	if s.seeds == nil {
		seed := node.Addr()
		if s.config.Cuts {
			// Nodes whose sockets are replaced have no TCP to fetch a peer list with.
			seed = driver.Multiaddr(ident.PeerID(node.ID()), line.first())
		}
		s.seeds = []string{seed}
	}
	return node, nil
}

// epochOf errs early by the pause between two readings, so it keeps the latest of several.
func (s *Stage) epochOf(node *facade.Node) (epoch time.Time) {
	for range clockReadings {
		reading := node.Now()
		if reading = reading.Add(-s.Now()); reading.After(epoch) {
			epoch = reading
		}
	}
	return epoch
}

func (s *Stage) member(node *facade.Node) member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members[node]
}

// Leave closes a node in the background.
func (s *Stage) Leave(node play.Node) { s.close(node.(*play.ThrongNode).Node) }

func (s *Stage) close(node *facade.Node) {
	// A node that closes badly shows in the measures of those it leaves behind.
	s.tasks.Go(func() { _ = node.Close() })
}

// Crash silences a node's sockets before it closes, so that its goodbye reaches nobody.
func (s *Stage) Crash(node play.Node) {
	s.member(node.(*play.ThrongNode).Node).line.dead.Store(true)
	s.Leave(node)
}

// Cut drops all packets between these nodes and the rest.
func (s *Stage) Cut(side []play.Node) {
	lines := make([]*line, len(side))
	for i, node := range play.NodesOf(side) {
		lines[i] = s.member(node).line
	}
	s.board.cut(lines)
}

// Heal ends the cut.
func (s *Stage) Heal() { s.board.cut(nil) }

// SetLoss replaces that of Config.Lag.
func (s *Stage) SetLoss(loss float64) {
	lag := s.config.Lag
	lag.Loss = loss
	s.lag.Store(&lag)
}

// Close waits for the joins under way, whose context the caller has ended, and closes all nodes.
func (s *Stage) Close() {
	s.tasks.Wait()
	for node := range s.members {
		s.close(node)
	}
	s.tasks.Wait()
}

// Each runs the jobs in turn, since the nodes need the other cores.
func (*Stage) Each(count int, job func(int)) {
	for i := range count {
		job(i)
	}
}
