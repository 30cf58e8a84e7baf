package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Every member keeps a link to every other. That carries unreliable messages, measures round trips, and lets a new host
// take over with no handshake.
const (
	// A newcomer dials, and the others wait this long for that.
	newcomerHeadStart = 4 * time.Second
	redialPause       = 2 * time.Second

	// Round trips are sent this often if they have changed by the share and the margin, and otherwise seldom.
	measureEvery, repeatEvery = 3 * time.Second, 30 * time.Second
	changeShare               = 0.15
	changeMargin              = 3 // Milliseconds.
)

// Unreliable messages from one member: four in each frame, at 60 frames a second.
var asidePace = talk.Pace{Interval: 4 * time.Millisecond, Burst: 512}

// A fate is how a member is going to leave the roster.
type fate uint8

const (
	staying fate = iota
	left
	dropped
)

// reach is how the node stands with a member.
type reach struct {
	// Nil between attempts.
	link   *transport.Link
	dialAt seam.Time
	// Its last link failed.
	lost    bool
	fate    fate
	removed bool
}

// out reports whether the member is not to be waited for.
func (m *member) out() bool { return m.lost || m.fate != staying || m.removed }

func (m *member) adopt(link *transport.Link) {
	if m.link == nil && !m.removed {
		m.link = link
		link.Keep()
	}
	m.lost = m.lost && !link.Open()
}

func (m *member) remove() {
	if m.removed = true; m.link != nil {
		m.link.Release()
		m.link = nil
	}
}

func (r *Room) linkTo(m *member) *transport.Link {
	if m.link != nil {
		return m.link
	}
	link := r.links.To(m.contact)
	m.adopt(link)
	return link
}

func (r *Room) tendLinks(now seam.Time) {
	for m := range r.others {
		if m.fate != staying || now < m.dialAt && !r.links.Opened(m.contact.Peer) {
			continue
		}
		switch link := r.linkTo(m); {
		case !link.Open():
		case link.Contact().Run != m.contact.Run:
			m.fate = dropped
		default:
			m.contact, m.lost = link.Contact(), false
		}
	}
}

func (r *Room) loseLink(now seam.Time, m *member, link *transport.Link, why transport.Ending) {
	if why == transport.Left && link.Contact().Run == m.contact.Run {
		m.fate = cmp.Or(m.fate, left)
	}
	if link != m.link {
		return
	}
	if m.link, m.dialAt = nil, now; why == transport.Failed {
		m.lost, m.dialAt = !link.TurnedAway(), now.Add(redialPause)
	}
	r.unsync(now, m)
}

// roundTrips is a member's row of the table, in milliseconds.
type roundTrips struct {
	seats, millis []uint32
	// When it was last sent the node's row, and whether that has changed since.
	toldAt seam.Time
	stale  bool
}

func (t *roundTrips) to(seat uint32) (uint32, bool) {
	if i := slices.Index(t.seats, seat); i >= 0 {
		return t.millis[i], true
	}
	return 0, false
}

func (t *roundTrips) readRoundTrips(row *proto.RoundTrips) error {
	if len(row.GetSeats()) > limits.RoomMembers || len(row.GetSeats()) != len(row.GetMillis()) {
		return errMalformed
	}
	t.seats, t.millis = row.GetSeats(), row.GetMillis()
	return nil
}

func (r *Room) tendRoundTrips(now seam.Time) {
	if now.Sub(r.measuredAt) < measureEvery {
		return
	}
	r.measuredAt = now
	row, changed := &proto.RoundTrips{}, false
	for m := range r.others {
		if trip, ok := m.measured(); ok {
			millis := talk.Millis(trip)
			told, known := r.own.to(m.seat)
			changed = changed || !known || float64(max(millis, told)-min(millis, told)) > changeMargin+changeShare*float64(told)
			row.Seats, row.Millis = append(row.Seats, m.seat), append(row.Millis, millis)
		}
	}
	if changed {
		r.own.seats, r.own.millis = row.GetSeats(), row.GetMillis()
	}
	for m := range r.others {
		// A row that comes before the minute of its sender's joining is dropped, so the first goes twice.
		if m.stale = m.stale || changed; m.link != nil && m.link.Open() && (m.stale || now.Sub(m.toldAt) >= repeatEvery) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_RoundTrips{RoundTrips: row}})
			m.stale, m.toldAt = m.toldAt == 0, now
		}
	}
}

func (m *member) measured() (time.Duration, bool) {
	if m.link == nil || !m.link.Open() || !m.link.Timed() {
		return 0, false
	}
	return m.link.RoundTrip(), true
}

// RoundTrip reports false unless both are members, and one of them has measured it.
func (r *Room) RoundTrip(a, b ident.PeerID) (time.Duration, bool) {
	from, to := r.member(a), r.member(b)
	if from == nil || to == nil || from == to {
		return 0, from != nil && from == to
	}
	if from.seat > to.seat {
		from, to = to, from
	}
	switch r.own {
	case from:
		return to.measured()
	case to:
		return from.measured()
	}
	millis, ok := from.to(to.seat)
	if !ok {
		millis, ok = to.to(from.seat)
	}
	return talk.Duration(millis), ok
}

// sendAside sends to one member, or with nil to all, the node included.
func (r *Room) sendAside(to *member, name string, data []byte) {
	aside := &proto.Aside{Name: name, Data: data, ToAll: to == nil}
	message := &proto.Message{Body: &proto.Message_Room{Room: &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_Aside{Aside: aside}}}}
	for _, m := range r.members {
		switch {
		case to != nil && m != to:
		case m == r.own:
			r.notify(talk.Notice{Kind: talk.RoomData, Peer: r.node.Peer, Name: name, Data: data, ToAll: to == nil})
		case !m.out():
			r.linkTo(m).PostMessage(seam.Chat, message)
		}
	}
}

// Aside takes a message from a datagram.
func (rs *Rooms) Aside(now seam.Time, link *transport.Link, message *proto.RoomMessage) {
	r, aside := rs.byTag.Get(message.GetRoom()), message.GetAside()
	if r == nil || aside == nil || r.claiming() {
		return
	}
	switch m := r.memberAt(link); {
	case m == nil:
	case len(aside.GetName()) > limits.Name || len(aside.GetData()) > limits.Unreliable || !m.asides.Take(now, asidePace, 0):
		rs.node.Reject(link.Peer(), "aside too large, or too many")
	default:
		r.notify(talk.Notice{Kind: talk.RoomData, Peer: link.Peer(), Name: aside.GetName(), Data: aside.GetData(), ToAll: aside.GetToAll()})
	}
}
