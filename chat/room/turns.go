package room

import (
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// The host writes about a packet of log entries at a time, and only once most links have taken the last. Notes thus wait
// in their authors' queues, which take turns, and not on the links.
const batchBytes = 1100

// turns is one author's place in the line. Authors get equal shares of the host's bytes, whatever the size of their notes.
type turns struct {
	// Its notes that wait for their turn, and the size of those and of the ones that their readers have yet to confirm.
	queue []*proto.Note
	owed  int
	// What its notes have cost so far. It saves up nothing while it is silent.
	served uint64
}

func (r *Room) enqueue(author *member, n *proto.Note) {
	switch {
	case author.fate != staying:
	case author.owed > 3*(limits.NoteBytes+limits.Shared) && author != r.own:
		author.fate = dropped // An honest one repeats its notes on a new link, but never has this many.
	case r.claiming() && n.GetTo() == r.own.slot:
		r.takeNote(author, n)
	default:
		if len(author.queue) == 0 {
			author.served = max(author.served, r.turnsAt)
		}
		author.queue, author.owed = append(author.queue, n), author.owed+sizeOf(n)
	}
}

func (r *Room) giveTurns(now seam.Time) {
	if r.backedUp() {
		return
	}
	for size := 0; size < batchBytes; {
		author := r.nextAuthor()
		// Small notes would have to wait for a large one in the same message.
		if author == nil || size > 0 && r.costOf(author.queue[0]) > batchBytes {
			return
		}
		size += r.takeTurn(now, author)
	}
}

// nextAuthor is the one that will have had least once its next note has gone, or nil if no note waits.
func (r *Room) nextAuthor() (next *member) {
	var least uint64
	for _, m := range r.members {
		if len(m.queue) == 0 {
			continue
		}
		if after := m.served + uint64(r.costOf(m.queue[0])); next == nil || after < least {
			next, least = m, after
		}
	}
	return next
}

// costOf is the bytes that a note takes on the average link.
func (r *Room) costOf(n *proto.Note) int {
	if n.GetTo() != 0 {
		return 1 + sizeOf(n)/len(r.members)
	}
	return sizeOf(n)
}

func (r *Room) backedUp() bool {
	waiting := 0
	for m := range r.others {
		if m.link != nil && m.link.Open() && m.link.Waiting() > 0 {
			waiting++
		}
	}
	return 2*waiting >= len(r.members)
}

// takeTurn passes on a member's next note, and returns its cost.
func (r *Room) takeTurn(now seam.Time, author *member) int {
	n := author.queue[0]
	cost := r.costOf(n)
	author.queue[0], author.queue = nil, author.queue[1:]
	r.turnsAt, author.served = max(r.turnsAt, author.served), author.served+uint64(cost)
	if reader := r.inSlot(n.GetTo()); reader != nil {
		r.pass(now, author, reader, n)
	} else if author.owed -= sizeOf(n); n.GetTo() == 0 && n.GetNumber() > author.said {
		r.record(now, &proto.LogEntry{Body: &proto.LogEntry_Note{Note: n}})
	}
	return cost
}

func (r *Room) drain(now seam.Time, m *member) {
	for len(m.queue) > 0 {
		r.takeTurn(now, m)
	}
}
