package interest

import (
	"time"

	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

// ArrivalTime is how long an entity counts as a newcomer, whose first view is still filling.
const ArrivalTime = 2 * time.Second

// An Introduction names a subscription. Its contact is signed, and its bounds are not: a server, a manager or a neighbour can
// place a real peer anywhere, or leave it out.
type Introduction struct {
	ID      ID
	Contact *contact.Contact
	// Zero for a peer that gossip has named, with the bounds of one of its entities.
	Number uint64
	Bounds Bounds
	// Arriving says that it is a newcomer.
	Arriving bool
}

// Introduce names one of a peer's subscriptions.
func Introduce(of *contact.Contact, number uint64, bounds Bounds) Introduction {
	return Introduction{ID: IDOf(of, number), Contact: of, Number: number, Bounds: bounds}
}

// Proto converts an introduction for the wire.
func (i *Introduction) Proto() *proto.Introduction {
	return &proto.Introduction{Contact: i.Contact.Signed, Number: i.Number, Bounds: i.Bounds.Proto(), Arriving: i.Arriving}
}

// ReadIntroduction returns nil for one that is malformed or forged.
func ReadIntroduction(node *self.Node, m *proto.Introduction) *Introduction {
	bounds, boundsOK := ReadBounds(m.GetBounds(), node.CellSize)
	theirs, contactOK := node.Contacts.Open(m.GetContact())
	if !boundsOK || !contactOK {
		return nil
	}
	met := Introduce(theirs, m.GetNumber(), bounds)
	met.Arriving = m.GetArriving()
	return &met
}

// A Post sends a reliable message to a peer, which may be this node.
type Post func(to *contact.Contact, message *proto.Message)

// RegionPlace names a region on the wire.
func RegionPlace(number uint64) *proto.Place {
	return &proto.Place{Kind: &proto.Place_Region{Region: number}}
}
