package uplink

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/reliable"
)

const (
	// With so many links one cannot hide a queue, and two cannot make one up. A node with a single link has to believe it.
	quorum = 4
	// A round waits this long for its quorum, and then makes do with two.
	shortestRound, longestRound = 150 * time.Millisecond, 2500 * time.Millisecond
	// TCP holds up all that is behind a lost packet, so in a tunnel only a delay that lasts is a queue.
	tunnelRound = time.Second
	// By then a link has taken any lasting delay for its path's.
	forgetAfter = 30 * time.Second

	// Jitter is averaged over so many samples. Its whole range is about so many times that average.
	jitterMemory, jitterRange = 16, 4
	mostJitter                = 100 * time.Millisecond
	// The mean delay is that of so many samples. Jitter alone does not take it to so many times the average zigzag.
	meanMemory, jitterMean = 8, 3
	// Loss is counted over about this long, or so many packets if that is more.
	lossTime    = time.Second
	lossPackets = 60
)

// A Route is how a link's packets leave the node.
type Route uint8

// The routes.
const (
	Direct Route = iota
	// Tunnel is the node's own, to its server.
	Tunnel
	// Detour passes a relay or a peer's tunnel, whose delay and loss say nothing of the uplink.
	Detour
)

// A linkState holds what one link has shown.
type linkState[Link comparable] struct {
	link    Link
	heardAt seam.Time
	// The last delay, the step that led to it, and the mean size of the zigzags. A queue grows and drains, and jitter zigzags.
	last, step, jitter time.Duration
	mean               time.Duration
	samples            int
	// So much of the delay has proved to be the path's.
	path time.Duration
	// The quickest packet of this round, if it has been sampled.
	best    measurement
	sampled bool
	// Its packets of late, and of this round.
	recent, round tally
}

// A tally counts packets.
type tally struct {
	settled, lost float64
	// Those of the lost that were sent since the last cut.
	lostBytes int
}

func (t tally) plus(u tally) tally {
	return tally{t.settled + u.settled, t.lost + u.lost, t.lostBytes + u.lostBytes}
}

func (t tally) times(share float64) tally {
	return tally{settled: t.settled * share, lost: t.lost * share}
}

func (t tally) share() float64 { return t.lost / max(t.settled, 1) }

// sure is the share that is lost beyond two standard deviations.
func (t tally) sure() float64 { return max(t.lost-2*math.Sqrt(t.lost), 0) / max(t.settled, 1) }

type measurement struct {
	sentAt seam.Time
	size   int
	// The queue is the delay less all that has another cause.
	queue, delay, roundTrip time.Duration
}

// A summary is what most links have shown in one round.
type summary struct {
	measurement
	// The mean queue. It shows one that is shallow and restless, in which the quickest packets find a gap.
	meanQueue time.Duration
	// The packets of late and of this round, but for those of a link that loses far more than the rest.
	recent, round tally
	// The share of packets that all but the worst link lose, and surely lose.
	commonLoss, sureLoss float64
}

// A sampler gathers samples into rounds.
type sampler[Link comparable] struct {
	byLink map[Link]*linkState[Link]
	links  []*linkState[Link]
	heard  []*linkState[Link]
	// When the round began, and the rate was last cut. Packets from before the horizon tell nothing new of the queue, and those
	// from before countFrom nothing of loss.
	since, cutAt, horizon, countFrom seam.Time
	tunnelled                        bool
}

func (e *sampler[Link]) stateOf(now seam.Time, link Link) *linkState[Link] {
	w := e.byLink[link]
	if w == nil {
		if e.byLink == nil {
			e.byLink = map[Link]*linkState[Link]{}
		}
		w = &linkState[Link]{link: link}
		e.byLink[link], e.links = w, append(e.links, w)
	}
	w.heardAt = now
	return w
}

// note takes a sample, with the part of its delay that is known to be no queue, and returns the queue that it shows.
func (e *sampler[Link]) note(now seam.Time, link Link, route Route, s reliable.Sample, known time.Duration) time.Duration {
	w := e.stateOf(now, link)
	w.noteJitter(s.Queueing - known)
	w.path = min(w.path, s.Queueing)
	delay := s.Queueing - w.path
	w.mean += (delay - known - w.mean) / time.Duration(min(w.samples, meanMemory))
	t := measurement{s.SentAt, s.Size, max(delay-known-min(jitterRange*w.jitter, mostJitter), 0), delay, s.RoundTrip}
	if route == Detour {
		return t.queue
	}
	var packets tally
	if e.tunnelled = route == Tunnel; s.SentAt >= e.countFrom {
		packets.settled = float64(s.Arrived)
	}
	if s.LostSentAt >= e.countFrom {
		packets.settled, packets.lost = packets.settled+float64(s.Lost), float64(s.Lost)
	}
	if s.LostSentAt >= e.cutAt {
		packets.lostBytes = s.LostBytes
	}
	w.recent, w.round = w.recent.plus(packets), w.round.plus(packets)
	switch {
	case s.SentAt < e.horizon:
	case !w.sampled:
		w.best, w.sampled, e.heard = t, true, append(e.heard, w)
	case t.queue <= w.best.queue:
		w.best = t
	}
	return t.queue
}

