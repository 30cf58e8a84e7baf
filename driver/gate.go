package driver

import (
	"sync"
	"time"

	"github.com/throng/throng/internal/gate"
	"github.com/throng/throng/internal/seam"
)

// longestDrain is how long the last packets may take to pass the gate, or a tunnel.
const longestDrain = 500 * time.Millisecond

// A socketGate stands before all of a node's sockets, and counts bytes as they pass. It does not see TCP's repeats, DNS,
// announcements on the LAN or requests to the router.
type socketGate struct {
	counter *trafficCounter
	now     func() seam.Time
	// TCP cannot drop what it is given, so its writers queue one at a time, and leave the rest of the room to UDP.
	tcpTurn chan struct{}
	closed  chan struct{}

	mu    sync.Mutex
	gate  gate.Gate[gatedPacket]
	rate  int
	timer *time.Timer // Nil unless a packet waits.
}

type gatedPacket struct {
	cost  int
	class seam.Class
	write func()
}

func newSocketGate(counter *trafficCounter, now func() seam.Time) *socketGate {
	return &socketGate{counter: counter, now: now, tcpTurn: make(chan struct{}, 1), closed: make(chan struct{})}
}

func (g *socketGate) set(limits seam.Gate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gate.Set(g.now(), limits)
	g.rate = limits.Rate
}

// bytesPerSecond is zero while all may pass.
func (g *socketGate) bytesPerSecond() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rate
}

// pass counts so many wire bytes if they may go at once.
func (g *socketGate) pass(cost int, class seam.Class) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.gate.Pass(g.now(), cost) {
		return false
	}
	g.counter.count(class, cost)
	return true
}

// hold has a packet that could not pass written in its turn, or drops it.
func (g *socketGate) hold(cost int, class seam.Class, write func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.gate.HasRoom(cost) {
		g.enqueue(gatedPacket{cost, class, write})
	} else {
		g.counter.dropped.Add(uint64(cost))
	}
}

// await waits until so many wire bytes have been counted, which is at most seam.LargestPacket. It reports false if
// the gate or abandoned is closed first.
func (g *socketGate) await(cost int, abandoned <-chan struct{}) bool {
	if g.pass(cost, seam.Links) {
		return true
	}
	select {
	case g.tcpTurn <- struct{}{}:
	case <-abandoned:
		return false
	case <-g.closed:
		return false
	}
	passed := make(chan struct{})
	g.mu.Lock()
	g.enqueue(gatedPacket{cost, seam.Links, func() {
		<-g.tcpTurn
		close(passed)
	}})
	g.mu.Unlock()
	select {
	case <-passed:
		return true
	case <-abandoned:
	case <-g.closed:
	}
	return false
}

func (g *socketGate) enqueue(p gatedPacket) {
	g.gate.Hold(g.now(), p, p.cost)
	if g.timer == nil && !isClosed(g.closed) {
		g.timer = time.AfterFunc(g.gate.NextIn(g.now()), g.release)
	}
}

// release writes under the lock, so that no later packet overtakes.
func (g *socketGate) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if isClosed(g.closed) {
		return
	}
	for p, late, ok := g.gate.Release(g.now()); ok; p, late, ok = g.gate.Release(g.now()) {
		if g.counter.count(p.class, p.cost); late {
			g.counter.delayed.Add(uint64(p.cost))
		}
		p.write()
	}
	if g.gate.Waiting() > 0 {
		g.timer.Reset(g.gate.NextIn(g.now()))
	} else {
		g.timer = nil
	}
}

func (g *socketGate) spent() seam.Spent {
	g.mu.Lock()
	defer g.mu.Unlock()
	return seam.Spent{
		Total: g.counter.sent.Load(), Lent: g.counter.charged[seam.Forwarding].Load(), Received: g.counter.received.Load(),
		Waiting: g.gate.Waiting(), LongestWait: g.gate.TakeLongestWait(),
	}
}

// Close lets what waits go first, since the goodbyes are among it.
func (g *socketGate) Close() error {
	g.mu.Lock()
	wait := g.gate.EmptyIn(g.now())
	g.mu.Unlock()
	time.Sleep(min(wait, longestDrain))
	g.release()

	g.mu.Lock()
	defer g.mu.Unlock()
	if close(g.closed); g.timer != nil {
		g.timer.Stop()
	}
	return nil
}
