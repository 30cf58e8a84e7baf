package transport

import (
	"slices"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/reliable"
)

// A message of more than this takes so long that state should not wait behind it.
const largeMessage = 4 << 10

// laneOf orders each class by itself, but for those that only serve the engine.
func laneOf(class seam.Class) reliable.Lane {
	switch class {
	case seam.Updates:
		return reliable.State
	case seam.Chat:
		return reliable.Messages
	case seam.Forwarding:
		return reliable.Bulk
	}
	return reliable.Control
}

// A Mark follows one update.
type Mark struct {
	lane reliable.Lane
	// Zero until its lane has it.
	number uint64
}

// messages keeps a link's updates in order although the large ones take a lane of their own. Each waits here until those
// before it in the other lane have arrived.
type messages struct {
	held      []heldUpdate
	heldBytes int
	// The numbers in their lanes of the last large one, and of the last other that has waited here.
	large, waited uint64
	// A lane has had no room.
	refused bool
	// How much had been written when the link's progress was last noted, and when.
	written   [reliable.Datagrams]uint64
	writtenAt seam.Time
}

type heldUpdate struct {
	data []byte
	rank rank
	mark *Mark
	// The last that the state lane had before it.
	after uint64
}

// A rank says what may pass an update that is held.
type rank uint8

const (
	fixed rank = iota // Nothing.
	event             // Properties.
	large             // Spawns and anchors too.
)

// Send queues a reliable message, which is used up. It arrives after the earlier ones of its class.
func (l *Link) Send(class seam.Class, message *proto.Message) {
	l.abridger.abridge(message)
	l.SendEncoded(class, proto.Encode(message))
}

// SendEncoded is Send for a message that goes to many. It keeps the bytes.
func (l *Link) SendEncoded(class seam.Class, message []byte) {
	if class == seam.Updates {
		l.sendUpdate(heldUpdate{data: message})
	} else {
		l.queue(laneOf(class), class, message)
	}
}

// SendChat is Send for chat that is passed on for others too, and must keep its order whatever it is charged to.
func (l *Link) SendChat(class seam.Class, message *proto.Message) {
	l.queue(reliable.Messages, class, proto.Encode(message))
}

// SendDirect is Send for a game's direct message. If that is large, state may pass it.
func (l *Link) SendDirect(message *proto.Message) *Mark {
	update := heldUpdate{data: proto.Encode(message), rank: event, mark: &Mark{}}
	if len(update.data) > largeMessage {
		update.rank = large
	}
	l.sendUpdate(update)
	return update.mark
}

// SendUpdate is Send for an update whose arrival is followed.
func (l *Link) SendUpdate(message *proto.Message) *Mark {
	update := heldUpdate{data: proto.Encode(message), mark: &Mark{}}
	l.sendUpdate(update)
	return update.mark
}

// SendEvent is Send for an update that later properties may pass.
func (l *Link) SendEvent(message *proto.Message) {
	l.sendUpdate(heldUpdate{data: proto.Encode(message), rank: event})
}

// SendState is Send for an update that need not wait for large messages. The mark may be nil.
func (l *Link) SendState(message *proto.Message, mark *Mark) {
	l.overtake(heldUpdate{data: proto.Encode(message), mark: mark}, large)
}

// SendProperties is Send for an update that waits neither for large messages, nor for the events and messages behind them.
func (l *Link) SendProperties(message *proto.Message, mark *Mark) {
	l.overtake(heldUpdate{data: proto.Encode(message), mark: mark}, event)
}

func (l *Link) overtake(update heldUpdate, least rank) {
	if slices.ContainsFunc(l.messages.held, func(u heldUpdate) bool { return u.rank < least }) {
		l.sendUpdate(update)
	} else {
		l.release(update)
	}
}

