package engine

import (
	"bytes"
	"encoding/binary"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
)

// A length that a careless reader would allocate.
var gigabyte = binary.AppendUvarint(nil, 1<<30)

// wantRejected has a peer with one entity do something bad, which must be counted once, cost little
// memory, and leave the entity and the link working.
func wantRejected(t *testing.T, cases map[string]func(p *scripted)) {
	for name, misbehave := range cases {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			p := s.greet(1)
			p.send(p.update(1, spawnAt(p.entity(1), 10)))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			misbehave(p)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
				t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
			}
			p.datagram(poseItem(1, 5)...)
			p.send(p.update(1, firstProperty("hat", []byte("on"))))
			s.run(time.Second)
			got, ok := s.shown(p.entity(1))
			if !ok || got.Pose.Position.X != 15 || got.Properties.Size() != len("haton") || len(s.Replicator().View().Listings()) != 1 {
				t.Errorf("the entity is now %+v", got)
			}
			if rejected := s.Counters().Rejected; rejected != 1 {
				t.Errorf("%d rejected, want 1", rejected)
			}
		})
	}
}

func TestMalformedMessagesAreDroppedAndCounted(t *testing.T) {
	message := func(data ...byte) func(*scripted) { return func(p *scripted) { p.write(data) } }
	wantRejected(t, map[string]func(*scripted){
		"no value":       message(0x08),
		"endless varint": message(bytes.Repeat([]byte{0xff}, 20)...),
		"claimed field":  message(append([]byte{0x0a}, gigabyte...)...),
		"name not UTF-8": message(0x12, 3, 0x12, 1, 0xff),
	})
}

func TestBadDatagramsAreDroppedAndCounted(t *testing.T) {
	payload := func(data ...byte) func(*scripted) { return func(p *scripted) { p.datagram(data...) } }
	wantRejected(t, map[string]func(*scripted){
		"empty":               payload(),
		"handle zero":         payload(append(poseItem(0, 0), append([]byte{0}, poseItem(9, 1)[1:]...)...)...),
		"handle out of range": payload(gigabyte...),
		"age out of range":    payload(append(append([]byte{1}, gigabyte...), packedAt(9, 1)...)...),
		"pose cut short":      payload(poseItem(9, 1)[:5]...),
		"claimed message":     payload(append([]byte{0, 0x0a}, gigabyte...)...),
		"unreliable removal":  func(p *scripted) { p.post(p.update(1, removal())) },
	})
}

func TestBadUpdatesAreDroppedAndCounted(t *testing.T) {
	long := strings.Repeat("n", limits.Name+1)
	spawn := func(handle uint32, spoil func(*proto.Batch)) func(*scripted) {
		return func(p *scripted) {
			m := spawnAt(p.entity(2), 20)
			spoil(m)
			p.send(p.update(handle, m))
		}
	}
	change := func(handle uint32, c *proto.Batch) func(*scripted) {
		return func(p *scripted) { p.send(p.update(handle, c)) }
	}
	wantRejected(t, map[string]func(*scripted){
		"stream zero":          spawn(2, func(m *proto.Batch) { m.Snapshot.Stream = 0 }),
		"handle too large":     spawn(1<<14, func(*proto.Batch) {}),
		"chain of no entity":   spawn(2, func(m *proto.Batch) { m.Snapshot.Chain = &proto.Chain{} }),
		"no anchor":            spawn(2, func(m *proto.Batch) { m.Anchor = nil }),
		"negative radius":      spawn(2, func(m *proto.Batch) { m.Snapshot.Radius = -1 }),
		"no tolerance":         spawn(2, func(m *proto.Batch) { m.Snapshot.Tolerance = 0 }),
		"long kind":            spawn(2, func(m *proto.Batch) { m.Snapshot.Kind = long }),
		"long scene":           spawn(2, func(m *proto.Batch) { m.Anchor.Scene = long }),
		"interest over a cell": spawn(2, func(m *proto.Batch) { m.Anchor.Interest = 1001 }),
		"origin not a number":  spawn(1, func(m *proto.Batch) { m.Anchor.Origin.Y = math.NaN() }),
		"infinite rotation":    spawn(2, func(m *proto.Batch) { m.Anchor.Rotation = &proto.Quat{X: math.Inf(1)} }),
		"unknown handle":       change(7, removal()),
		"empty anchor":         change(1, &proto.Batch{Anchor: &proto.Anchor{}}),
		"long event name":      change(1, event(long)),
		"large property":       change(1, firstProperty("a", make([]byte, limits.Value+1))),
		"many properties":      change(1, &proto.Batch{From: 1, To: 2, Changed: make([]uint32, limits.Properties+1)}),
		"unnamed property":     change(1, &proto.Batch{From: 1, To: 2, Changed: []uint32{0}, Values: [][]byte{nil}}),
		"beyond the cursor":    change(1, &proto.Batch{From: 5, To: 6}),
		"odd dependencies":     change(1, &proto.Batch{End: &proto.End{After: &proto.Dependencies{Streams: []uint64{1}}}}),
	})
}

