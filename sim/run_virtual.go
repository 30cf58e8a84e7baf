package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/cores"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/virtual"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

// A virtualStage is a Network as a play.Stage.
type virtualStage struct {
	network *Network
	now     time.Duration
	nats    bool   // Whether any player is behind one.
	seed    string // The founder's address, once it has joined.
}

func newVirtualStage(p *prepared) *virtualStage {
	tuning := p.tuning
	tuning.Ciphers = hosting.StandInCiphers
	s := &virtualStage{network: newNetwork(p.path, tuning), nats: p.nats != nil}
	s.network.network.UseAllCores()
	return s
}

func (s *virtualStage) Now() time.Duration { return s.now }

func (s *virtualStage) Wait(_ context.Context, until time.Duration) {
	if until > s.now {
		s.network.Advance(until - s.now)
		s.now = until
	}
}

func (s *virtualStage) Join(_ context.Context, config facade.Config, given play.Link, done func(*facade.Node, error)) {
	link := virtual.HomeLink(given.Upstream, given.Downstream)
	link.Upstream, link.Downstream, link.NAT = cmp.Or(given.Upstream, link.Upstream), cmp.Or(given.Downstream, link.Downstream), given.NAT
	if s.nats && s.seed != "" {
		config.Seeds = []string{s.seed}
	}
	member, err := s.network.fleet.JoinOn(link, config)
	if err == nil && s.seed == "" {
		s.seed = member.Host.Addr().String()
	}
	if err == nil && given.WebPort {
		member.Host.UseWebPort()
	}
	done(member.Node, err)
}

// TimeAt reads the node's clock each time, because it drifts.
func (s *virtualStage) TimeAt(node *facade.Node, t time.Duration) time.Time {
	return node.Now().Add(t - s.now)
}

// Leave ignores an error: a node that closes badly shows in the measures of those it leaves behind.
func (s *virtualStage) Leave(node *facade.Node) { _ = node.Close() }

func (s *virtualStage) Crash(node *facade.Node) { s.network.Crash(node) }
func (s *virtualStage) Cut(side []*facade.Node) { s.network.Partition(side...) }
func (s *virtualStage) SetLoss(loss float64)    { s.network.SetLoss(loss) }
func (s *virtualStage) Heal()                   { s.network.Heal() }

func (*virtualStage) Each(count int, job func(int)) { cores.Each(count, job) }

// Close has nothing to do, as virtual nodes hold only memory.
func (*virtualStage) Close() {}
