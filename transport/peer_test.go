package transport

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
)

// A network is a wire with routers, and a record of all that is sent.
type network struct {
	*testwire.Wire
	sent []packet
	// The pairs of sender and receiver that have had a packet, and those that no packet gets between.
	opened, apart map[[2]*testwire.Host]bool
}

type packet struct {
	from *peer
	seam.Send
}

func newNetwork(seed uint64) *network {
	w := &network{Wire: testwire.New(seed), opened: map[[2]*testwire.Host]bool{}, apart: map[[2]*testwire.Host]bool{}}
	w.Passes = func(from, to *testwire.Host, _ []byte) bool {
		way, back := [2]*testwire.Host{from, to}, [2]*testwire.Host{to, from}
		w.opened[way] = true
		return !w.apart[way] && !w.apart[back] && (to.Node.Contact.Reach == contact.Open || w.opened[back])
	}
	return w
}

// cost returns the bytes at the IP level of the packets that match.
func (w *network) cost(matches func(packet) bool) (size int) {
	for _, p := range w.sent {
		if matches(p) {
			size += wireSize(p.To, p.Data)
		}
	}
	return size
}

// A peer sends numbered messages, and records what its links tell it.
type peer struct {
	*testwire.Host
	nopListener
	links *Links

	sent     uint64
	received []uint64
	endings  []Ending
	refusal  error
}

func (w *network) join(node *self.Node) *peer {
	p := &peer{}
	p.links = New(node, p)
	p.Host = &testwire.Host{Node: node, Links: p.links, OnOutput: func(out seam.Output) {
		if out, ok := out.(seam.Send); ok {
			w.sent = append(w.sent, packet{p, out})
		}
	}}
	w.Add(p.Host)
	return p
}

func pair(seed uint64) (w *network, a, b *peer) {
	w = newNetwork(seed)
	return w, w.join(testwire.Node(1, 0)), w.join(testwire.Node(2, 0))
}

// linked returns a pair that has exchanged and acknowledged one message each way.
func linked(t *testing.T) (w *network, a, b *peer) {
	w, a, b = pair(1)
	a.send(b)
	w.Advance(time.Second)
	b.send(a)
	w.Advance(3 * time.Second)
	wantReceived(t, a, 1)
	wantReceived(t, b, 1)
	return w, a, b
}

func (p *peer) addr() netip.AddrPort { return p.Node.Local[0] }

func (p *peer) to(other *peer) *Link { return p.links.To(other.Node.Contact) }

func (p *peer) send(to *peer) { p.to(to).Send(seam.Updates, p.next(0)) }

func (p *peer) next(padding int) *proto.Message {
	p.sent++
	data := append(binary.BigEndian.AppendUint64(nil, p.sent-1), make([]byte, padding)...)
	return &proto.Message{Body: &proto.Message_Direct{Direct: &proto.Direct{Data: data}}}
}

func (p *peer) Ended(_ seam.Time, link *Link, why Ending) {
	p.endings, p.refusal = append(p.endings, why), link.Refusal()
}

func (p *peer) Message(_ seam.Time, _ *Link, message *proto.Message) {
	if data := message.GetDirect().GetData(); data != nil {
		p.received = append(p.received, binary.BigEndian.Uint64(data))
	}
}

func wantEndings(t *testing.T, p *peer, want ...Ending) {
	t.Helper()
	if !slices.Equal(p.endings, want) {
		t.Fatalf("links ended as %v, want %v; the last for %v", p.endings, want, p.refusal)
	}
}

func wantReceived(t *testing.T, p *peer, count int) {
	t.Helper()
	for i, label := range p.received {
		if label != uint64(i) {
			t.Fatalf("received %v, which is not in order", p.received)
		}
	}
	if len(p.received) != count || p.Node.Counters.Rejected != 0 {
		t.Fatalf("received %d messages and rejected %d, want %d and none", len(p.received), p.Node.Counters.Rejected, count)
	}
}
