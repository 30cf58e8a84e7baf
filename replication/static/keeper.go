package static

import (
	"cmp"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/transport"
)

// A Keeper holds the tiles that are followed. Its operator loads them, and tells it of each change.
type Keeper struct {
	// The node's own, which follows it like any other.
	home  *Follower
	floor uint64

	tiles   map[Key]*heldTile
	byID    map[ID]heldEntry
	bytes   int
	watches int
	// What the operator is to look up, and whether it has yet to hear of some of that.
	wanted   ordered.Map[Key, *subscriber]
	searches ordered.Map[ident.EntityID, []found]
	news     bool
	// Who is charged for the tiles that it is reading, even if they are dropped meanwhile.
	reading map[Key]*subscriber

	subscribers ordered.Map[ident.PeerID, *subscriber]
	// Those that have something to be sent.
	busy ordered.Map[*subscriber, struct{}]
}

type found = func(seam.Time, *replication.Blueprint)

type heldTile struct {
	key    Key
	loaded bool
	// By rising version.
	entries []*Entry
	size    int
	watches []*watch
}

type heldEntry struct {
	*Entry
	tile *heldTile
}

// after is the place of the first entry with a higher version.
func (t *heldTile) after(version uint64) int {
	i, exact := slices.BinarySearchFunc(t.entries, version, func(e *Entry, v uint64) int { return cmp.Compare(e.version, v) })
	if exact {
		i++
	}
	return i
}

// Keep makes a node a keeper, and has its world told. No generation that its entities have had in an earlier run reaches the floor.
func Keep(now seam.Time, home *Follower, floor uint64) *Keeper {
	k := &Keeper{home: home, floor: floor, tiles: map[Key]*heldTile{}, byID: map[ID]heldEntry{}}
	home.own, home.replicator.Statics = k, k
	home.hear(now, home.node.Contact)
	home.flood(keeperClass, home.node.Contact)
	return k
}

// Close takes the entities out of the world.
func (k *Keeper) Close(now seam.Time) {
	k.home.own, k.home.replicator.Statics = nil, nil
	for _, s := range k.subscribers.All() {
		k.send(now, s, &proto.Tiles{Closed: true})
	}
	for _, entity := range k.Sought(limits.StaticSearches) {
		k.Found(now, entity, nil)
	}
}

// HasNews reports whether Wanted or Sought has more to say than when it was last called.
func (k *Keeper) HasNews() bool { return k.news }

// Wanted returns up to so many tiles that are waiting for Load.
func (k *Keeper) Wanted(most int) (keys []Key) {
	k.news, k.reading = false, map[Key]*subscriber{}
	for key, s := range k.wanted.All() {
		if len(keys) == most || k.bytes >= limits.KeptStaticBytes {
			break
		}
		keys, k.reading[key] = append(keys, key), s
	}
	return keys
}

// Load takes all that a tile has now.
func (k *Keeper) Load(now seam.Time, key Key, entries []*Entry) {
	k.reading[key].work.Spend(now, len(entries), workRate, 0)
	k.wanted.Delete(key)
	k.news = k.news || k.wanted.Len() > 0
	t := k.tiles[key]
	if t == nil || t.loaded {
		return
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.version, b.version) })
	for _, e := range entries {
		k.add(t, e)
	}
	t.loaded = true
	for _, w := range t.watches {
		k.busy.Set(w.by, struct{}{})
	}
}

func (k *Keeper) add(t *heldTile, e *Entry) {
	t.entries, t.size, k.bytes, k.byID[e.id] = append(t.entries, e), t.size+e.size(), k.bytes+e.size(), heldEntry{e, t}
}

// Put takes an entity's new version, which is higher than any before.
func (k *Keeper) Put(key Key, id ID, version uint64, b *replication.Blueprint) {
	t := k.tiles[key]
	if old := k.byID[id]; old.tile == t {
		k.take(old)
	} else {
		k.Remove(id, proto.Gone_REASON_MOVED)
	}
	if t != nil && t.loaded {
		k.add(t, NewEntry(id, version, b))
		for _, w := range t.watches {
			k.markDirty(w)
		}
	}
}

// Remove takes an entity that is static no more.
func (k *Keeper) Remove(id ID, why proto.Gone_Reason) {
	old := k.byID[id]
	if k.take(old); old.tile == nil {
		return
	}
	for _, w := range old.tile.watches {
		if w.compared {
			w.gone = append(w.gone, &proto.Gone{Id: id[:], Reason: why})
			k.markDirty(w)
		}
	}
}

func (k *Keeper) take(old heldEntry) {
	if t := old.tile; t != nil {
		i := t.after(old.version)
		t.entries, t.size, k.bytes = slices.Delete(t.entries, i-1, i), t.size-old.size(), k.bytes-old.size()
		delete(k.byID, old.id)
	}
}

// Followers returns the links of the other peers that follow a tile.
func (k *Keeper) Followers(key Key) (links []*transport.Link) {
	if t := k.tiles[key]; t != nil {
		for _, w := range t.watches {
			if w.by.link != nil {
				links = append(links, w.by.link)
			}
		}
	}
	return links
}

// Loaded implements replication.Statics.
func (k *Keeper) Loaded(entity ident.EntityID) bool {
	return k.byID[IDOf(entity)].tile != nil && !k.searches.Has(entity)
}

// Find implements replication.Statics.
func (k *Keeper) Find(now seam.Time, entity ident.EntityID, tell found) {
	if waiting := k.searches.Get(entity); k.searches.Len() < limits.StaticSearches && len(waiting) < limits.StaticSearches {
		k.searches.Set(entity, append(waiting, tell))
		k.news = true
	} else {
		tell(now, nil)
	}
}

// Sought returns up to so many entities that are waiting for Found.
func (k *Keeper) Sought(most int) (entities []ident.EntityID) {
	for entity := range k.searches.All() {
		if len(entities) == most {
			break
		}
		entities = append(entities, entity)
	}
	return entities
}

// Found takes nil for an entity that is not there.
func (k *Keeper) Found(now seam.Time, entity ident.EntityID, b *replication.Blueprint) {
	waiting := k.searches.Get(entity)
	k.searches.Delete(entity)
	k.news = k.news || k.searches.Len() > 0
	for _, tell := range waiting {
		tell(now, b)
	}
}

// Held counts the entities that are in memory.
func (k *Keeper) Held() int { return len(k.byID) }
