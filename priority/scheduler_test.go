package priority

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A peer counts the messages that it gets, and the links that fail.
type peer struct {
	*testwire.Host
	links            *transport.Links
	messages, failed int
}

func newPeer(w *testwire.Wire, number int) *peer {
	p := &peer{Host: &testwire.Host{Node: testwire.Node(number, 0)}}
	p.links = transport.New(p.Node, p)
	p.Links = p.links
	w.Add(p.Host)
	return p
}

func (*peer) Described(seam.Time, *transport.Link)                 {}
func (*peer) Observed(seam.Time, *transport.Link)                  {}
func (*peer) Receipt(seam.Time, *transport.Link, uint64, bool)     {}
func (*peer) Poses(seam.Time, *transport.Link, seam.Time, []byte)  {}
func (*peer) Posted(seam.Time, *transport.Link, *proto.Message)    {}
func (p *peer) Message(seam.Time, *transport.Link, *proto.Message) { p.messages++ }

func (p *peer) Ended(_ seam.Time, _ *transport.Link, why transport.Ending) {
	if why == transport.Failed {
		p.failed++
	}
}

func (p *peer) send(to *peer, class seam.Class, size int) {
	direct := &proto.Direct{Data: make([]byte, size)}
	p.links.To(to.Node.Contact).Send(class, &proto.Message{Body: &proto.Message_Direct{Direct: direct}})
}

// The burst takes longer than a link may go unacknowledged.
func TestForwardedBurstHoldsUpNothingAndFailsNoLink(t *testing.T) {
	w, s := testwire.New(1), NewScheduler(NewBudget(16_000))
	a, b, c, d := newPeer(w, 1), newPeer(w, 2), newPeer(w, 3), newPeer(w, 4)
	a.links.Pace(s)
	a.OnTick = s.Run
	for _, other := range []*peer{b, c, d} {
		a.send(other, seam.Updates, 10)
	}
	w.Advance(3 * time.Second)
	for range 3 {
		a.send(b, seam.Forwarding, 100_000)
	}
	a.send(c, seam.Forwarding, 500)

	for second := 1; b.messages < 4; second++ {
		a.send(d, seam.Updates, 100)
		for range time.Second / testwire.Step {
			if w.Advance(testwire.Step); s.Room(a.Now(), transport.Poses) <= 0 {
				t.Fatalf("poses have no room in second %d", second)
			}
		}
		if c.messages != 2 || d.messages != 1+second || a.failed+b.failed > 0 || s.Short(a.Now()) || second > 60 {
			t.Fatalf("after %d s the peers have %d, %d and %d messages, and %d links have failed",
				second, b.messages, c.messages, d.messages, a.failed+b.failed)
		}
	}
}

func TestLookupWaitsForRoomButNotForEver(t *testing.T) {
	s, now := NewScheduler(NewBudget(upstream)), start
	s.HoldLookup(now, seam.Lookup{})
	if _, ok := s.NextLookup(now); !ok {
		t.Fatal("a lookup waited on an idle upstream")
	}
	s.HoldLookup(now, seam.Lookup{})
	for ok := false; !ok && now < start.Add(time.Minute); _, ok = s.NextLookup(now) {
		now = now.Add(retryEvery)
		s.Sent(now, transport.Upkeep, seam.Links, upstream)
	}
	if waited := now.Sub(start); waited != lookupPatience {
		t.Fatalf("it waited for %v", waited)
	}
}
