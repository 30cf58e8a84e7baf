package transport

import (
	"math"
	"time"

	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// AllowanceTime is how long an allowance holds unless it is renewed.
	AllowanceTime = 10 * time.Second
	// LeastAllowance is in bytes a second, and carries a few poses.
	LeastAllowance = 500
	// What is unspent is kept this long.
	allowanceSaving = 100 * time.Millisecond
	// Whichever of poses and messages has had less may overdraw by this much, so that neither shuts the other out.
	allowanceOverdraft = 2 * MaxPayload
)

// An allowance is the token bucket that a peer has asked this node to keep to.
type allowance struct {
	// Zero: there is none.
	rate    float64
	balance meter.Bucket
	until   seam.Time
	// How many more bytes poses have lately had than messages.
	posesAhead int
}

func (a *allowance) set(now seam.Time, told *proto.Allowance) {
	a.fill(now)
	a.rate, a.until = float64(max(told.GetBytesPerSecond(), LeastAllowance)), now.Add(AllowanceTime)
}

func (a *allowance) fill(now seam.Time) {
	if now >= a.until {
		*a = allowance{}
	}
	a.balance.Fill(now, a.rate, a.rate*allowanceSaving.Seconds())
}

func (a *allowance) spend(kind Kind, bytes int) {
	if a.rate == 0 || kind == Upkeep {
		return
	}
	if a.balance.Tokens -= float64(bytes); kind == Poses {
		a.posesAhead = min(a.posesAhead+bytes, allowanceOverdraft)
	} else {
		a.posesAhead = max(a.posesAhead-bytes, -allowanceOverdraft)
	}
}

// Allowed returns the bytes of a kind that the peer will take now.
func (l *Link) Allowed(now seam.Time, kind Kind) int {
	a := &l.allowance
	if a.rate != 0 {
		a.fill(now)
	}
	switch {
	case a.rate == 0:
		return math.MaxInt
	case kind == Poses && a.posesAhead < 0, kind != Poses && a.posesAhead > 0:
		return int(a.balance.Tokens) + allowanceOverdraft
	}
	return int(a.balance.Tokens)
}

// Allow asks the peer to send no more than so many wire bytes a second, for AllowanceTime.
func (l *Link) Allow(rate int) {
	allowance := &proto.Allowance{BytesPerSecond: uint32(min(int64(rate), math.MaxUint32))}
	l.Send(seam.Links, &proto.Message{Body: &proto.Message_Allowance{Allowance: allowance}})
}

// BytesHeard counts the wire bytes that have come on the link, as the peer charges them to its allowance.
func (l *Link) BytesHeard() uint64 { return l.bytesHeard }
