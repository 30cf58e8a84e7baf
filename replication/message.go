package replication

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

const (
	// What a waiting message costs beside its bytes, so that empty ones count too.
	messageOverhead = 128
	// Nobody watches an unused link, so after this silence its peer may have restarted or moved. Messages
	// then wait for a sign of life, since one that has gone into a dead link cannot safely be sent again.
	doubtAfter = 7 * time.Second
	// A receiver holds a message to an entity for its turn, and then for the entity. It has answered by now.
	answerWithin = 3 * holdTime
)

var (
	errNotFound = fmt.Errorf("%w: the peer is not in the world, or cannot be reached", failure.ErrUnreachable)
	errLinkLost = fmt.Errorf("%w: the peer was lost before it confirmed the message", failure.ErrUnreachable)
	errNoEntity = fmt.Errorf("%w: the entity has despawned, or its peer has restarted", failure.ErrNotOwner)
)

// A Message is a game's direct message to a peer. Its values have been checked.
type Message struct {
	To ident.PeerID
	// Zero unless it is for one of the peer's entities.
	Entity   ident.EntityID
	Name     string
	Data     []byte
	Reliable bool

	// Not nil if it is an event of one of the node's entities.
	emitter *Original
	// The same at its receiver: that entity's stream.
	stream ident.EntityID

	at, sentAt        seam.Time
	position, follows uint64
	after             *proto.Dependencies
	sent              *transport.Mark
	redirects         int
}

func (m *Message) addressed() bool { return m.Entity != ident.EntityID{} }

// A mailbox holds the messages to one peer that wait for a link, and those not yet confirmed.
type mailbox struct {
	waiting []*Message
	// The size of those, and of the unconfirmed ones that may have to follow their entity.
	bytes int
	// Nil while they wait for a silent link to answer.
	search *overlay.Search
	// It is kept while any is unconfirmed.
	link        *transport.Link
	unconfirmed []*Message
}

// lastPosition is that of the latest reliable message that may not have arrived, or zero.
func (box *mailbox) lastPosition() (position uint64) {
	for _, list := range [...][]*Message{box.unconfirmed, box.waiting} {
		for _, m := range list {
			position = max(position, m.position)
		}
	}
	return position
}

// Send sends a message, first looking for its peer if there is no link. It copies the data.
func (r *Replicator) Send(now seam.Time, m Message) error {
	m.at, m.Data = now, bytes.Clone(m.Data)
	if m.Reliable && m.addressed() {
		return r.sendToEntity(now, &m)
	}
	return r.send(now, &m, nil, false)
}

// send takes the peer's contact if that is known. A message that has been accepted already is not refused for being too far ahead.
func (r *Replicator) send(now seam.Time, m *Message, theirs *contact.Contact, accepted bool) error {
	if m.To == r.node.Peer {
		r.receive(now, &arrival{Message: m, from: m.To, until: now.Add(holdTime)})
		return nil
	}
	box, n := cmp.Or(r.mailboxes.Get(m.To), &mailbox{}), r.neighbours.Get(m.To)
	link, inTouch := r.links.Find(m.To), n != nil && n.link != nil && len(n.sends)+len(n.replicas) > 0
	if !inTouch && (link == nil || !link.Open()) {
		if theirs = cmp.Or(theirs, r.KnownContact(m.To)); theirs != nil {
			link, inTouch = r.links.To(theirs), true
		}
	}
	open := link != nil && link.Open()
	direct := len(box.waiting) == 0 && link != nil && (inTouch || open && !doubtful(now, link))
	behind := m.Reliable && direct && (link.Congested() || n != nil && n.link != nil && !r.catchUp(now, n))
	switch {
	case !accepted && (behind || box.bytes >= limits.Backlog && (!direct || m.Reliable && m.addressed())):
		return errBehind(m.To)
	case direct || len(box.waiting) > 0:
	case open:
		box.search = nil
	default:
		if box.search = r.directory.Reach(now, m.To); box.search == nil {
			return fmt.Errorf("%w: the node is already looking for %d peers; try again later", failure.ErrBusy, limits.Searches)
		}
	}
	if r.sendChanges(now); m.Reliable {
		m.after, m.position = r.dependencies(now, nil), r.log.Append()
		m.follows = r.entityQueues[m.Entity].before(m)
	}
	if r.mailboxes.Set(m.To, box); direct {
		box.dispatch(now, link, m)
		return nil
	}
	if link != nil {
		link.Check()
	}
	box.waiting, box.bytes = append(box.waiting, m), box.bytes+len(m.Data)+messageOverhead
	return nil
}

// KnownContact returns a peer's if it has come with one of its entities, which saves a search.
func (r *Replicator) KnownContact(peer ident.PeerID) *contact.Contact {
	for i := 0; r.forwarded.holds(peer) && i < len(r.forwarded.marks); i++ {
		if t := r.forwarded.marks[i].replica; t.Owner() == peer {
			return r.contactOf(t)
		}
	}
	return nil
}

func doubtful(now seam.Time, link *transport.Link) bool { return now.Sub(link.HeardAt()) >= doubtAfter }

func (m *Message) proto() *proto.Message {
	body := &proto.Direct{Name: m.Name, Data: m.Data, ClockMs: transport.Clock(m.at), Position: m.position, After: m.after, Follows: m.follows}
	if m.addressed() {
		body.Entity = m.Entity.Bytes()
	}
	if m.emitter != nil {
		body.Emitter = m.emitter.id.Counter
	}
	return &proto.Message{Body: &proto.Message_Direct{Direct: body}}
}

