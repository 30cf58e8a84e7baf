package driver

import (
	"context"
	"net/netip"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const (
	// inboxForPackets is the part of the inbox that a flood can fill. The rest is for inputs that may not be lost.
	inboxForPackets = 1024
	inboxSize       = inboxForPackets + 64
)

// An event is an input on its way to the loop.
type event struct {
	input  seam.Input
	tunnel *ownTunnel // Set if the input is from one, which the core may have given up since.
}

// post waits for room in the inbox. Once the loop has stopped, it discards.
func (d *Driver) post(e event) {
	select {
	case d.inbox <- e:
	case <-d.stopped:
	}
}

// offer drops what the loop has no time for.
func (d *Driver) offer(e event) {
	if len(d.inbox) < inboxForPackets {
		select {
		case d.inbox <- e:
		default:
		}
	}
}

// A loop owns the core and the state that must change in step with what the core has heard.
type loop struct {
	*Driver
	core seam.Core

	timer    *time.Timer
	deadline seam.Time // The core's, at the end of the last round.
	gated    bool
	spentAt  seam.Time
	tunnel   *ownTunnel                        // The latest, unless it has been given up.
	routes   map[ident.PeerID][]netip.AddrPort // Kept for the DHT until it starts.
}

func newLoop(d *Driver, core seam.Core) *loop {
	return &loop{Driver: d, core: core, timer: time.NewTimer(0), routes: map[ident.PeerID][]netip.AddrPort{}}
}

func (p *loop) run() {
	defer close(p.stopped)
	defer p.timer.Stop()
	p.turnUntil(p.closing, false)
	p.poll(p.Now(), false)
	for more := true; more && p.deadline != seam.Never; more = p.core.Lingers() {
		flush, cancel := context.WithTimeout(p.ctx, seam.FlushTimeout)
		p.turnUntil(flush.Done(), true)
		cancel()
	}
}

// turnUntil runs rounds until end is closed or, with orIdle, the core has no deadline.
func (p *loop) turnUntil(end <-chan struct{}, orIdle bool) {
	for !orIdle || p.deadline != seam.Never {
		rang := false
		select {
		case e := <-p.inbox:
			now := p.Now()
			p.handle(now, e)
			// Only what is here already, so that a flood cannot keep the core from being polled.
			for range len(p.inbox) {
				p.handle(now, <-p.inbox)
			}
		case <-p.timer.C:
			rang = true
		case <-p.wake:
		case <-end:
			return
		}
		p.poll(p.Now(), rang)
	}
}

func (p *loop) handle(now seam.Time, e event) {
	if e.tunnel != nil && e.tunnel != p.tunnel {
		return
	}
	if in, ok := e.input.(seam.Tunnelled); ok {
		if p.tunnel.open = in.Err == nil; p.tunnel.open {
			p.tunnelled.Store(true)
		}
	}
	p.core.Handle(now, e.input)
}

// poll ends a round. It sets the timer only if that has rung, or the deadline has moved.
func (p *loop) poll(now seam.Time, rang bool) {
	if p.gated && now >= p.deadline && now.Sub(p.spentAt) >= seam.SpentEvery {
		p.spentAt = now
		p.core.Handle(now, p.gate.spent())
	}
	for out, ok := p.core.Poll(now); ok; out, ok = p.core.Poll(now) {
		p.carryOut(out)
	}
	if deadline := p.core.Deadline(); rang || deadline != p.deadline {
		if p.deadline = deadline; deadline == seam.Never {
			p.timer.Stop()
		} else {
			p.timer.Reset(deadline.Sub(p.Now()))
		}
	}
}

func (p *loop) carryOut(out seam.Output) {
	switch out := out.(type) {
	case seam.Send:
		p.send(out)
	case seam.Probe:
		p.probe(out)
	case seam.Gate:
		p.gated = true
		p.gate.set(out)
	case seam.Tunnel:
		p.openTunnel(out.Seed)
	case seam.ServeTunnels:
		p.tunnelServer.serve(out.On)
	case seam.KeepTunnel:
		p.tunnelServer.keep(out.Carrier)
	case seam.KeepChannel:
		if p.channels != nil {
			p.channels.Keep(out.To)
		}
	case seam.Serve:
		p.serve(out.On)
	case seam.Route:
		p.route(out)
	case seam.Lookup:
		p.lookUp(out)
	case seam.Verdict:
		p.verdicts.give(out)
	case seam.Publish:
		p.peerList.Store(&out.Body)
	case seam.Remember:
		p.remember(out.Body)
	case seam.Fetch:
		p.tasks.Go(func() { p.post(event{input: p.fetch(out.Seed)}) })
	}
}
