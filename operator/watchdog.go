package operator

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
)

// Go cannot stop a handler that has overrun. With this many still running, it is no longer called.
const mostRunaways = 8

var errExited = crashed("its goroutine was ended")

// A crash is the failure of a handler that did not return in time, or at all.
type crash struct{ error }

func (c crash) Unwrap() error { return c.error }

func crashed(format string, args ...any) error {
	return crash{fmt.Errorf("%w: %s", facade.ErrFailed, fmt.Sprintf(format, args...))}
}

func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = crashed("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return call()
}

// runaways counts the calls of each handler that have overrun and not yet returned.
type runaways struct {
	mu     sync.Mutex
	counts map[handlerName]int
}

func (r *runaways) add(name handlerName, count int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	put(&r.counts, name, r.counts[name]+count)
	return r.counts[name]
}

type handlerName struct {
	name string
	task bool
}

// A step is one call of a handler. It works on changes of its own, so one that overruns can be left behind.
type step struct {
	handlerName
	call func(*Tx) error
	// ended follows once those changes are in the batch, or have been dropped for an error.
	ended func(error)
}

// A runner is a goroutine that takes steps until they run out or it is lost in one. Many share it, since starting one costs
// more than most ticks do.
type runner struct {
	stopped chan struct{}

	mu sync.Mutex
	// The step that is under way, unless tx is nil.
	step  step
	tx    *Tx
	began time.Time
	// It has overrun, and must touch nothing more of the operator's.
	abandoned bool
}

// run calls a service's handler, and adds its changes to the batch if it succeeds in time.
func (o *Operator) run(b *batch, service string, call func(*Tx) error) (result error) {
	taken := false
	o.runSteps(b, func() (step, bool) {
		first := !taken
		taken = true
		return step{handlerName{name: service}, call, func(err error) { result = err }}, first
	})
	return result
}

// runSteps takes each step that next gives, one at a time.
func (o *Operator) runSteps(b *batch, next func() (step, bool)) {
	for {
		s := &runner{stopped: make(chan struct{})}
		go o.takeSteps(s, b, next)
		err := o.watch(s)
		if err == nil {
			return
		}
		s.step.ended(s.tx.conclude(b, err))
	}
}

func (o *Operator) takeSteps(s *runner, b *batch, next func() (step, bool)) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(s.stopped); s.abandoned {
			o.runaways.add(s.step.handlerName, -1)
		}
	}()
	var spare ordered.Map[ident.EntityID, *record]
	for step, ok := next(); ok; step, ok = next() {
		if o.runaways.add(step.handlerName, 0) >= mostRunaways {
			step.ended(crashed("%d earlier calls have overrun and are still running", mostRunaways))
			continue
		}
		tx := o.begin(b)
		tx.changes.entities = spare
		s.enter(step, tx)
		err := guarded(func() error { return step.call(tx) })
		if !s.leave() {
			return
		}
		step.ended(tx.conclude(b, err))
		// An ended transaction never looks at its changes, and making this map is a good part of a small one's cost.
		spare = tx.changes.entities
		for id := range spare.All() {
			spare.Delete(id)
		}
	}
}

func (s *runner) enter(step step, tx *Tx) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step, s.tx, s.began = step, tx, time.Now()
}

// leave reports whether the step has ended in time.
func (s *runner) leave() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.abandoned {
		s.tx = nil
	}
	return !s.abandoned
}

// watch waits for a runner to run out of steps, or else says how it was lost in one.
func (o *Operator) watch(s *runner) error {
	timer := time.NewTimer(o.config.Timeout)
	defer timer.Stop()
	for {
		select {
		case <-s.stopped:
		case <-timer.C:
		}
		wait, err := o.checkRunner(s)
		if wait <= 0 {
			return err
		}
		timer.Reset(wait)
	}
}

// checkRunner returns how much longer to wait for a runner, or else how it has ended. It abandons one that has overrun.
func (o *Operator) checkRunner(s *runner) (wait time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.stopped:
		if s.tx != nil {
			return 0, errExited
		}
		return 0, nil
	default:
	}
	if s.tx == nil {
		return o.config.Timeout, nil
	}
	if left := o.config.Timeout - time.Since(s.began); left > 0 {
		return left, nil
	}
	s.abandoned = true
	o.runaways.add(s.step.handlerName, 1)
	return 0, crashed("it ran for over %v; if it calls its Operator, it waits for itself", o.config.Timeout)
}
