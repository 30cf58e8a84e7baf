package operator

import (
	"cmp"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
)

// apply shows a batch to later transactions, and to the world.
func (o *Operator) apply(b *batch) {
	for key, j := range b.tasks.All() {
		o.jobQueue.set(key, j)
	}
	if o.staticTotals, o.busy = b.staticTotals, o.busy+b.moreBusy; b.entities.Len()+len(b.statics)+len(b.recalls) == 0 {
		return
	}
	old := make([]*record, 0, b.entities.Len())
	for id, r := range b.entities.All() {
		if old = append(old, o.entities.Get(id)); r == nil {
			o.entities.Delete(id)
		} else {
			o.entities.Set(id, r)
		}
	}
	o.engine.Do(func(now seam.Time, e *engine.Engine) {
		e.Replicator().AtOnce(now, func() { o.show(now, e, b, old) })
	})
}

// show lets an entity's events follow its changes, and precede its going.
func (o *Operator) show(now seam.Time, e *engine.Engine, b *batch, old []*record) {
	var leaving []ident.EntityID
	woken := o.showStatics(now, e, b)
	for id, r := range b.entities.All() {
		was := old[0]
		switch old = old[1:]; {
		case was != nil:
			update(now, e.Replicator().Original(id), was, cmp.Or(r, b.despawned[id]))
		case b.shownLast(id) != nil:
			o.place(now, e, id, b.shownLast(id))
			o.pushToFollowers(now, e, id, b.shownLast(id), woken)
		}
		if r == nil || r.borrower != (ident.PeerID{}) {
			leaving = append(leaving, id)
		}
	}
	for _, ev := range b.events {
		if live := e.Replicator().Original(ev.entity); live != nil {
			live.Announce(now, ev.name, ev.data)
		}
	}
	// An entity comes back from each loan with its generation one higher, which the versions must stay ahead of.
	for _, id := range leaving {
		if r := b.entities.Get(id); r == nil {
			e.Ownership().Destroy(now, id)
		} else if o.nextVersion(); !e.Ownership().Lend(now, id, r.borrower) {
			o.noteLoan(id, ident.PeerID{}, r.blueprint)
		}
	}
	for _, id := range b.recalls {
		e.Ownership().Recall(now, id)
	}
}

func (o *Operator) place(now seam.Time, e *engine.Engine, id ident.EntityID, r *record) {
	if !o.serving {
		return
	}
	if live, err := e.Ownership().Keep(now, id, o.nextVersion(), r.blueprint); err == nil {
		live.Claimable = r.claimable
	} else {
		o.unplaced = append(o.unplaced, id)
	}
}

// update does nothing for an entity that is not in the world yet.
func update(now seam.Time, live *replication.Original, was, r *record) {
	switch {
	case live == nil:
		return
	case r.teleports != was.teleports:
		live.Teleport(now, r.Scene, r.Pose)
	case r.moves != was.moves:
		live.Move(now, r.Pose, r.movedAt)
	}
	live.Claimable = r.claimable
	live.SetAll(now, r.Properties)
}

// notifyOverdue is called with no lock held.
func (o *Operator) notifyOverdue() {
	o.mu.Lock()
	overdue := o.overdue
	o.overdue = batch{}
	o.mu.Unlock()
	o.notify(&overdue)
}

// notify is called with no lock held.
func (o *Operator) notify(b *batch) {
	for _, call := range b.callbacks {
		began := time.Now()
		if err := guarded(func() error { call(); return nil }); err != nil {
			o.config.Logger.Error("OnCommit failed", "error", err)
		} else if took := time.Since(began); took > o.config.Timeout {
			o.config.Logger.Warn("OnCommit has held up the operator", "took", took)
		}
	}
}
