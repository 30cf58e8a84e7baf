package operator

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/engine"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/replication"
)

// changes are what some transactions have done. A nil value, record or job is a deletion.
type changes struct {
	values   map[string][]byte
	entities ordered.Map[ident.EntityID, *record]
	tasks    ordered.Map[string, *job]
	receipts ordered.Map[receiptKey, receipt]
	// How many more entities and tasks there are for them.
	moreEntities, moreTasks int
	setUp                   bool
	// An entity is lent, which must be on disk before its borrower has it.
	lends bool

	// Entities as they were when they were despawned, which their watchers are shown first.
	despawned map[ident.EntityID]*record
	events    []event
	recalls   []ident.EntityID
	callbacks []func()
}

type event struct {
	entity ident.EntityID
	name   string
	data   []byte
}

// A batch is the transactions that go to the disk together.
type batch = changes

func put[K comparable, V any](to *map[K]V, key K, value V) {
	if *to == nil {
		*to = map[K]V{}
	}
	(*to)[key] = value
}

func (c *changes) empty() bool {
	return !c.stores() && len(c.events)+len(c.recalls)+len(c.callbacks) == 0
}

func (c *changes) stores() bool {
	return len(c.values)+c.entities.Len()+c.tasks.Len()+c.receipts.Len() > 0 || c.setUp
}

func (c *changes) absorb(later *changes) {
	c.absorbStored(later)
	for id, r := range later.despawned {
		put(&c.despawned, id, r)
	}
	c.moreEntities, c.moreTasks, c.lends = c.moreEntities+later.moreEntities, c.moreTasks+later.moreTasks, c.lends || later.lends
	c.events, c.recalls, c.callbacks = append(c.events, later.events...), append(c.recalls, later.recalls...), append(c.callbacks, later.callbacks...)
}

func (c *changes) absorbStored(later *changes) {
	for key, value := range later.values {
		put(&c.values, key, value)
	}
	for id, r := range later.entities.All() {
		c.entities.Set(id, r)
	}
	for key, j := range later.tasks.All() {
		c.tasks.Set(key, j)
	}
	for key, r := range later.receipts.All() {
		c.receipts.Set(key, r)
	}
	c.setUp = c.setUp || later.setUp
}

func (o *Operator) write(w *store.Writer, c *changes, now seam.Time) {
	// bbolt splits no page before a commit, so it takes many new keys quickly only in their order.
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		w.Put(store.Values, []byte(key), c.values[key])
	}
	for id, r := range c.entities.All() {
		w.Put(store.Entities, id.Bytes(), r.encode())
	}
	tasks := maps.Collect(c.tasks.All())
	for _, key := range slices.Sorted(maps.Keys(tasks)) {
		w.Put(store.Tasks, []byte(key), tasks[key].encode(o.epoch))
	}
	for key, r := range c.receipts.All() {
		r.write(w, key, o.wall(now))
	}
	if c.setUp {
		w.Put(store.Facts, setUpKey, []byte{})
	}
}

// commit puts a batch on disk, after all that is unsaved, and only then lets it take effect.
func (o *Operator) commit(b *batch) error {
	if o.awaitSave(); o.halted != nil {
		return o.halted
	}
	o.endTasksOfDespawned(b)
	now := o.engine.Now()
	bans := o.changedBans()
	if o.savedAt = now; b.stores() || o.unsaved.stores() || bans != nil || o.saveErr != nil {
		err := o.store.Commit(func(w *store.Writer) {
			o.write(w, &o.unsaved, now)
			o.write(w, b, now)
			bans.write(w)
		})
		if err != nil {
			return o.failSave(now, err)
		}
		if o.saveErr != nil {
			o.config.Logger.Info("the store can be written again")
		}
		o.noteSaved(bans)
		o.unsaved, o.saveErr = changes{}, nil
		o.counts.Saves++
	}
	o.apply(b)
	return nil
}

func (o *Operator) failSave(now seam.Time, cause error) error {
	err := fmt.Errorf("%w: writing store %s: %w", facade.ErrFailed, o.config.Store, cause)
	if o.counts.SaveFailures++; o.saveErr == nil {
		o.config.Logger.Error("the store cannot be written", "error", err)
	}
	// Only a fresh look at the file can tell what is in it. Players send their requests again then.
	if o.saveErr = err; errors.Is(cause, store.ErrInDoubt) {
		o.halted = err
		o.engine.Do(func(_ seam.Time, e *engine.Engine) { stopServing(now, e) })
	}
	return err
}

// postpone lets a batch take effect, and leaves it for the next commit.
func (o *Operator) postpone(b *batch) {
	o.endTasksOfDespawned(b)
	o.unsaved.absorbStored(b)
	o.apply(b)
}

// apply shows a batch to later transactions, and to the world.
func (o *Operator) apply(b *batch) {
	for key, j := range b.tasks.All() {
		o.agenda.set(key, j)
	}
	if b.entities.Len()+len(b.recalls) == 0 {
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
	for id, r := range b.entities.All() {
		was := old[0]
		switch old = old[1:]; {
		case was != nil:
			update(now, e.Replicator().Original(id), was, cmp.Or(r, b.despawned[id]))
		case r != nil:
			o.place(now, e, id, r)
		}
		if r == nil || r.borrower != (ident.PeerID{}) {
			leaving = append(leaving, id)
		}
	}
	for _, ev := range b.events {
		if live := e.Replicator().Original(ev.entity); live != nil {
			if err := live.Emit(now, ev.name, ev.data, true); err != nil {
				o.config.Logger.Warn("event dropped", "entity", ev.entity, "name", ev.name, "error", err)
			}
		}
	}
	for _, id := range leaving {
		if r := b.entities.Get(id); r == nil {
			e.Custody().Destroy(now, id)
		} else if !e.Custody().Lend(now, id, r.borrower) {
			o.noteLoan(id, ident.PeerID{}, r.blueprint)
		}
	}
	for _, id := range b.recalls {
		e.Custody().Recall(now, id)
	}
}

func (o *Operator) place(now seam.Time, e *engine.Engine, id ident.EntityID, r *record) {
	if live, err := e.Custody().Keep(now, id, o.firstEpoch, r.blueprint); err == nil {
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

// notify is called with no lock held.
func (o *Operator) notify(b *batch) {
	for _, call := range b.callbacks {
		if err := guarded(func() error { call(); return nil }); err != nil {
			o.config.Logger.Error("OnCommit failed", "error", err)
		}
	}
}
