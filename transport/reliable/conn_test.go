package reliable

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/lossy"
	"github.com/throng/throng/internal/seam"
	_ "github.com/throng/throng/internal/seeded"
)

func TestEachLaneDeliversOnceAndInOrderWhateverTheWireDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		p, random := newPair(t, seed, lossy.Conditions{
			Delay:  time.Duration(rapid.IntRange(0, 200).Draw(t, "delay")) * time.Millisecond,
			Jitter: rapid.SampledFrom([]time.Duration{0, 10 * time.Millisecond, 300 * time.Millisecond}).Draw(t, "jitter"),
			Loss:   rapid.SampledFrom([]float64{0, 0.01, 0.1, 0.3}).Draw(t, "loss"), Duplicate: rapid.SampledFrom([]float64{0, 0.3}).Draw(t, "duplicate"),
		}), rand.NewChaCha8([32]byte{byte(seed)})
		ends, tags := []*end{p.a, p.b}, []int{0: -1}
		var sent [2][lanes][][]byte
		for range rapid.IntRange(1, 100).Draw(t, "steps") {
			side, lane := rapid.IntRange(0, 1).Draw(t, "side"), Lane(rapid.IntRange(0, int(lanes)-1).Draw(t, "lane"))
			message := make([]byte, rapid.SampledFrom([]int{0, 1, 20, 127, 128, MaxDatagram, 5000, MaxMessage}).Draw(t, "size"))
			_, _ = random.Read(message)
			if number, err := ends[side].Send(lane, message); err == nil {
				if sent[side][lane] = append(sent[side][lane], message); number != uint64(len(sent[side][lane])) {
					t.Fatalf("message %d has the number %d", len(sent[side][lane]), number)
				}
			}
			if tag := uint64(len(tags)); ends[side].Post(p.now, binary.AppendUvarint(nil, tag), tag, tag%3 == 0) == nil {
				tags = append(tags, side)
			}
			p.run(rapid.SampledFrom([]time.Duration{0, time.Millisecond, 50 * time.Millisecond, time.Second}).Draw(t, "pause"))
			if ends[side].Progress(lane).Delivered > uint64(len(ends[1-side].messages[lane])) {
				t.Fatal("a message counts as delivered before it is")
			}
		}
		p.run(3 * time.Hour)
		for side, e := range ends {
			for lane, want := range sent[side] {
				got := ends[1-side].messages[lane]
				if !slices.EqualFunc(got, want, func(a arrival, b []byte) bool { return bytes.Equal(a.data, b) }) || e.Progress(Lane(lane)).Delivered != uint64(len(want)) {
					t.Fatalf("of %d messages, %d have come, and %d count as delivered", len(want), len(got), e.Progress(Lane(lane)).Delivered)
				}
			}
			if e.Deadline() != seam.Never || e.recovery.bytes != 0 {
				t.Fatalf("an end does not come to rest: %d bytes are under way", e.recovery.bytes)
			}
		}
		for tag, side := range tags[1:] {
			name := binary.AppendUvarint(nil, uint64(tag+1))
			came := slices.ContainsFunc(ends[1-side].datagrams, func(a arrival) bool { return bytes.Equal(a.data, name) })
			if told := ends[side].receipts[uint64(tag+1)]; len(told) != 1 || told[0] && !came {
				t.Fatalf("a datagram has come: %v, and its receipts are %v", came, told)
			}
		}
	})
}

func TestNumbersOutgrowTheirSixteenBits(t *testing.T) {
	p := newPair(t, 1, lossy.Conditions{Delay: time.Millisecond, Jitter: time.Millisecond, Loss: 0.01})
	const count = 140_000
	for i := range count {
		p.send(State, binary.AppendUvarint(nil, uint64(i)))
		p.run(5 * time.Millisecond)
	}
	if p.run(time.Minute); len(p.b.messages[State]) != count || p.a.senders[State].next < 1<<17 {
		t.Fatalf("%d have come, in %d chunks", len(p.b.messages[State]), p.a.senders[State].next)
	}
	for i, got := range p.b.messages[State] {
		if number, _ := binary.Uvarint(got.data); number != uint64(i) {
			t.Fatalf("%d has come in place of %d", number, i)
		}
	}
}

