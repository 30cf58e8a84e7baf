package endpoint

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

const (
	// For a peer of which nobody has said how far it is.
	defaultRoundTrip = 200 * time.Millisecond
	// A guess may be another peer's word, so it is taken only up to this.
	longestGuess = time.Second
	// What the peer may need beside the round trip, to get to an initiation and read it.
	answerTime = 20 * time.Millisecond
	// The pause between initiations doubles up to this.
	longestDialPause = time.Second
)

// An attempt names one end's wish for a link, from its first initiation or response until that link opens. Dials have crossed
// if the peer has answered one and started the other in one attempt. Otherwise it may have had the first link, and lost it.
type attempt [4]byte

// attemptWith returns the node's present one with a peer, or else a new one.
func (e *Endpoint) attemptWith(peer session.PublicKey) (a attempt) {
	if l := e.links[peer]; l != nil && l.state != open {
		return l.attempt
	}
	for _, p := range e.pending.All() {
		if p.peer == peer && p.rekeys == nil {
			return p.attempt
		}
	}
	e.id.Fill(a[:])
	return a
}

// A dial is this end's wish to open a link, or to replace its keys. Each of its paths has a handshake of its own, so that a
// response proves the path, whatever address it comes from. The first response decides which the link takes.
type dial struct {
	payload []byte
	legs    []*leg
	// When it last had a new path, and when it is next sent.
	startedAt, sendAt seam.Time
	pause             time.Duration
	sendings          int
}

type leg struct {
	*session.Outgoing
	slot       *slot
	path       path.Path
	startedAt  seam.Time
	challenged bool
	// Set once the peer there has answered with one.
	mismatch *Mismatch
}

func (d *dial) tries(to path.Path) bool {
	return slices.ContainsFunc(d.legs, func(g *leg) bool { return g.path == to })
}

// Dial tries some paths beside those that are being tried. On a link that has yet to open, the first hello that it is given rides
// in the first packet. An open link needs none, and moves to the path that answers. The round trip is a guess, as from whoever
// introduced the peer, or zero.
func (l *Link) Dial(now seam.Time, paths []path.Path, hello func() []byte, roundTrip time.Duration) error {
	e := l.endpoint
	switch {
	case l.state == closed:
		return errClosed
	case l.peer == e.id.Public():
		return fmt.Errorf("%w: the peer has this node's own key", failure.ErrInvalid)
	case len(paths) == 0, l.state == unconfirmed && now < after(l.AwaitingSince(), rekeyWhenOverdue):
		return nil // The peer would know no such link until it has had the confirmation.
	case l.dial != nil:
	case l.state != dialling:
		l.dial = &dial{payload: slices.Concat([]byte{rekeys}, l.attempt[:], l.name[:])}
	default:
		l.dial, l.greetedAt = &dial{payload: slices.Concat([]byte{opens}, l.attempt[:], hello())}, now
	}
	d := l.dial
	for _, to := range paths {
		if d.tries(to) || len(d.legs) == maxPaths {
			continue
		}
		g := &leg{slot: e.newSlot(), path: to, startedAt: now}
		g.slot.link, d.legs = l, append(d.legs, g)
		var err error
		if g.Outgoing, err = e.id.Initiate(l.peer, g.slot.index, d.payload); err != nil {
			l.endDial()
			return fmt.Errorf("%w: %w", failure.ErrInvalid, err)
		}
		d.pause = min(cmp.Or(max(roundTrip, 0), l.RoundTrip()), longestGuess)*3/2 + answerTime
		d.startedAt, d.sendAt, d.sendings = now, now.Add(d.pause), 1
		e.queue(to, l, g.Packet())
	}
	l.wake()
	return nil
}

// Mismatch returns what the peer has said on any of the paths that are being tried, or nil. Anyone on that path could have said it.
func (l *Link) Mismatch() (mismatch *Mismatch) {
	if l.dial != nil {
		for _, g := range l.dial.legs {
			mismatch = cmp.Or(mismatch, g.mismatch)
		}
	}
	return mismatch
}

// MetStranger reports whether a node with another key seems to have answered a dial.
func (l *Link) MetStranger() bool { return l.stranger }

// endDial keeps the slot of a handshake that has given keys.
func (l *Link) endDial() {
	if l.dial == nil {
		return
	}
	for _, g := range l.dial.legs {
		if g.slot.keys == nil {
			delete(l.endpoint.slots, g.slot.index)
		}
	}
	l.dial = nil
}

