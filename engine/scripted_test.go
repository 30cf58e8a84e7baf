package engine

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
	"github.com/throng/throng/transport/endpoint"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
	"github.com/throng/throng/transport/session"
)

// A stage is a real engine that has founded a world, with a watcher at its origin.
type stage struct {
	*Engine
	tb      testing.TB
	clock   seam.Time
	watcher *replication.Original
	peers   []*scripted
}

func newStage(tb testing.TB) *stage { return newStageBehind(tb, nil) }

// newStageBehind founds a closed world, unless access is nil.
func newStageBehind(tb testing.TB, access *ticket.AccessControl) *stage {
	return newStageOf(tb, 0, access)
}

func newStageOf(tb testing.TB, number int, access *ticket.AccessControl) *stage {
	settings := testwire.Settings(number, 0)
	settings.Verify, settings.Access = contact.Ed25519, access
	s := &stage{tb: tb, clock: seam.Time(time.Hour)}
	s.Engine = New(Config{Settings: settings, Upstream: 125_000, Downstream: 1_250_000, Willing: true, AcceptGifts: true, OnStatus: func(bool, error) {}})
	s.Handle(s.clock, seam.Listening{Addrs: []netip.AddrPort{testwire.Addr(0)}})
	s.drain()
	var err error
	s.watcher, err = s.Replicator().Spawn(s.clock, replication.Blueprint{
		Weight: 1,
		Pose:   motion.Pose{Rotation: geom.Identity}, Radius: 1, Interest: 100, Tolerance: 0.1, AngleTolerance: 0.05, Interval: time.Second / 20,
	})
	if err != nil {
		tb.Fatal(err)
	}
	s.run(200 * time.Millisecond)
	return s
}

// drain carries packets, which take no time, until nobody has any.
func (s *stage) drain() {
	for busy := true; busy; {
		for out, ok := s.Poll(s.clock); ok; out, ok = s.Poll(s.clock) {
			if out, ok := out.(seam.Send); ok {
				s.deliver(out)
			}
		}
		busy = false
		for _, p := range s.peers {
			if packet, ok := p.endpoint.Poll(s.clock); ok {
				s.Handle(s.clock, seam.Received{From: p.Local[0], Data: bytes.Clone(packet.Data)})
				busy = true
			}
		}
	}
}

func (s *stage) deliver(out seam.Send) {
	if len(out.Data) > seam.MaxPacket {
		s.tb.Fatalf("the engine sent %d bytes at once", len(out.Data))
	}
	for _, p := range s.peers {
		if p.Local[0] == out.To {
			p.endpoint.Receive(s.clock, path.To(testwire.Addr(0)), out.Data)
		}
	}
}

// forget clears what the peers have heard.
func (s *stage) forget() {
	for _, p := range s.peers {
		p.heard = nil
	}
}

func (s *stage) run(d time.Duration) {
	for until := s.clock.Add(d); s.clock < until; s.drain() {
		next := min(until, s.Deadline())
		for _, p := range s.peers {
			next = min(next, p.endpoint.Deadline())
		}
		s.clock = max(next, s.clock.Add(time.Millisecond))
	}
}

// shown returns an entity as the game would draw it.
func (s *stage) shown(id ident.EntityID) (view.Snapshot, bool) {
	shown := s.Replicator().View()
	shown.Poll(s.clock, func(view.Notice, view.Snapshot) {})
	if listing := shown.Listing(id); listing != nil {
		return listing.Snapshot(s.clock), true
	}
	return view.Snapshot{}, false
}

// A scripted peer has a real endpoint, and sends on its link whatever a test tells it to.
type scripted struct {
	*self.Node
	stage    *stage
	endpoint *endpoint.Endpoint
	link     *endpoint.Link
	// Why its link has closed, and the messages that have come, end to end.
	closed   error
	heard    []byte
	batches  []*proto.BundleBatch
	messages []*proto.Message
}

// enter puts a peer on the stage, in place of any with its number.
func (s *stage) enter(number int) *scripted {
	p := &scripted{Node: testwire.Node(number, 0), stage: s}
	if s.Access() != nil {
		p.World = s.node.World
		p.Advertise(contact.At(testwire.Addr(number), testwire.Addr(number+100))) // Signed anew, for this world.
	}
	s.peers = append(slices.DeleteFunc(s.peers, func(old *scripted) bool { return old.Peer == p.Peer }), p)
	p.speak(proto.Version)
	return p
}

func (p *scripted) speak(version byte) {
	id := session.NewIdentity(p.Key, append([]byte{version}, p.World[:]...), ident.Hash("entropy", p.Peer[:], ident.Uint64(uint64(p.stage.clock))))
	p.endpoint = endpoint.New(id, session.Note{}, p, 1)
	p.link = p.endpoint.Link(session.KeyOf(p.stage.node.Peer))
	p.link.Keep(true)
}

