package replication

import (
	"math"
	"time"

	"github.com/throng/throng/internal/seam"
)

const (
	// An entity is taken to go up to this many times as fast as it does, so that each step up in speed does not have
	// everything looked at again.
	paceFactor = 1.25
	// The node's own pace is lowered no more often than this.
	paceTime = 2 * time.Second
	// A neighbour is looked at this often in any case, or more often while a timer or a bundle may concern it.
	// Only what takes something away waits for that.
	idleReviewEvery   = time.Second
	activeReviewEvery = 400 * time.Millisecond
)

// deadlines says when each of many things is next due. Most pairs of entities are far from any threshold, and a tick
// that looked at them all would spend its time waiting for memory.
type deadlines struct {
	due []seam.Time
	// None is due before this.
	earliest seam.Time
}

func (a *deadlines) add() int {
	a.due, a.earliest = append(a.due, 0), 0
	return len(a.due) - 1
}

// remove gives a place to the last entry.
func (a *deadlines) remove(i int) {
	last := len(a.due) - 1
	a.due[i] = a.due[last]
	a.due = a.due[:last]
}

func (a *deadlines) set(i int, at seam.Time) { a.due[i], a.earliest = at, min(a.earliest, at) }

func (a *deadlines) wakeAll() {
	clear(a.due)
	a.earliest = 0
}

// run visits those that are due. A visit must set or remove its entry.
func (a *deadlines) run(now seam.Time, visit func(int)) {
	if now < a.earliest {
		return
	}
	a.earliest = seam.Never
	for i := 0; i < len(a.due); i++ {
		if size := len(a.due); a.due[i] <= now {
			if visit(i); len(a.due) < size {
				i--
				continue
			}
		}
		a.earliest = min(a.earliest, a.due[i])
	}
}

// timeToClose is how long a gap takes to close at some speed, up to a limit.
func timeToClose(gap, speed float64, longest time.Duration) time.Duration {
	if gap >= speed*longest.Seconds() && gap > 0 {
		return longest
	}
	return time.Duration(max(gap, 0) / max(speed, math.SmallestNonzeroFloat32) * float64(time.Second))
}

// locateOriginals brings the node's entities to the present. If any has gone faster than the deadlines allow for,
// everything is due.
func (r *Replicator) locateOriginals(now seam.Time) {
	fastest, elapsed := 0.0, now.Sub(r.locatedAt).Seconds()
	jumped := false
	for _, o := range r.originals {
		o.history.Lapse(now)
		o.reckon(now)
		o.locate(now)
		jumped = jumped || !o.presence.Position.Near(o.tickedIn, r.pace*elapsed+o.reckoning.anchor.Tolerance)
		fastest, o.tickedIn = max(fastest, o.speed), o.presence.Position
	}
	r.locatedAt = now
	if fastest > r.pace || 2*fastest < r.pace && now.Sub(r.pacedAt) >= paceTime {
		r.pace, r.pacedAt, jumped = paceFactor*fastest, now, true
	}
	if jumped {
		r.wakeAll()
	}
}

func (r *Replicator) wakeAll() {
	r.schedule.wakeAll()
	r.forwarded.wakeAll()
}

// A schedule is the node's neighbours, with their deadlines.
type schedule struct {
	deadlines
	neighbours []*neighbour
}

func (l *schedule) add(n *neighbour) {
	n.place, l.neighbours = l.deadlines.add(), append(l.neighbours, n)
}

func (l *schedule) remove(n *neighbour) {
	last := len(l.neighbours) - 1
	l.deadlines.remove(n.place)
	l.neighbours[n.place], l.neighbours[last].place = l.neighbours[last], n.place
	l.neighbours[last] = nil
	l.neighbours = l.neighbours[:last]
}

// wake has a neighbour reviewed at the next tick, unless it has been forgotten.
func (l *schedule) wake(n *neighbour) {
	if n.place < len(l.neighbours) && l.neighbours[n.place] == n {
		l.set(n.place, 0)
	}
}