func (l *Link) sendUpdate(update heldUpdate) {
	m := &l.messages
	if update.after = l.wire.Progress(reliable.State).Queued; len(m.held) == 0 && l.mayRelease(update) {
		l.release(update)
		return
	}
	m.held, m.heldBytes = append(m.held, update), m.heldBytes+len(update.data)
	l.markBusy()
}

func (l *Link) mayRelease(update heldUpdate) bool {
	if update.rank == large {
		return l.wire.Progress(reliable.State).Delivered >= max(update.after, l.messages.waited)
	}
	return l.wire.Progress(reliable.Messages).Delivered >= l.messages.large
}

func (l *Link) release(update heldUpdate) {
	m, lane := &l.messages, reliable.State
	if update.rank == large {
		lane = reliable.Messages
	}
	number := l.queue(lane, seam.Updates, update.data)
	if update.rank == large {
		m.large = number
	} else if update.rank == event && !l.owner.Clean() && !l.Relayed() {
		l.wire.SendTwice() // A relay's upstream is too scarce for that.
	}
	if update.mark != nil {
		*update.mark = Mark{lane, number}
	}
}

func (l *Link) releaseHeld() {
	for m := &l.messages; len(m.held) > 0 && l.mayRelease(m.held[0]); m.held = m.held[1:] {
		if l.release(m.held[0]); m.held[0].rank != large {
			m.waited = l.wire.Progress(reliable.State).Queued
		}
		m.heldBytes, m.held[0] = m.heldBytes-len(m.held[0].data), heldUpdate{}
	}
}

func (l *Link) queue(lane reliable.Lane, class seam.Class, message []byte) uint64 {
	number, err := l.wire.Send(lane, message)
	l.classes[lane], l.messages.refused = class, l.messages.refused || err != nil
	l.markBusy()
	return number
}

// Written reports whether an update has wholly left.
func (l *Link) Written(m *Mark) bool {
	return m.number != 0 && m.number <= l.wire.Progress(m.lane).Written
}

// Delivered reports whether an update is known to have arrived.
func (l *Link) Delivered(m *Mark) bool {
	return m.number != 0 && m.number <= l.wire.Progress(m.lane).Delivered
}

// Waiting is the bytes of reliable messages that have yet to leave.
func (l *Link) Waiting() int {
	_, unsent := l.wire.Backlog()
	return unsent + l.messages.heldBytes
}

func (l *Link) backlog() int {
	all, _ := l.wire.Backlog()
	return all + l.messages.heldBytes
}

// Congested reports whether what can wait should, because the peer or the node's own upstream is too far behind.
func (l *Link) Congested() bool {
	return l.backlog() >= limits.Backlog || l.owner.pacer != nil && l.Waiting() > l.owner.pacer.MostWaiting()
}

func (ls *Links) readMessage(now seam.Time, link *Link, data []byte) {
	message := &proto.Message{}
	if !proto.Decode(data, message) {
		ls.node.Reject(link.peer, "malformed message")
		return
	}
	switch body := message.GetBody().(type) {
	case *proto.Message_Status:
		ls.readStatus(now, link, body.Status)
	case *proto.Message_Observed:
		link.observe(now, body.Observed)
	case *proto.Message_ChannelOffer:
		ls.readChannelOffer(now, link, body.ChannelOffer)
	case *proto.Message_ChannelSource:
		ls.readChannelSource(now, link, body.ChannelSource)
	case *proto.Message_Spare:
		link.noteSpare(body.Spare)
	case *proto.Message_Allowance:
		link.allowance.set(now, body.Allowance)
	case *proto.Message_SeekRelays:
		ls.suggestRelays(now, link)
	case *proto.Message_Relays:
		ls.readRelays(link, body.Relays)
	case *proto.Message_Expulsion:
		link.refusal = ticket.Explain(body.Expulsion.GetReason())
		ls.end(now, link, Failed)
	case *proto.Message_Goodbye:
		ls.end(now, link, Left)
	default:
		link.abridger.expand(message)
		ls.calls.noteIntroductions(link, message)
		ls.listener.Message(now, link, message)
	}
}
