// Package view is what a game is shown of other peers' entities: each Replica's pose and properties, as far as the game's
// Guard accepts them, and the queue of notices that Poll works off. It knows nothing of links or routes. It is an engine part,
// not public API. It imports only log, im/interest, proto and internal.
package view

import (
	"slices"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
)

// A View is the replicas that the game is shown. It changes only in Poll, by the notices that have
// queued since the last.
//
// When the queue is full, nothing more joins it. Poll then makes up for the lost changes of state by
// comparing what is shown with what is, and counts the other notices as missed. Unreliable notices stop
// at half, so that they cannot crowd the others out.
type View struct {
	guard Guard
	// Replaced, never changed, so that a game can go through it while calling Poll.
	shown []*Listing
	byID  map[unique.Handle[ident.EntityID]]*Listing
	// Those that a game may still look back on.
	former []*Listing

	queue      []Notice
	queueBytes int
	overflowed bool
	// The listings whose Appeared found the queue full.
	unannounced []*Listing
	missed      int
	lostStatus  *Notice
	polls       uint64
}

const keptQueue = 64

// New returns an empty view.
func New(guard Guard) *View {
	return &View{guard: guard, byID: map[unique.Handle[ident.EntityID]]*Listing{}}
}

// A Listing is one stay of a replica in the view, from Appeared to Vanished.
type Listing struct {
	// Once the stay has ended, a copy of the replica that stands still.
	replica *Replica
	// As the game has been told of them.
	owner      unique.Handle[ident.PeerID]
	properties *property.Set
	// Not nil while the game has it drawn as if a claim had been granted.
	assumed *motion.State
	shown   bool
	ended   bool
	reason  Reason
}

// Shown reports whether the listing is in the view.
func (l *Listing) Shown() bool { return l.shown }

// Snapshot is the replica as it should be drawn.
func (l *Listing) Snapshot(now seam.Time) (s Snapshot) {
	l.SnapshotInto(&s, now)
	return s
}

// SnapshotInto is Snapshot without the copies, for a pass over every replica.
func (l *Listing) SnapshotInto(s *Snapshot, now seam.Time) {
	t := l.replica
	if l.ended {
		now = t.blend.At
	}
	t.snapshotInto(s, now, l.properties)
	if s.Owner = l.owner.Value(); l.assumed != nil {
		s.Pose, s.Seat = l.Drawn(now), nil
	}
}

// Listings returns the view's listings. The slice never changes.
func (v *View) Listings() []*Listing { return v.shown }

// Listing returns nil for an entity that is not shown.
func (v *View) Listing(id ident.EntityID) *Listing { return v.byID[unique.Make(id)] }

// Replica is the one that the listing draws.
func (l *Listing) Replica() *Replica { return l.replica }

// Polls counts the calls of Poll.
func (v *View) Polls() uint64 { return v.polls }

// Pending reports whether Poll has anything to tell.
func (v *View) Pending() bool { return len(v.queue) > 0 }

// Status queues a change of the node's standing in its world.
func (v *View) Status(online bool, cause error) {
	v.Tell(Notice{Kind: StatusChanged, Online: online, Err: cause})
}

// Add queues another part's notice, which keeps about so many bytes alive.
func (v *View) Add(content any, size int, reliable bool) {
	v.Tell(Notice{Kind: Foreign, Content: content, contentSize: size, Unreliable: !reliable})
}

// Full reports whether the game has stopped polling.
func (v *View) Full() bool { return v.overflowed || v.filled(1) }

func (v *View) filled(part int) bool {
	return len(v.queue) >= limits.QueuedEvents/part || v.queueBytes >= limits.QueuedBytes/part
}

// AddVital is Add for a notice that must not be dropped. The caller starts nothing that leads to more while the view is Full.
func (v *View) AddVital(content any) {
	if v.Add(content, 0, true); v.overflowed {
		v.queue, v.missed = append(v.queue, Notice{Kind: Foreign, Content: content}), v.missed-1
	}
}

// Poll applies the queued notices, and visits each with the replica that it is about, if any.
func (v *View) Poll(now seam.Time, visit func(Notice, Snapshot)) {
	v.polls++
	v.forgetFormer(now)
	for len(v.queue) > 0 {
		var appeared []*Listing
		vanished := false
		for i := range v.queue {
			notice := &v.queue[i]
			if vanished = vanished || notice.Kind == Vanished; notice.Kind == Appeared {
				appeared = append(appeared, notice.listing)
			}
			about := v.apply(now, notice)
			visit(*notice, about)
		}
		clear(v.queue)
		// A crowd appears at once, and the room that it took is not needed again.
		if v.queue, v.queueBytes = v.queue[:0], 0; cap(v.queue) > keptQueue {
			v.queue = nil
		}
		if vanished || len(appeared) > 0 {
			v.shown = slices.DeleteFunc(slices.Concat(v.shown, appeared), func(l *Listing) bool { return !l.shown })
		}
		if v.overflowed || v.missed > 0 {
			v.resync()
		}
	}
}

func (v *View) apply(now seam.Time, notice *Notice) Snapshot {
	l := notice.listing
	switch notice.Kind {
	case Appeared:
		l.shown, l.properties, v.byID[l.replica.entity] = true, notice.properties, l
	case Changed:
		l.properties = notice.properties
	case Vanished:
		l.shown, v.former = false, append(v.former, l)
		delete(v.byID, l.replica.entity)
	case OwnerChanged:
		l.owner, notice.Peer = unique.Make(notice.Peer), l.owner.Value()
	default:
	}
	if l == nil {
		return Snapshot{}
	}
	about := l.Snapshot(now)
	if notice.pose != nil {
		about.Pose = *notice.pose
	}
	return about
}

