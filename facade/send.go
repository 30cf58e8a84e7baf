package facade

import (
	"fmt"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
)

// Delivery says how an event or a message travels.
type Delivery int

const (
	// Reliable arrives once and in order, and waits for what was lost before it.
	Reliable Delivery = iota
	// Unreliable arrives at most once, in any order, and waits for nothing.
	Unreliable
)

// Send sends a message to a peer, near or far, which gets it as Received. If the peer cannot be found,
// or is lost before it confirms a reliable message, this node gets Undelivered, which may take 13 s. The peer's node confirms it, so
// a game that crashes or closes before its next Poll misses it all the same. The error is ErrBusy while
// 256 kB are still on their way to that peer, or more than an upstream that stays full would send it in 2 s.
func (n *Node) Send(to PeerID, name string, data []byte, delivery Delivery) error {
	now := n.begin()
	defer n.end()
	return n.send(now, replication.Message{To: ident.PeerID(to), Name: name, Data: data}, delivery)
}

// SendEntity is Send to an entity's owner, even if that is this node. A reliable message follows an entity that changes hands.
// Like a Claim, it may fail for one that the node has never listed, if a former owner has gone.
func (n *Node) SendEntity(to EntityID, name string, data []byte, delivery Delivery) error {
	now := n.begin()
	defer n.end()
	return n.send(now, replication.Message{To: n.engine.Replicator().OwnerOf(to.id), Entity: to.id, Name: name, Data: data}, delivery)
}

func (n *Node) send(now seam.Time, message replication.Message, delivery Delivery) error {
	if n.engine.Left() {
		return n.errLeft()
	}
	if message.To == (ident.PeerID{}) {
		return fmt.Errorf("%w: message %.40q is addressed to the zero id", ErrInvalid, message.Name)
	}
	if err := delivery.check(message.Name, message.Data); err != nil {
		return err
	}
	message.Reliable = delivery == Reliable
	return n.engine.Replicator().Send(now, message)
}

func (d Delivery) check(name string, data []byte) error {
	limit, manner := MaxReliableSize, "reliable"
	if d == Unreliable {
		limit, manner = MaxUnreliableSize, "unreliable"
	} else if d != Reliable {
		return fmt.Errorf("%w: delivery %d is neither Reliable nor Unreliable", ErrInvalid, d)
	}
	if len(data) > limit {
		return fmt.Errorf("%w: %.40q has %d bytes, and the limit for %s delivery is %d", ErrTooLarge, name, len(data), manner, limit)
	}
	return property.CheckName("the name", name)
}
