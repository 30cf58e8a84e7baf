package faultrun

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/virtual"
	"github.com/throng/throng/sim/internal/virtual/hosting"
)

// carrierUpstream is that of the players whom anybody can call, in a world with NATs. One of them may have
// to pass on the handshakes and snapshots of all the rest at once, which takes a home connection longer
// than the promises allow.
const carrierUpstream = 1_250_000

// longestTunnelling is how long a player without UDP may take to get in.
const longestTunnelling = 5 * time.Second

// routers is what a run knows of its NATs.
type routers struct {
	// natRandom is a source of its own, so that a world without NATs is the same as if none had any.
	natRandom *rand.Rand
	hasNATs   bool
	// founderLeft says that the address which a proxy lets its users reach has been given up.
	founderLeft bool
}

func newRouters(seed uint64) routers {
	random := newDice(seed, routerDice).random
	return routers{natRandom: random, hasNATs: random.IntN(2) == 0}
}

// randomNAT leaves the founder public, and puts nobody behind a proxy that leads nowhere.
func (r *run) randomNAT() virtual.NAT {
	if !r.hasNATs || len(r.players) == 0 {
		return virtual.Public
	}
	kinds := []virtual.NAT{
		virtual.Public, virtual.FullCone, virtual.PortRestricted, virtual.PortRestricted, virtual.PortRestricted,
		virtual.Symmetric, virtual.Symmetric, virtual.NoUDP,
	}
	if !r.founderLeft {
		kinds = append(kinds, virtual.ProxyOnly)
	}
	return pick(r.natRandom, kinds...)
}

func (r *run) joinBehind(nat virtual.NAT) func(facade.Config) (hosting.Member, error) {
	return func(config facade.Config) (hosting.Member, error) {
		if r.hasNATs && (nat == virtual.Public || nat == virtual.FullCone) {
			config.Upstream = carrierUpstream
		}
		return r.fleet.JoinBehind(nat, config)
	}
}

func (p *player) callable() bool {
	_, callable := p.Host.Outside()
	return callable
}

// awaitTunnel holds the clock of a player's first entities until a tunnel has let it in. Finding that UDP is blocked
// takes half of what a spawn is allowed, and on a real network Join would not have returned before.
func (r *run) awaitTunnel(p *player) {
	withoutUDP := p.Link.NAT == virtual.NoUDP || p.Link.NAT == virtual.ProxyOnly
	if !p.gotIn && (withoutUDP && r.now-p.joinedAt < longestTunnelling || p.Node.Connectivity().Tunnel != "") {
		for _, e := range p.entities {
			e.placedAt, e.lookedAt = r.now, r.now
		}
	}
}

// holdsTheWorldTogether reports whether no engine could do without the player's address.
func (r *run) holdsTheWorldTogether(p *player, newcomerWaits bool) bool {
	if !r.hasNATs {
		return false
	}
	// A proxy passes nothing but to the founder. Players that have stopped count, as they may restart.
	if p == r.players[0] && slices.ContainsFunc(r.players, func(q *player) bool { return q.Link.NAT == virtual.ProxyOnly }) {
		return true
	}
	// Peers behind NATs meet only at one that anybody can call, and whose address they have had time to
	// learn. A newcomer knows only its seeds, which are few when most players cannot be called.
	return p.callable() && (newcomerWaits || !slices.ContainsFunc(r.running(), func(q *player) bool {
		return q != p && q.callable() && q.Link.Upstream >= carrierUpstream && q.joinedAt <= arrivalPeriod && r.now >= q.inTouchFrom
	}))
}

// passengersOf returns the players whose circuits or tunnels go through any of carriers.
func (r *run) passengersOf(carriers ...*player) []*player {
	var hosts []*virtual.Host
	for _, p := range carriers {
		hosts = append(hosts, p.Host.Passengers()...)
	}
	return slices.DeleteFunc(r.running(), func(p *player) bool { return !slices.Contains(hosts, p.Host) })
}

// vacate is called before a player gives up its address for good. Those who went through it lose their
// paths as in a change of address, and have as long to find others.
func (r *run) vacate(p *player) {
	r.founderLeft = r.founderLeft || p == r.players[0]
	recovered := r.now + recoverAlone
	if !r.calmSince(r.now) {
		recovered = max(r.now, r.lastFaultEnds) + recoverAny
	}
	for _, passenger := range r.passengersOf(p) {
		passenger.inTouchFrom = max(passenger.inTouchFrom, recovered)
	}
}

// orRouterFault replaces some of the faults of a world that has NATs.
func (r *run) orRouterFault(strike func(*run)) func(*run) {
	if r.hasNATs && r.natRandom.IntN(4) == 0 {
		return pick(r.natRandom, (*run).rebind, (*run).changeRouter)
	}
	return strike
}

func (r *run) rebind() {
	if p := r.leaver(); p != nil && p.Link.NAT != virtual.Public {
		r.vacate(p)
		r.network.Rebind(p.Host)
		outside, _ := p.Host.Outside()
		r.tell("FAULT: the router of %v moves to %v", p, outside.Addr())
		r.disturb(0, recoverAlone)
		r.cut(p)
	}
}

func (r *run) changeRouter() {
	p := r.leaver()
	if p == nil {
		return
	}
	// The founder cannot be its own way out.
	nat := r.randomNAT()
	if nat == p.Link.NAT || nat == virtual.ProxyOnly && p == r.players[0] {
		return
	}
	r.vacate(p)
	p.Link.NAT = nat
	r.succeeded(p, "SetLink", r.network.SetLink(p.Host, p.Link))
	r.tell("FAULT: %v moves to %v (%v)", p, p.Host.Addr(), nat)
	r.disturb(0, recoverAlone)
	r.cut(p)
}
