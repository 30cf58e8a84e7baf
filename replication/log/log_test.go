package log_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
)

const start = seam.Time(time.Hour)

func contents(s *property.Set) map[string]string {
	all := map[string]string{}
	for name, value := range s.All() {
		all[name] = string(value)
	}
	return all
}

// Three routes cut one stream at different places, and the receiver reads from each in turn.
func TestCursorTakesBatchesOfAnyRoutesInAnyOverlap(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var owner log.Log
		var truth *property.Set
		var cursor log.Cursor
		var sent [3]uint64
		var underWay [3][]*proto.Batch
		stream := owner.Open(1, nil)
		history := map[uint64]*property.Set{0: nil, stream.Head(): nil}
		for step := range 400 {
			switch route := random.IntN(3); random.IntN(4) {
			case 0:
				underWay[route], sent[route] = append(underWay[route], stream.Since(sent[route])), stream.Head()
			case 1:
				for _, batch := range underWay[route] {
					next, err := cursor.After(batch)
					if err != nil || next.Position < cursor.Position || !maps.Equal(contents(next.Properties), contents(history[next.Position])) {
						t.Fatalf("seed %d: at %d it has %v, and not %v: %v", seed, next.Position, contents(next.Properties), contents(history[next.Position]), err)
					}
					cursor.State = next
				}
				underWay[route] = nil
			default:
				change := property.Entry{Name: fmt.Sprint(random.IntN(8))}
				if truth.Get(change.Name) == nil || random.IntN(2) == 0 {
					change.Value = fmt.Append(nil, step%3)
				}
				truth, _ = truth.With(change)
				stream.Set(start, change)
				history[stream.Head()] = truth
			}
		}
	}
}

func TestNamesThatComeAndGoCostASnapshotNothing(t *testing.T) {
	stream := new(log.Log).Open(1, nil)
	for i := range 10 * limits.Properties {
		stream.Set(start, property.Entry{Name: fmt.Sprint(i), Value: []byte{}})
		stream.Set(start, property.Entry{Name: fmt.Sprint(i)})
	}
	if changed := stream.Since(0).GetChanged(); len(changed) > 1 {
		t.Errorf("it has %d properties", len(changed))
	}
}

func TestBatchFromBeyondTheCursorIsRefused(t *testing.T) {
	if _, err := (log.State{Position: 3}).After(&proto.Batch{From: 4, To: 5}); !errors.Is(err, log.ErrAhead) {
		t.Errorf("got %v", err)
	}
}

func TestEventsAreTakenOnceAndGapsAreCounted(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var events log.Events
		taken, missed, highest := map[uint64]bool{}, uint64(0), uint64(0)
		for range 60 {
			number := 1 + random.Uint64N(40)
			if highest = max(highest, number); random.IntN(15) == 0 {
				missed += events.Skip(number)
			} else if events.Take(number) {
				if taken[number] {
					t.Fatalf("seed %d: %d was taken twice", seed, number)
				}
				taken[number] = true
			}
		}
		if missed += events.SkipAll(); missed+uint64(len(taken)) != highest || events.Gap() {
			t.Fatalf("seed %d: of %d, %d were taken and %d missed", seed, highest, len(taken), missed)
		}
	}
}

func TestUnreliableEventIsTakenAtMostOnce(t *testing.T) {
	var events log.Events
	var taken []uint64
	for _, number := range []uint64{2, 1, 2, 500, 1, 499, 500, 3} {
		if events.TakePosted(number) {
			taken = append(taken, number)
		}
	}
	if !slices.Equal(taken, []uint64{2, 1, 500, 499}) {
		t.Errorf("it took %v", taken)
	}
}

func TestOwnerKeepsEventsWithinAnAgeAndASize(t *testing.T) {
	var owner log.Log
	stream := owner.Open(1, nil)
	stream.Emit(&log.Event{At: start})
	stream.Emit(&log.Event{At: start.Add(time.Second)})
	owner.Expire(start.Add(log.Retention))
	if events, forgotten := stream.EventsAfter(0); len(events) != 1 || forgotten != 1 {
		t.Errorf("%d are kept, and %d forgotten", len(events), forgotten)
	}
	data := make([]byte, limits.Reliable)
	for range 2 * limits.KeptEventBytes / len(data) {
		stream.Emit(&log.Event{At: start.Add(log.Retention), Data: data})
	}
	if events, _ := stream.EventsAfter(0); len(events)*len(data) > limits.KeptEventBytes {
		t.Errorf("%d large ones are kept", len(events))
	}
}

// A peer is a sender with one followed stream, whose messages to this node are tagged with their positions.
type peer struct {
	log.Inbox
	cursor    log.Cursor
	delivered []uint64
	epoch     uint64
	inherits  bool
}

