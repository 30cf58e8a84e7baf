package interest

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// Aiming at half the budget, in queries a second, leaves room for chance.
	aimedRate = Threshold / 2
	// LongestPace is the longest that a place can silence a gossiper.
	LongestPace = 10 * time.Minute
)

// A Budget holds a server to Threshold answers to gossipers in any Period, over all the places that share it. A node has one
// for its cells and one for its regions. Subscriptions, copies and neighbours' queries are outside it, and a declined query still
// costs a short reply. It is not divided among the askers, so one peer can use it up.
type Budget struct {
	// Until when each of the last answers counts, as a ring.
	countsUntil [Threshold]seam.Time
	next        int

	demand demand
	// The places that have been asked in this period, and in the last.
	places, lastPlaces int
	period             uint64
}

// demand measures queries by the period, answered or not.
type demand struct {
	since     seam.Time
	offered   int
	perSecond float64
}

// count returns the length of the period that the query has closed, or zero.
func (d *demand) count(now seam.Time) (closed time.Duration) {
	if elapsed := now.Sub(d.since); elapsed >= Period {
		*d, closed = demand{since: now, perSecond: float64(d.offered) / elapsed.Seconds()}, elapsed
	}
	d.offered++
	return closed
}

// pace is how seldom each gossiper should ask one place, for its server to stay within the budget.
type pace struct {
	interval time.Duration
	demand   demand
	// The budget's period in which the place was last asked.
	period uint64
}

// admit counts a query to a place, and reports whether it may be answered.
func (b *Budget) admit(now seam.Time, p *pace) bool {
	if b.demand.count(now) > 0 {
		b.period, b.places, b.lastPlaces = b.period+1, 0, b.places
	}
	if p.period != b.period {
		p.period, b.places = b.period, b.places+1
	}
	if elapsed := p.demand.count(now); elapsed > 0 {
		// A place slows down only while the server is busy and the place takes more than its share, so that
		// a great crowd cannot silence a small one elsewhere.
		own := p.demand.perSecond
		load := max(own, min(b.demand.perSecond, own*float64(b.lastPlaces))) / aimedRate
		// A new pace takes a whole interval to reach everyone, so a long one is changed slowly.
		interval := max(p.interval, Period)
		gain := min(elapsed.Seconds()/interval.Seconds(), 1)
		p.interval = time.Duration(min(float64(interval)*math.Pow(max(load, 0.25), gain), float64(LongestPace)))
	}
	if now < b.countsUntil[b.next] {
		return false
	}
	b.countsUntil[b.next], b.next = now.Add(Period), (b.next+1)%Threshold
	return true
}

// Staggered returns how long a gossiper waits at a pace. If all waited the least, those that were turned
// away together would come back together.
func Staggered(pace time.Duration, random *rand.Rand) time.Duration {
	return pace + time.Duration(random.Float64()*float64(pace))
}

// spent counts the answers of the last Period.
func (b *Budget) spent(now seam.Time) int {
	count := 0
	for _, until := range b.countsUntil {
		if now < until {
			count++
		}
	}
	return count
}
