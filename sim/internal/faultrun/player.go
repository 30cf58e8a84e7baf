package faultrun

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

// arrivalPeriod is how long the players take to join at the start.
const arrivalPeriod = 3 * time.Second

// A player is one run of a game on one node. A restart makes another, with the same key.
type player struct {
	hosting.Member
	name           string
	key            ed25519.PrivateKey
	joinedAt       time.Duration
	gotIn, stopped bool
	// wakesAt and pollsFrom are in the past unless it sleeps, or has stopped polling.
	wakesAt, pollsFrom time.Duration
	// inTouchFrom is when it will have got over the last fault that could cut its links.
	inTouchFrom time.Duration
	// drainsAt is when its uplink can have carried what its game has given it.
	drainsAt time.Duration

	entities []*entity // Those that exist.
	// narrowedAt is when one of them last teleported, despawned or changed its interest.
	narrowedAt time.Duration
	listed     map[facade.EntityID]*listing
	listings   []*listing // The same, in the order in which they appeared.
}

func (p *player) String() string { return p.name }

func (r *run) awake(p *player) bool { return !p.stopped && r.now >= p.wakesAt }

// load records that a game has given its node bytes which every other player may be sent.
func (r *run) load(p *player, bytes int) {
	p.drainsAt = max(p.drainsAt, r.now) + time.Duration(bytes*len(r.players))*time.Second/time.Duration(p.Link.Upstream)
}

func (r *run) planArrivals() {
	r.arrive()
	for range r.world.peers - 1 {
		r.after(r.upTo(arrivalPeriod), r.arrive)
	}
}

func (r *run) arrive() {
	secret := make([]byte, ed25519.SeedSize)
	for i := range secret {
		secret[i] = byte(r.random.Uint32())
	}
	r.join(fmt.Sprintf("p%d", len(r.players)), ed25519.NewKeyFromSeed(secret), r.joinBehind(r.randomNAT()))
}

func (r *run) join(name string, key ed25519.PrivateKey, start func(facade.Config) (hosting.Member, error)) {
	p := &player{name: name, key: key, joinedAt: r.now, listed: map[facade.EntityID]*listing{}}
	config := facade.Config{World: "faults", Key: key, AcceptGifts: true}
	if len(r.players) == 0 || r.oneIn(2) {
		config.CellSize = r.world.cellSize
	}
	var err error
	if p.Member, err = start(config); !r.succeeded(p, "Join", err) {
		return
	}
	r.players = append(r.players, p)
	r.tell("%v joins as %.8s at %v (%v)", p, p.Node.ID(), p.Host.Addr(), p.Link.NAT)
	for range pick(r.random, 0, 1, 1, 1, 1, 1, 2, 4) {
		r.spawn(p, nil)
	}
}

// stop records that a player has left, with a goodbye or without.
func (r *run) stop(p *player, goodbye bool) {
	p.stopped = true
	for _, e := range p.entities {
		e.gone, e.goneAt, e.goodbye, e.forwarded = true, r.now, goodbye, goodbye && r.forwarded(p)
	}
	p.entities = nil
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
