package cell

import (
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
)

const (
	// Gossip aims at half the threshold, in requests a second, so it would gain little below this.
	busyRate = interest.Threshold * 2 / 3
	// A change of tier costs the server and everyone else, which a passing surge does not repay.
	surgeTime = 30 * time.Second
)

// load is a cell's requests a second, averaged over about the time between renewals.
type load struct {
	rate float64
	// When it last had one, and when it was last below busyRate.
	at, notBusyAt seam.Time
}

func (l *load) count(now seam.Time) {
	const memory = interest.RenewEvery
	l.rate, l.at = l.rate*max(1-now.Sub(l.at).Seconds()/memory.Seconds(), 0)+1/memory.Seconds(), now
	if l.rate <= busyRate {
		l.notBusyAt = now
	}
}

// busy reports whether the cell's server is to shed load: at once above the threshold, and below it if the load lasts.
func (l *load) busy() bool { return l.rate > interest.Threshold || l.at.Sub(l.notBusyAt) >= surgeTime }

// Busy reports whether any of a subscription's cells has lately said that it is busy.
func (t *Tier) Busy(now seam.Time, number uint64) bool {
	s := t.subscriptions.Get(number)
	return s != nil && slices.ContainsFunc(s.places, func(p *place) bool { return now < p.busyUntil })
}
