package faultrun

import (
	"slices"
	"time"

	"github.com/throng/throng/sim/internal/promised"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	// Faults come this far apart at most, so that most of them overlap.
	maxFaultGap = 5 * time.Second
	// Most outages are about as long as the engine's time-outs, and some outlast the DHT's connections.
	shortOutage, usualOutage, longOutage = 2 * time.Second, 15 * time.Second, 50 * time.Second
	// survivors is how many players the faults leave running.
	survivors = 4
)

var faults = []func(*run){
	(*run).spoilPackets, (*run).spoilPackets, (*run).partition, (*run).partition,
	(*run).crash, (*run).closeNode, (*run).restart, (*run).sleep, (*run).readdress, (*run).leapClock,
	(*run).stopPolling, (*run).arriveLate, (*run).restartOperator,
}

// planFaults returns when the last one strikes.
func (r *run) planFaults(from time.Duration) time.Duration {
	at := from
	for range pick(r.random, 1, 3, 6, 10) {
		at += r.upTo(maxFaultGap)
		strike := r.orRouterFault(pick(r.random, faults...))
		r.after(at, func() { strike(r) })
	}
	return at
}

func (r *run) outage() time.Duration {
	return r.upTo(pick(r.random, shortOutage, usualOutage, usualOutage, usualOutage, longOutage))
}

// victim picks a player that is awake, or returns nil.
func (r *run) victim() *player {
	awake := slices.DeleteFunc(r.running(), func(p *player) bool { return !r.awake(p) })
	if len(awake) == 0 {
		return nil
	}
	return pick(r.random, awake...)
}

// leaver picks a player whose address the world can do without, or returns nil. A newcomer that may
// not have got in yet has nothing but its seeds, of which the oldest player is one.
func (r *run) leaver() *player {
	p, running := r.victim(), r.running()
	if r.oneIn(4) && r.awake(running[0]) {
		p = running[0]
	}
	founders := slices.DeleteFunc(slices.Clone(running), func(p *player) bool { return p.joinedAt > arrivalPeriod })
	if p == nil || len(founders) <= survivors || p == running[0] && r.newcomerWaits() || r.holdsTheWorldTogether(p, r.newcomerWaits()) {
		return nil
	}
	return p
}

// newcomerWaits reports whether a player may not have got in yet.
func (r *run) newcomerWaits() bool {
	newest := r.players[len(r.players)-1]
	return newest.joinedAt > arrivalPeriod && (!r.faultFreeSince(r.now) || r.now-newest.joinedAt < recoverOther)
}

func (r *run) spoilPackets() {
	if r.lossSince(r.now, backoffsEnd) {
		return
	}
	lasts, loss := r.upTo(usualOutage), pick(r.random, r.world.path.Loss, 0.05, 0.2)
	mischief := virtual.Mischief{
		Duplicate: pick(r.random, 0, 0.05, 0.5),
		Reorder:   pick(r.random, 0, 0.05, 0.3), ReorderBy: r.upTo(time.Second),
		Burst: pick(r.random, 0, 0.002, 0.01), BurstLength: r.upTo(time.Second),
	}
	r.tell("FAULT: for %v, loss is %g, with %+v", lasts, loss, mischief)
	r.setPackets(loss, mischief)
	r.after(lasts, func() {
		r.tell("packets flow as usual")
		r.setPackets(r.world.path.Loss, virtual.Mischief{})
	})
	r.disturb(nil, lasts, recoverOther)
	r.lossEnds = r.now + lasts
}

func (r *run) setPackets(loss float64, mischief virtual.Mischief) {
	r.succeeded(r.world, "SetLoss", r.network.SetLoss(loss))
	r.network.SetMischief(mischief)
}

// partition may add to one that is in force, and then heals with it.
func (r *run) partition() {
	side := r.running()
	r.random.Shuffle(len(side), func(i, j int) { side[i], side[j] = side[j], side[i] })
	side = side[:1+r.random.IntN(len(side)/2)]
	var hosts []*virtual.Host
	for _, p := range side {
		hosts = append(hosts, p.Host)
	}
	direction, lasts := pick(r.random, virtual.BothWays, virtual.BothWays, virtual.Inbound, virtual.Outbound), r.outage()
	if r.now < r.healsAt {
		lasts = r.healsAt - r.now
	} else {
		r.healsAt = r.now + lasts
		r.after(lasts, func() {
			r.tell("partitions heal")
			r.network.Heal()
		})
	}
	r.tell("FAULT: %v are cut off %v, for %v", side, direction, lasts)
	r.network.Partition(direction, hosts...)
	// To those who are cut off, it is all the rest who are gone.
	r.inject(r.running(), lasts, promised.RecoverHeal, func(a, b *player) bool { return slices.Contains(side, a) != slices.Contains(side, b) })
}

func (r *run) crash() {
	if p := r.leaver(); p != nil && p.operator == nil {
		r.tell("FAULT: %v crashes", p)
		r.kill(p, 0)
	}
}

func (r *run) kill(p *player, down time.Duration) {
	r.vacate(p)
	r.network.Crash(p.Host)
	r.cutOff(p, down)
	r.stop(p, false)
	if p.operator != nil {
		r.crashOperator(p)
	}
}

func (r *run) closeNode() {
	if p := r.leaver(); p != nil && p.operator == nil {
		r.tell("FAULT: %v closes", p)
		r.vacate(p)
		r.inject([]*player{p}, 0, recoverOther, func(_, _ *player) bool { return false })
		r.stop(p, true)
		r.succeeded(p, "Close", p.Node.Close())
	}
}

func (r *run) restart() {
	if p := r.leaver(); p != nil {
		r.restartPlayer(p)
	}
}

// restartPlayer brings a player back with its key, and half of the time at its address.
func (r *run) restartPlayer(old *player) {
	down, inPlaceOf := r.upTo(pick(r.random, frame, shortOutage, usualOutage)), pick(r.random, old, nil)
	r.tell("FAULT: %v crashes, to restart in %v", old, down)
	r.kill(old, down)
	r.after(down, func() { r.join(old.name+"'", old.key, uplink{old.Link, old.declared}, inPlaceOf) })
}

func (r *run) sleep() {
	if p := r.victim(); p != nil {
		lasts := r.outage()
		r.tell("FAULT: %v sleeps for %v", p, lasts)
		r.network.Freeze(p.Host, lasts)
		p.wakesAt = r.now + lasts
		r.cutOff(p, lasts)
	}
}

func (r *run) readdress() {
	if p := r.leaver(); p != nil {
		r.vacate(p)
		r.network.Readdress(p.Host)
		r.tell("FAULT: %v moves to %v", p, p.Host.Addr())
		r.cutOff(p, 0)
	}
}

// leapClock looks to the node like a sleep that nobody else noticed, and it has as long to get over that.
func (r *run) leapClock() {
	if p := r.victim(); p != nil {
		leap := r.upTo(pick(r.random, shortOutage, longOutage, 30*24*time.Hour))
		r.tell("FAULT: the clock of %v leaps by %v", p, leap)
		r.network.LeapClock(p.Host, leap)
		r.cutOff(p, 0)
	}
}

// stopPolling harms nobody else. Its own game may find a Vanished and an Appeared coalesced, and
// so miss the events between them.
func (r *run) stopPolling() {
	if p := r.victim(); p != nil {
		lasts := r.upTo(faultFreePlay)
		r.tell("FAULT: %v does not poll for %v", p, lasts)
		p.pollsFrom = r.now + lasts
	}
}

// arriveLate is no fault, but joining amid them takes other paths than joining a world with none.
func (r *run) arriveLate() { r.arrive() }
