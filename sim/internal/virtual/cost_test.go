package virtual

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

func TestDatagramAllocatesOnlyItsInput(t *testing.T) {
	p := connectedPair(t)
	p.b.deaf = true
	var send seam.Output = p.datagram(30)
	step := func() {
		p.a.do(send)
		p.Advance(20 * time.Millisecond)
	}
	for range 2 * wheelSlots {
		step()
	}
	if allocations := testing.AllocsPerRun(1000, step); allocations > 1 {
		t.Errorf("a datagram took %v allocations, want 1", allocations)
	}
}

// BenchmarkCrowd runs 1,000 hosts with 150 connections each, and two datagrams a second on each.
func BenchmarkCrowd(b *testing.B) {
	const hosts, links, perTick, tick = 1000, 150, 15, 50 * time.Millisecond
	n := newTestNetwork(b, 1, Path{Delay: oneWay, Jitter: oneWay / 5, Loss: 0.01})
	all := make([]*script, hosts)
	for i := range all {
		all[i] = start(b, n, HomeLink(0, 0))
	}
	for step := range links / 2 {
		for i, s := range all {
			other := all[(i+step+1)%hosts]
			s.do(seam.Dial{Peer: other.peer, Addrs: other.addrs()})
		}
		n.Advance(2 * tick)
	}
	n.Advance(seam.DialTimeout)
	for _, s := range all {
		var sends []seam.Output
		for _, c := range heardOf[seam.Connected](s) {
			sends = append(sends, seam.Send{Conn: c.input.Conn, Data: make([]byte, 60), Datagram: true})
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
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*hosts*perTick*int(time.Second/tick)), "ns/datagram")
}
