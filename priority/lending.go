package priority

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
)

// What a node lends to others, as shares of its usable upstream.
const (
	// A player keeps room for a burst of its own. A headless peer needs none.
	mostLentByPlayer = 0.75
	// It goes on lending this much however busy it is, since the links that it relays have no way round it.
	leastLentByPlayer = 0.1
	leastLent         = 0.2
	// Its own use is averaged over about this long.
	useMemory = 4 * time.Second
)

// use is the bytes that a node has sent for itself and forwarded, each fading over useMemory.
type use struct{ own, forwarded float64 }

func (u *use) note(own float64, elapsed time.Duration) {
	left := fade(elapsed, useMemory)
	u.own, u.forwarded = u.own*left+own, u.forwarded*left
}

// Yields says that some bytes of the node's own would have waited, had it lent more.
func (b *Budget) Yields(bytes int) { b.use.own -= float64(bytes) }

// Lendable returns the bytes a second that the node's own traffic leaves for forwarding and relaying together.
func (b *Budget) Lendable(now seam.Time, playing bool) int {
	rate := float64(b.Rate())
	lendable := rate - max(b.use.own, 0)/useMemory.Seconds()
	switch {
	case b.Short(now):
		lendable = 0 // It would use more than it does.
	case playing:
		lendable = min(lendable, mostLentByPlayer*rate)
	}
	return max(int(lendable), b.leastLent(playing))
}

// Relayable returns what forwarding leaves of Lendable.
func (b *Budget) Relayable(now seam.Time, playing bool) int {
	return max(b.Lendable(now, playing)-int(b.use.forwarded/useMemory.Seconds()), b.leastLent(playing))
}

func (b *Budget) leastLent(playing bool) int {
	if playing {
		return int(math.Ceil(leastLentByPlayer * float64(b.Rate())))
	}
	return int(math.Ceil(leastLent * float64(b.Rate())))
}
