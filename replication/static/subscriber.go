package static

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A message is sent once it has this many bytes, which leaves room for the largest entity. No entity is added while that
	// much waits on the link, so a slow follower gets only the latest version.
	messageSize = 32 << 10
	// About what a removal takes, and a version in a bucket.
	goneSize, stepSize = 22, 8
	// The operator is asked for this many of one subscriber's tiles at a time.
	loadAhead = 512
	// A subscriber may have this many tiles and entities looked through in a second, and save up for the second time.
	workRate, workBurst = 50_000, 2 * time.Second
)

// All that a keeper says takes one lane, where a town holds up no pose and no answer. What a follower says is small, and must
// not wait for what it forwards.
const keeperClass, followerClass = seam.Forwarding, seam.Interest

// A subscriber is a follower as its keeper knows it.
type subscriber struct {
	// Nil: the keeper's own node.
	link    *transport.Link
	watches ordered.Map[Key, *watch]
	// Those that have yet to be sent whole, oldest first, and those with news since.
	filling ordered.Map[*watch, struct{}]
	dirty   ordered.Map[*watch, struct{}]
	// The last Follow that has been read, and the last that it knows to be answered.
	seen, answered uint64
	// It has been told to start afresh.
	refused bool
	// The size of its tiles when it got them.
	bytes int
	work  meter.Meter

	// The message that is being made, and about how large it is.
	out  []*proto.Tile
	size int
}

// A watch is one subscriber's on one tile.
type watch struct {
	by     *subscriber
	tile   *heldTile
	number uint64
	// What the subscriber has said that it has, and whether that has been compared with the tile.
	cached   *proto.Cached
	compared bool
	charged  int
	// The highest version that it has, and the removals that it has yet to be sent.
	cursor uint64
	gone   []*proto.Gone
}

// follow takes a nil link for the node's own follower.
func (k *Keeper) follow(now seam.Time, link *transport.Link, m *proto.Follow) {
	peer := k.home.node.Peer
	if link != nil {
		peer = link.Peer()
	}
	s := k.subscribers.Get(peer)
	if s == nil {
		s = &subscriber{link: link}
		k.subscribers.Set(peer, s)
	}
	if m.GetFresh() {
		k.clear(s)
		s.refused = false
	} else if s.refused {
		return
	}
	drop, dropOK := keysOf(m.GetDrop())
	add, addOK := keysOf(m.GetAdd())
	for _, key := range slices.Concat(drop, add) {
		k.unwatch(s.watches.Get(key))
	}
	s.seen = m.GetNumber()
	k.busy.Set(s, struct{}{})
	inRange := dropOK && addOK && s.watches.Len()+len(add) <= limits.FollowedTiles &&
		!slices.ContainsFunc(m.GetCached(), func(c *proto.Cached) bool { return c.GetIndex() >= uint32(len(add)) || len(c.GetDigests()) == 0 })
	if !inRange {
		k.home.node.Reject(peer, "tiles out of range")
	}
	if s.refused = !inRange || k.watches+len(add) > limits.KeptWatches; s.refused {
		if k.clear(s); !s.congested() {
			k.send(now, s, &proto.Tiles{Full: true})
		}
		return
	}
	for _, key := range add {
		k.watch(s, key)
	}
	for _, c := range m.GetCached() {
		s.watches.Get(add[c.GetIndex()]).cached = c
	}
}

func (k *Keeper) watch(s *subscriber, key Key) {
	if s.watches.Has(key) {
		return
	}
	t := k.tiles[key]
	if t == nil {
		t = &heldTile{key: key}
		k.tiles[key] = t
	}
	w := &watch{by: s, tile: t, number: s.seen}
	t.watches, k.watches = append(t.watches, w), k.watches+1
	s.watches.Set(key, w)
	s.filling.Set(w, struct{}{})
}

// unwatch may be given nil.
func (k *Keeper) unwatch(w *watch) {
	if w == nil {
		return
	}
	s, t := w.by, w.tile
	s.watches.Delete(t.key)
	s.filling.Delete(w)
	s.dirty.Delete(w)
	s.bytes, k.watches = s.bytes-w.charged, k.watches-1
	if t.watches = slices.DeleteFunc(t.watches, func(other *watch) bool { return other == w }); len(t.watches) > 0 {
		return
	}
	for _, e := range t.entries {
		delete(k.byID, e.id)
	}
	delete(k.tiles, t.key)
	k.wanted.Delete(t.key)
	k.bytes -= t.size
}

func (k *Keeper) ended(link *transport.Link) {
	if s := k.subscribers.Get(link.Peer()); s != nil && s.link == link {
		k.clear(s)
		k.subscribers.Delete(link.Peer())
	}
}

func (k *Keeper) clear(s *subscriber) {
	for _, w := range s.watches.All() {
		k.unwatch(w)
	}
	k.busy.Delete(s)
}

