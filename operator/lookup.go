package operator

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/replication/static"
)

// A transaction remembers this many of the static entities that it has read.
const mostFound = 16 * scanPage

// record returns nil for an entity that is not there, or cannot be read.
func (tx *Tx) record(id ident.EntityID) *record {
	o := tx.operator
	switch {
	case tx.changes.entities.Has(id):
		return tx.changes.entities.Get(id)
	case tx.earlier.entities.Has(id):
		return tx.earlier.entities.Get(id)
	case o.entities.Has(id) || o.staticTotals.Count == 0 || id.Creator != ident.PeerID(o.facts.Peer):
		return o.entities.Get(id)
	case tx.found[id] != nil:
		return tx.found[id]
	}
	short := static.IDOf(id)
	if tile := tx.get(store.StaticIDs, short[:]); tile != nil {
		tx.find(id, tx.get(store.Statics, append(tile, short[:]...)))
	}
	return tx.found[id]
}

// find takes a static entity's stored form.
func (tx *Tx) find(id ident.EntityID, stored []byte) {
	r, _, err := tx.operator.decodeRecord(stored)
	if err != nil {
		tx.err = cmp.Or(tx.err, fmt.Errorf("entity %s: %w", id, err))
		return
	}
	if len(tx.found) >= mostFound {
		clear(tx.found)
	}
	r.home = new(static.KeyOf(&r.blueprint, tx.operator.staticTotals.CellSize))
	put(&tx.found, id, r)
}

// Entity returns one of the operator's persistent entities.
func (tx *Tx) Entity(id facade.EntityID) (e *Entity, ok bool) {
	tx.read(func() {
		if own := harness.Of(tx.operator.node).EntityID(id); tx.record(own) != nil {
			e = &Entity{tx, own}
		}
	})
	return e, e != nil
}

// Entities yields those of a kind, or with "" all. It leaves out those that are spawned during the loop. Static ones are read
// from the disk as it goes, so a handler should not loop over more than some thousands of those.
func (tx *Tx) Entities(kind string) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		var found []Entity
		var changed map[ident.EntityID]bool
		tx.read(func() { found, changed = tx.inMemory(kind) })
		var prefix []byte
		if kind != "" {
			prefix = kindPrefix(kind)
		}
		for from, more := string(prefix), len(kind) <= facade.MaxNameSize; ; more = from != "" {
			for i := range found {
				if !yield(&found[i]) {
					return
				}
			}
			if found = nil; !more {
				return
			}
			next := ""
			tx.read(func() { found, next = tx.staticPage(string(prefix), from, changed) })
			from = next
		}
	}
}

// inMemory returns the entities that are awake or have been changed, and which of the static ones those are.
func (tx *Tx) inMemory(kind string) (found []Entity, changed map[ident.EntityID]bool) {
	o, earlier := tx.operator, tx.earlier
	consider := func(id ident.EntityID) {
		if r := tx.record(id); r != nil && (kind == "" || r.Kind == kind) {
			found = append(found, Entity{tx, id})
		}
	}
	for id := range o.entities.All() {
		consider(id)
	}
	for _, layer := range [...]*changes{earlier, &tx.changes} {
		for id := range layer.entities.All() {
			if !o.entities.Has(id) && !changed[id] {
				put(&changed, id, true)
				consider(id)
			}
		}
	}
	return found, changed
}

// staticPage reads its entities in one round trip.
func (tx *Tx) staticPage(prefix, from string, skip map[ident.EntityID]bool) (found []Entity, next string) {
	o := tx.operator
	if o.staticTotals.Count == 0 {
		return nil, ""
	}
	page, next := tx.page(store.StaticKinds, prefix, from)
	var keys [][]byte
	for _, key := range slices.Sorted(maps.Keys(page)) {
		short := idAtEnd([]byte(key))
		if id := short.Of(ident.PeerID(o.facts.Peer)); page[key] != nil && !skip[id] {
			found = append(found, Entity{tx, id})
			stored := slices.Concat(page[key], short[:])
			if _, unsaved := tx.unsavedRow(store.Statics, stored); !unsaved {
				keys = append(keys, stored)
			}
		}
	}
	if len(keys) > 0 {
		err := o.store.Gather(store.Statics, keys, 1, func(_ int, key, value []byte) { tx.find(idAtEnd(key).Of(ident.PeerID(o.facts.Peer)), value) })
		tx.err = cmp.Or(tx.err, err)
	}
	return found, next
}
