package rivals

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// The paper names these two parameters of COVER, and gives no values. A region is split while it has more uncovered peers than the
// first, down to a side of so many ranges.
const mostUncovered, leastSide = 32, 2

// A region is a square of the quad-tree.
type region struct {
	// A 1, and then two bits for each quarter on the way down.
	path      uint32
	supernode sim.Addr
	corner    facade.Vec
	side      float64
}

func regionAt(path uint32, w sim.World) region {
	r := region{path: path, corner: w.Min, side: max(w.Max.X-w.Min.X, w.Max.Y-w.Min.Y)}
	for shift := bits.Len32(path) - 3; shift >= 0; shift -= 2 {
		r.side /= 2
		r.corner = r.corner.Add(facade.Vec{X: float64(path>>shift&1) * r.side, Y: float64(path>>shift>>1&1) * r.side})
	}
	return r
}

// offset is how far a place is from the middle, along the axis on which that is furthest.
func (r *region) offset(at facade.Vec) float64 {
	return max(math.Abs(at.X-r.corner.X-r.side/2), math.Abs(at.Y-r.corner.Y-r.side/2))
}

func (r *region) touches(at facade.Vec, reach float64) bool { return r.offset(at) <= r.side/2+reach }

func (r *region) appendTo(message []byte) []byte {
	return appendAddr(binary.BigEndian.AppendUint32(message, r.path), r.supernode)
}

const regionSize = 6

func readRegions(body []byte, w sim.World) (regions []region) {
	for ; len(body) >= regionSize; body = body[regionSize:] {
		r := regionAt(binary.BigEndian.Uint32(body), w)
		r.supernode = readAddr(body[4:])
		regions = append(regions, r)
	}
	return regions
}

// A supernode is a player's extra task.
type supernode struct {
	reporters player
	regions   []*posting
}

// receive serves a report for a region that is no longer its own too, so that a hand-over leaves no gap. It only does not say so.
func (s *supernode) receive(message []byte) {
	p := &s.reporters
	if message[0] == msgAppoint {
		r := readRegions(message[1:], p.world)[0]
		s.regions = append(slices.DeleteFunc(s.regions, func(old *posting) bool { return old.path == r.path }), &posting{r, p.Now()})
		return
	}
	reporter, named := p.hear(p.read(message[1:])), readRegions(message[1+sightingSize:], p.world)[0]
	if p.introduceTo(reporter); slices.ContainsFunc(s.regions, func(r *posting) bool { return r.path == named.path }) {
		p.Send(reporter.addr, named.appendTo([]byte{msgServing}))
	}
}

// round tells the seed how many each region has, and who is nearest the middle of each of its quarters.
func (s *supernode) round() {
	p := &s.reporters
	p.forget(2 * heartbeat)
	s.regions = slices.DeleteFunc(s.regions, func(r *posting) bool { return p.Now()-r.heardAt >= 3*heartbeat })
	for _, r := range s.regions {
		count := 0
		for _, c := range p.known.All() {
			if r.touches(c.position, 0) {
				count++
			}
		}
		message := binary.BigEndian.AppendUint16(r.appendTo([]byte{msgLoad}), uint16(count))
		for i := range uint32(4) {
			quarter := regionAt(r.path<<2|i, p.world)
			least := math.Inf(1)
			for addr, c := range p.known.All() {
				if d := quarter.offset(c.position); d < least {
					quarter.supernode, least = addr, d
				}
			}
			message = quarter.appendTo(message)
		}
		p.Send(sim.SeedAddr, message)
	}
}

// A quadTree is COVER's seed. No source says who keeps the tree. Here the seed does, and appoints the supernodes; it hears of no
// move, and introduces nobody but newcomers.
type quadTree struct {
	gateway
	leaves []*leaf
}

// A new region's peers go on reporting to the old one for a while. Its loads are too low until then, and would have it merged again.
const settlingTime = 8 * heartbeat

type leaf struct {
	posting
	count  int
	madeAt time.Duration
}

func newQuadTree(m *sim.Machine) sim.Peer {
	return &quadTree{gateway{host: hostOn(m), count: entries}, []*leaf{{posting: posting{region: regionAt(1, m.World())}}}}
}

func (q *quadTree) Receive(from sim.Addr, message []byte) {
	switch body := message[1:]; message[0] {
	case msgWhere:
		asker, answer := q.read(body), []byte{msgRegions}
		for _, l := range q.leaves {
			if l.touches(asker.position, (soughtWithin+1)*q.world.Range) {
				if q.vacant(l) {
					q.appoint(l, from)
				}
				answer = l.appendTo(answer)
			}
		}
		q.Send(from, answer)
	case msgLoad:
		path := readRegions(body, q.world)[0].path
		if i := slices.IndexFunc(q.leaves, func(l *leaf) bool { return l.path == path && l.supernode == from }); i >= 0 {
			l, count := q.leaves[i], int(binary.BigEndian.Uint16(body[regionSize:]))
			if count > l.count || q.Now()-l.madeAt >= settlingTime {
				l.count = count
			}
			q.reshape(i, readRegions(body[regionSize+2:], q.world))
		}
	default:
		for _, l := range q.leaves {
			if l.supernode == from && message[0] == msgGoodbye {
				l.supernode = sim.SeedAddr
			}
		}
		q.gateway.Receive(from, message)
	}
}

func (q *quadTree) vacant(l *leaf) bool {
	return l.supernode == sim.SeedAddr || q.Now()-l.heardAt >= 3*time.Second
}

// appoint lasts three rounds, and is renewed with each load.
func (q *quadTree) appoint(l *leaf, to sim.Addr) {
	if l.supernode, l.heardAt = to, q.Now(); to != sim.SeedAddr {
		q.Send(to, l.appendTo([]byte{msgAppoint}))
	}
}

func (q *quadTree) reshape(i int, quarters []region) {
	l := q.leaves[i]
	family := func(other *leaf) bool { return other.path>>2 == l.path>>2 }
	siblings, together := 0, 0
	for _, other := range q.leaves {
		if family(other) {
			siblings, together = siblings+1, together+other.count
		}
	}
	switch {
	case l.count > mostUncovered && l.side/2 >= leastSide*q.world.Range && l.path < 1<<28:
		q.leaves = slices.Delete(q.leaves, i, i+1)
		for _, r := range quarters {
			quarter := &leaf{posting{region: r}, mostUncovered, q.Now()}
			q.leaves = append(q.leaves, quarter)
			q.appoint(quarter, r.supernode)
		}
	case siblings == 4 && together < mostUncovered/2:
		parent := &leaf{posting{region: regionAt(l.path>>2, q.world)}, together, q.Now()}
		q.leaves = append(slices.DeleteFunc(q.leaves, family), parent)
		q.appoint(parent, l.supernode)
	default:
		q.appoint(l, l.supernode)
	}
}
