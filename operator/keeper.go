package operator

import (
	"errors"
	"maps"
	"slices"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/static"
)

// So many tiles and single entities are read between two rounds of ticks and requests.
const tilesAtOnce, searchesAtOnce = 512, 64

// openKeeper has players follow the operator, once it has an entity that is static or may be soon.
func (o *Operator) openKeeper(now seam.Time, e *engine.Engine) {
	if o.keeper == nil && o.serving && (o.staticTotals.Count > 0 || o.entities.Len() > o.busy) {
		o.keeper = static.Keep(now, e.Statics(), uint64(o.facts.Start)<<generationBits)
	}
}

// showStatics returns the tile of each entity that has woken where it stood.
func (o *Operator) showStatics(now seam.Time, e *engine.Engine, b *batch) (woken map[ident.EntityID]static.Key) {
	if o.openKeeper(now, e); o.keeper == nil {
		return nil
	}
	for _, change := range b.statics {
		id, r := static.IDOf(change.id), change.record
		switch next := b.shownLast(change.id); {
		case r != nil:
			if live := e.Replicator().Original(change.id); live != nil {
				live.Rest(now)
			}
			o.keeper.Put(*r.home, id, change.version, &r.blueprint)
		case next == nil:
			o.keeper.Remove(id, proto.Gone_REASON_DESPAWNED)
		case next.teleports != 0:
			o.keeper.Remove(id, proto.Gone_REASON_MOVED)
		default:
			o.keeper.Remove(id, proto.Gone_REASON_WOKEN)
			put(&woken, change.id, *change.from)
		}
	}
	return woken
}

// shownLast returns the record with which an entity that was not awake is put in the world, or nil. A static one that is changed
// as it is despawned wakes for that moment, so that its watchers see how it ends.
func (b *batch) shownLast(id ident.EntityID) *record {
	if last := b.despawned[id]; last != nil && last.home != nil && last.edited {
		return last
	}
	return b.entities.Get(id)
}

// pushToFollowers sends an entity that has just been placed to the players nearby.
func (o *Operator) pushToFollowers(now seam.Time, e *engine.Engine, id ident.EntityID, r *record, woken map[ident.EntityID]static.Key) {
	if live := e.Replicator().Original(id); live != nil && o.keeper != nil {
		here := static.KeyOf(&r.blueprint, o.staticTotals.CellSize)
		links := o.keeper.Followers(here)
		if before, ok := woken[id]; ok && before != here {
			links = append(links, o.keeper.Followers(before)...)
		}
		live.SendEarly(now, links)
	}
}

// ignoreKeeper is for an operator that cannot read its store, which the keeper would otherwise wake without end.
func (o *Operator) ignoreKeeper() {
	if o.keeper != nil {
		o.engine.Do(func(seam.Time, *engine.Engine) { o.keeper.Wanted(0) })
	}
}

// serveKeeper reads what the keeper waits for. After a failure, that is asked for again in the next round.
func (o *Operator) serveKeeper() {
	// The database may hold a batch in doubt, of which the keeper has not been told.
	if o.keeper == nil || o.doubted != nil {
		o.ignoreKeeper()
		return
	}
	var keys []static.Key
	var sought []ident.EntityID
	o.engine.Do(func(seam.Time, *engine.Engine) {
		keys, sought = o.keeper.Wanted(tilesAtOnce), o.keeper.Sought(searchesAtOnce)
	})
	if tiles, err := o.readTiles(keys); err == nil && len(keys) > 0 {
		o.engine.Do(func(now seam.Time, _ *engine.Engine) {
			for i, entries := range tiles {
				o.keeper.Load(now, keys[i], entries)
			}
		})
	}
	for _, id := range sought {
		tx := o.begin(&batch{})
		var found *blueprint
		if r := tx.record(id); errors.Is(tx.err, store.ErrUnavailable) {
			return
		} else if r != nil {
			found = &r.blueprint
		}
		o.engine.Do(func(now seam.Time, _ *engine.Engine) { o.keeper.Found(now, id, found) })
	}
}

// readTiles returns only the first of them if they are large.
func (o *Operator) readTiles(keys []static.Key) ([][]*static.Entry, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	tiles, prefixes := make([][]*static.Entry, len(keys)), make([][]byte, len(keys))
	for i, key := range keys {
		prefixes[i] = key.Bytes()
	}
	add := func(tile int, key, value []byte) {
		if r, version, err := o.decodeRecord(value); err != nil {
			o.config.Logger.Error("a static entity cannot be read", "error", err)
		} else {
			tiles[tile] = append(tiles[tile], static.NewEntry(idAtEnd(key), version, &r.blueprint))
		}
	}
	unsaved := map[store.Record][]byte{}
	for _, layer := range o.unsavedRows() {
		maps.Copy(unsaved, layer)
	}
	size, count := 0, len(keys)
	err := o.store.Gather(store.Statics, prefixes, limits.Replicas, func(tile int, key, value []byte) {
		if size += len(value); size >= limits.FollowedStaticBytes {
			count = min(count, tile+1)
		}
		if _, replaced := unsaved[store.Record{Table: store.Statics, Key: string(key)}]; !replaced && tile < count {
			add(tile, key, value)
		}
	})
	for row, value := range unsaved {
		if key := []byte(row.Key); row.Table == store.Statics && value != nil {
			prefix := key[:len(key)-len(static.ID{})]
			if tile := slices.IndexFunc(prefixes, func(p []byte) bool { return slices.Equal(p, prefix) }); tile >= 0 {
				add(tile, key, value)
			}
		}
	}
	return tiles[:count], err
}
