package measure

import (
	"iter"
	"math"
	"time"

	"github.com/throng/throng/sim/internal/course"
)

// A grid finds the entities that may be within one square's side of a place. It ignores height.
type grid struct {
	side    float64
	squares map[uint64]int // Index into members.
	members [][]member     // Kept from one filling to the next, so that refilling allocates nothing.
}

// A member is all that the search for pairs asks about an entity, so that it reads memory in a row.
type member struct {
	position   course.Vec
	radius     float64
	age, grace time.Duration
	entity     int32
}

func (g *grid) reset(side float64) {
	if g.squares == nil {
		g.squares = map[uint64]int{}
	}
	g.side = side
	clear(g.squares)
}

// key wraps far out, which can only bring more candidates.
func (g *grid) key(p course.Vec, dx, dy int64) uint64 {
	x, y := int64(math.Floor(p.X/g.side))+dx, int64(math.Floor(p.Y/g.side))+dy
	return uint64(uint32(x))<<32 | uint64(uint32(y))
}

func (g *grid) add(m member) {
	key := g.key(m.position, 0, 0)
	square, found := g.squares[key]
	if !found {
		if square = len(g.squares); square == len(g.members) {
			g.members = append(g.members, nil)
		}
		g.squares[key], g.members[square] = square, g.members[square][:0]
	}
	g.members[square] = append(g.members[square], m)
}

// around yields the members of each of the nine squares around p.
func (g *grid) around(p course.Vec) iter.Seq[[]member] {
	return func(yield func([]member) bool) {
		for dx := int64(-1); dx <= 1; dx++ {
			for dy := int64(-1); dy <= 1; dy++ {
				if square, found := g.squares[g.key(p, dx, dy)]; found && !yield(g.members[square]) {
					return
				}
			}
		}
	}
}
