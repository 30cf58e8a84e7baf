package virtual

import "sync"

// A wakeList holds the hosts that a game has called, in the order of the calls. It is linked
// through the hosts and has its own lock, because Wake may neither allocate nor wait for Advance.
type wakeList struct {
	mu          sync.Mutex
	first, last *Host
}

// Wake implements seam.Driver.
func (h *Host) Wake() {
	if h.woken.Swap(true) {
		return
	}
	l := &h.network.woken
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.first = h
	} else {
		l.last.nextWoken = h
	}
	l.last = h
}

// takeAll empties the list. Each host taken must be released.
func (l *wakeList) takeAll() *Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.first
	l.first, l.last = nil, nil
	return first
}

// release lets a taken host be woken again, and returns the one after it.
func (*wakeList) release(h *Host) *Host {
	next := h.nextWoken
	h.nextWoken = nil
	h.woken.Store(false)
	return next
}
