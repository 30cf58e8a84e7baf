package operator

import (
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// A batch takes no more requests once it has this many, or has run this long. They all wait for its commit.
	batchRequests = 256
	batchTime     = 50 * time.Millisecond
	// An operator that may not serve yet looks this often.
	confirmEvery = 50 * time.Millisecond
)

// Work does what is due. Ticks come first, and take effect at once. All else shares one commit.
func (w worker) Work() {
	o := w.Operator
	var ticks, durable batch
	o.mu.Lock()
	wakeAt := seam.Never
	o.noticeSave()
	down := o.halted == nil && o.outage() != nil
	if o.halted == nil && !down {
		o.tendStore()
	}
	starting := !o.serving
	if starting && o.halted == nil {
		o.startServing()
	}
	switch {
	case o.halted != nil:
		o.ignoreLoans()
		o.ignoreKeeper()
	case !o.serving:
		wakeAt = o.engine.Now().Add(confirmEvery)
	case down:
		o.turnAway()
		wakeAt = o.engine.Now().Add(outageLookEvery)
	default:
		o.takeLoanNews()
		o.placeUnplaced()
		if o.runTicks(&ticks); starting {
			o.counts.TicksMissed = 0 // It was not too busy for those.
		}
		o.runRest(&durable)
		o.serveKeeper()
		o.saveClockSteps()
		wakeAt = min(o.nextJob(), o.nextSave(), o.checkAt)
		if len(o.unplaced) > 0 {
			wakeAt = min(wakeAt, o.placeAt)
		}
	}
	o.publish()
	o.engine.WakeAt(wakeAt)
	o.mu.Unlock()
	o.notifyOverdue()
	o.notify(&ticks)
	o.notify(&durable)
}

func (o *Operator) tendStore() {
	if now := o.engine.Now(); now >= o.checkAt {
		o.sweepReceipts(now)
		o.checkStore(now)
	}
}

func (o *Operator) runTicks(b *batch) {
	if o.engine.Now() >= o.restCheckAt && o.saveErr == nil {
		o.restIdle(b)
	}
	o.runJobs(b, o.jobQueue.ticks.takeDue(o.engine.Now()), o.takeTurn)
	if !b.lends {
		o.postpone(b)
	} else if o.commit(b) != nil {
		*b = batch{}
	}
}

func (o *Operator) runRest(b *batch) {
	if o.halted != nil || o.doubted != nil {
		return
	}
	began := time.Now()
	granted := o.grant(b)
	due := o.jobQueue.others.takeDue(o.date(o.engine.Now()))
	o.runJobs(b, due, o.runnable)
	var answers []answer
	for len(answers) < batchRequests && (len(answers) == 0 || time.Since(began) < batchTime) {
		call, ok := o.nextCall()
		if !ok {
			break
		}
		answers = append(answers, o.serve(b, call))
	}
	var err error
	if b.empty() {
		o.saveIfDue()
	} else {
		err = o.commit(b)
	}
	// Even a refusal may rest on a read that has failed.
	if err == nil && b.empty() && o.haltIfLost() {
		err = o.halted
	}
	if err != nil {
		*b = batch{}
		o.decline(proto.Decline_REASON_BUSY, granted...)
	}
	o.retry(due)
	o.answer(answers, err)
}
