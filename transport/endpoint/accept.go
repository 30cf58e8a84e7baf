package endpoint

import (
	"bytes"
	"slices"

	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

// A pending handshake has been answered. It may be a replay, so it replaces nothing until a packet opens under its keys.
type pending struct {
	origin
	slot                 *slot
	peer                 session.PublicKey
	hello                []byte
	attempt, peerAttempt attempt
	// The link whose keys it replaces. Nil: it opens one.
	rekeys     *Link
	response   []byte
	answeredAt seam.Time
	repeats    int
}

// An origin tells a repeated initiation from a new one. A copy that comes another way is new, so that the confirmation of
// a handshake proves the one path along which its response has gone.
type origin struct {
	initiation session.Fingerprint
	path       path.Path
}

// A pendingTable has the oldest first.
type pendingTable struct{ ordered.Map[origin, *pending] }

func (t *pendingTable) oldest() *pending {
	for _, p := range t.All() {
		return p
	}
	return nil
}

func (t *pendingTable) deadline() seam.Time {
	if t.Len() == 0 {
		return seam.Never
	}
	return t.oldest().answeredAt.Add(handshakeTimeout)
}

func (e *Endpoint) expirePending(now seam.Time) {
	for now >= e.pending.deadline() || e.pending.Len() > maxPending {
		e.dropPending(e.pending.oldest())
	}
}

func (e *Endpoint) dropPending(p *pending) {
	e.pending.Delete(p.origin)
	delete(e.slots, p.slot.index)
}

// dropPendingOf follows the opening of a link, which the peer's crossed dial must not replace. The dial of another node
// with that key is another attempt.
func (e *Endpoint) dropPendingOf(peer session.PublicKey, theirs attempt) {
	for _, p := range e.pending.All() {
		if p.peer == peer && p.rekeys == nil && p.peerAttempt == theirs {
			e.dropPending(p)
		}
	}
}

func (e *Endpoint) readInitiation(now seam.Time, from path.Path, packet []byte) {
	if !e.id.Addressed(packet) {
		if e.load.admitsMismatch(now) {
			e.queue(from, nil, e.id.AnswerMismatch(packet, e.note))
		}
		return
	}
	came := origin{session.FingerprintOf(packet), from}
	if p := e.pending.Get(came); p != nil {
		if p.repeats++; p.repeats <= maxRepeats {
			e.queue(from, nil, p.response)
		}
		return
	}
	if !e.load.admitsUnproven(now) {
		if !e.id.Proven(now, from.Name(), packet) {
			e.queue(from, nil, e.id.Challenge(now, from.Name(), packet))
			return
		}
		if !e.load.admitsProven(from.Addr.Addr()) {
			return
		}
	}
	if incoming, err := e.id.Accept(packet); err == nil && incoming.Peer != e.id.Public() {
		e.respond(now, came, incoming, min(amplification*len(packet), session.MaxPacket)-session.ResponseOverhead-payloadHeader)
	}
}

func (e *Endpoint) respond(now seam.Time, came origin, incoming *session.Incoming, room int) {
	kind, theirs, hello, ok := split(incoming.Payload)
	p := &pending{origin: came, peer: incoming.Peer, hello: hello, peerAttempt: theirs, answeredAt: now}
	var answer []byte
	outcome, link := byte(admitted), e.links[p.peer]
	switch {
	case ok && kind == rekeys && link != nil && link.state != dialling && bytes.Equal(hello, link.name[:]):
		p.rekeys = link
	case ok && kind == rekeys:
		outcome = unknown
	case !ok || kind != opens || link == nil && len(e.links) >= e.maxLinks:
		return
	default:
		if answer, ok = e.listener.Answer(now, p.peer, came.path, hello, room); len(answer) > room {
			return
		}
		if p.attempt = e.attemptWith(p.peer); !ok {
			outcome = refused
		}
	}
	p.slot = e.newSlot()
	p.slot.pending = p
	// The payload fits, and the peer's keys have been used in reading.
	p.slot.keys, p.response, _ = incoming.Respond(p.slot.index, slices.Concat([]byte{outcome}, p.attempt[:], answer))
	e.pending.Set(came, p)
	if e.queue(came.path, nil, p.response); outcome != admitted {
		e.dropPending(p)
	}
}

// confirm takes the first packet under the keys of a pending handshake.
func (e *Endpoint) confirm(now seam.Time, s *slot, packet []byte) {
	p, link, seen := s.pending, e.links[s.pending.peer], new(session.Window)
	if p.rekeys != nil {
		seen = &p.rekeys.seen
	} else if link != nil && p.crosses(link) {
		seen = &link.seen
	}
	number, payload, ok := s.keys.Open(e.opened[:], packet, seen)
	switch {
	case !ok:
		return
	case p.rekeys == nil && reliable.Ends(payload):
		e.dropPending(p) // The peer has thought better of it.
		return
	case p.rekeys != nil && p.rekeys != link, link == nil && len(e.links) >= e.maxLinks:
		return
	case p.rekeys == nil && link != nil && p.crosses(link) && e.winsAgainst(p.peer):
		// The peer will find this end's dial in turn, and go on under its keys.
		link.deliver(now, number, payload)
		return
	}
	if e.pending.Delete(p.origin); p.rekeys != nil {
		link.useKeys(now, s)
		link.move(now, p.path, now.Sub(p.answeredAt), true)
	} else {
		link = e.open(now, s, link)
	}
	if link.state != closed {
		link.take(now, number, payload)
	}
}

// crosses reports whether the peer has answered the link's dial, and has not taken that link.
func (p *pending) crosses(link *Link) bool {
	return link.state == unconfirmed && link.peerAttempt == p.peerAttempt
}

// open makes a link of the peer's dial. One that the peer has had nothing of can go on as it is.
func (e *Endpoint) open(now seam.Time, s *slot, link *Link) *Link {
	p := s.pending
	var replaced *Link
	if link != nil && link.state != dialling && !p.crosses(link) {
		replaced = link
		if farewell := e.listener.Replacing(now, replaced, p.hello); farewell != nil {
			replaced.Close(now, farewell)
		} else {
			replaced.remove()
		}
	}
	link = e.Link(p.peer)
	link.Guess(min(now.Sub(p.answeredAt), longestGuess))
	link.endDial()
	link.forgetKeys()
	link.useKeys(now, s)
	link.state, link.dialled, link.name, link.path = open, false, s.keys.Name, p.path
	link.greetedAt, link.heardAt = p.answeredAt, now
	e.dropPendingOf(p.peer, p.peerAttempt)
	if replaced != nil {
		e.listener.Closed(now, replaced, ErrReplaced)
	}
	if link.state != closed {
		e.listener.Opened(now, link, p.hello)
	}
	return link
}
