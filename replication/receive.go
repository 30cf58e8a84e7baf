package replication

import (
	"cmp"
	"errors"
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// News that was held up for longer than this is no reason to list an entity that has since left, nor of use to a new watcher.
const lateNews = 2 * time.Second

var (
	errOutOfRange = errors.New("update out of range")
	errNotOwner   = errors.New("update from a peer that is not the owner")
	errNoRoom     = errors.New("too many replicas, or too large")
)

// An origin is how a batch has come.
type origin struct {
	// When its owner made it.
	at     seam.Time
	source view.Source
	// It is the past of a bundle that has only now arrived, and the present pose is yet to come.
	retold bool
	// It is what its owner sends to this node in the usual way, and so has the private properties.
	direct bool
}

// readUpdate takes a batch from its owner, or drops and counts it.
func (r *Replicator) readUpdate(now seam.Time, link *transport.Link, update *proto.Update, reliable bool) {
	if err := r.applyUpdate(now, link, update, reliable); err != nil {
		r.node.Reject(link.Peer(), err.Error())
	}
	r.release(now)
}

func (r *Replicator) applyUpdate(now seam.Time, link *transport.Link, update *proto.Update, reliable bool) error {
	batch, handle := update.GetBatch(), update.GetHandle()
	if !log.Valid(batch, r.node.CellSize) || handle > maxHandle || !reliable && !onlyPosted(batch) {
		return errOutOfRange
	}
	// A peer can name no stream but its own.
	id := ident.EntityID{Creator: link.Peer(), Incarnation: link.Contact().Incarnation, Counter: cmp.Or(batch.GetSnapshot().GetStream(), update.GetStream())}
	from := origin{at: link.LocalTime(now, batch.GetClockMs())}
	if handle == transport.NoHandle {
		r.readAbsence(now, link.Peer(), update.GetEntity())
		return r.readAnswer(now, link, id, batch, from)
	}
	var t *replica
	if n := r.neighbours.Get(link.Peer()); n != nil {
		t = n.byHandle[handle]
	}
	if m := batch.GetSnapshot(); m != nil {
		if t = r.attach(now, link, handle, id); t == nil {
			return errNoRoom
		}
		wasWhole := !t.stub
		if t.stub = m.GetStub(); t.stub && wasWhole {
			t.orphan(now, now, now.Add(forward.OrphanTime))
		}
		if m.GetArriving() {
			t.Presence.ArrivedAt, r.arrivalAt = now, now
		}
	}
	switch {
	case t == nil && !reliable:
		return nil // It has overtaken its entity, or outlived it.
	case t == nil:
		return errNotOwner
	case t.stub:
		from.source = view.FromStub
	default:
		from.direct = true
	}
	err, why := r.apply(now, t, batch, from), view.OutOfRange
	switch {
	case err != nil && batch.GetSnapshot() == nil:
		return err
	case err == nil && batch.GetEnd() == nil:
		if batch.GetSnapshot() != nil {
			r.greet(now, t.neighbour, t)
		}
		return nil
	case err == nil && (!t.stub || t.routes != nil && batch.GetEnd().GetReason() == proto.End_REASON_DESPAWNED):
		if why = r.ended(now, t, batch, from.at, now.Add(forward.OrphanTime)); batch.GetEnd().GetReason() == proto.End_REASON_GIVEN && t.Listed() {
			t.failover().arm() // The new owner may die before anyone has heard from it.
		}
	}
	r.dropDirect(t)
	r.settle(now, t, why)
	return err
}

func onlyPosted(batch *proto.Batch) bool {
	return batch.GetTo() == 0 && batch.GetAnchor() == nil && batch.GetEnd() == nil && batch.GetWill() == nil && len(batch.GetPrivate()) == 0 && len(batch.GetEvents()) == 1 && batch.GetEvents()[0].GetPosition() == 0
}

// attach gives a stream its route from its owner, in place of any other use of the handle. It returns nil if there is no room.
func (r *Replicator) attach(now seam.Time, link *transport.Link, handle uint32, id ident.EntityID) *replica {
	n := r.neighbour(now, link.Contact())
	n.link, n.watched = link, true
	r.schedule.wake(n)
	link.Watch(true)
	if t := n.byHandle[handle]; t != nil && t.id() == id {
		return t
	}
	for _, t := range [...]*replica{n.byHandle[handle], r.replicas[unique.Make(id)]} {
		if t != nil && t.neighbour != nil {
			r.dropDirect(t)
			r.settle(now, t, view.OutOfRange)
		}
	}
	if len(n.replicas) >= limits.Entities {
		return nil
	}
	t := r.replicaOf(id)
	if t != nil {
		t.neighbour, t.handle, t.index, t.stub, t.contact = n, handle, len(n.replicas), true, contact.Share(link.Contact().Signed)
		n.byHandle[handle], n.replicas = t, append(n.replicas, t)
		if x := t.extras; x != nil {
			x.posesAsked, x.failover.armed = false, false
		}
	}
	return t
}

// apply takes a valid batch, but for its end, by whichever route it has come. It changes nothing if it returns an error.
func (r *Replicator) apply(now seam.Time, t *replica, batch *proto.Batch, from origin) error {
	snapshot, anchor := batch.GetSnapshot(), batch.GetAnchor()
	if from.source != view.FromStub {
		if err := r.applyState(now, t, batch, from.direct); err != nil {
			return err
		}
	}
	if snapshot != nil {
		t.Describe(snapshot)
	}
	if anchor != nil {
		r.view.Place(now, &t.Replica, anchor, from.at, from.source, func() bool { return r.watched(t) })
		t.shared = t.shared || t.Presence.Crowded
		r.readSeat(now, t, anchor, from.at)
	}
	if snapshot != nil {
		if r.settle(now, t, view.OutOfRange); !snapshot.GetStub() {
			r.succeed(now, t)
		}
	}
	// A stub has no events, but its end counts those that a bundle has yet to bring.
	if from.source != view.FromStub || batch.GetEnd() != nil && t.Listed() {
		r.applyEvents(now, t, batch, from)
	}
	if anchor == nil {
		return nil
	}
	if t.neighbour != nil && (t.stub || t.Presence.Interest > 0) {
		r.unsettle(t.neighbour) // It may see something new.
	} else if t.neighbour != nil {
		r.schedule.wake(t.neighbour)
	}
	if t.Locate(now); !from.retold {
		r.relist(now, t)
		r.listAsOf(now, t, log.Before(from.at, anchor.GetAgeMs()))
	}
	if t.routes != nil {
		r.updateMark(now, t)
	}
	return nil
}

func (r *Replicator) applyState(now seam.Time, t *replica, batch *proto.Batch, direct bool) error {
	chain := t.chain
	if m := batch.GetSnapshot(); m != nil && chain == nil {
		if chain = uncertified; m.GetChain() != nil {
			chain = certificate.Read(r.node, m.GetChain(), t.id().Creator)
		}
	}
	next, err := t.cursor.After(batch)
	private := t.private()
	if direct && err == nil {
		private, err = privateAfter(private, batch)
	}
	switch {
	case chain == nil:
		return errNotOwner
	case err != nil:
		return errOutOfRange
	case !r.charge(t, next.Properties.Footprint()+private.Footprint()-t.cursor.Properties.Footprint()-t.private().Footprint()):
		return errNoRoom
	}
	changed := next.Properties != t.cursor.Properties
	if !slices.Equal(private, t.private()) {
		t.extra().private, changed = private, true
	}
	if will := batch.GetWill(); will != nil {
		t.extra().failover.take(will, r.node.Peer)
	}
	if b := t.failover(); b != nil && b.rank == 0 && (changed || batch.GetWill() != nil) {
		r.named(next.Properties, r.contactOf(t))
	}
	if t.chain != chain && chain != uncertified {
		t.SetEntity(chain.Entity)
	}
	if t.chain, t.cursor.State = chain, next; changed {
		if m := batch.GetSnapshot(); m != nil {
			t.Describe(m) // A guard is told what it is asked about.
		}
		r.view.SetProperties(now, &t.Replica, next.Properties.Beside(private))
	}
	return nil
}

// ended takes the end of one of a replica's whole routes, which until then vouched for it up to some time. It returns what
// the game is told if the replica has no other.
func (r *Replicator) ended(now seam.Time, t *replica, batch *proto.Batch, at, vouched seam.Time) view.Reason {
	if len(batch.GetEvents()) > 0 {
		s := r.senderOf(now, t.id())
		s.Release(now, s, limits.HeldBytes) // They came before the end.
	}
	t.unfinished = t.unfinished && batch.GetEnd().GetReason() == proto.End_REASON_UNNEEDED
	switch end := batch.GetEnd(); end.GetReason() {
	case proto.End_REASON_DESPAWNED:
		if t.state < ending && (!end.GetQuit() || !t.abandon(now)) {
			at = log.Before(at, end.GetAgeMs())
			t.StopAt(now, at, end.GetPlace().Geom())
			r.despawn(now, t, end, at)
		}
	case proto.End_REASON_GIVEN:
		if t.chain != nil && t.chain.Lent {
			vouched = vouched.Add(lenderTime)
		}
		t.orphan(now, now, vouched)
		r.noteHeir(now, t, end.GetHeir())
	case proto.End_REASON_UNNEEDED:
		t.orphan(now, now, vouched)
		return view.OutOfRange
	default:
		if t.heir == nil && end.GetPosition() >= t.cursor.Position {
			t.expiresAt = 0
		}
		return view.OutOfRange
	}
	return view.OwnerLost
}

// listAsOf lists a replica that was in range when its news left. Otherwise one lost packet would let
// the prediction carry a projectile out of sight before it, or its last event, had been seen.
func (r *Replicator) listAsOf(now seam.Time, t *replica, at seam.Time) {
	if !t.Listed() && now.Sub(at) < lateNews {
		t.Locate(at)
		r.relist(now, t)
		t.Locate(now)
	}
}
