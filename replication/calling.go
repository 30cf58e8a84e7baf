package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/priority"
)

// A newcomer to a crowd is introduced to dozens at once, and their handshakes together would fill its
// upstream for a second or more. So neighbours are called a few at a time, the nearest first.
const (
	// This many calls may be under way whatever the budget says, and this many at most.
	fewestCalls = 2
	mostCalls   = 16
	// A call that has taken this long is probably to the dead, and no longer counts.
	callTime = time.Second

	// A neighbour that could not be reached is called again for as long as it stays introduced, with a
	// pause that grows to this.
	redialStep         = 500 * time.Millisecond
	longestRedialPause = 3 * time.Second
)

// connect gives an introduced neighbour its link, or puts it in line for one.
func (r *Replicator) connect(now seam.Time, n *neighbour) {
	if n.link != nil || !n.wanted() {
		return
	}
	if link := r.links.Find(n.contact.Peer); link != nil && link.Open() {
		n.link = link
	} else if !n.inLine && now >= n.redialAt {
		n.inLine, r.toCall = true, append(r.toCall, n)
	}
}

// call starts as many of the waiting calls as there is room for.
func (r *Replicator) call(now seam.Time) {
	r.calling = slices.DeleteFunc(r.calling, func(n *neighbour) bool {
		return n.link == nil || n.link.Open() || now.Sub(n.calledAt) >= callTime
	})
	if len(r.toCall) == 0 {
		return
	}
	slices.SortStableFunc(r.toCall, func(a, b *neighbour) int { return cmp.Compare(a.distance, b.distance) })
	spare := r.budget.Spare(now)
	r.toCall = slices.DeleteFunc(r.toCall, func(n *neighbour) bool {
		if n.link == nil && n.wanted() {
			if len(r.calling) >= mostCalls || len(r.calling) >= fewestCalls && spare <= 0 {
				return false
			}
			spare -= priority.DialCost
			n.link, n.calledAt, r.calling = r.links.To(n.contact), now, append(r.calling, n)
			r.unsettle(n)
		}
		n.inLine, n.afforded = false, false
		return true
	})
}

func (n *neighbour) wanted() bool {
	return (len(n.introduced) > 0 && !n.excused || len(n.sought.by) > 0) && !n.left
}

func (n *neighbour) backOff(now seam.Time) {
	n.redialAt = now.Add(min(time.Duration(n.failures)*redialStep, longestRedialPause))
	n.failures++
}
