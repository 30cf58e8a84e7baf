package transport

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// Clock is a time as it travels: milliseconds, which wrap round every 49 days. Only differences
// are ever taken.
func Clock(t seam.Time) uint32 { return uint32(t / seam.Time(time.Millisecond)) }

// OnClock rounds a time down to one that Clock keeps exactly.
func OnClock(t seam.Time) seam.Time { return t - t%seam.Time(time.Millisecond) }

// A time on a peer's clock may seem to lie this far ahead.
const mostAhead = 4 * time.Second

// LocalTime converts a time of the last minute on the peer's clock. It is never after now. Packets keep the last 16 bits of the
// offset between the clocks exact, whichever of the two has leapt or stood still, so no more of it is used.
func (l *Link) LocalTime(now seam.Time, theirs uint32) seam.Time {
	ahead := uint16(mostAhead.Milliseconds())
	age := time.Duration(uint16(Clock(now)-theirs)-l.wire.ClockOffset()+ahead)*time.Millisecond - mostAhead
	return min(OnClock(now).Add(-age), now)
}

// Resume follows a sleep of the node's own, whether its clock has counted that or not.
func (ls *Links) Resume(now seam.Time) {
	ls.wokeAt = now
	ls.endpoint.Resume(now)
}

// WokeAt is when the node last came out of a sleep, or zero. What it had heard by then may be of any age.
func (ls *Links) WokeAt() seam.Time { return ls.wokeAt }
