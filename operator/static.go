package operator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/replication/static"
)

// An entity is awake, in memory and in the world as any other, or static, on disk and sent by the node's keeper.
//
// A busy one must be awake: it has a task, a borrower, an interest or a velocity. Any other wakes when it is moved or emits an
// event, if there is room, since that is probably not the last time.

const (
	restAfter      = 10 * time.Second
	restCheckEvery = time.Second
)

var staticTotalsKey = []byte("statics")

// staticTotals are what the store says of its static entities as a whole.
type staticTotals struct {
	Count int `json:"count"`
	// The one that their tiles were cut by. Zero: they are being cut anew.
	CellSize float64 `json:"cell_size"`
	// One of the last that has been given out.
	Version uint64 `json:"version"`
}

// A staticChange is what a batch has done to an entity that is static, or has been.
type staticChange struct {
	id ident.EntityID
	// Its tile before, and its record now. Either may be nil.
	from    *static.Key
	record  *record
	version uint64
}

// nextVersion returns a number that the operator has never used, for a static entity's version or an awake one's generation.
func (o *Operator) nextVersion() uint64 {
	o.version++
	return o.version
}

func (r *record) mustStayAwake() bool { return r.lent || r.Interest > 0 || r.Pose != r.Pose.Halted() }

func (o *Operator) needsWaking(id ident.EntityID, r *record) bool {
	return r.mustStayAwake() || len(o.jobQueue.tied[publicID(id)]) > 0
}

// wake makes room for an entity that must be awake. The record is the transaction's own.
func (tx *Tx) wake(r *record) error {
	if r.busy {
		return nil
	}
	if tx.operator.busy+tx.earlier.moreBusy+tx.changes.moreBusy >= MaxEntities {
		return fmt.Errorf("%w: an operator holds at most %d entities that have a task, a borrower, an interest or a velocity", facade.ErrTooLarge, MaxEntities)
	}
	r.busy, tx.changes.moreBusy = true, tx.changes.moreBusy+1
	return nil
}

func (r *record) recentlyActive(now seam.Time) bool { return now < r.restAt }

// restIdle adds to an empty batch the entities that need no longer be awake. Those that are only recently active give way to the busy.
func (o *Operator) restIdle(b *batch) {
	now, excess := o.engine.Now(), o.entities.Len()-MaxEntities
	o.restCheckAt = now.Add(restCheckEvery)
	for id, r := range o.entities.All() {
		if r.busy && o.needsWaking(id, r) || !r.busy && r.recentlyActive(now) && excess <= 0 {
			continue
		}
		calm := *r
		if r.busy {
			calm.busy, b.moreBusy = false, b.moreBusy-1
		} else {
			calm.restAt, excess = 0, excess-1
		}
		b.entities.Set(id, &calm)
	}
}

// settle completes a batch: it ends the tasks of what is despawned, and decides which entities are static.
func (o *Operator) settle(b *batch) {
	if b.settled {
		return
	}
	o.endTasksOfDespawned(b)
	b.settled, b.staticTotals = true, o.staticTotals
	now, room := o.engine.Now(), MaxEntities-o.entities.Len()
	for id, r := range b.entities.All() {
		last, awake := r, o.entities.Has(id)
		if r == nil {
			last = b.despawned[id]
		}
		change := staticChange{id: id, from: last.home}
		switch {
		case r == nil:
		case r.busy || r.recentlyActive(now) && (awake || room > 0):
			if r.home = nil; !awake {
				room--
			}
		case awake:
			change.record, change.version = r, o.nextVersion()
			b.entities.Set(id, nil)
		default:
			change.record, change.version = r, o.nextVersion()
			b.entities.Delete(id)
		}
		if change.from != nil || change.record != nil {
			b.addRows(change, last.Kind)
		}
	}
	if len(b.statics) > 0 || o.version>>generationBits != b.staticTotals.Version>>generationBits {
		b.staticTotals.Version = o.version
		b.put(store.Facts, staticTotalsKey, encode(b.staticTotals))
	}
}

// addRows adds those of a change.
func (b *batch) addRows(change staticChange, kind string) {
	id := static.IDOf(change.id)
	var before, after []byte
	if change.from != nil {
		before, b.staticTotals.Count = change.from.Bytes(), b.staticTotals.Count-1
		b.put(store.Statics, slices.Concat(before, id[:]), nil)
	}
	if r := change.record; r != nil {
		r.home = new(static.KeyOf(&r.blueprint, b.staticTotals.CellSize))
		after, b.staticTotals.Count = r.home.Bytes(), b.staticTotals.Count+1
		b.put(store.Statics, slices.Concat(after, id[:]), r.encode(change.version))
	}
	if !slices.Equal(before, after) {
		b.put(store.StaticIDs, id[:], after)
		b.put(store.StaticKinds, append(kindPrefix(kind), id[:]...), after)
	}
	b.statics = append(b.statics, change)
}

func kindPrefix(kind string) []byte { return append([]byte{byte(len(kind))}, kind...) }

func idAtEnd(key []byte) static.ID { return static.ID(key[len(key)-len(static.ID{}):]) }

// retile moves the static entities to their tiles if the world's cell size has changed. It can be cut off, and done again.
func (o *Operator) retile(s store.Store) error {
	cellSize := o.node.CellSize()
	if o.staticTotals.Count == 0 || o.staticTotals.CellSize == cellSize {
		o.staticTotals.CellSize = cellSize
		return nil
	}
	o.config.Logger.Warn("the cell size has changed, so the static entities are filed anew", "count", o.staticTotals.Count)
	o.staticTotals.CellSize = 0
	for from := []byte{}; from != nil; {
		rows, next, err := o.retilePage(s, from, cellSize)
		if err != nil {
			return err
		}
		if from = next; next == nil {
			o.staticTotals.CellSize = cellSize
		}
		rows.put(store.Facts, staticTotalsKey, encode(o.staticTotals))
		if err := s.Commit(func(w *store.Writer) { o.write(w, rows) }); err != nil {
			return err
		}
	}
	return nil
}

func (o *Operator) retilePage(s store.Reader, from []byte, cellSize float64) (rows *changes, next []byte, err error) {
	const pageSize = 16_384
	var keys [][]byte
	err = s.Scan(store.StaticIDs, nil, from, func(id, tile []byte) bool {
		if len(keys) == pageSize {
			next = slices.Clone(id)
		} else {
			keys = append(keys, slices.Concat(tile, id))
		}
		return next == nil
	})
	if err != nil {
		return nil, nil, err
	}
	rows = new(changes)
	var bad error
	err = s.Gather(store.Statics, keys, 1, func(_ int, key, value []byte) {
		r, _, err := o.decodeRecord(value)
		id := idAtEnd(key)
		if err != nil {
			bad = fmt.Errorf("entity %s does not fit this world: %w", id.Of(ident.PeerID(o.node.ID())), err)
			return
		}
		tile := static.KeyOf(&r.blueprint, cellSize).Bytes()
		rows.put(store.Statics, key, nil)
		rows.put(store.Statics, slices.Concat(tile, id[:]), slices.Clone(value))
		rows.put(store.StaticIDs, id[:], tile)
		rows.put(store.StaticKinds, append(kindPrefix(r.Kind), id[:]...), tile)
	})
	return rows, next, cmp.Or(err, bad)
}
