package replication

import (
	"slices"
	"unique"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
)

// A replica is one stream of a remote entity as this node follows it. It may come by several routes at once: from its owner,
// and in bundles. They all move the one cursor on.
type replica struct {
	view.Replica
	state replicaState
	// Its owner sends it only as a stub.
	stub bool
	// It is among the nearest, which are wanted from their owners though a bundle has them.
	near bool
	// Another stream has a better claim to the entity.
	superseded bool
	// Nil unless it comes from its owner, whole or as a stub: with its handle, and its place among the neighbour's replicas.
	handle    uint32
	neighbour *neighbour
	index     int
	// The speed that its neighbour's deadline allows for.
	pace float64
	// The original that saw it last, and probably still does.
	watcher *Original
	// The bundles that it comes in, and while there are any, its place in the node's forwarded set.
	routes *route
	mark   int

	// The chain is nil until a whole snapshot has said which entity the stream is of.
	stream unique.Handle[ident.EntityID]
	chain  *certificate.Chain
	cursor log.Cursor
	// The replica of the entity's next owner, which has taken over its listing.
	successor *replica
	// When it was last listed.
	listedAt seam.Time
	recovery
	// Nil for most. Use it through extra.
	extras *extras
}

// extras is what few replicas have.
type extras struct {
	private  property.Privates
	failover failover
	// The chain under which its listing began, if it has taken that over.
	listedFrom *certificate.Chain
	// It is in the node's list of riders, and its owner has been asked for its poses.
	riding, posesAsked bool
}

func (t *replica) extra() *extras {
	if t.extras == nil {
		t.extras = &extras{}
	}
	return t.extras
}

func (t *replica) private() property.Privates {
	if t.extras == nil {
		return nil
	}
	return t.extras.private
}

type replicaState uint8

// A replica is following while a route brings it whole. When the last such route ends or falls silent, a listed one is orphaned
// until another comes or its owner has been silent for too long. Any other is dormant. A despawn takes it from any of
// these to ending, and then, once all that came before has been delivered, to ended.
const (
	dormant replicaState = iota
	following
	orphaned
	ending
	ended
)

// uncertified stands for the chain of every entity that is still its creator's.
var uncertified = &certificate.Chain{}

// id is the stream's.
func (t *replica) id() ident.EntityID { return t.stream.Value() }

// proof is the replica's chain, with its entity.
func (t *replica) proof() *certificate.Chain {
	if t.chain == uncertified {
		return &certificate.Chain{Entity: t.id()}
	}
	return t.chain
}

// comesDirectly reports whether its owner sends it whole.
func (t *replica) comesDirectly() bool { return t.neighbour != nil && !t.stub }

// whole reports whether there is enough of it to show a game.
func (t *replica) whole() bool { return t.state != dormant && t.state != ended && !t.superseded }

// shownAs returns the listed replica under which its events are shown, or nil.
func (t *replica) shownAs() *replica {
	for t != nil && !t.Listed() {
		t = t.successor
	}
	return t
}

// slack is how far its true position may be from that of a stub.
func (t *replica) slack() float64 {
	if t.Presence.Hidden {
		return 2 * decoyShare * t.Presence.Interest
	}
	return bandTolerance(stubBand, t.Tolerance(), t.Presence.Interest)
}

// replicaOf returns a stream's replica, which may be new, or nil if there is no room.
func (r *Replicator) replicaOf(id ident.EntityID) *replica {
	stream := unique.Make(id)
	t := r.replicas[stream]
	if t != nil || len(r.replicas) >= limits.Replicas {
		return t
	}
	t = &replica{stream: stream, Replica: view.NewReplica(stream)}
	if last, ok := r.departed.byID[id]; ok {
		if t.cursor.Events = last.events; last.despawned {
			t.state = ended
		}
	}
	r.replicas[stream] = t
	r.account(id.Creator, holdings{streams: 1})
	return t
}

// posed follows a new pose of a replica, which was expected somewhere else.
func (r *Replicator) posed(now seam.Time, t *replica, expected geom.Vec) {
	t.Locate(now)
	if t.routes != nil {
		r.relist(now, t)
		r.updateMark(now, t)
	}
	if t.neighbour != nil && (t.TopSpeed() > t.pace || !t.Presence.Position.Near(expected, t.slack())) {
		r.schedule.wake(t.neighbour)
	}
}

// dropDirect ends a replica's route from its owner. The caller settles what becomes of it.
func (r *Replicator) dropDirect(t *replica) {
	n := t.neighbour
	last := len(n.replicas) - 1
	n.replicas[t.index], n.replicas[last].index = n.replicas[last], t.index
	n.replicas = slices.Delete(n.replicas, last, last+1)
	delete(n.byHandle, t.handle)
	r.schedule.wake(n)
	t.neighbour, t.stub = nil, false
}

// settle brings a replica's state in line with its routes, and forgets it if it has no more use. The reason is for the game,
// if it vanishes.
func (r *Replicator) settle(now seam.Time, t *replica, why view.Reason) {
	switch {
	case t.state >= ending:
	case t.comesDirectly() || t.answering || now < t.forwardedUntil():
		t.state = following
	case (t.Listed() || t.failover().due()) && now < t.expiresAt && !t.outlived && (t.state == orphaned || why != view.OutOfRange || r.wellWithinSight(now, t)):
		t.state = orphaned
	default:
		t.state = dormant
		r.view.Unlist(now, &t.Replica, why)
	}
	if t.neighbour != nil {
		r.schedule.wake(t.neighbour)
	}
	if t.routes != nil {
		r.forwarded.set(t.mark, 0)
		t.resumeRoutes(now)
	}
	switch {
	case t.awaitsEvents():
		r.awaitEvents(now, t)
	case t.state == orphaned:
		r.markRecovering(t)
	case t.neighbour == nil && t.routes == nil && t.state != ending && !t.answering && r.replicas[t.stream] == t:
		delete(r.replicas, t.stream)
		r.account(t.id().Creator, holdings{-1, -int32(t.cursor.Properties.Footprint() + t.private().Footprint())})
		r.departed.add(t)
		r.loseSuccessor(now, t)
	}
}

// holdings is what a node keeps of one peer's: replicas, and the size of their properties.
type holdings struct{ streams, bytes int32 }

func (r *Replicator) account(peer ident.PeerID, change holdings) {
	name := unique.Make(peer)
	held := r.holdings[name]
	r.holdings[name], r.allPropertyBytes = holdings{held.streams + change.streams, held.bytes + change.bytes}, r.allPropertyBytes+int(change.bytes)
	if held.streams+change.streams == 0 {
		delete(r.holdings, name)
	}
}

// charge accounts for a change in the size of a replica's properties, and reports false if there is no room for that.
func (r *Replicator) charge(t *replica, growth int) bool {
	if growth == 0 {
		return true
	}
	peer := t.id().Creator
	if growth > 0 && (int(r.holdings[unique.Make(peer)].bytes)+growth > limits.PeerPropertyBytes || r.allPropertyBytes+growth > limits.AllPropertyBytes) {
		return false
	}
	r.account(peer, holdings{bytes: int32(growth)})
	return true
}
