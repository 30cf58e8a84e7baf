package operator

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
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
