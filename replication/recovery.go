package replication

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
)

const (
	// A prediction ends when nothing has vouched for it for this long, which is just over the time between keep-alives.
	haltAfter = 2600 * time.Millisecond
	// A directly linked owner is taken for dead after this silence. A lender needs the second time more to reach the
	// watchers of what a dead borrower had.
	deadAfter  = 6800 * time.Millisecond
	lenderTime = 2200 * time.Millisecond
	// An owner that drops a link may have despawned an entity nearly that long ago. A new link has the rest of the promised 8 s.
	relinkTime = 1100 * time.Millisecond
	// What a bundle should bring is awaited this long before its owner is asked, and a bundle that has stalled the second time.
	bundlePatience = 1500 * time.Millisecond
	stallPatience  = 3500 * time.Millisecond
	// A replica that nothing is heard of goes after this, whoever is to blame. It is within the promised 8 s.
	longestGrace = 7400 * time.Millisecond
	// In a large crowd, an owner is not asked until its replica has only this long left.
	lastResort    = 1800 * time.Millisecond
	resumeEvery   = 500 * time.Millisecond
	mostDoublings = 3
	// The calls that may be under way for that.
	recoveryCalls = 8
)

// recovery is how a replica stands whose routes have failed it.
type recovery struct {
	// It is in the node's list of those that are recovering.
	recovering bool
	// An answer to a Resume is being applied, which stands for a route.
	answering bool
	// It has been in a crowd, so a bundle may bring news of it.
	shared bool
	// A bundle has stalled under it, and a call to its owner has failed.
	stranded, unanswered bool
	// Its owner has restarted, so it stays only while a route vouches for it.
	outlived bool
	// The next owner's stream has come before this one's end.
	unfinished bool
	// Its owner's signed contact, and the peer that its owner has given it to.
	contact contact.Signed
	heir    *contact.Contact
	// What the routes that have ended said: when it was last heard of, and until when its owner counts as alive.
	heardAt, expiresAt seam.Time
	// Since when it has lacked a source or an event, and when its owner was last asked.
	lackingSince, askedAt seam.Time
	// How often it has been asked since, each time after twice the pause.
	asks int
	// Its chance to be asked for in a large crowd. The lower the better.
	lot float64
}

// orphan precedes the end of a route that says nothing against the entity.
func (t *replica) orphan(now, heardAt, until seam.Time) {
	t.heardAt, t.expiresAt = max(t.heardAt, min(heardAt, now)), max(t.expiresAt, until)
}

func (t *replica) lastHeard() seam.Time {
	at := t.heardAt
	if t.comesDirectly() {
		at = max(at, t.neighbour.link.HeardAt())
	}
	for s := t.routes; s != nil; s = s.next {
		at = max(at, s.bundle.HeardAt(s.slot))
	}
	return at
}

// timeLeft is how long a replica that its owner does not send stays listed, unless more is heard.
func (t *replica) timeLeft(now seam.Time) time.Duration {
	return max(t.expiresAt, t.forwardedUntil()).Sub(now)
}

// markRecovering has a replica looked at in each tick, until all is well with it or it is gone.
func (r *Replicator) markRecovering(t *replica) {
	if !t.recovering {
		t.recovering, r.recovering = true, append(r.recovering, t)
	}
}

// tendRecovering follows locateOriginals.
func (r *Replicator) tendRecovering(now seam.Time) {
	for _, t := range slices.Clone(r.recovering) {
		if r.replicas[t.stream] != t || !r.recover(now, t) {
			t.recovering, t.lackingSince, t.asks, t.stranded, t.unanswered = false, 0, 0, false, false
		}
	}
	r.recovering = slices.DeleteFunc(r.recovering, func(t *replica) bool { return !t.recovering })
}

