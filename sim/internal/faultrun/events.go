package faultrun

import (
	"slices"
	"time"

	"github.com/throng/throng/facade"
)

type eventCheck struct {
	*run
	emitter  map[*parcel]*entity
	reliable map[*entity][]*parcel
	// next indexes the first reliable event that a listing is owed.
	next map[*listing]int
}

// events emits events, and checks that those who list an entity miss none of its reliable ones.
func events(r *run) feature {
	c := &eventCheck{run: r, emitter: map[*parcel]*entity{}, reliable: map[*entity][]*parcel{}, next: map[*listing]int{}}
	return feature{play: c.emit, observe: c.observe, finish: func() {
		for _, p := range r.running() {
			for _, l := range p.listings {
				c.demandUpTo(p, l, len(c.reliable[l.entity]), "the end")
			}
		}
	}}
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
	if len(p.entities) > 1 && c.every(time.Minute) {
		e := p.entities[len(p.entities)-1]
		c.setProperty(e)
		c.emitOne(e)
		c.despawn(e)
	}
}

func (c *eventCheck) emitOne(e *entity) {
	sent := c.send(e.owner, "Emit", e.original.Emit)
	if sent == nil {
		return
	}
	c.load(e.owner, len(sent.data))
	c.emitter[sent] = e
	if sent.delivery == facade.Reliable {
		c.reliable[e] = append(c.reliable[e], sent)
	}
}

func (c *eventCheck) observe(p *player, l *listing, event facade.Event) {
	switch event := event.(type) {
	case facade.Appeared:
		c.next[l] = len(c.reliable[l.entity])
	case facade.Emitted:
		sent := c.parcels[event.Name]
		if c.emitter[sent] != l.entity {
			c.fail(deliversInOrder, "%v got %q from %v, which did not emit it", p, event.Name, l.entity)
		} else if i := slices.Index(c.reliable[l.entity], sent); i >= 0 {
			c.demandUpTo(p, l, i, sent.name)
			c.next[l] = i + 1
			c.demandRevision(deliversInOrder, p, event.Replica, sent.earlierSets[l.entity])
		}
	case facade.Vanished:
		if e := l.entity; event.Reason == facade.Despawned && e.despawned {
			c.demandUpTo(p, l, len(c.reliable[e]), "the despawn")
			if c.inTouchSince(p, e.owner, l.since) {
				c.demandRevision(deliversInOrder, p, event.Replica, e.history.latest())
			}
		}
	}
}

// demandUpTo checks that a listing has had the reliable events before index end.
func (c *eventCheck) demandUpTo(p *player, l *listing, end int, overtaker string) {
	for i := c.next[l]; i < end; i++ {
		if missing := c.reliable[l.entity][i]; c.inTouchSince(p, missing.from, missing.sentAt) {
			c.fail(deliversInOrder, "%v has listed %v since %v, but %s came without %v", p, l.entity, l.since, overtaker, missing)
		}
	}
}