func (l *Link) repeatDial(now seam.Time) {
	d := l.dial
	if l.state != dialling && d.sendings >= moveSendings {
		l.endDial()
		return
	}
	d.pause = min(2*d.pause, max(d.pause, longestDialPause))
	d.sendAt, d.sendings = now.Add(d.pause), d.sendings+1
	for _, g := range d.legs {
		l.endpoint.queue(g.path, l, g.Packet())
	}
}

// readReply takes a packet for one of the handshakes of the link's dial.
func (l *Link) readReply(now seam.Time, s *slot, packet []byte) {
	d := l.dial
	g := d.legs[slices.IndexFunc(d.legs, func(g *leg) bool { return g.slot == s })]
	if note, ok := g.ReadMismatch(packet); ok && l.state == dialling && g.path.Hops() == 0 {
		if g.mismatch = (&Mismatch{Note: note}); !slices.ContainsFunc(d.legs, func(g *leg) bool { return g.mismatch == nil }) {
			l.fail(now, g.mismatch)
		}
		return
	}
	if session.Kind(packet[0]) == session.Mismatch {
		l.stranger = true
		return
	}
	if g.TakeCookie(packet) {
		// Anyone who has seen the initiation can make more of these, so only the first hurries it.
		if !g.challenged {
			g.challenged = true
			l.endpoint.queue(g.path, l, g.Packet())
		}
		return
	}
	keys, payload, err := g.Finish(packet)
	if err != nil {
		return
	}
	switch outcome, theirs, answer, ok := split(payload); {
	case !ok || outcome == unknown && l.state == dialling:
		l.fail(now, reliable.ErrMalformed)
	case outcome == unknown:
		l.fail(now, ErrForgotten)
	case outcome != admitted:
		l.fail(now, &Refusal{Answer: answer})
	default:
		s.keys = keys
		l.finishDial(now, g, theirs, answer)
	}
}

func (l *Link) finishDial(now seam.Time, g *leg, theirs attempt, answer []byte) {
	l.endDial()
	l.useKeys(now, g.slot)
	l.hear(now)
	// The peer sends nothing under these keys until it has had a packet.
	l.Ping()
	// After a repeat this is too long, which is the safer way to be wrong.
	trip := min(now.Sub(g.startedAt), longestGuess)
	if l.state != dialling {
		l.move(now, g.path, trip, false)
		return
	}
	l.Guess(trip)
	l.state, l.dialled, l.name, l.peerAttempt, l.path = unconfirmed, true, g.slot.keys.Name, theirs, g.path
	l.endpoint.listener.Opened(now, l, answer)
}

// move takes the path that a later handshake has proved. Nothing else moves a link, so a data packet with a forged source
// redirects nothing.
func (l *Link) move(now seam.Time, to path.Path, roundTrip time.Duration, byPeer bool) {
	before := l.path
	if l.path = to; to != before {
		l.Reroute(min(roundTrip, longestGuess))
	}
	if l.AwaitingSince() != 0 {
		l.Ping() // The path works again, so what was lost need not wait for the next probe.
	}
	l.endpoint.listener.Rekeyed(now, l, before, byPeer)
}

// split takes the payload of an initiation or a response apart.
func split(payload []byte) (first byte, theirs attempt, rest []byte, ok bool) {
	if len(payload) < payloadHeader {
		return 0, theirs, nil, false
	}
	return payload[0], attempt(payload[1:]), payload[payloadHeader:], true
}

const (
	payloadHeader = 1 + len(attempt{})
	// MaxHello bounds what Dial takes.
	MaxHello = session.MaxPacket - session.InitiationOverhead - payloadHeader
)

// useKeys sends with new keys. The peer may go on using earlier ones, as when two handshakes cross.
func (l *Link) useKeys(now seam.Time, s *slot) {
	s.link, s.pending, s.keyedAt = l, nil, now
	l.slots, l.sending, l.keyedAt = append(l.slots, s), s.keys, now
	l.dropWornKeys(now)
	l.wake()
}

func (l *Link) dropWornKeys(now seam.Time) {
	for len(l.slots) > maxKeys || len(l.slots) > 1 && now.Sub(l.slots[0].keyedAt) >= rejectAfter {
		delete(l.endpoint.slots, l.slots[0].index)
		l.slots = slices.Delete(l.slots, 0, 1)
	}
}

// winsAgainst says whose dial stands when two cross.
func (e *Endpoint) winsAgainst(peer session.PublicKey) bool {
	own := e.id.Public()
	return bytes.Compare(own[:], peer[:]) < 0
}