func TestBadMessagesAreDroppedAndCounted(t *testing.T) {
	other, key := testwire.Node(2, 0), make([]byte, 32)
	cases := map[string]func(*scripted){}
	for name, message := range map[string]*proto.Message{
		"another's status":    {Body: &proto.Message_Status{Status: &proto.Status{Contact: other.Contact.Signed}}},
		"another incarnation": {Body: &proto.Message_Status{Status: &proto.Status{Contact: testwire.Node(1, 1).Contact.Signed}}},
		"large message":       {Body: &proto.Message_Direct{Direct: &proto.Direct{Data: make([]byte, limits.Reliable+1)}}},
		"message to no id":    {Body: &proto.Message_Direct{Direct: &proto.Direct{Entity: key}}},
		"resume of no id":     {Body: &proto.Message_Resume{Resume: &proto.Resume{}}},
		"short key":           {Body: &proto.Message_Locate{Locate: &proto.Locate{Key: key[1:]}}},
		"many hints":          {Body: &proto.Message_Located{Located: &proto.Located{Key: key, Servers: make([]*proto.Server, 4)}}},
		"unsigned hint":       {Body: &proto.Message_Located{Located: &proto.Located{Key: key, Servers: []*proto.Server{{Contact: key}}}}},
		"unsigned record":     {Body: &proto.Message_Register{Register: &proto.Register{Contact: other.Contact.Signed[1:]}}},
		"find of no peer":     {Body: &proto.Message_Find{Find: &proto.Find{}}},
		"listing of nobody":   {Body: &proto.Message_Listing{Listing: &proto.Listing{}}},
		"no bounds":           {Body: &proto.Message_Subscribe{Subscribe: &proto.Subscribe{}}},
		"boundless view": {Body: &proto.Message_Subscribe{Subscribe: &proto.Subscribe{
			Subscription: &proto.Subscription{Bounds: &proto.Bounds{View: math.MaxFloat32}},
		}}},
	} {
		cases[name] = func(p *scripted) { p.send(message) }
	}
	wantRejected(t, cases)
}

func TestUnknownMessageIsIgnored(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	p.datagram(0, 0xfa, 0x7f, 0)
	p.write([]byte{0xfa, 0x7f, 0}, proto.Encode(p.update(1, spawnAt(p.entity(1), 10))))
	if _, ok := s.shown(p.entity(1)); !ok || s.Counters().Rejected != 0 {
		t.Fatal("a later version's message was taken for a fault")
	}
}

