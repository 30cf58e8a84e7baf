package operator

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/seam"
)

const (
	// A batch takes no more requests once it has this many, or has run this long. They all wait for its commit.
	batchRequests = 256
	batchTime     = 50 * time.Millisecond
	// Go cannot stop a handler that has overrun. With this many still running, it is no longer called.
	mostRunaways = 8
)

// Work does what is due. Ticks come first, and take effect at once. All else shares one commit.
func (w worker) Work() {
	o := w.Operator
	var ticks, durable batch
	o.mu.Lock()
	wakeAt := seam.Never
	if o.halted == nil {
		o.takeLoanNews()
		o.placeUnplaced()
		o.runTicks(&ticks)
		o.runRest(&durable)
		o.publish()
		wakeAt = min(o.agenda.next(), o.nextSave())
		if len(o.unplaced) > 0 {
			wakeAt = min(wakeAt, o.placeAt)
		}
	}
	o.engine.WakeAt(wakeAt)
	o.mu.Unlock()
	o.notify(&ticks)
	o.notify(&durable)
}

func (o *Operator) runTicks(b *batch) {
	for _, j := range o.agenda.ticks.takeDue(o.engine.Now()) {
		o.tick(b, j)
	}
	if !b.lends {
		o.postpone(b)
	} else if o.commit(b) != nil {
		*b = batch{}
	}
}

func (o *Operator) runRest(b *batch) {
	if o.halted != nil {
		return
	}
	began := time.Now()
	granted := o.grant(b)
	due := o.agenda.others.takeDue(o.engine.Now())
	for _, j := range due {
		o.runTask(b, j)
	}
	var answers []answer
	for len(answers) < batchRequests && (len(answers) == 0 || time.Since(began) < batchTime) {
		call, ok := o.nextCall()
		if !ok {
			break
		}
		answers = append(answers, o.serve(b, call))
	}
	var err error
	if !b.empty() || o.engine.Now() >= o.nextSave() {
		err = o.commit(b)
	}
	if err != nil {
		*b = batch{}
		o.decline(granted)
	}
	o.retry(due)
	o.answer(answers, err)
}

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
	counts map[string]int
}

func (r *runaways) add(name string, count int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	put(&r.counts, name, r.counts[name]+count)
	return r.counts[name]
}

// run calls a handler, and adds its changes to the batch if it succeeds in time. It works on changes of its own, so one
// that overruns can be left behind.
func (o *Operator) run(b *batch, name string, handler func(*Tx) error) error {
	if o.runaways.add(name, 0) >= mostRunaways {
		return crashed("%d earlier calls have overrun and are still running", mostRunaways)
	}
	tx, done := o.begin(b), make(chan error, 1)
	defer tx.end()
	go func() {
		err := errExited
		defer func() { done <- err }()
		err = guarded(func() error { return handler(tx) })
	}()
	timer := time.NewTimer(o.config.Timeout)
	defer timer.Stop()
	select {
	case err := <-done:
		if err != nil {
			return err
		}
	case <-timer.C:
		o.runaways.add(name, 1)
		go func() {
			<-done
			o.runaways.add(name, -1)
		}()
		return crashed("it ran for over %v", o.config.Timeout)
	}
	if err := tx.mergeInto(b); err != nil {
		return crashed("reading the store: %v", err)
	}
	return nil
}

var errExited = crashed("its goroutine was ended")
