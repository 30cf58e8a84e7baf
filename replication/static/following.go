package static

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
)

// A Follow has at most this many tiles and digests, and then those of one more tile.
const followSize = 2048

// An entity that is missing after a time out of touch may have been despawned, or only have woken or moved.
const causeUnknown = view.OwnerLost

// A tile is what a follower has of one keeper's.
type tile struct {
	key     Key
	entries ordered.Map[ID, *Entry]
	size    int
	// Nil while it is only in the cache.
	source *source
	// The Follow that has asked for it, or zero, and how many digests that had.
	askedIn uint64
	buckets int
	// Whether all that it has is known to hold, and whether it lacks nothing.
	current, whole bool
	// It is in the follower's list of the changed.
	changed bool
}

func (f *Follower) follow(s *source, p *place) {
	t := f.recall(s.contact.Peer, p.key)
	t.source, s.bytes, p.tiles = s, s.bytes+t.size, append(p.tiles, t)
	s.tiles.Set(p.key, t)
	s.unasked.Set(p.key, t)
}

func (f *Follower) unfollow(s *source, key Key) {
	t, p := s.tiles.Get(key), f.places.Get(key)
	p.tiles = slices.DeleteFunc(p.tiles, func(other *tile) bool { return other == t })
	f.hideTile(t, view.OutOfRange)
	if t.askedIn != 0 && s.startedIn != 0 {
		s.dropped = append(s.dropped, key)
	}
	s.tiles.Delete(key)
	s.unasked.Delete(key)
	s.awaited.Delete(key)
	t.source, t.askedIn, t.current, t.whole, s.bytes = nil, 0, false, false, s.bytes-t.size
	f.remember(s.contact.Peer, t)
}

// start asks for everything anew, on a new link.
func (f *Follower) start(now seam.Time, s *source) {
	s.dropped, s.awaited = nil, ordered.Map[Key, *tile]{}
	for key, t := range s.tiles.All() {
		t.askedIn = 0
		s.unasked.Set(key, t)
	}
	s.startedIn = f.lastNumber + 1
	f.askOnce(now, s, true)
}

func (f *Follower) ask(now seam.Time, s *source) {
	for s.startedIn != 0 && len(s.dropped)+s.unasked.Len() > 0 && (s.link == nil || !s.link.Congested()) {
		f.askOnce(now, s, false)
	}
}

func (f *Follower) askOnce(now seam.Time, s *source, fresh bool) {
	f.lastNumber++
	size := min(len(s.dropped), followSize)
	m := &proto.Follow{Number: f.lastNumber, Fresh: fresh, Drop: listsOf(s.dropped[:size])}
	s.dropped = s.dropped[size:]
	var add []Key
	for key, t := range s.unasked.All() {
		if size >= followSize {
			break
		}
		if t.askedIn, t.buckets = f.lastNumber, (t.entries.Len()+bucketSize-1)/bucketSize; t.buckets > 0 {
			m.Cached = append(m.Cached, t.summary(len(add)))
		}
		add, size = append(add, key), size+1+t.buckets
		s.unasked.Delete(key)
		s.awaited.Set(key, t)
	}
	if m.Add = listsOf(add); s.link == nil {
		f.own.follow(now, nil, m)
	} else {
		s.link.Send(followerClass, &proto.Message{Body: &proto.Message_Follow{Follow: m}})
	}
}

func (t *tile) summary(index int) *proto.Cached {
	m := &proto.Cached{Index: uint32(index), Digests: make([]uint32, t.buckets)}
	for _, e := range t.entries.All() {
		bucket, share := scatter(e.version, t.buckets)
		m.Digests[bucket] += share
		m.Through = max(m.GetThrough(), e.version)
	}
	return m
}

