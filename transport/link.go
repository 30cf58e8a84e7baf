package transport

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/reliable"
)

// A Link is this node's half of a conversation with one peer.
type Link struct {
	owner *Links
	peer  ident.PeerID
	wire  *endpoint.Link
	// The contact from the peer's hello, or before that the one that the link was asked for with.
	contact *contact.Contact
	// Where else the peer has been said to be, latest first: in contacts of other incarnations, and bare.
	otherContacts []*contact.Contact
	hinted        []netip.AddrPort
	// The contact that the node has said it knows, which the peer's hello need not repeat.
	named *contact.Contact

	greeted, serving, ended bool
	ticket                  *ticket.Ticket
	refusal                 error
	openedAt                seam.Time
	observed                netip.AddrPort
	worldMillis             uint64
	gameVersion             string

	// Nil unless a path, or a better one, is being looked for.
	call *call
	// The link to the relay that the path leads through, and how many links' paths lead through this one.
	via          *Link
	relayedLinks int
	// That relay, even once its link has ended.
	relay ident.PeerID
	// The peer as a relay: the bytes a second that it can spare, and until when it takes no more.
	spare     int
	fullUntil seam.Time
	// The peer at this node's relay.
	client relayClient

	messages   messages
	datagrams  datagrams
	abridger   abridger
	allowance  allowance
	bytesHeard uint64
	intake     intake
	// A bit for each kind in whose line the pacer has the link, and the class that each kind of content last had.
	inLine  uint8
	classes [reliable.Nothing]seam.Class

	watched, counted, busy bool
	keepers                int
	// What it adds to the node's Count.
	talliedOpen, talliedPlain uint8
	// The node's status has changed while it was out of use.
	uninformed bool
	vital      bool
	// A sweep has found it unopened and not needed.
	unwanted bool
	// It is to be dialled anew when it ends, and the node has said goodbye on it.
	redial, parted  bool
	dropped, oneWay bool
}

func linkOf(wire *endpoint.Link) *Link {
	link, _ := wire.Owner.(*Link)
	return link
}

// Peer is the other end.
func (l *Link) Peer() ident.PeerID { return l.peer }

// Contact is the peer's own word once the link has been Open. It may be nil until then.
func (l *Link) Contact() *contact.Contact { return l.contact }

// Serving reports whether the peer last said that it serves.
func (l *Link) Serving() bool { return l.serving }

// Open reports whether hellos have been exchanged, and the link has not ended.
func (l *Link) Open() bool { return l.greeted && !l.ended }

// Dropped reports whether the peer has closed the link without a word while it was in use. It does so after some seconds
// without an answer, in which what it had to say may have been held up.
func (l *Link) Dropped() bool { return l.dropped }

// OneWay reports whether the link has failed though its peer was heard. That peer had no answer for some seconds, in which what it
// had to say may have been held up.
func (l *Link) OneWay() bool { return l.oneWay }

// Refusal says why the dial or the hello failed, if one did.
func (l *Link) Refusal() error { return l.refusal }

// Remote is the peer's address, if the link is Open, and neither relayed nor in a tunnel.
func (l *Link) Remote() netip.AddrPort {
	if to := l.wire.Path(); to.Direct() {
		return to.Addr
	}
	return netip.AddrPort{}
}

// Relayed reports whether the link is open, and runs through a third peer.
func (l *Link) Relayed() bool { return l.Open() && l.wire.Path().Hops() > 0 }

// OpenedAt is zero until the link has been Open.
func (l *Link) OpenedAt() seam.Time { return l.openedAt }

// Called reports whether the peer has dialled, and the link has only just opened.
func (l *Link) Called(now seam.Time) bool { return !l.wire.Dialled() && l.openedAt == now }

// Describe is for a link that is Open. The server of the node's tunnel counts as a relay only if the peer would need one anyway.
func (l *Link) Describe() inspect.Link {
	described := inspect.Link{Peer: l.peer, RoundTrip: l.RoundTrip().Round(time.Millisecond), Loss: l.wire.Loss(), Queued: l.Waiting()}
	switch to := l.wire.Path(); {
	case to.Hops() > 0 && (to.Carrier != seam.OwnTunnel || to.Hops() > 1 || l.contact.Reach != contact.Open):
		described.Relay, described.Relayed = l.relay, true
	case to.Carrier != seam.OwnTunnel:
		described.Remote = to.Addr
	default:
		if addrs := cmp.Or(l.via, l).relayAddrs(); len(addrs) > 0 {
			described.Remote = addrs[0]
		}
	}
	return described
}

// Observed is the address that the peer sees this node at, if it has said.
func (l *Link) Observed() netip.AddrPort { return l.observed }

// HeardAt is when the peer was last heard. Zero: never.
func (l *Link) HeardAt() seam.Time { return l.wire.HeardAt() }

// RoundTrip is the lowest of late, or zero until the link has been Open.
func (l *Link) RoundTrip() time.Duration {
	if !l.greeted {
		return 0
	}
	return cmp.Or(l.wire.LeastRoundTrip(), l.wire.RoundTrip())
}

// Timed reports whether RoundTrip is more than what the handshake took.
func (l *Link) Timed() bool { return l.wire.LeastRoundTrip() > 0 }

// Watch keeps the link open while on, and listens for its peer: if the peer falls silent, the link ends.
func (l *Link) Watch(on bool) {
	l.watched = on
	l.recount()
}

// Keep is Watch for users that share the link: it lasts until each has called Release.
func (l *Link) Keep() {
	l.keepers++
	l.recount()
}

// Release undoes one Keep.
func (l *Link) Release() {
	l.keepers--
	l.recount()
}

// Kept reports whether the link is watched or kept, so that one more use of it takes no room.
func (l *Link) Kept() bool { return l.watched || l.keepers > 0 || l.relayedLinks > 0 }

// MarkVital has even a relay that is full give the link a route, since it spares the node many others.
func (l *Link) MarkVital() { l.vital = true }

// Check watches the link until the peer is next heard.
func (l *Link) Check() {
	if !l.wire.Checking() {
		l.wire.Check()
		l.markBusy()
	}
}

func (l *Link) markBusy() {
	if !l.busy && !l.ended {
		l.busy = true
		l.owner.busy = append(l.owner.busy, l)
	}
}

// needed reports whether anything depends on the peer being there.
func (l *Link) needed() bool {
	return l.Kept() || l.wire.Checking() || l.backlog() > 0 || len(l.datagrams.posted) > 0
}

// noteOtherContact keeps the latest contacts of a few incarnations, since the last to be heard of may be the stalest.
func (l *Link) noteOtherContact(c *contact.Contact) {
	i := slices.IndexFunc(l.otherContacts, func(other *contact.Contact) bool { return other.Incarnation == c.Incarnation })
	if i < 0 {
		l.otherContacts = slices.Insert(l.otherContacts[:min(len(l.otherContacts), limits.OtherIncarnations-1)], 0, c)
	} else if c.Supersedes(l.otherContacts[i]) {
		l.otherContacts[i] = c
	}
}

// contacts yields all that is known of where a link's peer is.
func (l *Link) contacts(yield func(*contact.Contact) bool) {
	if l.contact != nil && !yield(l.contact) {
		return
	}
	for _, other := range l.otherContacts {
		if !yield(other) {
			return
		}
	}
}
