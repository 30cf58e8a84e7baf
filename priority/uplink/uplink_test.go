package uplink

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport/reliable"
)

const (
	ms         = time.Millisecond
	home       = 112_800
	packetSize = 500
)

// A peer is the far end of a link, and the path to it beyond the line.
type peer struct {
	route         Route
	extra, jitter time.Duration
	loss          float64
	// A liar reports no delay.
	liar bool
	next reliable.Sample
}

type report struct {
	at   seam.Time
	link int
	reliable.Sample
}

// A bench is a controller on a line with a drop-tail queue, whose links acknowledge each packet.
type bench struct {
	*Controller[int]
	random       *rand.Rand
	line, demand float64
	depth        time.Duration
	// Another program keeps the queue from falling below this, and has it swing by a third.
	foreign time.Duration
	// A policer has no queue that shows.
	policed bool
	peers   []*peer

	now, freeAt seam.Time
	credit      float64
	turn        int
	reports     []report
}

func onSeeds(t *testing.T, links int, play func(*testing.T, *bench)) {
	t.Helper()
	for seed := range uint64(5) {
		b := &bench{
			Controller: New[int](home, home), random: rand.New(rand.NewPCG(seed, 0)),
			line: 125_000, demand: math.Inf(1), depth: 250 * ms, now: seam.Time(time.Hour),
		}
		for range links {
			b.peers = append(b.peers, &peer{jitter: 10 * ms})
		}
		play(t, b)
	}
}

type spell struct {
	// Bytes a second: what got through the line, and the lowest rate.
	carried, lowest float64
	meanQueue       time.Duration
	loss            float64
}

func (b *bench) run(d time.Duration) spell {
	s, sent, passed := spell{lowest: b.Rate()}, 0, 0
	for step := range d / (5 * ms) {
		b.now = b.now.Add(5 * ms)
		for b.credit += min(b.Rate(), b.demand) / 200; b.credit >= packetSize; b.credit -= packetSize {
			sent++
			if queue, ok := b.send(); ok {
				passed, s.meanQueue = passed+1, s.meanQueue+queue
			}
		}
		b.reports = slices.DeleteFunc(b.reports, func(r report) bool {
			if r.at <= b.now {
				b.Measured(b.now, r.link, b.peers[r.link].route, r.Sample)
			}
			return r.at <= b.now
		})
		if step%20 == 0 {
			b.Review(b.now, len(slices.DeleteFunc(slices.Clone(b.peers), func(p *peer) bool { return p.route == Detour })))
			s.lowest = min(s.lowest, b.Rate())
		}
	}
	s.carried, s.meanQueue = float64(passed)*packetSize/d.Seconds(), s.meanQueue/time.Duration(max(passed, 1))
	s.loss = 1 - float64(passed)/float64(sent)
	return s
}

func (b *bench) send() (queue time.Duration, ok bool) {
	b.Sent(b.now, packetSize)
	b.turn = b.random.IntN(len(b.peers))
	p, onWire := b.peers[b.turn], time.Duration(packetSize/b.line*float64(time.Second))
	queue = max(b.freeAt.Sub(b.now), 0)
	if ok = queue <= b.depth; ok {
		b.freeAt = b.now.Add(queue + onWire)
	}
	if !ok || b.random.Float64() < p.loss {
		p.next.Lost, p.next.LostBytes, p.next.LostSentAt = p.next.Lost+1, p.next.LostBytes+packetSize, b.now
		return queue, ok
	}
	if b.policed {
		queue = 0
	}
	swing := time.Duration(b.now) % (3 * time.Second)
	delay := queue + onWire + p.extra + time.Duration(b.random.Float64()*float64(2*p.jitter)) + b.foreign + b.foreign*(swing/ms)/9000
	s := p.next
	if s.SentAt, s.RoundTrip, s.Size, s.Arrived = b.now, 80*ms+delay, packetSize, 1; !p.liar {
		s.Queueing = delay
	}
	p.next, b.reports = reliable.Sample{}, append(b.reports, report{b.now.Add(s.RoundTrip), b.turn, s})
	return queue, true
}

func TestFindsALineAndKeepsItsQueueShort(t *testing.T) {
	for _, links := range []int{1, 2, 12} {
		for _, line := range []float64{12_000, 40_000, 100_000} {
			for _, depth := range []time.Duration{50 * ms, time.Second} {
				onSeeds(t, links, func(t *testing.T, b *bench) {
					b.line, b.depth = line, depth
					b.run(20 * time.Second)
					if s := b.run(40 * time.Second); s.carried < 0.8*line || s.meanQueue > 100*ms || s.loss > 0.1 || math.Abs(b.Capacity()/line-1) > 0.25 {
						t.Errorf("%d links, %.0f B/s, %v: %+v, %v with a capacity of %.0f", links, line, depth, s, b.state, b.Capacity())
					}
				})
			}
		}
	}
}

func TestFollowsALineThatNarrowsAndWidens(t *testing.T) {
	onSeeds(t, 5, func(t *testing.T, b *bench) {
		b.run(5 * time.Second)
		b.line = 20_000
		if b.run(3 * time.Second); b.Rate() > 1.1*b.line {
			t.Errorf("the rate is still %.0f", b.Rate())
		}
		b.run(20 * time.Second)
		b.line = 125_000
		if b.run(10 * time.Second); b.Rate() != home || b.Capacity() != home {
			t.Errorf("the rate is back at %.0f, and the capacity at %.0f", b.Rate(), b.Capacity())
		}
	})
}

