package sim

import (
	"context"
	"time"

	"github.com/throng/throng/facade"
)

// A virtualStage is a Network as a play.Stage.
type virtualStage struct {
	network *Network
	now     time.Duration
}

func (s *virtualStage) Now() time.Duration { return s.now }

func (s *virtualStage) Wait(_ context.Context, until time.Duration) {
	if until > s.now {
		s.network.Advance(until - s.now)
		s.now = until
	}
}

func (s *virtualStage) Join(_ context.Context, config facade.Config, done func(*facade.Node, error)) {
	done(s.network.Join(config))
}

// TimeAt reads the node's clock each time, because it drifts.
func (s *virtualStage) TimeAt(node *facade.Node, t time.Duration) time.Time {
	return node.Now().Add(t - s.now)
}

// Leave ignores an error: a node that closes badly shows in the measures of those it leaves behind.
func (s *virtualStage) Leave(node *facade.Node) { _ = node.Close() }

func (s *virtualStage) Crash(node *facade.Node) { s.network.Crash(node) }
func (s *virtualStage) Cut(side []*facade.Node) { s.network.Partition(side...) }
func (s *virtualStage) Heal()                   { s.network.Heal() }

// Close has nothing to do, as virtual nodes hold only memory.
func (*virtualStage) Close() {}
