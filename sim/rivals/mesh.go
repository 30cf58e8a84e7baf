package rivals

import (
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

const (
	// A link ends once it has not been needed for this long, and a peer with none asks the seed again this often.
	linkGrace, askEvery = 2 * time.Second, 2 * time.Second
	// One that has lost a link without a word asks too, this often and for this long, so that a partition heals.
	mendEvery, mendFor = 5 * time.Second, 5 * time.Minute
	// A peer is told of another again only after it has had no reason to be for this long.
	introductionTime = 3 * time.Second
)

// A mesh is a player with direct links to others.
type mesh struct {
	player
	askedAt, roundAt, mendUntil time.Duration
}

// step reports whether to send a move, and whether a round has come. Those are a heartbeat apart.
func (m *mesh) step(pose *facade.Pose) (moved, round bool) {
	if pose == nil {
		if m.present {
			m.toLinks([]byte{msgGoodbye})
			m.Send(sim.SeedAddr, []byte{msgGoodbye})
			m.vanish()
		}
		return false, false
	}
	now := m.Now()
	if moved, round = m.take(pose, heartbeat), now >= m.roundAt; round {
		m.roundAt = now + heartbeat
		if m.forget(m.memory) {
			m.mendUntil = now + mendFor
		}
	}
	if since := now - m.askedAt; round && ((m.askedAt == 0 || since >= askEvery) && !m.hasLink() || since >= mendEvery && now < m.mendUntil) {
		m.askedAt = now
		m.Send(sim.SeedAddr, m.message(msgJoin, &m.own))
	}
	return moved, round
}

func (m *mesh) hasLink() bool {
	for _, c := range m.known.All() {
		if c.linked && c.heardAt != 0 {
			return true
		}
	}
	return false
}

func (m *mesh) toLinks(message []byte) {
	for addr, c := range m.known.All() {
		if c.linked {
			m.Send(addr, message)
		}
	}
}

func (m *mesh) Publish(data []byte) { m.toLinks(append([]byte{msgData}, data...)) }

func (m *mesh) sendMove() {
	plain, flagged := m.message(msgMove, &m.told), m.message(msgFlaggedMove, &m.told)
	for addr, c := range m.known.All() {
		if c.linked && c.flagged {
			m.Send(addr, flagged)
		} else if c.linked {
			m.Send(addr, plain)
		}
	}
}

// receive takes the messages that mean the same in every mesh, and reports whether one is left for the method.
func (m *mesh) receive(from sim.Addr, message []byte) bool {
	switch kind := message[0]; {
	case !m.present:
	case kind == msgData:
		m.Show(from, message[1:])
	case kind == msgGoodbye || kind == msgUnlink:
		m.known.Delete(from)
	default:
		return true
	}
	return false
}

// link takes the pose that a message of a linked peer starts with.
func (m *mesh) link(body []byte) *contact {
	c := m.hear(m.read(body))
	c.linked = true
	return c
}

// meet takes note of some others, and greets those that are new and that the method wants a link to.
func (m *mesh) meet(body []byte, wanted func(*contact) bool, greet func(sim.Addr)) {
	for s := range m.all(body) {
		if s.addr != m.Addr() && !m.known.Has(s.addr) {
			c := m.note(s)
			if c.linked = wanted(c); c.linked {
				greet(s.addr)
			}
		}
	}
}

func (m *mesh) near(a, b facade.Vec) bool { return within(a, b, soughtWithin*m.world.Range) }

// dropUnneeded keeps the links to those who are near, and to any others that are wanted.
func (m *mesh) dropUnneeded(wanted func(*contact) bool) {
	now := m.Now()
	for addr, c := range m.known.All() {
		if m.near(c.predict(now), m.own.position) || wanted(c) {
			c.neededAt = now
		} else if now-c.neededAt >= linkGrace {
			m.Send(addr, []byte{msgUnlink})
			m.known.Delete(addr)
		}
	}
}

// introduce adds another to a message for a contact, once for as long as there keeps being a reason to.
func (h *host) introduce(message []byte, to *contact, other *sighting) []byte {
	now := h.Now()
	last, before := to.introduced[other.addr]
	if to.introduced == nil {
		to.introduced = map[sim.Addr]time.Duration{}
	}
	if to.introduced[other.addr] = now; other.addr == to.addr || before && now-last < introductionTime {
		return message
	}
	return h.append(message, other)
}

func (h *host) sendAny(to sim.Addr, message []byte) {
	if len(message) > 1 {
		h.Send(to, message)
	}
}

// enterThrough sends its request to the peers that the seed has named.
func (m *mesh) enterThrough(body []byte) {
	for s := range m.all(body) {
		m.Send(s.addr, m.message(msgJoin, &m.own))
	}
}

// passOn takes a newcomer's request to the known peer nearest its place, and reports false if that is this one.
func (m *mesh) passOn(newcomer *sighting) bool {
	now, next := m.Now(), m.Addr()
	least := m.own.position.Distance(newcomer.position)
	for addr, c := range m.known.All() {
		if d := c.predict(now).Distance(newcomer.position); d < least && addr != newcomer.addr && now-c.heardAt < 2*heartbeat {
			next, least = addr, d
		}
	}
	// Two peers may each take the other for the nearer.
	if next == m.Addr() || now-newcomer.at > askEvery {
		return false
	}
	m.Send(next, m.message(msgJoin, newcomer))
	return true
}
