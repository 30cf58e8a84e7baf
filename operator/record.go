package operator

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/static"
)

type blueprint = replication.Blueprint

// A record is a persistent entity. It changes only while it is one transaction's own copy.
type record struct {
	blueprint
	claimable bool
	// A player may have it. The borrower is zero if that is only what the store said.
	lent     bool
	borrower ident.PeerID
	// These count up, so that a comparison with what is in the world shows what to do there.
	moves, teleports uint32
	movedAt          seam.Time
	// Whether it counts towards MaxEntities, and until when it stays awake for having been moved or having emitted.
	busy   bool
	restAt seam.Time
	// Its tile, if it has been read as a static one, and whether it has been changed since.
	home   *static.Key
	edited bool
}

// storedEntity is a record in the store.
type storedEntity struct {
	Scene          string            `json:"scene,omitzero"`
	Kind           string            `json:"kind,omitzero"`
	Position       [3]float64        `json:"position"`
	Velocity       [3]float64        `json:"velocity,omitzero"`
	Rotation       [4]float64        `json:"rotation,omitzero"`
	Spin           [3]float64        `json:"spin,omitzero"`
	Radius         float64           `json:"radius,omitzero"`
	Interest       float64           `json:"interest,omitzero"`
	Hidden         bool              `json:"hidden,omitzero"`
	Tolerance      float64           `json:"tolerance"`
	AngleTolerance float64           `json:"angle_tolerance"`
	MaxRate        float64           `json:"max_rate"`
	Weight         float64           `json:"weight"`
	Claimable      bool              `json:"claimable,omitzero"`
	Lent           bool              `json:"lent,omitzero"`
	Properties     map[string][]byte `json:"properties,omitempty"`
	// Only a static one has this.
	Version uint64 `json:"version,omitzero"`
}

// encode returns nil for a nil record, which is a deletion.
func (r *record) encode(version uint64) []byte {
	if r == nil {
		return nil
	}
	triple := func(v geom.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }
	stored := storedEntity{
		Scene: r.Scene, Kind: r.Kind, Position: triple(r.Pose.Position), Velocity: triple(r.Pose.Velocity), Spin: triple(r.Pose.Spin),
		Radius: r.Radius, Interest: r.Interest, Hidden: r.Hidden, Tolerance: r.Tolerance, AngleTolerance: r.AngleTolerance,
		MaxRate: float64(time.Second) / float64(max(r.Interval, 1)), Weight: r.Weight,
		Claimable: r.claimable, Lent: r.lent, Properties: maps.Collect(r.Properties.All()), Version: version,
	}
	if q := r.Pose.Rotation; q != geom.Identity {
		stored.Rotation = [4]float64{q.X, q.Y, q.Z, q.W}
	}
	return encode(&stored)
}

func (o *Operator) decodeRecord(value []byte) (r *record, version uint64, err error) {
	var s storedEntity
	if err := json.Unmarshal(value, &s); err != nil {
		return nil, 0, err
	}
	vec := func(v [3]float64) facade.Vec { return facade.Vec{X: v[0], Y: v[1], Z: v[2]} }
	r, err = o.newRecord(facade.EntityConfig{
		Scene: s.Scene, Kind: s.Kind, Radius: s.Radius, Interest: s.Interest, Hidden: s.Hidden, Claimable: s.Claimable, Properties: s.Properties,
		Tolerance: s.Tolerance, AngleTolerance: s.AngleTolerance, MaxRate: s.MaxRate, Weight: s.Weight,
		Pose: facade.Pose{
			Position: vec(s.Position), Velocity: vec(s.Velocity), AngularVelocity: vec(s.Spin),
			Rotation: facade.Quat{X: s.Rotation[0], Y: s.Rotation[1], Z: s.Rotation[2], W: s.Rotation[3]},
		},
	})
	r.lent = s.Lent
	return r, s.Version, err
}

func (o *Operator) newRecord(config facade.EntityConfig) (*record, error) {
	if config.Lasting || config.StaysClaimable {
		return &record{}, fmt.Errorf("%w: a persistent entity is neither Lasting nor StaysClaimable; it returns to its operator", facade.ErrInvalid)
	}
	checked, err := harness.Of(o.node).Blueprint(config)
	return &record{blueprint: checked, claimable: config.Claimable}, err
}

func publicID(id ident.EntityID) (public facade.EntityID) {
	_ = public.UnmarshalBinary(id.Bytes()) // It has the right size.
	return public
}
