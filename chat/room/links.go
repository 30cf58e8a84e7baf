package room

import (
	"cmp"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

// Every member keeps a link to every other. That carries unreliable messages, measures round trips, and lets a new host
// take over with no handshake.
const (
	// A newcomer dials, and the others wait this long for that.
	newcomerHeadStart = 4 * time.Second
	// A link that fails is dialled without a pause for as long as a host waits for it, and after that at this pace.
	redialPause = 2 * time.Second
)

// A fate is how a member is going to leave the roster.
type fate uint8

const (
	staying fate = iota
	left
	dropped
	// It has gone on under a later host, and without the node.
	defected
)

// reach is how the node stands with a member.
type reach struct {
	// Nil between attempts.
	link   *transport.Link
	dialAt seam.Time
	// Its last link failed, and when the node lost it, in that way or by defection.
	lost    bool
	lostAt  seam.Time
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
		case link.Contact().Incarnation != m.contact.Incarnation:
			m.fate = dropped
		default:
			m.contact, m.lost = link.Contact(), false
		}
	}
}

func (r *Room) loseLink(now seam.Time, m *member, link *transport.Link, why transport.Ending) {
	if why == transport.Left && link.Contact().Incarnation == m.contact.Incarnation {
		m.fate = cmp.Or(m.fate, left)
	}
	if link != m.link {
		return
	}
	if m.link, m.dialAt = nil, now; why == transport.Failed {
		if !m.lost {
			m.lostAt = now
		} else if now.Sub(m.lostAt) >= doubtGrace {
			m.dialAt = now.Add(redialPause)
		}
		m.lost = true
	}
	r.unsync(now, m)
}