func (f *Follower) readTiles(now seam.Time, s *source, m *proto.Tiles) {
	switch {
	case s == nil || s.startedIn == 0 || m.GetSeen() < s.startedIn:
		return
	case m.GetClosed():
		f.readClosed(now, s)
		return
	case m.GetFull():
		s.stop()
		f.fail(now, s)
		return
	}
	s.untold = s.link != nil && (s.untold || s.failures > 0 || s.told != s.contact.Incarnation)
	s.answering, s.failures, s.expiresAt, s.floor = true, 0, 0, m.GetFloor()
	for _, part := range m.GetTiles() {
		key, _ := readKey(part.GetKey())
		// What was sent before the keeper had read the tile's last Follow is of no use.
		if t := s.tiles.Get(key); t != nil && t.askedIn != 0 && t.askedIn <= m.GetSeen() && !f.readTile(now, t, part) {
			f.node.Reject(s.contact.Peer, "static entities out of range")
		}
	}
	for key, t := range s.awaited.All() {
		if t.askedIn > m.GetAnswered() {
			break
		}
		t.current, t.whole = true, true
		s.awaited.Delete(key)
		f.touch(t)
	}
}

func (f *Follower) readTile(now seam.Time, t *tile, m *proto.Tile) bool {
	// The keeper has a version that the node has passed, as it may after a restore.
	behind := len(m.GetBuckets()) > 0 && t.buckets > 0 && !f.keepOnly(now, t, m.GetBuckets())
	if behind || m.GetFresh() {
		for id := range t.entries.All() {
			f.remove(now, t, id, lingerTime, causeUnknown)
		}
	}
	if behind {
		t.askedIn = 0
		t.source.awaited.Delete(t.key)
		t.source.unasked.Set(t.key, t)
		return true
	}
	t.current, t.buckets = true, 0
	defer f.touch(t)
	for _, gone := range m.GetGone() {
		switch id := gone.GetId(); {
		case len(id) != len(ID{}):
			return false
		case gone.GetReason() == proto.Gone_REASON_WOKEN:
			f.remove(now, t, ID(id), lingerTime, view.OutOfRange)
		case gone.GetReason() == proto.Gone_REASON_MOVED:
			f.remove(now, t, ID(id), 0, view.OutOfRange)
		default:
			f.remove(now, t, ID(id), 0, view.Despawned)
		}
	}
	for _, encoded := range m.GetStatics() {
		e := readEntry(encoded)
		// The keeper stops at the limit, but only between tiles.
		if e == nil || t.source.bytes >= 2*limits.FollowedStaticBytes || t.entries.Len() > limits.Replicas {
			return false
		}
		f.remove(now, t, e.id, 0, view.OutOfRange)
		t.put(e)
		t.source.bytes += e.size()
	}
	return true
}

// keepOnly drops the versions that are missing from their buckets, and reports false if those name one that the tile lacks.
func (f *Follower) keepOnly(now seam.Time, t *tile, buckets []*proto.Bucket) bool {
	differs, holds := map[uint32]bool{}, map[uint64]bool{}
	for _, b := range buckets {
		differs[b.GetIndex()] = true
		var version uint64
		for _, step := range b.GetSteps() {
			version += step
			holds[version] = true
		}
	}
	for id, e := range t.entries.All() {
		if bucket, _ := scatter(e.version, t.buckets); differs[bucket] && !holds[e.version] {
			f.remove(now, t, id, lingerTime, causeUnknown)
		}
		delete(holds, e.version)
	}
	return len(holds) == 0
}

func (t *tile) put(e *Entry) {
	t.entries.Set(e.id, e)
	t.size += e.size()
}

// remove has an entity vanish after some time, unless it is shown anew by then.
func (f *Follower) remove(now seam.Time, t *tile, id ID, after time.Duration, why view.Reason) {
	if e := t.entries.Get(id); e != nil {
		t.entries.Delete(id)
		t.size, t.source.bytes = t.size-e.size(), t.source.bytes-e.size()
		f.retire(departure{id.Of(t.source.contact.Peer), e, now.Add(after), why}, now)
	}
}
