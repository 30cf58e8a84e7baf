// Package uplink finds how fast a node may send, from the queueing delay and the loss that its links measure. It is an engine
// part, not public API. It imports only reliable and the seam.
//
// Alone on its line, the node keeps the queue short, as LEDBAT and GCC do. Beside a program that fills the queue whatever the node
// does, it takes the share of one TCP connection, as Copa does, and pauses now and then to see whether that is over. The queue is
// then that program's, and only a router with fair queueing can shorten it.
package uplink

import (
	"cmp"
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/reliable"
)

const (
	// LeastRate is the lowest that a cut goes, in bytes a second.
	LeastRate = 4000
	// No line that a node can play on is narrower. If no more gets through, the node is quiet or has been crowded out.
	leastLine = 1.5 * LeastRate
	// A packet's own time on the line is no queue. It is at most this.
	longestOnWire = 100 * time.Millisecond

	// Below the first a queue counts as empty, and above the second as too long.
	emptyQueue, longQueue = 12 * time.Millisecond, 35 * time.Millisecond
	// A shallow queue is full at less. It shows as this much on average.
	someQueue = 4 * time.Millisecond
	// So much more loss than the paths' own means a full queue if there is any delay, and the second a policer if there is none.
	overflowLoss, policedLoss = 0.015, 0.1
	// The paths' own loss is averaged over about this many packets.
	plainPackets = 1000
	// More than this share is believed only once a cut has failed to cure it.
	likelyLoss = 0.05
	// Fewer lost packets say nothing.
	fewestLost = 4

	// The rate grows by this share a second. Past the line's last rate, that doubles in each hasteEvery, up to so many times.
	growth     = 0.04
	hasteEvery = 500 * time.Millisecond
	mostHaste  = 4
	// The rate is in use when the node sends this share of it. A search asks for less, since a relay lends only a part.
	usedShare, searchedShare = 0.75, 0.4
	useSpan                  = 500 * time.Millisecond

	// Pings for samples take at most this share of the rate, at about so many bytes each.
	pingShare, pingSize = 0.03, 60
)

// A State says what the controller is doing.
type State uint8

// The states.
const (
	// Searching doubles the rate in each round that uses it. A queue or heavy loss leads to Draining, as it does from Following.
	Searching State = iota
	// Draining sends less than the line has carried. It leads to Following once the queue has gone, and to Competing if that stays.
	Draining
	// Following creeps up on the line's rate. If that has grown, it leads to Searching.
	Following
	// Competing answers only to loss. It leads to Pausing every few seconds.
	Competing
	// Pausing sends less. It leads to Following if that empties the queue, and else back to Competing.
	Pausing
)

// A Controller holds the rate of one node, in wire bytes a second.
type Controller[Link comparable] struct {
	state     State
	enteredAt seam.Time
	// An unused rate returns to the first, and none exceeds the ceiling.
	rate, first, ceiling float64
	// The highest rate that a search has reached since the last cut.
	reached float64

	history  history
	sampler  sampler[Link]
	capacity capacity
	judgedAt seam.Time
	// Since when the queue has been empty, and the rate beyond the line's last. Zero: it is not.
	emptySince, beyondSince seam.Time
	lastQueue               time.Duration
	// What the paths lose whatever the node sends.
	plain tally
	// A link has shown a queue, which the others have yet to confirm.
	suspicious bool
	pingAt     seam.Time

	cut     cut
	contest contest
	// What the line has carried at the last cut and before it began to give way, and in how many cuts since it has done so.
	line, wholeLine float64
	yielded         int
	// The rate that it then had.
	wholeRate float64
	yieldedAt seam.Time
}

// New returns a controller that starts at one rate and never exceeds another.
func New[Link comparable](first, ceiling float64) *Controller[Link] {
	return &Controller[Link]{rate: first, first: first, ceiling: ceiling}
}

// Rate is what the node may send at present.
func (c *Controller[Link]) Rate() float64 { return c.rate }

// Capacity is the figure to plan with: what the line has proved to carry, or else what it is presumed to.
func (c *Controller[Link]) Capacity() float64 {
	return min(cmp.Or(c.capacity.proved, max(c.first, c.reached)), c.ceiling)
}

// Sent counts wire bytes that have gone to the gate.
func (c *Controller[Link]) Sent(now seam.Time, bytes int) {
	c.history.current(now).bytes += int32(bytes)
}

// Gated takes the longest that a packet has lately waited at the node's own gate.
func (c *Controller[Link]) Gated(now seam.Time, wait time.Duration) {
	s := c.history.current(now)
	s.gateMillis = max(s.gateMillis, int32(wait.Milliseconds()))
}

// Measured takes what an acknowledgement has shown.
func (c *Controller[Link]) Measured(now seam.Time, link Link, route Route, sample reliable.Sample) {
	known := min(time.Duration(float64(sample.Size)/max(c.rate, c.line)*float64(time.Second)), longestOnWire)
	if sample.Queueing > emptyQueue {
		known += c.history.gateWait(sample.SentAt)
	}
	if c.sampler.note(now, link, route, sample, known) > longQueue && !c.suspicious {
		c.suspicious = c.history.carried(sample.SentAt, sample.Size, sample.Queueing) > leastLine
	}
}

// Sampled reports whether a link has been heard in this round.
func (c *Controller[Link]) Sampled(link Link) bool {
	w := c.sampler.byLink[link]
	return w != nil && w.sampled
}