func (p *peer) Followed(stream uint64) *log.Cursor {
	return map[uint64]*log.Cursor{1: &p.cursor}[stream]
}
func (p *peer) Behind(a *proto.Adoption) bool { return a.GetEpoch() > p.epoch }
func (p *peer) Inherits() bool                { return p.inherits }
func (*peer) Tag(position uint64) uint32      { return uint32(position) }
func (p *peer) Gaps() bool                    { return p.cursor.Gap() }
func (p *peer) SkipGaps()                     { p.cursor.SkipAll() }

func (p *peer) add(position uint64, after *proto.Dependencies) {
	p.Add(log.Record{Position: position, After: after, Deadline: start.Add(time.Second), Deliver: func(seam.Time) { p.delivered = append(p.delivered, position) }})
}

func (p *peer) want(t *testing.T, now seam.Time, positions ...uint64) {
	t.Helper()
	if p.Release(now, p, limits.HeldBytes); !slices.Equal(p.delivered, positions) {
		t.Fatalf("%v were delivered, want %v", p.delivered, positions)
	}
}

func TestRecordWaitsOnlyForWhatItsReceiverWillGet(t *testing.T) {
	var p peer
	p.add(5, &proto.Dependencies{Streams: []uint64{2, 4, 9}, Messages: []uint64{3}, Tags: []uint32{77}})
	p.want(t, start, 5)

	p.add(9, &proto.Dependencies{Streams: []uint64{1, 6, 1}, Messages: []uint64{8}, Tags: []uint32{8}})
	p.want(t, start, 5)
	p.cursor.Position = 6
	p.cursor.Take(1)
	p.add(7, nil)
	p.want(t, start, 5, 7)
	p.NoteMessage(8)
	p.add(8, nil)
	p.want(t, start, 5, 7, 8, 9)
}

func TestRecordWaitsForTheEntitiesThatItsSenderHasTakenOver(t *testing.T) {
	p := peer{inherits: true}
	p.add(5, &proto.Dependencies{Adoptions: []*proto.Adoption{{Epoch: 1}}})
	p.add(6, &proto.Dependencies{Adoptions: slices.Repeat([]*proto.Adoption{{}}, limits.Adoptions)})
	p.want(t, start)
	p.epoch = 1
	p.want(t, start, 5)
	p.inherits = false
	p.want(t, start, 5, 6)
}

func TestFillCountsWhatEventsWaitFor(t *testing.T) {
	event := &log.Event{Name: strings.Repeat("n", limits.Name), After: &proto.Dependencies{Streams: slices.Repeat([]uint64{1 << 40}, 3*limits.Dependencies)}}
	batch := &proto.Batch{}
	if log.Fill(start, batch, slices.Repeat([]*log.Event{event}, 300)); proto.Size(batch) > limits.Reliable {
		t.Fatalf("%d events make %d bytes", len(batch.GetEvents()), proto.Size(batch))
	}
}

func TestGapHoldsAllUpUntilADeadlineOrTooMuchWaits(t *testing.T) {
	var p peer
	p.cursor.Take(2)
	p.add(5, nil)
	p.want(t, start)
	p.want(t, start.Add(time.Second), 5)

	p.cursor.Take(4)
	p.add(6, nil)
	if p.Release(start, &p, 0); len(p.delivered) != 2 || p.Size() != 0 {
		t.Errorf("%d bytes are held", p.Size())
	}
}

func TestOnlyASharedStreamCausesDependencies(t *testing.T) {
	var owner log.Log
	a, b := owner.Open(1, nil), owner.Open(2, nil)
	a.Emit(&log.Event{At: start})
	if after := owner.Dependencies(start, b); after != nil {
		t.Errorf("one link keeps its order, yet there are %v", after)
	}
	b.Share(seam.Never)
	if after := owner.Dependencies(start, b); !slices.Equal(after.GetStreams(), []uint64{1, 0, 1}) {
		t.Errorf("got %v", after)
	}
}

func TestSealedEventsGoToNobodyNew(t *testing.T) {
	var owner log.Log
	stream := owner.Open(1, nil)
	stream.Emit(&log.Event{Name: "secret", At: start})
	stream.Seal()
	stream.Emit(&log.Event{Name: "hello", At: start})
	events, forgotten := stream.EventsAfter(0)
	if recent := stream.Recent(start, time.Minute, 1<<20); len(events) != 1 || events[0].Name != "hello" || forgotten != 1 || len(recent) != 1 {
		t.Errorf("a newcomer gets %v after %d, and a bundle %v", events, forgotten, recent)
	}
}

func TestNoRecordNamesAPrivateStream(t *testing.T) {
	var owner log.Log
	hidden, shown := owner.Open(1, nil), owner.Open(2, nil)
	hidden.Private = true
	shown.Share(seam.Never)
	hidden.Emit(&log.Event{At: start})
	if after := owner.Dependencies(start, shown); after != nil {
		t.Errorf("it names %v", after)
	}
}
