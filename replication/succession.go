package replication

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/view"
)

// Each owner's stream of an entity is a replica of its own. The game is shown the one with the latest chain, which takes over
// the listing of the one before.

// A chain is remembered for this long after its replica has gone, which outlasts any bundle that is behind.
const successionMemory = departedTime

// A succession is the latest stream that the node has heard of, of an entity that has changed hands.
type succession struct {
	chain  *certificate.Chain
	stream ident.EntityID
	// Whom to write to.
	owner ident.PeerID
	// Nil while the stream is the node's own, and once it is no longer followed.
	replica *replica
	heardAt seam.Time
}

// OwnerOf returns the peer that owns an entity, as far as this node knows.
func (r *Replicator) OwnerOf(id ident.EntityID) ident.PeerID {
	s, heir := r.successions.Get(id), r.heirs.Get(id)
	switch {
	case r.Original(id) != nil:
		return r.node.Peer
	case s != nil:
		return s.owner
	case heir != nil:
		return heir.Peer
	}
	return id.Creator
}

// Outdated reports whether the node owns an entity already, or knows of an owner that rules a chain out. If the node has traced the
// entity to the chain's giver, its replica may only be behind.
func (r *Replicator) Outdated(chain *certificate.Chain, traced bool) bool {
	s := r.successions.Get(chain.Entity)
	known := &certificate.Chain{Entity: chain.Entity}
	if s != nil {
		known = s.chain
	}
	old := r.presentReplica(chain.Entity)
	if traced {
		old = nil
	}
	return r.Original(chain.Entity) != nil || !displaces(chain.After(known), old, chain.Giver())
}

// Disputes reports whether the node would take the chain of an entity that is offered at some epoch for made up. It must not
// agree to that gift, whose giver could not take it back.
func (r *Replicator) Disputes(entity ident.EntityID, giver ident.PeerID, epoch uint64) bool {
	old := r.presentReplica(entity)
	return !displaces(certificate.Unlinked, old, giver) && old.chain != nil && !old.chain.Lasting && !old.chain.LeadsTo(epoch+1)
}

// displaces reports whether a chain from some giver wins against a replica, which may be nil. One that could be made up
// does not displace an owner who is still heard. So a peer can show a ghost of an entity that has changed hands, but only to a
// node that does not see the true owner.
func displaces(verdict certificate.Verdict, old *replica, giver ident.PeerID) bool {
	held := old != nil && old.state == following && old.heir == nil && old.Owner() != giver
	return verdict == certificate.Proven || verdict == certificate.Unlinked && !held
}

// Heir returns the contact of the peer that the node has last given an entity to, or nil.
func (r *Replicator) Heir(id ident.EntityID) *contact.Contact { return r.heirs.Get(id) }

// Lists reports whether the game is shown an entity, or will be at its next Poll.
func (r *Replicator) Lists(entity ident.EntityID) bool {
	t := r.presentReplica(entity)
	return t != nil && t.Listed()
}

// OwnerContact returns that of a replica's owner, or nil.
func (r *Replicator) OwnerContact(entity ident.EntityID) *contact.Contact {
	if t := r.presentReplica(entity); t != nil {
		return r.contactOf(t)
	}
	return nil
}

// presentReplica returns nil unless the node follows the entity's latest stream.
func (r *Replicator) presentReplica(entity ident.EntityID) *replica {
	if s := r.successions.Get(entity); s != nil {
		return s.replica
	}
	if t := r.replicas[unique.Make(entity)]; t != nil && t.Entity() == entity {
		return t
	}
	return nil
}

// succeed follows a whole snapshot of a replica, and settles whether that is the one to show.
func (r *Replicator) succeed(now seam.Time, t *replica) {
	s, own, old := r.successions.Get(t.Entity()), r.Original(t.Entity()), r.presentReplica(t.Entity())
	if old == t && own == nil || t.successor != nil {
		return
	}
	verdict := certificate.Proven
	switch {
	case own != nil:
		verdict = t.proof().After(own.chain)
	case s != nil && s.stream != t.id():
		verdict = t.proof().After(s.chain)
	case s == nil && old != nil:
		verdict = t.proof().After(&certificate.Chain{Entity: t.Entity()})
	}
	if t.superseded = !displaces(verdict, old, t.chain.Giver()) || own != nil && verdict != certificate.Proven; t.superseded {
		if old.passedOver(t) {
			t.successor = old
		}
		r.tellOfSuccessor(t)
		return
	}
	if own != nil {
		r.Outranked(now, own, r.contactOf(t))
		old = r.presentReplica(t.Entity())
	}
	r.noteSuccession(now, &succession{chain: t.proof(), stream: t.id(), owner: t.Owner(), replica: t})
	if old == nil {
		return
	}
	if old.superseded = true; old.Listed() {
		// An operator starts the count afresh.
		r.passListing(now, old, t, t.Teleports() != 0 && t.Teleports() != old.Teleports())
	}
	r.tellOfSuccessor(old)
}

