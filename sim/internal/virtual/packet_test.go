package virtual

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

func TestPacketArrivesWholeAndCountsAtTheIPLevel(t *testing.T) {
	n, a, b := twoHosts(t)
	data := []byte{1, 2, 3}
	a.do(seam.Send{To: b.Addr(), Data: data, Class: seam.Chat})
	n.Advance(time.Second)
	got := only[seam.Received](t, b)
	about(t, "the packet", got.at, oneWay)
	if in := got.input; in.Carrier != seam.Socket || in.From != a.Addr() || !bytes.Equal(in.Data, data) {
		t.Errorf("received %+v", in)
	}
	if sent := a.Traffic(); sent.Sent != 31 || sent.SentByClass[seam.Chat] != 31 || b.Traffic() != (seam.Traffic{Received: 31}) {
		t.Errorf("the sender counts %+v, and the receiver %+v", sent, b.Traffic())
	}
}

func TestWhatIsNotForACoreIsLost(t *testing.T) {
	n, a, b := twoHosts(t)
	a.do(
		packetTo(b, 0), packetTo(b, seam.MaxPacket+1), seam.Send{To: b.Addr(), Data: []byte{seam.FirstQUICByte}},
		seam.Send{Data: []byte{1}}, seam.Send{To: netip.MustParseAddrPort("[2001:db8::1]:4700"), Data: []byte{1}},
		seam.Send{Carrier: seam.OwnTunnel, To: b.Addr(), Data: []byte{1}},
	)
	n.Advance(time.Second)
	never[seam.Received](t, b)
}

func TestQueuesDropWhatTheyCannotHold(t *testing.T) {
	for _, c := range []struct {
		up, down, want int
		queue          time.Duration
	}{{100_000, 1e9, 26, 0}, {1e9, 100_000, 26, 0}, {100_000, 1e9, 6, 50 * time.Millisecond}} {
		n := newTestNetwork(t, 1, Path{Delay: oneWay})
		a, b := start(t, n, Link{Upstream: c.up, Downstream: 1e9, Queue: c.queue}), start(t, n, Link{Upstream: 1e9, Downstream: c.down})
		for range 60 {
			a.do(packetTo(b, 1000-udpOverhead))
		}
		n.Advance(time.Second)
		if got := len(heardOf[seam.Received](b)); got < c.want-1 || got > c.want+1 {
			t.Errorf("%+v: %d kB got through", c, got)
		}
	}
}

func TestQueueDelayIsWhatPacketsMet(t *testing.T) {
	n, b, _ := twoHosts(t)
	a := start(t, n, Link{Upstream: 100_000, Downstream: 1e9, Queue: 25 * time.Millisecond})
	send := packetTo(b, 1000-udpOverhead)
	a.do(send, send, send, send)
	n.Advance(time.Second)
	want := QueueDelay{Mean: 10 * time.Millisecond, Longest: 20 * time.Millisecond, Packets: 3, Dropped: 1}
	if got, next := a.TakeQueueDelay(), a.TakeQueueDelay(); got != want || next != (QueueDelay{}) {
		t.Errorf("read %+v and then %+v, want %+v and nothing", got, next, want)
	}
}

func TestGateDelaysDropsAndReports(t *testing.T) {
	n, a, b := twoHosts(t)
	a.do(seam.Gate{Rate: 12_500, Burst: 1000, Queue: 3000})
	for range 6 {
		a.do(packetTo(b, 1000-udpOverhead))
	}
	n.Advance(time.Second)
	a.Wake()
	n.Advance(0)
	got := heardOf[seam.Received](b)
	if traffic := a.Traffic(); len(got) != 4 || traffic.Delayed != 2000 {
		t.Fatalf("%d packets came, and the sender counts %+v", len(got), traffic)
	}
	about(t, "the last packet", got[3].at, oneWay+240*time.Millisecond)
	spent := only[seam.Spent](t, a).input
	if about(t, "the longest wait", spent.LongestWait, 240*time.Millisecond); spent.Total != 4000 || a.Traffic().Dropped != 2000 {
		t.Errorf("spent %+v, of %+v", spent, a.Traffic())
	}
}

func TestPartitionStopsOnlyItsDirection(t *testing.T) {
	for _, direction := range []Direction{Outbound, Inbound, BothWays} {
		n, a, b := twoHosts(t)
		n.Partition(direction, a.Host)
		out, in := send(a, b.Addr(), b).IsValid(), send(b, a.Addr(), a).IsValid()
		if n.Heal(); out != (direction == Inbound) || in != (direction == Outbound) || !send(a, b.Addr(), b).IsValid() {
			t.Errorf("cut off %v: a packet got out %v, and in %v", direction, out, in)
		}
	}
}
