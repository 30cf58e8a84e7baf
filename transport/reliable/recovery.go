package reliable

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/serial"
)

// Loss detection and slow start are those of RFC 9002, with its constants.
const (
	// Once packets have been seen to overtake each other, only time tells that one is lost (RFC 8985).
	packetThreshold = 3
	granularity     = time.Millisecond
	initialWindow   = 10 * MaxPacket
	leastWindow     = 2 * MaxPacket
	// After this many probes in a row, the window starts again from its least.
	persistentProbes = 3
	// The pause between probes stops doubling after this many, or at this. A link that is silent for some seconds fails, and
	// must have had enough tries by then.
	longestBackoff, longestProbePause = 4, time.Second
	// A packet's numbers must stay within half of what their 16 bits can tell.
	maxInFlight = 4096
	// What a packet costs beside its bytes here: IP, UDP and the session.
	packetOverhead = 50
	// Loss is averaged over about this many packets.
	lossMemory = 200
)

// A sentPacket awaits its acknowledgement.
type sentPacket struct {
	number uint64
	at     seam.Time
	size   int
	wants  ackRequest
	urgent bool
	// Whether the window was in use when it left, and so may grow by it.
	pressed bool
	// Its contents have been sent again, though it may yet be acknowledged.
	overdue bool
	chunks  []*chunk
	tags    []uint64
}

type departure struct {
	number uint64
	at     seam.Time
	size   int
}

type settler func(now seam.Time, p *sentPacket, arrived bool)

// recovery finds out which packets are lost, and how many bytes may be under way.
type recovery struct {
	next     uint64
	inFlight []sentPacket
	// The last few that have asked for no acknowledgement. The peer's packets tell of them anyway, which times the path for free.
	unasked [4]departure
	bytes   int
	// One more than the largest number that has been acknowledged.
	acknowledged uint64
	rtt          roundTrip

	probes                 int
	overdueSince, probedAt seam.Time

	// The window doubles in each round trip up to the threshold, and follows the curve from there.
	window, threshold int
	curve             Cubic
	grownAt           seam.Time
	reordered         bool
	// Packets from before this number were under way at the last loss, and do not change the window.
	recoveredFrom uint64
	// Those from before this one went another way.
	reroutedFrom uint64

	transit transit
	// For the next Sample.
	arrived, lost, lostBytes int
	lostSentAt               seam.Time
	loss                     float64
	settled                  int
}

func newRecovery(guess time.Duration) recovery {
	r := recovery{window: initialWindow, threshold: maxInFlight * MaxPacket}
	r.rtt.guess(guess)
	return r
}

func (r *recovery) reroute(guess time.Duration) {
	fresh := newRecovery(guess)
	r.rtt, r.transit, r.window, r.threshold = fresh.rtt, transit{}, fresh.window, fresh.threshold
	r.recoveredFrom, r.reroutedFrom = r.next, r.next
}

func (r *recovery) hasRoom() bool { return r.bytes < r.window && len(r.inFlight) < maxInFlight }

// hasDatagramRoom goes a little further, so that a pose does not wait for a window that messages have filled.
func (r *recovery) hasDatagramRoom() bool {
	return r.bytes < r.window+leastWindow && len(r.inFlight) < maxInFlight
}

func (r *recovery) halfFull() bool { return 2*(r.bytes+MaxPacket) > r.window }

// send numbers a packet.
func (r *recovery) send(p sentPacket) uint64 {
	p.number, p.pressed, p.size = r.next, r.halfFull(), p.size+packetOverhead
	if r.next++; p.wants != ackNever {
		r.inFlight, r.bytes = append(r.inFlight, p), r.bytes+p.size
	} else {
		r.unasked[p.number%uint64(len(r.unasked))] = departure{p.number, p.at, p.size}
	}
	return p.number
}

