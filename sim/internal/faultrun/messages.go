package faultrun

import (
	"time"

	"github.com/throng/throng/facade"
)

// A message is a parcel for one peer, or for the owner of one entity.
type message struct {
	*parcel
	to          *player
	entity      *entity // Nil if it is for the peer.
	toStopped   bool    // Its receiver had left before it was sent.
	undelivered bool
}

type messageCheck struct {
	*run
	all    []*message
	byName map[string]*message
}

// messages sends to peers and entities near, far and gone, and checks that each reliable message
// is received or reported, and reported only with cause.
func messages(r *run) feature {
	c := &messageCheck{run: r, byName: map[string]*message{}}
	return feature{play: c.play, observe: c.observe, finish: c.finish}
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
			return p.Node.SendEntity(about.original.ID(), name, data, delivery)
		}
		return p.Node.Send(to.Node.ID(), name, data, delivery)
	})
	if sent != nil {
		m := &message{parcel: sent, to: to, entity: about, toStopped: to.stopped}
		c.all = append(c.all, m)
		c.byName[m.name] = m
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
	if m == nil || m.to.Node.ID() != p.Node.ID() || event.From != m.from.Node.ID() || event.Entity != m.entityID() {
		c.fail(deliversInOrder, "%v got %q from %v for entity %v, which is not how it was sent", p, event.Name, event.From, event.Entity)
		return
	}
	if m.delivery != facade.Reliable || !c.inTouchSince(m.from, p, m.sentAt) {
		return
	}
	for _, l := range p.listings {
		least, ofSender := m.earlierSets[l.entity]
		if replica, listed := p.Node.Replica(l.entity.original.ID()); ofSender && listed {
			c.demandRevision(deliversInOrder, p, replica, least)
		}
	}
}

func (m *message) entityID() (id facade.EntityID) {
	if m.entity != nil {
		id = m.entity.original.ID()
	}
	return id
}

func (c *messageCheck) reported(p *player, event facade.Undelivered) {
	m := c.byName[event.Name]
	if m == nil || m.from != p || m.undelivered || event.Err == nil {
		c.fail(deliversInOrder, "%v was told of %q as undelivered (%v): twice, with no cause, or not having sent it", p, event.Name, event.Err)
		return
	}
	m.undelivered = true
	present := !m.to.stopped && (m.entity == nil || !m.entity.gone)
	joined := m.sentAt-max(m.to.joinedAt, p.joinedAt) >= c.world.placedWithin()
	if m.delivery == facade.Reliable && present && joined && c.calmSince(m.sentAt) {
		c.fail(deliversInOrder, "%v did not reach %v, with no fault in the way: %v", m.parcel, m.to, event.Err)
	}
}

func (c *messageCheck) finish() {
	for _, m := range c.all {
		// A receiver may have taken a message, and left before its game polled.
		excused := m.from.stopped || m.to.stopped && !m.toStopped
		if m.delivery == facade.Reliable && len(m.receivers) == 0 && !m.undelivered && !excused {
			c.fail(deliversInOrder, "%v for %v (entity %v) was neither received nor reported", m.parcel, m.to, m.entity)
		}
	}
}
