package facade

import (
	"iter"

	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/replication/view"
)

// A Replica is a snapshot of an entity, and may be kept.
type Replica struct {
	ID          EntityID
	Owner       PeerID
	Scene, Kind string
	Pose        Pose
	Radius      float64

	properties *property.Set
	seat       *view.Seat
}

// Property returns a property's value, or nil if it is not set. The bytes are shared: do not change them.
func (r Replica) Property(name string) []byte { return r.properties.Get(name) }

// Properties yields every property, in the order of their names. The bytes are shared.
func (r Replica) Properties() iter.Seq2[string, []byte] { return r.properties.All() }

// Parent returns the entity that it is attached to, and false if there is none.
func (r Replica) Parent() (EntityID, bool) {
	if r.seat == nil {
		return EntityID{}, false
	}
	return EntityID{r.seat.Parent}, true
}

func replicaOf(s *view.Snapshot) (r Replica) {
	r.set(s)
	return r
}

func (r *Replica) set(s *view.Snapshot) {
	r.ID, r.Owner, r.Scene, r.Kind = EntityID{s.ID}, PeerID(s.Owner), s.Scene, s.Kind
	r.Pose, r.Radius, r.properties, r.seat = poseOf(&s.Pose), s.Radius, s.Properties, s.Seat
}
