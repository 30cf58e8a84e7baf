package replication

import (
	"slices"
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A static entity has no stream: package static brings it. Its replica takes part in successions like any other, so its
// listing goes on when it wakes or comes to rest.

// By this time the watchers of an entity that has woken have sent the stubs that keep it coming.
const earlySendTime = 3 * time.Second

var noStream = unique.Make(ident.EntityID{})

// Statics finds the node's own static entities.
type Statics interface {
	// Loaded reports whether one is known to be there.
	Loaded(ident.EntityID) bool
	// Find calls found once, with nil if there is none.
	Find(now seam.Time, entity ident.EntityID, found func(seam.Time, *Blueprint))
}

// MayBeStatic reports whether an entity is for r.Statics to find.
func (r *Replicator) MayBeStatic(entity ident.EntityID) bool {
	return r.Statics != nil && entity.Creator == r.node.Peer && r.Original(entity) == nil && !r.heirs.Has(entity)
}

// ShowStatic lists an entity, unless the node knows of a later generation.
func (r *Replicator) ShowStatic(now seam.Time, entity ident.EntityID, generation uint64, keeper *contact.Contact, b *Blueprint) {
	chain, s, old := &certificate.Chain{Entity: entity, Generation: generation}, r.successions.Get(entity), r.presentReplica(entity)
	if r.Original(entity) != nil || s != nil && s.stream != noStream.Value() && chain.After(s.chain) != certificate.Proven {
		return
	}
	t := &replica{Replica: view.NewReplica(unique.Make(entity)), state: following, stream: noStream, chain: chain, listedAt: now}
	t.contact = contact.Share(keeper.Signed)
	t.Fix(now, b.Scene, b.Kind, b.Pose, b.Radius)
	r.view.SetProperties(now, &t.Replica, b.Properties)
	r.noteSuccession(now, &succession{chain: chain, owner: keeper.Peer, replica: t})
	if old != nil {
		old.superseded = true
	}
	if old == nil || !old.Listed() {
		r.view.List(&t.Replica)
		return
	}
	r.passListing(now, old, t, old.stream == noStream && old.Presence.Position != b.Pose.Position)
}

// HideStatic undoes that, unless a stream has taken the entity over.
func (r *Replicator) HideStatic(now seam.Time, entity ident.EntityID, why view.Reason) {
	if t := r.presentReplica(entity); t != nil && t.stream == noStream {
		r.view.Unlist(now, &t.Replica, why)
		r.loseSuccessor(now, t)
	}
}

// Rest ends the stream of an entity that is static from now on.
func (o *Original) Rest(now seam.Time) { o.retire(now, o.leaving(false)) }

// An earlySend names the peers that are sent an entity before they have been introduced to it.
type earlySend struct {
	peers []ident.PeerID
	until seam.Time
}

// SendEarly sends an entity at once to peers that follow the place where it has woken, so that they miss nothing that it does.
func (o *Original) SendEarly(now seam.Time, links []*transport.Link) {
	if len(links) == 0 || o.presence.Hidden {
		return
	}
	r := o.owner
	o.earlySend = &earlySend{until: now.Add(earlySendTime)}
	for _, link := range links {
		o.earlySend.peers = append(o.earlySend.peers, link.Peer())
		n := r.neighbour(now, link.Contact())
		n.link, n.watched = link, true
		link.Watch(true)
		n.locateReplicas(now)
		n.reviewSend(now, o)
		r.schedule.wake(n)
	}
}

// sendsEarlyTo reports whether that lasts for a neighbour, and has it reviewed when it ends.
func (o *Original) sendsEarlyTo(now seam.Time, n *neighbour) bool {
	u := o.earlySend
	if u == nil || now >= u.until || !slices.Contains(u.peers, n.contact.Peer) {
		return false
	}
	n.reviewIn = min(n.reviewIn, u.until.Sub(now))
	return true
}

// seekStatic holds a message until it is known whether its entity is there.
func (r *Replicator) seekStatic(now seam.Time, a *arrival) {
	size := len(a.Data) + messageOverhead
	a.sought, r.soughtBytes = true, r.soughtBytes+size
	r.Statics.Find(now, a.Entity, func(now seam.Time, found *Blueprint) {
		a.static, r.soughtBytes = found != nil, r.soughtBytes-size
		r.receive(now, a)
	})
}
