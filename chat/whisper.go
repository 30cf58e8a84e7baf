package chat

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Long enough for a dead link to end, and for a search after that.
const whisperPatience = 16 * time.Second

var (
	errNotFound = fmt.Errorf("%w: the peer is not in the world, or cannot be reached", failure.ErrUnreachable)
	errSilent   = fmt.Errorf("%w: the peer has not confirmed the whisper", failure.ErrUnreachable)
	errBusy     = fmt.Errorf("%w: the peer has had too many whispers, or its game does not poll", failure.ErrBusy)
	errRefused  = fmt.Errorf("%w: the peer takes no whispers from this node", failure.ErrRefused)
)

// whispers is private chat. It needs no encryption of its own, since a link has that from end to end on every path.
type whispers struct {
	lastID   uint64
	awaited  int
	pace     talk.Meter
	outboxes ordered.Map[ident.PeerID, *outbox]
	senders  talk.Speakers[whisperer]
}

// An outbox holds the whispers to one peer until their receipts come, so that a new link can repeat them.
type outbox struct {
	whispers []whisper
	// The link that the first so many have been given to.
	link   *transport.Link
	sent   int
	search *overlay.Search
}

type whisper struct {
	id   uint64
	text string
	at   seam.Time
}

// A whisperer is a peer that has whispered to this node.
type whisperer struct {
	pace        talk.Meter
	incarnation ident.Incarnation
	last        uint64
	// The latest that was not shown. If the receipts of earlier ones were lost, they are reported alike.
	refusal *proto.WhisperReceipt
}

// Whisper sends text to a peer, and returns the id that its outcome will have.
func (c *Chat) Whisper(now seam.Time, to ident.PeerID, text string) (uint64, error) {
	if err := talk.CheckText(text); err != nil {
		return 0, err
	}
	if c.awaited >= limits.Whispers {
		return 0, fmt.Errorf("%w: %d whispers are on their way already", failure.ErrBusy, limits.Whispers)
	}
	if !c.pace.Take(now, talk.Speaking, len(text)) {
		return 0, talk.ErrTooFast
	}
	if c.lastID++; to == c.node.Peer {
		c.game.Tell(talk.Notice{Kind: talk.Whispered, Peer: to, Data: []byte(text)})
		c.game.Tell(talk.Notice{Kind: talk.Delivered, Peer: to, Number: c.lastID})
		return c.lastID, nil
	}
	box := c.outboxes.Get(to)
	if box == nil {
		box = &outbox{}
		c.outboxes.Set(to, box)
	}
	box.whispers, c.awaited = append(box.whispers, whisper{c.lastID, text, now}), c.awaited+1
	c.tendOutbox(now, to, box)
	return c.lastID, nil
}

func (c *Chat) tendWhispers(now seam.Time) {
	for peer, box := range c.outboxes.All() {
		c.tendOutbox(now, peer, box)
	}
}

func (c *Chat) tendOutbox(now seam.Time, peer ident.PeerID, box *outbox) {
	for len(box.whispers) > 0 && now.Sub(box.whispers[0].at) >= whisperPatience {
		c.settle(peer, box, 0, errSilent)
	}
	switch link := c.links.Find(peer); {
	case len(box.whispers) == 0:
		c.outboxes.Delete(peer)
	case link != nil && (link.Open() || link == box.link):
		box.send(link)
	case box.search == nil:
		box.search = c.directory.Reach(now, peer)
	case box.search.Ended():
		// Those that were given late get a search of their own.
		for box.search = nil; len(box.whispers) > 0 && now.Sub(box.whispers[0].at) >= whisperPatience/4; {
			c.settle(peer, box, 0, errNotFound)
		}
	}
}

func (box *outbox) send(link *transport.Link) {
	for _, w := range box.whispers[box.sent:] {
		link.Send(seam.Chat, &proto.Message{Body: &proto.Message_Whisper{Whisper: &proto.Whisper{Id: w.id, Text: []byte(w.text)}}})
	}
	box.link, box.sent = link, len(box.whispers)
}

// settle reports the outcome of one whisper.
func (c *Chat) settle(peer ident.PeerID, box *outbox, i int, err error) {
	notice := talk.Notice{Kind: talk.Delivered, Peer: peer, Number: box.whispers[i].id, Err: err}
	if err != nil {
		notice.Kind, notice.Data = talk.Undelivered, []byte(box.whispers[i].text)
	}
	if box.whispers, c.awaited = slices.Delete(box.whispers, i, i+1), c.awaited-1; i < box.sent {
		box.sent--
	}
	c.game.Tell(notice)
}

func (c *Chat) readWhisper(now seam.Time, link *transport.Link, m *proto.Whisper) {
	from, receipt := c.senders.Of(link.Peer()), &proto.WhisperReceipt{Id: m.GetId()}
	if from.incarnation != link.Contact().Incarnation {
		*from = whisperer{pace: from.pace, incarnation: link.Contact().Incarnation}
	}
	switch {
	case m.GetId() <= from.refusal.GetId():
		receipt.Outcome = from.refusal.GetOutcome()
	case m.GetId() <= from.last:
	case talk.CheckText(string(m.GetText())) != nil:
		c.node.Reject(link.Peer(), "bad text")
		receipt.Outcome, from.refusal = proto.WhisperReceipt_REFUSED, receipt
	case c.blocked[link.Peer()]:
		receipt.Outcome, from.refusal = proto.WhisperReceipt_REFUSED, receipt
	case !from.pace.Take(now, talk.Hearing, len(m.GetText())):
		c.node.Reject(link.Peer(), "whispers too fast")
		receipt.Outcome, from.refusal = proto.WhisperReceipt_BUSY, receipt
	case c.game.Stalled():
		receipt.Outcome, from.refusal = proto.WhisperReceipt_BUSY, receipt
	default:
		from.last = m.GetId()
		c.game.Tell(talk.Notice{Kind: talk.Whispered, Peer: link.Peer(), Data: m.GetText()})
	}
	// A flood must not be able to fill the node's upstream with receipts.
	if link.Waiting() < limits.Backlog/64 || receipt.GetOutcome() == proto.WhisperReceipt_SHOWN && !link.Congested() {
		link.Send(seam.Chat, &proto.Message{Body: &proto.Message_WhisperReceipt{WhisperReceipt: receipt}})
	}
}

func (c *Chat) readReceipt(link *transport.Link, m *proto.WhisperReceipt) {
	box := c.outboxes.Get(link.Peer())
	if box == nil {
		return
	}
	i := slices.IndexFunc(box.whispers, func(w whisper) bool { return w.id == m.GetId() })
	switch {
	case i < 0:
	case m.GetOutcome() == proto.WhisperReceipt_SHOWN:
		c.settle(link.Peer(), box, i, nil)
	case m.GetOutcome() == proto.WhisperReceipt_BUSY:
		c.settle(link.Peer(), box, i, errBusy)
	default:
		c.settle(link.Peer(), box, i, errRefused)
	}
}
