package virtual

import (
	"container/heap"
	"fmt"
	"time"

	"github.com/throng/throng/sim/internal/cores"
)

// Time advances by windows. No packet arrives in the window in which it was sent, so within one the hosts cannot affect each
// other, and may run in any order or at once. Each draws from its own source of chance. A run is therefore the same
// whatever the length of the windows, and on any number of cores.

const (
	// windowsPerHold is how many Advance runs before it lets a waiting Close or Start in.
	windowsPerHold = 256
	// maxElapsed keeps every clock well within the 292 years that nanoseconds can count.
	maxElapsed = 100 * 365 * 24 * time.Hour
	// An event's order has its host's number above this many bits of a count.
	countBits = 40
)

// UseAllCores makes each window as long as the least delay, and runs its hosts side by side. What those call, such as a
// logger, is then called from several goroutines and out of order. Otherwise a window is one instant.
func (n *Network) UseAllCores() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.parallel = true
}

// Advance runs everything that is due in the next d.
func (n *Network) Advance(d time.Duration) {
	n.advancing.Lock()
	defer n.advancing.Unlock()
	if d < 0 || d > maxElapsed-n.Elapsed() {
		panic(fmt.Sprintf("sim: cannot advance by %v: time runs forwards, for a century at most", d))
	}
	end := instant(n.Elapsed() + d)
	for more := true; more; {
		more = n.runWindows(end)
	}
}

// runWindows reports false once it has reached end.
func (n *Network) runWindows(end instant) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for range windowsPerHold {
		for h := n.woken.takeAll(); h != nil; {
			next := n.woken.release(h)
			h.coreTimer.set(h.Now())
			h = next
		}
		if len(n.agenda) == 0 || n.agenda[0].at > end {
			n.setNow(end)
			return false
		}
		n.setNow(n.agenda[0].at)
		if n.parallel {
			n.runWindow(min(n.now.add(max(n.path.Delay-n.path.Jitter-2*n.earliness, 0)), end))
		} else {
			n.runWindow(n.now)
		}
	}
	return true
}

// runWindow fires the events up to and including an instant.
func (n *Network) runWindow(last instant) {
	n.due = n.due[:0]
	for len(n.agenda) > 0 && n.agenda[0].at <= last {
		n.due = append(n.due, n.agenda.takeFirst())
	}
	n.inWindow = true
	if n.parallel {
		cores.Each(len(n.due), func(i int) { n.due[i].runUntil(last) })
	} else {
		for _, h := range n.due {
			h.runUntil(last)
		}
	}
	n.inWindow = false
	for _, h := range n.due {
		for _, sent := range h.outbox {
			sent.to.expect(sent.event)
		}
		clear(h.outbox)
		h.outbox = h.outbox[:0]
		n.agenda.update(h)
	}
	n.setNow(last)
}

func (n *Network) setNow(now instant) {
	n.now = now
	n.sharedNow.Store(int64(now))
}

// A future is what lies ahead of one host.
type future struct {
	events eventHeap
	// What it has sent in the present window.
	outbox []inTransit
	// The order of the last event that it has caused.
	order uint64
	// One more than its index in the agenda. Zero: it is not there.
	place int
}

type inTransit struct {
	event
	to *Host
}

func (h *Host) runUntil(last instant) {
	for len(h.events) > 0 && h.events[0].at <= last {
		e := h.events.pop()
		h.firedAt.Store(int64(e.at))
		e.action.fire(h)
	}
}

// now is the true time as the host has come to it. Any goroutine may ask.
func (h *Host) now() instant { return instant(max(h.firedAt.Load(), h.network.sharedNow.Load())) }

// cause schedules an action at a host, which may be this one.
func (h *Host) cause(at instant, to *Host, a action) {
	h.order++
	switch e := (event{at, h.order, a}); {
	case !h.network.inWindow:
		to.expect(e)
	case to == h:
		h.events.push(e)
	default:
		h.outbox = append(h.outbox, inTransit{e, to})
	}
}

func (h *Host) expect(e event) {
	h.events.push(e)
	h.network.agenda.update(h)
}

// An agenda is a heap of the hosts that have an event ahead, by the time of the first.
type agenda []appointment

type appointment struct {
	at   instant
	host *Host
}

// update follows a change of a host's first event, which can only have come sooner while it is in the agenda.
func (a *agenda) update(h *Host) {
	if len(h.events) == 0 {
		return
	}
	if h.place == 0 {
		*a = append(*a, appointment{at: -1, host: h})
		h.place = len(*a)
	}
	if held := &(*a)[h.place-1]; held.at != h.events[0].at {
		held.at = h.events[0].at
		heap.Fix(a, h.place-1)
	}
}

func (a *agenda) takeFirst() *Host {
	h := heap.Pop(a).(*Host)
	h.place = 0
	return h
}

func (a *agenda) Len() int           { return len(*a) }
func (a *agenda) Less(i, j int) bool { return (*a)[i].at < (*a)[j].at }

func (a *agenda) Swap(i, j int) {
	list := *a
	list[i], list[j] = list[j], list[i]
	list[i].host.place, list[j].host.place = i+1, j+1
}

// Push is not used, since it would box every appointment.
func (*agenda) Push(any) {}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last.host
}
