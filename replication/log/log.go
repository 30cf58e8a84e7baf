// Package log is an owner's numbered log, and a receiver's place in it. It is an engine part, not public API. It imports only
// certificate, proto and internal, and knows nothing of links.
//
// All that a node does with its entities is a record with a position in its one Log, and so is each reliable direct message.
// The records of one entity are its Stream. A Batch is a stretch of a stream, with only the latest value of each property.
// The numbers are the same on every route, so a receiver's Cursor takes batches from any source, in any overlap, and knows
// exactly what it lacks. An Inbox then gives the game one sender's events, despawns and messages in the order of the log.
package log

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// Retention is how long a reliable event is kept for a receiver that lacks it. It outlasts the search for a new source.
	Retention = 15 * time.Second
	// What an event costs beside its data.
	eventOverhead = 160
)

// A Log numbers one node's records. Its zero value is empty.
type Log struct {
	position uint64
	// The streams that have last had a Set or a reliable event, latest first.
	recent []*Stream
	// The stream of each event that is kept, oldest first, and the size of those.
	kept      []*Stream
	keptBytes int
}

// Append returns the position of a new record.
func (l *Log) Append() uint64 {
	l.position++
	return l.position
}

// Dependencies names what a record of a stream could overtake on another route. The stream is nil for a direct message.
// It returns nil if there is nothing.
func (l *Log) Dependencies(now seam.Time, of *Stream) *proto.Dependencies {
	var named []uint64
	var adoptions []*proto.Adoption
	for _, s := range l.recent {
		if s != of && now.Sub(s.changedAt) < Retention && (s.Shared(now) || of != nil && of.Shared(now)) {
			named = append(named, s.number, s.setAt, s.emitted)
			if now < s.adoptedUntil && len(adoptions) < limits.Adoptions {
				adoptions = append(adoptions, s.adoption)
			}
		}
	}
	if named == nil {
		return nil
	}
	return &proto.Dependencies{Streams: named, Adoptions: adoptions}
}

func (l *Log) touch(now seam.Time, s *Stream) {
	if s.changedAt = now; s.Private || len(l.recent) > 0 && l.recent[0] == s {
		return
	}
	l.recent = slices.DeleteFunc(l.recent, func(other *Stream) bool { return other == s })
	l.recent = slices.Insert(l.recent[:min(len(l.recent), limits.Dependencies-1)], 0, s)
}

// Expire forgets the events that are too old, or too many.
func (l *Log) Expire(now seam.Time) {
	for len(l.kept) > 0 {
		s := l.kept[0]
		if now.Sub(s.events[0].At) < Retention && l.keptBytes <= limits.KeptEventBytes {
			return
		}
		l.keptBytes -= s.events[0].Size()
		l.kept[0], s.events[0] = nil, nil
		l.kept, s.events = l.kept[1:], s.events[1:]
	}
}