// recover stops a replica that is not heard of, asks for what it lacks, and ends it once its owner has been silent for too
// long. It reports whether there is still anything wrong.
func (r *Replicator) recover(now seam.Time, t *replica) bool {
	silence := now.Sub(t.lastHeard())
	if t.Halt(now, silence >= haltAfter && t.state < ending) && t.neighbour != nil {
		r.schedule.wake(t.neighbour)
	}
	if t.Listed() && t.heir == nil {
		t.orphan(now, 0, min(r.graceUntil(now, t), t.lastHeard().Add(longestGrace)))
	} else if t.Listed() && silence < holdTime {
		// While both sides of a hand-over are alive, so is the entity, however slow they are.
		t.orphan(now, 0, min(r.heardOf(now, t.id().Creator, t.id().Incarnation), r.heardOf(now, t.heir.Peer, t.heir.Incarnation)).Add(forward.OrphanTime))
	}
	t.Locate(now)
	r.relist(now, t)
	r.settle(now, t, t.failover().reason())
	// The operator takes a borrowed entity back if its owner is dead.
	if t.state == orphaned && t.chain.Lent && silence >= haltAfter {
		r.seekNextOwner(now, t, t.Entity().Creator)
	}
	lacking := t.state == orphaned || t.awaitsEvents()
	if !lacking {
		t.lackingSince = 0
	} else if t.lackingSince == 0 {
		t.lackingSince = now
	}
	switch waited := now.Sub(t.lackingSince); {
	case lacking && waited >= holdTime:
		r.skipEvents(t)
	case lacking && (waited >= bundlePatience || !t.Presence.Crowded || r.links.Opened(t.asked()) || t.heir != nil && t.near),
		(t.Listed() || t.unfinished) && !t.comesDirectly() && (silence >= r.patienceWith(t) || t.timeLeft(now) <= lastResort):
		r.resume(now, t)
	}
	return lacking || silence >= haltAfter || t.doubted(now)
}

// patienceWith is how long a replica's bundle may be silent before its owner is asked. A new link is worth a longer wait.
func (r *Replicator) patienceWith(t *replica) time.Duration {
	if r.links.Opened(t.asked()) {
		return forward.DoubtAfter
	}
	return stallPatience
}

// noteRestart takes a peer's hello, which shows that its other incarnations are dead. What they had kept for an operator comes back.
func (r *Replicator) noteRestart(now seam.Time, theirs *contact.Contact) {
	note := func(t *replica) {
		if t.id().Creator == theirs.Peer && t.id().Incarnation != theirs.Incarnation && t.heir == nil && t.chain != nil && t.chain.Generation == 0 {
			// The heirs' turns must not run before anybody watches them.
			if t.outlived = t.failover() == nil; t.recovering {
				t.abandon(now)
			}
		}
	}
	for _, t := range r.recovering {
		note(t)
	}
	if r.forwarded.holds(theirs.Peer) {
		for i := range r.forwarded.marks {
			note(r.forwarded.marks[i].replica)
		}
	}
}

// stopAwaiting gives up on the ends of a peer's streams, now that it has left or cannot be reached.
func (r *Replicator) stopAwaiting(peer ident.PeerID) {
	for _, t := range r.recovering {
		t.unfinished = t.unfinished && t.id().Creator != peer
	}
}

// seekNextOwner calls a peer that may have taken a dead owner's entity over. An introduction might come too late, as the dead
// peer may have served the cell.
func (r *Replicator) seekNextOwner(now seam.Time, t *replica, peer ident.PeerID) {
	if link := r.links.Find(peer); link != nil && link.Open() {
		r.seekPeer(now, link.Contact(), t.watcher)
	} else if peer != r.node.Peer {
		r.directory.Reach(now, peer)
	}
}

// graceUntil is until when a replica stays though no route vouches for it, because the fault may not be its owner's.
func (r *Replicator) graceUntil(now seam.Time, t *replica) seam.Time {
	if alive := r.heardOf(now, t.id().Creator, t.id().Incarnation); t.asks > 0 && alive != 0 {
		return alive.Add(forward.OrphanTime) // Its answer is on the way, however slow.
	}
	// A bundle that has stalled says nothing against any member but its forwarder. Only a call that fails does.
	for s := t.routes; s != nil; s = s.next {
		t.stranded = t.stranded || s.bundle.Stalled(s.slot) && s.bundle.Forwarder.Peer != t.Owner()
	}
	n := r.neighbours.Get(t.Owner())
	if t.unanswered = t.unanswered || n != nil && n.failures > 0; t.stranded && !t.unanswered {
		return now.Add(resumeEvery)
	}
	return 0
}

