// Package lossy is a wire in virtual time that delays, drops, repeats and reorders. It is for tests. It imports only from
// internal.
package lossy

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
)

// Conditions say what befalls each packet. Jitter reorders.
type Conditions struct {
	Delay, Jitter   time.Duration
	Loss, Duplicate float64
}

// A Wire carries packets of any type.
type Wire[P any] struct {
	Conditions
	random   *rand.Rand
	underWay []flight[P]
}

type flight[P any] struct {
	packet P
	at     seam.Time
}

// New returns a wire that repeats from its seed.
func New[P any](seed uint64, conditions Conditions) *Wire[P] {
	return &Wire[P]{Conditions: conditions, random: rand.New(rand.NewPCG(seed, 0))}
}

// Send keeps the packet.
func (w *Wire[P]) Send(now seam.Time, packet P) {
	for again := true; again; again = w.random.Float64() < w.Duplicate {
		if w.random.Float64() < w.Loss {
			continue
		}
		at := now.Add(w.Delay + time.Duration(w.random.Int64N(int64(w.Jitter)+1)))
		i := len(w.underWay)
		for i > 0 && w.underWay[i-1].at > at {
			i--
		}
		w.underWay = slices.Insert(w.underWay, i, flight[P]{packet, at})
	}
}

// Deadline is when the next packet arrives.
func (w *Wire[P]) Deadline() seam.Time {
	if len(w.underWay) == 0 {
		return seam.Never
	}
	return w.underWay[0].at
}

// Arrived takes the next packet, if that has come.
func (w *Wire[P]) Arrived(now seam.Time) (packet P, ok bool) {
	if now < w.Deadline() {
		return packet, false
	}
	packet, w.underWay = w.underWay[0].packet, w.underWay[1:]
	return packet, true
}
