// Package worldtime is the clock that a world's peers share. It is an engine part, not public API. It may import transport and
// the layers below that.
//
// The founder starts it, and a newcomer takes it from the peer that lets it in. From then on each node compares it with one of its
// peers now and then, and follows their mean, so no peer is the master and no wall clock counts. It never goes back: a node that
// is ahead runs slow for a while. Where two times are far apart, as after a sleep or a second founding, the later one wins.
package worldtime

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// Two cheap crystals part by under 2 ms in this time.
	askEvery = 15 * time.Second
	// A node that has come, has woken or has found itself off asks so many times, this often.
	hurriedAsks, hurriedEvery = 3, 400 * time.Millisecond
	// The latest readings of so many peers count, up to this age.
	keptReadings, readingLife = 5, 5 * askEvery
	// A reading counts as no further than this from the middle one, which bounds what one liar can do.
	spread = 20 * time.Millisecond
	// The clock catches up at once with a time that is this far ahead, and otherwise by running this much faster or slower.
	stepAbove, slewShare = 50 * time.Millisecond, 0.1
	// Times this far apart are not averaged.
	leap = 2 * time.Second
	// A world this young may be a second founding, and takes a later time on one peer's word.
	youth = 10 * time.Minute
	// No world is older, which leaves room for sums in a time.Duration. No peer is believed beyond half of it, or a liar could have the time run out.
	oldest = 100 * 365 * 24 * time.Hour
)

// A Clock is one node's.
type Clock struct {
	node  *self.Node
	links *transport.Links

	// The world's time less the node's: as it was at one moment, and what it moves towards from there.
	offset, target time.Duration
	since          seam.Time
	// It is sure once a peer has borne it out, and until it sleeps.
	started, sure bool
	wokeAt        seam.Time

	readings []reading
	asked    *transport.Link
	askedAt  seam.Time
	hurried  int
}

// A reading is the offset that would agree with a peer.
type reading struct {
	peer   ident.PeerID
	offset time.Duration
	at     seam.Time
}

// New returns a clock that stands at zero.
func New(node *self.Node, links *transport.Links) *Clock { return &Clock{node: node, links: links} }

// Read returns the world's time.
func (c *Clock) Read(now seam.Time) time.Duration {
	if !c.started {
		return 0
	}
	return time.Duration(now) + c.offsetAt(now)
}

func (c *Clock) offsetAt(now seam.Time) time.Duration {
	most := time.Duration(slewShare * float64(max(now.Sub(c.since), 0)))
	return c.offset + min(max(c.target-c.offset, -most), most)
}

func (c *Clock) steer(now seam.Time, target time.Duration) {
	if c.offset, c.since, c.target = c.offsetAt(now), now, target; !c.started || target-c.offset > stepAbove {
		c.offset, c.started = target, true
	}
}

// Found starts the world's time, unless the node has heard of an earlier start.
func (c *Clock) Found(now seam.Time) {
	if !c.started {
		c.steer(now, -time.Duration(now))
		c.sure = true
	}
}

// Skip follows a gap in which the node has not run. Its own clock may have counted that, or not, or have leapt, so the gap counts
// as no time until a peer says otherwise.
func (c *Clock) Skip(from, now seam.Time) {
	if gap := now.Sub(from); gap > leap {
		c.offset, c.target, c.since = c.offsetAt(from)-gap, c.target-gap, now
	}
}

// Described takes a peer's hello. The time in that is some trips old, so it is never too late.
func (c *Clock) Described(now seam.Time, link *transport.Link) {
	theirs := time.Duration(min(link.WorldMillis(), uint64(oldest.Milliseconds()))) * time.Millisecond
	switch {
	case link.OpenedAt() != now || theirs == 0:
	case !c.started, !c.sure && theirs-c.Read(now) > leap:
		c.steer(now, theirs-time.Duration(now))
		c.hurried = hurriedAsks
	case (theirs-c.Read(now)).Abs() > leap && now.Sub(c.askedAt) >= hurriedEvery:
		c.ask(now, link)
	}
}

