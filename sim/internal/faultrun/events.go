package faultrun

import (
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/promised"
)

// An owedEvent is a reliable one that a player must get.
type owedEvent struct {
	*payload
	to *player
	// excused says that the player may have ceased to list the emitter before it could come, and confirmed that it cannot have.
	excused, confirmed bool
	// inTouch says that no fault had come between the two when that was settled.
	inTouch bool
	// gaps holds each Missed that may have counted it.
	gaps []*facade.Missed
}

type watch struct {
	by *player
	of *entity
}

type eventCheck struct {
	*run
	owed         []*owedEvent
	expectations []expectation
	// open holds those that are neither excused nor confirmed.
	open map[watch][]*owedEvent
	// appeared holds what has ever been listed, and so is owed events while it is in view, whether it is listed or not.
	appeared map[watch]time.Duration
	// heard holds the last reliable event that came. One from a new owner shows that it reaches the watcher.
	heard map[watch]*payload
}

// events emits events, and checks that those who list an entity miss none of its reliable ones. Only a Vanished
// that has a cause, or a Missed, ends what is owed.
func events(r *run) feature {
	c := &eventCheck{run: r, open: map[watch][]*owedEvent{}, appeared: map[watch]time.Duration{}, heard: map[watch]*payload{}}
	return feature{frame: c.frame, play: c.emit, observe: c.observe, finish: c.finish}
}

func (c *eventCheck) frame() {
	if p := c.studio.player; p != nil && c.awake(p) && !c.resting {
		c.emit(p)
	}
	for w := range c.open {
		// A game that does not poll may find a Vanished and an Appeared coalesced.
		if w.by.stopped || c.now < w.by.pollsFrom && !w.by.inViewThrough(w.of, c.now, c.now) {
			c.settle(w, false)
		} else {
			c.confirmOverdue(w)
		}
	}
}

// confirmOverdue keeps a later fault from excusing what was lost before it.
func (c *eventCheck) confirmOverdue(w watch) {
	c.open[w] = slices.DeleteFunc(c.open[w], func(owed *owedEvent) bool {
		if c.overdue(owed, w.by.polledAt) && !owed.from.stopped {
			c.confirm(owed)
		}
		return owed.confirmed
	})
}

// overdue reports whether an event's deadline had passed at some time, with nothing in its way.
func (c *eventCheck) overdue(owed *owedEvent, at time.Duration) bool {
	return at-owed.sentAt > promised.VanishAfterSilence && c.onTimeSince(owed.to, owed.emitter, owed.sentAt) && !owed.from.slow()
}

func (c *eventCheck) emit(p *player) {
	for _, e := range p.entities {
		if !c.every(2 * time.Second) {
			continue
		}
		for range pick(c.random, 1, 1, 3) {
			if c.oneIn(3) {
				c.setProperty(e)
			}
			c.emitOne(e)
		}
	}
	// A projectile's last words: all of them must come before it vanishes.
	if len(p.entities) > 1 && p.operator == nil && c.every(time.Minute) {
		e := p.entities[len(p.entities)-1]
		c.setProperty(e)
		c.emitOne(e)
		c.despawn(e)
	}
}

func (c *eventCheck) emitOne(e *entity) {
	sent := c.send(e.owner, "Emit", e.writer().Emit)
	if sent == nil {
		return
	}
	c.load(e.owner, len(sent.data))
	sent.emitter = e
	for _, p := range c.running() {
		w := watch{p, e}
		appearedAt, appeared := c.appeared[w]
		listed := p.listed[e.id] != nil && (c.now >= p.pollsFrom && c.awake(p) || p.inViewThrough(e, p.polledAt, c.now))
		reached := c.reaches(e, p) || c.heard[w] != nil && c.heard[w].from == e.owner && c.heard[w].sentAt >= e.acquiredAt && c.settled(e)
		watching := p != e.owner && (listed || appeared && p.inViewThrough(e, max(appearedAt, p.vanishedAt[e]), c.now)) && reached
		switch {
		case watching && sent.delivery != facade.Reliable && c.faultFreeSince(c.now):
			c.expectations = append(c.expectations, expectation{sent, p})
		case watching && sent.delivery == facade.Reliable:
			owed := &owedEvent{payload: sent, to: p}
			c.owed, c.open[w] = append(c.owed, owed), append(c.open[w], owed)
		}
	}
}

