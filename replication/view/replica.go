package view

import (
	"cmp"
	"unique"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
)

// A Source is whose word a pose is.
type Source uint8

// The sources.
const (
	FromOwner     Source = iota
	FromStub             // The owner's too, but too coarse to replace another's.
	FromForwarder        // Not signed by the owner, so the owner's own replaces it whatever its sequence.
)

// A Replica is a remote entity as one owner tells of it. The game sees it only through a Listing.
type Replica struct {
	// Its position, its velocity and its Speed are as of the last Locate.
	Presence interest.Presence
	Speed    float64
	// Nil while it is not listed.
	listing *Listing
	blend   motion.Blend
	// What it has been drawn from while it has been listed.
	past motion.Past
	// Nil unless it rides another.
	ride *Ride

	// A crowd has thousands of replicas, and a simulator millions, so these are shared with all else that names them.
	entity unique.Handle[ident.EntityID]
	owner  unique.Handle[ident.PeerID]
	kind   unique.Handle[string]
	// While it is crowded, it may be had directly by those who have it among this many of their nearest.
	Room int

	anchor motion.Anchor
	// The anchor's position in its owner's log.
	anchoredAt uint64
	teleports  uint32
	generation uint8
	// The latest pose.
	sequence uint16
	source   Source
	// That pose while something else is drawn. Nil: the blend follows it.
	setAside *motion.State
	// It stands still because nothing is heard of it.
	halted bool

	properties *property.Set
	// Nil unless it is listed, and the game guards movement. The properties as its owner gives them, if it guards those.
	vetting    *vetting
	claimed    *property.Set
	reportedAt seam.Time
}

// NewReplica returns one that has nothing yet but a name, and its creator for an owner.
func NewReplica(entity unique.Handle[ident.EntityID]) Replica {
	return Replica{entity: entity, owner: unique.Make(entity.Value().Creator), kind: noKind}
}

var noKind = unique.Make("")

// Entity names the entity.
func (t *Replica) Entity() ident.EntityID { return t.entity.Value() }

// Owner is the peer that the game is told owns it.
func (t *Replica) Owner() ident.PeerID { return t.owner.Value() }

// SetEntity is for a stream of an entity that has changed hands, and so precedes its listing.
func (t *Replica) SetEntity(entity ident.EntityID) { t.entity = unique.Make(entity) }

// SetOwner precedes its listing too.
func (t *Replica) SetOwner(owner ident.PeerID) { t.owner = unique.Make(owner) }

// state is the latest pose.
func (t *Replica) state() *motion.State { return cmp.Or(t.setAside, &t.blend.State) }

// Listed reports whether the game is shown the replica, or will be at its next Poll.
func (t *Replica) Listed() bool { return t.listing != nil }

// Listing returns nil unless it is Listed.
func (t *Replica) Listing() *Listing { return t.listing }

// Tolerance is the entity's own.
func (t *Replica) Tolerance() float64 { return t.anchor.Tolerance }

// TopSpeed is the most that the present prediction can come to.
func (t *Replica) TopSpeed() float64 { return t.Speed + t.blend.Gain() }

// PositionAt predicts where the replica is.
func (t *Replica) PositionAt(at seam.Time) geom.Vec {
	position, _ := t.blend.Course(at)
	return position
}

// Locate brings the Presence to a time.
func (t *Replica) Locate(at seam.Time) {
	t.Presence.Position, t.Presence.Velocity = t.blend.Course(at)
	t.Speed = t.Presence.Velocity.Length()
}

// Snapshot is the replica as it is drawn, with no properties.
func (t *Replica) Snapshot(now seam.Time) Snapshot { return t.snapshot(now, nil) }

func (t *Replica) snapshot(at seam.Time, properties *property.Set) (s Snapshot) {
	t.snapshotInto(&s, at, properties)
	return s
}

func (t *Replica) snapshotInto(s *Snapshot, at seam.Time, properties *property.Set) {
	s.ID, s.Owner, s.Scene, s.Kind = t.Entity(), t.Owner(), t.Presence.Scene, t.kind.Value()
	s.Radius, s.Properties = t.Presence.Radius, properties
	if t.blend.DrawInto(&s.Pose, at); t.ride == nil {
		return
	}
	s.Seat = &t.ride.Seat
	if pose, ok := t.shownRide().Pose(at); ok {
		s.Pose = pose
	}
}

// Describe takes what never changes. Like all that follows, it has been checked.
func (t *Replica) Describe(m *proto.Snapshot) {
	if t.anchor.Tolerance, t.Presence.Radius, t.Presence.Hidden = m.GetTolerance(), m.GetRadius(), m.GetHidden(); !m.GetStub() {
		t.kind = unique.Make(m.GetKind())
	}
}

// Teleports counts those of the entity, as far as its owners have passed the count on.
func (t *Replica) Teleports() uint32 { return t.teleports }

