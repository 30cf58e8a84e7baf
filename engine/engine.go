// Package engine is one peer: it wires the parts together and routes what happens among them.
//
// It is an engine part, not public API. It may import every part of the core, and no driver: like those parts, it has no
// goroutine, socket, lock or clock.
package engine

import (
	"net/netip"
	"time"

	"github.com/throng/throng/admission"
	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/chat"
	"github.com/throng/throng/discovery"
	"github.com/throng/throng/flowcontrol"
	"github.com/throng/throng/im"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/nat"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/priority"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/blob"
	"github.com/throng/throng/replication/ownership"
	"github.com/throng/throng/replication/static"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
	"github.com/throng/throng/worldtime"
)

const (
	// The timers of the parts above the links run on one tick. Packets, poses and messages do not wait for it.
	tickEvery = 100 * time.Millisecond
	// What a game does waits this long to be sent, so that one frame's calls share datagrams.
	gatherTime = time.Millisecond
	// A tick that comes this late means that the node was asleep.
	sleepGap = 1500 * time.Millisecond
)

// Config is what an engine is made from.
type Config struct {
	self.Settings
	Discovery discovery.Config
	// Whether all the node's traffic must go through a tunnel.
	RelayOnly bool
	// STUNServers are asked where they see the node, beside its relays.
	STUNServers []netip.AddrPort
	// Wire bytes a second. Upstream is a ceiling, and may be priority.NoCeiling.
	Upstream, Downstream int
	// Whether Downstream grows with the uplink that is found, since a relay has to take in what it sends.
	Symmetric bool
	// Whether the node may serve cells, regions, the directory and the DHT, and relay. A slow one does so only
	// if it founds the world.
	Willing bool
	// Tier forces a tier of interest management.
	Tier inspect.Tier
	// Neighbours, if not zero, is the most that an entity has before it is crowded.
	Neighbours int
	// Guard judges what other peers say of their entities.
	Guard view.Guard
	// Operators are those that the game has named.
	Operators []ident.PeerID
	// Whether the node takes entities that it has not claimed.
	AcceptGifts bool
	// OnStatus hears each change of status at once, before the game polls. It must not call back.
	OnStatus func(online bool, cause error)
}

// An Engine is a seam.Core, with the calls of a game beside. It is not safe for concurrent use.
type Engine struct {
	node         *self.Node
	links        *transport.Links
	tunnel       *transport.Tunnel
	budget       *priority.Budget
	scheduler    *priority.Scheduler
	receiver     *flowcontrol.Receiver
	reachability *nat.Reachability
	discovery    *discovery.Discovery
	overlay      *overlay.Overlay
	directory    *overlay.Directory
	board        *overlay.Board
	banGossip    *admission.BanGossip
	duplicates   *admission.Duplicates
	chat         *chat.Chat
	interest     *im.Manager
	replicator   *replication.Replicator
	ownership    *ownership.Manager
	statics      *static.Follower
	requests     *arbitration.Requests
	blobs        *blob.Exchange
	worldTime    *worldtime.Clock
	onStatus     func(bool, error)
	bandwidth
	connectivity

	// The latest time that the engine has been given. Callers read the clock before they get their
	// turn, so theirs may be earlier.
	now   seam.Time
	epoch time.Time
	// Never, until the socket is listening and once the node has left.
	tickAt  seam.Time
	flushAt seam.Time
	// An entity has come, gone or jumped since the subscriptions were last brought in line.
	placementDue bool
	// Hints have come that subscriptions may be waiting for.
	pursuitDue bool
	// A seed's list has told enough to subscribe before the node has joined.
	serversListed bool
	left          bool
	// When it was last offline after it had joined.
	offlineAt seam.Time
	// Until when it waits with its goodbye for hand-overs. Zero: it has not had to.
	drainUntil seam.Time
	// When an entity with blobs last passed from it.
	blobsPassedAt seam.Time
	// Where the node is looking for another with its key. Empty: nowhere.
	checkingAddr string
	// Its store has shut the last operator out, so there is none to look for.
	succeeds bool
	ousted   error
}