func TestBulkHoldsUpNeitherStateNorPoses(t *testing.T) {
	p := cleanPair(t)
	for range 40 {
		p.saturate(Bulk)
		p.run(73 * time.Millisecond)
		sentAt := p.now
		p.send(State, []byte("hat"))
		p.must(p.a.Post(p.now, []byte("pose"), 0, false))
		p.run(4 * delay)
		state, poses := p.b.messages[State], p.b.datagrams
		if state[len(state)-1].at < sentAt || poses[len(poses)-1].at < sentAt {
			t.Fatalf("at %v, one has not come within two round trips", p.now.Sub(start))
		}
	}
	if len(p.b.messages[Bulk]) < 100 {
		t.Errorf("only %d bulk messages have come", len(p.b.messages[Bulk]))
	}
}

func TestALossHoldsUpOnlyItsOwnLane(t *testing.T) {
	p := cleanPair(t)
	p.a.dropNext = 1
	p.send(Messages, []byte("lost"))
	p.run(time.Millisecond)
	p.send(Messages, []byte("behind"))
	p.send(State, []byte("beside"))
	if p.run(delay); len(p.b.messages[State]) != 1 || len(p.b.messages[Messages]) != 0 {
		t.Errorf("after one trip, these have come: %v", p.b.messages)
	}
	if p.run(3 * delay); len(p.b.messages[Messages]) != 2 {
		t.Errorf("after two round trips, these have come: %v", p.b.messages)
	}
}

func TestNoLaneStarves(t *testing.T) {
	p := newPair(t, 1, lossy.Conditions{Delay: delay, Loss: 0.01}) // Loss keeps the window short of what the lanes want.
	for range 3000 {
		for lane := range lanes {
			p.saturate(lane)
		}
		p.run(10 * time.Millisecond)
	}
	control, bulk := len(p.b.messages[Control]), len(p.b.messages[Bulk])
	if bulk < control/10 || control < 2*bulk || bulk == 0 {
		t.Errorf("control has had %d through, and bulk %d", control, bulk)
	}
}

func TestAcknowledgementsRideOnData(t *testing.T) {
	p := cleanPair(t)
	const frames = 200
	for range frames {
		p.must(errors.Join(p.a.Post(p.now, make([]byte, 20), 0, false), p.b.Post(p.now, make([]byte, 20), 0, false)))
		p.run(300 * time.Millisecond)
	}
	if p.a.packets != frames || p.b.packets != frames || p.a.bytes > frames*30 {
		t.Errorf("%d poses each way have taken %d and %d packets, and %d bytes", frames, p.a.packets, p.b.packets, p.a.bytes)
	}
	if p.a.RoundTrip().Round(5*time.Millisecond) != 2*delay {
		t.Errorf("the round trip is %v", p.a.RoundTrip())
	}
}

func TestTheLossOfAnUrgentDatagramIsKnownSoon(t *testing.T) {
	p := cleanPair(t)
	for range 20 {
		p.a.Ping()
		p.run(time.Second)
	}
	for urgent, within := range map[bool]time.Duration{true: 3 * delay, false: lateDelay + 3*delay} {
		clear(p.a.receipts)
		p.a.dropNext = 1
		p.must(p.a.Post(p.now, nil, 1, urgent))
		if p.run(within); !slices.Equal(p.a.receipts[1], []bool{false}) {
			t.Errorf("after %v its receipts are %v", within, p.a.receipts[1])
		}
		p.run(5 * time.Second)
	}
}

func TestARelaxedEndAsksForAnAnswerSoonOnlyForTheGame(t *testing.T) {
	p := cleanPair(t)
	p.a.Relax(true)
	for lane, wait := range map[Lane]time.Duration{State: soonDelay, Messages: soonDelay, Control: lateDelay, lanes: lastDelay} {
		before := p.b.packets
		if lane == lanes {
			p.must(p.a.Post(p.now, nil, 1, false))
		} else {
			_, err := p.a.Send(lane, []byte("news"))
			p.must(err)
		}
		p.run(delay + wait - 5*time.Millisecond)
		early := p.b.packets - before
		if p.run(10 * time.Millisecond); early != 0 || p.b.packets != before+1 {
			t.Errorf("source %d: %d acknowledgements before %v, and %d after", lane, early, wait, p.b.packets-before)
		}
		p.run(5 * time.Second)
	}
}

