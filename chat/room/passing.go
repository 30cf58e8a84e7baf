package room

import (
	"slices"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// passing is the host's part in one member's notes that are not for all.
type passing struct {
	// The notes for it alone that it has yet to confirm.
	passed []passedNote
	// The receipts that wait for room on its link: the latest from each reader.
	receipts []*proto.NoteReceipt
}

type passedNote struct {
	*proto.Note
	author *member
	at     seam.Time
}

// pass sends a note to its one reader, behind the log so far.
func (r *Room) pass(now seam.Time, author, reader *member, n *proto.Note) {
	if reader == r.own {
		author.owed -= sizeOf(n)
		r.takeNote(author, n)
		return
	}
	if reader.passed = append(reader.passed, passedNote{n, author, now}); reader.synced {
		r.catchUp(now, reader, r.end().count)
		r.sendNote(reader, n)
	}
}

// passAgain sends a reader all that it has yet to confirm. A note may be older than log entries that the reader lacks, so
// it goes as early as it can: right behind its author's joining.
func (r *Room) passAgain(now seam.Time, reader *member) {
	for _, author := range r.members {
		for _, p := range reader.passed {
			if p.author == author {
				r.catchUp(now, reader, author.joinedAt)
				r.sendNote(reader, p.Note)
			}
		}
	}
}

func (r *Room) passReceipt(reader *member, receipt *proto.NoteReceipt) {
	author := r.inSlot(receipt.GetSeat())
	reader.forgetPassed(func(p passedNote) bool {
		return p.GetFrom() == receipt.GetSeat() && p.GetNumber() <= receipt.GetNumber()
	})
	if forAuthor := (&proto.NoteReceipt{Seat: reader.slot, Number: receipt.GetNumber()}); author == r.own {
		r.takeReceipt(forAuthor)
	} else if author != nil {
		author.forgetReceipt(reader.slot)
		author.receipts = append(author.receipts, forAuthor)
	}
}

func (r *Room) sendReceipts(author *member) {
	if len(author.receipts) == 0 || !author.synced || r.linkTo(author).Congested() {
		return
	}
	for _, receipt := range author.receipts {
		r.send(author, &proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: receipt}})
	}
	author.receipts = nil
}

func (m *member) forgetReceipt(reader uint32) {
	m.receipts = slices.DeleteFunc(m.receipts, func(held *proto.NoteReceipt) bool { return held.GetSeat() == reader })
}

func (m *member) forgetPassed(done func(passedNote) bool) {
	m.passed = slices.DeleteFunc(m.passed, func(p passedNote) bool {
		if done(p) {
			p.author.owed -= sizeOf(p.Note)
		}
		return done(p)
	})
}
