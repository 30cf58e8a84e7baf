package group

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// Broadcasts are kept this long for members that lack them.
	memory = time.Minute
	// A stream's last is kept longer. Its signed number tells a member that has been away how many it has lost.
	lastMemory = 10 * time.Minute
	sweepEvery = time.Second
	// What a broadcast costs beside its bytes.
	broadcastOverhead = 256
)

// A stream is what one member has said since its node started.
type stream struct {
	author ident.PeerID
	tag    uint64
	// In order: those that have been shown, and those that wait.
	broadcasts []*broadcast
	bytes      int
	// The next to show. Zero: it is not known which is the first that this node is owed.
	next uint64
	// When a broadcast last came, and when some were last asked for.
	activeAt, fetchedAt seam.Time
}

type broadcast struct {
	number               uint64
	statement, signature []byte
	// Nil once it has been shown.
	content *proto.Content
	// When it was said, on the word of those who passed it on, and when it came.
	at, keptAt seam.Time
	// The time since the one before it and since the stream's first, on its author's word.
	pause, elapsed time.Duration
	passed         bool
}

func (r *broadcast) previousAt() seam.Time { return r.at.Add(-r.pause) }

func (r *broadcast) size() int { return 2*len(r.statement) + broadcastOverhead }

func streamTag(author ident.PeerID, id uint64) uint64 {
	sum := ident.Hash("stream", author[:], ident.Uint64(id))
	return binary.BigEndian.Uint64(sum[:])
}

// search returns the place of the first broadcast from a number on.
func (s *stream) search(number uint64) (int, bool) {
	return slices.BinarySearchFunc(s.broadcasts, number, func(r *broadcast, wanted uint64) int { return cmp.Compare(r.number, wanted) })
}

// find returns nil for a broadcast that is not kept. It may be called on nil.
func (s *stream) find(number uint64) *broadcast {
	if s != nil {
		if i, held := s.search(number); held {
			return s.broadcasts[i]
		}
	}
	return nil
}

// silent reports whether no more than its last broadcast is left.
func (s *stream) silent(now seam.Time) bool { return now.Sub(s.activeAt) >= memory }

// waiting returns the first broadcast that has not been shown, or nil.
func (s *stream) waiting() *broadcast {
	if i, _ := s.search(s.next); i < len(s.broadcasts) {
		return s.broadcasts[i]
	}
	return nil
}

// stream returns one that may be new, and makes room for that.
func (g *Group) stream(author ident.PeerID, tag uint64) *stream {
	if s := g.streams.Get(tag); s != nil {
		return s
	}
	s := &stream{author: author, tag: tag, next: g.retired.Get(tag)}
	g.retired.Delete(tag)
	var idlest, authorsIdlest *stream
	authors := 0
	for _, other := range g.streams.All() {
		if idlest == nil || other.activeAt < idlest.activeAt {
			idlest = other
		}
		if other.author == author {
			if authors++; authorsIdlest == nil || other.activeAt < authorsIdlest.activeAt {
				authorsIdlest = other
			}
		}
	}
	if authors >= limits.PeerStreams {
		idlest = authorsIdlest
	}
	if authors >= limits.PeerStreams || g.streams.Len() >= limits.Streams {
		g.retire(idlest)
	}
	g.streams.Set(tag, s)
	return s
}

func (g *Group) retire(s *stream) {
	g.bytes -= s.bytes
	if g.streams.Delete(s.tag); s.next == 0 {
		return
	}
	g.retired.Trim(limits.RetiredStreams - 1)
	g.retired.Set(s.tag, s.next)
}

// next is that of any stream, retired or not.
func (g *Group) next(tag uint64) uint64 {
	if s := g.streams.Get(tag); s != nil {
		return s.next
	}
	return g.retired.Get(tag)
}

// keep makes room at the cost of a stream that has fallen silent, or else of whoever has said most.
func (g *Group) keep(now seam.Time, s *stream, r *broadcast) {
	i, _ := s.search(r.number)
	s.broadcasts, s.bytes, g.bytes = slices.Insert(s.broadcasts, i, r), s.bytes+r.size(), g.bytes+r.size()
	s.activeAt, g.activeAt = now, now
	for g.bytes > limits.GroupBytes {
		victim := s
		for _, other := range g.streams.All() {
			if other.bytes > 0 && other.silent(now) {
				victim = other
				break
			} else if other.bytes > victim.bytes {
				victim = other
			}
		}
		if victim.broadcasts[0].number < victim.next {
			g.drop(victim, 0)
		} else {
			g.drop(victim, len(victim.broadcasts)-1)
		}
	}
}

func (g *Group) drop(s *stream, i int) {
	size := s.broadcasts[i].size()
	s.broadcasts, s.bytes, g.bytes = slices.Delete(s.broadcasts, i, i+1), s.bytes-size, g.bytes-size
}

func (g *Group) tendStreams(now seam.Time) {
	if now.Sub(g.sweptAt) < sweepEvery {
		return
	}
	g.sweptAt, g.gapped = now, false
	for _, s := range g.streams.All() {
		g.advance(now, s)
		for len(s.broadcasts) > 0 && s.broadcasts[0].number < s.next {
			if age := now.Sub(s.broadcasts[0].at); age < memory || len(s.broadcasts) == 1 && age < lastMemory {
				break
			}
			g.drop(s, 0)
		}
	}
}
