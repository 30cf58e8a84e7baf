// Package replication keeps replicas in step with their originals. It is an engine part, not public API. It may import its own
// packages log, view, forward and certificate, im/interest, and the layers below that.
//
// An owner writes all that it does to one log (package log). A receiver has a cursor in the stream of each entity that it
// follows, which any route moves on: the owner's link, or a bundle that third peers pass on (package forward). What a route
// fails to bring is asked of the owner. The game is shown the result (package view). This package decides who is sent what.
//
// Two peers that have been introduced send each other interest stubs of the entities concerned: where each
// is, roughly, and how far it sees. From those an owner works out which of its entities the other can
// see, and sends them in full. The receiver decides at the last which of them its game is shown.
// Once near each other, two peers stay in touch by their stubs alone. An entity with too many neighbours for that is crowded.
// Its owner publishes it to a forwarder, and all but the nearest get it in a bundle.
package replication

import (
	"time"
	"unique"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/priority"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/forward"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A Replicator holds one node's originals and replicas.
type Replicator struct {
	// Outranked must Release an original, because a peer has shown a later chain for it. Expected reports whether an entity
	// is on its way to this node.
	Outranked func(now seam.Time, o *Original, by *contact.Contact)
	Expected  func(ident.EntityID) bool
	// Inherited must Adopt a lasting entity whose owner has gone, or has fallen silent.
	Inherited func(now seam.Time, b Blueprint, chain *certificate.Chain, silent bool)
	// Statics is nil unless the node has static entities.
	Statics Statics

	node      *self.Node
	links     *transport.Links
	directory *overlay.Directory
	budget    *priority.Budget
	overheard Overheard
	placed    func(*Original)
	named     func(*property.Set, *contact.Contact)
	operators []ident.PeerID

	owned
	neighbourhood
	followed
	crowd
	mail
}

// owned is the node's own entities.
type owned struct {
	log       log.Log
	originals []*Original
	// By their streams, those that are retired too. Those that were another peer's before, by their entities' ids.
	byCounter   map[uint64]*Original
	adopted     map[ident.EntityID]*Original
	lastCounter uint64
	// Those whose streams have lately ended, oldest first and by their entities' ids, and whom any have been given to.
	retired   []*Original
	retiredBy map[ident.EntityID]*Original
	heirs     ordered.Map[ident.EntityID, *contact.Contact]
	// AtOnce is under way, and has put off a relisting.
	changing, relistDue bool
	// Those with a new pose to send, and with new state.
	moved, changed []*Original
	// Their speed that the deadlines allow for, when that was set, and when they were last located.
	pace               float64
	pacedAt, locatedAt seam.Time
}

// neighbourhood is the peers that the node sends to directly.
type neighbourhood struct {
	neighbours ordered.Map[ident.PeerID, *neighbour]
	schedule   schedule
	// The last handle given out on each link, which may outlast its neighbour.
	lastHandles map[*transport.Link]uint32
	// When one last turned out to be a newcomer.
	arrivalAt seam.Time
	// Those that are to be reviewed before the next tick, and those in line for poses, for properties and to be dialled.
	unsettled, waiting, stale, toCall []*neighbour
	// What properties and unreliable events have cost.
	values, leastValues, posted meter.Meter
	lastSync                    uint64
	// Earliest first.
	repeats []repeat
}

// followed is other peers' entities.
type followed struct {
	view               *view.View
	replicas           map[unique.Handle[ident.EntityID]]*replica
	holdings           map[unique.Handle[ident.PeerID]]holdings
	allPropertyBytes   int
	recovering, riders []*replica
	departed           departed
	successions        ordered.Map[ident.EntityID, *succession]
	sweptAt            seam.Time
	// Those who have lately sent a record, and those of them that have any waiting.
	senders ordered.Map[ident.EntityID, *sender]
	holding []*sender
}

// crowd is the node's part in bundles.
type crowd struct {
	mostNeighbours int
	bundles        *forward.Exchange
	forwarded      forwardedSet
	scan           scan
	memberships    []*membership
	// Those with something to publish, and whether any membership has something to send.
	unpublished    []*publication
	membershipsDue bool
	// The share of their usual rate at which properties are published.
	throttle float64
	// About how many newcomers have been introduced in the last second.
	arrivals float64
	// Until when the forwarders that have failed the node are left alone.
	shunned ordered.Map[ident.PeerID, seam.Time]
	// The same for those that are only not to be asked for a new bundle.
	declined ordered.Map[ident.PeerID, seam.Time]
}

// mail is direct messages.
type mail struct {
	mailboxes    ordered.Map[ident.PeerID, *mailbox]
	entityQueues map[ident.EntityID]*entityQueue
	// Those that have come ahead of their entities.
	parked      []*arrival
	parkedBytes int
	// The size of those whose entities are being looked for on disk.
	soughtBytes int
	// When the node last gave up on a reliable one, which its other records may name.
	gaveUpAt seam.Time
	// The keys of the tags that name messages in a shared log.
	secrets map[ident.PeerID][]byte
}

// Overheard takes what a listed entity has said, unchecked.
type Overheard func(now seam.Time, owner ident.PeerID, entity ident.EntityID, text []byte)

// Config is what a replicator is told.
type Config struct {
	// Whether the node may forward for others.
	Willing bool
	// Neighbours is the most that an entity has before it is crowded. Zero: what the upstream allows.
	Neighbours int
	Overheard  Overheard
	Guard      view.Guard
	// Operators are those that the game has named.
	Operators []ident.PeerID
	// Placed hears of each original that comes, jumps or goes.
	Placed func(*Original)
	// Named hears of the properties of each lasting entity whose first heir the node is, and of its owner.
	Named func(*property.Set, *contact.Contact)
}

// New returns a replicator with no entities.
func New(node *self.Node, links *transport.Links, directory *overlay.Directory, budget *priority.Budget, config Config) *Replicator {
	r := &Replicator{
		node: node, links: links, directory: directory, budget: budget, overheard: config.Overheard, placed: config.Placed, named: config.Named,
		operators:     config.Operators,
		owned:         owned{byCounter: map[uint64]*Original{}, adopted: map[ident.EntityID]*Original{}, retiredBy: map[ident.EntityID]*Original{}},
		neighbourhood: neighbourhood{lastHandles: map[*transport.Link]uint32{}},
		followed:      followed{view: view.New(config.Guard), replicas: map[unique.Handle[ident.EntityID]]*replica{}, holdings: map[unique.Handle[ident.PeerID]]holdings{}},
		crowd:         crowd{mostNeighbours: config.Neighbours, throttle: 1},
		mail:          mail{entityQueues: map[ident.EntityID]*entityQueue{}, secrets: map[ident.PeerID][]byte{}},
	}
	r.bundles = forward.New(node, links, budget, audience{r}, config.Willing)
	return r
}

// Bundles is the node's part in forwarding.
func (r *Replicator) Bundles() *forward.Exchange { return r.bundles }

// View is what the game is shown.
func (r *Replicator) View() *view.View { return r.view }

// Originals returns the node's entities. It is valid until one spawns or despawns.
func (r *Replicator) Originals() []*Original { return r.originals }

// Original returns nil unless the entity is one of the node's own.
func (r *Replicator) Original(id ident.EntityID) *Original {
	if o := r.byCounter[id.Counter]; o != nil && o.ID() == id && !o.despawned {
		return o
	}
	return r.adopted[id]
}

// Tick reviews who sees what.
func (r *Replicator) Tick(now seam.Time) {
	r.carryRiders(now)
	r.locateOriginals(now)
	if r.view.VetPredictions(now) {
		r.wakeAll()
	}
	r.bundles.Tick(now)
	r.checkForwarded(now)
	if r.scanNeighbours(now); r.scan.at != now {
		r.tendRecovering(now)
	}
	r.tendFailovers(now)
	r.tendMemberships(now)
	r.Unpark(now)
	if now.Sub(r.sweptAt) >= time.Second {
		r.sweptAt = now
		r.log.Expire(now)
		r.departed.expire(now)
		r.forgetRetired(now)
		r.forgetSuccessions(now, successionMemory)
		r.forgetSenders(now, log.Retention)
	}
	r.schedule.run(now, func(i int) { r.review(now, r.schedule.neighbours[i]) })
	r.reviewWills(now)
	for peer, box := range r.mailboxes.All() {
		r.tendMailbox(now, peer, box)
	}
}

// Busy reports whether Flush has anything to do that cannot wait for the next tick.
func (r *Replicator) Busy() bool {
	return len(r.moved)+len(r.changed)+len(r.unsettled) > 0 || r.membershipsDue || r.bundles.Busy()
}

// Flush gives the links all that has become due.
func (r *Replicator) Flush(now seam.Time) {
	if len(r.unsettled) > 0 {
		r.locateAll(now)
		for _, n := range r.unsettled {
			if n.unsettled = false; r.neighbours.Get(n.contact.Peer) == n {
				r.review(now, n)
			}
		}
		r.unsettled = empty(r.unsettled)
	}
	r.release(now)
	r.call()
	r.sendChanges(now)
	for _, o := range r.moved {
		o.moved = false
		for _, f := range o.sends {
			f.queuePose(now)
		}
		for _, c := range o.publications {
			c.queuePose(now)
		}
	}
	r.moved = empty(r.moved)
	r.flushMemberships(now)
	r.queueRepeats(now)
	r.sendPoses(now)
	r.sendValues(now)
	r.bundles.Flush(now)
}

// Message takes a reliable message, and reports whether it was replication's.
func (r *Replicator) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	// Messages that waited for this sign of life must not be overtaken by what it leads to.
	r.postWaiting(now, link)
	switch body := message.GetBody().(type) {
	case *proto.Message_Update:
		r.readUpdate(now, link, body.Update, true)
	case *proto.Message_Direct:
		r.readDirect(now, link, body.Direct, true)
	case *proto.Message_Receipt:
		r.readReceipt(now, link, body.Receipt)
	case *proto.Message_Resume:
		r.readResume(now, link, body.Resume)
	case *proto.Message_Sync:
		r.readSync(link, body.Sync)
	case *proto.Message_PoseRequest:
		r.readPoseRequest(now, link, body.PoseRequest)
	case *proto.Message_Prune:
		r.readPrune(link, body.Prune)
	default:
		return r.bundles.Message(now, link, message)
	}
	return true
}

// Described takes a peer's hello.
func (r *Replicator) Described(now seam.Time, link *transport.Link) {
	if n := r.neighbours.Get(link.Peer()); n != nil {
		n.contact, n.failures, n.redialAt, n.left = link.Contact(), 0, 0, false
		r.unsettle(n)
	}
	r.noteRestart(now, link.Contact())
	r.postWaiting(now, link)
	r.settleMessages(now, link)
	r.bundles.Described(now, link)
}

// Ended takes the end of a link.
func (r *Replicator) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	if n := r.neighbours.Get(link.Peer()); n != nil && n.link == link {
		r.lose(now, n, why)
	}
	if why == transport.Left || why == transport.Failed && link.OpenedAt() == 0 {
		r.stopAwaiting(link.Peer())
	}
	delete(r.lastHandles, link)
	r.returnMessages(now, link)
	r.bundles.Ended(now, link)
	r.loseMemberships(now, link)
}

func (r *Replicator) locateAll(now seam.Time) {
	for _, o := range r.originals {
		o.locate(now)
	}
}

// empty returns a list with its room and none of its pointers.
func empty[T any](list []*T) []*T {
	clear(list)
	return list[:0]
}
