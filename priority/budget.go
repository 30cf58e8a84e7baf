// Package priority keeps account of a node's upstream. It is an engine part, not public API.
//
// Poses are what gives way when it runs short: they wait, later ones replace them, and more of them
// share each datagram. Handshakes are paced. Everything else is charged, and sent regardless.
package priority

import (
	"errors"
	"math"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

// What the wire adds to the core's bytes.
const (
	// PacketOverhead is the headers of IP, UDP and QUIC, and the seal.
	PacketOverhead = 56
	// A packet that comes is acknowledged by one of about this size, or half of one in a burst.
	acknowledgementCost = 45
	// DialCost and answerCost are the two ends' shares of a handshake.
	DialCost   = 3000
	answerCost = 2000
	// circuitCost is either end's share of a handshake through a relay.
	circuitCost = 600
)

const (
	// The rest is left for retransmissions and the DHT, which the core does not see.
	usableShare = 0.93
	// Unspent upstream is kept this long, which lets one frame's poses go together.
	savingTime = 200 * time.Millisecond
	// A debt is forgiven beyond this, so that a burst of snapshots does not silence poses for long.
	debtTime = 2 * time.Second
)

// What a node lends to others, as shares of its usable upstream.
const (
	// A player keeps room for a burst of its own. A headless peer needs none.
	mostLentByPlayer = 0.6
	// It goes on lending this much however busy it is, since others have no way round it.
	leastLent = 0.2
	// Its own use is averaged over about this long.
	useMemory = 4 * time.Second
)

// Under 150 kbit/s a node has all it can do to play.
const slowUpstream = 18_750

// A Budget is a token bucket of wire bytes.
type Budget struct {
	rate, balance float64
	slow          bool
	// The bytes charged for the node itself and for others, each fading over useMemory.
	used, forwarded float64
	shortage        shortage
	// When the last dial began, and until when refusals hold the next back.
	dialledAt, heldUntil seam.Time
	queue                queue
	at                   seam.Time
}

// NewBudget returns the budget of an upstream of so many bytes a second.
func NewBudget(upstream int) *Budget {
	return &Budget{rate: usableShare * float64(upstream), slow: upstream < slowUpstream}
}

// Rate is the bytes a second that may be sent at present.
func (b *Budget) Rate() int { return int(b.rate) }

// Slow reports whether the configured upstream is too narrow to do anything for others.
func (b *Budget) Slow() bool { return b.slow }

// Spare returns the bytes that may be sent now. It is negative while the node is in debt.
func (b *Budget) Spare(now seam.Time) int {
	b.balance = min(b.balance+b.rate*now.Sub(b.at).Seconds(), b.rate*savingTime.Seconds())
	fade := max(1-now.Sub(b.at).Seconds()/useMemory.Seconds(), 0)
	b.used, b.forwarded = b.used*fade, b.forwarded*fade
	b.at = now
	return int(b.balance)
}

// Lendable returns the bytes a second that the node's own traffic leaves for forwarding and relaying together.
func (b *Budget) Lendable(now seam.Time, playing bool) int {
	b.Spare(now)
	lendable := b.rate - b.used/useMemory.Seconds()
	if playing {
		lendable = min(lendable, mostLentByPlayer*b.rate)
	}
	return int(math.Ceil(max(lendable, leastLent*b.rate)))
}

// Relayable returns what forwarding leaves of Lendable. It is never nothing, which would end the circuits.
func (b *Budget) Relayable(now seam.Time, playing bool) int {
	return max(b.Lendable(now, playing)-int(b.forwarded/useMemory.Seconds()), int(math.Ceil(leastLent*b.rate)))
}

// Sent charges an output.
func (b *Budget) Sent(now seam.Time, out seam.Output) {
	switch out := out.(type) {
	case seam.Send:
		size := len(out.Data) + PacketOverhead*(1+len(out.Data)/seam.MaxDatagram)
		if b.charge(now, size); out.Class == seam.Forwarding {
			b.used, b.forwarded = b.used-float64(size), b.forwarded+float64(size)
		}
	case seam.Circuit:
		b.charge(now, circuitCost)
	}
}

// Caused charges what the driver sent by itself because of an input.
func (b *Budget) Caused(now seam.Time, in seam.Input) {
	switch in := in.(type) {
	case seam.Received:
		b.charge(now, acknowledgementCost)
	case seam.DialFailed:
		if errors.Is(in.Err, failure.ErrBusy) {
			b.refused(now)
		}
	case seam.Connected:
		if !in.Dialed && in.Via != 0 {
			b.charge(now, circuitCost)
		} else if !in.Dialed {
			b.charge(now, answerCost)
		}
	}
}

func (b *Budget) charge(now seam.Time, bytes int) {
	b.Spare(now)
	b.used += float64(bytes)
	b.balance = max(b.balance-float64(bytes), -b.rate*debtTime.Seconds())
}
