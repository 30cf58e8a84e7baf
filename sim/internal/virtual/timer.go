package virtual

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// A timer runs on its host's clock, waits out a freeze, and dies with the host.
//
// Putting it off or stopping it leaves its event in the queue, to be queued again or ignored when
// it fires. That makes it cheap to put off with every packet.
type timer struct {
	host     *Host
	expire   func()
	due      seam.Time // Zero while stopped.
	queuedAt instant
	queued   bool
}

func (h *Host) newTimer(expire func()) timer { return timer{host: h, expire: expire} }

func (t *timer) set(due seam.Time) {
	later := t.queued && t.due != 0 && due >= t.due
	t.due = due
	if !later {
		t.enqueue()
	}
}

func (t *timer) setAfter(d time.Duration) { t.set(t.host.Now().Add(d)) }

func (t *timer) stop() { t.due = 0 }

func (t *timer) running() bool { return t.due != 0 }

func (t *timer) enqueue() {
	h := t.host
	at := max(h.clock.reaches(t.due, h.now()), h.frozenUntil)
	if !t.queued || at < t.queuedAt {
		t.queued, t.queuedAt = true, at
		h.cause(at, h, t)
	}
}

func (t *timer) fire(h *Host) {
	if !t.queued || t.queuedAt != h.now() {
		return
	}
	t.queued = false
	switch {
	case !t.running() || h.state == gone:
	case h.frozen() || h.Now() < t.due:
		t.enqueue()
	default:
		t.stop()
		t.expire()
		h.settle()
	}
}
