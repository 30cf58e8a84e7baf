// Package seam is the boundary between a peer's core, which decides, and a driver, which acts. It imports only from internal.
//
// A core has no goroutine, socket, lock or clock. It is given packets, and gives back packets and its next deadline. A driver
// holds no policy: it moves those packets, fetches peer lists and walks the DHT.
package seam

import (
	"math"
	"time"
)

// A Core is one peer as a state machine. A driver calls Poll until it reports false after each
// batch of Handle calls, after Driver.Wake, and once Deadline has come.
type Core interface {
	Handle(now Time, in Input)
	Poll(now Time) (Output, bool)
	Deadline() Time
	// Lingers reports whether a core that is being closed needs another FlushTimeout. It does so only for a bounded time.
	Lingers() bool
}

// A Driver is what the game's side of a node needs of whatever runs its core.
type Driver interface {
	// Now reads the node's clock.
	Now() Time
	// WallEpoch is the date of Time zero, by the wall clock as that stands. It moves when the wall clock is set, and
	// across a sleep that Now has not counted, so it is read for each use.
	WallEpoch() time.Time
	// Wake says that a game's call has brought the core's Deadline forward. It neither blocks nor
	// allocates, and does not call the core.
	Wake()
	Traffic() Traffic
	// Close runs the core until its Deadline is Never, so that it can repeat its goodbyes, but for FlushTimeout at most.
	// It then sends what waits at the gate and in tunnels, and stops.
	Close() error
}

// Time is nanoseconds on one node's clock. It never runs backwards, but may stall or leap across
// a sleep. It is always positive, so that zero can mean "not yet".
type Time int64

// Never is later than any other Time.
const Never Time = math.MaxInt64

// Add returns the time d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns the time since earlier.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// What all drivers keep to, so that a core behaves alike on each.
const (
	// FlushTimeout bounds the time for which Close runs a core that does not linger.
	FlushTimeout = time.Second
	// FetchTimeout bounds a Fetch.
	FetchTimeout = 4 * time.Second
	// MaxPeerList bounds the body that a Fetch reads.
	MaxPeerList = 64 << 10
)
