package rivals

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// A latent entity is heard of seldom, and is nearer to where it stood than to where a long prediction would take it. It is
// remembered for as long as the judge lets a crashed one be shown.
const latentHorizon, latentTime = 2 * time.Second, 7 * time.Second

// Kawahara is the overlay of Kawahara, Aoyama and Morikawa (2004). A peer links to so many of the nearest that it knows, its active
// entities, and tells them who those are. It shows the latent ones too, which it knows only from such lists.
func Kawahara(active int) sim.Method {
	return sim.Method{Name: fmt.Sprint("kw", active), Start: withSeed(gatewayOf(active), func(m *sim.Machine) sim.Peer {
		p := playerOn(m)
		p.horizon, p.memory, p.hearsay = latentHorizon, latentTime, true
		return &kawahara{mesh: mesh{player: p}, most: active}
	})}
}

type kawahara struct {
	mesh
	most   int
	active []sim.Addr
}

func (k *kawahara) Step(pose *facade.Pose) {
	switch moved, round := k.step(pose); {
	case round:
		k.exchange()
	case moved:
		k.sendMove()
	}
}

// exchange picks the active entities anew. Links are mutual, so its list also goes to those who have picked it.
func (k *kawahara) exchange() {
	now := k.Now()
	type candidate struct {
		addr     sim.Addr
		distance float64
	}
	nearest := make([]candidate, 0, k.known.Len())
	for addr, c := range k.known.All() {
		if c.linked && c.heardAt != 0 && now-c.heardAt >= linkGrace && now-c.at >= silence-heartbeat {
			k.mendUntil = now + mendFor
		}
		if c.linked = c.flagged && now-c.heardAt < linkGrace; now-c.at < silence {
			nearest = append(nearest, candidate{addr, c.predict(now).Distance(k.own.position)})
		}
	}
	slices.SortStableFunc(nearest, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	k.active, k.told = k.active[:0], k.own
	for _, c := range nearest[:min(len(nearest), k.most)] {
		k.active = append(k.active, c.addr)
	}
	list := k.list(msgList)
	for addr, c := range k.known.All() {
		if c.linked && !slices.Contains(k.active, addr) {
			k.Send(addr, list)
		}
	}
	list[0] = msgHello
	for _, addr := range k.active {
		k.known.Get(addr).linked = true
		k.Send(addr, list)
	}
}

func (k *kawahara) list(kind byte) []byte {
	list := k.message(kind, &k.told)
	for _, addr := range k.active {
		if c := k.known.Get(addr); c != nil {
			list = k.append(list, &c.sighting)
		}
	}
	return list
}

// Receive keeps in a contact's flag whether that has picked this peer.
func (k *kawahara) Receive(from sim.Addr, message []byte) {
	if !k.receive(from, message) {
		return
	}
	kind, body := message[0], message[1:]
	if kind == msgJoin {
		for s := range k.all(body) {
			k.Send(s.addr, k.list(msgHello))
		}
		return
	}
	c := k.hear(k.read(body))
	if kind == msgHello && !c.linked {
		c.linked = true
		k.Send(from, k.list(msgList))
	}
	if kind == msgHello || kind == msgList {
		c.flagged = kind == msgHello
	}
	if c.linked = c.linked || len(k.active) == 0; len(k.active) == 0 {
		k.roundAt = 0 // A newcomer need not wait for its round.
	}
	for s := range k.all(body[sightingSize:]) {
		if s.addr != k.Addr() && k.Now()-s.at < silence {
			k.note(s)
		}
	}
}
