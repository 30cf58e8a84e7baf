package cell

import (
	"iter"
	"math"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/proto"
)

// An index names the cube that is centred on these multiples of the cell size. Centring them keeps
// a flat world in one layer.
type index struct {
	scene   string
	x, y, z int64
}

func indexAt(scene string, position geom.Vec, size float64) index {
	along := func(coordinate float64) int64 { return int64(math.Floor(coordinate/size + 0.5)) }
	return index{scene, along(position.X), along(position.Y), along(position.Z)}
}

// touched yields the cells that a sphere touches.
func touched(scene string, centre geom.Vec, radius, size float64) iter.Seq[index] {
	return func(yield func(index) bool) {
		corner := geom.Vec{X: radius, Y: radius, Z: radius}
		low, high := indexAt(scene, centre.Sub(corner), size), indexAt(scene, centre.Add(corner), size)
		for x := low.x; x <= high.x; x++ {
			for y := low.y; y <= high.y; y++ {
				for z := low.z; z <= high.z; z++ {
					if at := (index{scene, x, y, z}); at.touches(centre, radius, size) && !yield(at) {
						return
					}
				}
			}
		}
	}
}

func (i index) touches(centre geom.Vec, radius, size float64) bool {
	outside := func(coordinate float64, cell int64) float64 {
		return max(math.Abs(coordinate-float64(cell)*size)-size/2, 0)
	}
	return geom.Vec{X: outside(centre.X, i.x), Y: outside(centre.Y, i.y), Z: outside(centre.Z, i.z)}.Length() <= radius
}

func (i index) key(world ident.WorldID) ident.Key {
	return ident.Hash("cell", world[:], []byte(i.scene), ident.Uint64(uint64(i.x)), ident.Uint64(uint64(i.y)), ident.Uint64(uint64(i.z)))
}

func (i index) place() *proto.Place {
	return &proto.Place{Kind: &proto.Place_Cell{Cell: &proto.Cell{Scene: i.scene, X: i.x, Y: i.y, Z: i.z}}}
}

func readIndex(m *proto.Cell) index { return index{m.GetScene(), m.GetX(), m.GetY(), m.GetZ()} }
