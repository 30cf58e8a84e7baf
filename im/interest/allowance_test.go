package interest

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/geom"
)

const homeUpstream = 125_000

// flashCrowded returns a place with a home connection's allowance, at which walkers who all meet have subscribed at once.
func flashCrowded(count int) (p *place, walkers []*subscriber) {
	p = newPlace()
	p.Allowance = NewAllowance(homeUpstream)
	for i := range count {
		s := p.subscriber(newNode(byte(100+i)).Contact, 2)
		p.deliver(s, p.ask(s, walkerAt(float64(i)/2), false))
		walkers = append(walkers, s)
	}
	return p, walkers
}

func TestSmallGroupIsIntroducedInFull(t *testing.T) {
	_, walkers := flashCrowded(Threshold)
	for i, s := range walkers {
		if len(s.met) != i || s.Crowded {
			t.Errorf("walker %d has met %d, and is crowded: %v", i, len(s.met), s.Crowded)
		}
	}
}

func TestFlashCrowdGetsTheNearestAtOnceAndTheRestWithinTheAllowance(t *testing.T) {
	p, walkers := flashCrowded(100)
	last := walkers[len(walkers)-1]
	if len(last.met) != leastReport || !last.Crowded {
		t.Fatalf("the last has met %d, and is crowded: %v", len(last.met), last.Crowded)
	}
	for _, near := range walkers[len(walkers)-1-leastReport : len(walkers)-1] {
		if last.met[near.id()] == 0 {
			t.Errorf("the last has not met the one at %v", near.Bounds.Centre)
		}
	}
	introductions := func() (sum int) {
		for _, s := range walkers {
			sum += len(s.met)
		}
		return sum
	}
	for second := 0; introductions() < len(walkers)*(len(walkers)-1); second++ {
		before := introductions()
		p.now = p.now.Add(time.Second)
		for _, s := range walkers {
			if e := p.Get(s.id()); p.HasNews(p.now, e) {
				p.deliver(s, p.Reports(p.now, e))
			}
		}
		if bytes := (introductions() - before) * (introductionSize + len(peers[0].Signed)); bytes > homeUpstream/2 || second > 200 {
			t.Fatalf("in second %d it sent %d bytes, and has made %d introductions", second, bytes, introductions())
		}
	}
}

func TestThinReportNamesWhatGossipWouldNot(t *testing.T) {
	p, _ := flashCrowded(100)
	far := geom.Vec{X: -90}
	tower, region := p.subscriber(peers[0], 2), p.subscriber(peers[1], RegionBit|2)
	p.ask(tower, Bounds{Centre: far, Body: 1, View: 300}, false)
	p.ask(region, Bounds{Centre: far, Body: 1, View: 100}, false)
	s := p.subscriber(peers[2], 2)
	reports := p.ask(s, walkerAt(0), false)
	if p.deliver(s, reports); len(s.met) != leastReport+2 || s.met[tower.id()] == 0 || s.met[region.id()] == 0 {
		t.Errorf("it has met %d, the tower %d times and the region %d", len(s.met), s.met[tower.id()], s.met[region.id()])
	}
	if pace := time.Duration(reports[0].GetPaceMs()) * time.Millisecond; pace < 100*time.Second/aimedRate {
		t.Errorf("a hundred gossipers would overrun a pace of %v", pace)
	}
}