func (box *mailbox) dispatch(now seam.Time, link *transport.Link, m *Message) {
	if !m.Reliable {
		link.PostMessage(seam.Updates, m.proto())
		return
	}
	if m.sent, m.sentAt = link.SendDirect(m.proto()), now; m.addressed() {
		box.bytes += len(m.Data) + messageOverhead
	}
	if box.link == nil {
		box.link = link
		link.Keep()
	}
	box.unconfirmed = append(box.unconfirmed, m)
}

// postWaiting sends the messages that waited for a link to open, or to answer.
func (r *Replicator) postWaiting(now seam.Time, link *transport.Link) {
	box := r.mailboxes.Get(link.Peer())
	if box == nil || len(box.waiting) == 0 {
		return
	}
	if n := r.neighbours.Get(link.Peer()); n != nil && n.link != nil {
		r.catchUp(now, n)
	}
	for _, m := range box.takeWaiting() {
		box.dispatch(now, link, m)
	}
}

// settleMessages keeps the peer of a new link from waiting for messages that the node has given up on.
func (r *Replicator) settleMessages(now seam.Time, link *transport.Link) {
	if r.gaveUpAt != 0 && now.Sub(r.gaveUpAt) < 2*log.Retention && link.OpenedAt() == now {
		link.SendDirect(&proto.Message{Body: &proto.Message_Direct{Direct: &proto.Direct{Position: r.log.Append(), Settled: true}}})
	}
}

func (box *mailbox) takeWaiting() (waiting []*Message) {
	waiting, box.waiting = box.waiting, nil
	for _, m := range waiting {
		box.bytes -= len(m.Data) + messageOverhead
	}
	return waiting
}

// take removes the unconfirmed messages that match. One to an entity is confirmed only by its Receipt.
func (box *mailbox) take(matches func(*Message) bool) (taken []*Message) {
	box.unconfirmed = slices.DeleteFunc(box.unconfirmed, func(m *Message) bool {
		if !m.addressed() && box.link.Delivered(m.sent) {
			return true
		}
		if !matches(m) {
			return false
		}
		if taken = append(taken, m); m.addressed() {
			box.bytes -= len(m.Data) + messageOverhead
		}
		return true
	})
	if len(box.unconfirmed) == 0 && box.link != nil {
		box.link.Release()
		box.link = nil
	}
	return taken
}

func (r *Replicator) tendMailbox(now seam.Time, peer ident.PeerID, box *mailbox) {
	r.giveUp(now, errLinkLost, box.take(func(m *Message) bool { return box.link.Delivered(m.sent) && now.Sub(m.sentAt) >= answerWithin })...)
	switch link := r.links.Find(peer); {
	case len(box.waiting) == 0:
	case box.search != nil && box.search.Ended():
		r.giveUp(now, errNotFound, box.takeWaiting()...)
	case box.search != nil:
	case link == nil || !link.Open():
		box.search = r.directory.Reach(now, peer) // With no room for a search, it tries again.
	case !doubtful(now, link):
		r.postWaiting(now, link)
	}
	if len(box.waiting)+len(box.unconfirmed) == 0 {
		r.mailboxes.Delete(peer)
	}
}

// returnMessages reports those that a link's peer had not confirmed when it ended.
func (r *Replicator) returnMessages(now seam.Time, link *transport.Link) {
	if box := r.mailboxes.Get(link.Peer()); box != nil && box.link == link {
		r.giveUp(now, errLinkLost, box.take(func(*Message) bool { return true })...)
	}
}

func (r *Replicator) giveUp(now seam.Time, why error, messages ...*Message) {
	for _, m := range messages {
		notice := view.Notice{Kind: view.Undelivered, Peer: m.To, Entity: m.Entity, Name: m.Name, Data: m.Data, Unreliable: !m.Reliable, Err: why}
		if m.Reliable {
			r.gaveUpAt = now
		}
		if m.emitter != nil {
			notice.Emitter = m.emitter.ID()
		}
		r.view.Tell(notice)
		r.arrived(now, m)
	}
}

func (r *Replicator) readDirect(now seam.Time, link *transport.Link, direct *proto.Direct, reliable bool) {
	entity, ok := ident.EntityFromBytes(direct.GetEntity())
	if !ok && len(direct.GetEntity()) > 0 || len(direct.GetName()) > limits.Name || len(direct.GetData()) > limits.Reliable || !log.ValidDependencies(direct.GetAfter()) {
		r.node.Reject(link.Peer(), "message out of range")
		return
	}
	m := &Message{Entity: entity, Name: direct.GetName(), Data: direct.GetData(), Reliable: reliable, position: direct.GetPosition(), follows: direct.GetFollows()}
	if m.at = link.LocalTime(now, direct.GetClockMs()); direct.GetEmitter() != 0 {
		m.stream = ident.EntityID{Creator: link.Peer(), Incarnation: link.Contact().Incarnation, Counter: direct.GetEmitter()}
	}
	a := &arrival{Message: m, from: link.Peer(), link: link, until: now.Add(holdTime)}
	if !reliable {
		r.receive(now, a)
		return
	}
	s := r.senderOf(now, ident.EntityID{Creator: link.Peer(), Incarnation: link.Contact().Incarnation})
	a.sender = s
	if s.NoteMessage(m.position); !direct.GetSettled() {
		r.hold(s, log.Record{Position: m.position, After: direct.GetAfter(), Size: len(m.Data), Deadline: a.until, Deliver: func(now seam.Time) { r.receive(now, a) }})
	}
	r.release(now)
}
