package operator

import (
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

// An operator tells three times:
//
//   - The node's clock never jumps, and paces ticks, saves and loans.
//   - The calendar follows the wall clock, for Tx.Now and all other tasks. It counts from Operator.epoch.
//   - The steady clock tells the age of receipts. It is the wall clock less every step that this store's operator has seen
//     it take, so it counts the time between two runs, and no setting of the clock in one.

const (
	// Nothing announces that the wall clock has been set, so it is looked at this often.
	wallClockPoll = time.Second
	// Steps that add up to less than this are not worth a write.
	leastStep = 2 * time.Second
)

var stepsKey = []byte("clock-steps")

// clockSteps say how far the wall clock is ahead of the steady one.
type clockSteps struct{ atStart, stored time.Duration }

// date converts a time on the node's clock to the calendar.
func (o *Operator) date(at seam.Time) seam.Time { return at.Add(o.stepped()) }

// stepped is how far the wall clock has been set forward in this run.
func (o *Operator) stepped() time.Duration { return o.engine.Epoch().Sub(o.epoch) }

func (o *Operator) wall(at seam.Time) time.Time { return o.engine.Epoch().Add(time.Duration(at)) }

// steady needs no lock.
func (o *Operator) steady(at seam.Time) time.Time {
	return o.epoch.Add(time.Duration(at) - o.steps.atStart)
}

// nextJob returns when to look at the job queue again, on the node's clock.
func (o *Operator) nextJob() seam.Time {
	now := o.engine.Now()
	next := min(o.jobQueue.ticks.next(), now.Add(wallClockPoll))
	if due := o.jobQueue.others.next(); due != seam.Never {
		next = min(next, due.Add(-o.stepped()))
	}
	return next
}

// loadClockSteps never lets the steady clock start before a receipt, as it would on a machine that boots with a wrong date.
func (o *Operator) loadClockSteps(s store.Reader, now seam.Time) error {
	if err := readFact(s, stepsKey, &o.steps.stored); err != nil {
		return err
	}
	o.steps.atStart = o.steps.stored
	_, logged, err := s.Last(store.ReceiptLog)
	if logged != nil {
		o.steps.atStart -= max(loggedAt(logged).Sub(o.steady(now)), 0)
	}
	return err
}

// saveClockSteps lets the next run's steady clock carry on from this one's.
func (o *Operator) saveClockSteps() {
	steps := o.steps.atStart + o.stepped()
	if (steps-o.steps.stored).Abs() < leastStep || o.saveErr != nil {
		return
	}
	if err := o.store.Commit(func(w *store.Writer) { w.Put(store.Facts, stepsKey, encode(steps)) }); err != nil {
		_ = o.failSave(o.engine.Now(), err) // Nobody has asked for it.
		return
	}
	o.config.Logger.Info("the wall clock has been set, or the machine has slept", "by", (steps - o.steps.stored).Round(time.Second))
	o.steps.stored = steps
}
