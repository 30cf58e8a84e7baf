package log

import (
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
)

// Valid reports whether all of a batch is in range, as far as that needs no cursor. Every peer of a world comes to the same
// answer, so one that passes on a batch which is not valid is at fault itself.
func Valid(batch *proto.Batch, cellSize float64) bool {
	snapshot, anchor, end := batch.GetSnapshot(), batch.GetAnchor(), batch.GetEnd()
	switch {
	case batch == nil, batch.GetFrom() > batch.GetTo(), len(batch.GetChanged()) > limits.Properties,
		(snapshot != nil) != (batch.GetFrom() == 0 && batch.GetTo() != 0),
		snapshot != nil && (anchor == nil || !validSnapshot(snapshot, cellSize)),
		anchor != nil && !validAnchor(anchor, cellSize), batch.GetWill() != nil && !validWill(batch.GetWill()):
		return false
	}
	return validPlace(end.GetPlace()) && len(end.GetHeir()) <= limits.Contact && ValidDependencies(end.GetAfter()) &&
		!slices.ContainsFunc(batch.GetEvents(), func(e *proto.Event) bool { return !validEvent(e) })
}

func validSnapshot(m *proto.Snapshot, cellSize float64) bool {
	return m.GetStream() != 0 && len(m.GetKind()) <= limits.Name && geom.Between(m.GetRadius(), 0, cellSize) &&
		geom.Between(m.GetTolerance(), limits.MinTolerance, limits.MaxTolerance)
}

func validAnchor(m *proto.Anchor, cellSize float64) bool {
	_, size := motion.Unpack(m.GetPose())
	_, finite := m.GetRotation().Geom().Unit()
	return size != 0 && size == len(m.GetPose()) && m.GetPosition() != 0 && (finite || m.GetRotation() == nil) &&
		len(m.GetScene()) <= limits.Name && geom.Between(m.GetInterest(), 0, cellSize) && validPlace(m.GetOrigin()) && ValidSeat(m.GetSeat(), cellSize)
}

// ValidSeat reports whether one, which may be nil, is in range.
func ValidSeat(m *proto.Seat, cellSize float64) bool {
	_, named := ident.EntityFromBytes(m.GetParent())
	_, finite := m.GetRotation().Geom().Unit()
	return m == nil || named && finite && geom.Between(m.GetPosition().Geom().Length(), 0, cellSize)
}

func validWill(m *proto.Will) bool {
	return certificate.ValidHeirs(m.GetHeirs()) && len(m.GetSignature()) == ed25519.SignatureSize &&
		m.GetAngleTolerance() > 0 && geom.Between(m.GetWeight(), limits.MinWeight, limits.MaxWeight)
}

func validEvent(m *proto.Event) bool {
	return m.GetNumber() != 0 && len(m.GetName()) <= limits.Name && len(m.GetData()) <= limits.Reliable &&
		len(m.GetPose()) <= motion.MaxPacked && validPlace(m.GetOrigin()) && ValidDependencies(m.GetAfter())
}

func validPlace(m *proto.Vec) bool { return m.Geom().Within(2 * limits.Coordinate) }

// Millis is an age as it travels.
func Millis(age time.Duration) uint32 {
	return uint32(min(max(age, 0), motion.OldestItem).Milliseconds())
}

// Before undoes Millis.
func Before(clock seam.Time, millis uint32) seam.Time {
	return clock.Add(-min(time.Duration(millis)*time.Millisecond, motion.OldestItem))
}
