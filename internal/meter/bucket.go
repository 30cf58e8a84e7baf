package meter

import "github.com/throng/throng/internal/seam"

// A Bucket is a token bucket. Its user subtracts from Tokens, which may go below zero.
type Bucket struct {
	Tokens   float64
	filledAt seam.Time
}

// Fill adds what has come since the last call at a rate a second, up to a most, and returns Tokens. With a most of zero it
// is a leaky bucket, which counts only debt.
func (b *Bucket) Fill(now seam.Time, rate, most float64) float64 {
	b.Tokens, b.filledAt = min(b.Tokens+rate*now.Sub(b.filledAt).Seconds(), most), now
	return b.Tokens
}

// Take counts one use and reports true, unless that would make a debt of more than burst. So a whole burst is free at first.
func (b *Bucket) Take(now seam.Time, rate, burst float64) bool {
	if 1-b.Fill(now, rate, 0) > burst {
		return false
	}
	b.Tokens--
	return true
}

// Refund undoes a Take.
func (b *Bucket) Refund() { b.Tokens = min(b.Tokens+1, 0) }
