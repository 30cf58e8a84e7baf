package endpoint

import (
	"bytes"
	"container/heap"
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

// Why a link is Closed, beside a *Refusal, a *Mismatch, a *reliable.Ended and reliable.ErrMalformed.
var (
	ErrSilent    = fmt.Errorf("%w: the peer does not answer", failure.ErrUnreachable)
	ErrIdle      = fmt.Errorf("%w: the link was not in use", failure.ErrClosed)
	ErrForgotten = fmt.Errorf("%w: the peer has restarted, or has given the link up", failure.ErrClosed)
	ErrReplaced  = fmt.Errorf("%w: the peer has opened another link", failure.ErrClosed)

	errClosed = fmt.Errorf("%w: the link has ended", failure.ErrClosed)
)

// A Refusal is a peer's answer to a hello that it does not admit.
type Refusal struct{ Answer []byte }

func (*Refusal) Error() string { return "the peer has refused the link" }
func (*Refusal) Unwrap() error { return failure.ErrRefused }

// A Mismatch is the word of a peer that has another prologue.
type Mismatch struct{ Note session.Note }

func (*Mismatch) Error() string { return "the peer is of another world or protocol" }

type state uint8

const (
	dialling    state = iota // It has no keys yet. What is sent waits.
	unconfirmed              // The peer has answered the dial, and has yet to use those keys.
	open
	closed
)

// A Link is this node's half of a conversation with one peer.
type Link struct {
	*reliable.Conn
	// Owner is the Listener's to use.
	Owner any

	endpoint          *Endpoint
	peer              session.PublicKey
	path              path.Path
	state             state
	dialled, stranger bool
	// The peer is watched for good, or until it is next heard.
	kept, checking bool
	seen           session.Window
	// That of the keys which opened it.
	name session.Name
	// Each end's, until the link is open.
	attempt, peerAttempt attempt

	// The keys that the peer may use, oldest first, and those that this end does, with their age.
	slots   []*slot
	sending *session.Keys
	keyedAt seam.Time
	// Nil unless a handshake of this end's is under way.
	dial *dial

	greetedAt, heardAt, pingedAt, sentAt seam.Time
	// When the peer was first asked for an answer since it was heard. Zero: it has not been.
	askedAt seam.Time
	timer   int
	// It is in the endpoint's line of those to look at.
	woken bool
}

// Peer is the other end.
func (l *Link) Peer() session.PublicKey { return l.peer }

// Path is the last on which the peer has shown that it receives.
func (l *Link) Path() path.Path { return l.path }

// Dialled reports whether the link runs on this end's dial. If not, the peer may never have had this end's hello.
func (l *Link) Dialled() bool { return l.dialled }

// GreetedAt is when the hello or the answer was made that the peer has had.
func (l *Link) GreetedAt() seam.Time { return l.greetedAt }

// HeardAt is zero until the link has opened.
func (l *Link) HeardAt() seam.Time { return l.heardAt }

// Silence is how long the peer has left this end without the answer that it has asked for.
func (l *Link) Silence(now seam.Time) time.Duration {
	if l.askedAt == 0 {
		return 0
	}
	return now.Sub(max(l.askedAt, l.endpoint.resumedAt))
}

// Send is reliable.Conn.Send.
func (l *Link) Send(lane reliable.Lane, message []byte) (uint64, error) {
	if !l.wake() {
		return 0, errClosed
	}
	return l.Conn.Send(lane, message)
}

// Post is reliable.Conn.Post.
func (l *Link) Post(now seam.Time, datagram []byte, tag uint64, urgent bool) error {
	if !l.wake() {
		return errClosed
	}
	return l.Conn.Post(now, datagram, tag, urgent)
}

// Keep has the link stay open while it carries nothing, and end soon if the peer falls silent.
func (l *Link) Keep(on bool) {
	if on != l.kept {
		l.kept = on
		l.wake()
	}
}

// Check asks the peer for a sign of life at once.
func (l *Link) Check() {
	if !l.checking {
		l.checking = true
		l.wake()
	}
}

// Checking reports whether that has yet to come.
func (l *Link) Checking() bool { return l.checking }

// Next returns a packet ahead of Poll, for a caller that gives the link a turn with lanes that are otherwise held. Like Poll's,
// it is valid until the next call on the endpoint.
func (l *Link) Next(now seam.Time) (Packet, bool) {
	if l.state == dialling || !l.wake() {
		return Packet{}, false
	}
	return l.next(now)
}

// Close drops what has not been delivered, and tells the peer in one packet, which may be lost. The farewell has at most
// reliable.MaxFarewell bytes. Close may be called again.
func (l *Link) Close(now seam.Time, farewell []byte) {
	if l.state == closed {
		return
	}
	if e := l.endpoint; l.sending != nil {
		last := l.End(now, e.plain[:], farewell)
		e.queue(l.path, l, l.sending.Seal(e.sealed[:], last.Number, last.Data))
	}
	l.remove()
}

func (l *Link) remove() {
	e := l.endpoint
	l.endDial()
	l.forgetKeys()
	delete(e.links, l.peer)
	heap.Remove(&e.timers, l.timer)
	l.state = closed
}

func (l *Link) forgetKeys() {
	for _, s := range l.slots {
		delete(l.endpoint.slots, s.index)
	}
	l.slots, l.sending = nil, nil
}

func (l *Link) fail(now seam.Time, why error) {
	if l.state != closed {
		l.remove()
		l.endpoint.listener.Closed(now, l, why)
	}
}

// wake has the next Poll look at the link. It reports false if that is closed.
func (l *Link) wake() bool {
	if l.state != closed && !l.woken {
		l.woken, l.endpoint.woken = true, append(l.endpoint.woken, l)
	}
	return l.state != closed
}

// read takes a packet for keys that the link has, and reports whether they have opened it.
func (l *Link) read(now seam.Time, s *slot, packet []byte) bool {
	number, payload, ok := s.keys.Open(l.endpoint.opened[:], packet, &l.seen)
	if ok = ok && now.Sub(s.keyedAt) < rejectAfter; ok {
		l.take(now, number, payload)
	}
	return ok
}

func (l *Link) hear(now seam.Time) { l.heardAt, l.askedAt, l.checking = now, 0, false }

func (l *Link) take(now seam.Time, number uint64, payload []byte) {
	if l.state == unconfirmed {
		l.state = open
		l.endpoint.dropPendingOf(l.peer, l.peerAttempt)
	}
	l.deliver(now, number, payload)
}

func (l *Link) deliver(now seam.Time, number uint64, payload []byte) {
	e := l.endpoint
	l.seen.Mark(number)
	l.hear(now)
	if err := l.Receive(now, number, payload); err != nil {
		l.fail(now, err)
	}
	if l.wake() && l.MustAcknowledge() {
		if packet, ok := l.next(now); ok {
			packet.Data = bytes.Clone(packet.Data)
			e.outbox = append(e.outbox, packet)
		}
	}
	l.offer()
}

func (l *Link) offer() {
	if l.state != closed && l.state != dialling && l.Ready() != 0 {
		l.endpoint.listener.Ready(l)
	}
}

func (l *Link) next(now seam.Time) (Packet, bool) {
	e := l.endpoint
	packet, ok := l.Conn.Next(now, e.plain[:])
	if !ok || l.state == closed { // A receipt may have had the listener close it.
		return Packet{}, false
	}
	if l.sentAt = now; packet.Asks && l.askedAt == 0 {
		l.askedAt = now
	}
	return Packet{l.path, l.sending.Seal(e.sealed[:], packet.Number, packet.Data), l, packet.Content}, true
}

// connListener passes on what a link receives, until that is closed.
type connListener struct{ *Link }

func (l connListener) Message(now seam.Time, _ reliable.Lane, message []byte) {
	if l.state != closed {
		l.endpoint.listener.Message(now, l.Link, message)
	}
}

func (l connListener) Datagram(now, sentAt seam.Time, datagram []byte) {
	if l.state != closed {
		l.endpoint.listener.Datagram(now, l.Link, sentAt, datagram)
	}
}

func (l connListener) Receipt(now seam.Time, tag uint64, arrived bool) {
	if l.state != closed {
		l.endpoint.listener.Receipt(now, l.Link, tag, arrived)
	}
}

func (l connListener) Measured(now seam.Time, sample reliable.Sample) {
	if l.state != closed {
		l.endpoint.listener.Measured(now, l.Link, sample)
	}
}
