package operator

import (
	"errors"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

func (o *Operator) write(w *store.Writer, c *changes) {
	for row, value := range c.rows {
		w.Put(row.Table, []byte(row.Key), value)
	}
	for id, r := range c.entities.All() {
		w.Put(store.Entities, id.Bytes(), r.encode(0))
	}
	for key, j := range c.tasks.All() {
		w.Put(store.Tasks, []byte(key), j.encode(o.epoch))
	}
}

// commit puts a batch on disk, after all that is unsaved, and only then lets it take effect.
func (o *Operator) commit(b *batch) error {
	if o.awaitSave(); o.haltIfLost() || o.halted != nil {
		return o.halted
	}
	if err := o.outage(); err != nil {
		return err
	}
	o.settle(b)
	now := o.engine.Now()
	bans := o.changedBans()
	if o.savedAt = now; b.stores() || o.unsaved.stores() || bans != nil || o.saveErr != nil {
		err := o.store.Commit(func(w *store.Writer) {
			o.write(w, &o.unsaved)
			o.write(w, b)
			o.receipts.write(w, b, o.steady(now))
			bans.write(w)
		})
		if inDoubt(err) && b.stores() {
			o.doubted = new(*b)
		}
		if err != nil {
			return o.failSave(now, err)
		}
		o.receipts.noteSaved(b)
		o.noteSaved(bans)
		o.unsaved, o.saveErr = changes{}, nil
		o.counts.Saves++
	}
	o.apply(b)
	return nil
}

func (o *Operator) failSave(now seam.Time, cause error) error {
	err := o.storeError(cause)
	if o.counts.SaveFailures++; errors.Is(cause, store.ErrInDoubt) && !inDoubt(cause) {
		o.halt(now, err)
	} else if !o.haltIfLost() && o.storeErr == nil {
		o.config.Logger.Error("the store cannot be written", "error", err)
	}
	o.saveErr, o.storeErr = err, err
	return err
}

// postpone lets a batch take effect, and leaves it for the next commit.
func (o *Operator) postpone(b *batch) {
	o.settle(b)
	o.unsaved.absorbStored(b)
	o.apply(b)
}
