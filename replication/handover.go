package replication

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// Chain is the node's proof of ownership.
func (o *Original) Chain() *certificate.Chain { return o.chain }

// Released reports whether the entity has passed to another peer. Nothing may then change it.
func (o *Original) Released() bool { return o.released }

// Blueprint describes the entity as it is now.
func (o *Original) Blueprint(now seam.Time) Blueprint {
	p, k, present := &o.presence, &o.reckoning, o.Snapshot(now)
	return Blueprint{
		Scene: p.Scene, Kind: o.kind, Pose: present.Pose, Acceleration: o.history.State().Acceleration, Radius: p.Radius, Interest: p.Interest, Hidden: p.Hidden,
		Tolerance: k.anchor.Tolerance, AngleTolerance: k.angleTolerance, Weight: o.Weight, Interval: k.interval, Properties: o.properties,
		Private: o.private, Seat: present.Seat, Lasting: o.chain.Lasting, StaysClaimable: o.staysClaimable, Teleports: k.teleports,
	}
}

// Adopt is Spawn for an entity that the node has a chain for, and does not own yet.
func (r *Replicator) Adopt(now seam.Time, b Blueprint, chain *certificate.Chain) (*Original, error) {
	o, err := r.newOriginal(now, b, chain)
	if err != nil {
		return nil, err
	}
	r.adopted[chain.Entity] = o
	o.stream.Adopt(&proto.Adoption{Entity: chain.Entity.Bytes(), Generation: chain.Generation, Epoch: chain.Epoch}, now.Add(holdTime))
	r.heirs.Delete(chain.Entity)
	if t := r.presentReplica(chain.Entity); t != nil {
		t.superseded = true
		r.view.Unlist(now, &t.Replica, view.Acquired)
	}
	r.noteSuccession(now, &succession{chain: chain, stream: o.id, owner: r.node.Peer})
	r.launch(now, o)
	return o, nil
}

// Release ends the node's ownership, and tells the entity's watchers where to turn. The node's own game is shown a replica at
// once, like theirs. Without an heir, the entity is despawned.
func (o *Original) Release(now seam.Time, heir *contact.Contact) {
	r := o.owner
	if o.released = true; heir == nil {
		o.Despawn(now)
		return
	}
	o.locate(now)
	last := o.batchSince(now, 0, 0, full)
	last.Will, last.Private = nil, proto.PrivateOf(o.private.For(r.node.Peer))
	o.retire(now, &proto.End{Reason: proto.End_REASON_GIVEN, Heir: heir.Signed})
	for entity := range r.heirs.All() {
		if r.heirs.Len() < limits.HandOvers {
			break
		}
		r.heirs.Delete(entity)
	}
	r.heirs.Set(o.ID(), heir)
	r.noteSuccession(now, &succession{chain: o.chain, stream: o.id, owner: heir.Peer})
	t := r.replicaOf(o.id)
	if t == nil {
		return
	}
	t.SetOwner(heir.Peer)
	t.SetEntity(o.ID())
	t.chain, t.heir, t.answering = o.chain, heir, true
	r.locateAll(now)
	_ = r.apply(now, t, last, origin{at: transport.OnClock(now), direct: true}) // Without room for it, it is not shown.
	t.answering, t.near = false, true
	t.orphan(now, now, now.Add(deadAfter))
	r.noteSuccession(now, &succession{chain: o.chain, stream: o.id, owner: heir.Peer, replica: t})
	r.settle(now, t, view.OutOfRange)
	r.resume(now, t)
}

// streamOf returns the node's present or lately ended stream of an entity with some number, or without one the latest.
func (r *Replicator) streamOf(entity ident.EntityID, number uint64) *Original {
	for _, o := range [...]*Original{r.Original(entity), r.byCounter[number], r.retiredBy[entity]} {
		if o != nil && o.ID() == entity && (number == 0 || number == o.id.Counter) {
			return o
		}
	}
	return nil
}

// forgetRetired drops the streams that no receiver can still be waiting for the end of.
func (r *Replicator) forgetRetired(now seam.Time) {
	for len(r.retired) > 0 && (now.Sub(r.retired[0].retiredAt) >= log.Retention || len(r.retired) > limits.Entities) {
		o := r.retired[0]
		if delete(r.byCounter, o.id.Counter); r.retiredBy[o.ID()] == o {
			delete(r.retiredBy, o.ID())
		}
		r.retired[0], r.retired = nil, r.retired[1:]
	}
}
