package gate

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throng/throng/internal/seam"
)

func TestNoSecondHoldsMoreThanRateAndBurst(t *testing.T) {
	limits := seam.Gate{Rate: 18_400, Burst: 1600, Queue: 6400}
	type packet struct {
		number, size int
		at           seam.Time
	}
	var g Gate[packet]
	var passed []packet
	now, random, dropped := seam.Time(time.Hour), rand.New(rand.NewPCG(1, 2)), 0
	g.Set(now, limits)
	for number := range 20_000 {
		now = now.Add(time.Duration(random.ExpFloat64() * float64(time.Duration(5+number/500%2*80)*time.Millisecond)))
		for p, _, ok := g.Release(now); ok; p, _, ok = g.Release(now) {
			passed = append(passed, packet{p.number, p.size, now})
		}
		switch p := (packet{number, 40 + random.IntN(1500), now}); {
		case g.Pass(now, p.size):
			passed = append(passed, p)
		case g.HasRoom(p.size):
			g.Hold(now, p, p.size)
		default:
			dropped++
		}
	}
	peak := 0
	for i, first := range passed {
		if i > 0 && first.number < passed[i-1].number {
			t.Fatalf("packet %d was overtaken", first.number)
		}
		sum := 0
		for j := i; j < len(passed) && passed[j].at.Sub(first.at) <= time.Second; j++ {
			sum += passed[j].size
		}
		peak = max(peak, sum)
	}
	if peak > limits.Rate+limits.Burst || peak < limits.Rate || dropped == 0 {
		t.Fatalf("the busiest second had %d bytes, and %d packets were dropped", peak, dropped)
	}
}

func TestPacketLargerThanTheBucketWaitsForAFullOne(t *testing.T) {
	var g Gate[int]
	now := seam.Time(time.Hour)
	g.Set(now, seam.Gate{Rate: 500, Burst: 500, Queue: 6400})
	g.Pass(now, 250)
	g.Hold(now, 7, 1200)
	if _, _, ok := g.Release(now.Add(400 * time.Millisecond)); ok {
		t.Fatal("it went early")
	}
	if packet, late, _ := g.Release(now.Add(501 * time.Millisecond)); packet != 7 || !late || g.Pass(now.Add(time.Second), 1) {
		t.Fatalf("packet %d went, late: %v, and should have left a debt", packet, late)
	}
}

func TestHandshakesTakeEveryOtherTurn(t *testing.T) {
	var g Gate[rune]
	now := seam.Time(time.Hour)
	g.Set(now, seam.Gate{Rate: 1000, Burst: 100, Queue: 6400})
	for _, packet := range "abcde" {
		g.Hold(now, packet, 100)
	}
	g.Hurry(now, '1', 100)
	g.Hurry(now, '2', 100)
	var order []rune
	for g.Waiting() > 0 {
		now = now.Add(g.NextIn(now))
		packet, _, _ := g.Release(now)
		// One that comes just after another has gone must not have the next turn too.
		if order = append(order, packet); packet == '2' {
			g.Hurry(now, '3', 100)
		}
	}
	if got := string(order); got != "1a2b3cde" {
		t.Fatalf("the order was %s", got)
	}
}

func TestOnlyWaitingHandshakesJamTheGate(t *testing.T) {
	var g Gate[int]
	now := seam.Time(time.Hour)
	g.Set(now, seam.Gate{Rate: 80_000, Burst: 1600, Queue: 64_000}) // 2,000 bytes in jamTime.
	g.Hold(now, 0, 30_000)
	if g.Hurry(now, 1, 1200); g.Jammed() {
		t.Fatal("one handshake and a long queue of other packets jam it")
	}
	if g.Hurry(now, 2, 1200); !g.Jammed() {
		t.Fatal("two handshakes do not jam it")
	}
	if packet, _, _ := g.Release(now); packet != 1 || g.Jammed() {
		t.Fatalf("packet %d went, and it is jammed: %v", packet, g.Jammed())
	}
}