// Fix is all that a static entity's replica is told.
func (t *Replica) Fix(now seam.Time, scene, kind string, pose motion.Pose, radius float64) {
	t.kind, t.Presence = unique.Make(kind), interest.Presence{Scene: scene, Position: pose.Position, Radius: radius}
	t.blend.Snap(motion.State{Pose: pose, At: now})
}

// Place takes an anchor that was sent at some time, unless the replica has a later one. If that leaves it unseen, it vanishes
// from where it was.
func (v *View) Place(now seam.Time, t *Replica, m *proto.Anchor, sentAt seam.Time, from Source, seen func() bool) {
	pose, _ := motion.Unpack(m.GetPose())
	at := log.Before(sentAt, m.GetAgeMs())
	if m.GetPosition() <= t.anchoredAt {
		if m.GetPosition() == t.anchoredAt && from != FromForwarder {
			t.follow(now, &pose, m.GetRotation(), at, from)
		}
		return
	}
	before, jumped := *t, m.GetTeleports() != t.teleports
	before.past = t.past.Clone()
	t.Presence.Scene, t.Presence.Interest, t.Presence.Crowded = m.GetScene(), m.GetInterest(), m.GetRoom() > 0
	t.anchoredAt, t.anchor.Origin, t.teleports, t.Room = m.GetPosition(), m.GetOrigin().Geom(), m.GetTeleports(), int(m.GetRoom())
	t.generation, t.sequence, t.source = pose.Generation, pose.Sequence, from
	t.predictFrom(now, t.stateOf(&pose, m.GetRotation(), at), jumped)
	if t.Presence.Scene != before.Presence.Scene {
		t.past = motion.Past{}
	}
	if t.Locate(now); t.listing != nil && !seen() {
		v.Unlist(now, &before, OutOfRange)
		t.listing, t.past = nil, motion.Past{}
		t.stopVetting()
	}
}

func (t *Replica) stateOf(pose *motion.Unpacked, exact *proto.Quat, at seam.Time) motion.State {
	state := t.anchor.Place(pose)
	if state.At = at; exact != nil {
		state.Rotation, _ = exact.Geom().Unit()
	}
	return state
}

// Follow takes a pose, and reports whether it was news. One that has overtaken its anchor is not.
func (t *Replica) Follow(now seam.Time, pose *motion.Unpacked, at seam.Time, from Source) bool {
	return t.follow(now, pose, nil, at, from)
}

func (t *Replica) follow(now seam.Time, pose *motion.Unpacked, exact *proto.Quat, at seam.Time, from Source) bool {
	state := t.stateOf(pose, exact, at)
	switch hearsay := t.source == FromForwarder; {
	case pose.Generation != t.generation:
		return false
	case pose.Sequence == 0 && t.sequence == 0 && hearsay:
		// It came with its anchor, which has the exact rotation. But only now has someone vouched for its time.
		state.Pose = t.state().Pose
	case pose.Sequence == t.sequence && hearsay, pose.Sequence > t.sequence, hearsay && from == FromOwner:
	default:
		return false
	}
	t.sequence, t.source = pose.Sequence, from
	t.predictFrom(now, state, false)
	return true
}

func (t *Replica) predictFrom(now seam.Time, state motion.State, jumped bool) {
	if t.setAside, t.halted = nil, false; t.vetting == nil {
		t.draw(now, state, jumped)
		return
	}
	t.setAside = new(state)
	t.vetting.offer(now, t, state, jumped)
}

// Halt ends the prediction while nothing is heard of the entity, and takes it up again after. It reports whether that was a change.
func (t *Replica) Halt(now seam.Time, halted bool) bool {
	if halted == t.halted {
		return false
	}
	switch t.halted = halted; {
	case t.state().Still(), t.vetting != nil && t.vetting.held:
		return false
	case halted:
		t.setAside = new(*t.state())
		t.stand(now, now, t.blend.Draw(now))
	default:
		t.draw(now, *t.state(), false)
	}
	return true
}

// StopAt leaves the replica where its entity was despawned. By now the prediction has flown on past that, and a game wants
// the explosion in the right place.
func (t *Replica) StopAt(now, at seam.Time, place geom.Vec) {
	pose := t.blend.Draw(now)
	if pose.Position = place; !t.accepts(&pose, now) {
		pose = t.blend.Draw(now)
	}
	t.vetting, t.ride, t.sequence, t.source = nil, nil, motion.MaxSequence, FromOwner
	t.stand(now, at, pose)
	t.setAside, t.anchoredAt = nil, stopped
}

// stopped is the position of an anchor that none can follow.
const stopped = ^uint64(0)

// PoseOf returns the pose at which an event was emitted, or nil if it cannot be told.
func (t *Replica) PoseOf(event *proto.Event) *motion.Pose {
	packed, size := motion.Unpack(event.GetPose())
	anchor := t.anchor
	if event.GetOrigin() != nil {
		anchor.Origin = event.GetOrigin().Geom()
	}
	if size == 0 || event.GetOrigin() == nil && packed.Generation != t.generation {
		return nil
	}
	pose := anchor.Place(&packed).Pose
	return &pose
}
