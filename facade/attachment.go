package facade

import (
	"fmt"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
)

// An attachment runs a node's operator. On real sockets that has a goroutine, since it waits for its disk.
type attachment struct {
	node   *Node
	worker harness.Worker
	// Nil on a virtual network.
	roused, stopped chan struct{}
	// Under the node's lock. It is working until it says when next to wake it.
	wakeAt  seam.Time
	working bool
}

func (n *Node) attach(worker harness.Worker) (*attachment, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.engine.Left():
		return nil, n.errLeft()
	case n.attached != nil:
		return nil, fmt.Errorf("%w: the node has an operator already", ErrInvalid)
	}
	a := &attachment{node: n, worker: worker, working: true}
	if n.attached = a; !n.virtual {
		a.roused, a.stopped = make(chan struct{}, 1), make(chan struct{})
		go func() {
			defer close(a.stopped)
			for range a.roused {
				worker.Work()
			}
		}()
	}
	return a, nil
}

func (n *Node) do(call func(seam.Time, *engine.Engine)) {
	now := n.begin()
	defer n.end()
	if !n.engine.Left() {
		call(now, n.engine)
	}
}

func (a *attachment) Do(call func(seam.Time, *engine.Engine)) { a.node.do(call) }

func (a *attachment) WakeAt(at seam.Time) {
	a.node.do(func(seam.Time, *engine.Engine) { a.wakeAt, a.working = at, false })
	a.node.driver.Wake()
}

func (a *attachment) Hurry() { a.node.do(func(seam.Time, *engine.Engine) { a.wakeAt = 0 }) }

func (a *attachment) Now() seam.Time { return a.node.driver.Now() }

func (a *attachment) Epoch() time.Time { return a.node.driver.WallEpoch() }

func (a *attachment) Ousted() error {
	a.node.mu.Lock()
	defer a.node.mu.Unlock()
	return a.node.engine.Ousted()
}

func (a *attachment) Virtual() bool { return a.node.virtual }

func (a *attachment) Detach() {
	n := a.node
	n.mu.Lock()
	n.attached = nil
	n.mu.Unlock()
	if a.roused != nil {
		close(a.roused)
		<-a.stopped
	}
}

// deadline may be called on nil.
func (a *attachment) deadline(e *engine.Engine) seam.Time {
	switch {
	case a == nil || a.working || e.Left():
		return seam.Never
	case e.Requests().Waiting() > 0 || e.Ownership().HasNews() || e.Statics().HasNews():
		return 0
	}
	return a.wakeAt
}

// due may be called on nil.
func (a *attachment) due(e *engine.Engine, driver seam.Driver) bool {
	return a != nil && a.deadline(e) <= driver.Now()
}

// rouseAttached is called with the lock, and reports whether the operator has worked already.
func (n *Node) rouseAttached() bool {
	a := n.attached
	if !a.due(n.engine, n.driver) {
		return false
	}
	if a.working = true; !n.virtual {
		select {
		case a.roused <- struct{}{}:
		default:
		}
		return false
	}
	n.mu.Unlock()
	defer n.mu.Lock()
	a.worker.Work()
	return true
}

func (n *Node) closeAttached() error {
	n.mu.Lock()
	a := n.attached
	n.mu.Unlock()
	if a == nil {
		return nil
	}
	return a.worker.Close()
}
