package rivals

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// COVER is a reconstruction of the method of Morillo, Moncho, Orduña and Duato (2006). A peer links to those in range. It is
// covered if their ranges cover the rim of its own, since one of them then sees first whoever comes near. A peer that is not
// reports to the supernodes of a quad-tree, which are players too. It is flat.
func COVER() sim.Method {
	return sim.Method{Name: "cover", Start: withSeed(newQuadTree, func(m *sim.Machine) sim.Peer {
		return &cover{mesh: mesh{player: playerOn(m)}, supernode: supernode{reporters: playerOn(m)}}
	})}
}

type cover struct {
	mesh
	covered bool
	// The regions around the place where it has last asked for them, and when that was.
	regions   []*posting
	askedFrom facade.Vec
	askedAt   time.Duration
	supernode supernode
}

// A posting is a region as a peer that reports to it knows it.
type posting struct {
	region
	heardAt time.Duration
}

func (c *cover) Step(pose *facade.Pose) {
	moved, round := c.step(pose)
	if round {
		c.dropUnneeded(func(*contact) bool { return false })
		c.pickLookouts()
		c.supernode.round()
	}
	if moved {
		c.sendMove()
	}
	if moved && !c.covered {
		c.report()
	}
}

// An arc is the part of the rim that a neighbour's range covers, in radians.
type arc struct {
	from, to float64
	by       *contact
}

// pickLookouts flags few neighbours that cover as much of the rim as all do.
func (c *cover) pickLookouts() {
	now, reach := c.Now(), soughtWithin*c.world.Range
	var arcs []arc
	for _, n := range c.known.All() {
		offset := n.predict(now).Sub(c.own.position)
		if n.flagged = false; now-n.heardAt < 2*heartbeat && offset.Length() < reach {
			half := math.Acos(offset.Length() / (2 * reach))
			from := math.Mod(math.Atan2(offset.Y, offset.X)-half+2*math.Pi, 2*math.Pi)
			arcs = append(arcs, arc{from, from + 2*half, n}, arc{from - 2*math.Pi, from + 2*half - 2*math.Pi, n})
		}
	}
	slices.SortStableFunc(arcs, func(a, b arc) int { return cmp.Compare(a.from, b.from) })
	c.covered = true
	for reached := 0.0; reached < 2*math.Pi; {
		best := arc{to: reached}
		for ; len(arcs) > 0 && arcs[0].from <= reached; arcs = arcs[1:] {
			if arcs[0].to > best.to {
				best = arcs[0]
			}
		}
		switch {
		case best.by != nil:
			best.by.flagged, reached = true, best.to
		case len(arcs) > 0:
			c.covered, reached = false, arcs[0].from
		default:
			c.covered = false
			return
		}
	}
}

// report goes to the supernode of each region that its range touches, so that borders part nobody.
func (c *cover) report() {
	now, reach := c.Now(), soughtWithin*c.world.Range
	doubtful := c.regions == nil || !within(c.askedFrom, c.own.position, c.world.Range)
	for _, r := range c.regions {
		if !r.touches(c.own.position, reach) {
			r.heardAt = now
			continue
		}
		doubtful = doubtful || now-r.heardAt >= 3*heartbeat
		c.Send(r.supernode, r.appendTo(c.message(msgReport, &c.told)))
	}
	if doubtful && (c.askedAt == 0 || now-c.askedAt >= heartbeat) {
		c.askedAt, c.askedFrom = now, c.own.position
		c.Send(sim.SeedAddr, c.message(msgWhere, &c.own))
	}
}

func (c *cover) Receive(from sim.Addr, message []byte) {
	if !c.receive(from, message) {
		return
	}
	switch body := message[1:]; message[0] {
	case msgJoin:
		c.join(from, body)
	case msgMeet:
		c.meet(body, func(*contact) bool { return true }, func(addr sim.Addr) { c.Send(addr, c.message(msgHello, &c.told)) })
	case msgHello:
		c.link(body)
		c.Send(from, c.message(msgMove, &c.told))
	case msgFlaggedMove:
		c.introduceTo(c.link(body))
	case msgMove:
		c.link(body)
	case msgRegions:
		c.regions = c.regions[:0]
		for _, r := range readRegions(body, c.world) {
			c.regions = append(c.regions, &posting{r, c.Now()})
		}
		c.report()
	case msgServing:
		for _, r := range c.regions {
			if r.supernode == from && r.path == readRegions(body, c.world)[0].path {
				r.heardAt = c.Now()
			}
		}
	default:
		c.supernode.receive(message)
	}
}

// introduceTo tells a peer of the others that are near it.
func (p *player) introduceTo(mover *contact) {
	now, message := p.Now(), []byte{msgMeet}
	for _, n := range p.known.All() {
		if now-n.heardAt < 2*heartbeat && within(n.predict(now), mover.position, soughtWithin*p.world.Range) {
			message = p.introduce(message, mover, &n.sighting)
		}
	}
	p.sendAny(mover.addr, message)
}

// join finds a newcomer its neighbours in a covered crowd, of which no supernode knows.
func (c *cover) join(from sim.Addr, body []byte) {
	if from == sim.SeedAddr {
		c.enterThrough(body)
	} else if newcomer := c.read(body); !c.passOn(&newcomer) && newcomer.addr != c.Addr() {
		if c.introduceTo(&contact{sighting: newcomer}); c.near(c.own.position, newcomer.position) {
			c.Send(newcomer.addr, c.message(msgMeet, &c.told))
		}
	}
}
