package forward

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/testwire"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A nobody is an audience and a follower that take all and do nothing.
type nobody struct{ Audience }

func (nobody) Follow(*Bundle, int) Follower                            { return nobody{} }
func (nobody) Batch(seam.Time, *proto.Batch, seam.Time, bool)          {}
func (nobody) Posed(seam.Time, []byte, seam.Time)                      {}
func (nobody) Within(seam.Time, geom.Vec, float64, time.Duration) bool { return true }
func (nobody) Doubt()                                                  {}
func (nobody) Gone(seam.Time, bool)                                    {}

func unsigned(_ ident.EntityID, entry *proto.Entry) (*proto.Batch, error) {
	batch := &proto.Batch{}
	proto.Decode(entry.GetBatch(), batch)
	return batch, nil
}

type holder struct {
	Exchange
	Bundle
}

func (h *holder) take(t *testing.T, now seam.Time, m *proto.BundleBatch) {
	var next change
	if err := next.begin(&h.state, m, unsigned); err != nil {
		t.Fatal(err)
	}
	if h.audience = (nobody{}); m.GetSince() == 0 {
		h.floor = next.version
	}
	h.commit(now, &h.Bundle, &next, now)
	h.prune(now, &h.Bundle)
}

func (h *holder) since(version uint64) *proto.BundleBatch {
	var entries []*proto.Entry
	var last proto.Message
	for _, part := range h.write(version, 0) {
		proto.Decode(part, &last)
		entries = append(entries, last.GetBundleBatch().GetEntries()...)
	}
	last.GetBundleBatch().Entries = entries
	return last.GetBundleBatch()
}

func (h *holder) signed() []byte { return h.transcript(ident.WorldID{}, 0, "") }

// issueAtRandom makes a forwarder's next version, in which members come, change, emit, move and go.
func (h *holder) issueAtRandom(random *rand.Rand, now seam.Time, serial *uint64) *proto.BundleBatch {
	m, slot := &proto.BundleBatch{Since: h.version, Version: h.version + 1, IssuedMs: transport.Clock(now)}, random.IntN(6)
	add := func(batch *proto.Batch) {
		*serial++
		entry := &proto.Entry{Slot: uint32(slot), Serial: *serial, Signature: bytes.Repeat(ident.Uint64(random.Uint64()), 8)}
		if m.Entries = append(m.Entries, entry); batch != nil {
			entry.Batch = proto.Encode(batch)
		}
	}
	snapshot := &proto.Batch{To: *serial + 2, Snapshot: &proto.Snapshot{Stream: 1}}
	switch choice := random.IntN(12); {
	case slot >= len(h.members) || h.members[slot].stamp == 0:
		m.Entries = append(m.Entries, &proto.Entry{Slot: uint32(slot), Contact: testwire.Node(slot, 0).Contact.Signed, Stream: 1 + random.Uint64N(2)})
		add(snapshot)
	case !h.rows[slot].live:
		return m
	case choice == 0:
		add(nil)
		return m
	case choice < 3:
		add(snapshot)
	case choice < 7:
		add(&proto.Batch{From: 1 + random.Uint64N(*serial), To: *serial + 2})
	case choice < 10:
		add(&proto.Batch{Events: []*proto.Event{{Data: make([]byte, random.IntN(3000))}}})
	}
	pose := motion.Anchor{Tolerance: 1}.Pack(0, uint16(random.IntN(2)), &motion.State{Pose: motion.Pose{Rotation: geom.Identity}})
	m.Poses = motion.AppendItem(nil, uint32(slot), time.Duration(now)%time.Second, pose.Bytes())
	return m
}

func TestEveryListenerComesToTheSignedStateFromAnySourceAndVersion(t *testing.T) {
	for seed := range uint64(10) {
		random, now, serial := rand.New(rand.NewPCG(seed, 0)), seam.Time(time.Hour), uint64(0)
		holders, signed, passed := []*holder{{}, {}, {}, {}, {}}, map[uint64][]byte{}, 0
		for range 300 {
			now = now.Add(200 * time.Millisecond)
			forwarder := holders[0]
			forwarder.take(t, now, forwarder.issueAtRandom(random, now, &serial))
			signed[forwarder.version] = forwarder.signed()
			from, to := holders[random.IntN(5)], holders[1+random.IntN(4)]
			if from.version <= to.version {
				continue
			}
			since := to.version
			if since < from.floor || random.IntN(8) == 0 {
				since = 0
			}
			if to.take(t, now, from.since(since)); !bytes.Equal(to.signed(), signed[to.version]) {
				t.Fatalf("seed %d: a listener has another state at version %d", seed, to.version)
			}
			passed++
		}
		if passed < 50 {
			t.Errorf("seed %d: only %d batches were passed on", seed, passed)
		}
	}
}

func TestStateThatALaterBatchReplacesIsNotKept(t *testing.T) {
	var h holder
	entries := []*proto.Entry{{Contact: testwire.Node(1, 0).Contact.Signed, Stream: 1}, {Serial: 1, Batch: proto.Encode(&proto.Batch{To: 1, Snapshot: &proto.Snapshot{Stream: 1}})}}
	for version := uint64(1); version < 100; version++ {
		h.take(t, seam.Time(time.Hour), &proto.BundleBatch{Since: version - 1, Version: version, Entries: entries})
		entries = []*proto.Entry{{Serial: version + 1, Batch: proto.Encode(&proto.Batch{From: 1, To: version + 1})}}
	}
	if behind, whole := h.since(1).GetEntries(), h.since(0).GetEntries(); len(behind) != 1 || len(whole) != 3 {
		t.Errorf("one that is behind gets %d entries, and a newcomer %d", len(behind), len(whole))
	}
}
