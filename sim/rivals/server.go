package rivals

import (
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/sim"
)

// The thesis sends an Entity State PDU for each pose, and one every 5 s at least. It removes an entity after five missed ones.
const (
	pduSize     = 144
	pduBeat     = 5 * time.Second
	pduPatience = 5 * pduBeat
)

// Server is the central server of the thesis on Darkstar and DIS. It passes each pose on to every client, wherever that is.
func Server(reckons bool) sim.Method {
	return sim.Method{Name: withReckoning("server", reckons), Server: true, Start: withSeed(
		func(m *sim.Machine) sim.Peer { return &broadcaster{host: hostOn(m)} },
		func(m *sim.Machine) sim.Peer {
			return &client{player: playerOn(m), reckons: reckons, size: pduSize, beat: pduBeat, patience: pduPatience}
		})}
}

// A client tells the server of its entity, and shows what that says of others.
type client struct {
	player
	reckons bool
	// The least bytes of a pose, the most time between two, and how long it shows what the server has said.
	size           int
	beat, patience time.Duration
	heardAt        time.Duration
}

func (c *client) Step(pose *facade.Pose) {
	kind := msgMove
	switch {
	case pose == nil && c.present:
		c.Send(sim.SeedAddr, []byte{msgGoodbye})
		c.vanish()
	case pose == nil:
	default:
		if !c.present || c.Now()-c.heardAt >= c.patience {
			kind, c.heardAt = msgHello, c.Now()
			c.vanish()
		}
		if c.take(stilled(pose, c.reckons), c.beat) {
			message := c.message(kind, &c.told)
			c.Send(sim.SeedAddr, append(message, make([]byte, max(c.size-len(message), 0))...))
		}
	}
}

func (c *client) Publish(data []byte) {
	c.Send(sim.SeedAddr, append(appendAddr([]byte{msgData}, c.Addr()), data...))
}

func (c *client) Receive(_ sim.Addr, message []byte) {
	if c.heardAt = c.Now(); !c.present {
		return
	}
	switch body := message[1:]; message[0] {
	case msgData:
		c.Show(readAddr(body), body[2:])
	case msgGone:
		for ; len(body) > 0; body = body[2:] {
			c.known.Delete(readAddr(body))
		}
	case msgList:
		for s := range c.all(body) {
			c.hear(s)
		}
	default:
		c.hear(c.read(body))
	}
}

type broadcaster struct {
	host
	bodiless
	clients ordered.Map[sim.Addr, *lastWord]
}

type lastWord struct {
	pdu     []byte
	heardAt time.Duration
}

func (b *broadcaster) Step(*facade.Pose) {
	for addr, last := range b.clients.All() {
		if b.Now()-last.heardAt >= pduPatience {
			b.remove(addr)
		}
	}
}

func (b *broadcaster) remove(addr sim.Addr) {
	b.clients.Delete(addr)
	b.toOthers(addr, appendAddr([]byte{msgGone}, addr))
}

func (b *broadcaster) toOthers(from sim.Addr, message []byte) {
	for addr := range b.clients.All() {
		if addr != from {
			b.Send(addr, message)
		}
	}
}

// Receive passes every pose on. The thesis's server holds back those that its own reckoning foresees, but a client with the
// same tolerance sends no such pose, except the heartbeat that the server would repeat.
func (b *broadcaster) Receive(from sim.Addr, message []byte) {
	if message[0] == msgGoodbye {
		b.remove(from)
		return
	}
	if b.toOthers(from, message); message[0] == msgData {
		return
	}
	if message[0] == msgHello || !b.clients.Has(from) {
		b.clients.Delete(from)
		for _, last := range b.clients.All() {
			b.Send(from, last.pdu)
		}
	}
	b.clients.Set(from, &lastWord{message, b.Now()})
}
