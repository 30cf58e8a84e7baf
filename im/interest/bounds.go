// Package interest holds what the tiers of interest management share: bounds and margins, the table in
// which a cell or a region intersects them, and a subscriber's side of the exchange.
//
// It is an engine part, not public API. It imports only peer, proto and internal, and sends through a Post.
package interest

import (
	"encoding/binary"
	"math"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// A Presence is what interest management needs to know of an entity.
type Presence struct {
	Scene              string
	Position, Velocity geom.Vec
	Radius, Interest   float64
	Hidden             bool
	// Crowded says that it has too many neighbours to be introduced to each. They find it in a bundle.
	Crowded bool
	// Of one of the node's own: it can use no introduction, since its relay has no room for a link to each neighbour.
	Bundled bool
	// ArrivedAt is when it spawned or teleported, if that is known.
	ArrivedAt seam.Time
	// Of one of the node's own: its neighbours in bundles that see at least half as far, and those of them within half
	// their range.
	BundledPeers, CloseBundledPeers int32
}

// Arriving reports whether the entity is a newcomer.
func (p *Presence) Arriving(now seam.Time) bool {
	return p.ArrivedAt != 0 && now.Sub(p.ArrivedAt) < ArrivalTime
}

// Bounds returns the entity's own spheres, with no margin.
func (p *Presence) Bounds() Bounds {
	b := Bounds{Centre: p.Position, View: p.Interest}
	if !p.Hidden {
		b.Body = max(p.Radius, math.SmallestNonzeroFloat32)
	}
	return b
}

// A Neighbour is a remote entity that the node follows.
type Neighbour struct {
	Owner *contact.Contact
	Scene string
	// Its own spheres, and bounds that hold it for the next moments.
	Exact, Expected   Bounds
	Velocity          geom.Vec
	Arriving, Crowded bool
}

// Bounds is two spheres about one centre. Body holds some entities' bodies, and View their
// interests, with margins. Zero means that none is seen, or that none sees.
type Bounds struct {
	Centre     geom.Vec
	Body, View float64
}

// Reach is the radius of the larger sphere.
func (b Bounds) Reach() float64 { return max(b.Body, b.View) }

// Range is the greatest distance between centres at which either might see the other, or -1.
func (b Bounds) Range(other Bounds) float64 {
	reach := -1.0
	if b.View > 0 && other.Body > 0 {
		reach = b.View + other.Body
	}
	if b.Body > 0 && other.View > 0 {
		reach = max(reach, b.Body+other.View)
	}
	return reach
}

// Meets reports whether either might see the other.
func (b Bounds) Meets(other Bounds) bool {
	reach := b.Range(other)
	return reach >= 0 && b.Centre.Near(other.Centre, reach)
}

// Widened adds to the radii that are not zero.
func (b Bounds) Widened(by float64) Bounds {
	if b.Body > 0 {
		b.Body += by
	}
	if b.View > 0 {
		b.View += by
	}
	return b
}

// Enclose returns bounds that hold some others, about the middle of their centres.
func Enclose(parts []Bounds) Bounds {
	low, high := parts[0].Centre, parts[0].Centre
	for _, part := range parts[1:] {
		c := part.Centre
		low = geom.Vec{X: min(low.X, c.X), Y: min(low.Y, c.Y), Z: min(low.Z, c.Z)}
		high = geom.Vec{X: max(high.X, c.X), Y: max(high.Y, c.Y), Z: max(high.Z, c.Z)}
	}
	whole := Bounds{Centre: low.Add(high.Sub(low).Scale(0.5))}
	for _, part := range parts {
		part = part.Widened(part.Centre.Distance(whole.Centre))
		whole.Body, whole.View = max(whole.Body, part.Body), max(whole.View, part.View)
	}
	return whole
}

// Rounded returns bounds that travel unchanged and are no smaller.
func (b Bounds) Rounded() Bounds {
	up := func(radius float64) float64 {
		if radius == 0 {
			return 0
		}
		return float64(math.Nextafter32(float32(radius), math.MaxFloat32))
	}
	return Bounds{Centre: b.Centre, Body: up(b.Body), View: up(b.View)}
}

// Proto converts bounds for the wire.
func (b Bounds) Proto() *proto.Bounds {
	return &proto.Bounds{Centre: proto.VecOf(b.Centre), Body: float32(b.Body), View: float32(b.View)}
}

// ReadBounds reports false for bounds that no peer of a world with this cell size could have.
func ReadBounds(m *proto.Bounds, cellSize float64) (Bounds, bool) {
	b := Bounds{Centre: m.GetCentre().Geom(), Body: float64(m.GetBody()), View: float64(m.GetView())}
	limit := limits.ReachInCells * cellSize
	return b, m != nil && b.Centre.Within(2*limits.Coordinate) && geom.Between(b.Body, 0, limit) && geom.Between(b.View, 0, limit)
}

// Large reports whether a subscription stands for many entities, which its number says by being odd.
// Of a large and a small one that meet, only the small one's peer need tell the other where its
// entities are.
func Large(number uint64) bool { return number%2 == 1 }

// RegionBit is set in the number of a subscription that stands for a region.
const RegionBit = 1 << 63

// IsRegion reports whether a subscription's number is a region's.
func IsRegion(number uint64) bool { return number&RegionBit != 0 }

// An ID names a subscription in a few bytes.
type ID uint64

// IDOf returns the id of one of an incarnation's subscriptions.
func IDOf(of *contact.Contact, number uint64) ID {
	sum := ident.Hash("subscription", of.Peer[:], ident.Uint64(uint64(of.Incarnation)), ident.Uint64(number))
	return ID(binary.BigEndian.Uint64(sum[:]))
}