// dial reports whether the peer is admitted.
func (p *scripted) dial(hello []byte) bool {
	err := p.link.Dial(p.stage.clock, []path.Path{path.To(testwire.Addr(0))}, func() []byte { return hello }, 0)
	p.stage.drain()
	return err == nil && p.admitted()
}

func (p *scripted) admitted() bool { return p.stage.links.Opened(p.Peer) }

func (s *stage) greet(number int) *scripted {
	p := s.enter(number)
	if !p.dial(proto.Encode(p.hello())) {
		s.tb.Fatalf("a good hello was not admitted: %v", p.closed)
	}
	return p
}

func (p *scripted) hello() *proto.Hello {
	hello := &proto.Hello{Status: &proto.Status{Contact: p.Contact.Signed}}
	if p.stage.Access() != nil {
		hello.Credential = ticketOf(p.Peer).Sign(authorityKey)
	}
	return hello
}

func (p *scripted) clockMs() uint32 { return transport.Clock(p.stage.clock) }

// write sends any bytes as messages. Like datagram, it does nothing once the link has closed.
func (p *scripted) write(messages ...[]byte) {
	for _, message := range messages {
		_, _ = p.link.Send(reliable.State, message)
	}
	p.stage.drain()
}

func (p *scripted) datagram(data ...byte) {
	_ = p.link.Post(p.stage.clock, data, 0, false)
	p.stage.drain()
}

func (p *scripted) send(message *proto.Message) { p.write(proto.Encode(message)) }
func (p *scripted) post(message *proto.Message) { p.datagram(posted(message)...) }

func (p *scripted) Closed(_ seam.Time, _ *endpoint.Link, why error) { p.closed = why }

func (p *scripted) Message(_ seam.Time, _ *endpoint.Link, message []byte) {
	p.heard = append(p.heard, message...)
	m := new(proto.Message)
	if proto.Decode(message, m) {
		p.messages = append(p.messages, m)
	}
	if m.GetBundleBatch() != nil {
		p.batches = append(p.batches, m.GetBundleBatch())
	}
}

func (*scripted) Answer(seam.Time, session.PublicKey, path.Path, []byte, int) ([]byte, bool) {
	return nil, false
}

func (*scripted) Replacing(seam.Time, *endpoint.Link, []byte) []byte    { return nil }
func (*scripted) Opened(seam.Time, *endpoint.Link, []byte)              {}
func (*scripted) Stalled(seam.Time, *endpoint.Link)                     {}
func (*scripted) Rekeyed(seam.Time, *endpoint.Link, path.Path, bool)    {}
func (*scripted) Datagram(seam.Time, *endpoint.Link, seam.Time, []byte) {}
func (*scripted) Receipt(seam.Time, *endpoint.Link, uint64, bool)       {}
func (*scripted) Measured(seam.Time, *endpoint.Link, reliable.Sample)   {}
func (*scripted) Ready(*endpoint.Link)                                  {}

func (p *scripted) entity(counter uint64) ident.EntityID {
	return ident.EntityID{Creator: p.Peer, Incarnation: p.Incarnation, Counter: counter}
}

func (p *scripted) update(handle uint32, batch *proto.Batch) *proto.Message {
	batch.ClockMs = p.clockMs()
	return &proto.Message{Body: &proto.Message_Update{Update: &proto.Update{Handle: handle, Batch: batch}}}
}

func packedAt(sequence uint16, x float64) []byte {
	packed := motion.Anchor{Tolerance: 0.1}.Pack(1, sequence, &motion.State{Pose: motion.Pose{Position: geom.Vec{X: x}, Rotation: geom.Identity}})
	return packed.Bytes()
}

// poseItem moves the entity under handle 1.
func poseItem(sequence uint16, x float64) []byte {
	return append([]byte{1, 0}, packedAt(sequence, x)...)
}

func posted(message *proto.Message) []byte {
	return append([]byte{transport.NoHandle}, proto.Encode(message)...)
}

func spawnAt(id ident.EntityID, x float64) *proto.Batch {
	return &proto.Batch{
		To: 1, Snapshot: &proto.Snapshot{Stream: id.Counter, Radius: 1, Tolerance: 0.1},
		Anchor: &proto.Anchor{Position: 1, Interest: 50, Origin: &proto.Vec{X: x}, Pose: packedAt(0, 0)},
	}
}

func removal() *proto.Batch { return &proto.Batch{End: &proto.End{Position: 99}} }

func event(name string) *proto.Batch {
	return &proto.Batch{Events: []*proto.Event{{Position: 9, Number: 1, Name: name}}}
}

// firstProperty follows spawnAt.
func firstProperty(name string, value []byte) *proto.Batch {
	return &proto.Batch{From: 1, To: 2, Changed: []uint32{2}, Names: []string{name}, Values: [][]byte{value}}
}
