package engine

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/forward"
)

const (
	bundleNonce   = 7
	memberCounter = 5
)

func bundleOf(forwarder *self.Node) uint64 {
	return uint64(forward.IDOf(forwarder.Contact, bundleNonce))
}

func memberOf(owner *self.Node) ident.EntityID {
	return ident.EntityID{Creator: owner.Peer, Incarnation: owner.Incarnation, Counter: memberCounter}
}

func signedEntry(owner *self.Node, batch *proto.Batch) *proto.Entry {
	encoded := proto.Encode(batch)
	return &proto.Entry{Slot: 1, Batch: encoded, Signature: ed25519.Sign(owner.Key, proto.BatchTranscript(owner.World, memberOf(owner), encoded))}
}

// publish asks the engine to found a bundle for one of the peer's entities.
func (p *scripted) publish() *proto.Message { return p.publishIn("") }

func (p *scripted) publishIn(scene string) *proto.Message {
	batch := spawnAt(memberOf(p.Node), 20)
	batch.Bundle, batch.Anchor.Scene = bundleOf(p.stage.node), scene
	entry := signedEntry(p.Node, batch)
	entry.Stream = memberCounter
	return p.publishing(&proto.Publish{Nonce: bundleNonce, Entries: []*proto.Entry{entry}})
}

func (p *scripted) publishing(m *proto.Publish) *proto.Message {
	m.Bundle, m.ClockMs = bundleOf(p.stage.node), p.clockMs()
	return &proto.Message{Body: &proto.Message_Publish{Publish: m}}
}

func listening(id, since uint64) *proto.Message {
	return &proto.Message{Body: &proto.Message_Listen{Listen: &proto.Listen{Bundle: id, Since: since}}}
}

// A recording is what a real forwarder has sent of a bundle with one member: the whole at x = 20, a move to x = 25 with an
// event, the whole again, and the member's dismissal once its owner had left.
type recording struct {
	member                     ident.EntityID
	whole, moved, again, ended *proto.BundleBatch
}

func record(tb testing.TB) recording { return recordIn(tb, "") }

func recordIn(tb testing.TB, scene string) (r recording) {
	s := newStageOf(tb, 9, nil)
	owner, listener, late := s.greet(3), s.greet(4), s.greet(5)
	next := func(p *scripted) *proto.BundleBatch {
		p.batches = nil
		for len(p.batches) == 0 {
			s.run(50 * time.Millisecond)
		}
		return p.batches[0]
	}
	whole := func(p *scripted) *proto.BundleBatch {
		p.send(listening(bundleOf(s.node), 0))
		return p.batches[0]
	}
	owner.send(owner.publishIn(scene))
	r.member, r.whole = memberOf(owner.Node), whole(listener)
	owner.send(owner.publishing(&proto.Publish{Poses: poseItem(1, 5), Entries: []*proto.Entry{signedEntry(owner.Node, event("wave"))}}))
	r.moved, r.again = next(listener), whole(late)
	owner.send(&proto.Message{Body: &proto.Message_Goodbye{Goodbye: &proto.Goodbye{}}})
	r.ended = next(listener)
	return r
}

// offer describes the recorded bundle, which the engine then asks for.
func (r recording) offer() *proto.Message {
	offer := &proto.Offer{Bundle: r.whole.GetBundle(), Bounds: &proto.Bounds{Centre: &proto.Vec{X: 20}, Body: 5, View: 60}, Members: 1}
	return &proto.Message{Body: &proto.Message_Offers{Offers: &proto.Offers{Described: []*proto.Offer{offer}}}}
}

// passOn is a copy of a batch as the peer would pass it on.
func (p *scripted) passOn(batch *proto.BundleBatch) *proto.Message {
	batch = protobuf.CloneOf(batch)
	batch.ClockMs = p.clockMs()
	return &proto.Message{Body: &proto.Message_BundleBatch{BundleBatch: batch}}
}

// hearing is a stage on which a peer has passed the whole recorded bundle on.
func (r recording) hearing(t *testing.T) (*stage, *scripted) {
	s := newStage(t)
	p := s.greet(1)
	p.send(r.offer())
	p.send(p.passOn(r.whole))
	s.run(300 * time.Millisecond)
	return s, p
}