func (c *eventCheck) observe(p *player, l *listing, event facade.Event) {
	switch event := event.(type) {
	case facade.Appeared:
		c.appeared[watch{p, l.entity}] = c.now
	case facade.Emitted:
		c.arrived(p, l.entity, event)
	case facade.Vanished:
		c.vanished(p, l, event)
	case facade.Missed:
		c.missed(p, &event)
	}
}

func (c *eventCheck) missed(p *player, gap *facade.Missed) {
	if c.faultFreeSince(p.polledAt) || !c.partedSince(p, p.polledAt) && p.polledAt >= p.pollsFrom {
		c.fail(eventsArrive, "%v missed %d events with no fault in its way, though no game here lets more than a few hundred wait", p, gap.Count)
	}
	for _, owed := range c.owed {
		if owed.to == p && !owed.inTouch && !c.inTouchSince(p, owed.from, owed.sentAt) {
			owed.gaps = append(owed.gaps, gap)
		}
	}
}

// takeFromGap counts a lost event against a Missed, if one has any of its count left.
func (o *owedEvent) takeFromGap() bool {
	i := slices.IndexFunc(o.gaps, func(gap *facade.Missed) bool { return gap.Count > 0 })
	if i >= 0 {
		o.gaps[i].Count--
	}
	return i >= 0
}

func (c *eventCheck) arrived(p *player, e *entity, event facade.Emitted) {
	sent := c.payloads[event.Name]
	if sent == nil || sent.emitter != e {
		c.fail(arrivesOnce, "%v got %q from %v, which did not emit it", p, event.Name, e)
		return
	}
	if sent.delivery != facade.Reliable {
		return
	}
	c.demandRevision(arrivesInOrder, p, event.Replica, sent.earlierSets[e])
	w := watch{p, e}
	c.heard[w] = sent
	c.open[w] = slices.DeleteFunc(c.open[w], func(owed *owedEvent) bool {
		if owed.from == sent.from && owed.serial <= sent.serial {
			c.confirm(owed)
		}
		return owed.confirmed
	})
}

func (c *eventCheck) vanished(p *player, l *listing, event facade.Vanished) {
	e := l.entity
	if c.flickers(p, e, event.Reason) {
		return
	}
	toldOfDespawn := e.despawned && event.Reason == facade.Despawned
	if toldOfDespawn && c.followsSince(p, e, l.since) {
		c.demandRevision(arrivesInOrder, p, event.Replica, e.history.latest())
	}
	// What is in view is noted at the start of a frame, and the watcher may have gone in the same one.
	stayedInView := p.inViewThrough(e, e.goneAt, e.goneAt) && (event.Reason != facade.OutOfRange || p.narrowedAt != e.goneAt)
	c.settle(watch{p, e}, toldOfDespawn ||
		e.despawned && stayedInView && c.onTimeSince(p, e, e.goneAt) && c.now-e.goneAt <= promised.VanishAfterGoodbye)
}

// settle decides on the open events of a listing that ends. With complete, all of the last owner's had to come first.
// Otherwise those are excused that may still have been on their way.
func (c *eventCheck) settle(w watch, complete bool) {
	for _, owed := range c.open[w] {
		if c.overdue(owed, c.now) || complete && owed.from == w.of.owner && !owed.from.stopped {
			c.confirm(owed)
		} else {
			owed.excused = true
		}
	}
	delete(c.open, w)
}

func (c *eventCheck) confirm(owed *owedEvent) {
	owed.confirmed, owed.inTouch = true, c.inTouchSince(owed.to, owed.from, owed.sentAt)
}

// finish comes last, so that an event which is only overtaken is not taken for lost.
func (c *eventCheck) finish() {
	for w := range c.open {
		c.settle(w, !w.by.stopped)
	}
	c.demandMost("events", c.expectations)
	checked := 0
	for _, owed := range c.owed {
		arrived := slices.Contains(owed.receivers, owed.to)
		switch {
		case arrived:
		case owed.excused || owed.takeFromGap():
			continue
		case owed.inTouch:
			c.fail(eventsArrive, "%v never got %v of %v, though the two stayed in touch", owed.to, owed.payload, owed.emitter)
		default:
			c.fail(gapsAreReported, "%v listed %v throughout a fault, and neither got %v nor was told of a gap", owed.to, owed.emitter, owed.payload)
		}
		checked++
	}
	c.tell("%d of %d reliable events to those who list the emitter were checked, and the rest excused", checked, len(c.owed))
}
