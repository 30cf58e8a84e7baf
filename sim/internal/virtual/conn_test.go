package virtual

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

func (p pair) datagram(size int) seam.Send {
	return seam.Send{Conn: p.atA, Data: make([]byte, size), Datagram: true}
}

func TestFramesArriveOnceAndInOrderWhateverHappens(t *testing.T) {
	p := connectedPair(t)
	must(t, p.SetLoss(0.15))
	p.SetMischief(Mischief{Duplicate: 0.2, Reorder: 0.2, ReorderBy: 200 * time.Millisecond, Burst: 0.005, BurstLength: time.Second})
	random := rand.New(rand.NewPCG(1, 1))
	var sent [][]byte
	for i := range 400 {
		data := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(15)))
		sent = append(sent, data)
		p.a.do(seam.Send{Conn: p.atA, Data: data, Class: seam.Class(i % int(seam.Classes))})
		p.Advance(time.Duration(random.IntN(100)) * time.Millisecond)
	}
	p.Advance(30 * time.Second)
	got := heardOf[seam.Received](p.b)
	if len(got) != len(sent) {
		t.Fatalf("received %d frames of %d", len(got), len(sent))
	}
	for i := range got {
		if !bytes.Equal(got[i].input.Data, sent[i]) {
			t.Fatalf("frame %d is not the one sent", i)
		}
	}
}

func TestFramesOfOneRoundShareAPacketAndPayTheirOwnWay(t *testing.T) {
	p := connectedPair(t)
	before := p.a.Traffic().Sent
	p.a.do(seam.Send{Conn: p.atA, Data: make([]byte, 20)}, seam.Send{Conn: p.atA, Data: make([]byte, 30), Class: seam.Chat})
	p.Advance(time.Second)
	after := p.a.Traffic()
	if want := uint64(packetOverhead + streamHeader + streamPreamble + 21 + 31); after.Sent-before != want || after.SentByClass[seam.Chat] != 31 {
		t.Errorf("sent %d bytes, %d as chat; want %d and 31", after.Sent-before, after.SentByClass[seam.Chat], want)
	}
}

func TestDatagramCostsWhatQUICWasMeasuredAt(t *testing.T) {
	p := connectedPair(t)
	for range 100 {
		p.a.do(p.datagram(30))
		p.Advance(50 * time.Millisecond)
	}
	p.Advance(time.Second)
	if cost := (p.a.Traffic().SentByClass[seam.Updates] + p.b.Traffic().SentByClass[seam.Updates]) / 100; cost < 140 || cost > 150 {
		t.Errorf("a datagram and its ACK cost %d bytes, want 140 to 150", cost)
	}
	never[seam.Lost](t, p.a)
}

func TestDatagramsAreNeitherRepeatedNorDuplicated(t *testing.T) {
	p := connectedPair(t)
	p.SetMischief(Mischief{Duplicate: 1})
	p.Partition(Outbound, p.a.Host)
	p.a.do(p.datagram(1))
	p.Advance(10 * time.Millisecond)
	p.Heal()
	p.a.do(p.datagram(2))
	p.Advance(time.Second)
	if got := only[seam.Received](t, p.b).input; len(got.Data) != 2 || !got.Datagram {
		t.Errorf("received %+v", got)
	}
	about(t, "the hint", only[seam.Lost](t, p.a).at-p.began, 2*oneWay*9/8)
}

func TestLastDatagramLostIsHintedAtTheProbeTimeout(t *testing.T) {
	p := connectedPair(t)
	p.Partition(Outbound, p.a.Host)
	p.a.do(p.datagram(1))
	p.Advance(0)
	p.Heal()
	p.Advance(time.Second)
	if after := only[seam.Lost](t, p.a).at - p.began; after < 2*oneWay+maxAckDelay || after > 8*oneWay {
		t.Errorf("hinted after %v", after)
	}
}

func TestOnlyFramesTravelBeforeAdmit(t *testing.T) {
	n, a, b := twoHosts(t)
	b.wary = true
	a.do(seam.Dial{Peer: b.peer, Addrs: b.addrs()})
	n.Advance(time.Second)
	conn := only[seam.Connected](t, a).input.Conn
	a.do(seam.Send{Conn: conn, Data: []byte{1}, Datagram: true}, seam.Send{Conn: conn, Data: []byte{2}})
	n.Advance(time.Second)
	if only[seam.Received](t, b).input.Datagram {
		t.Error("the datagram arrived")
	}
	b.heard = b.heard[:2]
	b.do(seam.Admit{Conn: only[seam.Connected](t, b).input.Conn})
	n.Advance(0)
	if !only[seam.Received](t, b).input.Datagram {
		t.Error("the datagram did not wait for Admit")
	}
}