func TestBundlesShowTheirMembers(t *testing.T) {
	r := record(t)
	s, p := r.hearing(t)
	p.send(p.passOn(r.moved))
	p.send(p.publish())
	s.run(time.Second)
	for id, x := range map[ident.EntityID]float64{r.member: 25, memberOf(p.Node): 20} {
		if got, ok := s.shown(id); !ok || got.Owner != id.Creator || got.Pose.Position.X != x || s.Counters().Rejected != 0 {
			t.Errorf("the member is %+v, with %d rejected", got, s.Counters().Rejected)
		}
	}
}

func TestRelayFetchesABundleOfASceneThatOnlyItsDependantKnows(t *testing.T) {
	r, s := recordIn(t, "plaza"), newStage(t)
	source, dependant := s.greet(1), s.greet(2)
	listen := &proto.Listen{Bundle: r.whole.GetBundle(), Dependent: true, Scene: "plaza", Referral: source.Contact.Signed}
	dependant.send(&proto.Message{Body: &proto.Message_Listen{Listen: listen}})
	s.run(200 * time.Millisecond)
	source.send(source.passOn(r.whole))
	s.run(200 * time.Millisecond)
	if len(dependant.batches) != 1 || s.Counters().Rejected != 0 {
		t.Errorf("the dependant has %d batches, and %d were rejected", len(dependant.batches), s.Counters().Rejected)
	}
}

func TestPeerThatPassesABundleOnCanAlterAndWithholdNothing(t *testing.T) {
	r := record(t)
	for name, spoil := range map[string]func(*proto.BundleBatch){
		"another pose":     func(m *proto.BundleBatch) { m.Poses = append([]byte{0, 0}, packedAt(2, 9)...) },
		"an older pose":    func(m *proto.BundleBatch) { m.Poses[1]++ },
		"no pose":          func(m *proto.BundleBatch) { m.Poses = nil },
		"no event":         func(m *proto.BundleBatch) { m.Entries = nil },
		"another event":    func(m *proto.BundleBatch) { m.Entries[0].Batch[len(m.GetEntries()[0].GetBatch())-1]++ },
		"a dismissal":      func(m *proto.BundleBatch) { m.Entries = append(m.Entries, &proto.Entry{Serial: 99}) },
		"a silent member":  func(m *proto.BundleBatch) { m.Silent = []uint32{0} },
		"the bundle's end": func(m *proto.BundleBatch) { m.Last = true },
		"a later version":  func(m *proto.BundleBatch) { m.Version++ },
		"abridged unasked": func(m *proto.BundleBatch) { m.Abridged, m.Poses = true, append([]byte{0, 0}, packedAt(2, 9)...) },
		"a member dropped": func(m *proto.BundleBatch) { m.Dropped = []uint32{0} },
		"other bounds":     func(m *proto.BundleBatch) { m.Bounds = proto.Encode(&proto.Bounds{Body: 1}) },
	} {
		t.Run(name, func(t *testing.T) {
			s, p := r.hearing(t)
			message := p.passOn(r.moved)
			spoil(message.GetBundleBatch())
			p.send(message)
			s.run(500 * time.Millisecond)
			if got, ok := s.shown(r.member); !ok || got.Pose.Position.X != 20 || s.Counters().Rejected != 1 {
				t.Errorf("the member is %+v, with %d rejected", got, s.Counters().Rejected)
			}
		})
	}
}

func TestBadBundlesAreDroppedAndCounted(t *testing.T) {
	r := record(t)
	whole := func(spoil func(*proto.BundleBatch)) func(*scripted) {
		return func(p *scripted) {
			message := p.passOn(r.whole)
			spoil(message.GetBundleBatch())
			p.send(r.offer())
			p.send(message)
		}
	}
	wantRejected(t, map[string]func(*scripted){
		"no charter":         whole(func(m *proto.BundleBatch) { m.Charter = nil }),
		"charter of another": whole(func(m *proto.BundleBatch) { m.Charter.Nonce++ }),
		"no bounds":          whole(func(m *proto.BundleBatch) { m.Bounds = nil }),
		"too many silent":    whole(func(m *proto.BundleBatch) { m.Silent = make([]uint32, limits.BundleMembers+1) }),
		"pose cut short":     whole(func(m *proto.BundleBatch) { m.Poses = m.GetPoses()[:3] }),
		"not signed":         whole(func(m *proto.BundleBatch) { m.Signature = nil }),
		"slot out of range":  whole(func(m *proto.BundleBatch) { m.Entries[0].Slot = limits.BundleSlots }),
		"contact cut short":  whole(func(m *proto.BundleBatch) { m.Entries[0].Contact = m.GetEntries()[0].GetContact()[:5] }),
		"stream of another":  whole(func(m *proto.BundleBatch) { m.Entries[0].Stream++ }),
		"entry cut short":    whole(func(m *proto.BundleBatch) { m.Entries[1].Batch = m.GetEntries()[1].GetBatch()[:5] }),
		"entry not signed":   whole(func(m *proto.BundleBatch) { m.Entries[1].Signature = nil }),
	})
}

