package static

import (
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/proto"
)

// cache is the tiles that the node no longer follows, the longest unused first. Nothing of them is shown until their keeper
// has said that it still holds.
type cache struct {
	idle  ordered.Map[cacheKey, *tile]
	bytes int
}

type cacheKey struct {
	keeper ident.PeerID
	tile   Key
}

// recall takes a tile out, or returns an empty one.
func (c *cache) recall(keeper ident.PeerID, key Key) *tile {
	t := c.idle.Get(cacheKey{keeper, key})
	if t == nil {
		return &tile{key: key}
	}
	c.idle.Delete(cacheKey{keeper, key})
	c.bytes -= t.size + entryOverhead
	return t
}

func (c *cache) remember(keeper ident.PeerID, t *tile) {
	if t.entries.Len() == 0 {
		return
	}
	c.recall(keeper, t.key)
	c.idle.Set(cacheKey{keeper, t.key}, t)
	c.bytes += t.size + entryOverhead
	for oldest := range c.idle.All() {
		if c.bytes <= limits.CachedStaticBytes {
			break
		}
		c.recall(oldest.keeper, oldest.tile)
	}
}

// Cache follows Leave, and returns what Restore takes.
func (f *Follower) Cache() []byte {
	m := &proto.CacheFile{World: f.node.World[:]}
	for key, t := range f.idle.All() {
		part := &proto.Tile{Key: t.key.Bytes()}
		for _, e := range t.entries.All() {
			part.Statics = append(part.Statics, e.encoded)
		}
		m.Entries = append(m.Entries, &proto.CacheFile_Entry{Keeper: key.keeper[:], Tile: part})
	}
	return proto.Encode(m)
}

// Restore precedes all else. It passes over another world's cache, and whatever it cannot read, which is then fetched again.
func (f *Follower) Restore(cached []byte) {
	var m proto.CacheFile
	if !proto.Decode(cached, &m) || !slices.Equal(m.GetWorld(), f.node.World[:]) {
		return
	}
	for _, each := range m.GetEntries() {
		keeper, isPeer := ident.PeerFromBytes(each.GetKeeper())
		key, isKey := readKey(each.GetTile().GetKey())
		t := &tile{key: key}
		for _, encoded := range each.GetTile().GetStatics() {
			if e := readEntry(encoded); e != nil && !t.entries.Has(e.id) && t.entries.Len() < limits.Replicas {
				t.put(e)
			}
		}
		if isPeer && isKey {
			f.remember(keeper, t)
		}
	}
}