func (w *linkState[Link]) noteJitter(delay time.Duration) {
	step, zigzag := delay-w.last, time.Duration(0)
	if (step < 0) != (w.step < 0) {
		zigzag = min(step.Abs(), w.step.Abs(), mostJitter)
	}
	if w.samples++; w.samples > 2 {
		w.jitter += (zigzag - w.jitter) / time.Duration(min(w.samples, jitterMemory))
	}
	w.last, w.step = delay, step
}

func (w *linkState[Link]) meanQueue() time.Duration { return w.mean - jitterMean*w.jitter }

// missing is how many more of so many links must be sampled before the round can end.
func (e *sampler[Link]) missing(links int) int { return max(min(quorum, links), 1) - len(e.heard) }

func (e *sampler[Link]) due(now seam.Time) bool {
	return now.Sub(e.since) >= shortestRound && (!e.tunnelled || now.Sub(e.since) >= tunnelRound)
}

// conclude ends the round if it is time, and reports whether that has a summary.
func (e *sampler[Link]) conclude(now seam.Time, links int) (f summary, ok bool) {
	missing := e.missing(links)
	if !e.due(now) || missing > 0 && now.Sub(e.since) < longestRound {
		return f, false
	}
	if ok = missing <= 0 || len(e.heard) >= 2; ok {
		// Two links in three show at least this one's queue.
		slices.SortStableFunc(e.heard, func(a, b *linkState[Link]) int { return cmp.Compare(a.best.queue, b.best.queue) })
		f = e.losses()
		f.measurement = e.heard[len(e.heard)/3].best
		slices.SortStableFunc(e.heard, func(a, b *linkState[Link]) int { return cmp.Compare(a.meanQueue(), b.meanQueue()) })
		f.meanQueue = e.heard[len(e.heard)/3].meanQueue()
		e.horizon = max(e.horizon, f.sentAt)
	}
	e.begin(now)
	return f, ok
}

func (e *sampler[Link]) losses() (f summary) {
	var all tally
	for _, w := range e.links {
		all = all.plus(w.recent)
	}
	excess := func(w *linkState[Link]) float64 { return w.recent.lost - all.share()*w.recent.settled }
	worst := slices.MaxFunc(e.links, func(a, b *linkState[Link]) int { return cmp.Compare(excess(a), excess(b)) })
	for _, w := range e.links {
		if w != worst || len(e.links) == 1 {
			f.recent, f.round = f.recent.plus(w.recent), f.round.plus(w.round)
		}
	}
	if f.commonLoss, f.sureLoss = f.recent.share(), f.recent.sure(); len(e.links) > 1 && worst.recent.sure() <= 2*f.recent.share() {
		f.recent, f.round = f.recent.plus(worst.recent), f.round.plus(worst.round)
	}
	return f
}

func (e *sampler[Link]) begin(now seam.Time) {
	packets := 0.0
	for _, w := range e.links {
		packets += w.recent.settled
	}
	kept := max(math.Exp(-now.Sub(e.since).Seconds()/lossTime.Seconds()), lossPackets/max(packets, lossPackets))
	e.links = slices.DeleteFunc(e.links, func(w *linkState[Link]) bool {
		w.recent, w.round, w.sampled = w.recent.times(kept), tally{}, false
		gone := now.Sub(w.heardAt) > forgetAfter
		if gone {
			delete(e.byLink, w.link)
		}
		return gone
	})
	clear(e.heard)
	e.heard, e.since = e.heard[:0], now
}

// restart sets aside the losses of all that was sent before a cut.
func (e *sampler[Link]) restart(now seam.Time) {
	e.cutAt, e.countFrom = now, now
	for _, w := range e.links {
		w.recent = tally{}
	}
}

// excuse takes so much of each link's delay for its path's, until the link shows less.
func (e *sampler[Link]) excuse(delay time.Duration) {
	for _, w := range e.links {
		w.path += delay
	}
}
