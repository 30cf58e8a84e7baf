package transport

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/session"
)

var errStaleInvitation = fmt.Errorf("%w: it answers a call that this node has given up", failure.ErrUnreachable)

// A greeter holds what hellos need beside the node's own settings.
type greeter struct {
	claims [][]byte
	// Nil: answers do not tell it.
	worldTime func(now seam.Time) time.Duration
	// When the node's status last changed.
	changedAt seam.Time
	// While one link replaces another: the incarnation that loses it, if that is another, and the contact that the old one has named.
	displaced, named *contact.Contact
	// What the last calls that came to nothing have named. Their peers may still act on that.
	abandoned ordered.Map[ident.PeerID, *contact.Contact]
}

// A greeting is a hello or an answer that has been found good.
type greeting struct {
	*proto.Hello
	contact *contact.Contact
	ticket  *ticket.Ticket
}

// A rejection is one that has not: why, and what its sender may be told.
type rejection struct {
	why    error
	answer *proto.Hello
}

// TellWorldTime has each answer to a hello say what a clock reads.
func (ls *Links) TellWorldTime(read func(now seam.Time) time.Duration) { ls.greeter.worldTime = read }

// WorldMillis is the world's time in the peer's answer, or zero.
func (l *Link) WorldMillis() uint64 { return l.worldMillis }

// GameVersion is the peer's, once the link has been Open.
func (l *Link) GameVersion() string { return l.gameVersion }

// Announce tells the linked peers of a change in the node's contact or serving.
func (ls *Links) Announce(now seam.Time) {
	ls.greeter.changedAt = now
	message := ls.statusMessage()
	for _, link := range ls.links.All() {
		if link.Open() {
			link.inform(now, message)
		}
		if link.Relayed() {
			ls.seekDirect(now, link)
		}
	}
}

// inform sends news of the node, but not on a link that is out of use, which that would keep open. Such a peer gets the whole
// status if the link is used again.
func (l *Link) inform(now seam.Time, message []byte) {
	if l.uninformed = l.uninformed || !l.needed() && now.Sub(l.HeardAt()) > usedWithin; !l.uninformed {
		l.SendEncoded(seam.Links, message)
	}
}

func (l *Link) catchUp(now seam.Time) {
	if l.uninformed && !l.ended && (l.needed() || len(l.datagrams.poses) > 0 || l.HeardAt() == now) {
		l.uninformed = false
		l.SendEncoded(seam.Links, l.owner.statusMessage())
	}
}

func (ls *Links) status() *proto.Status {
	return &proto.Status{Contact: ls.node.Contact.Signed, Serving: ls.node.Serving, Spare: ls.relay.offer(), Shut: !ls.node.Access.Open()}
}

func (ls *Links) statusMessage() []byte {
	status := ls.status()
	status.Ticket = ls.node.Access.Credential()
	return proto.Encode(&proto.Message{Body: &proto.Message_Status{Status: status}})
}

func (ls *Links) terms() *proto.Hello {
	return &proto.Hello{GameVersion: ls.node.GameVersion, CellSize: ls.node.CellSize, Credential: ls.node.Access.Credential()}
}

func (ls *Links) hello() *proto.Hello {
	hello := ls.terms()
	hello.Status = ls.status()
	return hello
}

// helloTo leaves the node's contact out for a peer that has invited it, and has shown that it has that.
func (ls *Links) helloTo(link *Link) []byte {
	hello := ls.hello()
	if hello.Known = link.name(); link.call != nil && link.call.invitation != nil && ls.isOwn(link.call.invitation.known) {
		hello.Status.Contact = nil
	}
	return ls.withClaims(hello, endpoint.MaxHello)
}

// A contact is named by this much of its signature.
const knownSize = 6

// name returns what shows the peer which of its contacts the node has. That stays of one incarnation until the link opens,
// since the peer may act on any one showing, even on that of an earlier link.
func (l *Link) name() []byte {
	if l.contact == nil {
		return nil
	}
	if earlier := l.owner.greeter.abandoned.Get(l.peer); l.named == nil && earlier != nil && earlier.Incarnation != l.contact.Incarnation {
		l.named = earlier
	}
	if l.named == nil || l.greeted || l.contact.Supersedes(l.named) {
		l.named = l.contact
	}
	return l.named.Signed[:knownSize]
}

// abandon follows the end of a link.
func (g *greeter) abandon(link *Link) {
	if link.named != nil && (!link.greeted || link.call != nil) {
		g.abandoned.Set(link.peer, link.named)
		g.abandoned.Trim(limits.AbandonedCalls)
	}
}

func (ls *Links) isOwn(known []byte) bool {
	return len(known) == knownSize && bytes.HasPrefix(ls.node.Contact.Signed, known)
}

// namedTo returns the contact that the peer with a key may leave out of its hello, or nil.
func (ls *Links) namedTo(key session.PublicKey) *contact.Contact {
	if wire := ls.endpoint.Find(key); wire != nil && linkOf(wire) != nil && linkOf(wire).named != nil {
		return linkOf(wire).named
	}
	return ls.greeter.named
}

// Answer implements endpoint.Listener.
func (ls wireListener) Answer(now seam.Time, key session.PublicKey, from path.Path, hello []byte, room int) ([]byte, bool) {
	theirs, no := ls.judge(now, key, hello)
	if no != nil {
		ls.node.Log.Debug("hello refused", "from", from.Addr, "why", no.why)
		return proto.Encode(no.answer), false
	}
	if ls.crowds(from) && ls.endpoint.Find(key) == nil {
		return proto.Encode(ls.terms()), false
	}
	answer := ls.hello()
	if ls.greeter.worldTime != nil {
		answer.WorldMs = uint64(ls.greeter.worldTime(now).Milliseconds())
	}
	if ls.isOwn(theirs.GetKnown()) {
		answer.Status.Contact = nil
	}
	if from.Direct() {
		answer.Observed = contact.EncodeAddr(from.Addr)
	}
	return ls.withClaims(answer, room), true
}

