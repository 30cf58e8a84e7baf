package endpoint

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/lossy"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

const delay = 50 * time.Millisecond

type failer interface{ Fatalf(string, ...any) }

type flight struct {
	from, to netip.AddrPort
	data     []byte
}

// A world is endpoints on one wire.
type world struct {
	t      failer
	now    seam.Time
	wire   *lossy.Wire[flight]
	nodes  []*node
	starts uint8
	// All that has been sent, lost or not.
	sent []flight
}

// A node is an endpoint, and all that it has heard.
type node struct {
	*Endpoint
	world *world
	addr  netip.AddrPort
	key   session.PublicKey

	answer    []byte
	refuses   bool
	asked     int
	greetings []string
	closed    []error
	messages  []string
	onMessage func(*Link)
	farewell  []byte
	stalls    int
}

func newWorld(t failer, seed uint64, conditions lossy.Conditions) *world {
	return &world{t: t, now: seam.Time(time.Hour), wire: lossy.New[flight](seed, conditions)}
}

func addrOf(number int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, byte(number >> 8), byte(number)}), 4700)
}

// start runs a peer at its own address, in place of any that is there.
func (w *world) start(number int) *node {
	w.starts++
	id := session.NewIdentity(testwire.Key(number), []byte("world"), [32]byte{w.starts, byte(number), byte(number >> 8)})
	n := &node{world: w, addr: addrOf(number), key: id.Public(), answer: []byte("welcome")}
	n.Endpoint = New(id, session.Note{}, n, 1000)
	for i, old := range w.nodes {
		if old.addr == n.addr {
			w.nodes[i] = n
			return n
		}
	}
	w.nodes = append(w.nodes, n)
	return n
}

// linked returns two nodes whose link has settled.
func linked(t failer) (w *world, a, b *node, link *Link) {
	w = newWorld(t, 0, lossy.Conditions{Delay: delay})
	a, b = w.start(1), w.start(2)
	link = a.dial(b)
	w.run(3 * time.Second)
	return w, a, b, link
}

func (w *world) run(d time.Duration) {
	for until := w.now.Add(d); ; {
		next := seam.Never
		for _, n := range w.nodes {
			for packet, ok := n.Poll(w.now); ok; packet, ok = n.Poll(w.now) {
				f := flight{n.addr, packet.To.Addr, packet.To.Wrap(packet.Data)}
				w.sent = append(w.sent, f)
				w.wire.Send(w.now, f)
			}
			if next = min(next, n.Deadline()); next <= w.now {
				w.t.Fatalf("the deadline has come, and nothing is sent")
			}
		}
		next = min(next, w.wire.Deadline())
		if w.now = min(next, until); next > until {
			return
		}
		// As a driver does, it takes all that has come before it sends.
		for f, ok := w.wire.Arrived(w.now); ok; f, ok = w.wire.Arrived(w.now) {
			if hop, inner, ok := path.Passing(f.data); ok {
				to := addrOf(int(hop.Peer))
				w.wire.Send(w.now, flight{f.to, to, path.To(to).Pass(hop, inner)})
			}
			for _, n := range w.nodes {
				if n.addr == f.to {
					n.receive(f.from, f.data)
				}
			}
		}
	}
}

// count returns the bytes that have been sent and match.
func (w *world) count(matches func(flight) bool) (size int) {
	for _, f := range w.sent {
		if matches(f) {
			size += len(f.data)
		}
	}
	return size
}

func (n *node) receive(from netip.AddrPort, data []byte) {
	way, packet := path.Unwrap(seam.Received{From: from, Data: data})
	n.Receive(n.world.now, way, packet)
}

// relayed is the path through a relay whose handles are the last bytes of addresses.
func (n *node) relayed(other *node) path.Path {
	way, _ := path.To(addrOf(500)).Through(path.Hop{Own: path.Handle(n.addr.Addr().As4()[3]), Peer: path.Handle(other.addr.Addr().As4()[3])})
	return way
}

func hello() []byte { return []byte("hello") }

func (n *node) dial(other *node) *Link { return n.dialAlong(other, path.To(other.addr)) }

func (n *node) dialAlong(other *node, paths ...path.Path) *Link {
	link := n.Link(other.key)
	if err := link.Dial(n.world.now, paths, hello, 2*delay); err != nil {
		n.world.t.Fatalf("%v", err)
	}
	return link
}

func (n *node) say(other *node, text string) {
	link := n.Find(other.key)
	if link == nil {
		n.world.t.Fatalf("there is no link: %v", n.closed)
	} else if _, err := link.Send(reliable.Messages, []byte(text)); err != nil {
		n.world.t.Fatalf("%v", err)
	}
}

func (n *node) Answer(seam.Time, session.PublicKey, path.Path, []byte, int) ([]byte, bool) {
	n.asked++
	return n.answer, !n.refuses
}

func (n *node) Opened(_ seam.Time, _ *Link, greeting []byte) {
	n.greetings = append(n.greetings, string(greeting))
}

func (n *node) Closed(_ seam.Time, _ *Link, why error) { n.closed = append(n.closed, why) }

func (n *node) Message(_ seam.Time, link *Link, message []byte) {
	if n.messages = append(n.messages, string(message)); n.onMessage != nil {
		n.onMessage(link)
	}
}

func (n *node) Datagram(_ seam.Time, _ *Link, _ seam.Time, data []byte) {
	n.messages = append(n.messages, string(data))
}

func (*node) Receipt(seam.Time, *Link, uint64, bool)      {}
func (*node) Measured(seam.Time, *Link, reliable.Sample)  {}
func (*node) Ready(*Link)                                 {}
func (n *node) Stalled(seam.Time, *Link)                  { n.stalls++ }
func (n *node) Replacing(seam.Time, *Link, []byte) []byte { return n.farewell }

func (*node) Rekeyed(seam.Time, *Link, path.Path, bool) {}
