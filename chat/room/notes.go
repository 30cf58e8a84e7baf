package room

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"slices"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
)

// outbox holds the node's notes until they have arrived, so that they can be given to the next host.
type outbox struct {
	unconfirmed      []*proto.Note
	unconfirmedBytes int
	// The number of its last note, and of its last to all.
	lastNote, lastToAll uint64
}

// inbox orders one member's notes to this node among its notes to all. They are not in the log, which spares the host
// a copy for each member. After a change of host they are sent again, and may come early.
type inbox struct {
	early      []*proto.Note
	earlyBytes int
	// The numbers of the last that has come, and of the last note to all that the game has been shown.
	had, shown uint64
	receiptDue bool
}

// A delivery is what a log entry tells the game.
type delivery struct {
	notice talk.Notice
	// Set for a note, and for a joining, with the number 0.
	author *member
	number uint64
}

// Send sends a message that has been checked to one member, or with the zero id to all.
func (r *Room) Send(to ident.PeerID, name string, data []byte, ordered bool) error {
	reader := r.member(to)
	switch {
	case r.over():
		return errClosed
	case r.own == nil:
		return fmt.Errorf("%w: the node has yet to enter the room", failure.ErrBusy)
	case reader == nil && to != ident.PeerID{}:
		return fmt.Errorf("%w: peer %v is no member of the room", failure.ErrNotFound, to)
	case !ordered:
		r.sendUnreliable(reader, name, bytes.Clone(data))
		return nil
	case r.unconfirmedBytes >= limits.NoteBytes:
		return fmt.Errorf("%w: %d bytes of the node's messages to the room have yet to arrive", failure.ErrBusy, r.unconfirmedBytes)
	}
	r.lastNote++
	n := &proto.Note{From: r.own.slot, Number: r.lastNote, Name: name, Data: bytes.Clone(data)}
	if reader != nil {
		n.To, n.After = reader.slot, r.lastToAll
	} else {
		r.lastToAll = r.lastNote
	}
	n.Signature = ed25519.Sign(r.node.Key, proto.NoteTranscript(r.key, n))
	r.unconfirmed, r.unconfirmedBytes = append(r.unconfirmed, n), r.unconfirmedBytes+sizeOf(n)
	r.submit(n)
	return nil
}

func (r *Room) submit(n *proto.Note) {
	switch r.leader {
	case nil:
	case r.own:
		r.enqueue(r.own, n)
		r.due = true
	default:
		r.sendNote(r.leader, n)
	}
}

func (r *Room) sendNote(to *member, n *proto.Note) {
	r.send(to, &proto.RoomMessage{Body: &proto.RoomMessage_Note{Note: n}})
}

func (r *Room) confirm(arrived func(*proto.Note) bool) {
	r.unconfirmed = slices.DeleteFunc(r.unconfirmed, func(n *proto.Note) bool {
		if arrived(n) {
			r.unconfirmedBytes -= sizeOf(n)
		}
		return arrived(n)
	})
}

// authorOf checks a note.
func (r *Room) authorOf(n *proto.Note) (*member, error) {
	author := r.inSlot(n.GetFrom())
	switch {
	case author == nil || len(n.GetName()) > limits.Name || len(n.GetData()) > limits.Shared:
		return nil, errMalformed
	case !r.node.Verify(author.contact.Peer, proto.NoteTranscript(r.key, n), n.GetSignature()):
		return nil, errForged
	}
	return author, nil
}

func (r *Room) readNote(from *member, n *proto.Note) error {
	if r.leader != r.own && r.leader != from {
		return nil
	}
	author, err := r.authorOf(n)
	switch {
	case err != nil:
		return err
	case r.leader == r.own && author == from:
		r.enqueue(from, n)
	case r.leader == from && n.GetTo() == r.own.slot:
		r.takeNote(author, n)
	default:
		return errMalformed
	}
	return nil
}

// takeNote takes one that is for this node alone.
func (r *Room) takeNote(author *member, n *proto.Note) {
	if author.receiptDue = true; n.GetNumber() > author.had && author.earlyBytes < 2*limits.NoteBytes {
		author.had, author.early, author.earlyBytes = n.GetNumber(), append(author.early, n), author.earlyBytes+sizeOf(n)
		r.showEarly(author)
	}
}

func (r *Room) showEarly(author *member) {
	for len(author.early) > 0 && !author.unannounced && author.early[0].GetAfter() <= author.shown {
		n := author.early[0]
		author.early, author.earlyBytes = author.early[1:], author.earlyBytes-sizeOf(n)
		r.notify(noticeOf(author, n))
	}
}

// noticeOf copies the data, which the game may change while the log still holds it.
func noticeOf(author *member, n *proto.Note) talk.Notice {
	return talk.Notice{Kind: talk.RoomData, Peer: author.contact.Peer, Name: n.GetName(), Data: bytes.Clone(n.GetData()), Ordered: true, ToAll: n.GetTo() == 0}
}

// writeNote acts on a note in the log.
func (r *Room) writeNote(n *proto.Note) error {
	author, err := r.authorOf(n)
	if err != nil {
		return err
	}
	if n.GetTo() != 0 || n.GetNumber() <= author.said {
		return errMalformed
	}
	if author.said = n.GetNumber(); author == r.own {
		r.confirm(func(own *proto.Note) bool { return own.GetTo() == 0 && own.GetNumber() <= n.GetNumber() })
	}
	r.show(delivery{noticeOf(author, n), author, n.GetNumber()})
	return nil
}

// show waits while the node is taking over, since notes for it alone that came earlier may still be on their way.
func (r *Room) show(s delivery) {
	if r.withheld = append(r.withheld, s); !r.claiming() {
		r.showWithheld()
	}
}

func (r *Room) showWithheld() {
	withheld := r.withheld
	r.withheld = nil
	for _, s := range withheld {
		if r.notify(s.notice); s.author != nil {
			s.author.shown, s.author.unannounced = s.number, false
			r.showEarly(s.author)
		}
	}
}

func (r *Room) readReceipt(from *member, receipt *proto.NoteReceipt) {
	if r.hosting() {
		r.passReceipt(from, receipt)
	} else if from == r.leader {
		r.takeReceipt(receipt)
	}
}

func (r *Room) takeReceipt(receipt *proto.NoteReceipt) {
	r.confirm(func(n *proto.Note) bool {
		return n.GetTo() != 0 && n.GetTo() == receipt.GetSeat() && n.GetNumber() <= receipt.GetNumber()
	})
}
