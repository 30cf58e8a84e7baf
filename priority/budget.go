// Package priority decides what a node sends next, within its upstream. It is an engine part, not public API. It may import
// transport and the layers below that.
//
// A Budget counts wire bytes, and says how many of each kind may go now. A Scheduler gives the links their turns.
// Poses are never queued: they wait with their owner, where later ones replace them.
package priority

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

const (
	// The budget is this share of the gate's rate, so that the gate's queue drains.
	usableShare = 0.96
	// What can wait begins only while the node is less than this far ahead of the rate.
	spareLead = 100 * time.Millisecond
	// Beyond this the shares have left too little for upkeep, and are halved.
	strainedLead = 250 * time.Millisecond
	// No gate holds more, so what is charged beyond this was dropped or overestimated.
	longestLead = 700 * time.Millisecond
	// A kind is overdue once its line has not emptied for this long.
	overdueAfter = 300 * time.Millisecond
	// An unused share is kept this long.
	shareSaving = 150 * time.Millisecond
	// A charge that the driver has not confirmed may still come true for about this long.
	estimateMemory = time.Second
	// What is held back is tried again this often, which is well within every kind's lead.
	retryEvery = 20 * time.Millisecond
)

// A kind goes while the node is less than its lead ahead of the rate. A more pressing one thus finds room however
// much waits of the others. Beyond that each has a share of the rate, so that none starves. Poses would take all the
// rest, though they are only replaced where messages pile up. So a kind that is overdue has a larger share.
var kinds = [transport.Upkeep]struct {
	lead                time.Duration
	share, overdueShare float64
}{
	transport.Poses:      {150 * time.Millisecond, 0.2, 0.2},
	transport.Messages:   {80 * time.Millisecond, 0.45, 0.75},
	transport.Service:    {60 * time.Millisecond, 0.15, 0.4},
	transport.Relaying:   {55 * time.Millisecond, 0.1, 0.1},
	transport.Forwarding: {45 * time.Millisecond, 0.2, 0.5},
}

// A Budget is the account of a node's upstream, in wire bytes.
type Budget struct {
	// Bytes a second, and how many have been sent ahead of that.
	rate, ahead float64
	// What each kind has left of its share.
	shares [transport.Upkeep]float64
	at     seam.Time
	// Since when each kind's line has been waiting for room. Zero: it is not.
	heldAt [transport.Upkeep]seam.Time
	// What has been charged and the driver has not confirmed.
	estimated float64
	// When what was held back is tried again. Poses wait for that, so that they are ranked seldom and go together.
	retryAt   seam.Time
	posesHeld bool

	connection connection
	spent      seam.Spent
	spentAt    seam.Time
	shortage   shortage
	use        use
}

// NewBudget returns the budget of a node that may send at most so many bytes a second, or has NoCeiling.
func NewBudget(ceiling int) *Budget {
	b := &Budget{connection: newConnection(ceiling), retryAt: seam.Never}
	b.rate = b.connection.Rate()
	return b
}

// Spare returns the bytes that may go now to what could wait. It is negative while the node is in debt.
func (b *Budget) Spare(now seam.Time) int {
	b.advance(now)
	return int(b.bytesIn(spareLead) - b.ahead)
}

// Left returns the bytes that may go now without holding up any kind.
func (b *Budget) Left(now seam.Time) int {
	b.advance(now)
	return int(b.bytesIn(kinds[transport.Forwarding].lead) - b.ahead)
}

// Room returns the bytes of a kind that may be sent now. While there is any, it may be overdrawn by a packet.
func (b *Budget) Room(now seam.Time, kind transport.Kind) int {
	if kind == transport.Poses && b.posesHeld {
		return 0
	}
	b.advance(now)
	return int(math.Ceil(max(b.bytesIn(kinds[kind].lead)-b.ahead, b.shares[kind])))
}

// Retry has the engine flush again soon.
func (b *Budget) Retry(now seam.Time) { b.retryAt = min(b.retryAt, now.Add(retryEvery)) }

// Sent charges what a link has sent.
func (b *Budget) Sent(now seam.Time, kind transport.Kind, class seam.Class, bytes int) {
	b.advance(now)
	switch {
	case kind == transport.Upkeep:
	case b.ahead < b.bytesIn(kinds[kind].lead):
		// It took what nothing else wanted, and owes nothing for that later.
		b.shares[kind] = max(b.shares[kind]-float64(bytes), min(b.shares[kind], 0))
	default:
		b.shares[kind] = max(b.shares[kind]-float64(bytes), -b.bytesIn(longestLead)*kinds[kind].share-seam.LargestPacket)
	}
	if b.charge(now, bytes); class == seam.Forwarding && kind != transport.Relaying {
		b.use.forwarded += float64(bytes)
	}
}

// Spent takes the driver's count, and charges what the core has not sent itself.
func (b *Budget) Spent(now seam.Time, in seam.Spent) {
	last, elapsed := b.spent, now.Sub(b.spentAt)
	offered := float64(in.Total-last.Total) + float64(in.Waiting-last.Waiting)
	if b.estimated -= offered; b.estimated < 0 {
		b.charge(now, int(-b.estimated))
	}
	b.estimated *= fade(elapsed, estimateMemory)
	b.use.note(float64(in.Total-last.Total)-float64(in.Lent-last.Lent), elapsed)
	b.connection.Gated(now, in.LongestWait)
	b.spent, b.spentAt = in, now
}

func (b *Budget) advance(now seam.Time) {
	if now == b.at {
		return
	}
	earned, saving := b.bytesIn(now.Sub(b.at)), b.bytesIn(shareSaving)
	shared := earned
	if b.ahead-earned > b.bytesIn(strainedLead) {
		shared /= 2
	}
	for kind := range b.shares {
		share := kinds[kind].share
		if since := b.heldAt[kind]; since != 0 && now.Sub(since) >= overdueAfter {
			share = kinds[kind].overdueShare
		}
		b.shares[kind] = min(b.shares[kind]+shared*share, saving*share)
	}
	b.ahead, b.at = max(b.ahead-earned, 0), now
}

func (b *Budget) charge(now seam.Time, bytes int) {
	b.advance(now)
	b.connection.Sent(now, bytes)
	b.estimated += float64(bytes)
	b.ahead = min(b.ahead+float64(bytes), b.bytesIn(longestLead)+seam.LargestPacket)
}

func (b *Budget) bytesIn(d time.Duration) float64 { return b.rate * float64(d) / float64(time.Second) }

// fade is what is left after some time of a figure that is remembered for about so long.
func fade(elapsed, memory time.Duration) float64 { return max(1-float64(elapsed)/float64(memory), 0) }
