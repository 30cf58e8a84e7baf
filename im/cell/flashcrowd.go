package cell

import (
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A cell is taken to be overloaded until a report says otherwise, since the next may be long in coming, and for this long at least.
const overloadedTime = 6 * time.Second

// A flashCrowd is what a place knows of a cell that has more subscribers than its server can take.
type flashCrowd struct {
	// Whether the last report showed it, and until when it lasts in any case.
	reported bool
	until    seam.Time
	// How seldom a gossiper should query the cell.
	pace time.Duration
}

func (r *flashCrowd) note(now seam.Time, pace time.Duration) {
	if r.reported = pace > 0; r.reported {
		r.until, r.pace = now.Add(overloadedTime), min(pace, interest.LongestPace)
	}
}

func (r *flashCrowd) lasts(now seam.Time) bool { return r.reported || now < r.until }

// Overloaded reports whether any of a subscription's cells has more subscribers than its server can take.
func (t *Tier) Overloaded(now seam.Time, number uint64) bool {
	s := t.subscriptions.Get(number)
	return s != nil && slices.ContainsFunc(s.places, func(p *place) bool { return p.lasts(now) })
}

// Paces yields the keys of those cells, and how seldom each should be queried.
func (t *Tier) Paces(now seam.Time, number uint64) iter.Seq2[ident.Key, time.Duration] {
	return func(yield func(ident.Key, time.Duration) bool) {
		if s := t.subscriptions.Get(number); s != nil {
			for _, p := range s.places {
				if p.lasts(now) && !yield(p.key, p.pace) {
					return
				}
			}
		}
	}
}
