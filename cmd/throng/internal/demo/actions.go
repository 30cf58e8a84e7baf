package demo

import (
	"errors"
	"time"

	"github.com/throng/throng/internal/harness"
)

const returnAfter = 10 * time.Second

// A poor connection to another continent, each way.
var addedLag = harness.Lag{Delay: 120 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.02}

func (d *Demo) lagOf(m *member) harness.Lag {
	switch {
	case m.crashed.Load():
		return harness.Lag{Loss: 1}
	case d.lagged.Load():
		return addedLag
	}
	return harness.Lag{}
}

// setCrowd calls all walkers to a point, or sends them home.
func (d *Demo) setCrowd(on bool, at point) {
	d.mu.Lock()
	defer d.mu.Unlock()
	const reach = halfWidth - crowdSpread
	if p := &d.plan; on {
		p.crowdAt, p.crowdUntil = point{min(max(at.x, -reach), reach), min(max(at.y, -reach), reach)}, p.now+crowdLength
		d.events.write(p.now, "action", "A flash crowd is called")
	} else if p.now < p.crowdUntil {
		p.crowdUntil = 0
		d.events.write(p.now, "action", "The crowd is sent home")
	}
}

func (d *Demo) setLag(on bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch was := d.lagged.Swap(on); {
	case on && !was:
		d.events.write(d.now(), "action", "Packets now take %v, and %g%% are lost", addedLag.Delay, 100*addedLag.Loss)
	case was && !on:
		d.events.write(d.now(), "action", "The lag is gone")
	}
}

var errNoServer = errors.New("no walker serves a cell just now")

// crash silences the walker that serves the busiest cell, so that its goodbye reaches nobody. Another takes its role later.
func (d *Demo) crash() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var victim state
	busiest, most := "", -1
	for _, s := range d.survey() {
		for _, cell := range s.served() {
			if s.walker != nil && cell.Subscriptions > most {
				victim, busiest, most = s, cellName(&cell), cell.Subscriptions
			}
		}
	}
	if victim.member == nil || d.ctx.Err() != nil {
		return errNoServer
	}
	victim.crashed.Store(true)
	d.remove(victim.member)
	d.events.write(d.now(), "action", "%s, which served cell %s, has crashed", victim.name, busiest)
	d.events.orphans[busiest] = true
	d.tasks.Go(func() { _ = victim.node.Close() }) // Its packets go nowhere.
	d.addWalker(victim.walker.role, returnAfter)
	return nil
}
