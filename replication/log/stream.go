package log

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// The flags beside a property's number in a batch.
const (
	deletedFlag = 1 << iota
	namedFlag
	numberShift = iota
)

// A Stream is the records of one entity, for as long as one node owns it. It keeps only the latest of each property.
type Stream struct {
	log    *Log
	number uint64
	// The positions of its last record of state, its last anchor and its last Set.
	head, anchoredAt, setAt uint64
	// By their numbers. A deleted one keeps its number until that is needed for another name.
	properties []numbered
	// How many events of each kind it has had, and the last of the reliable ones.
	emitted, posted uint64
	events          []*Event
	// The reliable events up to this number are given to nobody any more.
	sealed uint64
	// Private says that nobody is shown the stream, so no other names it.
	Private bool

	changedAt, sharedUntil seam.Time
	// Nil unless the entity has had an earlier stream, or may have.
	adoption     *proto.Adoption
	adoptedUntil seam.Time
}

type numbered struct {
	property.Entry
	namedAt, setAt uint64
}

// An Event is one as its owner keeps it.
type Event struct {
	Name   string
	Data   []byte
	Speech bool
	At     seam.Time
	// The entity's pose, packed against the origin. Without one, it is against the anchor.
	Pose   []byte
	Origin *proto.Vec
	After  *proto.Dependencies

	position, number uint64
}

// Size is about what the event takes to keep or to forward.
func (e *Event) Size() int { return len(e.Data) + eventOverhead }

// Proto converts the event for a batch that is made now.
func (e *Event) Proto(now seam.Time) *proto.Event {
	return &proto.Event{
		Position: e.position, Number: e.number, Name: e.Name, Data: e.Data, Speech: e.Speech,
		AgeMs: uint32(now.Sub(e.At).Milliseconds()), Pose: e.Pose, Origin: e.Origin, After: e.After,
	}
}

// Open starts the stream with a number of the caller's choice.
func (l *Log) Open(number uint64, properties *property.Set) *Stream {
	s := &Stream{log: l, number: number, head: l.Append()}
	for _, entry := range properties.Since(nil) {
		s.properties = append(s.properties, numbered{entry, s.head, s.head})
	}
	return s
}

// Head is the position of the last record of state.
func (s *Stream) Head() uint64 { return s.head }

// Anchored is the position of the last anchor.
func (s *Stream) Anchored() uint64 { return s.anchoredAt }

// Emitted counts the reliable events.
func (s *Stream) Emitted() uint64 { return s.emitted }

// Seal withholds the events so far. They were for those who saw the entity where it was.
func (s *Stream) Seal() { s.sealed = s.emitted }

// Share says that third peers pass the stream on until some time, so that it may overtake others and be overtaken.
func (s *Stream) Share(until seam.Time) { s.sharedUntil = until }

// Adopt has other records name the entity until some time. Its watchers may not know yet whose it is.
func (s *Stream) Adopt(adoption *proto.Adoption, until seam.Time) {
	s.adoption, s.adoptedUntil, s.sharedUntil = adoption, until, max(s.sharedUntil, until)
}

// Shared reports whether the time given to Share or Adopt has yet to come.
func (s *Stream) Shared(now seam.Time) bool { return now < s.sharedUntil }

// Anchor records a new anchor, whose content the caller keeps.
func (s *Stream) Anchor() { s.anchoredAt = s.Note() }

// Note records other state that the caller keeps, and returns its position.
func (s *Stream) Note() uint64 {
	s.head = s.log.Append()
	return s.head
}

// Set records changes that keep the properties within their limits at each step.
func (s *Stream) Set(now seam.Time, changes ...property.Entry) {
	s.head = s.log.Append()
	s.setAt = s.head
	s.log.touch(now, s)
	for _, change := range changes {
		i := slices.IndexFunc(s.properties, func(p numbered) bool { return p.Name == change.Name })
		if i >= 0 {
			s.properties[i].Value, s.properties[i].setAt = change.Value, s.head
			continue
		}
		if i = slices.IndexFunc(s.properties, func(p numbered) bool { return p.Value == nil }); i < 0 {
			i, s.properties = len(s.properties), append(s.properties, numbered{})
		}
		s.properties[i] = numbered{change, s.head, s.head}
	}
}

// Emit records a reliable event, and keeps it.
func (s *Stream) Emit(e *Event) {
	l := s.log
	s.emitted++
	e.position, e.number = l.Append(), s.emitted
	s.events, l.kept, l.keptBytes = append(s.events, e), append(l.kept, s), l.keptBytes+e.Size()
	l.touch(e.At, s)
	l.Expire(e.At)
}

// Follows adds the stream itself to the dependencies of its next event or its end. That may come by a faster route than the
// rest, or in a bundle ahead of the batch that has replaced an earlier one.
func (s *Stream) Follows(now seam.Time, after *proto.Dependencies) *proto.Dependencies {
	if s.Shared(now) {
		after = cmp.Or(after, &proto.Dependencies{})
		after.Streams = append(after.Streams, s.number, s.setAt, s.emitted)
	}
	return after
}

// Post numbers an unreliable event.
func (s *Stream) Post(e *Event) {
	s.posted++
	e.number = s.posted
}

// Since returns the properties that have changed after a position. The caller adds the snapshot and the anchor.
func (s *Stream) Since(position uint64) *proto.Batch {
	batch := &proto.Batch{From: position, To: s.head}
	for i, p := range s.properties {
		if p.setAt <= position {
			continue
		}
		code := uint32(i) << numberShift
		if p.namedAt > position {
			code, batch.Names = code|namedFlag, append(batch.Names, p.Name)
		}
		if p.Value == nil {
			code |= deletedFlag
		} else {
			batch.Values = append(batch.Values, p.Value)
		}
		batch.Changed = append(batch.Changed, code)
	}
	if position == 0 {
		batch.Emitted = s.emitted
	}
	return batch
}

// EventsAfter returns the reliable events beyond a number that are still kept, and how many the stream has forgotten.
func (s *Stream) EventsAfter(number uint64) (events []*Event, forgotten uint64) {
	first := s.emitted - uint64(len(s.events))
	forgotten = max(first, s.sealed)
	return s.events[min(max(number, forgotten), s.emitted)-first:], forgotten
}

// Recent returns the last reliable events, as far as they are within an age and a size.
func (s *Stream) Recent(now seam.Time, age time.Duration, size int) []*Event {
	first := len(s.events)
	for ; first > 0 && s.events[first-1].number > s.sealed && now.Sub(s.events[first-1].At) <= age; first-- {
		if size -= s.events[first-1].Size(); size < 0 {
			break
		}
	}
	return s.events[first:]
}

// Fill adds events to a batch while it still fits a message, and returns the rest. An empty batch takes at least one.
func Fill(now seam.Time, batch *proto.Batch, events []*Event) (rest []*Event) {
	size := 0
	for _, value := range batch.GetValues() {
		size += len(value)
	}
	for ; len(events) > 0; events = events[1:] {
		if size += events[0].Size() + len(events[0].Name) + proto.Size(events[0].After); size > limits.Reliable/2 && (batch.GetTo() != 0 || len(batch.GetEvents()) > 0) {
			break
		}
		batch.Events = append(batch.Events, events[0].Proto(now))
	}
	return events
}
