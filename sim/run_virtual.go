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

func linkOf(given play.Link) virtual.Link {
	link := virtual.HomeLink(given.Upstream, given.Downstream)
	link.Upstream, link.Downstream, link.NAT = cmp.Or(given.Upstream, link.Upstream), cmp.Or(given.Downstream, link.Downstream), given.NAT
	return link
}

func (s *virtualStage) Join(_ context.Context, _ int, config facade.Config, given play.Link, done func(play.Node, error)) {
	if s.nats && s.seed != "" {
		config.Seeds = []string{s.seed}
	}
	member, err := s.network.fleet.JoinOn(linkOf(given), config)
	if err == nil && s.seed == "" {
		s.seed = member.Host.Addr().String()
	}
	if err == nil && given.WebPort {
		member.Host.UseWebPort()
	}
	// Its clock is read each time, because it drifts.
	done(&play.ThrongNode{Node: member.Node, TimeAt: func(t time.Duration) time.Time { return member.Node.Now().Add(t - s.now) }}, err)
}

// Leave ignores an error: a node that closes badly shows in the measures of those it leaves behind.
func (s *virtualStage) Leave(node play.Node) { _ = node.(*play.ThrongNode).Node.Close() }

func (s *virtualStage) Crash(node play.Node) { s.network.Crash(node.(*play.ThrongNode).Node) }
func (s *virtualStage) Cut(side []play.Node) { s.network.Partition(play.NodesOf(side)...) }
func (s *virtualStage) SetLoss(loss float64) { s.network.SetLoss(loss) }
func (s *virtualStage) Heal()                { s.network.Heal() }

func (*virtualStage) Each(count int, job func(int)) { cores.Each(count, job) }

// Close has nothing to do, as virtual nodes hold only memory.
func (*virtualStage) Close() {}
