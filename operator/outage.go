package operator

import (
	"errors"
	"time"

	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/proto"
)

// While its database is down, an operator keeps its entities in the world and runs no transaction. A batch whose commit was
// cut off may be in the database or not. It is held and committed again, which comes to the same in either case.

const (
	outageLookEvery = 100 * time.Millisecond
	// Update waits this long to learn what has become of its commit.
	inDoubtTimeout = 30 * time.Second
)

func inDoubt(err error) bool {
	return errors.Is(err, store.ErrInDoubt) && errors.Is(err, store.ErrUnavailable)
}

// outage says why no transaction can run now, having tried to end it.
func (o *Operator) outage() error {
	if o.config.database == nil {
		return nil
	}
	if err := o.store.Health(); err != nil {
		o.checkStore(o.engine.Now())
		return o.storeError(err)
	}
	b := o.doubted
	if b == nil {
		return nil
	}
	o.doubted = nil
	if err := o.commit(b); err != nil {
		o.doubted = b
		return err
	}
	o.overdue.callbacks = append(o.overdue.callbacks, b.callbacks...)
	return nil
}

// turnAway answers the requests and the claims that wait.
func (o *Operator) turnAway() {
	o.takeLoanNews()
	o.decline(proto.Decline_REASON_BUSY, o.takeBids()...)
	o.ignoreKeeper()
	var answers []answer
	for call, ok := o.nextCall(); ok; call, ok = o.nextCall() {
		answers = append(answers, answer{call: call, outcome: o.outcomeInOutage(keyOf(call))})
	}
	o.answer(answers, nil)
}

func (o *Operator) outcomeInOutage(key receiptKey) proto.Response_Outcome {
	if o.doubted != nil && o.doubted.receipts.Has(key) {
		return proto.Response_OUTCOME_IN_DOUBT
	}
	return proto.Response_OUTCOME_UNAVAILABLE
}

// awaitDoubted is called with no lock held, and returns nil once the batch has taken effect.
func (o *Operator) awaitDoubted(b *batch, err error) error {
	for look, until := time.Tick(outageLookEvery), time.Now().Add(inDoubtTimeout); time.Now().Before(until); <-look {
		o.mu.Lock()
		if o.halted == nil {
			_ = o.outage() // The first error says more.
		}
		settled, halted := o.doubted != b, o.halted
		o.mu.Unlock()
		if settled {
			o.engine.Hurry()
			return nil
		} else if halted != nil {
			break
		}
	}
	return errors.Join(ErrInDoubt, err)
}
