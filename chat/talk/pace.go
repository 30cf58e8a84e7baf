package talk

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
)

// A message counts once more for each so many bytes.
const unitBytes = 256

// A Pace is a message in each interval, of which a burst may be saved up.
type Pace struct {
	Interval time.Duration
	Burst    int
}

var (
	// Speaking is what a node lets itself say. One speaker at this pace takes a third of the home upstream of a
	// group's member that passes all of it on.
	Speaking = Pace{50 * time.Millisecond, 128}
	// Hearing is what it takes from another, whose messages the network may have bunched.
	Hearing = Pace{40 * time.Millisecond, 384}
)

// ErrTooFast is a sender's error for going beyond Speaking.
var ErrTooFast = fmt.Errorf("%w: chat is limited to 20 messages a second, and one counts again for each %d bytes", failure.ErrBusy, unitBytes)

// A Meter holds one sender to a pace.
type Meter struct{ units meter.Bucket }

// Allows reports whether a message of some size is within the pace.
func (m *Meter) Allows(now seam.Time, pace Pace, size int) bool {
	return unitsOf(size)-m.units.Fill(now, 1/pace.Interval.Seconds(), 0) <= float64(pace.Burst)
}

// Take is Allows, and counts the message if so.
func (m *Meter) Take(now seam.Time, pace Pace, size int) bool {
	allowed := m.Allows(now, pace, size)
	if allowed {
		m.units.Tokens -= unitsOf(size)
	}
	return allowed
}

func unitsOf(size int) float64 { return float64(1 + size/unitBytes) }

// Speakers remembers something of each peer that has spoken lately.
type Speakers[T any] struct{ byPeer ordered.Map[ident.PeerID, *T] }

// Of makes room by forgetting whoever has been silent longest.
func (s *Speakers[T]) Of(peer ident.PeerID) *T {
	known := s.byPeer.Get(peer)
	if s.byPeer.Delete(peer); known == nil {
		known = new(T)
	}
	s.byPeer.Trim(limits.Speakers - 1)
	s.byPeer.Set(peer, known)
	return known
}