// Tick asks a peer when that is due.
func (c *Clock) Tick(now seam.Time) {
	if wokeAt := c.links.WokeAt(); wokeAt != c.wokeAt {
		c.wokeAt, c.sure, c.readings, c.hurried = wokeAt, false, nil, hurriedAsks
	}
	if since := now.Sub(c.askedAt); since < askEvery && (since < hurriedEvery || c.hurried == 0) {
		return
	}
	// A link that is out of use is left to close.
	chosen := c.links.Pick(func(link *transport.Link) bool {
		return link.Timed() && link.HeardAt() >= c.wokeAt && (link.Kept() || link.Serving() && now.Sub(link.HeardAt()) < askEvery*2/3)
	})
	if c.askedAt = now; chosen != nil {
		c.hurried = max(c.hurried-1, 0)
		c.ask(now, chosen)
	}
}

func (c *Clock) ask(now seam.Time, link *transport.Link) {
	c.asked, c.askedAt = link, now
	c.tell(now, link, true)
}

func (c *Clock) tell(now seam.Time, link *transport.Link, asks bool) {
	m := &proto.WorldTime{ClockMs: transport.Clock(now), Asks: asks}
	if c.sure {
		m.WorldUs = uint64(max(time.Duration(transport.OnClock(now))+c.target, time.Microsecond).Microseconds())
	}
	link.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_WorldTime{WorldTime: m}})
}

// Posted takes an unreliable message, and reports whether it was about the time.
func (c *Clock) Posted(now seam.Time, link *transport.Link, message *proto.Message) bool {
	m := message.GetWorldTime()
	if m == nil {
		return false
	}
	if m.GetAsks() {
		c.tell(now, link, false)
	}
	answers := !m.GetAsks() && link == c.asked
	switch {
	case m.GetWorldUs() > uint64(oldest.Microseconds()):
		c.node.Reject(link.Peer(), "world time out of range")
	case m.GetWorldUs() != 0 && link.Timed():
		offset := time.Duration(m.GetWorldUs())*time.Microsecond - time.Duration(link.LocalTime(now, m.GetClockMs()))
		c.take(now, reading{link.Peer(), offset, now}, answers)
	case answers && !c.sure && c.hurried == 0:
		c.sure = c.started // All may have slept, and one must speak first.
	}
	if answers {
		c.asked = nil
	}
	return true
}

// take keeps a reading. Only an answer moves the clock a little, or a peer could drag it along by asking often.
func (c *Clock) take(now seam.Time, r reading, answers bool) {
	c.readings = slices.DeleteFunc(c.readings, func(old reading) bool { return old.peer == r.peer || now.Sub(old.at) > readingLife })
	c.readings = append(c.readings[max(len(c.readings)-keptReadings+1, 0):], r)
	switch ahead := r.offset - c.target; {
	case !c.started, ahead > leap && c.believes(now, r), !c.sure && ahead.Abs() <= leap:
		c.steer(now, r.offset)
		c.readings, c.sure = []reading{r}, true
	case ahead > leap:
		c.hurried = max(c.hurried, 1)
	case ahead < -leap:
		c.sure = true
	case answers:
		if c.steer(now, c.mean()); ahead.Abs() > spread {
			c.hurried = max(c.hurried, 1)
		}
	}
}

// believes reports whether a much later time is more than one peer's mistake.
func (c *Clock) believes(now seam.Time, r reading) bool {
	agree := 0
	for _, other := range c.readings {
		if (other.offset - r.offset).Abs() <= leap {
			agree++
		}
	}
	return !c.sure || time.Duration(now)+r.offset <= oldest/2 && (c.Read(now) < youth || agree > 1 || len(c.readings) == 1)
}

// mean is that of the node's own offset and the readings near it.
func (c *Clock) mean() time.Duration {
	gaps := []time.Duration{0}
	for _, r := range c.readings {
		if gap := r.offset - c.target; gap.Abs() <= leap {
			gaps = append(gaps, gap)
		}
	}
	slices.Sort(gaps)
	middle := (gaps[len(gaps)/2] + gaps[(len(gaps)-1)/2]) / 2
	var sum time.Duration
	for _, gap := range gaps {
		sum += min(max(gap, middle-spread), middle+spread)
	}
	return c.target + sum/time.Duration(len(gaps))
}
