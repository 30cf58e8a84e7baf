package replication

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
)

// A Blueprint describes a new entity. Its values have been checked.
type Blueprint struct {
	Scene, Kind string
	Pose        motion.Pose
	// Acceleration is that of an entity which changes hands.
	Acceleration geom.Vec
	// Teleports counts those that it has had with other owners.
	Teleports                 uint32
	Radius, Interest          float64
	Hidden                    bool
	Tolerance, AngleTolerance float64
	Weight                    float64
	// The least time between two poses.
	Interval time.Duration
	// Properties are for all, and Private only for some.
	Properties *property.Set
	Private    property.Privates
	// Nil unless it rides another.
	Seat                    *view.Seat
	Lasting, StaysClaimable bool
}

// An Original is an entity that this node owns.
type Original struct {
	// Weight is how much its poses count beside others when upstream is short.
	Weight float64
	// Claimable lets any peer take it. Kept says that it is an operator's persistent one.
	Claimable, Kept bool
	// Handle is the game's.
	Handle any

	owner *Replicator
	// That of this node's stream. The chain has the entity's.
	id     ident.EntityID
	chain  *certificate.Chain
	stream *log.Stream
	kind   string
	// The number under which the entity is introduced. Zero: it has none.
	subscription uint64
	// Its position and velocity are as of the last locate.
	presence interest.Presence
	speed    float64
	// Where it was at the last tick.
	tickedIn  geom.Vec
	history   motion.History
	past      motion.Past
	reckoning reckoning
	// Nil unless it rides another.
	ride *view.Ride
	// Those for all, and those with the private ones.
	properties, allProperties *property.Set
	privacy
	will           will
	staysClaimable bool
	// What stands for it while it is hidden.
	decoy    motion.State
	disguise interest.Presence
	// How and when its stream ended.
	end       *proto.End
	retiredAt seam.Time

	sends []*sendState
	// Nil unless it has come to followers of static entities.
	earlySend *earlySend
	// The bundles that it is in, oldest first.
	publications                        []*publication
	crowding                            crowding
	moved, changed, despawned, released bool
	readiness                           readiness
}

// Spawn makes an entity, and sends it at once to the neighbours that can see it.
func (r *Replicator) Spawn(now seam.Time, b Blueprint) (*Original, error) {
	o, err := r.newOriginal(now, b, nil)
	if err == nil {
		r.launch(now, o)
	}
	return o, err
}

// Room is how many more entities the node can have.
func (r *Replicator) Room() int { return limits.Entities - len(r.originals) }

// NewID returns an id that no Spawn will give, for an entity that is yet to be adopted.
func (r *Replicator) NewID() ident.EntityID {
	r.lastCounter++
	return ident.EntityID{Creator: r.node.Peer, Incarnation: r.node.Incarnation, Counter: r.lastCounter}
}

// newOriginal takes a nil chain for a new entity.
func (r *Replicator) newOriginal(now seam.Time, b Blueprint, chain *certificate.Chain) (*Original, error) {
	if r.Room() <= 0 {
		return nil, fmt.Errorf("%w: a node holds at most %d entities", failure.ErrTooLarge, limits.Entities)
	}
	o := &Original{
		Weight:     b.Weight,
		Claimable:  b.StaysClaimable,
		owner:      r,
		id:         r.NewID(),
		chain:      chain,
		kind:       b.Kind,
		presence:   interest.Presence{Scene: b.Scene, Radius: b.Radius, Interest: b.Interest, Hidden: b.Hidden, ArrivedAt: now},
		reckoning:  reckoning{anchor: motion.Anchor{Tolerance: b.Tolerance}, angleTolerance: b.AngleTolerance, interval: b.Interval, teleports: b.Teleports},
		properties: b.Properties, staysClaimable: b.StaysClaimable,
	}
	// What does not fit beside the others could never have been set.
	if o.allProperties = b.Properties; b.Properties.Beside(b.Private) != b.Properties {
		o.setPrivate(b.Private)
	}
	o.ride = o.rideOf(now, b.Seat)
	o.stream = r.log.Open(o.id.Counter, b.Properties)
	o.stream.Private = b.Hidden
	if chain == nil {
		o.chain = &certificate.Chain{Entity: o.id, Lasting: b.Lasting}
		o.history.Reset(b.Pose, now)
	} else {
		o.history.Resume(motion.State{Pose: b.Pose, Acceleration: b.Acceleration, At: now})
	}
	r.originals, r.byCounter[o.id.Counter] = append(r.originals, o), o
	o.reanchor(now)
	o.locate(now)
	return o, nil
}

func (r *Replicator) launch(now seam.Time, o *Original) {
	r.placed(o)
	r.joinSiblings(now, o)
	o.reviewSends(now)
	o.reviewWill(now)
	if o.presence.Interest > 0 {
		r.forwarded.wakeAll()
	}
}

// ID names the entity.
func (o *Original) ID() ident.EntityID { return o.chain.Entity }

