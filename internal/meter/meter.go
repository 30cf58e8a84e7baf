// Package meter holds something to a rate, on the core's clock. It imports only the seam.
//
// A Meter counts in time, and a Bucket in tokens. They differ when the rate changes: what a Meter owes then takes as long as
// before to pay, and what a Bucket owes is paid at the new rate. Package gate adds a queue.
package meter

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// A Meter counts each use as the time that it takes to pay for. Its zero value owes nothing.
type Meter struct{ PaidAt seam.Time }

// Debt is how long it takes until all has been paid for. It is negative while something is saved up.
func (m *Meter) Debt(now seam.Time) time.Duration { return m.PaidAt.Sub(now) }

// Spend counts an amount at a rate a second, against savings of at most so long.
func (m *Meter) Spend(now seam.Time, amount int, rate float64, saving time.Duration) {
	m.PaidAt = max(m.PaidAt, now.Add(-saving)).Add(time.Duration(float64(amount) / rate * float64(time.Second)))
}
