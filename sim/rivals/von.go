package rivals

import (
	"math"
	"slices"
	"time"

	"github.com/pzsz/voronoi"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// A newcomer's request goes to this many of the seed's nearest, in case some have gone.
const entries = 2

// VON is the Voronoi overlay of Hu and Liao (2004). A peer links to those in range, and to its enclosing neighbours, whose
// regions touch its own. Its boundary neighbours, whose regions reach beyond its range, tell it of those who come near. It is flat.
func VON() sim.Method {
	return sim.Method{Name: "von", Start: withSeed(gatewayOf(entries), func(m *sim.Machine) sim.Peer {
		return &von{mesh: mesh{player: playerOn(m)}}
	})}
}

type von struct {
	mesh
	// The enclosing neighbours of itself and of each that it knows, by its last diagram.
	enclosing map[sim.Addr][]sim.Addr
	// Whom it knows has changed since.
	stale bool
	// Until when its diagram may have gaps, after its join or a neighbour's going.
	mendsUntil time.Duration
}

// With no more neighbours than this, a change has the diagram drawn at the next step. With more, it waits for the round: a
// newcomer is then seldom an enclosing neighbour, and the diagrams take most of a run's time.
const fewNeighbours = 24

func (v *von) Step(pose *facade.Pose) {
	moved, round := v.step(pose)
	if round || v.present && v.stale && v.known.Len() <= fewNeighbours {
		v.redraw()
	}
	if round {
		v.dropUnneeded(func(c *contact) bool { return slices.Contains(v.enclosing[v.Addr()], c.addr) })
	}
	if moved {
		v.sendMove()
	}
}

// redraw compares notes with each new enclosing neighbour, and with all if one has gone, which fills the gap that a join or a leave has left.
func (v *von) redraw() {
	before := v.enclosing[v.Addr()]
	if slices.ContainsFunc(before, func(addr sim.Addr) bool { return !v.known.Has(addr) }) {
		before = nil
	}
	if len(before) == 0 {
		v.mendsUntil = v.Now() + silence
	}
	var boundary map[sim.Addr]bool
	v.enclosing, boundary = v.diagram(nil)
	v.stale = false
	for addr, c := range v.known.All() {
		encloses := slices.Contains(v.enclosing[v.Addr()], addr)
		switch c.flagged = boundary[addr] || encloses; {
		case encloses && (!c.linked || !slices.Contains(before, addr)):
			c.linked = true
			v.greet(addr, msgHello)
		case !c.linked:
			v.known.Delete(addr)
		}
	}
}

// diagram is of the peer, those that it knows, and a newcomer unless that is nil.
func (v *von) diagram(newcomer *sighting) (enclosing map[sim.Addr][]sim.Addr, boundary map[sim.Addr]bool) {
	now, reach := v.Now(), v.world.Range
	owners, sites, extent := make(map[voronoi.Vertex]sim.Addr, v.known.Len()+2), make([]voronoi.Vertex, 0, v.known.Len()+2), reach
	add := func(s *sighting) {
		// The sweep needs sites that are neither in one place nor in one row.
		sin, cos := math.Sincos(float64(s.addr) + 1)
		at := s.predict(now).Sub(v.own.position)
		site := voronoi.Vertex{X: at.X + 1e-5*reach*cos, Y: at.Y + 1e-5*reach*sin}
		owners[site], sites, extent = s.addr, append(sites, site), max(extent, math.Abs(site.X), math.Abs(site.Y))
	}
	add(&v.own)
	for addr, c := range v.known.All() {
		if newcomer == nil || addr != newcomer.addr {
			add(&c.sighting)
		}
	}
	if newcomer != nil {
		add(newcomer)
	}
	enclosing, boundary, extent = make(map[sim.Addr][]sim.Addr, len(sites)), map[sim.Addr]bool{}, 1e4*extent
	for _, edge := range voronoi.ComputeDiagram(sites, voronoi.NewBBox(-extent, extent, -extent, extent), false).Edges {
		a, b := owners[edge.LeftCell.Site], owners[edge.RightCell.Site]
		enclosing[a], enclosing[b] = append(enclosing[a], b), append(enclosing[b], a)
		if max(math.Hypot(edge.Va.X, edge.Va.Y), math.Hypot(edge.Vb.X, edge.Vb.Y)) > reach {
			boundary[a], boundary[b] = true, true
		}
	}
	return enclosing, boundary
}

// greet sends its own pose, and whom it takes for the other's enclosing neighbours.
func (v *von) greet(to sim.Addr, kind byte) {
	message := v.message(kind, &v.told)
	for _, addr := range v.enclosing[to] {
		if other := v.known.Get(addr); other != nil && other.heardAt != 0 {
			message = v.append(message, &other.sighting)
		}
	}
	v.Send(to, message)
}

func (v *von) Receive(from sim.Addr, message []byte) {
	count, body := v.known.Len(), message[1:]
	defer func() { v.stale = v.stale || v.known.Len() != count }()
	if !v.receive(from, message) {
		return
	}
	switch message[0] {
	case msgJoin:
		v.join(from, body)
	case msgMeet:
		v.greetAll(body)
	case msgHello, msgList:
		v.link(body)
		if v.greetAll(body[sightingSize:]); message[0] == msgHello {
			v.greet(from, msgList)
		}
	case msgFlaggedMove:
		v.lookOut(v.link(body))
	default:
		v.link(body)
	}
}

// greetAll leaves those who are not near to the next diagram, which shows whether they enclose the peer, unless that may have gaps.
func (v *von) greetAll(body []byte) {
	wanted := func(c *contact) bool { return v.Now() < v.mendsUntil || v.near(c.predict(v.Now()), v.own.position) }
	v.meet(body, wanted, func(addr sim.Addr) { v.greet(addr, msgHello) })
}

// lookOut tells a mover of those of its own enclosing neighbours that come into the mover's range, or enclose it.
func (v *von) lookOut(mover *contact) {
	now, message := v.Now(), []byte{msgMeet}
	for _, addr := range v.enclosing[v.Addr()] {
		switch c := v.known.Get(addr); {
		case c == nil || c.heardAt == 0:
		case v.near(c.predict(now), mover.position):
			message = v.introduce(message, mover, &c.sighting)
		case slices.Contains(v.enclosing[mover.addr], addr):
			message = v.append(message, &c.sighting) // The mover may not have needed it when it was last told.
		}
	}
	v.sendAny(mover.addr, message)
}

func (v *von) join(from sim.Addr, body []byte) {
	if from == sim.SeedAddr {
		v.enterThrough(body)
		return
	}
	newcomer := v.read(body)
	if v.passOn(&newcomer) {
		return
	}
	enclosing, _ := v.diagram(&newcomer)
	now, message := v.Now(), v.message(msgMeet, &v.told)
	for addr, c := range v.known.All() {
		if v.near(c.predict(now), newcomer.position) || slices.Contains(enclosing[newcomer.addr], addr) {
			message = v.append(message, &c.sighting)
		}
	}
	v.Send(newcomer.addr, message)
}
