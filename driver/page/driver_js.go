package page

import (
	"errors"
	"net/netip"
	"sync"
	"syscall/js"
	"time"

	"github.com/throng/throng/internal/gate"
	"github.com/throng/throng/internal/seam"
)

const (
	// seam.Time zero means "not yet".
	clockStart = time.Second
	// What IP, UDP, DTLS and SCTP add to a packet. A script is not told, and a tunnel's is about the same.
	overhead = 20 + 8 + 37 + 28
)

// A page is not told its address. This one is RFC 7600's, for a host that has none.
var unknownAddr = netip.MustParseAddrPort("192.0.0.8:9")

// A Driver runs one core. It implements seam.Driver.
//
// A worker has one thread, and nothing here waits while it holds the core. So a call from the script runs to its end.
type Driver struct {
	script js.Value
	epoch  time.Time
	core   seam.Core
	wake   chan struct{}
	// The script's calls run a round themselves, which saves waking a goroutine for each packet.
	mu       sync.Mutex
	timer    *time.Timer
	timerAt  seam.Time
	deadline seam.Time
	idle     chan struct{} // Gets a value when a round leaves the core with no deadline.
	stop     chan struct{}

	gate            gate.Gate[seam.Send]
	spentAt, keptAt seam.Time
	counted         sync.Mutex
	traffic         seam.Traffic
}

// Open finds the script.
func Open() (*Driver, error) {
	script := js.Global().Get("throngCarrier")
	if script.IsUndefined() {
		return nil, errors.New("in a browser, a node runs only in the worker of throng.js")
	}
	return &Driver{
		script: script, epoch: time.Now().Add(-clockStart), timer: time.NewTimer(0),
		wake: make(chan struct{}, 1), idle: make(chan struct{}, 1), stop: make(chan struct{}),
	}, nil
}

// Run hands core its first input, and returns.
func (d *Driver) Run(core seam.Core) {
	d.core = core
	d.listen()
	d.handle(seam.Listening{Addrs: []netip.AddrPort{unknownAddr}})
	go func() {
		for {
			select {
			case <-d.stop:
				return
			case <-d.wake:
			case <-d.timer.C:
				d.timerAt = 0
			}
			d.handle(nil)
		}
	}()
}

// handle runs one round, with an input or without.
func (d *Driver) handle(in seam.Input) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.Now()
	if in != nil {
		d.core.Handle(now, in)
	}
	if now >= d.deadline && now.Sub(d.spentAt) >= seam.SpentEvery {
		d.spentAt = now
		t := d.Traffic()
		d.core.Handle(now, seam.Spent{Total: t.Sent, Received: t.Received, Waiting: d.gate.Waiting(), LongestWait: d.gate.TakeLongestWait()})
	}
	for packet, _, ok := d.gate.Release(now); ok; packet, _, ok = d.gate.Release(now) {
		d.write(packet)
	}
	for out, ok := d.core.Poll(now); ok; out, ok = d.core.Poll(now) {
		d.carryOut(now, out)
	}
	d.deadline = d.core.Deadline()
	next := d.deadline
	if d.gate.Waiting() > 0 {
		next = min(next, now.Add(d.gate.NextIn(now)))
	}
	if next == seam.Never {
		signal(d.idle)
	} else if next != d.timerAt {
		d.timerAt = next
		d.timer.Reset(next.Sub(now))
	}
}

func (d *Driver) send(now seam.Time, packet seam.Send) {
	switch cost := overhead + len(packet.Data); {
	case d.gate.Pass(now, cost):
		d.write(packet)
	case d.gate.HasRoom(cost):
		d.gate.Hold(now, packet, cost)
	default:
		d.count(func(t *seam.Traffic) { t.Dropped += uint64(cost) })
	}
}

func (d *Driver) count(change func(*seam.Traffic)) {
	d.counted.Lock()
	defer d.counted.Unlock()
	change(&d.traffic)
}

// Traffic implements seam.Driver.
func (d *Driver) Traffic() seam.Traffic {
	d.counted.Lock()
	defer d.counted.Unlock()
	return d.traffic
}

// Epoch returns the instant of seam.Time zero.
func (d *Driver) Epoch() time.Time { return d.epoch }

// WallEpoch implements seam.Driver.
func (d *Driver) WallEpoch() time.Time {
	now := time.Now()
	return now.Round(0).Add(-now.Sub(d.epoch))
}

// Now implements seam.Driver.
func (d *Driver) Now() seam.Time { return seam.Time(time.Since(d.epoch)) }

// Wake implements seam.Driver.
func (d *Driver) Wake() { signal(d.wake) }

// Close implements seam.Driver. The script then ends the worker, with all that it holds.
func (d *Driver) Close() error {
	defer close(d.stop)
	for more := d.core != nil; more; more = d.core.Lingers() {
		d.handle(nil)
		select {
		case <-d.idle:
			return nil
		case <-time.After(seam.FlushTimeout):
		}
	}
	return nil
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
