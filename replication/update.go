package replication

import (
	"errors"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// News that was held up for longer than this is no reason to list an entity that has since left.
const lateNews = 2 * time.Second

var (
	errMalformed  = errors.New("malformed update")
	errOutOfRange = errors.New("update out of range")
	errNotOwner   = errors.New("update from a peer that is not the owner")
	errNoRoom     = errors.New("too many replicas, or too large")
)

// readUpdate applies an update whole, or drops and counts it.
func (r *Replicator) readUpdate(now seam.Time, link *transport.Link, update *proto.Update, reliable bool) {
	if err := r.applyUpdate(now, link, update, reliable); err != nil {
		r.node.Reject(link.Peer(), err.Error())
	}
}

func (r *Replicator) applyUpdate(now seam.Time, link *transport.Link, update *proto.Update, reliable bool) error {
	var change proto.Change
	if !proto.Decode(update.GetChange(), &change) || !reliable && change.GetEvent() == nil {
		return errMalformed
	}
	at := link.LocalTime(now, update.GetClockMs())
	if change.GetSpawn() != nil {
		return r.applySpawn(now, link, update, &change, at)
	}
	// Handles belong to the link, so a peer can name no entity but those that it spawned here.
	var t *replica
	if n := r.neighbours.Get(link.Peer()); n != nil {
		t = n.byHandle[update.GetHandle()]
	}
	switch {
	case t == nil && !reliable:
		return nil // It has overtaken its entity, or outlived it.
	case t == nil, !r.signedBy(link.Peer(), t.id, t.epoch, update):
		return errNotOwner
	case reliable && change.GetSequence() <= t.sequence:
		return errOutOfRange
	case reliable:
		t.sequence = change.GetSequence()
	}
	switch body := change.GetBody().(type) {
	case *proto.Change_Anchor:
		return r.applyAnchor(now, t, body.Anchor, at)
	case *proto.Change_Properties:
		return r.applyProperties(t, body.Properties)
	case *proto.Change_Event:
		return r.applyEvent(now, t, body.Event, at)
	case *proto.Change_Removal:
		return r.applyRemoval(now, t, body.Removal)
	}
	return nil
}

// signedBy checks an update's signature, if it has one.
func (r *Replicator) signedBy(owner ident.PeerID, id ident.EntityID, epoch uint64, update *proto.Update) bool {
	signature := update.GetSignature()
	return len(signature) == 0 || r.node.Verify(owner, proto.ChangeTranscript(r.node.World, id, epoch, update.GetChange()), signature)
}

// owns reports whether the peer at the end of a link has shown that an entity is its own.
func (r *Replicator) owns(link *transport.Link, id ident.EntityID, spawn *proto.Spawn) bool {
	epoch := spawn.GetEpoch()
	if held := r.replicas[id]; held != nil && held.neighbour.link != link && held.epoch >= epoch || r.Original(id) != nil {
		return false
	}
	if epoch == 0 {
		return id.Creator == link.Peer() && id.Run == link.Contact().Run
	}
	return r.node.Verify(id.Creator, proto.GrantTranscript(r.node.World, id, epoch, link.Peer()), spawn.GetGrant())
}

func (r *Replicator) applySpawn(now seam.Time, link *transport.Link, update *proto.Update, change *proto.Change, at seam.Time) error {
	spawn, handle := change.GetSpawn(), update.GetHandle()
	id, ok := ident.EntityFromBytes(spawn.GetEntity())
	if counter := spawn.GetCounter(); counter != 0 {
		id, ok = ident.EntityID{Creator: link.Peer(), Run: link.Contact().Run, Counter: counter}, true
	}
	if !ok || !r.owns(link, id, spawn) || !r.signedBy(link.Peer(), id, spawn.GetEpoch(), update) {
		return errNotOwner
	}
	p, ok := r.readAnchor(spawn.GetAnchor(), at)
	if !ok || handle == messageItem || handle > maxHandle || len(spawn.GetKind()) > limits.Name ||
		!geom.Between(spawn.GetRadius(), 0, r.node.CellSize) || !geom.Between(spawn.GetTolerance(), limits.MinTolerance, limits.MaxTolerance) {
		return errOutOfRange
	}
	n := r.neighbour(link.Contact())
	n.link = link
	link.Tend(true)
	properties, err := r.readProperties(n, nil, spawn.GetProperties())
	if err != nil {
		return err
	}
	t, err := r.replicaFor(now, n, handle, id)
	if err != nil {
		return err
	}
	t.epoch, t.sequence, t.outline, t.anchor.Tolerance = spawn.GetEpoch(), change.GetSequence(), spawn.GetOutline(), spawn.GetTolerance()
	if t.listing != nil {
		r.view.unlist(now, t, OutOfRange) // An owner spawns again only to change between full and outline.
	}
	t.kind, t.presence.Radius, t.presence.Hidden = spawn.GetKind(), spawn.GetRadius(), spawn.GetHidden()
	if spawn.GetArriving() {
		t.presence.ArrivedAt = now
	}
	r.setProperties(t, properties)
	t.place(now, &p)
	r.reconsider(now, t)
	r.listAsOf(now, t, at)
	return nil
}

// listAsOf lists a replica that was in range when its news left. Otherwise one lost packet would let
// the prediction carry a projectile out of sight before it, or its last event, had been seen.
func (r *Replicator) listAsOf(now seam.Time, t *replica, at seam.Time) {
	if t.listing == nil && now.Sub(at) < lateNews {
		t.locate(at)
		r.relist(now, t)
		t.locate(now)
	}
}

// replicaFor returns the replica of an entity under a handle, in place of any other with either.
func (r *Replicator) replicaFor(now seam.Time, n *neighbour, handle uint32, id ident.EntityID) (*replica, error) {
	if t := n.byHandle[handle]; t != nil {
		if t.id == id {
			return t, nil
		}
		r.drop(now, t, OutOfRange)
	}
	if t := r.replicas[id]; t != nil {
		r.drop(now, t, OutOfRange)
	}
	if len(r.replicas) >= limits.Replicas || len(n.replicas) >= limits.Entities {
		return nil, errNoRoom
	}
	t := &replica{id: id, neighbour: n, handle: handle, index: len(n.replicas)}
	r.replicas[id], n.byHandle[handle], n.replicas = t, t, append(n.replicas, t)
	return t, nil
}

// reconsider follows news of where a replica is: it may be listed, and may see something new.
func (r *Replicator) reconsider(now seam.Time, t *replica) {
	if t.outline || t.presence.Interest > 0 {
		r.unsettle(t.neighbour)
	}
	r.relist(now, t)
}

func (r *Replicator) readAnchor(m *proto.Anchor, at seam.Time) (placement, bool) {
	p := placement{scene: m.GetScene(), interest: m.GetInterest(), origin: m.GetOrigin().Geom(), teleports: m.GetTeleports(), at: at}
	var size int
	p.pose, size = motion.Unpack(m.GetPose())
	ok := size != 0 && len(p.scene) <= limits.Name && geom.Between(p.interest, 0, r.node.CellSize) && p.origin.Within(2*limits.Coordinate)
	if m.GetRotation() != nil {
		rotation, finite := m.GetRotation().Geom().Unit()
		p.rotation, ok = &rotation, ok && finite
	}
	return p, ok
}

func (r *Replicator) applyAnchor(now seam.Time, t *replica, anchor *proto.Anchor, at seam.Time) error {
	p, ok := r.readAnchor(anchor, at)
	if !ok {
		return errOutOfRange
	}
	// An entity that teleports out of sight vanishes from where it was.
	before := *t
	t.place(now, &p)
	if t.listing != nil && !r.watched(t) {
		r.view.unlist(now, &before, OutOfRange)
		t.listing = nil
	}
	r.reconsider(now, t)
	return nil
}

func (r *Replicator) readProperties(n *neighbour, old *property.Set, changes []*proto.Property) (*property.Set, error) {
	if len(changes) == 0 {
		return old, nil
	}
	entries := make([]property.Entry, len(changes))
	for i, change := range changes {
		entries[i] = property.Entry{Name: change.GetName(), Value: change.GetValue()}
		if change.GetDeleted() {
			entries[i].Value = nil
		} else if entries[i].Value == nil {
			entries[i].Value = []byte{}
		}
	}
	next, err := old.With(entries...)
	if err != nil {
		return nil, errOutOfRange
	}
	if growth := next.Footprint() - old.Footprint(); n.propertyBytes+growth > limits.PeerPropertyBytes || r.propertyBytes+growth > limits.AllPropertyBytes {
		return nil, errNoRoom
	}
	return next, nil
}

func (r *Replicator) applyProperties(t *replica, properties *proto.Properties) error {
	next, err := r.readProperties(t.neighbour, t.properties, properties.GetChanged())
	if err == nil {
		r.setProperties(t, next)
	}
	return err
}

func (r *Replicator) applyEvent(now seam.Time, t *replica, event *proto.Event, at seam.Time) error {
	if len(event.GetName()) > limits.Name || len(event.GetData()) > limits.Reliable {
		return errOutOfRange
	}
	if r.listAsOf(now, t, at); t.listing != nil {
		r.view.tell(Notice{Kind: Emitted, listing: t.listing, Name: event.GetName(), Data: event.GetData(), At: at})
	}
	return nil
}

func (r *Replicator) applyRemoval(now seam.Time, t *replica, removal *proto.Removal) error {
	if removal.GetDespawnedAt() == nil {
		r.drop(now, t, OutOfRange)
		return nil
	}
	position := removal.GetDespawnedAt().Geom()
	if !position.Within(2 * limits.Coordinate) {
		return errOutOfRange
	}
	// By now the prediction has flown on past the end, and a game wants the explosion in the right place.
	pose := t.blend.Draw(now)
	pose.Position = position
	t.blend.Snap(motion.State{Pose: pose, At: now})
	r.drop(now, t, Despawned)
	return nil
}
