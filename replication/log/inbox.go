package log

import (
	"cmp"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// A Record is a reliable event, a despawn or a direct message that has come for the game.
type Record struct {
	Position uint64
	After    *proto.Dependencies
	// Size is the bytes that it keeps alive.
	Size int
	// At Deadline it waits no longer, and nor does anything before it.
	Deadline seam.Time
	Deliver  func(now seam.Time)
}

// A Sender is what an inbox needs to know of the peer whose records it holds.
type Sender interface {
	// Followed returns nil unless the game is shown one of its streams, and more of that can come.
	Followed(stream uint64) *Cursor
	// Behind reports whether the game is shown an entity that the sender has taken over, as an earlier owner's.
	Behind(*proto.Adoption) bool
	// Inherits reports whether it is shown any that is known to have been given to the sender.
	Inherits() bool
	// Tag returns what it would call a direct message to this node at a position.
	Tag(position uint64) uint32
	// Gaps reports whether events are missing of any stream that the game is shown, and SkipGaps gives up on them.
	Gaps() bool
	SkipGaps()
}

// An Inbox holds one sender's records until all that came before them in its log have been delivered.
type Inbox struct {
	records []Record
	size    int
	// The position of the last direct message that has come.
	message uint64
	// That of the last record that has been delivered.
	delivered uint64
}

// Size is the bytes that are held.
func (in *Inbox) Size() int { return in.size }

// Empty reports whether no record is held.
func (in *Inbox) Empty() bool { return len(in.records) == 0 }

// Passed reports whether a later record than that at some position has been delivered.
func (in *Inbox) Passed(position uint64) bool { return position < in.delivered }

// NoteMessage takes the position of a direct message that has come, whether it is accepted or not.
func (in *Inbox) NoteMessage(position uint64) { in.message = max(in.message, position) }

// Add holds a record until Release.
func (in *Inbox) Add(record Record) {
	record.Size += eventOverhead
	at := len(in.records)
	if at > 0 && in.records[at-1].Position > record.Position {
		at, _ = slices.BinarySearchFunc(in.records, record.Position, func(held Record, position uint64) int { return cmp.Compare(held.Position, position) })
	}
	in.records, in.size = slices.Insert(in.records, at, record), in.size+record.Size
}

// Release delivers the records that have nothing more to wait for, and those that it takes to come within a size.
func (in *Inbox) Release(now seam.Time, from Sender, size int) {
	for len(in.records) > 0 {
		first := in.records[0]
		if from.Gaps() || !in.satisfied(first.After, from) {
			if in.size <= size && !slices.ContainsFunc(in.records, func(r Record) bool { return now >= r.Deadline }) {
				return
			}
			from.SkipGaps()
		}
		in.records[0], in.size = Record{}, in.size-first.Size
		in.records = in.records[1:]
		in.delivered = max(in.delivered, first.Position)
		first.Deliver(now)
	}
}

func (in *Inbox) satisfied(after *proto.Dependencies, from Sender) bool {
	for named := range slices.Chunk(after.GetStreams(), 3) {
		if c := from.Followed(named[0]); c != nil && (c.Position < named[1] || c.received < named[2]) {
			return false
		}
	}
	for i, position := range after.GetMessages() {
		if position > in.message && from.Tag(position) == after.GetTags()[i] {
			return false
		}
	}
	// A full list may have left some out.
	return !slices.ContainsFunc(after.GetAdoptions(), from.Behind) && (len(after.GetAdoptions()) < limits.Adoptions || !from.Inherits())
}

// ValidDependencies reports whether some, which may be nil, are fit for a Record.
func ValidDependencies(m *proto.Dependencies) bool {
	return len(m.GetStreams())%3 == 0 && len(m.GetStreams()) <= 3*(limits.Dependencies+1) &&
		len(m.GetMessages()) == len(m.GetTags()) && len(m.GetTags()) <= limits.Dependencies &&
		len(m.GetAdoptions()) <= limits.Adoptions && !slices.ContainsFunc(m.GetAdoptions(), func(a *proto.Adoption) bool {
		_, ok := ident.EntityFromBytes(a.GetEntity())
		return !ok
	})
}
