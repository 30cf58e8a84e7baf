// Package scenario turns a scenario's file and options into a script: who joins when, where each
// entity goes, and what breaks. A script is data, and the same on either network.
//
// It imports packages course and trace, virtual for the kinds of NAT, and the top folder internal.
package scenario

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/virtual"
)

const (
	// Never is the time of what does not happen.
	Never = time.Duration(math.MaxInt64)
	// Overtime is how long paths go on after the end, so that a wait which began just before it
	// gets its true length. It is longer than any wait that a target allows.
	Overtime = 20 * time.Second

	// Peers that join beforehand come this far apart.
	leadInJoinEvery = 100 * time.Millisecond
	// Many come faster, so that the last has joined after this long.
	longestLeadIn = 30 * time.Second
	// LeadInRest is how long their entities then rest.
	LeadInRest = 15 * time.Second
)

// A Script counts time from the start of what is measured. Its lead-in has negative times.
type Script struct {
	// Setup describes it in words.
	Title, Setup string
	// Peers is how many the scenario is said to have: without the seed, or those who replace others.
	Peers    int
	Duration time.Duration
	// MeasureFrom is where the scenario itself starts to measure.
	MeasureFrom time.Duration
	CellSize    float64
	// SeedUpstream is in bytes a second. Zero: the default.
	SeedUpstream int
	// These are nil unless the scenario asks for its own. NATs gives each kind's share of the players.
	Delay, Jitter *time.Duration
	Loss          *float64
	NATs          map[string]float64
	// Grace is how long both entities of a pair must have been there before it counts. Zero: the judge's own.
	Grace  time.Duration
	Entity Entity
	Values Values
	Events Events
	Actors []Actor // In order of Join.
	Faults []Fault // In order of At.
	// Volunteers holds when each joins, in order. They are public peers with no entity, which no fault strikes.
	Volunteers []time.Duration
}

// Entity is what all of a script's entities have in common.
type Entity struct {
	Radius    float64 `toml:"radius"`
	Interest  float64 `toml:"interest"`
	Tolerance float64 `toml:"tolerance"`
	MaxRate   float64 `toml:"max_rate"`
	// TurnBytes is the size of a property that is rewritten at each turn. Zero: there is none.
	TurnBytes int `toml:"turn_bytes"`
	// NameBytes is the size of a property that never changes. Zero: there is none.
	NameBytes int `toml:"name_bytes"`
}

// TagBytes at the start of a value or an event tell it from the others.
const TagBytes = 8

// Values are the properties that each entity sets, one name after another.
type Values struct {
	// Rate is the calls of Set a second. Zero: there are none.
	Rate  float64 `toml:"rate"`
	Bytes int     `toml:"bytes"`
	Names int     `toml:"names"`
}

// Events are the reliable events that each entity emits.
type Events struct {
	// Rate is the calls of Emit a second. Zero: there are none.
	Rate  float64 `toml:"rate"`
	Bytes int     `toml:"bytes"`
}

// An Actor is a peer and its one entity. The peer stays after Despawn.
type Actor struct {
	// Name is its id in a trace, and otherwise empty.
	Name                 string
	Join, Spawn, Despawn time.Duration
	Path                 *course.Path
	// In bytes a second. Zero: the default.
	Upstream, Downstream int
	// Undeclared keeps those rates from the game, whose node then assumes the default.
	Undeclared bool
	// NAT is dealt by whoever runs the script.
	NAT virtual.NAT
	// A Slow actor is measured apart, and has a longer Grace than the script's.
	Slow  bool
	Grace time.Duration
}

// A Fault strikes peers that are drawn when its time comes. Only KillSeed strikes the seed.
type Fault struct {
	At   time.Duration
	Kind FaultKind
	// Share is of the peers present, and at least one is struck. For LossBegins it is of the packets.
	Share float64
}

// A FaultKind says what a Fault does.
type FaultKind int

// The kinds of fault.
const (
	Leave      FaultKind = iota // Peers close their nodes.
	Crash                       // Peers stop with no goodbye, the server of the busiest cell among them.
	Cut                         // Peers are cut off from the rest.
	Heal                        // The cut ends.
	LossBegins                  // Packets are lost.
	LossEnds                    // They no longer are.
	KillSeed                    // The seed stops with no goodbye.
)

func (k FaultKind) String() string {
	return [...]string{"leave", "crash", "partition", "heal", "loss", "calm", "kill_seed"}[k]
}

// Start is when the seed founds the world.
func (s *Script) Start() time.Duration {
	if len(s.Volunteers) > 0 {
		return s.Volunteers[0]
	}
	if len(s.Actors) == 0 {
		return 0
	}
	return min(0, s.Actors[0].Join)
}

// joinBeforehand moves the actors' joins into a lead-in, with the spawns of those present at the start.
func joinBeforehand(actors []Actor) {
	for i := range actors {
		actors[i].Join = -LeadInRest - time.Duration(len(actors)-i)*min(leadInJoinEvery, longestLeadIn/time.Duration(len(actors)))
		if actors[i].Spawn == 0 {
			actors[i].Spawn = -LeadInRest
		}
	}
}

// Random returns one of a seed's independent streams, so that what one part of a run draws does
// not shift another's.
func Random(seed uint64, purpose string, index int) *rand.Rand {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], seed)
	binary.BigEndian.PutUint64(key[8:], uint64(index))
	copy(key[16:], purpose)
	return rand.New(rand.NewChaCha8(key))
}

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }

func anyAngle(random *rand.Rand) float64 { return between(random, 0, 2*math.Pi) }

// anyPlace is in the square from (low, low) to (high, high).
func anyPlace(random *rand.Rand, low, high float64) course.Vec {
	return course.Vec{X: between(random, low, high), Y: between(random, low, high)}
}