// judge changes nothing but the counts of what has been refused, since a hello may be a replay.
func (ls *Links) judge(now seam.Time, key session.PublicKey, encoded []byte) (greeting, *rejection) {
	g := greeting{Hello: &proto.Hello{}, contact: ls.namedTo(key)}
	ok := proto.Decode(encoded, g.Hello)
	if signed := g.GetStatus().GetContact(); ok && len(signed) > 0 {
		g.contact, ok = ls.node.Contacts.Open(signed)
	}
	if ok && g.contact == nil {
		return g, &rejection{errStaleInvitation, &proto.Hello{}}
	}
	if !ok || ls.keyOf(g.contact.Peer) != key {
		ls.node.Decline(ident.PeerID{}, "hello without a good contact")
		return g, &rejection{fmt.Errorf("%w: its hello has no good contact", failure.ErrInvalid), &proto.Hello{}}
	}
	var no *rejection
	if g.ticket, no = ls.checkTicket(now, g.contact.Peer, g.Hello); no != nil {
		return g, no
	}
	why := ls.compareTerms(g.Hello)
	switch {
	case why != nil:
	case ls.floodGuard.blocks(now, g.contact.Peer):
		why = errFlooded
	case ls.leftAt != 0:
		why = failure.ErrClosed
	default:
		return g, nil
	}
	return g, &rejection{why, ls.terms()}
}

// compareTerms says why this node cannot play with the sender of a hello.
func (ls *Links) compareTerms(hello *proto.Hello) error {
	node, size := ls.node, hello.GetCellSize()
	switch {
	case !ls.playsWith(hello.GetGameVersion()):
		return fmt.Errorf("%w: it runs game version %.40q, and this node %q", failure.ErrVersion, hello.GetGameVersion(), node.GameVersion)
	case size != 0 && !geom.Between(size, limits.MinCellSize, limits.MaxCellSize):
		return fmt.Errorf("%w: its cell size is %g", failure.ErrInvalid, size)
	case size != 0 && node.CellSize != 0 && size != node.CellSize:
		return fmt.Errorf("%w: the world's cell size is %g, and this node's %g; leave it at 0 to adopt the world's",
			failure.ErrInvalid, size, node.CellSize)
	case size == 0 && node.CellSize == 0:
		return fmt.Errorf("%w: it has yet to join the world itself", failure.ErrUnreachable)
	}
	return nil
}

func (ls *Links) playsWith(version string) bool {
	return version == ls.node.GameVersion || ls.node.Compatible != nil && len(version) <= limits.Name && ls.node.Compatible(version)
}

// Opened implements endpoint.Listener.
func (ls wireListener) Opened(now seam.Time, wire *endpoint.Link, encoded []byte) {
	link, displaced := linkOf(wire), ls.greeter.displaced
	theirs, no := ls.judge(now, wire.Peer(), encoded)
	ls.greeter.displaced, ls.greeter.named = nil, nil
	switch {
	case no != nil && link == nil:
		wire.Close(now, nil)
		return
	case no != nil:
		ls.refusedAt, link.refusal = now, no.why
		ls.end(now, link, Failed)
		return
	}
	link = ls.obtain(theirs.contact.Peer)
	ls.greeter.abandoned.Delete(link.peer)
	if link.contact == nil || link.contact.Incarnation != theirs.contact.Incarnation {
		link.contact = theirs.contact
	}
	ls.node.CellSize = cmp.Or(ls.node.CellSize, theirs.GetCellSize())
	ls.heardAt, link.greeted, link.openedAt, link.ticket = now, true, now, theirs.ticket
	link.worldMillis, link.gameVersion = theirs.GetWorldMs(), theirs.GetGameVersion()
	link.describe(theirs.contact, theirs.GetStatus())
	if ls.meet(now, theirs.ticket, theirs.GetStatus()); ls.greeter.changedAt >= wire.GreetedAt() {
		link.SendEncoded(seam.Links, ls.statusMessage())
	}
	if displaced != nil {
		link.Send(seam.Links, duplicate(&proto.Duplicate{Contact: displaced.Signed}))
	}
	link.markBusy()
	ls.reached(now, link)
	link.observe(now, theirs.GetObserved())
	ls.listener.Described(now, link)
}

func (l *Link) describe(theirs *contact.Contact, status *proto.Status) {
	if theirs.Supersedes(l.contact) {
		l.contact = theirs
	}
	l.serving = status.GetServing() && l.owner.node.Access.LetsServe(l.ticket)
	l.noteSpare(status.GetSpare())
}

func (ls *Links) readStatus(now seam.Time, link *Link, status *proto.Status) {
	theirs, ok := ls.node.Contacts.Open(status.GetContact())
	if !ok || theirs.Peer != link.peer || theirs.Incarnation != link.contact.Incarnation {
		ls.node.Reject(link.peer, "status without the sender's contact")
		return
	}
	ls.readRenewal(now, link, status)
	moved := !theirs.SameAddrs(link.contact.Addressing)
	if link.describe(theirs, status); moved && link.Relayed() {
		ls.seekDirect(now, link)
	}
	ls.listener.Described(now, link)
}