// resync queues, past the limit, what brings the view from where the queue left it to the present.
func (v *View) resync() {
	for _, l := range v.shown {
		if l.ended {
			v.queue = append(v.queue, Notice{Kind: Vanished, listing: l, Reason: l.reason})
			continue
		}
		if l.owner != l.replica.owner {
			v.queue = append(v.queue, Notice{Kind: OwnerChanged, listing: l, Peer: l.replica.Owner()})
		}
		v.queue = append(v.queue, changes(l, l.properties, l.replica.properties)...)
	}
	for _, l := range v.unannounced {
		if !l.ended {
			l.owner = l.replica.owner
			v.queue = append(v.queue, Notice{Kind: Appeared, listing: l, properties: l.replica.properties})
		}
	}
	if v.lostStatus != nil {
		v.queue = append(v.queue, *v.lostStatus)
	}
	if v.missed > 0 {
		v.queue = append(v.queue, Notice{Kind: Missed, Count: v.missed})
	}
	v.overflowed, v.missed, v.lostStatus, v.unannounced = false, 0, nil, nil
}

// Tell queues a notice, or counts it as missed.
func (v *View) Tell(notice Notice) {
	if v.overflowed = v.Full(); !v.overflowed && (!notice.Unreliable || !v.filled(2)) {
		v.queue = append(v.queue, notice)
		v.queueBytes += notice.size()
		return
	}
	switch notice.Kind {
	case Emitted, Received, Undelivered, Rejected, Incomplete, Foreign:
		v.missed++
	case Missed:
		v.missed += notice.Count
	case Appeared:
		if len(v.unannounced) == cap(v.unannounced) {
			v.unannounced = slices.DeleteFunc(v.unannounced, func(l *Listing) bool { return l.ended })
		}
		v.unannounced = append(v.unannounced, notice.listing)
	case StatusChanged:
		status := notice
		v.lostStatus = &status
	default:
	}
}

// List shows a replica to the game.
func (v *View) List(t *Replica) {
	t.listing = &Listing{replica: t, owner: t.owner}
	v.startVetting(t)
	v.Tell(Notice{Kind: Appeared, listing: t.listing, properties: t.properties})
}

// Unlist takes a replica from the game, if it is listed.
func (v *View) Unlist(now seam.Time, t *Replica, why Reason) {
	l := t.listing
	if l == nil {
		return
	}
	last := &Replica{entity: t.entity, owner: t.owner, kind: t.kind, Presence: t.Presence}
	last.anchor, last.past, last.blend.Pose, last.blend.At = t.anchor, t.past, t.Snapshot(now).Pose, now
	if t.anchoredAt == stopped {
		last.blend.At = t.blend.At
	} else if l.assumed != nil {
		last.blend.Pose = l.assumed.Predict(now)
	}
	last.past.Keep(now, &t.blend.State, last.blend.At, l.assumed != nil)
	l.replica, l.ended, l.reason, t.listing, t.past = last, true, why, nil, motion.Past{}
	t.stopVetting()
	v.Tell(Notice{Kind: Vanished, listing: l, Reason: l.reason})
}

// A Takeover is how one replica of an entity follows another.
type Takeover struct {
	// Jumped says that no path leads from the last.
	Jumped bool
	// Trusted says that the guard is not asked where it starts.
	Trusted bool
}

// Succeed gives a listed replica's place to that of the entity's next owner, which goes on from what is drawn.
func (v *View) Succeed(now seam.Time, old, next *Replica, how Takeover) {
	state := *next.state()
	next.listing, next.vetting, next.blend, old.listing, old.vetting = old.listing, old.vetting, old.blend, nil, nil
	next.listing.replica, next.past, old.past = next, old.past, motion.Past{}
	if how.Trusted {
		next.vetting = nil
	}
	if next.predictFrom(now, state, how.Jumped || next.Presence.Scene != old.Presence.Scene); how.Trusted {
		v.startVetting(next)
	}
	next.Locate(now)
	if next.owner != old.owner {
		v.Tell(Notice{Kind: OwnerChanged, listing: next.listing, Peer: next.Owner()})
	}
	v.changed(next.listing, old.properties, next.properties)
}

// SetProperties takes those that a replica's owner says that it has.
func (v *View) SetProperties(now seam.Time, t *Replica, claimed *property.Set) {
	old := t.properties
	if t.properties = v.vetProperties(now, t, claimed); t.listing != nil {
		v.changed(t.listing, old, t.properties)
	}
}

// Emit tells of a listed replica's event. The pose is that of the moment, if it is known.
func (v *View) Emit(t *Replica, event Notice, pose *motion.Pose) {
	if event.Kind, event.listing = Emitted, t.listing; pose != nil && t.accepts(pose, event.At) {
		event.pose = pose
	}
	v.Tell(event)
}

func (v *View) changed(l *Listing, old, properties *property.Set) {
	// If only some of these fitted the queue, the rest could not be made up for: the first of them
	// already shows the whole new set.
	if notices := changes(l, old, properties); len(notices) > 0 {
		if v.Tell(notices[0]); !v.overflowed {
			v.queue = append(v.queue, notices[1:]...)
		}
	}
}

func changes(l *Listing, old, properties *property.Set) []Notice {
	var notices []Notice
	for _, entry := range properties.Since(old) {
		notices = append(notices, Notice{Kind: Changed, listing: l, properties: properties, Name: entry.Name, Data: entry.Value})
	}
	return notices
}
