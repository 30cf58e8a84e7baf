package engine

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// keepUp has a peer do something so many times a second, until it is cut off or the time is over.
func keepUp(p *scripted, perSecond int, length time.Duration, do func()) (cutOff bool) {
	s := p.stage
	for range length / tickEvery {
		for range perSecond / int(time.Second/tickEvery) {
			if do(); !p.admitted() {
				return true
			}
		}
		s.run(tickEvery)
	}
	return false
}

func TestAFlooderIsCutOffAndShunned(t *testing.T) {
	message := &proto.Message{Body: &proto.Message_Direct{Direct: &proto.Direct{Name: "noise", Data: make([]byte, 50_000)}}}
	for name, c := range map[string]struct {
		tolerated, flood int // Times a second.
		do               func(*scripted)
	}{
		"messages":  {40, 200, func(p *scripted) { p.send(message) }},
		"datagrams": {2000, 100_000, func(p *scripted) { p.datagram(transport.NoHandle) }},
		"nonsense":  {100, 2000, func(p *scripted) { p.write([]byte{0x08}) }},
	} {
		t.Run(name, func(t *testing.T) {
			bystander, p := cast(t)
			s, do := p.stage, func() { c.do(p) }
			if keepUp(p, c.tolerated, 5*time.Second, do) {
				t.Fatal("a peer within the limit was cut off")
			}
			if !keepUp(p, c.flood, 5*time.Second, do) {
				t.Fatal("the flood goes on")
			}
			comesBack := func() bool {
				again := s.enter(1)
				return again.dial(proto.Encode(again.hello()))
			}
			if comesBack() {
				t.Error("it was let in again at once")
			}
			wantUnharmed(bystander)
			if s.run(time.Minute); !comesBack() {
				t.Error("it is shunned for good")
			}
		})
	}
}

func TestAnEndlessSubscriberLeavesRoomForOthers(t *testing.T) {
	bystander, p := cast(t)
	s, number := p.stage, uint64(0)
	subscribe := func(from *scripted, cell int64) {
		number += 2
		bounds := &proto.Bounds{Centre: &proto.Vec{X: 1000 * float64(cell)}, Body: 5, View: 60}
		from.send(&proto.Message{Body: &proto.Message_Subscribe{Subscribe: &proto.Subscribe{
			Place:        &proto.Place{Kind: &proto.Place_Cell{Cell: &proto.Cell{X: cell}}},
			Subscription: &proto.Subscription{Number: number, Sequence: 1, Bounds: bounds, LeaseMs: 24_000}, Fresh: true,
		}}})
	}
	stored := func() uint64 { return s.Counters().CellInserts }
	before := stored()
	keepUp(p, 10_000, 2*time.Second, func() { subscribe(p, int64(1+number/2%100)) })
	if got := stored() - before; got < limits.ServedPerPeer || got > 2*limits.ServedPerPeer {
		t.Errorf("%d subscriptions were stored", got)
	}
	before = stored()
	if subscribe(bystander, 1); stored() != before+1 {
		t.Error("another peer's was declined")
	}
	wantUnharmed(bystander)
}