// New returns an engine that starts at its first seam.Listening.
func New(config Config) *Engine {
	e := &Engine{node: self.New(config.Settings), onStatus: config.OnStatus, tickAt: seam.Never, flushAt: seam.Never}
	e.links = transport.New(e.node, linkRouter{e})
	e.tunnel = transport.NewTunnel(e.links, tunnelRouter{e}, config.RelayOnly)
	e.budget = priority.NewBudget(config.Upstream)
	forwards := config.Willing && !e.budget.Slow()
	e.bandwidth = bandwidth{
		mayForward: forwards, mayServe: forwards && e.node.Access.LetsServe(e.TicketOf(e.node.Peer)),
		downstream: config.Downstream, symmetric: config.Symmetric,
	}
	e.stunServers = config.STUNServers
	e.scheduler, e.receiver = priority.NewScheduler(e.budget), flowcontrol.New(e.links, config.Downstream)
	e.links.Pace(e.scheduler)
	e.reachability = nat.New(e.node)
	e.discovery = discovery.New(e.node, e.links, discoveryRouter{e}, config.Discovery)
	e.overlay = overlay.New(e.node, e.links, e.mayServe)
	e.directory = overlay.NewDirectory(e.overlay)
	e.board = overlay.NewBoard(e.overlay)
	e.chat = chat.New(e.node, e.links, e.directory, e.board, e.budget.Slow(), chatRouter{e})
	e.replicator = replication.New(e.node, e.links, e.directory, e.budget, replication.Config{
		Willing: e.mayForward, Neighbours: config.Neighbours, Overheard: e.chat.Overheard, Guard: config.Guard, Placed: e.placed, Named: e.prefetchBlobs,
		Operators: config.Operators,
	})
	e.ownership = ownership.New(e.node, e.links, e.directory, e.replicator, config.AcceptGifts)
	e.statics = static.New(e.node, e.links, e.replicator, config.Operators)
	e.blobs = blob.New(e.node, e.links, blobRouter{e}, config.Willing)
	e.worldTime = worldtime.New(e.node, e.links)
	e.links.TellWorldTime(e.worldTime.Read)
	e.requests = arbitration.New(e.node, e.links, e.board, config.Operators, func(a arbitration.Answer) { e.replicator.View().Add(&a, len(a.Data), true) })
	e.banGossip = admission.New(e.node, e.links, e.overlay, e.replicator.DropPeer)
	e.duplicates = admission.NewDuplicates(e.node, e.links)
	e.interest = im.New(e.node, e.links, e.overlay, im.Config{
		Listener: introductionRouter{e}, Replicas: e.replicator.Surroundings, Willing: e.mayServe, Upstream: e.budget.Upstream(), Tier: config.Tier,
	})
	e.followUplink()
	return e
}

// Handle implements seam.Core.
func (e *Engine) Handle(now seam.Time, in seam.Input) {
	if e.left {
		if in, ok := in.(seam.Received); ok {
			e.now = max(e.now, now)
			e.links.Received(e.now, in)
			e.flushAt = e.now
		}
		return
	}
	switch now = e.advance(now); in := in.(type) {
	case seam.Received:
		e.receive(now, in)
	case seam.Spent:
		e.budget.Spent(now, in)
		e.receiver.Received(now, in.Received)
	case seam.Unsent:
		e.links.Unsent(now, in)
	case seam.Vet:
		e.overlay.Vet(in)
	case seam.Found:
		e.overlay.Found(now, in)
	case seam.Fetched:
		e.fetched(now, in)
	case seam.Nearby:
		e.discovery.Nearby(now, in)
	case seam.Tunnelled:
		e.tunnel.Tunnelled(now, in)
	case seam.Gathered:
		e.links.Gathered(in)
	case seam.Connected:
		e.links.Connected(now, in)
	case seam.Mapped:
		e.reachability.Mapped(in.Addr)
	case seam.Listening:
		if e.listen(now, in); e.tickAt == seam.Never {
			e.tickAt = now
			e.node.Out.Push(e.budget.Gate())
			e.discovery.Tick(now, false) // A founder must know that it is one before anyone says hello.
		}
	}
	e.flushAt = now
	e.giveWay(now)
}

// Poll implements seam.Core.
func (e *Engine) Poll(now seam.Time) (seam.Output, bool) {
	switch {
	case !e.node.Out.Empty():
	case e.left:
		if e.now = max(e.now, now); e.now >= min(e.flushAt, e.links.Deadline()) {
			e.links.Finish(e.now)
			e.flushAt = seam.Never
		}
	default:
		now = e.advance(now)
		if e.drainUntil != 0 && (now >= e.drainUntil || !e.handingOver(now)) {
			e.sayGoodbye(now)
			break
		}
		if now >= e.tickAt {
			e.tick(now)
			e.flushAt = now
		}
		if now >= min(e.flushAt, e.scheduler.Deadline(), e.links.Deadline(), e.replicator.Deadline()) {
			e.flush(now)
		}
		e.giveWay(now)
	}
	return e.nextOutput()
}