// doubted reports whether one of the replica's bundles has stopped vouching for it. A bundle says that only once.
func (t *replica) doubted(now seam.Time) bool {
	for s := t.routes; s != nil; s = s.next {
		if now.Sub(s.bundle.HeardAt(s.slot)) >= forward.DoubtAfter {
			return true
		}
	}
	return false
}

// heardOf is when one incarnation of a peer was last heard on a link, or zero.
func (r *Replicator) heardOf(now seam.Time, peer ident.PeerID, incarnation ident.Incarnation) seam.Time {
	if peer == r.node.Peer {
		return now
	}
	if link := r.links.Find(peer); link != nil && link.Open() && link.Contact().Incarnation == incarnation {
		return link.HeardAt()
	}
	return 0
}

// asked is the peer that can give the node what it lacks of the replica.
func (t *replica) asked() ident.PeerID {
	if t.heir == nil || t.awaitsEvents() {
		return t.id().Creator
	}
	return t.heir.Peer
}

// resume has a replica's owner asked for what the node lacks, and shown a stub from which it can tell what else to send.
func (r *Replicator) resume(now seam.Time, t *replica) {
	shown := t.shownAs()
	if shown == nil || t.asked() == r.node.Peer {
		return
	}
	if t.heir == nil && !t.awaitsEvents() && !t.near && shown.watcher != nil && r.defers(now, t, shown.watcher.crowding.expected) {
		return
	}
	theirs, request := t.heir, &proto.Resume{Entity: t.Entity().Bytes()}
	if theirs == nil || t.awaitsEvents() {
		theirs, request.Stream, request.Position, request.Events = r.contactOf(t), t.id().Counter, t.cursor.Position, t.cursor.Received()
	}
	if theirs == nil || !r.links.Opened(theirs.Peer) && !r.mayRecover(now, t, theirs) {
		return
	}
	n := r.seekPeer(now, theirs, shown.watcher)
	if n != nil && now.Sub(t.askedAt) >= resumeEvery<<min(t.asks, mostDoublings)/2 && !slices.ContainsFunc(n.resumes, func(m *proto.Resume) bool { return bytes.Equal(m.GetEntity(), request.GetEntity()) }) {
		t.askedAt, t.asks, n.resumes = now, t.asks+1, append(n.resumes, request)
		r.unsettle(n)
	}
}

// defers reports whether a crowd is too large for the node to ask a replica's owner. The listeners of a bundle that has failed would
// drown its members' owners, who are looking for another. So they wait until the last moment, and then only some ask.
func (r *Replicator) defers(now seam.Time, t *replica, crowd float64) bool {
	if !r.overwhelming(crowd) {
		return false
	}
	if t.lot == 0 {
		t.lot = r.node.Random.Float64()
	}
	return t.timeLeft(now) > lastResort || r.overwhelming(crowd*math.Sqrt(t.lot))
}

func (r *Replicator) mayRecover(now seam.Time, t *replica, theirs *contact.Contact) bool {
	if r.links.Find(theirs.Peer) != nil || !t.Presence.Crowded {
		return true
	}
	return r.budget.Spare(now) > 0 && len(r.toCall)+len(r.unsettled)+r.links.Calling() < recoveryCalls
}

// contactOf returns that of a replica's owner, or nil if the one that came with it is no good.
func (r *Replicator) contactOf(t *replica) *contact.Contact {
	signed := t.contact
	if t.neighbour != nil {
		return t.neighbour.link.Contact()
	} else if t.routes != nil {
		signed = t.routes.bundle.Contact(t.routes.slot)
	}
	if theirs, ok := r.node.Contacts.Open(signed.Bytes()); ok {
		return theirs
	}
	return nil
}
