package rivals

import (
	"encoding/binary"
	"iter"
	"math"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

// A message is its kind, and then for most kinds any number of sightings.
const (
	// The sender's pose. The second also asks to be told of those who come near.
	msgMove byte = iota
	msgFlaggedMove
	// The sender's pose, and others that the receiver should know of. A hello is answered.
	msgHello
	msgList
	// Others that the receiver should greet.
	msgMeet
	// A newcomer, who is passed on towards its place.
	msgJoin
	// The link ends, or the sender's entity does.
	msgUnlink
	msgGoodbye
	// A value or an event. From a server, it follows its entity's address.
	msgData
	// From a server: the addresses of entities that are out of sight.
	msgGone
	// COVER's.
	msgReport
	msgServing
	msgWhere
	msgRegions
	msgAppoint
	msgLoad
)

const (
	// An entity that needs no new pose sends one this often all the same. It is one of the papers' iterations.
	heartbeat = time.Second
	// One that has not been heard of for this long has gone.
	silence = 5 * time.Second
	// In ranges: how far a peer shows entities, and how far it looks for them, so that they are known before they are due.
	shownWithin, soughtWithin = 1.2, 1.3
)

// A sighting is an entity's pose at some time.
type sighting struct {
	addr               sim.Addr
	at                 time.Duration
	position, velocity facade.Vec
}

const sightingSize = 2 + 4 + 6*4

func (s *sighting) predict(now time.Duration) facade.Vec {
	return s.position.Add(s.velocity.Scale(float64(now-s.at) / float64(time.Second)))
}

func within(a, b facade.Vec, reach float64) bool {
	d := a.Sub(b)
	return d.X*d.X+d.Y*d.Y+d.Z*d.Z <= reach*reach
}

// A codec counts positions from the world's corner, so that 32 bits are enough wherever that is.
type codec struct{ origin facade.Vec }

func (c codec) append(message []byte, s *sighting) []byte {
	message = binary.BigEndian.AppendUint32(appendAddr(message, s.addr), uint32(s.at.Milliseconds()))
	p, v := s.position.Sub(c.origin), s.velocity
	for _, number := range [...]float64{p.X, p.Y, p.Z, v.X, v.Y, v.Z} {
		message = binary.BigEndian.AppendUint32(message, math.Float32bits(float32(number)))
	}
	return message
}

func (c codec) read(body []byte) sighting {
	number := func(i int) float64 { return float64(math.Float32frombits(binary.BigEndian.Uint32(body[6+4*i:]))) }
	return sighting{
		addr: readAddr(body), at: time.Duration(binary.BigEndian.Uint32(body[2:])) * time.Millisecond,
		position: c.origin.Add(facade.Vec{X: number(0), Y: number(1), Z: number(2)}), velocity: facade.Vec{X: number(3), Y: number(4), Z: number(5)},
	}
}

func (c codec) all(body []byte) iter.Seq[sighting] {
	return func(yield func(sighting) bool) {
		for ; len(body) >= sightingSize && yield(c.read(body)); body = body[sightingSize:] {
			continue
		}
	}
}

func appendAddr(message []byte, addr sim.Addr) []byte {
	return binary.BigEndian.AppendUint16(message, uint16(addr))
}

func readAddr(body []byte) sim.Addr { return sim.Addr(binary.BigEndian.Uint16(body)) }

// A host is a peer's machine, and what it knows of the world.
type host struct {
	*sim.Machine
	codec
	world sim.World
}

func hostOn(m *sim.Machine) host { return host{m, codec{m.World().Min}, m.World()} }

func (h *host) message(kind byte, sightings ...*sighting) []byte {
	message := append(make([]byte, 0, 1+len(sightings)*sightingSize), kind)
	for _, s := range sightings {
		message = h.append(message, s)
	}
	return message
}

// bodiless completes the peer of a seed.
type bodiless struct{}

func (bodiless) Publish([]byte) {}

func (bodiless) Sees() iter.Seq2[sim.Addr, facade.Vec] { return nil }