// Deadline implements seam.Core.
func (e *Engine) Deadline() seam.Time {
	switch {
	case !e.node.Out.Empty():
		return e.now
	case e.left:
		return min(e.flushAt, e.links.Deadline())
	}
	return min(e.tickAt, e.flushAt, e.scheduler.Deadline(), e.links.Deadline(), e.replicator.Deadline())
}

// Lingers implements seam.Core.
func (e *Engine) Lingers() bool { return e.drainUntil != 0 }

// SetEpoch gives the date of time zero. It moves on across a sleep that the engine's own clock has not counted.
func (e *Engine) SetEpoch(epoch time.Time) {
	slept := epoch.Sub(e.epoch)
	if slept >= tickEvery { // Less is the drift of one clock against the other.
		e.duplicates.Slept(slept)
		e.chat.Groups.Slept(slept)
	}
	if e.tickAt != seam.Never && slept >= sleepGap {
		e.links.Resume(e.now)
	}
	if e.epoch = epoch; e.node.Access != nil {
		e.node.Access.SetEpoch(epoch)
	}
}

// advance moves the engine's time on, and notices a sleep before anything acts on stale timers.
func (e *Engine) advance(now seam.Time) seam.Time {
	before := e.now
	e.now = max(e.now, now)
	if e.tickAt != seam.Never && e.now.Sub(e.tickAt) >= sleepGap {
		e.tickAt = e.now
		e.worldTime.Skip(before, e.now)
		e.links.Resume(e.now)
	}
	return e.now
}

func (e *Engine) tick(now seam.Time) {
	e.tickAt = now.Add(tickEvery)
	e.node.Contacts.Tick(now)
	e.reviewUplink(now)
	e.links.Tick(now)
	e.discovery.Tick(now, e.interest.ServesCell(now) || e.links.Ample() || e.stranded())
	e.tendConnectivity(now)
	e.overlay.Tick(now, e.reachability.Reachable())
	if e.links.Strained() && (e.interest.ServesCell(now) || e.overlay.Delegated()) {
		e.overlay.Delegate(now)
	}
	e.directory.Tick(now)
	e.board.Tick(now)
	e.banGossip.Tick(now)
	e.tendDuplicates(now)
	e.ownership.Tick(now)
	e.requests.Tick(now)
	e.replicator.Tick(now)
	e.statics.Tick(now, e.mayServe && e.reachability.Reachable())
	e.blobs.Tick(now)
	e.worldTime.Tick(now)
	e.chat.Tick(now)
	e.place(now)
	e.interest.Tick(now)
	if !e.Online() && e.discovery.Joined() {
		e.offlineAt = now
	}
	e.replicator.ReviewReadiness(now, func(o *replication.Original) bool { return e.inTouch(now, o) },
		func(o *replication.Original) bool {
			return e.interest.Settled(now, o.Number()) && e.statics.Whole(now, o)
		})
}

func (e *Engine) flush(now seam.Time) {
	if e.reviewDue {
		e.reviewConnectivity(now)
	}
	if e.placementDue {
		e.place(now)
	}
	if e.pursuitDue {
		e.pursuitDue = false
		e.interest.Pursue(now)
	}
	e.scheduler.Run(now)
	e.statics.Flush(now)
	e.chat.Rooms.Flush(now)
	e.blobs.Flush(now, e.budget)
	// A link that fails as it is flushed may give replication more to do, and the reverse.
	for busy := true; busy; busy = e.replicator.Busy() || e.links.Busy() {
		e.replicator.Flush(now)
		e.links.Flush(now)
	}
	e.flushAt = seam.Never
}

// place brings the subscriptions in line with the entities.
func (e *Engine) place(now seam.Time) {
	if e.placementDue = false; !e.discovery.Joined() && !e.serversListed {
		return // The cell size is not known yet.
	}
	for _, o := range e.replicator.Originals() {
		e.interest.Place(now, o.Number(), o.Presence())
	}
	e.interest.Commit(now)
	for _, o := range e.replicator.Originals() {
		o.SetSubscription(e.interest.Subscription(o.Number()))
	}
}
