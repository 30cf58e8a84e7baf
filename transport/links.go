// Package transport opens, keeps and closes a node's links. It is an engine part, not public API. It may import nat and the
// layers below that.
//
// Package endpoint runs the handshakes, keys and acknowledgements. This one says who may have a link, finds a path to each
// peer, and gives the links their turns. The parts above may send as soon as they have asked for a link, and learn through a
// Listener if it comes to nothing.
package transport

import (
	"iter"
	"net/netip"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

// A Listener hears what happens on links. It is never called from a method of Link or from To, so
// it may call those freely. It may keep a message, but not the bytes of poses.
type Listener interface {
	// Described follows each hello, and each change of the peer's contact or serving.
	Described(now seam.Time, link *Link)
	// Observed says that the peer has told where it sees the node.
	Observed(now seam.Time, link *Link)
	// Ended is the last word on a link. What the peer held for this node is gone with it.
	Ended(now seam.Time, link *Link, why Ending)
	Message(now seam.Time, link *Link, message *proto.Message)
	// Posted is Message for one that is unreliable.
	Posted(now seam.Time, link *Link, message *proto.Message)
	Poses(now seam.Time, link *Link, sentAt seam.Time, poses []byte)
	// Receipt comes once for each number that PostPose has given, unless the link ends first.
	Receipt(now seam.Time, link *Link, number uint64, arrived bool)
}

// An Ending says why a link ended.
type Ending uint8

// The ways for a link to end.
const (
	Idle    Ending = iota // Nothing was outstanding.
	Failed                // The peer could not be reached, was refused, or fell silent.
	Left                  // The peer said goodbye.
	Renewed               // The peer has lost its half of the link, and another link is worth trying at once.
)

func (e Ending) String() string { return [...]string{"idle", "failed", "left", "renewed"}[e] }

// Links is all of a node's links.
type Links struct {
	identity *session.Identity
	node     *self.Node
	listener Listener
	endpoint *endpoint.Endpoint
	links    ordered.Map[ident.PeerID, *Link]
	// Those with something to send, or a call to start.
	busy []*Link
	// Nil: nothing is paced.
	pacer Pacer
	// When Flush next has something to do, and when the links were last gone through.
	deadline, sweptAt seam.Time
	// When any peer was last heard, when one last refused the node, and when the node last came out of a sleep.
	heardAt, refusedAt, wokeAt seam.Time
	// When the node began to leave. Zero: it has not.
	leftAt seam.Time
	// The peer at the other end of the node's tunnel, while that is open.
	gateway ident.PeerID
	// The datagrams of poses that have arrived, on any link, since one was lost.
	arrivedInRow int

	greeter      greeter
	calls        calls
	observations []observation
	capacity     capacity
	floodGuard   floodGuard
	relay        relay
	ownRelays    ownRelays
}

// New returns a node's links, of which there are none yet.
func New(node *self.Node, listener Listener) *Links {
	ls := &Links{node: node, listener: listener, deadline: seam.Never}
	ls.calls.dueAt, ls.capacity.kept = seam.Never, mostKept
	ls.identity = session.NewIdentity(node.Key, append([]byte{proto.Version}, node.World[:]...), node.Seed())
	if node.Ciphers != nil {
		ls.identity.Ciphers = node.Ciphers
	}
	ls.endpoint = endpoint.New(ls.identity, noteOf(node), wireListener{ls}, limits.Links)
	return ls
}

// Find returns nil if there is no link to a peer.
func (ls *Links) Find(peer ident.PeerID) *Link { return ls.links.Get(peer) }

// All yields the links, open or not.
func (ls *Links) All() iter.Seq2[ident.PeerID, *Link] { return ls.links.All() }

// Pick draws one of the open links that suit, or returns nil if none does.
func (ls *Links) Pick(suits func(*Link) bool) (chosen *Link) {
	count := 0
	for _, link := range ls.links.All() {
		if link.Open() && suits(link) {
			if count++; ls.node.Random.IntN(count) == 0 {
				chosen = link
			}
		}
	}
	return chosen
}

// Opened reports whether there is an open link to a peer.
func (ls *Links) Opened(peer ident.PeerID) bool {
	link := ls.Find(peer)
	return link != nil && link.Open()
}

// Heard returns when a peer was last heard and its round trip, or zeros if there is no link.
func (ls *Links) Heard(peer ident.PeerID) (seam.Time, time.Duration) {
	if link := ls.Find(peer); link != nil {
		return link.HeardAt(), link.RoundTrip()
	}
	return 0, 0
}

// Detains reports whether the node has requests for a peer that wait for their turn to leave.
func (ls *Links) Detains(peer ident.PeerID) bool {
	link := ls.Find(peer)
	return link != nil && link.inLine&(1<<Service) != 0
}

// To returns the link to another peer. It is dialled once it has something to do.
func (ls *Links) To(to *contact.Contact) *Link {
	link := ls.obtain(to.Peer)
	switch known := link.contact; {
	case known == nil || to.Supersedes(known):
		link.contact = to
	case to.Incarnation == known.Incarnation:
		return link
	case link.greeted:
		link.noteOtherContact(to)
		return link
	default:
		link.contact = to
		link.noteOtherContact(known)
	}
	ls.hurry(link)
	return link
}

// At is To for a peer whose contact is not known, such as a seed or a relay.
func (ls *Links) At(peer ident.PeerID, addrs []netip.AddrPort) *Link {
	link := ls.obtain(peer)
	for _, addr := range slices.Backward(addrs) {
		if !slices.Contains(link.hinted, addr) {
			link.hinted = slices.Insert(link.hinted[:min(len(link.hinted), limits.Addrs-1)], 0, addr)
			ls.hurry(link)
		}
	}
	return link
}

func (ls *Links) obtain(peer ident.PeerID) *Link {
	link := ls.links.Get(peer)
	if link == nil {
		link = &Link{owner: ls, peer: peer, wire: ls.endpoint.Link(session.KeyOf(peer))}
		link.wire.Owner = link
		link.wire.Hold(reliable.AllLanes)
		ls.links.Set(peer, link)
	}
	return link
}

// keyOf spares the arithmetic for a peer that has a link.
func (ls *Links) keyOf(peer ident.PeerID) session.PublicKey {
	if link := ls.links.Get(peer); link != nil {
		return link.wire.Peer()
	}
	return session.KeyOf(peer)
}

// Received takes a packet, and reports false if it is not of the kinds that links use.
func (ls *Links) Received(now seam.Time, in seam.Received) bool {
	if len(in.Data) == 0 || in.Data[0] < byte(session.Initiation) || in.Data[0] > path.LastKind {
		return false
	}
	if ls.node.Tunnelled == (in.Carrier == seam.Socket) && in.Carrier <= seam.OwnTunnel {
		return true // The socket of a node in a tunnel must stay unseen.
	}
	from, packet := path.Unwrap(in)
	if hop, inner, ok := path.Passing(packet); ok {
		ls.pass(now, from, hop, inner)
		return true
	}
	offences := ls.node.Offences
	if wire := ls.endpoint.Receive(now, from, packet); wire != nil {
		link, size := linkOf(wire), wireSize(in.From, in.Data)
		ls.heardAt, link.bytesHeard = now, link.bytesHeard+uint64(size)
		link.catchUp(now)
		// What a peer passes on may be another's fault.
		if ls.node.Offender == link.peer {
			size += rejectedWeight * int(ls.node.Offences-offences)
		}
		if ls.weigh(now, link, size); len(link.messages.held) > 0 {
			link.markBusy() // What they wait for may have been acknowledged.
		}
	}
	return true
}

// Busy reports whether Flush has anything to do that Deadline does not know of.
func (ls *Links) Busy() bool { return len(ls.busy) > 0 }

// Deadline is when Flush is next due, as of the last.
func (ls *Links) Deadline() seam.Time { return ls.deadline }

// Flush runs the timers, and turns what the links were given into outputs.
func (ls *Links) Flush(now seam.Time) {
	//nolint:intrange // A link that ends here may make its users turn to others, which lengthens the list.
	for i := 0; i < len(ls.busy); i++ {
		link := ls.busy[i]
		link.busy = false
		ls.flush(now, link)
	}
	clear(ls.busy)
	ls.busy = ls.busy[:0]
	ls.runCalls(now)
	ls.drain(now)
	if ls.deadline = min(ls.endpoint.Deadline(), ls.calls.dueAt); ls.leftAt != 0 {
		ls.deadline = ls.part(now)
	}
}

func (ls *Links) drain(now seam.Time) {
	for packet, ok := ls.endpoint.Poll(now); ok; packet, ok = ls.endpoint.Poll(now) {
		ls.emit(now, packet)
	}
}

func (ls *Links) flush(now seam.Time, link *Link) {
	switch {
	case link.ended:
	case link.overloaded(), !link.greeted && (ls.links.Len() > limits.Links || ls.node.Access.Bars(now, link.peer)):
		ls.end(now, link, Failed)
	case link.greeted:
		link.catchUp(now)
		ls.write(now, link)
	case link.needed():
		ls.call(link)
	}
}

func (ls *Links) end(now seam.Time, link *Link, why Ending) {
	if link.ended {
		return
	}
	link.wire.Close(now, nil)
	link.ended = true
	link.recount()
	link.tally()
	ls.links.Delete(link.peer)
	ls.greeter.abandon(link)
	ls.tallyObserved(link.observed, -1)
	link.setVia(nil)
	ls.loseRelayedPaths(now, link)
	ls.relay.forget(link)
	ls.listener.Ended(now, link, why)
}

// Secret derives a key that only this node and a peer can. It needs no link.
func (ls *Links) Secret(purpose string, peer ident.PeerID) []byte {
	return ls.identity.Secret(purpose, session.KeyOf(peer))
}