// Review is called several times a second, with the number of links that make no Detour. It returns how many of those that
// have not been Sampled should be pinged, since acknowledgements may be late, and what is relayed has none.
func (c *Controller[Link]) Review(now seam.Time, links int) (pings int) {
	if f, ok := c.sampler.conclude(now, links); ok {
		c.judge(now, f)
		c.judgedAt, c.lastQueue, c.suspicious = now, f.queue, false
		c.rate = min(max(c.rate, LeastRate), c.ceiling)
	}
	wanted := c.suspicious && c.state < Competing || c.state == Draining || c.rate < c.ceiling && c.used(now, searchedShare)
	if pings = c.sampler.missing(links); !wanted || pings <= 0 || now < c.pingAt || now == c.sampler.since && c.state != Draining {
		return 0
	}
	c.pingAt = now.Add(max(time.Duration(float64(pings)*pingSize/(pingShare*c.rate)*float64(time.Second)), shortestRound))
	return pings
}

func (c *Controller[Link]) used(now seam.Time, share float64) bool {
	return c.history.rate(now, useSpan) >= share*c.rate
}

func (c *Controller[Link]) enter(now seam.Time, state State) {
	c.state, c.enteredAt, c.beyondSince = state, now, 0
}

func (c *Controller[Link]) judge(now seam.Time, f summary) {
	elapsed := min(now.Sub(c.judgedAt), longestRound)
	if f.queue >= emptyQueue || c.overflows(f) {
		c.emptySince = 0
	} else if c.emptySince == 0 {
		c.emptySince = now
	}
	switch c.state {
	case Searching, Following:
		if carried := c.carried(now, f); c.congested(f) && carried > leastLine {
			c.beginDraining(now, f, carried)
		} else if c.congested(f) && c.rate <= leastLine && c.rate < c.ceiling {
			c.challenge(now, f)
		} else if f.queue < emptyQueue {
			c.notePlainLoss(f)
			c.capacity.carried(now, c.history.rate(f.sentAt, longestSpan)*(1-f.recent.share()))
			c.raise(now, elapsed)
		}
	case Draining:
		c.drain(now, f)
	case Competing:
		c.compete(now, f, elapsed)
	case Pausing:
		c.pause(now, f)
	}
}

// carried is what has got through the line, which is its rate if the trouble is the node's own doing.
func (c *Controller[Link]) carried(now seam.Time, f summary) float64 {
	if f.queue <= longQueue {
		// Loss is then all that tells of the line, and it is of the latest packets.
		until := now.Add(-f.roundTrip)
		return max(c.history.rate(until, lossTime), deepestCut*c.history.rate(until, shortestRound)) * (1 - f.recent.share())
	}
	return c.history.carried(f.sentAt, f.size, f.delay) * (1 - f.recent.share())
}

func (c *Controller[Link]) congested(f summary) bool { return f.queue > longQueue || c.losing(f) }

// losing reports whether more is lost than the paths explain.
func (c *Controller[Link]) losing(f summary) bool {
	// Neither loss is known exactly, and the paths' own not at all before some packets have gone.
	plain := c.plain.share()
	chance := 3*math.Sqrt(plain/max(f.recent.settled, 1)) + 3/max(c.plain.settled, curePackets)
	return c.heavy(f) || c.overflows(f) && f.recent.lost >= fewestLost && f.commonLoss > plain+overflowLoss+chance
}

func (c *Controller[Link]) overflows(f summary) bool {
	return f.round.lostBytes > 0 && f.meanQueue >= someQueue
}

// heavy needs fewer packets to be sure if there is a queue too. Without one, a single lost burst must not pass for a policer.
func (c *Controller[Link]) heavy(f summary) bool {
	plain := c.plain.share() + 2*math.Sqrt(c.plain.lost)/max(c.plain.settled, curePackets)
	return f.sureLoss > plain+policedLoss && f.recent.settled >= curePackets/2 || f.meanQueue > longQueue && f.recent.share() > plain+2*policedLoss
}

// notePlainLoss leaves out what is lost near the line's rate, which may be the node's own doing.
func (c *Controller[Link]) notePlainLoss(f summary) {
	below := c.line == 0 || f.meanQueue < someQueue && c.history.rate(f.sentAt, useSpan) < c.line
	if below && f.recent.share() < c.plain.share()+policedLoss {
		most := max(c.plain.share(), likelyLoss)
		c.plain = c.plain.plus(f.round)
		c.plain.lost = min(c.plain.lost, most*c.plain.settled)
		c.plain = c.plain.times(plainPackets / max(c.plain.settled, plainPackets))
	}
}

func (c *Controller[Link]) raise(now seam.Time, elapsed time.Duration) {
	if c.state == Searching && c.used(now, searchedShare) {
		c.rate, c.reached, c.sampler.horizon = 2*c.rate, 2*c.rate, now
		return
	}
	gain := growth
	// One cut far below what the line is taken to carry may have been for a spell of loss. A second will prove it, or not come.
	if c.rate > c.line/resumeShare || c.line < c.Capacity()/2 {
		c.beyondSince = cmp.Or(c.beyondSince, now)
		gain *= math.Exp2(min(now.Sub(c.beyondSince).Seconds()/hasteEvery.Seconds(), mostHaste))
	}
	switch raised := c.rate * (1 + gain*elapsed.Seconds()); {
	case c.used(now, usedShare):
		c.rate = raised
	case c.rate < c.Capacity():
		c.rate = min(raised, c.Capacity())
	default:
		c.beyondSince = 0
	}
	if c.state == Following && c.rate > 2*c.line && c.rate > c.capacity.proved {
		c.capacity.proved, c.yielded = 0, 0
		c.enter(now, Searching)
	}
}
