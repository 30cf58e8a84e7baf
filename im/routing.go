package im

import (
	"math"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Message takes a message, and reports whether it was interest management's.
func (m *Manager) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	ours := m.dispatch(now, link.Contact(), message)
	m.settle(now)
	return ours
}

// dispatch passes a message to the tier of the place that it is about.
func (m *Manager) dispatch(now seam.Time, from *contact.Contact, message *proto.Message) bool {
	var place *proto.Place
	switch body := message.GetBody().(type) {
	case *proto.Message_Subscribe:
		place = body.Subscribe.GetPlace()
	case *proto.Message_Unsubscribe:
		place = body.Unsubscribe.GetPlace()
	case *proto.Message_Report:
		place = body.Report.GetPlace()
	case *proto.Message_Copy:
		place = body.Copy.GetPlace()
	case *proto.Message_Border:
		place = interest.RegionPlace(body.Border.GetTo())
	case *proto.Message_Query:
		place = body.Query.GetPlace()
	case *proto.Message_Sample:
	default:
		return false
	}
	switch {
	case place.GetCell() != nil:
		m.cells.Message(now, from, place.GetCell(), message)
	case interest.IsRegion(place.GetRegion()):
		m.regions.Message(now, from, place.GetRegion(), message)
	case place == nil && (message.GetQuery() != nil || message.GetSample() != nil):
		m.gossip.Message(now, from, message)
	default:
		m.node.Reject(from.Peer, "message about no place")
	}
	return true
}

func (m *Manager) post(to *contact.Contact, message *proto.Message) {
	if to.Peer == m.node.Peer {
		m.toSelf = append(m.toSelf, message)
		return
	}
	link := m.links.To(to)
	if message.GetSubscribe().GetPlace().GetCell() != nil || message.GetQuery().GetPlace().GetCell() != nil {
		link.MarkVital()
	}
	link.Send(seam.Interest, message)
}

// settle carries out what the tiers have asked of each other.
func (m *Manager) settle(now seam.Time) {
	for len(m.toSelf) > 0 || m.regionNews {
		if m.regionNews {
			m.regionNews = false
			m.regions.Pursue(now)
			continue
		}
		message := m.toSelf[0]
		m.toSelf = m.toSelf[1:]
		m.dispatch(now, m.node.Contact, message)
	}
}

// A sink passes one group's introductions on: regions to their tier, and peers to the listener.
type sink struct {
	*Manager
	*group
}

func (s sink) Met(with *interest.Introduction) {
	if interest.IsRegion(with.Number) {
		s.regions.Introduced(&s.group.Subscription, with, !s.node.Access.Rules().OperatorsServe)
		s.regionNews = true
	} else if s.speaksFirst(with) {
		s.listener.Met(s.Number, with, s.distanceTo(with))
	}
}

// distanceTo is from the nearest of the group's entities.
func (s sink) distanceTo(with *interest.Introduction) float64 {
	nearest := math.Inf(1)
	for _, e := range s.group.members {
		nearest = min(nearest, e.place.Centre.Distance(with.Bounds.Centre))
	}
	return nearest
}

func (s sink) Parted(from *interest.Introduction) {
	if interest.IsRegion(from.Number) {
		s.regions.Introduced(&s.group.Subscription, from, false)
	} else if s.speaksFirst(from) {
		s.listener.Parted(s.Number, from)
	}
}

// speaksFirst reports whether this node should send interest stubs unasked. A large subscription leaves that to
// a small one, which the same cell has told; a peer that gossip has named has been told nothing.
func (s sink) speaksFirst(to *interest.Introduction) bool {
	return to.Contact.Peer != s.node.Peer && (!interest.Large(s.Number) || interest.Large(to.Number) || to.Number == 0)
}