// Number tells the original from the node's others.
func (o *Original) Number() uint64 { return o.id.Counter }

// SetSubscription gives the number under which the entity is introduced, or zero if it has none.
func (o *Original) SetSubscription(number uint64) {
	if number != o.subscription {
		o.subscription = number
		o.owner.schedule.wakeAll()
	}
}

// Despawned reports whether the entity is gone. Nothing else may then change it.
func (o *Original) Despawned() bool { return o.despawned }

// Snapshot is the entity as it is now.
func (o *Original) Snapshot(now seam.Time) view.Snapshot {
	s := view.Snapshot{
		ID: o.ID(), Owner: o.owner.node.Peer, Scene: o.presence.Scene, Kind: o.kind,
		Pose: o.pose(now), Radius: o.presence.Radius, Properties: o.allProperties,
	}
	if o.ride != nil {
		s.Seat = &o.ride.Seat
	}
	return s
}

// Move takes the pose that held at a time.
func (o *Original) Move(now seam.Time, pose motion.Pose, at seam.Time) {
	before := *o.history.State()
	if at < before.At {
		o.history.Reset(pose, at)
	} else {
		o.history.Record(pose, at)
	}
	o.remember(now, &before)
	o.reckon(now)
}

// Teleports counts the entity's, with those that its earlier owners have passed on.
func (o *Original) Teleports() uint32 { return o.reckoning.teleports }

// Teleport moves the entity with no path between. It loses its subscription.
func (o *Original) Teleport(now seam.Time, scene string, pose motion.Pose) {
	if !o.presence.Crowded || scene != o.presence.Scene || !pose.Position.Near(o.presence.Position, o.spread()) {
		o.leaveCrowd(now)
	}
	if o.past.Keep(now, o.history.State(), now, true); scene != o.presence.Scene {
		o.past = motion.Past{}
		o.stream.Seal()
	}
	o.owner.placed(o)
	o.presence.Scene, o.presence.ArrivedAt, o.subscription, o.readiness, o.earlySend = scene, now, 0, readiness{}, nil
	o.history.Reset(pose, now)
	o.reckoning.teleports++
	o.reanchor(now)
	o.reviewSends(now)
	o.bringRiders(now)
	o.owner.relistAll(now)
}

// SetInterest changes how far the entity sees.
func (o *Original) SetInterest(now seam.Time, radius float64) {
	if radius != o.presence.Interest {
		o.presence.Interest = radius
		o.reanchor(now)
		o.reviewSends(now)
		o.owner.relistAll(now)
	}
}

// Despawn removes the entity, after all that it has set and emitted.
func (o *Original) Despawn(now seam.Time) { o.despawn(now, false) }

// Quit is Despawn for a node that leaves its world. A lasting entity then passes to an heir.
func (o *Original) Quit(now seam.Time) {
	o.reviewWill(now)
	o.despawn(now, true)
}

func (o *Original) despawn(now seam.Time, quit bool) {
	o.carry(now)
	o.locate(now)
	o.retire(now, &proto.End{Reason: proto.End_REASON_DESPAWNED, Place: proto.VecOf(o.presence.Position), Quit: quit})
}

// retire ends the entity's stream on all its routes.
func (o *Original) retire(now seam.Time, end *proto.End) {
	r := o.owner
	r.sendChanges(now)
	end.After, end.Position = r.dependencies(now, o), r.log.Append()
	for len(o.sends) > 0 {
		o.sends[len(o.sends)-1].close(now, end)
	}
	o.withdraw(now, end)
	o.halt(now)
	r.originals = slices.DeleteFunc(r.originals, func(other *Original) bool { return other == o })
	delete(r.adopted, o.ID())
	o.end, r.retired, r.retiredBy[o.ID()] = end, append(r.retired, o), o
	r.forgetRetired(now)
	r.placed(o)
	r.schedule.wakeAll()
	if o.presence.Interest > 0 {
		r.relistAll(now)
	}
}

func (o *Original) locate(now seam.Time) {
	o.presence.Position, o.presence.Velocity = o.history.State().Course(now)
	o.speed = o.presence.Velocity.Length()
}

// reviewSends settles at once who is sent the entity, so that whatever the game does with it next
// reaches the right peers.
func (o *Original) reviewSends(now seam.Time) {
	o.locate(now)
	o.tickedIn = o.presence.Position
	o.owner.schedule.wakeAll()
	for _, n := range o.owner.neighbours.All() {
		if n.link != nil {
			n.locateReplicas(now)
			n.reviewSend(now, o)
		}
	}
}

func (o *Original) markChanged() {
	if !o.changed && len(o.sends)+len(o.publications) > 0 {
		o.changed, o.owner.changed = true, append(o.owner.changed, o)
	}
}

func errBehind(peer ident.PeerID) error {
	return fmt.Errorf("%w: too much is still on its way to peer %s; try again later", failure.ErrBusy, peer)
}
