package room

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// The host writes about a packet of minutes at a time, and only once most links have taken the last. Notes thus wait
	// in their authors' queues, which take turns, and not on the links.
	batchBytes = 1100
	// A member that leaves something unacknowledged for this long is dropped.
	lagPatience = 20 * time.Second
)

// charge is what a host keeps of a member.
type charge struct {
	// Its notes that wait for their turn, and the size of those and of the ones that their readers have yet to confirm.
	queue []*proto.Note
	owed  int
	// The notes for it alone that it has yet to confirm.
	passed []passedNote

	// It follows the node on the present link. It has been sent so many minutes, and has confirmed so many.
	synced         bool
	sent, progress uint64
	// Since when it has kept the node waiting. Zero: it does not.
	awaitedAt seam.Time
	// Not nil until another member knows that it has joined. A next host would otherwise not wait for what it has seen.
	admission *proto.Admission
}

type passedNote struct {
	*proto.Note
	author *member
	at     seam.Time
}

func (r *Room) hosting() bool { return r.own != nil && r.leader == r.own && !r.claiming() }

func (r *Room) enqueue(author *member, n *proto.Note) {
	switch {
	case author.owed > 3*(limits.NoteBytes+limits.Shared) && author != r.own:
		author.fate = dropped // An honest one repeats its notes on a new link, but never has this many.
	case r.claiming() && n.GetTo() == r.own.seat:
		r.takeNote(author, n)
	default:
		author.queue, author.owed = append(author.queue, n), author.owed+sizeOf(n)
	}
}

func (r *Room) preside(now seam.Time) {
	if !r.backedUp() {
		for size, idle := 0, 0; size < batchBytes && idle < len(r.members); {
			r.turn = (r.turn + 1) % len(r.members)
			if taken := r.takeTurn(now, r.members[r.turn]); taken > 0 {
				size, idle = size+taken, 0
			} else {
				idle++
			}
		}
	}
	for m := range r.others {
		if m.out() && len(m.queue) == 0 {
			r.dismiss(now, m)
		}
	}
	r.publish(now)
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

// takeTurn passes on a member's next note, and returns what that costs for each member.
func (r *Room) takeTurn(now seam.Time, author *member) int {
	if len(author.queue) == 0 {
		return 0
	}
	n := author.queue[0]
	reader := r.seated(n.GetTo())
	author.queue[0], author.queue = nil, author.queue[1:]
	if reader != nil {
		r.pass(now, author, reader, n)
		return 1 + sizeOf(n)/len(r.members)
	}
	if author.owed -= sizeOf(n); n.GetTo() == 0 && n.GetNumber() > author.said {
		r.record(now, &proto.Minute{Body: &proto.Minute_Note{Note: n}})
	}
	return sizeOf(n)
}

// pass sends a note to its one reader, behind the minutes so far.
func (r *Room) pass(now seam.Time, author, reader *member, n *proto.Note) {
	if reader == r.own {
		author.owed -= sizeOf(n)
		r.takeNote(author, n)
		return
	}
	if reader.passed = append(reader.passed, passedNote{n, author, now}); reader.synced {
		r.catchUp(now, reader, r.excerpt(reader.sent))
		r.sendNote(reader, n)
	}
}

func (r *Room) passReceipt(reader *member, receipt *proto.NoteReceipt) {
	author := r.seated(receipt.GetSeat())
	reader.forgetPassed(func(p passedNote) bool {
		return p.GetFrom() == receipt.GetSeat() && p.GetNumber() <= receipt.GetNumber()
	})
	switch forAuthor := (&proto.NoteReceipt{Seat: reader.seat, Number: receipt.GetNumber()}); {
	case author == r.own:
		r.takeReceipt(forAuthor)
	case author != nil && author.synced && !r.linkTo(author).Congested():
		r.send(author, &proto.RoomMessage{Body: &proto.RoomMessage_Receipt{Receipt: forAuthor}})
	}
}

func (m *member) forgetPassed(done func(passedNote) bool) {
	m.passed = slices.DeleteFunc(m.passed, func(p passedNote) bool {
		if done(p) {
			p.author.owed -= sizeOf(p.Note)
		}
		return done(p)
	})
}

// record writes a minute of the node's own.
func (r *Room) record(now seam.Time, minute *proto.Minute) {
	if err := r.write(now, minute); err != nil {
		r.node.Log.Error("own minute refused", "room", r.ID, "error", err)
	}
	if minute.GetNote() == nil {
		r.advertise()
	}
}

func (r *Room) dismiss(now seam.Time, m *member) {
	minute := &proto.Minute{Body: &proto.Minute_Dropped{Dropped: m.seat}}
	if m.fate == left {
		minute.Body = &proto.Minute_Left{Left: m.seat}
	} else if m.link != nil && m.link.Open() {
		r.disown(m.link)
	}
	m.forgetPassed(func(passedNote) bool { return true })
	r.record(now, minute)
	for other := range r.others {
		other.forgetPassed(func(p passedNote) bool { return p.author == m })
	}
}

// publish sends each member what it lacks. Most lack the same, which is encoded once.
func (r *Room) publish(now seam.Time) {
	var messages [][]byte
	var from uint64
	end := r.end().count
	settled, known, alone := end, uint64(0), true
	for m := range r.others {
		if settled = min(settled, m.progress); m.admission == nil {
			known, alone = max(known, m.progress), false
		}
	}
	for m := range r.others {
		if m.admission != nil && (alone || known >= m.sent) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_Admission{Admission: m.admission}})
			m.admission, alone = nil, false
			r.resume(now, m)
		}
		if !m.synced || m.sent == end {
			continue
		}
		if messages == nil || from != m.sent {
			messages, from = r.excerpt(m.sent), m.sent
		}
		r.catchUp(now, m, messages)
	}
	r.settle(settled)
	for m := range r.others {
		late := m.awaitedAt != 0 && now.Sub(m.awaitedAt) >= lagPatience || len(m.passed) > 0 && now.Sub(m.passed[0].at) >= lagPatience
		if m.fate == staying && (late || r.bytes > limits.MinutesBytes && m.progress == settled) {
			m.fate = dropped
		}
	}
}