func TestWithNoCeilingOnlyAUsedRateGrows(t *testing.T) {
	onSeeds(t, 5, func(t *testing.T, b *bench) {
		b.Controller, b.line, b.demand = New[int](home, math.MaxInt32), 3_000_000, 10_000
		if b.run(10 * time.Second); b.Rate() != home || b.Capacity() != home {
			t.Errorf("unused, the rate is %.0f and the capacity %.0f", b.Rate(), b.Capacity())
		}
		b.demand = math.Inf(1)
		b.run(4 * time.Second)
		if s := b.run(2 * time.Second); s.carried < 0.7*b.line {
			t.Errorf("used: %+v", s)
		}
	})
}

func TestIsNotFooled(t *testing.T) {
	all := func(change func(*peer)) func([]*peer) {
		return func(peers []*peer) {
			for _, p := range peers {
				change(p)
			}
		}
	}
	for name, change := range map[string]func([]*peer){
		"jitter":       all(func(p *peer) { p.jitter = 50 * ms }),
		"plain loss":   all(func(p *peer) { p.loss = 0.05 }),
		"one bad peer": func(peers []*peer) { peers[0].extra, peers[0].loss = 500*ms, 0.4 },
		"two far ones": func(peers []*peer) { peers[0].extra, peers[1].extra = 500*ms, 300*ms },
		"a full relay": func(peers []*peer) { all(func(p *peer) { p.route, p.extra, p.loss = Detour, 300*ms, 0.3 })(peers[1:]) },
	} {
		onSeeds(t, 6, func(t *testing.T, b *bench) {
			change(b.peers)
			b.run(3 * time.Second)
			if s := b.run(30 * time.Second); s.carried < 0.99*home || b.Capacity() != home {
				t.Errorf("%s: %+v", name, s)
			}
		})
	}
	// These look like a full line until a cut has failed to cure them.
	for name, change := range map[string]func([]*peer){
		"a longer route": all(func(p *peer) { p.extra = 150 * ms }),
		"heavy loss":     all(func(p *peer) { p.loss = 0.25 }),
	} {
		onSeeds(t, 6, func(t *testing.T, b *bench) {
			b.run(5 * time.Second)
			change(b.peers)
			b.run(6 * time.Second)
			if s := b.run(30 * time.Second); s.carried < 0.9*home || b.Capacity() < 0.75*home {
				t.Errorf("%s: %+v, %v", name, s, b.state)
			}
		})
	}
}

func TestTunnelsStallsAreNoQueue(t *testing.T) {
	onSeeds(t, 1, func(t *testing.T, b *bench) {
		b.peers[0].route = Tunnel
		for range 20 {
			b.peers[0].extra = 0
			b.run(700 * ms)
			if b.peers[0].extra = 250 * ms; b.run(400*ms).lowest != home {
				t.Fatalf("the rate is %.0f", b.Rate())
			}
		}
	})
}

func TestOneLiarCannotHideAQueue(t *testing.T) {
	onSeeds(t, 4, func(t *testing.T, b *bench) {
		b.line, b.depth, b.peers[0].liar = 30_000, time.Second, true
		b.run(15 * time.Second)
		if s := b.run(20 * time.Second); s.meanQueue > 100*ms {
			t.Errorf("%+v", s)
		}
	})
}

func TestKeepsNearAPolicersRate(t *testing.T) {
	onSeeds(t, 5, func(t *testing.T, b *bench) {
		b.line, b.policed = 30_000, true
		b.run(10 * time.Second)
		if s := b.run(time.Minute); s.loss > 0.15 || s.carried < 0.75*b.line {
			t.Errorf("%+v", s)
		}
	})
}

func TestDoesNotStarveBesideAQueueThatItCannotDrain(t *testing.T) {
	onSeeds(t, 5, func(t *testing.T, b *bench) {
		b.demand = 20_000
		b.run(5 * time.Second)
		b.foreign = 400 * ms
		b.run(8 * time.Second)
		if s := b.run(15 * time.Second); s.carried < 0.85*b.demand || b.state < Competing || b.Capacity() < 2*b.demand {
			t.Errorf("%+v, %v with a capacity of %.0f", s, b.state, b.Capacity())
		}
		b.foreign = 0
		if b.run(10 * time.Second); b.state >= Competing {
			t.Errorf("it is still %v", b.state)
		}
	})
}

func TestOneStallProvesNothing(t *testing.T) {
	onSeeds(t, 5, func(t *testing.T, b *bench) {
		b.demand = 10_000
		b.run(5 * time.Second)
		b.freeAt, b.depth = b.now.Add(500*ms), time.Second
		if b.run(20 * time.Second); b.Capacity() != home || b.Rate() != home {
			t.Errorf("the rate is %.0f, and the capacity %.0f", b.Rate(), b.Capacity())
		}
	})
}

func TestABurstsOwnQueueShowsTheLineAndNotTheQuietBefore(t *testing.T) {
	onSeeds(t, 8, func(t *testing.T, b *bench) {
		b.line, b.demand = 64_000, 10_000
		b.run(5 * time.Second)
		b.credit += 14_000
		if s := b.run(3 * time.Second); s.lowest < b.line/3 {
			t.Errorf("the rate fell to %.0f", s.lowest)
		}
	})
}

func TestIsSoonBackAfterASpellOfLoss(t *testing.T) {
	onSeeds(t, 8, func(t *testing.T, b *bench) {
		b.demand = 12_000
		b.run(10 * time.Second)
		for _, p := range b.peers {
			p.loss = 0.5
		}
		for b.state != Draining {
			b.run(100 * ms)
		}
		for _, p := range b.peers {
			p.loss = 0
		}
		if b.run(4 * time.Second); b.Rate() < b.demand {
			t.Errorf("the rate is %.0f", b.Rate())
		}
	})
}
