package facade

import (
	"bytes"
	"fmt"
	"time"

	"github.com/throng/throng/arbitration"
	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/blob"
	"github.com/throng/throng/replication/ownership"
	"github.com/throng/throng/replication/view"
)

// An Event is something that Poll reports. Later releases add kinds, so a game ignores those that it
// does not know.
type Event interface{ event() }

// Appeared says that a replica is now listed. It has all its properties.
type Appeared struct{ Replica Replica }

// Vanished says that a replica is no longer listed, and gives it as it last was.
type Vanished struct {
	Replica Replica
	Reason  Reason
}

// Changed says that a property has been set, or with a nil Value deleted. Value is shared: do not
// change it.
type Changed struct {
	Replica Replica
	Name    string
	Value   []byte
}

// Emitted carries what a replica's owner gave to Entity.Emit. The Replica has the pose of that moment.
type Emitted struct {
	Replica Replica
	Name    string
	Data    []byte
	// Age is the time from the Emit until this Poll.
	Age time.Duration
}

// Received carries what a peer gave to Node.Send or Node.SendEntity.
type Received struct {
	From PeerID
	// Entity is the one of this node's that it was sent to. Zero: it was sent to the node.
	Entity EntityID
	Name   string
	Data   []byte
	// Age is the time from the sending until this Poll.
	Age time.Duration
}

// Undelivered says that a message or a whisper was given up. If its peer was lost on the way, it may have arrived
// all the same.
type Undelivered struct {
	To     PeerID
	Entity EntityID
	// Name, Data and Delivery are as the game gave them, so that it can send again. Data holds the message's bytes or the whisper's
	// text, as a string so that events of this kind can be compared.
	Name     string
	Data     string
	Delivery Delivery
	// Emitter is zero unless it was that entity's EmitWithin.
	Emitter EntityID
	// Err wraps ErrUnreachable or ErrNotOwner, or for a whisper ErrRefused or ErrBusy.
	Err error
	// ID is zero unless it was a whisper.
	ID MessageID
}

// Missed counts the events that were lost because the game did not poll for too long, or because the node was out of touch with
// a replica's owner for longer than that keeps its reliable events. They may be of
// any kind but Appeared, Vanished, Changed, OwnerChanged, Acquired, Released, Fetched and StatusChanged.
//
// A node queues 32,768 events or 16 MiB for its game. Unreliable ones are dropped once half of that is taken.
type Missed struct{ Count int }

// ViewIncomplete says that one of the node's entities is still not Ready 10 s after its Spawn or Teleport, and is not just
// loading. The node keeps trying, and Ready comes true if it succeeds. A game may play on with what it sees, or give up.
type ViewIncomplete struct {
	ID EntityID
	// Unreachable holds the peers that are said to be near and do not answer. Without any, the node cannot find out who is near.
	Unreachable []PeerID
}

// StatusChanged says that the node has entered its world, or that it cannot reach any peer of it, and
// why. It keeps trying by itself, unless Err is ErrKeyInUse. A founder is otherwise always online.
type StatusChanged struct {
	Online bool
	Err    error
}

func (Appeared) event()       {}
func (Vanished) event()       {}
func (Changed) event()        {}
func (Emitted) event()        {}
func (Received) event()       {}
func (Undelivered) event()    {}
func (ViewIncomplete) event() {}
func (Missed) event()         {}
func (StatusChanged) event()  {}

// A Reason says why a replica vanished.
type Reason int

const (
	// OutOfRange means that none of the node's entities sees it any more.
	OutOfRange = Reason(view.OutOfRange)
	// Despawned means that its owner despawned it.
	Despawned = Reason(view.Despawned)
	// OwnerLost means that its owner stopped answering. It appears again if the owner comes back.
	OwnerLost = Reason(view.OwnerLost)
	// Owned means that it has become this node's own. Acquired follows.
	Owned = Reason(view.Acquired)
	// OwnerLeft means that its owner has closed its node.
	OwnerLeft = Reason(view.OwnerLeft)
)

func (r Reason) String() string {
	switch r {
	case OutOfRange:
		return "out of range"
	case Despawned:
		return "despawned"
	case OwnerLost:
		return "owner lost"
	case Owned:
		return "owned"
	case OwnerLeft:
		return "owner left"
	}
	return fmt.Sprintf("Reason(%d)", int(r))
}

func (n *Node) eventOf(now seam.Time, notice *view.Notice, about Replica) Event {
	switch notice.Kind {
	case view.Appeared:
		return Appeared{Replica: about}
	case view.Vanished:
		return Vanished{Replica: about, Reason: Reason(notice.Reason)}
	case view.Changed:
		return Changed{Replica: about, Name: notice.Name, Value: notice.Data}
	case view.Emitted:
		return Emitted{Replica: about, Name: notice.Name, Data: notice.Data, Age: now.Sub(notice.At)}
	case view.Received:
		return Received{From: PeerID(notice.Peer), Entity: EntityID{notice.Entity}, Name: notice.Name, Data: notice.Data, Age: now.Sub(notice.At)}
	case view.Undelivered:
		event := Undelivered{To: PeerID(notice.Peer), Entity: EntityID{notice.Entity}, Name: notice.Name, Data: string(notice.Data), Emitter: EntityID{notice.Emitter}, Err: notice.Err}
		if notice.Unreliable {
			event.Delivery = Unreliable
		}
		return event
	case view.Missed:
		return Missed{Count: notice.Count}
	case view.OwnerChanged:
		return OwnerChanged{Replica: about, From: PeerID(notice.Peer)}
	case view.Rejected:
		return GuardRefused{Entity: EntityID{notice.Entity}, Owner: PeerID(notice.Peer), Property: notice.Name, Err: notice.Err}
	case view.Incomplete:
		return ViewIncomplete{ID: EntityID{notice.Entity}, Unreachable: peersOf(notice.Peers)}
	case view.Foreign:
		return n.foreignEventOf(notice.Content)
	default:
		return StatusChanged{Online: notice.Online, Err: notice.Err}
	}
}

func (n *Node) foreignEventOf(content any) Event {
	switch content := content.(type) {
	case *ownership.Notice:
		return n.ownershipEventOf(content)
	case *ownership.Explanation:
		return Explained{ID: EntityID{content.Entity}, Owner: PeerID(content.Owner), Cause: Cause(content.Cause)}
	case *replication.Detached:
		return Detached{ID: EntityID{content.Rider}, Parent: EntityID{content.Parent}}
	case *blob.Result:
		return Fetched{ID: EntityID{content.Entity}, Name: content.Name, Data: bytes.Clone(content.Data), Err: content.Err}
	case *arbitration.Answer:
		return Answered{ID: RequestID(content.Number), Service: content.Service, Operator: PeerID(content.Operator), Data: content.Data, Err: content.Err}
	default:
		return chatEventOf(content.(*talk.Notice))
	}
}