func TestOtherBadForwardingMessagesAreDroppedAndCounted(t *testing.T) {
	spoilt := func(good func(*scripted) *proto.Message, spoil func(*proto.Message)) func(*scripted) {
		return func(p *scripted) {
			message := good(p)
			spoil(message)
			p.send(message)
		}
	}
	r := record(t)
	offer, publish, tooMany := func(*scripted) *proto.Message { return r.offer() }, (*scripted).publish, make([]uint64, limits.Bundles+1)
	wantRejected(t, map[string]func(*scripted){
		"offer without bounds":  spoilt(offer, func(m *proto.Message) { m.GetOffers().Described[0].Bounds = nil }),
		"offer's scene is long": spoilt(offer, func(m *proto.Message) { m.GetOffers().Described[0].Scene = strings.Repeat("s", limits.Name+1) }),
		"offer without a depth": spoilt(offer, func(m *proto.Message) { m.GetOffers().Known = []uint64{1} }),
		"entry badly signed":    spoilt(publish, func(m *proto.Message) { m.GetPublish().Entries[0].Signature[0]++ }),
		"snapshot for another bundle": func(p *scripted) {
			message, entry := p.publish(), signedEntry(p.Node, spawnAt(memberOf(p.Node), 20))
			entry.Stream, message.GetPublish().Entries[0] = memberCounter, entry
			p.send(message)
		},
		"browse of too many": func(p *scripted) {
			p.send(&proto.Message{Body: &proto.Message_Browse{Browse: &proto.Browse{Known: tooMany}}})
		},
		"prune of too many": func(p *scripted) {
			p.send(&proto.Message{Body: &proto.Message_Prune{Prune: &proto.Prune{Bundles: tooMany}}})
		},
	})
}

func TestADroppedMemberStaysUntilItsOwnerHasBeenSilentForTooLong(t *testing.T) {
	r := record(t)
	s, p := r.hearing(t)
	p.send(p.passOn(r.moved))
	p.send(p.passOn(r.ended))
	s.run(forward.OrphanTime - time.Second)
	if _, shown := s.shown(r.member); !shown {
		t.Error("it has had no time to find another bundle")
	}
	s.run(1200 * time.Millisecond)
	if _, shown := s.shown(r.member); shown {
		t.Error("it stays for good")
	}
}

func TestALaterWholeBundleIsTaken(t *testing.T) {
	r := record(t)
	s, p := r.hearing(t)
	p.send(p.passOn(r.again))
	s.run(300 * time.Millisecond)
	if got, _ := s.shown(r.member); got.Pose.Position.X != 25 {
		t.Errorf("the member is at %v, and not where the later whole has it", got.Pose.Position)
	}
}

func TestBundleThatTheNodeFoundsTakesNoBatchesFromOthers(t *testing.T) {
	r, s := record(t), newStage(t)
	p, offer := s.greet(1), r.offer()
	offer.GetOffers().Described[0].Bundle = bundleOf(s.node)
	p.send(offer)
	p.send(p.publish())
	gone := &proto.BundleBatch{Bundle: bundleOf(s.node), Since: 1, Version: 9, Entries: []*proto.Entry{{Serial: 9}}}
	p.send(p.passOn(gone))
	p.send(p.publishing(&proto.Publish{Poses: poseItem(1, 5)}))
	s.run(time.Second)
	if got, ok := s.shown(memberOf(p.Node)); !ok || got.Pose.Position.X != 25 {
		t.Error("another peer's batch removed a member")
	}
}