func TestADatagramSaysWhenItWasSent(t *testing.T) {
	p := newPair(t, 1, lossy.Conditions{Delay: delay})
	p.a.ahead = 90*time.Minute + 17*time.Millisecond
	expect := func(what string) {
		t.Helper()
		for range 40 {
			p.must(p.a.Post(p.now.Add(p.a.ahead), nil, 0, false))
			p.run(500 * time.Millisecond)
		}
		p.wire.Delay += 80 * time.Millisecond
		sentAt := p.now
		p.must(p.a.Post(p.now.Add(p.a.ahead), nil, 0, false))
		p.run(0)
		p.wire.Delay = delay
		p.run(time.Second)
		if off := p.b.datagrams[len(p.b.datagrams)-1].sentAt.Sub(sentAt); off.Abs() > 3*time.Millisecond {
			t.Errorf("%s, one that was held up is placed %v off", what, off)
		}
	}
	expect("at first")
	p.run(time.Minute)
	p.a.ahead += 7 * time.Second
	expect("after a clock has leapt")
}

func TestASenderBacksOffAndProbesThroughAnOutage(t *testing.T) {
	p := cleanPair(t)
	for range 20 {
		p.saturate(Bulk)
		p.run(2 * delay)
	}
	p.wire.Loss = 1
	p.saturate(Bulk)
	p.run(time.Second)
	before := p.a.packets
	if p.run(10 * time.Second); p.a.packets-before > 10 || p.a.AwaitingSince() == 0 {
		t.Errorf("it has sent %d packets in 10 s, and has waited since %v", p.a.packets-before, p.a.AwaitingSince())
	}
	p.wire.Loss = 0
	if p.run(10 * time.Second); p.a.senders[Bulk].backlog > 0 || p.a.AwaitingSince() != 0 {
		t.Errorf("%d bytes are left", p.a.senders[Bulk].backlog)
	}
}

func TestLossHalvesTheWindowOnceARoundTrip(t *testing.T) {
	p := cleanPair(t)
	p.saturate(Bulk)
	p.run(3 * delay)
	p.a.dropNext = 3
	for p.a.recovery.recoveredFrom == 0 {
		before := p.a.recovery.window
		if p.run(time.Millisecond); p.now.Sub(start) > time.Second {
			t.Fatal("no loss is found")
		} else if after := p.a.recovery.threshold; p.a.recovery.recoveredFrom > 0 && (after < before/2 || after >= before) {
			t.Errorf("the window has gone from %d to %d", before, after)
		}
	}
}

func TestASenderThatIsTooFarAheadIsRefused(t *testing.T) {
	p := cleanPair(t)
	p.saturate(Bulk)
	_, busy := p.a.Send(Bulk, nil)
	_, large := p.a.Send(State, make([]byte, MaxMessage+1))
	if !errors.Is(busy, failure.ErrBusy) || !errors.Is(large, failure.ErrTooLarge) || !errors.Is(p.a.Post(p.now, make([]byte, MaxDatagram+1), 0, false), failure.ErrTooLarge) {
		t.Errorf("the errors are %v and %v", busy, large)
	}
	for range maxQueuedDatagrams {
		p.must(p.a.Post(p.now, nil, 0, false))
	}
	if err := p.a.Post(p.now, nil, 0, false); !errors.Is(err, failure.ErrBusy) {
		t.Errorf("one more datagram gives %v", err)
	}
	p.send(State, nil)
}

func TestAHeldLaneIsReadyAndSendsOnlyWhatAProbeRepeats(t *testing.T) {
	p := cleanPair(t)
	p.a.dropNext = 1
	p.send(State, []byte("lost"))
	p.run(0)
	p.a.Hold(State.Set())
	p.send(State, []byte("held"))
	p.send(Bulk, []byte("free"))
	p.a.dropNext = 1
	if p.run(time.Minute); len(p.b.messages[State]) != 1 || len(p.b.messages[Bulk]) != 1 || p.a.Ready() != State.Set() || p.a.Progress(State) != (Progress{2, 1, 1}) {
		t.Errorf("%v have come, with %b ready and the progress %v", p.b.messages, p.a.Ready(), p.a.Progress(State))
	}
	p.a.Hold(0)
	p.saturate(Bulk)
	if p.run(delay); len(p.b.messages[State]) != 2 || p.a.Ready() != 0 {
		t.Errorf("%v have come, and %b are ready with the window full", p.b.messages[State], p.a.Ready())
	}
}

func TestTheLastPacketAcknowledgesAndCarriesAFarewell(t *testing.T) {
	p := cleanPair(t)
	p.send(State, nil)
	p.run(delay)
	last, ended := p.b.End(p.now, nil, make([]byte, MaxFarewell)), new(Ended)
	if err := p.a.Receive(p.now, last.Number, last.Data); !errors.As(err, &ended) || !Ends(last.Data) || len(last.Data) > MaxPacket ||
		len(ended.Farewell) != MaxFarewell || p.a.Progress(State).Delivered != 1 {
		t.Errorf("it gives %v, with a farewell of %d bytes", err, len(ended.Farewell))
	}
}

