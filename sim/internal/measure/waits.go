package measure

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/bitset"
)

// firstViewPercent of a view must be listed for it to be full.
const firstViewPercent = 99

// Finding new pairs costs as the square of a crowd, at every check. So delays are timed at no more than this many observers.
const mostTimed = 256

// waiting holds the measures of how long a node takes to list an entity.
type waiting struct {
	firstViews, slowFirstViews, firstViewsAfterCrash, delays histogram

	meanDelay mean

	listed     []bitset.Set // By peer, as the nodes' events tell.
	openViews  []openView
	openDelays []openDelay

	// checks counts the checks within the span. wasVisible holds the pairs that counted at the last.
	checks     int
	wasVisible [][]int32
	marked     []bool // By entity; all false between uses.
}

type pair struct{ observer, entity int }

type openView struct {
	peer    int
	since   time.Duration
	visible []int // At its spawn.
}

type openDelay struct {
	pair
	since time.Duration
}

func newWaiting(peers int) waiting {
	return waiting{listed: make([]bitset.Set, peers), wasVisible: make([][]int32, peers), marked: make([]bool, peers)}
}

// Appeared notes that a peer's node lists an entity.
func (j *Judge) Appeared(peer, entity int) {
	if entity != Unknown {
		j.listed[peer].Add(entity)
		j.dropped[peer].Remove(entity)
	}
}

// Vanished notes that it no longer does.
func (j *Judge) Vanished(peer, entity int) { j.listed[peer].Remove(entity) }

func (w *waiting) lists(p pair) bool { return w.listed[p.observer].Has(p.entity) }

// Waiting reports whether checks after the span could still end a wait that began within it.
func (j *Judge) Waiting() bool {
	return len(j.openViews)+len(j.openDelays)+len(j.unready)+j.awaited > 0
}

// Check begins and ends waits. It is called at every step, once all nodes have been polled.
func (j *Judge) Check(now time.Duration) {
	if now < j.span.From {
		return
	}
	j.truth.place(now)
	j.openViews = slices.DeleteFunc(j.openViews, j.endView)
	j.openDelays = slices.DeleteFunc(j.openDelays, j.endDelay)
	j.checkDeliveries()
	j.forgetUnreadyGone()
	if j.span.Contains(now) {
		for peer := 0; peer < len(j.wasVisible); peer += 1 + len(j.wasVisible)/mostTimed {
			j.beginDelays(peer)
		}
		j.checks++
	}
}

func (j *Judge) awaitFirstView(peer int, now time.Duration) {
	j.truth.place(now)
	view := openView{peer: peer, since: now}
	for members := range j.truth.grid.around(j.truth.bodies[peer].position) {
		for _, m := range members {
			if entity := int(m.entity); j.truth.sees(peer, entity) && !j.truth.acrossCut(peer, entity) {
				view.visible = append(view.visible, entity)
			}
		}
	}
	if len(view.visible) > 0 {
		if j.openViews = append(j.openViews, view); !j.NoReadiness {
			j.unready[peer] = view
		}
	}
}

func (j *Judge) endView(view openView) bool {
	waited := j.truth.now - view.since
	if !j.truth.bodies[view.peer].present {
		// An entity that went before its view was even due says nothing about how long that takes.
		if waited > j.truth.bodies[view.peer].Grace {
			j.recordView(view, math.Inf(1))
		}
		return true
	}
	if !j.isFull(view) {
		return false
	}
	j.recordView(view, waited.Seconds())
	return true
}

func (j *Judge) isFull(view openView) bool {
	// Due falls towards its true value, so the search can end as soon as too many are missing.
	due, missing := len(view.visible), 0
	for _, entity := range view.visible {
		if !j.truth.sees(view.peer, entity) || j.truth.acrossCut(view.peer, entity) {
			due--
		} else if !j.lists(pair{view.peer, entity}) {
			missing++
		}
		if 100*(due-missing) < firstViewPercent*due {
			return false
		}
	}
	return true
}

func (j *Judge) recordView(view openView, seconds float64) {
	if j.truth.bodies[view.peer].Slow {
		j.slowFirstViews.add(seconds)
		return
	}
	j.firstViews.add(seconds)
	if j.afterCrash != nil && j.afterCrash.Contains(view.since) {
		j.firstViewsAfterCrash.add(seconds)
	}
}

// beginDelays looks for the pairs that count now and did not at the last check. Those of the first
// check became visible before the span.
func (j *Judge) beginDelays(peer int) {
	before := j.wasVisible[peer]
	j.buffer = j.truth.counted(peer, j.buffer)
	if slices.Equal(before, j.buffer) {
		return
	}
	for _, entity := range before {
		j.marked[entity] = true
	}
	for _, entity := range j.buffer {
		switch p := (pair{peer, int(entity)}); {
		case j.marked[entity] || j.checks == 0:
		case j.lists(p):
			j.recordDelay(openDelay{p, j.truth.now}, true)
		default:
			j.openDelays = append(j.openDelays, openDelay{p, j.truth.now})
		}
	}
	for _, entity := range before {
		j.marked[entity] = false
	}
	j.wasVisible[peer] = append(before[:0], j.buffer...)
}

func (j *Judge) endDelay(delay openDelay) bool {
	switch {
	case j.truth.acrossCut(delay.observer, delay.entity):
	case j.lists(delay.pair):
		j.recordDelay(delay, true)
	case !j.truth.sees(delay.observer, delay.entity):
		j.recordDelay(delay, false)
	default:
		return false
	}
	return true
}

// recordDelay takes a wait that has ended. One that was in vain is endless to the quantiles, and lasts until now to the mean.
func (j *Judge) recordDelay(delay openDelay, listed bool) {
	seconds := (j.truth.now - delay.since).Seconds()
	j.meanDelay.add(seconds)
	if secondOf(&j.seconds, j.span, delay.since).delay.add(seconds); !listed {
		seconds = math.Inf(1)
	}
	j.delays.add(seconds)
}

func (j *Judge) abandonWaits() {
	for _, view := range j.openViews {
		j.recordView(view, math.Inf(1))
	}
	for _, delay := range j.openDelays {
		j.recordDelay(delay, false)
	}
	j.openViews, j.openDelays = nil, nil
	j.abandonUnready()
	j.giveUp(func(*delivery, int) (over, lost bool) { return true, true })
}