// acknowledge returns a sample with no round trip if it has timed nothing. It reports false for a packet that has yet to be sent.
func (r *recovery) acknowledge(now seam.Time, h header, settle settler) (sample Sample, ok bool) {
	a := h.ack
	largest := serial.Expand(a.largest, r.next)
	if largest >= r.next {
		return sample, false
	}
	overtaken := r.acknowledged
	if largest >= r.acknowledged {
		r.acknowledged, r.probes, r.overdueSince = largest+1, 0, 0
	}
	var timed departure
	if last := r.unasked[largest%uint64(len(r.unasked))]; last.number == largest && largest >= overtaken {
		timed = last
	}
	r.remove(func(p *sentPacket) bool {
		if p.number > largest || !a.arrived(largest-p.number) {
			return false
		}
		if p.number == largest {
			timed = departure{p.number, p.at, p.size}
		}
		r.arrived, r.reordered = r.arrived+1, r.reordered || p.number < overtaken
		r.noteLoss(0)
		r.grow(now, p)
		settle(now, p, true)
		return true
	})
	if timed.at != 0 && a.delay < longestDelay && largest >= r.reroutedFrom {
		sample.SentAt, sample.Size, sample.RoundTrip = timed.at, timed.size, max(now.Sub(timed.at)-a.delay, granularity)
		sample.Queueing = r.transit.queueing(now, h.clock-uint16(a.delay.Milliseconds())-millis(timed.at), sample.RoundTrip)
		r.rtt.update(now, sample.RoundTrip)
	}
	if r.detectLoss(now, settle); sample.RoundTrip > 0 {
		sample.Arrived, sample.Lost, sample.LostBytes, sample.LostSentAt = r.arrived, r.lost, r.lostBytes, r.lostSentAt
		r.arrived, r.lost, r.lostBytes = 0, 0, 0
	}
	return sample, true
}

func (r *recovery) noteLoss(lost float64) {
	r.settled = min(r.settled+1, lossMemory)
	r.loss += (lost - r.loss) / float64(r.settled)
}

func (r *recovery) remove(gone func(*sentPacket) bool) {
	kept := r.inFlight[:0]
	for i := range r.inFlight {
		if p := &r.inFlight[i]; gone(p) {
			r.bytes -= p.size
		} else {
			kept = append(kept, *p)
		}
	}
	clear(r.inFlight[len(kept):])
	r.inFlight = kept
}

// lostAt is Never for a packet that no later one has overtaken.
func (r *recovery) lostAt(p *sentPacket) seam.Time {
	switch {
	case p.number >= r.acknowledged:
		return seam.Never
	case r.reordered:
		return p.at.Add(max(r.rtt.smoothed, r.rtt.latest) * 5 / 4)
	case p.number+packetThreshold < r.acknowledged:
		return 0
	}
	return p.at.Add(max(r.rtt.smoothed, r.rtt.latest) * 9 / 8)
}

// overdueAt allows for the time that the peer was asked to hold its acknowledgement.
func (r *recovery) overdueAt(p *sentPacket) seam.Time {
	if p.overdue {
		return seam.Never
	}
	timeout := r.rtt.smoothed + max(4*r.rtt.variation, granularity)
	return max(p.at, r.probedAt).Add(p.wants.delay() + min(timeout<<min(r.probes, longestBackoff), max(timeout, longestProbePause)))
}

func (r *recovery) deadline() seam.Time {
	deadline := seam.Never
	for i := range r.inFlight {
		p := &r.inFlight[i]
		// Later packets are due later, unless they want their answer sooner.
		if deadline = min(deadline, r.lostAt(p), r.overdueAt(p)); p.wants == ackSoon && !p.overdue && p.number >= r.acknowledged {
			break
		}
	}
	return deadline
}

func (r *recovery) detectLoss(now seam.Time, settle settler) {
	r.remove(func(p *sentPacket) bool {
		if now < r.lostAt(p) {
			return false
		}
		r.lost, r.lostBytes, r.lostSentAt = r.lost+1, r.lostBytes+p.size, p.at
		if r.noteLoss(1); p.number >= r.recoveredFrom {
			r.curve, r.grownAt = NewCubic(float64(r.window)), now
			r.curve.Cut(leastWindow)
			r.window = int(r.curve.Window())
			r.threshold, r.recoveredFrom = r.window, r.next
		}
		settle(now, p, false)
		return true
	})
}

// expire reports whether a probe must go, whatever the window says.
func (r *recovery) expire(now seam.Time, settle settler) (probe bool) {
	r.detectLoss(now, settle)
	if !slices.ContainsFunc(r.inFlight, func(p sentPacket) bool { return now >= r.overdueAt(&p) }) {
		return false
	}
	// The probe's answer will tell of all that are under way. Only those that are overdue already go again before that.
	for i := range r.inFlight {
		if p := &r.inFlight[i]; now >= r.overdueAt(p) {
			settle(now, p, false)
			p.overdue = true
		}
	}
	if r.probes++; r.probes >= persistentProbes {
		r.window = leastWindow
	}
	r.overdueSince, r.probedAt = cmp.Or(r.overdueSince, now), now
	return true
}

func (r *recovery) grow(now seam.Time, p *sentPacket) {
	switch {
	case !p.pressed || p.number < r.recoveredFrom:
	case r.window < r.threshold:
		r.window += p.size
	default:
		r.curve.Grow(min(now.Sub(r.grownAt), r.rtt.smoothed), r.rtt.smoothed)
		r.window, r.grownAt = min(int(r.curve.Window()), r.window+p.size), now
	}
}
