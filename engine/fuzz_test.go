package engine

import (
	"math"
	"testing"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/reliable"
)

// goodMessages returns one of most kinds, as a peer with an entity under handle 1 might send them.
func goodMessages(p *scripted) []*proto.Message {
	third, key := testwire.Node(3, 0), ident.Hash("test")
	r := record(p.stage.tb)
	servers := []*proto.Server{{Contact: third.Contact.Signed, Live: true}}
	bounds := &proto.Bounds{Centre: &proto.Vec{X: 10}, Body: 5, View: 60}
	subscription := &proto.Subscription{Number: 2, Sequence: 1, Bounds: bounds, LeaseMs: 500}
	cell := &proto.Place{Kind: &proto.Place_Cell{Cell: &proto.Cell{}}}
	region := &proto.Place{Kind: &proto.Place_Region{Region: 1<<63 | 2}}
	met := []*proto.Introduction{{Contact: third.Contact.Signed, Number: 2, Bounds: bounds}}
	return []*proto.Message{
		p.update(2, spawnAt(p.entity(2), 20)),
		p.update(1, &proto.Batch{Anchor: spawnAt(p.entity(1), 30).GetAnchor()}),
		p.update(1, firstProperty("hat", []byte("on"))),
		p.update(1, event("wave")),
		p.update(1, removal()),
		{Body: &proto.Message_Direct{Direct: &proto.Direct{Entity: p.stage.watcher.ID().Bytes(), Name: "hit", Data: []byte{1}}}},
		{Body: &proto.Message_Receipt{Receipt: &proto.Receipt{Position: 1, Heir: third.Contact.Signed}}},
		{Body: &proto.Message_Resume{Resume: &proto.Resume{Entity: p.stage.watcher.ID().Bytes(), Events: 1}}},
		p.update(0, spawnAt(p.entity(3), 20)),
		{Body: &proto.Message_Sync{Sync: &proto.Sync{Token: 1}}},
		{Body: &proto.Message_Subscribe{Subscribe: &proto.Subscribe{Place: cell, Subscription: subscription, Fresh: true}}},
		{Body: &proto.Message_Unsubscribe{Unsubscribe: &proto.Unsubscribe{Place: cell, Number: 2, Sequence: 2}}},
		{Body: &proto.Message_Report{Report: &proto.Report{Place: cell, Number: 2, Answers: 1, Added: met, Servers: servers}}},
		{Body: &proto.Message_Copy{Copy: &proto.Copy{Place: cell, Contact: third.Contact.Signed, Subscription: subscription}}},
		{Body: &proto.Message_Subscribe{Subscribe: &proto.Subscribe{Place: region, Subscription: subscription, Member: true, Able: true}}},
		{Body: &proto.Message_Border{Border: &proto.Border{To: region.GetRegion(), From: 1<<63 | 4, Bounds: bounds, Members: 2}}},
		{Body: &proto.Message_Query{Query: &proto.Query{Place: cell, Number: 2, Bounds: bounds, Salt: 1, Tags: []byte{1, 2}}}},
		{Body: &proto.Message_Query{Query: &proto.Query{Number: 2, Bounds: bounds, Salt: 1, Tags: []byte{1, 2}, Shares: 2}}},
		{Body: &proto.Message_Sample{Sample: &proto.Sample{Salt: 1, Added: met, Confirmed: []byte{1}, PaceMs: 500}}},
		{Body: &proto.Message_Status{Status: &proto.Status{Contact: p.Contact.Signed, Serving: true}}},
		{Body: &proto.Message_Observed{Observed: contact.EncodeAddr(testwire.Addr(9))}},
		{Body: &proto.Message_DialBack{DialBack: &proto.DialBack{Nonce: 1}}},
		{Body: &proto.Message_Locate{Locate: &proto.Locate{Key: key[:]}}},
		{Body: &proto.Message_Located{Located: &proto.Located{Key: key[:], Servers: servers}}},
		{Body: &proto.Message_Register{Register: &proto.Register{Contact: p.Contact.Signed, LeaseMs: 500}}},
		{Body: &proto.Message_Find{Find: &proto.Find{Peer: third.Peer[:]}}},
		{Body: &proto.Message_Listing{Listing: &proto.Listing{Peer: third.Peer[:], Servers: servers}}},
		r.offer(),
		p.passOn(r.whole),
		p.passOn(r.moved),
		p.publish(),
		{Body: &proto.Message_Browse{Browse: &proto.Browse{Known: []uint64{bundleOf(p.Node)}}}},
		{Body: &proto.Message_Listen{Listen: &proto.Listen{Bundle: bundleOf(p.stage.node)}}},
		{Body: &proto.Message_Prune{Prune: &proto.Prune{Bundles: []uint64{bundleOf(p.Node)}, Except: []uint64{1}}}},
		{Body: &proto.Message_Dismiss{Dismiss: &proto.Dismiss{Bundle: bundleOf(p.Node), Instead: third.Contact.Signed}}},
		handOverOf(p.stage.watcher.ID(), &proto.HandOver{Body: &proto.HandOver_Claim{Claim: true}}),
		handOverOf(p.entity(7), &proto.HandOver{Body: &proto.HandOver_Offer{Offer: true}}),
		handOverOf(p.entity(7), &proto.HandOver{Body: &proto.HandOver_Commit{Commit: p.gift(7)}}),
		handOverOf(p.entity(7), &proto.HandOver{Epoch: 1, Body: &proto.HandOver_Renewed{Renewed: 1}}),
		handOverOf(p.entity(7), &proto.HandOver{Epoch: 1, Body: &proto.HandOver_Recall{Recall: &proto.Recall{}}}),
		handOverOf(p.entity(7), &proto.HandOver{Epoch: 1, Body: &proto.HandOver_Renewal{Renewal: &proto.Renewal{Chain: p.gift(7).GetChain(), State: p.gift(7).GetState()}}}),
		handOverOf(p.entity(7), &proto.HandOver{Body: &proto.HandOver_Decline{Decline: &proto.Decline{Heir: third.Contact.Signed}}}),
		{Body: &proto.Message_Goodbye{Goodbye: &proto.Goodbye{}}},
	}
}

