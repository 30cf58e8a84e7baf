package static

import (
	"encoding/binary"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
)

// What an entry takes in memory beside its bytes.
const entryOverhead = 160

// An ID is an entity's, less its creator.
type ID [16]byte

// IDOf shortens an entity's id.
func IDOf(entity ident.EntityID) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(entity.Incarnation))
	binary.BigEndian.PutUint64(id[8:], entity.Counter)
	return id
}

// Of undoes IDOf.
func (id ID) Of(keeper ident.PeerID) ident.EntityID {
	return ident.EntityID{Creator: keeper, Incarnation: ident.Incarnation(binary.BigEndian.Uint64(id[:])), Counter: binary.BigEndian.Uint64(id[8:])}
}

// An Entry is one version of an entity. It stays encoded until it is shown.
type Entry struct {
	id       ID
	version  uint64
	position geom.Vec
	radius   float64
	encoded  []byte
}

// NewEntry is for the keeper.
func NewEntry(id ID, version uint64, b *replication.Blueprint) *Entry {
	m := &proto.Static{
		Id: id[:], Version: version, Kind: b.Kind, Position: proto.VecOf(b.Pose.Position), Radius: b.Radius, Properties: proto.PropertiesOf(b.Properties.Since(nil)),
	}
	if b.Pose.Rotation != geom.Identity {
		m.Rotation = proto.QuatOf(b.Pose.Rotation)
	}
	return &Entry{id, version, b.Pose.Position, b.Radius, proto.Encode(m)}
}

func (e *Entry) size() int { return len(e.encoded) + entryOverhead }

// readEntry returns nil for an entity that no game could have spawned. It keeps the bytes.
func readEntry(encoded []byte) *Entry {
	m, b, ok := decode(encoded)
	if !ok {
		return nil
	}
	return &Entry{ID(m.GetId()), m.GetVersion(), b.Pose.Position, b.Radius, encoded}
}

// decode leaves out the scene, which is the tile's.
func decode(encoded []byte) (m *proto.Static, b replication.Blueprint, ok bool) {
	if m = new(proto.Static); !proto.Decode(encoded, m) {
		return m, b, false
	}
	rotation, finite := geom.Identity, true
	if m.GetRotation() != nil {
		rotation, finite = m.GetRotation().Geom().Unit()
	}
	properties, err := new(property.Set).With(proto.Entries(m.GetProperties())...)
	b = replication.Blueprint{Kind: m.GetKind(), Pose: motion.Pose{Position: m.GetPosition().Geom(), Rotation: rotation}, Radius: m.GetRadius(), Properties: properties}
	return m, b, finite && err == nil && len(m.GetId()) == len(ID{}) && m.GetVersion() > 0 && len(b.Kind) <= limits.Name &&
		b.Pose.Position.Within(limits.Coordinate) && geom.Between(b.Radius, 0, limits.MaxCellSize)
}
