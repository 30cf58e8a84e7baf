package virtual

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

func TestPacketAllocatesOnlyItsInput(t *testing.T) {
	n, a, b := twoHosts(t)
	b.deaf = true
	var send seam.Output = packetTo(b, 30)
	step := func() {
		a.do(send)
		n.Advance(20 * time.Millisecond)
	}
	for range 100 {
		step()
	}
	if allocations := testing.AllocsPerRun(1000, step); allocations > 1 {
		t.Errorf("a packet took %v allocations, want 1", allocations)
	}
}

// BenchmarkCrowd runs 1,000 hosts that each send two packets a second to 150 others.
func BenchmarkCrowd(b *testing.B) {
	const hosts, links, perTick, tick = 1000, 150, 15, 50 * time.Millisecond
	n := newTestNetwork(b, 1, Path{Delay: oneWay, Jitter: oneWay / 5, Loss: 0.01})
	all := make([]*script, hosts)
	for i := range all {
		all[i] = start(b, n, HomeLink(0, 0))
	}
	for i, s := range all {
		var sends []seam.Output
		for step := range links {
			sends = append(sends, packetTo(all[(i+step+1)%hosts], 60))
		}
		next := 0
		s.deaf, s.deadline = true, s.Now()
		s.onDue = func() {
			for range perTick {
				s.outbox.Push(sends[next%len(sends)])
				next++
			}
			s.deadline = s.deadline.Add(tick)
		}
		s.Wake()
	}
	for b.Loop() {
		n.Advance(time.Second)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*hosts*perTick*int(time.Second/tick)), "ns/packet")
}
