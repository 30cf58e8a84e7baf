package operator

import (
	"errors"
	"fmt"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/seam"
)

// An operator that has nothing to write looks at its file and its disk this often.
const checkStoreEvery = time.Second

func (o *Operator) storeError(cause error) error {
	return fmt.Errorf("%w: store %s: %w", facade.ErrFailed, StoreName(o.config.Store), cause)
}

// checkStore leaves ticks and requests to go on while the disk is full, for as long as their writes succeed.
func (o *Operator) checkStore(now seam.Time) {
	o.checkAt = now.Add(checkStoreEvery)
	cause := o.store.Health()
	switch {
	case o.haltIfLost():
	case cause != nil:
		if o.storeErr == nil {
			o.config.Logger.Error("the store is in trouble", "error", o.storeError(cause))
		}
		o.storeErr = o.storeError(cause)
	case o.storeErr != nil && o.saveErr == nil:
		o.storeErr = nil
		o.config.Logger.Info("the store can be written again")
	}
}

func (o *Operator) haltIfLost() bool {
	lost := o.store.Lost()
	if lost != nil {
		o.halt(o.engine.Now(), o.storeError(lost))
		if o.config.database != nil {
			o.giveWay(lost)
		}
	}
	return lost != nil
}

// giveWay has the node leave, since another process is the operator now. It needs no lock.
func (o *Operator) giveWay(why error) {
	o.engine.Do(func(now seam.Time, e *engine.Engine) { e.GiveWay(now, inStore(o.config.Store, why)) })
}

// halt is for when only a fresh look at the file can tell what is in it. Players send their requests again then.
func (o *Operator) halt(now seam.Time, why error) {
	if o.halted != nil {
		return
	}
	o.halted = why
	o.config.Logger.Error("the operator has stopped", "error", why)
	o.engine.Do(func(_ seam.Time, e *engine.Engine) { e.Requests().Shut(now) })
}

// lastSave says so if the store has been lost since it was last looked at.
func (o *Operator) lastSave() error {
	err := o.commit(&batch{})
	if o.checkStore(o.engine.Now()); o.halted != nil && !errors.Is(err, o.halted) {
		return o.halted
	}
	return err
}
