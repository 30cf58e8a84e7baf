package measure

import (
	"math"
	"time"

	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/seam"
)

// longWindow is the longer of the two times over which a node is held to its upstream.
const longWindow = 5 * time.Second

// seedPeer founds the world.
const seedPeer = 0

// A Connection is what a peer has been given.
type Connection struct {
	Upstream int // Bytes a second.
	Slow     bool
	// Player is false for the seed and the volunteers.
	Player bool
}

// A Reading is a node's counts since it started.
type Reading struct {
	At       time.Duration
	Traffic  seam.Traffic
	Counters inspect.Counters
	// Links is how many are open.
	Links int
}

// A Meter turns readings into rates and peaks. What a node did between two readings belongs to a
// span if the earlier of them lies in it, short of its end.
type Meter struct {
	accounts                   []account
	whole, tail, shortTail     totals
	seed, players              totals
	seconds                    []sentSecond
	response                   mean
	upPeak                     float64
	budgetPeak, longBudgetPeak float64
	linksPeak, slowLinksPeak   int
	queriesPeak                int
	answersPeak                int
	rejected, merges, splits   uint64
}

type account struct {
	Connection
	last         Reading
	left         bool
	tailInterest uint64
	// Its entity's, at the last tick.
	tier inspect.Tier
	// What it has sent within the span, and how long it has been there.
	sent         uint64
	stayed       time.Duration
	second, long window
}

type totals struct {
	span           Span
	peerTime       time.Duration
	sent, received uint64
	sentByClass    [seam.Classes]uint64
	inserts        uint64
	tierTicks      [inspect.Tiers]uint64
}

// NewMeter measures over span.
func NewMeter(peers int, span Span) *Meter {
	return &Meter{
		accounts: make([]account, peers),
		whole:    totals{span: span}, tail: totals{span: span.last(tailLength)}, shortTail: totals{span: span.last(shortTailLength)},
	}
}

// Join starts a peer's counts at zero.
func (m *Meter) Join(peer int, now time.Duration, connection Connection) {
	m.accounts[peer].last.At, m.accounts[peer].Connection = now, connection
}

// PeerTime adds up how long each peer has been there within the span.
func (m *Meter) PeerTime() time.Duration { return m.whole.peerTime }

// Leave stops a peer's time at its last reading. The bytes of its goodbye still count.
func (m *Meter) Leave(peer int) { m.accounts[peer].left = true }

// Read takes a peer's next reading. Peaks are as fine as readings are frequent.
func (m *Meter) Read(peer int, next Reading) {
	a := &m.accounts[peer]
	for tier, ticks := range next.Counters.TierTicks {
		if ticks > a.last.Counters.TierTicks[tier] {
			a.tier = inspect.Tier(tier)
		}
	}
	if m.whole.add(a, &next) {
		second := secondOf(&m.seconds, m.whole.span, a.last.At)
		second.count(a, &next)
		if peer == seedPeer {
			m.seed.count(a, &next)
			second.seed.count(a, &next)
		}
		if a.Player {
			m.players.count(a, &next)
			second.players.count(a, &next)
		}
		second.interest[a.tier] += next.Traffic.SentByClass[seam.Interest] - a.last.Traffic.SentByClass[seam.Interest]
		if !a.left {
			second.links.add(float64(next.Links))
			a.sent, a.stayed = a.sent+next.Traffic.Sent-a.last.Traffic.Sent, a.stayed+next.At-a.last.At
		}
		response := mean{(next.Counters.ResponseTime - a.last.Counters.ResponseTime).Seconds(), float64(next.Counters.Responses - a.last.Counters.Responses)}
		m.response.merge(response)
		second.response.merge(response)
		m.rejected += next.Counters.Rejected - a.last.Counters.Rejected
		m.notePeaks(a, &next)
		m.merges += next.Counters.Merges - a.last.Counters.Merges
		m.splits += next.Counters.Splits - a.last.Counters.Splits
	}
	if m.tail.add(a, &next) {
		a.tailInterest += next.Traffic.SentByClass[seam.Interest] - a.last.Traffic.SentByClass[seam.Interest]
	}
	m.shortTail.add(a, &next)
	a.last = next
}

func (m *Meter) notePeaks(a *account, next *Reading) {
	rate := a.second.slide(time.Second, &a.last, next)
	m.upPeak = max(m.upPeak, rate)
	m.budgetPeak = max(m.budgetPeak, rate/float64(a.Upstream))
	m.longBudgetPeak = max(m.longBudgetPeak, a.long.slide(longWindow, &a.last, next)/float64(a.Upstream))
	m.linksPeak = max(m.linksPeak, next.Links)
	if a.Slow {
		m.slowLinksPeak = max(m.slowLinksPeak, next.Links)
	}
	m.queriesPeak = max(m.queriesPeak, next.Counters.CellQueriesPeak)
	m.answersPeak = max(m.answersPeak, next.Counters.CrowdAnswersPeak)
}

// busiest leaves out those who were there too briefly for a mean, since joining is a burst.
func (m *Meter) busiest(onlyPlayers bool) float64 {
	most := math.NaN()
	for i := range m.accounts {
		if a := &m.accounts[i]; (a.Player || !onlyPlayers) && a.stayed >= longWindow && !(float64(a.sent)/a.stayed.Seconds() <= most) {
			most = float64(a.sent) / a.stayed.Seconds()
		}
	}
	return most
}

func (m *Meter) busiestInterest() (bytes uint64) {
	for i := range m.accounts {
		bytes = max(bytes, m.accounts[i].tailInterest)
	}
	return bytes
}

func (t *totals) add(a *account, next *Reading) (inSpan bool) {
	if a.last.At < t.span.From || a.last.At >= t.span.Until {
		return false
	}
	t.count(a, next)
	return true
}

func (t *totals) count(a *account, next *Reading) {
	t.received += next.Traffic.Received - a.last.Traffic.Received
	if !a.left {
		t.peerTime += next.At - a.last.At
	}
	t.sent += next.Traffic.Sent - a.last.Traffic.Sent
	for class := range t.sentByClass {
		t.sentByClass[class] += next.Traffic.SentByClass[class] - a.last.Traffic.SentByClass[class]
	}
	for tier := range t.tierTicks {
		t.tierTicks[tier] += next.Counters.TierTicks[tier] - a.last.Counters.TierTicks[tier]
	}
	t.inserts += next.Counters.CellInserts - a.last.Counters.CellInserts
}

func (t *totals) shareOf(tier inspect.Tier) float64 {
	var all uint64
	for _, ticks := range t.tierTicks {
		all += ticks
	}
	return ratio(float64(t.tierTicks[tier]), float64(all))
}

func (t *totals) perPeer(amount uint64) float64 { return ratio(float64(amount), t.peerTime.Seconds()) }

func (t *totals) perSecond(amount uint64) float64 { return ratio(float64(amount), t.span.seconds()) }
