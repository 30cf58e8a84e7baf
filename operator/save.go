package operator

import (
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

// A save takes what ticks and borrowers have done to the disk, while ticks go on. Nothing waits for it but the next commit.
type save struct {
	changes
	// Closed once err is set.
	done chan struct{}
	err  error
}

// nextSave is soon while the store cannot be written, since ticks wait for it.
func (o *Operator) nextSave() seam.Time {
	if o.saveErr != nil {
		return o.savedAt.Add(min(o.config.SaveEvery, shortestRetry))
	}
	return o.savedAt.Add(o.config.SaveEvery)
}

// saveIfDue leaves what is rare to a commit, whose failure shows in Operator.Err.
func (o *Operator) saveIfDue() {
	now := o.engine.Now()
	switch {
	case now < o.nextSave():
	case o.saving != nil:
		// The disk is slower than SaveEvery.
		o.savedAt = now.Add(shortestPeriod - o.config.SaveEvery)
	case o.engine.Virtual() || !o.unsaved.stores() || o.saveErr != nil || o.changedBans() != nil:
		_ = o.commit(&batch{})
	default:
		o.startSave(now)
	}
}

func (o *Operator) startSave(now seam.Time) {
	s := &save{changes: o.unsaved, done: make(chan struct{})}
	o.saving, o.unsaved, o.savedAt = s, changes{}, now
	go func() {
		defer close(s.done)
		s.err = o.store.Commit(func(w *store.Writer) { o.write(w, &s.changes) })
	}()
}

// noticeSave takes the outcome of a save that has ended.
func (o *Operator) noticeSave() {
	if o.saving != nil {
		select {
		case <-o.saving.done:
			o.awaitSave()
		default:
		}
	}
}

// awaitSave leaves the changes of one that has failed unsaved again.
func (o *Operator) awaitSave() {
	s := o.saving
	if s == nil {
		return
	}
	<-s.done
	if o.saving = nil; s.err == nil {
		o.counts.Saves++
		return
	}
	s.absorbStored(&o.unsaved)
	o.unsaved = s.changes
	_ = o.failSave(o.engine.Now(), s.err) // Nobody has asked for it.
}
