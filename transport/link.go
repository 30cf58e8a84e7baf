package transport

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A Link is this node's half of a conversation with one peer.
type Link struct {
	owner *Links
	peer  ident.PeerID
	// The contact from the peer's hello, or before that the one that the link was asked for with.
	contact *contact.Contact
	// Where the peer has been said to be, latest first, which may be newer than its hello.
	rumoured []netip.AddrPort
	serving  bool
	observed netip.AddrPort
	refusal  error

	// The two halves. The peer's is zero until its hello.
	session, peerSession uint64
	// The run that the peer's present one took this session over from, if any.
	displaced *contact.Contact
	// The connections that carried messages ahead of the peer's hello, and have yet to show which of
	// its sessions took them.
	unanswered int
	// Every connection that this end has said hello on, and the one that it sends on.
	conns []*conn
	conn  *conn
	// When the dial under way began, and when the next may.
	dialledAt, redialAt seam.Time
	// The addresses of the last dial.
	tried []netip.AddrPort

	stream    stream
	datagrams datagrams
	clock     clock
	abridger  abridger
	urgent    []urgentMessage

	tended, checking bool
	// When the peer was last heard, since when an answer has been expected, and when the link last
	// carried anything.
	heardAt, waitingSince, usedAt seam.Time
	// When its connection closed with nothing outstanding. Zero: it has not.
	dormantSince seam.Time
	busy, ended  bool
}

// Peer is the other end.
func (l *Link) Peer() ident.PeerID { return l.peer }

// Contact is the peer's own word once the link has been Open. It is nil for a seed until then.
func (l *Link) Contact() *contact.Contact { return l.contact }

// Serving reports whether the peer last said that it serves.
func (l *Link) Serving() bool { return l.serving }

// Open reports whether the link has a connection on which hellos have been exchanged.
func (l *Link) Open() bool { return l.conn != nil && l.conn.admitted }

// Refusal says why the dial or the hello failed, if one did.
func (l *Link) Refusal() error { return l.refusal }

// Remote is the address that the peer's packets come from, while the link is Open.
func (l *Link) Remote() netip.AddrPort { return l.conn.remote }

// Observed is the address that the peer sees this node at, if it has said.
func (l *Link) Observed() netip.AddrPort { return l.observed }

// HeardAt is when the peer was last heard. Zero: never.
func (l *Link) HeardAt() seam.Time { return l.heardAt }

// RoundTrip is the lowest of late.
func (l *Link) RoundTrip() time.Duration { return 2 * l.clock.oneWay }

// Tend keeps the link open and watched while on: if the peer falls silent, the link ends.
func (l *Link) Tend(on bool) {
	if on != l.tended {
		l.tended = on
		l.markBusy()
	}
}

// Check tends the link until the peer is next heard.
func (l *Link) Check() {
	l.checking = true
	l.markBusy()
}

func (l *Link) greeted() bool { return l.peerSession != 0 }

func (l *Link) markBusy() {
	if !l.busy && !l.ended {
		l.busy = true
		l.owner.busy = append(l.owner.busy, l)
	}
}

// needed reports whether anything depends on the peer being there.
func (l *Link) needed() bool {
	return l.tended || l.checking || len(l.stream.unacknowledged) > 0 || len(l.datagrams.waiting) > 0
}

func (l *Link) noteWaiting(now seam.Time) {
	switch {
	case !l.needed():
		l.waitingSince = 0
	case l.waitingSince == 0:
		l.waitingSince = now
	}
}

// silence is how long the peer has kept this node waiting.
func (l *Link) silence(now seam.Time) time.Duration {
	if l.waitingSince == 0 {
		return 0
	}
	return now.Sub(max(l.heardAt, l.waitingSince))
}

func (l *Link) hear(now seam.Time) {
	l.heardAt, l.usedAt, l.checking = now, now, false
}
