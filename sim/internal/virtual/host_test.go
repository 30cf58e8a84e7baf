package virtual

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

func TestCoreIsPolledAtItsDeadlineOnItsOwnClock(t *testing.T) {
	n, a, b := twoHosts(t)
	startA, startB := a.Now(), b.Now()
	var late []time.Duration
	a.deadline = startA.Add(time.Hour)
	a.onDue = func() {
		late = append(late, a.Now().Sub(a.deadline))
		a.deadline = a.deadline.Add(24 * time.Hour)
	}
	a.Wake()
	const month = 30 * 24 * time.Hour
	n.Advance(month)
	if len(late) != 30 || late[29] > 1 {
		t.Errorf("polled late by %v, want 30 times on time", late)
	}
	ranA, ranB := a.Now().Sub(startA), b.Now().Sub(startB)
	if startA == startB || ranA == ranB || math.Abs(float64(ranA-month)) > maxDrift*float64(month) {
		t.Errorf("clocks started at %v and %v, and ran for %v and %v", startA, startB, ranA, ranB)
	}
}

func TestLeapBringsTheDeadlineForward(t *testing.T) {
	n, a, _ := twoHosts(t)
	a.deadline = a.Now().Add(time.Hour)
	a.onDue = func() { a.deadline = seam.Never }
	a.Wake()
	n.Advance(time.Second)
	n.LeapClock(a.Host, time.Hour)
	n.Advance(0)
	if a.deadline != seam.Never {
		t.Error("the core was not polled")
	}
}

func TestFrozenHostNeitherHearsNorActs(t *testing.T) {
	stoodStill := map[bool]bool{}
	p := connectedPair(t)
	for range 8 {
		p.a.heard, p.b.heard = nil, nil
		before := p.b.Now()
		p.Freeze(p.b.Host, 2*time.Second)
		p.a.do(p.datagram(30))
		p.b.do(seam.Send{Conn: p.atB, Data: []byte{1}})
		p.Advance(1900 * time.Millisecond)
		never[seam.Received](t, p.a)
		stoodStill[p.b.Now() == before] = true
		p.Advance(time.Second)
		only[seam.Received](t, p.a)
		never[seam.Received](t, p.b)
	}
	if len(stoodStill) != 2 {
		t.Errorf("the clock always did the same: stood still %v", stoodStill)
	}
}

func TestReaddressSilencesOldConnections(t *testing.T) {
	p := connectedPair(t)
	old := p.b.Addr()
	p.Readdress(p.b.Host)
	if got := only[seam.Listening](t, p.b).input.Addrs[0]; got == old || got != p.b.Addr() {
		t.Errorf("moved from %v to %v", old, got)
	}
	p.a.do(p.datagram(30))
	p.b.do(seam.Send{Conn: p.atB, Data: []byte{1}})
	p.Advance(5 * time.Second)
	never[seam.Received](t, p.b)
	never[seam.Received](t, p.a)
	never[seam.Disconnected](t, p.a)
	p.b.do(seam.HangUp{Conn: p.atB}, seam.Dial{Peer: p.a.peer, Addrs: p.a.addrs()})
	p.Advance(time.Second)
	if got := only[seam.Connected](t, p.a).input.Remote; got != p.b.Addr() {
		t.Errorf("dialled from %v", got)
	}
}

func TestProbeComesFromAFreshPort(t *testing.T) {
	n, a, b := twoHosts(t)
	a.do(seam.Probe{To: b.Addr(), Data: []byte{1, 2}})
	n.Advance(time.Second)
	if got := only[seam.Probed](t, b).input; got.From.Addr() != a.Addr().Addr() || got.From == a.Addr() || len(got.Data) != 2 {
		t.Errorf("probed with %+v", got)
	}
}

func TestStuckCorePanics(t *testing.T) {
	n, a, _ := twoHosts(t)
	a.deadline, a.onDue = a.Now(), func() {}
	a.Wake()
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, "Deadline") {
			t.Errorf("panicked with %q", message)
		}
		must(t, a.Close())
	}()
	n.Advance(time.Second)
}

func TestBadValuesAreNamed(t *testing.T) {
	n, a, _ := twoHosts(t)
	_, negative := New(1, Path{Delay: -1})
	_, wide := New(1, Path{Jitter: 2 * maxDelay})
	for field, err := range map[string]error{
		"Delay":      negative,
		"Jitter":     wide,
		"Loss":       n.SetLoss(math.NaN()),
		"Upstream":   n.SetLink(a.Host, Link{Upstream: -1, Downstream: 1}),
		"NAT":        n.SetLink(a.Host, behind(NATs)),
		"Downstream": n.SetLink(a.Host, Link{Upstream: 1}),
	} {
		if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), field) {
			t.Errorf("a bad %s gave %v", field, err)
		}
	}
}

func TestDriverIsSafeBesideAdvance(t *testing.T) {
	p := connectedPair(t)
	p.a.deadline = p.a.Now()
	p.a.onDue = func() {
		p.a.outbox.Push(p.datagram(30))
		p.a.deadline = p.a.deadline.Add(10 * time.Millisecond)
	}
	var game sync.WaitGroup
	game.Go(func() {
		var last seam.Time
		for range 5000 {
			now := p.a.Now()
			if now < last {
				t.Errorf("the clock went back by %v", last.Sub(now))
			}
			last = now
			p.a.Wake()
			p.a.Traffic()
		}
		if err := p.a.Close(); err != nil {
			t.Error(err)
		}
	})
	for p.a.Running() {
		p.Freeze(p.a.Host, time.Millisecond)
		p.Advance(time.Second)
	}
	game.Wait()
}