func (r *Room) catchUp(now seam.Time, m *member, messages [][]byte) {
	for _, message := range messages {
		r.linkTo(m).SendEncoded(seam.Chat, message)
	}
	if m.sent = r.end().count; m.awaitedAt == 0 && m.progress < m.sent {
		m.awaitedAt = now
	}
}

// resume starts to send to a member. Its own notes go first, and it puts them in their places.
func (r *Room) resume(now seam.Time, m *member) {
	m.synced, m.awaitedAt = true, 0
	for i := range m.passed {
		m.passed[i].at = now
		r.sendNote(m, m.passed[i].Note)
	}
}

func (r *Room) readProgress(now seam.Time, m *member, count uint64) {
	if !r.hosting() || !m.synced || count <= m.progress || count > m.sent {
		return
	}
	if m.progress, m.awaitedAt = count, now; count == m.sent {
		m.awaitedAt = 0
	}
}

func (r *Room) readKnock(now seam.Time, link *transport.Link, knock uint64) {
	if !r.hosting() || r.backlogged(link) {
		deny(link, r.tag(), knock, false)
		return
	}
	if old := r.memberAt(link); old != nil {
		r.drain(now, old)
		r.dismiss(now, old)
	}
	if len(r.members) >= r.capacity {
		deny(link, r.tag(), knock, true)
		return
	}
	r.record(now, &proto.Minute{Body: &proto.Minute_Joined{Joined: link.Contact().Signed}})
	admission := &proto.Admission{Knock: knock, Name: r.name, Capacity: uint32(r.capacity), Unlisted: r.unlisted, Mark: r.end().proto(), Term: r.term}
	for _, m := range r.members {
		admission.Seats = append(admission.Seats, &proto.Admission_Seat{Number: m.seat, Contact: r.contactOf(m), Said: m.said})
	}
	if m := r.memberAt(link); m != nil {
		m.adopt(link)
		m.admission, m.sent, m.progress = admission, r.end().count, r.end().count
	}
}

// backlogged reports whether a peer knocks so often that it would fill the minutes.
func (r *Room) backlogged(link *transport.Link) bool {
	const mostVisits = 8
	visits := 0
	for _, peer := range r.gone[max(len(r.gone)-mostVisits, 0):] {
		if peer == link.Peer() {
			visits++
		}
	}
	return visits == mostVisits && len(r.kept) > 2*mostVisits
}

func (r *Room) contactOf(m *member) []byte {
	if m == r.own {
		return r.node.Contact.Signed
	}
	return m.contact.Signed
}

func (r *Room) drain(now seam.Time, m *member) {
	for len(m.queue) > 0 {
		r.takeTurn(now, m)
	}
}

// resign ends the minutes with the host's leaving, which has the next take over at once.
func (r *Room) resign(now seam.Time) {
	r.drain(now, r.own)
	r.kept = append(r.kept, keptMinute{&proto.Minute{Body: &proto.Minute_Left{Left: r.own.seat}}, r.own.seat})
	r.publish(now)
}

func deny(link *transport.Link, tag, knock uint64, full bool) {
	if !link.Congested() {
		send(link, &proto.RoomMessage{Room: tag, Body: &proto.RoomMessage_Denial{Denial: &proto.Denial{Knock: knock, Full: full}}})
	}
}
