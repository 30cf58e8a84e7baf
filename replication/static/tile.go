// Package static sends the entities that operators keep on disk. It is an engine part, not public API. It may import package
// replication, which shows them to the game, and all that that may.
//
// Such an entity stands still, so it needs no stream. Space is cut into tiles, and each node's Follower asks each operator's
// Keeper for the tiles around its own entities. Every change gives an entity a version that its keeper has never used. A
// follower that comes back to a tile sends digests of the versions that it has, and gets only the difference.
package static

import (
	"encoding/binary"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
)

// A large body is seen from afar. It has larger tiles, so that looking for it does not fetch all the small ones in between.
// Both figures are shares of the cell size.
var classes = [...]struct{ side, radius float64 }{{1.0 / 8, 1.0 / 128}, {1.0 / 4, 1.0 / 16}, {1, 1}}

// Hidden entities have a class that nobody can follow.
const hiddenClass = uint64(len(classes))

// A Key names a tile.
type Key struct {
	// All are of one width, so that a map hashes a key in one go.
	scene, class uint64
	at           [3]int64
}

// before is the order of around.
func (k Key) before(other Key) bool {
	return k.class < other.class || k.class == other.class && slices.Compare(k.at[:], other.at[:]) < 0
}

func sceneKey(scene string) uint64 {
	hash := ident.Hash("scene", []byte(scene))
	return binary.BigEndian.Uint64(hash[:])
}

// KeyOf returns an entity's tile.
func KeyOf(b *replication.Blueprint, cellSize float64) Key {
	if b.Hidden {
		return Key{class: hiddenClass}
	}
	k := Key{scene: sceneKey(b.Scene)}
	for k.class < hiddenClass-1 && b.Radius > classes[k.class].radius*cellSize {
		k.class++
	}
	for axis, at := range axes(b.Pose.Position) {
		k.at[axis] = int64(math.Floor(at / (classes[k.class].side * cellSize)))
	}
	return k
}

func axes(v geom.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }

// Bytes begins no other key's. Stores have it.
func (k Key) Bytes() []byte {
	b := append(binary.BigEndian.AppendUint64(make([]byte, 0, 16), k.scene), byte(k.class))
	for _, at := range k.at {
		b = binary.AppendVarint(b, at)
	}
	return b
}

func readKey(b []byte) (k Key, ok bool) {
	if len(b) < 9 {
		return k, false
	}
	k.scene, k.class, b = binary.BigEndian.Uint64(b), uint64(b[8]), b[9:]
	for axis := range k.at {
		var size int
		if k.at[axis], size = binary.Varint(b); size <= 0 {
			return k, false
		}
		b = b[size:]
	}
	return k, len(b) == 0 && k.class < hiddenClass
}

// around yields the tiles that may have an entity within so many ranges of a viewpoint, and a margin.
func around(scene uint64, viewpoint geom.Vec, interest, ranges, margin, cellSize float64) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for class, c := range classes {
			side := c.side * cellSize
			at, reach := axes(viewpoint.Scale(1/side)), (ranges*(interest+c.radius*cellSize)+margin)/side
			span := func(axis int) (low, high int64) {
				return int64(math.Floor(at[axis] - reach)), int64(math.Floor(at[axis] + reach))
			}
			gap := func(axis int, index int64) float64 { return max(float64(index)-at[axis], at[axis]-float64(index+1), 0) }
			for x, last := span(0); x <= last; x++ {
				for y, last := span(1); y <= last; y++ {
					for z, last := span(2); z <= last; z++ {
						if (geom.Vec{X: gap(0, x), Y: gap(1, y), Z: gap(2, z)}).Length() <= reach && !yield(Key{scene, uint64(class), [3]int64{x, y, z}}) {
							return
						}
					}
				}
			}
		}
	}
}

// listsOf keeps the order of the keys.
func listsOf(keys []Key) (lists []*proto.TileList) {
	var last Key
	for i, k := range keys {
		if i == 0 || k.scene != last.scene || k.class != last.class {
			lists, last = append(lists, &proto.TileList{Scene: k.scene, SizeClass: uint32(k.class)}), Key{}
		}
		list := lists[len(lists)-1]
		if step := [3]int64{k.at[0] - last.at[0], k.at[1] - last.at[1], k.at[2] - last.at[2]}; step == [3]int64{2: 1} && len(list.GetSteps()) > 0 {
			list.Steps[len(list.GetSteps())-1]++
		} else {
			list.Steps = append(list.Steps, step[0], step[1], step[2], 0)
		}
		last = k
	}
	return lists
}

func keysOf(lists []*proto.TileList) (keys []Key, ok bool) {
	for _, list := range lists {
		steps, k := list.GetSteps(), Key{scene: list.GetScene(), class: uint64(list.GetSizeClass())}
		if len(steps)%4 != 0 || list.GetSizeClass() >= uint32(hiddenClass) {
			return nil, false
		}
		for ; len(steps) > 0; steps = steps[4:] {
			if steps[3] < 0 || steps[3] >= int64(followSize-len(keys)) {
				return nil, false
			}
			k.at = [3]int64{k.at[0] + steps[0], k.at[1] + steps[1], k.at[2] + steps[2] - 1}
			for range steps[3] + 1 {
				k.at[2]++
				keys = append(keys, k)
			}
		}
	}
	return keys, true
}

// A digest stands for about this many versions. More would make a change dear, and fewer an unchanged tile.
const bucketSize = 16

// scatter gives a version its bucket, and its share of that one's digest.
func scatter(version uint64, buckets int) (bucket, share uint32) {
	mixed := rand.NewPCG(version, version).Uint64()
	return uint32(mixed>>32) % uint32(buckets), uint32(mixed)
}
