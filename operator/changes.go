package operator

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/operator/internal/store"
)

// changes are what some transactions have done. A nil row, record or job is a deletion.
type changes struct {
	// The values, and once a batch is settled its static entities.
	rows     map[store.Record][]byte
	entities ordered.Map[ident.EntityID, *record]
	tasks    ordered.Map[string, *job]
	receipts ordered.Map[receiptKey, receipt]
	// How many more busy entities and tasks there are for them.
	moreBusy, moreTasks int
	// An entity is lent, which must be on disk before its borrower has it.
	lends bool

	// Entities as they were when they were despawned, which their watchers are shown first.
	despawned map[ident.EntityID]*record
	events    []event
	recalls   []ident.EntityID
	callbacks []func()

	// What Operator.settle has made of a whole batch.
	settled      bool
	statics      []staticChange
	staticTotals staticTotals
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

func (c *changes) put(table store.Table, key, value []byte) {
	put(&c.rows, store.Record{Table: table, Key: string(key)}, value)
}

func (c *changes) empty() bool {
	return !c.stores() && len(c.events)+len(c.recalls)+len(c.callbacks) == 0
}

func (c *changes) stores() bool {
	return len(c.rows)+c.entities.Len()+c.tasks.Len()+c.receipts.Len() > 0
}

func (c *changes) absorb(later *changes) {
	c.absorbStored(later)
	for id, r := range later.despawned {
		put(&c.despawned, id, r)
	}
	c.moreBusy, c.moreTasks, c.lends = c.moreBusy+later.moreBusy, c.moreTasks+later.moreTasks, c.lends || later.lends
	c.events, c.recalls, c.callbacks = append(c.events, later.events...), append(c.recalls, later.recalls...), append(c.callbacks, later.callbacks...)
}

func (c *changes) absorbStored(later *changes) {
	for key, value := range later.rows {
		put(&c.rows, key, value)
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
}
