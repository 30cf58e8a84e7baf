package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

const (
	// A neighbour that could not be reached is called again for as long as it stays introduced, with a
	// pause that grows to this.
	redialStep         = 500 * time.Millisecond
	longestRedialPause = 3 * time.Second
	// A newcomer's stubs have come by now, or its link has failed.
	stubsWithin = transport.CallTimeout + 10*time.Second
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

// call gives links to those in line. Dials take their turns in that order, so the nearest go first.
func (r *Replicator) call() {
	slices.SortStableFunc(r.toCall, func(a, b *neighbour) int { return cmp.Compare(a.distance, b.distance) })
	for _, n := range r.toCall {
		if n.link == nil && n.wanted() {
			n.link = r.links.To(n.contact)
			r.unsettle(n)
		}
		n.inLine, n.afforded = false, false
	}
	r.toCall = empty(r.toCall)
}

func (n *neighbour) wanted() bool {
	return (len(n.introduced) > 0 && !n.excused || len(n.sought.by) > 0) && !n.left
}

func (n *neighbour) backOff(now seam.Time) {
	n.redialAt = now.Add(min(time.Duration(n.failures)*redialStep, longestRedialPause))
	n.failures++
}

// awaits reports whether a newcomer that has yet to send its stubs probably sees an original, and from how far. Going by
// its introduction saves its first view a round trip. What has been sent so is not taken back when the introduction lapses, or
// because the stubs are late.
func (n *neighbour) awaits(now seam.Time, o *Original, has, needs level) (distance float64, ok bool) {
	age := now.Sub(n.metAt)
	starts := needs == stub && age < interest.ArrivalTime && n.introduced[o.subscription] > 0 && n.newcomer
	if len(n.replicas) > 0 || !starts && (has != full || age >= stubsWithin) {
		return 0, false
	}
	distance = o.presence.Position.Distance(n.bounds.Centre)
	return distance, n.bounds.View > 0 && !o.presence.Hidden && distance <= n.bounds.View+o.presence.Radius
}