// passedOver reports whether the replica's listing has come to it from an owner before another stream's. An entity may change
// hands again before its heir is heard, whose events the game is still owed.
func (t *replica) passedOver(other *replica) bool {
	return t != nil && t.Listed() && t.extras != nil && t.extras.listedFrom != nil &&
		other.proof().After(t.extras.listedFrom) == certificate.Proven && t.proof().After(other.proof()) == certificate.Proven
}

// passListing shows the game an entity's next stream in place of the last. That one's end may have yet to come, and with it
// events that the game is owed.
func (r *Replicator) passListing(now seam.Time, old, next *replica, jumped bool) {
	old.successor, next.watcher, next.extra().listedFrom = next, old.watcher, cmp.Or(old.extra().listedFrom, old.proof())
	old.unfinished = old.stream != noStream && old.heir == nil && old.state < ending && old.Owner() != next.Owner() && !next.chain.Inherited()
	// An operator takes an entity back where it last knew of it, which may be no move that the entity could have made.
	trusted := next.Owner() != old.Owner() && next.chain.Epoch == 0 && r.operates(next.Owner())
	r.view.Succeed(now, &old.Replica, &next.Replica, view.Takeover{Jumped: jumped, Trusted: trusted})
	if old.awaitsEvents() {
		r.awaitEvents(now, old)
	}
}

// operates reports whether the game, or the world's authority, has named a peer as an operator.
func (r *Replicator) operates(peer ident.PeerID) bool {
	link := r.links.Find(peer)
	return slices.Contains(r.operators, peer) || link != nil && link.Ticket().Operates()
}

// tellOfSuccessor has a peer that still sends a lasting entity told who owns it now. It may be too far from that one to see it.
func (r *Replicator) tellOfSuccessor(t *replica) {
	s, own := r.successions.Get(t.Entity()), r.Original(t.Entity())
	switch {
	case t.neighbour == nil || t.heir != nil:
	case own != nil && own.chain.Lasting:
		t.neighbour.link.Send(seam.Updates, Successor(own.chain, r.node.Contact))
	case s != nil && s.chain.Lasting && s.replica != nil:
		if theirs := r.contactOf(s.replica); theirs != nil {
			t.neighbour.link.Send(seam.Updates, Successor(s.chain, theirs))
		}
	}
}

// Successor returns the message that names a lasting entity's later owner.
func Successor(chain *certificate.Chain, owner *contact.Contact) *proto.Message {
	body := &proto.HandOver_Successor{Successor: &proto.Successor{Chain: chain.Proto(), Contact: owner.Signed}}
	return &proto.Message{Body: &proto.Message_HandOver{HandOver: &proto.HandOver{Entity: chain.Entity.Bytes(), Body: body}}}
}

// noteHeir takes an owner's word of whom it has given an entity to.
func (r *Replicator) noteHeir(now seam.Time, t *replica, signed []byte) {
	heir, ok := r.node.Contacts.Open(signed)
	if t.heir = heir; ok && r.presentReplica(t.Entity()) == t {
		r.noteSuccession(now, &succession{chain: t.proof(), stream: t.id(), owner: heir.Peer, replica: t})
		r.markRecovering(t)
		if !t.Presence.Crowded || t.comesDirectly() {
			r.resume(now, t)
		}
	}
}

func (r *Replicator) noteSuccession(now seam.Time, s *succession) {
	if !r.successions.Has(s.chain.Entity) && r.successions.Len() >= limits.Replicas+limits.Departed {
		r.forgetSuccessions(now, 0)
	}
	s.heardAt = now
	r.successions.Set(s.chain.Entity, s)
}

// loseSuccessor follows the end of a replica.
func (r *Replicator) loseSuccessor(now seam.Time, t *replica) {
	if s := r.successions.Get(t.Entity()); s != nil && s.replica == t {
		s.replica, s.heardAt = nil, now
	}
}

func (r *Replicator) forgetSuccessions(now seam.Time, age time.Duration) {
	for entity, s := range r.successions.All() {
		if s.replica == nil && now.Sub(s.heardAt) >= age {
			r.successions.Delete(entity)
		}
	}
}
