package faultrun

import (
	"errors"
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

const (
	// handOverWithin is how long a Give may take to end, and a Claim whose owner can be found at once.
	handOverWithin = 12 * time.Second
	// reportedWithin is how old a state may be that a borrower reports twice a second.
	reportedWithin = time.Second
	// For this long after a hand-over, outside a crowd and in one, not every watcher may have heard of the new owner.
	relinkAloneWithin, relinkInCrowdWithin = 6 * time.Second, 10 * time.Second
)

// ownership is the truth about an entity's owners, as their games learn it from Node.Entity.
type ownership struct {
	// owner is the last to have had it, while it is in transit.
	owner  *player
	owners []*player // All so far.
	// offeredTo holds all that it was given to or claimed by, whether they ran or not.
	offeredTo []*player
	claimable bool
	// persistent entities are an operator's, and players only borrow them.
	persistent bool
	// inTransit says that no game can change it: none owns it, or several do.
	inTransit           bool
	letGoAt, acquiredAt time.Duration
	// parties have a part in a hand-over that may not have ended, or in a loan. offeredAt is when the last one came in.
	parties   []*player
	offeredAt time.Duration
	// forkedUntil is when replicas must have forgotten the owner that lost, after there were two.
	forkedUntil time.Duration
}

// handOvers gives and claims entities, which the other checks treat like any. It checks that each has one owner.
func handOvers(r *run) feature {
	dice := newDice(r.seed, ownershipDice)
	return feature{
		frame: func() {
			for _, e := range r.spawned {
				if e.claimable {
					r.findOwner(e)
				}
			}
		},
		play: func(p *player) { r.giveAndClaim(dice, p) },
		check: func(p *player) {
			for _, l := range p.listings {
				e := l.entity
				if l.replica.Owner != e.owner.Node.ID() && r.settled(e) && r.now-e.acquiredAt > r.relinkWithin(e) && r.onTimeSince(p, e, r.now) {
					r.fail(survivesHandOver, "%v lists %v as owned by %.8s, but %v has had it for %v", p, e, l.replica.Owner, e.owner, r.now-e.acquiredAt)
				}
			}
		},
		finish: func() {
			count := 0
			for _, e := range r.spawned {
				count += len(e.owners) - 1
			}
			r.tell("entities changed hands %d times", count)
		},
	}
}

func (r *run) relinkWithin(e *entity) time.Duration {
	if r.mayBeForwarded(e.owner) {
		return relinkInCrowdWithin
	}
	return relinkAloneWithin
}

// mayHaveBeenOwnedBy counts those that it was offered to, since replicas may name one before its game has the entity.
func (e *entity) mayHaveBeenOwnedBy(peer facade.PeerID) bool {
	is := func(p *player) bool { return p.Node.ID() == peer }
	return slices.ContainsFunc(e.owners, is) || slices.ContainsFunc(e.offeredTo, is)
}

// mayHaveComeTo reports whether a player owns an entity, or has been on offer for it since its last Poll.
func (e *entity) mayHaveComeTo(p *player) bool {
	return e.owner == p || slices.Contains(e.parties, p) || p.polledAt <= e.offeredAt && e.mayHaveBeenOwnedBy(p.Node.ID())
}

// settled reports whether an entity has one state that replicas must come to.
func (r *run) settled(e *entity) bool { return !e.gone && !e.inTransit && r.now >= e.forkedUntil }

func (r *run) giveAndClaim(dice dice, p *player) {
	for _, e := range slices.Clone(p.entities) {
		if !e.claimable || !dice.every(15*time.Second) {
			continue
		}
		if to := pick(dice.random, r.players...); to.Node.ID() != p.Node.ID() && to.operator == nil {
			r.tell("%v gives %v to %v", p, e, to)
			r.involve(e, to)
			r.sent(p, "Give", e.original.Give(to.Node.ID()))
			r.findOwner(e)
		}
	}
	for _, l := range p.listings {
		if e := l.entity; e.claimable && e.owner != p && dice.every(45*time.Second) {
			r.tell("%v claims %v", p, e)
			r.involve(e, p)
			// The replica may have gone since the last Poll.
			if err := p.Node.Claim(e.id); !errors.Is(err, facade.ErrNotFound) {
				r.sent(p, "Claim", err)
			}
		}
	}
}

// involve records that the running node with a player's key may come to own an entity.
func (r *run) involve(e *entity, with *player) {
	e.offeredAt, e.offeredTo = r.now, append(e.offeredTo, with)
	for _, p := range r.running() {
		if (p.Node.ID() == with.Node.ID() || p == e.owner || e.persistent && p.operator != nil) && !slices.Contains(e.parties, p) {
			e.parties = append(e.parties, p)
		}
	}
}

// holds returns an entity's state if a game owns it.
func (p *player) holds(e *entity) (facade.Replica, bool) {
	if own, ok := p.view.Entity(e.id); ok {
		return own.Replica(), true
	}
	if p.operator != nil && e.persistent {
		return p.keepsStatic(e.id)
	}
	return facade.Replica{}, false
}

// findOwner asks every game whether it owns an entity. One that sleeps cannot be asked, and is taken to keep what it had.
func (r *run) findOwner(e *entity) {
	var holders []*player
	for _, p := range r.players {
		if r.awake(p) {
			if _, owns := p.holds(e); owns {
				holders = append(holders, p)
			}
		}
	}
	kept := !e.inTransit && !e.gone
	switch {
	case len(holders) > 1:
		r.checkFork(e, holders[0], holders[1])
	case len(holders) == 1 && (!kept || holders[0] != e.owner):
		r.acquire(e, holders[0])
	case len(holders) == 0 && (!kept || r.awake(e.owner)):
		r.awaitOwner(e)
	case r.now > max(e.offeredAt, r.faultFreeFrom)+handOverWithin && (!e.persistent || e.owner.operator != nil):
		e.parties = nil
	}
}

// checkFork allows two owners only of a loan whose borrower has slept.
func (r *run) checkFork(e *entity, a, b *player) {
	excused := e.persistent && slices.ContainsFunc([]*player{a, b}, func(p *player) bool { return p.wakesAt > 0 && r.now-p.wakesAt < recoverOther })
	if !excused {
		r.fail(keepsOneOwner, "both %v and %v own %v", a, b, e)
	}
	r.letGo(e)
	e.forkedUntil = r.now + r.relinkWithin(e)
}

func (r *run) letGo(e *entity) {
	if !e.inTransit && !e.gone {
		r.tell("%v lets go of %v", e.owner, e)
		r.involve(e, e.owner)
		r.disown(e)
		e.inTransit, e.letGoAt = true, r.now
	}
}

func (r *run) disown(e *entity) {
	e.owner.narrowedAt = r.now
	e.owner.entities = slices.DeleteFunc(e.owner.entities, func(other *entity) bool { return other == e })
}

// awaitOwner is for an entity that no game owns. It may have ended with a node that had a part in its hand-over.
func (r *run) awaitOwner(e *entity) {
	r.letGo(e)
	overdue := r.now > max(e.letGoAt, r.faultFreeFrom)+handOverWithin
	mayHaveEnded := slices.ContainsFunc(e.parties, func(p *player) bool { return p.stopped })
	if e.persistent {
		mayHaveEnded = r.studio.player.stopped
		overdue = overdue && r.now > r.studio.player.joinedAt+handOverWithin
	}
	switch {
	case e.gone && !e.persistent:
	case mayHaveEnded:
		r.end(e, false)
	case overdue && (r.rested || !slices.ContainsFunc(e.parties, (*player).slow)):
		r.fail(survivesHandOver, "nobody has owned %v since %v", e, e.letGoAt)
	}
}

func (r *run) acquire(e *entity, p *player) {
	r.tell("%v acquires %v", p, e)
	undisturbed := r.followsSince(p, e, e.offeredAt) && !e.gone && r.now >= e.forkedUntil
	if e.despawned && r.inTouchSince(p, e.owner, e.acquiredAt) {
		r.fail(keepsOneOwner, "%v acquired %v, which %v had despawned", p, e, e.owner)
	}
	if !e.inTransit && !r.awake(e.owner) && !e.gone {
		e.forkedUntil = e.owner.wakesAt + recoverOther
	}
	r.letGo(e)
	e.original, _ = p.view.Entity(e.id)
	state, _ := p.holds(e)
	r.checkArrival(e, p, state, undisturbed)
	r.involve(e, p)
	e.owner, e.owners, p.entities = p, append(e.owners, p), append(p.entities, e)
	e.inTransit, e.gone, e.goodbye, e.despawned, e.acquiredAt, e.lookedAt = false, false, false, false, r.now, r.now
	r.resume(e, state)
}

// checkArrival checks that an entity has kept its state. A loan goes back as it was last reported, and after a fault
// any entity may come with a state that is older.
func (r *run) checkArrival(e *entity, p *player, state facade.Replica, undisturbed bool) {
	least, fresh := e.history.latest(), undisturbed
	if !undisturbed || p.operator != nil {
		least, fresh = revision{}, undisturbed && r.onTimeSince(p, e, e.letGoAt-reportedWithin) && e.letGoAt-e.placedAt > reportedWithin
	}
	r.demandRevision(survivesHandOver, p, state, least)
	off := state.Pose.Position.Distance(e.pose.Position)
	jumped := state.Scene != e.scene || off > 2*e.tolerance+e.speed*(r.now-e.letGoAt+reportedWithin).Seconds()
	if jumped && fresh {
		r.fail(survivesHandOver, "%v acquired %v in %q, %.4g from where it was in %q", p, e, state.Scene, off, e.scene)
	}
	if jumped || !undisturbed {
		e.placedAt = r.now
	}
}

// resume takes the state that an entity has arrived with for the truth, and brings it to rest.
func (r *run) resume(e *entity, state facade.Replica) {
	for i, name := range propertyNames {
		if value := state.Property(name); !sameValue(value, e.history[i][len(e.history[i])-1].value) {
			e.history[i] = append(e.history[i], setting{value, r.now})
		}
	}
	e.scene, e.pose = state.Scene, facade.Pose{Position: state.Pose.Position, Rotation: state.Pose.Rotation}
	e.walking, e.movedAt = false, r.now
	if e.owner.operator == nil {
		r.succeeded(e, "Move, SetInterest or SetClaimable",
			errors.Join(e.original.Move(e.pose), e.original.SetInterest(e.interest), e.original.SetClaimable(true)))
	}
}

// drift is how far an entity in transit may have been carried by its velocity.
func (r *run) drift(e *entity) float64 {
	if !e.inTransit || e.letGoAt-e.movedAt > fastWithin {
		return 0
	}
	return e.speed * (r.now - e.letGoAt).Seconds()
}

// reaches reports whether what an entity emits now must come to a player that lists it.
func (r *run) reaches(e *entity, p *player) bool {
	return len(e.owners) == 1 || r.now >= e.forkedUntil && r.followsSince(p, e, r.now)
}