func TestSamplesShowTheQueueAndTheLossOfTheWayOutAlone(t *testing.T) {
	p := cleanPair(t)
	p.b.ahead = 77 * time.Hour
	probe := func(out, back time.Duration) Sample {
		p.wire.Delay = out
		p.a.Ping()
		p.run(0)
		p.wire.Delay = back
		p.run(time.Second)
		return p.a.samples[len(p.a.samples)-1]
	}
	const queue = 30 * time.Millisecond
	for _, way := range [][2]time.Duration{{delay, delay}, {delay + queue, delay}, {delay, delay + queue}} {
		if got := probe(way[0], way[1]); got.RoundTrip != way[0]+way[1] || got.Queueing != way[0]-delay || got.Arrived == 0 || got.Lost > 0 {
			t.Errorf("with %v, the sample is %+v", way, got)
		}
	}
	p.a.dropNext = 1
	if got := probe(delay, delay); got.Lost == 0 || p.a.Loss() == 0 {
		t.Errorf("after a loss the sample is %+v", got)
	}
	// The answer to a packet from before the change says nothing of the new way.
	p.a.Ping()
	p.run(0)
	p.a.Reroute(time.Second)
	if p.run(time.Second); p.a.LeastRoundTrip() != 0 || p.a.RoundTrip() != time.Second {
		t.Errorf("rerouted, the round trip is %v", p.a.RoundTrip())
	}
	if got := probe(4*delay, 4*delay); got.Queueing != 0 || p.a.LeastRoundTrip() != 8*delay {
		t.Errorf("on a longer way the sample is %+v", got)
	}
}

func malformed() map[string][]byte {
	plain := header{}.append(nil)
	with := func(f frame) []byte { return f.append(slices.Clone(plain)) }
	return map[string][]byte{
		"cut short":                   plain[:2],
		"an unknown flag":             {0x80, 0, 0},
		"an acknowledgement cut":      {ackFlag, 0, 0, 0, 0, 0},
		"an acknowledgement too soon": header{ack: ack{present: true, largest: 9}}.append(nil),
		"an unknown source":           append(slices.Clone(plain), 7),
		"a frame cut":                 with(frame{data: []byte("abc")})[:7],
		"an empty chunk":              with(frame{}),
		"a chunk beyond the window":   with(frame{number: chunkWindow, data: []byte{0}}),
		"a message too long":          with(frame{data: binary.AppendUvarint(nil, MaxMessage+1)}),
		"a length without end":        with(frame{data: bytes.Repeat([]byte{0x80}, 11)}),
	}
}

func TestAMalformedPacketIsAnError(t *testing.T) {
	for name, packet := range malformed() {
		if err := cleanPair(t).b.Receive(start, 0, packet); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, packet := range malformed() {
		f.Add(packet, packet)
	}
	good := header{wants: ackSoon, ack: ack{present: true, largest: 3, missing: 5}}.append(nil)
	f.Add(frame{number: 1, data: []byte{1, 2, 9}}.append(slices.Clone(good)), frame{data: []byte{2, 1}}.append(good))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		p := cleanPair(t)
		p.saturate(State)
		p.run(0)
		if p.a.Receive(start.Add(delay), 1, first) != nil || p.a.Receive(start.Add(delay), 0, second) != nil {
			return
		}
		p.wire = lossy.New[numbered](0, lossy.Conditions{Loss: 1})
		if p.run(time.Minute); p.a.recovery.bytes < 0 || p.a.RoundTrip() <= 0 {
			t.Errorf("%d bytes are under way, and the round trip is %v", p.a.recovery.bytes, p.a.RoundTrip())
		}
	})
}

func TestAMessageThatIsSentTwiceRidesTheNextPacketToo(t *testing.T) {
	for size, redundant := range map[int]bool{20: true, 2 * largestRedundant: false} {
		p := cleanPair(t)
		p.a.dropNext = 1
		p.send(State, make([]byte, size))
		p.a.SendTwice()
		p.run(20 * time.Millisecond)
		p.must(p.a.Post(p.now, nil, 0, false))
		if p.run(delay + 5*time.Millisecond); len(p.b.messages[State]) > 0 != redundant {
			t.Errorf("a lost message of %d bytes has come %d times with the next packet", size, len(p.b.messages[State]))
		}
		if p.run(time.Second); len(p.b.messages[State]) != 1 {
			t.Errorf("it has come %d times in all", len(p.b.messages[State]))
		}
	}
}