func signal(m *proto.Signal) *proto.Message {
	return &proto.Message{Body: &proto.Message_Signal{Signal: m}}
}

func invitation(m *proto.Signal) *proto.Message {
	return &proto.Message{Body: &proto.Message_Invitation{Invitation: m}}
}

func routeRequest(m *proto.RouteRequest) *proto.Message {
	return &proto.Message{Body: &proto.Message_RouteRequest{RouteRequest: m}}
}

// cast returns a bystander, and the peer whose bytes are fuzzed. Each has one entity.
func cast(tb testing.TB) (bystander, p *scripted) {
	s := newStage(tb)
	bystander, p = s.greet(2), s.greet(1)
	for _, each := range []*scripted{bystander, p} {
		each.send(each.update(1, spawnAt(each.entity(1), 10)))
	}
	return bystander, p
}

// wantUnharmed lets the timers act on whatever was sent, until the links of the others, who fall silent, have failed.
func wantUnharmed(bystander *scripted) {
	s := bystander.stage
	s.peers = []*scripted{bystander}
	for range 8 {
		s.run(time.Second)
		if got, ok := s.shown(bystander.entity(1)); !ok || got.Pose.Position.X != 10 || got.Owner != bystander.Peer {
			s.tb.Fatalf("the bystander's entity is now %+v", got)
		}
		for _, listing := range s.Replicator().View().Listings() {
			pose := listing.Snapshot(s.clock).Pose
			if _, ok := pose.Rotation.Unit(); !ok || !pose.Position.Add(pose.Velocity).Add(pose.Spin).Within(math.MaxFloat64) {
				s.tb.Fatalf("the game is shown %+v", pose)
			}
		}
	}
}

func TestGoodMessagesAreNotRejected(t *testing.T) {
	bystander, p := cast(t)
	for _, message := range goodMessages(p) {
		if p.send(message); p.stage.Counters().Rejected != 0 {
			t.Fatalf("rejected %v", message)
		}
	}
	wantUnharmed(bystander)
}

func FuzzHello(f *testing.F) {
	hello := newStage(f).enter(1).hello()
	f.Add(proto.Encode(hello))
	hello.Known, hello.Observed, hello.CellSize = make([]byte, 6), contact.EncodeAddr(testwire.Addr(9)), 1000
	hello.Status.Serving, hello.Status.Spare, hello.Status.Claims = true, &proto.Spare{KilobytesPerSecond: 9}, [][]byte{{1}}
	f.Add(proto.Encode(hello))
	f.Fuzz(func(t *testing.T, hello []byte) {
		bystander, p := cast(t)
		p.stage.run(tickEvery)
		p.stage.enter(1).dial(hello)
		wantUnharmed(bystander)
	})
}

func FuzzMessages(f *testing.F) {
	_, p := cast(f)
	messages := goodMessages(p)
	for i, message := range messages {
		f.Add(proto.Encode(message), proto.Encode(messages[(i+1)%len(messages)]))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		bystander, p := cast(t)
		p.write(first)
		p.write(second)
		if len(first) <= reliable.MaxFarewell && len(second)%2 == 1 {
			p.link.Close(p.stage.clock, first)
			p.stage.drain()
		}
		wantUnharmed(bystander)
	})
}

func FuzzDatagrams(f *testing.F) {
	bystander, p := cast(f)
	third, addrs := testwire.Node(3, 0), [][]byte{contact.EncodeAddr(testwire.Addr(3))}
	for _, message := range append(goodMessages(p)[3:6],
		signal(&proto.Signal{Peer: bystander.Peer[:], Addrs: addrs}), invitation(&proto.Signal{Peer: bystander.Peer[:], Addrs: addrs}),
		invitation(&proto.Signal{Peer: third.Peer[:], Addrs: addrs}), routeRequest(&proto.RouteRequest{Peer: bystander.Peer[:]}),
		routeRequest(&proto.RouteRequest{Peer: third.Peer[:], Contact: third.Contact.Signed, Addrs: addrs}),
	) {
		f.Add(posted(message), poseItem(1, 5))
		f.Add(posted(message), posted(&proto.Message{Body: &proto.Message_Route{Route: &proto.Route{Peer: third.Peer[:], Own: 1, Theirs: 1 << 24}}}))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		bystander, p := cast(t)
		p.datagram(first...)
		p.datagram(second...)
		wantUnharmed(bystander)
	})
}