func TestBadHelloIsNotAdmitted(t *testing.T) {
	for name, spoil := range map[string]func(*scripted, *proto.Hello){
		"another protocol":  func(p *scripted, _ *proto.Hello) { p.speak(proto.Version + 1) },
		"another world":     func(p *scripted, _ *proto.Hello) { p.World[0]++; p.speak(proto.Version) },
		"another game":      func(_ *scripted, h *proto.Hello) { h.GameVersion = "2" },
		"cell size":         func(_ *scripted, h *proto.Hello) { h.CellSize = math.NaN() },
		"no contact":        func(_ *scripted, h *proto.Hello) { h.Status = nil },
		"forged contact":    func(_ *scripted, h *proto.Hello) { h.Status.Contact[0]++ },
		"another's contact": func(_ *scripted, h *proto.Hello) { h.Status.Contact = testwire.Node(2, 0).Contact.Signed },
	} {
		s := newStage(t)
		p := s.enter(1)
		hello := p.hello()
		spoil(p, hello)
		p.send(p.update(1, spawnAt(p.entity(1), 10)))
		p.dial(proto.Encode(hello))
		if _, ok := s.shown(p.entity(1)); ok || s.OpenLinks() > 0 || p.closed == nil {
			t.Errorf("%s: the peer was let in, or not told", name)
		}
	}
}

func TestBadTalkOfPathsIsDroppedAndCounted(t *testing.T) {
	own, sender, other := testwire.Node(0, 0).Peer, testwire.Node(1, 0), testwire.Node(2, 0).Peer
	many, cases := make([][]byte, limits.SignalAddrs+2), map[string]func(*scripted){}
	for name, message := range map[string]*proto.Message{
		"signal to nobody":           signal(&proto.Signal{}),
		"signal of many":             signal(&proto.Signal{Peer: other[:], Addrs: many[1:]}),
		"signal too long":            signal(&proto.Signal{Peer: other[:], Addrs: [][]byte{make([]byte, contact.MaxAddr+1)}}),
		"invitation by nobody":       invitation(&proto.Signal{Peer: other[1:]}),
		"invitation by the node":     invitation(&proto.Signal{Peer: own[:]}),
		"invitation to many":         invitation(&proto.Signal{Peer: other[:], Addrs: many}),
		"route to nobody":            routeRequest(&proto.RouteRequest{}),
		"route to the node":          routeRequest(&proto.RouteRequest{Peer: own[:]}),
		"route to the asker":         routeRequest(&proto.RouteRequest{Peer: sender.Peer[:]}),
		"route to many":              routeRequest(&proto.RouteRequest{Peer: other[:], Addrs: many[1:]}),
		"route by another's contact": routeRequest(&proto.RouteRequest{Peer: other[:], Contact: sender.Contact.Signed}),
		"unreliable address":         {Body: &proto.Message_Observed{}},
	} {
		cases[name] = func(p *scripted) { p.post(message) }
	}
	wantRejected(t, cases)
}

func TestImpossibleObservedAddressIsIgnored(t *testing.T) {
	s := newStage(t)
	p := s.greet(1)
	for i, addr := range [][]byte{{192, 0, 2, 9, 1, 1}, nil, {224, 0, 0, 1, 1, 1}, {192, 0, 2, 9, 0, 0}, {0, 0, 0, 0, 1, 1}, make([]byte, 100)} {
		if p.send(&proto.Message{Body: &proto.Message_Observed{Observed: addr}}); s.links.Find(p.Peer).Observed().IsValid() != (i == 0) {
			t.Errorf("after %v the node is seen at %v", addr, s.links.Find(p.Peer).Observed())
		}
	}
}

func TestTalkOfRelaysIsBounded(t *testing.T) {
	wantRejected(t, map[string]func(*scripted){"too many suggested": func(p *scripted) {
		p.send(&proto.Message{Body: &proto.Message_Relays{Relays: &proto.Relays{Contacts: make([][]byte, limits.SuggestedRelays+1)}}})
	}})

	s := newStage(t)
	p := s.greet(1)
	s.run(time.Second)
	s.forget()
	for range 100 {
		p.send(&proto.Message{Body: &proto.Message_SeekRelays{SeekRelays: &proto.SeekRelays{}}})
	}
	s.run(time.Second)
	if answers := bytes.Count(p.heard, proto.Encode(&proto.Message{Body: &proto.Message_Relays{Relays: &proto.Relays{}}})); answers != 1 {
		t.Errorf("a hundred questions got %d answers", answers)
	}
}
