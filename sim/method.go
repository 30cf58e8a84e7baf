package sim

import (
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
