package sim

import (
	"fmt"
	"iter"
	"time"

	"github.com/throng/throng/facade"
)

// A Method is a way for machines to keep each other's entities in sight. [Run] plays a scenario with any, under the same judge.
// Package rivals has those of the papers, and examples/method a naive one.
type Method struct {
	// Name labels its results.
	Name string
	// Server says that the seed carries all the traffic. It then has 1 Gbit/s each way, unless the run says otherwise.
	Server bool
	// Start makes the peer of one machine: first the seed's, and then each player's as it joins.
	Start func(*Machine) Peer
}

// Throng is the method of this module, and the default. Its peers are whole nodes, which need more of the network than a
// [Machine] gives, so the simulator starts them itself.
var Throng = Method{Name: "throng"}

// A Peer is a method's program on one machine. Its calls come one at a time, but those of different peers may run at once,
// so peers must share nothing but messages. For a run to repeat, a peer must not range over a map or read the real clock.
type Peer interface {
	// Step is called every 50 ms with the pose of the machine's entity. That is nil while it has none, as the seed never
	// has, and once more when the player leaves. A machine that crashes is not told. Where the players join beforehand,
	// steps begin with the spawn, or shortly before the run does.
	Step(pose *facade.Pose)
	// Publish takes one of the entity's values or events. The peers that see the entity are to pass it to Machine.Show.
	Publish(data []byte)
	// Receive takes what another machine has sent.
	Receive(from Addr, message []byte)
	// Sees yields the entities that a game would draw now, and where, each once. Nil stands for none.
	Sees() iter.Seq2[Addr, facade.Vec]
}

// An Addr names a machine, and its entity. It is below 65,536.
type Addr int

// SeedAddr is the only one that a newcomer knows.
const SeedAddr Addr = 0

// A World is what every peer knows of the scenario.
type World struct {
	// Range is the distance within which one entity must see another. Beyond 1.5 times that, it must not.
	Range float64
	// Tolerance is how far a replica may stray, and Interval the least time between two poses.
	Tolerance float64
	Interval  time.Duration
	// Min and Max are the corners of a box that no entity leaves.
	Min, Max facade.Vec
}

// Seed is the run's, from which a peer can seed its own random numbers together with Addr.
func (m *Machine) Seed() uint64 { return m.stage.seed }

// Addr is the machine's own.
func (m *Machine) Addr() Addr { return Addr(m.ends.Own) }

// World describes the scenario.
func (m *Machine) World() World { return m.stage.world }

// Now is the time since the seed started. All machines agree on it.
func (m *Machine) Now() time.Duration { return m.host.TrueDate().Sub(m.stage.began) }

const largestMessage = 1 << 20

// Send copies a message of up to 1 MiB, which arrives once and in order, as over TCP. It is dropped with all that waits behind
// it if the other machine does not answer for 10 s, or is 2 MiB behind. The messages of one call of the peer share packets.
// It panics if the run has no such machine, or the message is larger.
func (m *Machine) Send(to Addr, message []byte) {
	if to < SeedAddr || int(to) >= len(m.stage.addrs) {
		panic(fmt.Sprintf("sim: machine %d sends to %d, and the run has no such machine", m.Addr(), to))
	}
	if len(message) > largestMessage {
		panic(fmt.Sprintf("sim: machine %d sends a message of %d bytes, and at most %d fit", m.Addr(), len(message), largestMessage))
	}
	m.ends.Send(int(to), message)
}