func TestStreamWaitsForTheUplinkAndLetsDatagramsBy(t *testing.T) {
	p := connectedPair(t)
	must(t, p.SetLink(p.a.Host, HomeLink(0, 0)))
	p.a.do(seam.Send{Conn: p.atA, Data: make([]byte, homeUpstream)})
	p.Advance(500 * time.Millisecond)
	p.a.do(p.datagram(30))
	p.Advance(oneWay + 2*maxStreamBacklog)
	if !only[seam.Received](t, p.b).input.Datagram {
		t.Fatal("a second's worth of bytes arrived in less")
	}
	p.Advance(600 * time.Millisecond)
	if len(heardOf[seam.Received](p.b)) != 2 || p.a.Traffic().SentByClass[seam.Updates] > homeUpstream*107/100 {
		t.Errorf("the frame is late or was repeated: %+v", p.a.Traffic())
	}
}

func TestProbesBackOffOnAPathThatHasSlowed(t *testing.T) {
	p := connectedPair(t)
	slow := fastLink
	slow.Delay = time.Second
	must(t, p.SetLink(p.a.Host, slow))
	p.a.do(seam.Send{Conn: p.atA, Data: make([]byte, 1000)})
	p.Advance(30 * time.Second)
	only[seam.Received](t, p.b)
	if sent := p.a.Traffic().SentByClass[seam.Updates]; sent > 12_000 {
		t.Errorf("a frame of 1,000 bytes cost %d", sent)
	}
}

func TestQueuesDropWhatTheyCannotHold(t *testing.T) {
	for _, narrow := range []Link{{Upstream: 100_000, Downstream: 1e9}, {Upstream: 1e9, Downstream: 100_000}} {
		p := connectedPair(t)
		must(t, p.SetLink(p.a.Host, Link{Upstream: narrow.Upstream, Downstream: 1e9}))
		must(t, p.SetLink(p.b.Host, Link{Upstream: 1e9, Downstream: narrow.Downstream}))
		for range 60 {
			p.a.do(p.datagram(1000 - packetOverhead - 3))
		}
		p.Advance(time.Second)
		if got := len(heardOf[seam.Received](p.b)); got < 25 || got > 27 {
			t.Errorf("%+v: %d kB got through, want a quarter of a second's worth", narrow, got)
		}
	}
}

func TestFlushGetsItsFramesThroughBeforeDisconnected(t *testing.T) {
	p := connectedPair(t)
	p.Partition(BothWays, p.a.Host)
	p.a.do(seam.Send{Conn: p.atA, Data: []byte("bye")}, seam.HangUp{Conn: p.atA, Flush: true})
	must(t, p.a.Close())
	p.Advance(100 * time.Millisecond)
	p.Heal()
	p.Advance(time.Second)
	if only[seam.Received](t, p.b).at > only[seam.Disconnected](t, p.b).at {
		t.Error("disconnected before the frame")
	}
	if len(p.a.heard) > 0 || p.a.state != gone {
		t.Errorf("the closed host heard %v, and is in state %d", p.a.heard, p.a.state)
	}
}

func TestLostCloseEndsInTheIdleTimeout(t *testing.T) {
	p := connectedPair(t)
	p.Partition(Inbound, p.b.Host)
	p.a.do(seam.HangUp{Conn: p.atA})
	p.Advance(seam.ConnIdleTimeout - 2*time.Second)
	never[seam.Disconnected](t, p.b)
	p.Advance(2 * time.Second)
	only[seam.Disconnected](t, p.b)
	never[seam.Disconnected](t, p.a)
}

func TestRestartedHostResetsOldConnections(t *testing.T) {
	p := connectedPair(t)
	reborn := new(script)
	_, err := p.Restart(p.b.Host, reborn.boot(p.b.peer))
	must(t, err)
	p.a.do(p.datagram(30))
	p.Advance(time.Second)
	about(t, "the reset", only[seam.Disconnected](t, p.a).at-p.began, 2*oneWay)
	p.a.do(seam.Dial{Peer: p.b.peer, Addrs: p.b.addrs()})
	p.Advance(time.Second)
	only[seam.Connected](t, reborn)
}

func TestOversizedFrameDisconnects(t *testing.T) {
	p := connectedPair(t)
	p.a.do(seam.Send{Conn: p.atA, Data: make([]byte, seam.MaxFrame+1)})
	p.Advance(2 * time.Second)
	only[seam.Oversized](t, p.b)
	only[seam.Disconnected](t, p.b)
	only[seam.Disconnected](t, p.a)
	never[seam.Received](t, p.b)
}
