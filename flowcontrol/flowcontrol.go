// Package flowcontrol shares a node's downstream out among those who send to it. It is an engine part, not public API. It may
// import transport and the layers below that.
//
// Every sender may have what it wants, up to one level, which is set so that the downstream is nearly full. Only
// those who come near that level are told of it, and while the downstream has room nobody is.
package flowcontrol

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

const (
	reviewEvery = 500 * time.Millisecond
	// Senders are watched once the downstream is this full, and held to the second share of it.
	watchedShare = 0.6
	targetShare  = 0.9
	// Links get this much of it, whatever handshakes, acknowledgements and relaying take.
	leastShare = 0.25
	// A sender that uses this much of its allowance may want more, and lose the rest on the way.
	boundShare = 0.7
	// One that has no allowance is given it on reaching this share of the level.
	warnedShare = 0.5
	// It is told again when the level has moved by this share, and in time before the last word lapses.
	levelSlack = 0.08
	renewAfter = transport.AllowanceTime / 2
)

// A Receiver is a node's downstream.
type Receiver struct {
	links      *transport.Links
	downstream float64
	// The driver's count at the last review.
	received   uint64
	reviewedAt seam.Time
	// Nil while the downstream is far from full. It holds only links that are open.
	senders map[*transport.Link]*sender
	// Until when the last allowance holds.
	bindingUntil seam.Time
}

type sender struct {
	link  *transport.Link
	heard uint64
	rate  float64
	// What it was last told, and the least that it had to keep to since the review before. Zero: anything.
	allowed, bound float64
	toldAt         seam.Time
}

// New returns the receiver of a downstream of so many wire bytes a second.
func New(links *transport.Links, downstream int) *Receiver {
	return &Receiver{links: links, downstream: float64(downstream)}
}

// Resize replaces the downstream.
func (r *Receiver) Resize(downstream int) { r.downstream = float64(downstream) }

// Received takes the driver's count of all the bytes that have come.
func (r *Receiver) Received(now seam.Time, total uint64) {
	elapsed := now.Sub(r.reviewedAt)
	if elapsed < reviewEvery {
		return
	}
	rate := float64(total-r.received) / elapsed.Seconds()
	r.received, r.reviewedAt = total, now
	if rate < watchedShare*r.downstream && now >= r.bindingUntil {
		r.senders = nil
		return
	}
	if watched, senders := r.senders != nil, r.measure(now, elapsed); watched {
		r.share(now, senders, rate)
	}
}

// measure returns the senders in the order of their links. One that is new counts from now on.
func (r *Receiver) measure(now seam.Time, elapsed time.Duration) (senders []*sender) {
	known := r.senders
	r.senders = make(map[*transport.Link]*sender, len(known))
	for _, link := range r.links.All() {
		if !link.Open() {
			continue
		}
		s := known[link]
		if s == nil {
			s = &sender{link: link, heard: link.BytesHeard()}
		}
		if now.Sub(s.toldAt) >= transport.AllowanceTime {
			s.allowed, s.bound = 0, 0
		}
		s.rate, s.heard = float64(link.BytesHeard()-s.heard)/elapsed.Seconds(), link.BytesHeard()
		r.senders[link], senders = s, append(senders, s)
	}
	return senders
}

func (r *Receiver) share(now seam.Time, senders []*sender, total float64) {
	demands, unexplained := make([]float64, len(senders)), total
	for i, s := range senders {
		if demands[i], unexplained = s.rate, unexplained-s.rate; s.bound > 0 && s.rate >= boundShare*s.bound {
			demands[i] = math.Inf(1)
		}
		s.bound = s.allowed
	}
	level := fairLevel(demands, max(targetShare*r.downstream-max(unexplained, 0), leastShare*r.downstream))
	if math.IsInf(level, 1) {
		return
	}
	level = max(level, transport.LeastAllowance)
	for _, s := range senders {
		news := math.Abs(level-s.allowed) > levelSlack*level || now.Sub(s.toldAt) >= renewAfter
		if concerned := s.rate >= warnedShare*level || s.allowed > 0 && s.rate >= warnedShare*s.allowed; news && concerned {
			s.tell(now, level)
			r.bindingUntil = now.Add(transport.AllowanceTime)
		}
	}
}

func (s *sender) tell(now seam.Time, level float64) {
	if s.link.Allow(int(level)); s.bound == 0 || level < s.bound {
		s.bound = level
	}
	s.allowed, s.toldAt = level, now
}
