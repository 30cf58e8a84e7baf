package replication

import (
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// readResume answers with all that the peer lacks of a stream, even one that has lately ended.
func (r *Replicator) readResume(now seam.Time, link *transport.Link, m *proto.Resume) {
	entity, ok := ident.EntityFromBytes(m.GetEntity())
	if !ok {
		r.node.Reject(link.Peer(), "request for no entity")
		return
	}
	o, n := r.streamOf(entity, m.GetStream()), r.neighbours.Get(link.Peer())
	if o == nil || n == nil || n.link != link || o.presence.Hidden || link.Congested() {
		return
	}
	// A second answer would only wait behind the first, on a link that is slow already.
	for answered, mark := range n.answers.All() {
		if link.Delivered(mark) {
			n.answers.Delete(answered)
		}
	}
	if n.answers.Get(o) != nil {
		return
	}
	send := func(answer *proto.Update) {
		answer.Stream, answer.Batch.ClockMs = o.id.Counter, transport.Clock(now)
		n.answers.Set(o, link.SendUpdate(&proto.Message{Body: &proto.Message_Update{Update: answer}}))
	}
	if o.locate(now); !n.sees(now, o) {
		if len(n.replicas) > 0 {
			send(&proto.Update{Entity: m.GetEntity(), Batch: &proto.Batch{End: o.leaving(true)}})
		}
		return
	}
	// What it lacks may be in line already.
	lacksUpTo := o.stream.Emitted()
	if f := n.sends[o]; f != nil && f.sent == full {
		if lacksUpTo = f.eventsBefore; m.GetEvents() >= lacksUpTo {
			return
		}
	}
	// The answer is a route of its own, which what follows could overtake. The usual one takes over from it.
	o.share(now)
	end, unbundled := o.end, o.end == nil && len(o.publications) == 0
	if f := n.sends[o]; f != nil && f.wanted == stub || f == nil && unbundled {
		if needs, _ := n.levelFor(now, o, full); needs != full && unbundled {
			end = o.leaving(false) // None will, so the peer must not go on asking.
		}
		defer n.reviewSendFrom(now, o, full)
	}
	r.catchUp(now, n)
	batch := o.batchSince(now, min(m.GetPosition(), o.stream.Head()), 0, full)
	events, forgotten := o.stream.EventsAfter(m.GetEvents())
	events = events[:uint64(len(events))-min(o.stream.Emitted()-lacksUpTo, uint64(len(events)))]
	// What it has emitted just before a teleport may still come by its old bundle.
	if batch.Emitted = o.stream.Emitted(); now.Sub(o.presence.ArrivedAt) >= stallPatience {
		batch.Forgotten = forgotten
	}
	if o.end != nil {
		o.end.AgeMs = log.Millis(now.Sub(o.retiredAt))
	}
	for _, each := range o.cut(now, batch, events, end) {
		send(&proto.Update{Batch: each})
	}
}

// readAbsence takes a new owner's word that an entity is out of sight, which ends the wait for its stream.
func (r *Replicator) readAbsence(now seam.Time, from ident.PeerID, named []byte) {
	entity, _ := ident.EntityFromBytes(named)
	if t := r.presentReplica(entity); t != nil && t.heir != nil && t.heir.Peer == from && !t.awaitsEvents() {
		t.expiresAt = 0
		r.settle(now, t, view.OutOfRange)
	}
}

// readAnswer takes a batch that answers a Resume. It vouches for the replica until its owner sends that in the usual way.
func (r *Replicator) readAnswer(now seam.Time, link *transport.Link, id ident.EntityID, batch *proto.Batch, from origin) error {
	t := r.replicas[unique.Make(id)]
	switch {
	case batch.GetSnapshot().GetStub():
		return errOutOfRange
	case t == nil && batch.GetSnapshot() != nil && r.holdings[unique.Make(id.Creator)].streams >= limits.Entities:
		return errNoRoom
	case t == nil && batch.GetSnapshot() != nil:
		t = r.replicaOf(id)
	}
	if t == nil || t.chain == nil && batch.GetSnapshot() == nil {
		return nil // The node has lost interest meanwhile.
	}
	t.contact, t.answering = contact.Share(link.Contact().Signed), true
	err, why := r.apply(now, t, batch, from), view.OwnerLost
	last := err == nil && batch.GetEnd() != nil
	if last {
		t.unfinished = false
		r.settle(now, t, why) // The answer counts as a route, which then ends like any other.
	}
	if t.answering = false; last {
		why = r.ended(now, t, batch, from.at, now.Add(forward.OrphanTime))
	} else if err == nil {
		t.orphan(now, now, now.Add(forward.OrphanTime))
	}
	r.settle(now, t, why)
	return err
}
