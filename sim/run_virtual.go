package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/virtual"
)

// A virtualStage is a Network as a play.Stage.
type virtualStage struct {
	network *Network
	now     time.Duration
	nats    *natDealer // Nil if all are public.
	seed    string     // The founder's address, once it has joined.
}

func (s *virtualStage) Now() time.Duration { return s.now }

func (s *virtualStage) Wait(_ context.Context, until time.Duration) {
	if until > s.now {
		s.network.Advance(until - s.now)
		s.now = until
	}
}

// Join gives a node a link that is just as wide as its Upstream and Downstream.
func (s *virtualStage) Join(_ context.Context, config facade.Config, public bool, done func(*facade.Node, error)) {
	link := virtual.HomeLink(config.Upstream, config.Downstream)
	link.Upstream, link.Downstream = cmp.Or(config.Upstream, link.Upstream), cmp.Or(config.Downstream, link.Downstream)
	if s.nats != nil && s.seed != "" {
		config.Seeds = []string{s.seed}
	}
	if s.nats != nil && !public {
		link.NAT = virtual.NAT(s.nats.deal())
	}
	member, err := s.network.fleet.JoinOn(link, config)
	if err == nil && s.seed == "" {
		s.seed = member.Host.Addr().String()
	}
	if err == nil && public {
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

// Close has nothing to do, as virtual nodes hold only memory.
func (*virtualStage) Close() {}
