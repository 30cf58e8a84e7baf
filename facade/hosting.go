package facade

import (
	"github.com/throng/throng/internal/seam"
)

// core is the engine as its driver sees it: behind the lock that the game's calls take too.
type core struct{ node *Node }

func (c core) Handle(now seam.Time, in seam.Input) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.node.tellWallClock()
	c.node.engine.Handle(now, in)
}

func (c core) Poll(now seam.Time) (seam.Output, bool) {
	n := c.node
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tellWallClock()
	for {
		if out, ok := n.engine.Poll(now); ok {
			return out, true
		}
		if !n.rouseAttached() {
			n.saveBans()
			n.signalPending()
			return nil, false
		}
	}
}

func (c core) Lingers() bool {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	return c.node.engine.Lingers()
}

func (c core) Deadline() seam.Time {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	return min(c.node.engine.Deadline(), c.node.attached.deadline(c.node.engine))
}
