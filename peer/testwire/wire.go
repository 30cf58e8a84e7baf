// Package testwire joins nodes' links in virtual time, for the tests of the parts below the engine.
// Unlike the simulator it models no costs, and lets a test lose any packet.
//
// It is an engine part, not public API. It imports only contact, self and internal, so that the tests of transport can use it.
package testwire

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
)

// Step is the grain of the wire's time.
const Step = 10 * time.Millisecond

const tickEvery = 100 * time.Millisecond

// A Wire carries the packets of some hosts.
type Wire struct {
	// Each trip takes Delay, and up to Jitter more.
	Delay, Jitter time.Duration
	// Loss is the share of packets that are lost.
	Loss float64
	// Passes, if set, says whether a packet gets through, as a router would.
	Passes func(from, to *Host, packet []byte) bool
	Random *rand.Rand

	now   seam.Time
	hosts []*Host
	due   map[seam.Time][]func()
}

// New returns a wire with a delay of 20 ms.
func New(seed uint64) *Wire {
	return &Wire{
		Delay: 20 * time.Millisecond, Random: rand.New(rand.NewPCG(seed, 0)),
		now: seam.Time(time.Hour), due: map[seam.Time][]func(){},
	}
}

// Add puts a host on the wire.
func (w *Wire) Add(h *Host) {
	h.wire, w.hosts = w, append(w.hosts, h)
}

// Advance runs the hosts for a while.
func (w *Wire) Advance(d time.Duration) {
	for until := w.now.Add(d); w.now < until; {
		w.now = w.now.Add(Step)
		for _, happen := range w.due[w.now] {
			happen()
		}
		delete(w.due, w.now)
		for _, h := range w.hosts {
			if !h.Crashed {
				h.run(w.now%seam.Time(tickEvery) == 0)
			}
		}
	}
}

// After has something happen later.
func (w *Wire) After(d time.Duration, happen func()) { w.at(w.later(d), happen) }

func (w *Wire) at(t seam.Time, happen func()) { w.due[t] = append(w.due[t], happen) }

func (w *Wire) later(d time.Duration) seam.Time { return w.now.Add(max(d.Round(Step), Step)) }

func (w *Wire) trip() time.Duration {
	return w.Delay + time.Duration(w.Random.Int64N(int64(w.Jitter)+1))
}

func (w *Wire) send(from *Host, out seam.Send) {
	i := slices.IndexFunc(w.hosts, func(h *Host) bool { return !h.Crashed && h.Node.Local[0] == out.To })
	if i < 0 || from.away() || w.Passes != nil && !w.Passes(from, w.hosts[i], out.Data) || w.Random.Float64() < w.Loss {
		return
	}
	to, source := w.hosts[i], from.Node.Local[0]
	w.After(w.trip(), func() {
		if !to.away() {
			to.Links.Received(to.Now(), seam.Received{From: source, Data: out.Data})
		}
	})
}
