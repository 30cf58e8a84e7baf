// Package endpoint runs all of a node's links on bare packets. It is given (time, source, bytes), and gives back (destination,
// bytes) and its next deadline. It is an engine part, not public API. It imports only session, reliable, path and internal.
//
// It knows peers only by their session keys. Who may enter, where a peer is and what the messages mean are its Listener's.
package endpoint

import (
	"bytes"
	"container/heap"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

// A Listener decides who may have a link, and hears what happens on each. It may call Link, and any method of one but Next. The
// bytes that it is given are valid only during the call.
type Listener interface {
	// Answer judges a peer's first packet, which may be a replay from a forged address. So it must change nothing, and have
	// nothing sent. An answer over room bytes is not sent.
	Answer(now seam.Time, peer session.PublicKey, from path.Path, hello []byte, room int) (answer []byte, admit bool)
	// Replacing precedes the end of a link in whose place the peer has opened another. It returns a farewell for the old path, or nil.
	Replacing(now seam.Time, old *Link, hello []byte) (farewell []byte)
	// Opened gives the peer's answer if the link was Dialled, and otherwise its hello. If two dials cross, it may come
	// once for each, and the link loses nothing.
	Opened(now seam.Time, link *Link, greeting []byte)
	// Stalled says that answers are overdue, so that the peer may have to be dialled along other paths.
	Stalled(now seam.Time, link *Link)
	// Rekeyed follows each later handshake, which has proved the link's path. The peer has started it, or else this end.
	Rekeyed(now seam.Time, link *Link, before path.Path, byPeer bool)
	// Closed is the last word on a link that the node has not closed itself.
	Closed(now seam.Time, link *Link, why error)
	Message(now seam.Time, link *Link, message []byte)
	Datagram(now seam.Time, link *Link, sentAt seam.Time, datagram []byte)
	// Receipt comes once for each datagram that has a tag, unless the link closes first.
	Receipt(now seam.Time, link *Link, tag uint64, arrived bool)
	Measured(now seam.Time, link *Link, sample reliable.Sample)
	// Ready says that a lane which is held could send.
	Ready(link *Link)
}

// A Packet has yet to be wrapped for its path.
type Packet struct {
	To   path.Path
	Data []byte
	// Link is nil in an answer to a handshake. Content is as in reliable.Packet.
	Link    *Link
	Content int
}

// An Endpoint is not safe for concurrent use.
type Endpoint struct {
	id       *session.Identity
	listener Listener
	maxLinks int
	note     session.Note
	// When the node last came out of a sleep.
	resumedAt seam.Time

	links map[session.PublicKey]*Link
	// What each of the node's indexes stands for.
	slots   map[session.Index]*slot
	pending pendingTable
	load    load

	timers timers
	// The links that have been touched since their timers were set, and how many of them have been looked at.
	woken  []*Link
	seen   int
	outbox []Packet
	// Buffers for one packet: as it has been opened, before it is sealed, and after.
	opened, plain, sealed [session.MaxPacket]byte
}

// A slot is one handshake, and then its keys.
type slot struct {
	index session.Index
	// Nil until the response has come.
	keys *session.Keys
	// Exactly one of these is set.
	link    *Link
	pending *pending
	keyedAt seam.Time
}

// New returns an endpoint that takes no caller while it has so many links. The note is for callers with another prologue.
func New(id *session.Identity, note session.Note, listener Listener, maxLinks int) *Endpoint {
	return &Endpoint{id: id, note: note, listener: listener, maxLinks: maxLinks, links: map[session.PublicKey]*Link{}, slots: map[session.Index]*slot{}}
}

// Find returns nil if there is no link to a peer.
func (e *Endpoint) Find(peer session.PublicKey) *Link { return e.links[peer] }

// Link returns the one to a peer, on which messages may be sent at once. A new one opens when either end dials.
func (e *Endpoint) Link(peer session.PublicKey) *Link {
	l := e.links[peer]
	if l == nil {
		l = &Link{endpoint: e, peer: peer, attempt: e.attemptWith(peer)}
		l.Conn, e.links[peer] = reliable.New(connListener{l}, defaultRoundTrip), l
		heap.Push(&e.timers, l)
	}
	return l
}

// Resume follows a gap in the node's own running. The silence was its own, so peers get a fresh chance to answer.
func (e *Endpoint) Resume(now seam.Time) { e.resumedAt = now }

// Receive takes any packet that has come to the node, and ignores one that is of no use. It does not keep the bytes. It returns
// the link whose keys have opened the packet, if any.
func (e *Endpoint) Receive(now seam.Time, from path.Path, packet []byte) *Link {
	kind, index, ok := session.Classify(packet)
	if !ok {
		return nil
	}
	e.expirePending(now)
	switch s := e.slots[index]; {
	case kind == session.Initiation:
		e.readInitiation(now, from, packet)
	case s == nil:
	case s.keys == nil:
		s.link.readReply(now, s, packet)
	case s.pending != nil:
		e.confirm(now, s, packet)
	case s.link.read(now, s, packet):
		return s.link
	}
	return nil
}

// Poll returns the next packet to send, which is valid until the next call on the endpoint. Call it until it reports false
// after each batch of other calls, and once Deadline has come.
func (e *Endpoint) Poll(now seam.Time) (Packet, bool) {
	e.expirePending(now)
	for len(e.outbox) == 0 {
		link := e.nextDue(now)
		if link == nil {
			break
		}
		packet, ok := link.step(now)
		if link.state != closed {
			at := link.deadline()
			if ok {
				at = max(at, now) // Those that have waited longer go first.
			}
			e.timers.set(link, at)
		}
		if ok {
			return packet, true
		}
	}
	if len(e.outbox) == 0 {
		return Packet{}, false
	}
	packet := e.outbox[0]
	e.outbox[0], e.outbox = Packet{}, e.outbox[1:]
	return packet, true
}

// Deadline is in the past if Poll has something to do now.
func (e *Endpoint) Deadline() seam.Time {
	if len(e.outbox)+len(e.woken) > 0 {
		return 0
	}
	return min(e.timers.soonest(), e.pending.deadline())
}

func (e *Endpoint) nextDue(now seam.Time) *Link {
	for len(e.woken) > 0 {
		link := e.woken[e.seen]
		if e.woken[e.seen], e.seen = nil, e.seen+1; e.seen == len(e.woken) {
			e.woken, e.seen = e.woken[:0], 0
		}
		if link.woken = false; link.state != closed {
			return link
		}
	}
	if e.timers.soonest() <= now {
		return e.timers[0].link
	}
	return nil
}

func (e *Endpoint) queue(to path.Path, link *Link, data []byte) {
	e.outbox = append(e.outbox, Packet{to, bytes.Clone(data), link, reliable.Nothing})
}

func (e *Endpoint) newSlot() *slot {
	for {
		if index := e.id.NewIndex(); e.slots[index] == nil {
			e.slots[index] = &slot{index: index}
			return e.slots[index]
		}
	}
}
