package transport

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/scope"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/path"
)

const (
	// A relay's load is averaged over about this long.
	loadMemory = 2 * time.Second
	// It holds no packet back, and passes a burst of this long.
	relayBurst = 100 * time.Millisecond
	// It gives no more routes once its load is this share of what it lends, or it drops the second share. Those that it has given then go on working.
	fullLoad, fullDrops = 0.75, 0.03
	// A route counts as so many bytes at once, since its load shows only later. Only so many a second count for one peer, who
	// could otherwise keep the relay full by asking.
	routeCost, countedRoutes = 1500, 10
)

// A relay passes sealed packets from one of the node's peers to another. All that it keeps is a handle for each.
type relay struct {
	clients map[path.Handle]*Link
	// In bytes a second: what it may send, and what its peers have been told is left.
	rate   float64
	spare  int
	toldAt seam.Time
	bucket meter.Bucket
	// The bytes that have lately been passed, dropped and promised.
	passed, dropped, promised float64
	at                        seam.Time
}

// A relayClient is a peer as the node's relay knows it.
type relayClient struct {
	handle path.Handle
	// The bytes that have lately been passed for it.
	passed   float64
	passedAt seam.Time
	// The signals and the routes that it has asked for, the calls that it has had the node make, and its invitations that have gone unanswered.
	signals, routes, calls, invitations meter.Bucket
	// While the node calls it for others: who waits, and how widely known an address must be to be dialled.
	askers     []*Link
	leastScope scope.Scope
	// When it was last told of other relays.
	advisedAt seam.Time
}

func faded(bytes float64, elapsed time.Duration) float64 {
	return bytes * max(1-elapsed.Seconds()/loadMemory.Seconds(), 0)
}

func (r *relay) advance(now seam.Time) {
	elapsed := now.Sub(r.at)
	r.bucket.Fill(now, r.rate, r.burst())
	r.passed, r.dropped, r.promised, r.at = faded(r.passed, elapsed), faded(r.dropped, elapsed), faded(r.promised, elapsed), now
}

func (r *relay) burst() float64 { return r.rate*relayBurst.Seconds() + seam.MaxPacket }

func (r *relay) full() bool {
	return r.passed+r.promised > fullLoad*r.rate*loadMemory.Seconds() || r.dropped > fullDrops*r.passed+seam.MaxPacket
}

func (r *relay) forget(link *Link) { delete(r.clients, link.client.handle) }

func (ls *Links) handleOf(link *Link) uint32 {
	r, c := &ls.relay, &link.client
	if r.clients == nil {
		r.clients = map[path.Handle]*Link{}
	}
	for c.handle == 0 {
		if handle := path.Handle(1 + ls.node.Random.IntN(path.MaxHandle)); r.clients[handle] == nil {
			c.handle, r.clients[handle] = handle, link
		}
	}
	return uint32(c.handle)
}

// pass takes a packet for another peer. It must come along its sender's own path, and goes along its receiver's. The header is
// not authenticated, so whoever knows a peer's handle and can forge its address can use up its share.
func (ls *Links) pass(now seam.Time, from path.Path, hop path.Hop, packet []byte) {
	r := &ls.relay
	sender, receiver := r.clients[hop.Own], r.clients[hop.Peer]
	if sender == nil || receiver == nil || sender == receiver || sender.wire.Path() != from || r.rate == 0 {
		return
	}
	to := receiver.wire.Path()
	packet = to.Pass(hop, packet)
	c, size := &sender.client, float64(wireSize(to.Addr, packet))
	c.passed, c.passedAt = faded(c.passed, now.Sub(c.passedAt)), now
	r.advance(now)
	// The last half of the bucket is for those who use no more than twice their share.
	greedy := r.bucket.Tokens < r.burst()/2 && c.passed > 2*r.passed/float64(len(r.clients))
	if len(packet) > seam.MaxPacket || greedy {
		return
	}
	if r.bucket.Tokens < size || !ls.free(now, Relaying) {
		r.dropped += size
		return
	}
	r.bucket.Tokens, r.passed, c.passed = r.bucket.Tokens-size, r.passed+size, c.passed+size
	ls.transmit(now, Relaying, seam.Forwarding, to, packet)
}

// readRouteRequest calls a peer that the node has no link with, if it has been told where that is.
func (ls *Links) readRouteRequest(now seam.Time, asker *Link, request *proto.RouteRequest) {
	peer, ok := ident.PeerFromBytes(request.GetPeer())
	theirs, known := ls.node.Contacts.Open(request.GetContact())
	if !ok || peer == asker.peer || peer == ls.node.Peer || len(request.GetContact()) > 0 && (!known || theirs.Peer != peer) || len(request.GetAddrs()) > limits.SignalAddrs {
		ls.node.Reject(asker.peer, "route request out of range")
		return
	}
	if ls.relay.advance(now); !ls.Relaying() || ls.relay.full() && !request.GetVital() {
		asker.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_Route{Route: &proto.Route{Peer: peer[:], Full: true}}})
		return
	}
	target := ls.Find(peer)
	if !ls.Opened(peer) {
		if !known && len(request.GetAddrs()) == 0 || target == nil && ls.Calling() >= limits.CallsForOthers {
			return
		}
		if waits := target != nil && slices.Contains(target.client.askers, asker); !waits && !asker.client.calls.Take(now, limits.UnansweredPerSecond, limits.Unanswered) {
			return
		}
		fresh := target == nil
		if target = ls.obtain(peer); fresh {
			target.client.leastScope = ls.leastScopeFor(asker)
		}
		// What the asker says joins only a call that keeps to the asker's scope.
		if target.client.leastScope >= ls.leastScopeFor(asker) {
			if ls.At(peer, contact.DecodeAddrs(request.GetAddrs())); known {
				ls.To(theirs)
			}
		}
		target.Check()
	} else if known && theirs.Incarnation != target.contact.Incarnation {
		target.noteOtherContact(theirs)
		target.Check() // It has probably restarted.
	}
	if c := &target.client; !slices.Contains(c.askers, asker) && len(c.askers) < limits.Askers {
		c.askers = append(c.askers, asker)
	}
	ls.answerAskers(now, target)
}

// leastScopeFor keeps a relay from being a way into its own network.
func (ls *Links) leastScopeFor(asker *Link) scope.Scope {
	widest := ls.node.Public.Of(asker.wire.Path().Addr)
	for _, addr := range ls.node.Contact.Addrs {
		widest = max(widest, ls.node.Public.Of(addr))
	}
	return widest
}

func (ls *Links) answerAskers(now seam.Time, target *Link) {
	if !target.Open() {
		return
	}
	for _, asker := range target.client.askers {
		if asker.Open() {
			if target.openedAt == now {
				asker.client.calls.Refund()
			}
			if asker.client.routes.Take(now, countedRoutes, countedRoutes) {
				ls.relay.promised += routeCost
			}
			route := &proto.Route{Peer: target.peer[:], Own: ls.handleOf(asker), Theirs: ls.handleOf(target)}
			asker.PostMessage(seam.Links, &proto.Message{Body: &proto.Message_Route{Route: route}})
		}
	}
	target.client.askers = nil
}
