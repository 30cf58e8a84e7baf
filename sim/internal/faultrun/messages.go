package faultrun

import (
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/promised"
)

// A message is a payload for one peer, or for the owner of one entity.
type message struct {
	*payload
	to          *player
	entity      *entity // Nil if it is for the peer.
	toStopped   bool    // Its receiver had left before it was sent.
	acquainted  bool    // With its receiver, when it was sent.
	undelivered bool
	confirmed   bool // Its deadline passed with nothing in its way.
}

type messageCheck struct {
	*run
	all          []*message
	expectations []expectation
	byName       map[string]*message
}

// messages sends to peers and entities near, far and gone, and checks that each reliable message
// is received or reported, and reported only with cause.
func messages(r *run) feature {
	c := &messageCheck{run: r, byName: map[string]*message{}}
	return feature{frame: c.confirmOverdue, play: c.play, observe: c.observe, finish: c.finish}
}

// confirmOverdue keeps a later fault from excusing what was lost before it.
func (c *messageCheck) confirmOverdue() {
	for _, m := range c.all {
		if len(m.receivers) == 0 && m.to.polledAt-m.sentAt > promised.VanishAfterSilence && !m.from.stopped && c.unhindered(m) {
			m.confirmed = true
		}
	}
}

func (c *messageCheck) unhindered(m *message) bool {
	return (c.stayedPut(m) || m.delivery == facade.Reliable && c.canBeFollowed(m)) && c.mustReach(m.from, m.to, m.sentAt, m.acquainted)
}

func (c *messageCheck) play(p *player) {
	if !c.every(4 * time.Second) {
		return
	}
	to := pick(c.random, c.players...)
	var about *entity
	switch {
	case len(p.listings) > 0 && c.oneIn(2):
		about = pick(c.random, p.listings...).entity
		to = about.owner
	case to == p && len(p.entities) > 0:
		about = pick(c.random, p.entities...)
	case to.Node.ID() == p.Node.ID():
		return
	}
	for range pick(c.random, 1, 1, 4) {
		c.sendOne(p, to, about)
	}
}

func (c *messageCheck) sendOne(p, to *player, about *entity) {
	sent := c.send(p, "Send", func(name string, data []byte, delivery facade.Delivery) error {
		if about != nil {
			return p.Node.SendEntity(about.id, name, data, delivery)
		}
		return p.Node.Send(to.Node.ID(), name, data, delivery)
	})
	if sent != nil {
		sent.addressee = about
		m := &message{payload: sent, to: to, entity: about, toStopped: to.stopped, acquainted: c.acquainted(p, to)}
		c.all = append(c.all, m)
		c.byName[m.name] = m
		if m.delivery != facade.Reliable && m.acquainted && c.faultFreeSince(c.now) && c.unhindered(m) {
			c.expectations = append(c.expectations, expectation{sent, to})
		}
	}
}

func (c *messageCheck) observe(p *player, _ *listing, event facade.Event) {
	switch event := event.(type) {
	case facade.Received:
		c.received(p, event)
	case facade.Undelivered:
		if event.ID == 0 {
			c.reported(p, event)
		}
	}
}

func (c *messageCheck) received(p *player, event facade.Received) {
	m := c.byName[event.Name]
	if m == nil || !m.isFor(p) || event.From != m.from.Node.ID() || event.Entity != m.entityID() {
		c.fail(arrivesOnce, "%v got %q from %v for entity %v, which is not how it was sent", p, event.Name, event.From, event.Entity)
		return
	}
	if m.delivery != facade.Reliable || !c.inTouchSince(m.from, p, m.sentAt) {
		return
	}
	for _, l := range p.listings {
		least, ofSender := m.earlierSets[l.entity]
		if replica, listed := p.Node.Replica(l.entity.id); ofSender && listed && l.entity.owner == m.from {
			c.demandRevision(arrivesInOrder, p, replica, least)
		}
	}
}

func (m *message) isFor(p *player) bool {
	return m.to.Node.ID() == p.Node.ID() || m.entity != nil && m.entity.mayHaveBeenOwnedBy(p.Node.ID())
}

// stayedPut reports whether the entity that a message is for, if any, has all along had an owner that the sender must know of.
func (c *messageCheck) stayedPut(m *message) bool {
	e := m.entity
	return e == nil || c.settled(e) && (len(e.owners) == 1 || m.sentAt-e.acquiredAt > c.relinkWithin(e))
}

// canBeFollowed reports whether all the owners of a message's entity are still there to say where it has gone.
func (c *messageCheck) canBeFollowed(m *message) bool {
	e := m.entity
	return !e.gone && c.now >= e.forkedUntil && c.faultFreeSince(m.sentAt) && !slices.ContainsFunc(e.owners, func(p *player) bool { return p.stopped || p.slow() })
}

func (m *message) entityID() (id facade.EntityID) {
	if m.entity != nil {
		id = m.entity.id
	}
	return id
}

func (c *messageCheck) reported(p *player, event facade.Undelivered) {
	m := c.byName[event.Name]
	if m == nil || m.from != p || m.undelivered || event.Err == nil {
		c.fail(messagesArrive, "%v was told of %q as undelivered (%v): twice, with no cause, or not having sent it", p, event.Name, event.Err)
		return
	}
	m.undelivered = true
	if m.delivery == facade.Reliable && (m.confirmed || c.unhindered(m)) {
		c.fail(messagesArrive, "%v did not reach %v, with no fault in the way: %v", m.payload, m.to, event.Err)
	}
}

func (c *messageCheck) finish() {
	c.demandMost("messages", c.expectations)
	for _, m := range c.all {
		// A receiver may have taken a message, and left before its game polled.
		excused := m.from.stopped || m.to.stopped && !m.toStopped ||
			m.entity != nil && slices.ContainsFunc(m.entity.owners, func(p *player) bool { return p != m.to && p.stopped })
		if m.delivery == facade.Reliable && len(m.receivers) == 0 && !m.undelivered && (m.confirmed || !excused) {
			c.fail(messagesArrive, "%v for %v (entity %v) was neither received nor reported", m.payload, m.to, m.entity)
		}
	}
}