func (k *Keeper) markDirty(w *watch) {
	if w.compared {
		w.by.dirty.Set(w, struct{}{})
		k.busy.Set(w.by, struct{}{})
	}
}

func (k *Keeper) flush(now seam.Time) {
	for s := range k.busy.All() {
		for w := range s.dirty.All() {
			if k.catchUp(now, w) {
				s.dirty.Delete(w)
			}
		}
		answered, loading := k.fill(now, s)
		if len(s.out) > 0 || answered != s.answered {
			s.answered = answered
			k.post(now, s)
		}
		if s.dirty.Len() == 0 && (loading || s.filling.Len() == 0) {
			k.busy.Delete(s)
		}
	}
}

// fill sends new tiles in their order. It returns the last Follow that is answered, and whether the next waits for the operator.
func (k *Keeper) fill(now seam.Time, s *subscriber) (answered uint64, loading bool) {
	for w := range s.filling.All() {
		if !w.compared {
			switch {
			case s.bytes >= limits.FollowedStaticBytes || s.work.Debt(now) > workBurst || s.congested():
				return w.number - 1, false
			case !w.tile.loaded:
				k.want(s)
				return w.number - 1, true
			}
			s.work.Spend(now, 1+len(w.tile.entries), workRate, 0)
			w.compared, w.charged, s.bytes = true, w.tile.size, s.bytes+w.tile.size
			k.compare(now, w)
		}
		if !k.catchUp(now, w) {
			return w.number - 1, false
		}
		s.filling.Delete(w)
	}
	return s.seen, false
}

func (s *subscriber) congested() bool { return s.link != nil && s.link.Waiting() >= messageSize }

func (k *Keeper) want(s *subscriber) {
	count := 0
	for w := range s.filling.All() {
		if !w.tile.loaded && !k.wanted.Has(w.tile.key) {
			k.wanted.Set(w.tile.key, s)
			k.news = true
		}
		if count++; count == loadAhead {
			return
		}
	}
}

// compare tells the subscriber which of its versions still hold, in each bucket where that is not all.
func (k *Keeper) compare(now seam.Time, w *watch) {
	digests, through := w.cached.GetDigests(), w.cached.GetThrough()
	if w.cached, w.cursor = nil, through; len(digests) == 0 {
		return
	}
	entries := w.tile.entries[:w.tile.after(through)]
	for _, e := range entries {
		bucket, share := scatter(e.version, len(digests))
		digests[bucket] -= share
	}
	var differing []*proto.Bucket
	byIndex, last, size := map[uint32]*proto.Bucket{}, map[uint32]uint64{}, 0
	for i, rest := range digests {
		if rest != 0 {
			differing, size = append(differing, &proto.Bucket{Index: uint32(i)}), size+stepSize
			byIndex[uint32(i)] = differing[len(differing)-1]
		}
	}
	for _, e := range entries {
		if i, _ := scatter(e.version, len(digests)); byIndex[i] != nil {
			byIndex[i].Steps, last[i], size = append(byIndex[i].Steps, e.version-last[i]), e.version, size+stepSize
		}
	}
	if size > messageSize {
		w.cursor, k.part(now, w, 0).Fresh = 0, true
	} else if size > 0 {
		k.part(now, w, size).Buckets = differing
	}
}

// catchUp reports whether the subscriber has now been sent all of a tile. Removals are small, and do not wait.
func (k *Keeper) catchUp(now seam.Time, w *watch) bool {
	for _, gone := range w.gone {
		part := k.part(now, w, goneSize)
		part.Gone = append(part.Gone, gone)
	}
	w.gone = nil
	for _, e := range w.tile.entries[w.tile.after(w.cursor):] {
		if w.by.congested() {
			return false
		}
		part := k.part(now, w, len(e.encoded))
		part.Statics, w.cursor = append(part.Statics, e.encoded), e.version
	}
	return true
}

// part returns the tile's place in the next message, for so many more bytes.
func (k *Keeper) part(now seam.Time, w *watch, size int) *proto.Tile {
	s, key := w.by, w.tile.key.Bytes()
	if s.size >= messageSize {
		k.post(now, s)
	}
	if s.size += size; len(s.out) == 0 || !slices.Equal(s.out[len(s.out)-1].GetKey(), key) {
		s.out, s.size = append(s.out, &proto.Tile{Key: key}), s.size+len(key)
	}
	return s.out[len(s.out)-1]
}

func (k *Keeper) post(now seam.Time, s *subscriber) {
	m := &proto.Tiles{Answered: s.answered, Floor: k.floor, Tiles: s.out}
	s.out, s.size = nil, 0
	k.send(now, s, m)
}

func (k *Keeper) send(now seam.Time, s *subscriber, m *proto.Tiles) {
	if m.Seen = s.seen; s.link == nil {
		k.home.readTiles(now, k.home.sources.Get(k.home.node.Peer), m)
	} else {
		s.link.Send(keeperClass, &proto.Message{Body: &proto.Message_Tiles{Tiles: m}})
	}
}
