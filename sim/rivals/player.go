package rivals

import (
	"iter"
	"math"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// A player is what the peers of all methods share: an entity, and the others that they know of.
type player struct {
	host
	// Its entity as it is, and as the others were last told.
	present   bool
	own, told sighting
	// How long it predicts from a pose, and remembers one.
	horizon, memory time.Duration
	// Whether it shows those that only others have told it of.
	hearsay bool
	known   contacts
}

func playerOn(m *sim.Machine) player {
	return player{host: hostOn(m), horizon: math.MaxInt64 / 2, memory: silence}
}

// take reports whether the others' prediction has to be put right.
func (p *player) take(pose *facade.Pose, beat time.Duration) bool {
	now, first := p.Now(), !p.present
	p.present, p.own = true, sighting{p.Addr(), now, pose.Position, pose.Velocity}
	since := now - p.told.at
	due := first || since >= beat || since >= p.world.Interval && !within(p.told.predict(now), pose.Position, p.world.Tolerance)
	if due {
		p.told = p.own
	}
	return due
}

// note keeps the later of two poses.
func (p *player) note(s sighting) *contact {
	c := p.known.Get(s.addr)
	if c == nil {
		return p.known.Add(contact{sighting: s, neededAt: p.Now()})
	}
	if s.at >= c.at {
		c.sighting = s
	}
	return c
}

// hear is note for what the entity's own peer, or a server, has said.
func (p *player) hear(s sighting) *contact {
	c := p.note(s)
	c.heardAt = p.Now()
	return c
}

// forget reports whether it has lost a link.
func (p *player) forget(after time.Duration) (lost bool) {
	now := p.Now()
	for addr, c := range p.known.All() {
		if now-max(c.heardAt, c.at) >= after {
			lost = lost || c.linked && c.heardAt != 0
			p.known.Delete(addr)
		}
	}
	return lost
}

func (p *player) Sees() iter.Seq2[sim.Addr, facade.Vec] {
	return func(yield func(sim.Addr, facade.Vec) bool) {
		now, reach := p.Now(), shownWithin*p.world.Range
		for addr, c := range p.known.All() {
			if at := c.predict(min(now, c.at+p.horizon)); (c.heardAt != 0 || p.hearsay) && within(at, p.own.position, reach) && !yield(addr, at) {
				return
			}
		}
	}
}

func (p *player) vanish() { p.present, p.known = false, contacts{} }
