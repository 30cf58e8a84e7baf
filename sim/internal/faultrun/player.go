package faultrun

import (
	"crypto/ed25519"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/operator"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/virtual"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

const (
	// arrivalPeriod is how long the players take to join at the start.
	arrivalPeriod = 3 * time.Second
	// handshakeBytes is about what a newcomer sends to link to one peer.
	handshakeBytes = 600
	// catchUpWithin is the margin that a sender has once its backlog can have drained.
	catchUpWithin = 3 * time.Second
)

// A view is how a game learns of the world from its node.
type view interface {
	Poll() []facade.Event
	Replicas() iter.Seq[facade.Replica]
	Entity(id facade.EntityID) (*facade.Entity, bool)
}

// A player is one run of a game on one node. A restart makes another, with the same key.
type player struct {
	hosting.Member
	view view
	// operator is nil but for the studio's node, which plays no game.
	operator *operator.Operator
	name     string
	key      ed25519.PrivateKey
	declared int // Its Config.Upstream.
	joinedAt time.Duration
	stopped  bool
	// wakesAt and pollsFrom are in the past unless it sleeps, or has stopped polling.
	wakesAt, pollsFrom time.Duration
	// polledAt is when its last whole Poll was.
	polledAt time.Duration
	// drainsAt is when its uplink can have carried what its game has given it.
	drainsAt time.Duration
	// behindUntil is when it must have caught up, after its uplink was last given more than it carries at once.
	behindUntil time.Duration

	entities []*entity // Those that it owns.
	// narrowedAt is when one of them last teleported, went or changed its interest.
	narrowedAt time.Duration
	listed     map[facade.EntityID]*listing
	listings   []*listing // The same, in the order in which they appeared.
	// inView holds when it last had each entity in touch and well within range.
	inView     map[*entity]span
	vanishedAt map[*entity]time.Duration
}

func (p *player) String() string { return p.name }

func (r *run) awake(p *player) bool { return !p.stopped && r.now >= p.wakesAt }

// load records that a game has given its node bytes which every other player may be sent.
func (r *run) load(p *player, bytes int) {
	p.drainsAt = max(p.drainsAt, r.now) + p.timeToSend(bytes*len(r.players))
	r.queue(p, p.drainsAt-r.now)
}

func (p *player) timeToSend(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / time.Duration(p.Link.Upstream)
}

// queue records how long an uplink's backlog is. Poses and upkeep may take half of the uplink meanwhile.
func (r *run) queue(p *player, backlog time.Duration) {
	if backlog > tripSlack {
		p.behindUntil = max(p.behindUntil, r.now+2*backlog+catchUpWithin)
	}
}

func (r *run) planArrivals() {
	r.arrive()
	for range r.world.peers - 1 {
		r.after(r.upTo(arrivalPeriod), r.arrive)
	}
	if r.world.hasOperator {
		r.after(r.upTo(arrivalPeriod), func() { r.join("operator", r.studio.key, r.randomUplink(virtual.Public, false), nil) })
	}
}

func (r *run) randomKey() ed25519.PrivateKey {
	secret := make([]byte, ed25519.SeedSize)
	for i := range secret {
		secret[i] = byte(r.random.Uint32())
	}
	return ed25519.NewKeyFromSeed(secret)
}

func (r *run) arrive() {
	r.join(fmt.Sprintf("p%d", len(r.players)), r.randomKey(), r.randomUplink(r.randomNAT(), len(r.players) > 0), nil)
}

// join starts a player at a new address, or at that of one which has crashed.
func (r *run) join(name string, key ed25519.PrivateKey, u uplink, inPlaceOf *player) {
	p := &player{
		name: name, key: key, declared: u.declared, joinedAt: r.now, polledAt: r.now,
		listed: map[facade.EntityID]*listing{}, inView: map[*entity]span{}, vanishedAt: map[*entity]time.Duration{},
	}
	config := facade.Config{World: "faults", Key: key, AcceptGifts: true, Upstream: u.declared, Guard: r.world.guard()}
	if len(r.players) == 0 || r.oneIn(2) {
		config.CellSize = r.world.cellSize
	}
	if r.world.hasOperator {
		config.Operators = []facade.PeerID{facade.PeerIDOf(r.studio.key)}
	}
	var err error
	if inPlaceOf != nil {
		p.Member, err = r.fleet.Restart(inPlaceOf.Member, config)
	} else {
		p.Member, err = r.fleet.JoinOn(u.link, config)
	}
	if !r.succeeded(p, "Join", err) {
		return
	}
	p.view = r.wrap(p, r.arena.admit(p))
	r.queue(p, p.timeToSend(handshakeBytes*r.world.peers))
	// It is a stranger to all, so any fault that is not got over may keep it from them.
	for _, other := range r.players {
		r.part(p, other, r.faultFreeFrom)
	}
	r.players = append(r.players, p)
	r.tell("%v joins as %.8s at %v (%v), with %d B/s up and %d declared", p, p.Node.ID(), p.Host.Addr(), p.Link.NAT, p.Link.Upstream, u.declared)
	if key.Equal(r.studio.key) {
		r.attach(p)
		return
	}
	for range pick(r.random, 0, 1, 1, 1, 1, 1, 2, 4) {
		r.spawn(p, nil)
	}
}

// stop records that a player has left, with a goodbye or without. What it has borrowed goes back.
func (r *run) stop(p *player, goodbye bool) {
	for _, e := range slices.Clone(p.entities) {
		if e.persistent && p.operator == nil {
			r.letGo(e)
		} else {
			r.end(e, goodbye)
		}
	}
	p.stopped = true
}

func (r *run) running() []*player {
	var players []*player
	for _, p := range r.players {
		if !p.stopped {
			players = append(players, p)
		}
	}
	return players
}
