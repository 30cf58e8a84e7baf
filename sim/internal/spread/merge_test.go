package spread

import (
	"math"
	"net"
	"testing"
	"time"

	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/play"
	"github.com/throng/throng/sim/internal/scenario"
)

func TestAWorkerMayReportOnlyItsOwnPeers(t *testing.T) {
	script, err := scenario.Build("walk", scenario.Options{Peers: 4, Volunteers: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, bad := range []entry{
		{Kind: joined, Peer: 2}, {Kind: joined, Peer: 7}, {Kind: joined, Peer: -1}, {Kind: spawned, Peer: 5}, {Kind: 99, Peer: 1},
		{Kind: appeared, Peer: 1, Entity: 5}, {Kind: vanished, Peer: 1, Entity: -2}, {Kind: read, Peer: 1}, {Kind: read, Peer: 3, Reading: &measure.Reading{}},
		{Kind: noted, Peer: 1}, {Kind: noted, Peer: 1, Note: &measure.Note{Peer: 2}}, {Kind: noted, Peer: 1, Note: &measure.Note{Peer: 1, At: time.Hour}},
		{Kind: noted, Peer: 1, Note: &measure.Note{Peer: 1, Kind: measure.EventShown, Entity: 9}},
		{Kind: sampled, Views: []measure.View{{Peer: 2}}}, {Kind: sampled, Views: []measure.View{{Peer: 1, Replicas: []measure.Replica{{Entity: 9}}}}},
	} {
		m := &merge{Loader: &Loader{Script: script, Record: play.NewRecord(script, 0, false)}, samples: map[time.Duration][]measure.View{}, joined: map[int]bool{}}
		s := newStream(&member{}, &play.Part{Index: 1, Of: 2})
		if why := m.take(s, &report{Entries: []entry{{Kind: joined, Peer: 1}}}); why != "" || m.take(s, &report{Until: 1, Entries: []entry{bad}}) == "" {
			t.Errorf("%+v: %q", bad, why)
		}
	}
}

func TestAnEventMayBeReportedShownBeforeItIsReportedEmitted(t *testing.T) {
	script, err := scenario.Build("walk", scenario.Options{Peers: 2})
	if err != nil {
		t.Fatal(err)
	}
	owner, watcher := newStream(&member{}, &play.Part{Index: 1, Of: 2}), newStream(&member{}, &play.Part{Index: 0, Of: 2})
	m := &merge{Loader: &Loader{Script: script, Record: play.NewRecord(script, 0, false)}, streams: []*stream{owner, watcher}}
	m.Record.Spawn(1, 0)
	m.Record.Spawn(2, 0)
	tell := func(s *stream, note measure.Note) {
		if why := m.take(s, &report{Until: 6 * time.Second, Entries: []entry{{Kind: noted, Peer: note.Peer, Note: &note}}}); why != "" {
			t.Fatal(why)
		}
		m.judgeNotes()
	}
	tell(watcher, measure.Note{Kind: measure.EventShown, At: 5250 * time.Millisecond, Peer: 2, Entity: 1, Tag: 1})
	tell(owner, measure.Note{Kind: measure.EventEmitted, At: 5 * time.Second, Peer: 1, Tag: 1})
	for _, got := range m.Record.Outcome(true).Measures {
		if got.Key == "event_age_p99_s" && got.Value != 0.25 {
			t.Errorf("got %v", got)
		}
	}
}

func TestAWorkersClocksMayReadAnything(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	epoch := time.Now().Add(-100 * time.Hour)
	go func() {
		conn, _ := net.Dial("tcp", listener.Addr().String())
		defer func() { _ = conn.Close() }()
		for l := openLine[order, report](conn, longestOrder); ; {
			if _, err := l.receive(silence); err != nil || l.send(&report{Clock: time.Since(epoch), Wall: time.Now().Add(-time.Hour)}, silence) != nil {
				return
			}
		}
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	m := &member{line: openLine[report, order](conn, math.MaxInt32)}
	if err := m.sendPlan(&plan{}); err != nil {
		t.Fatal(err)
	}
	if slack := m.ClockError + time.Millisecond; m.epoch.Sub(epoch).Abs() > slack || (m.ClockOffset+time.Hour).Abs() > slack {
		t.Errorf("its zero is off by %v, and %+v", m.epoch.Sub(epoch), m.Worker)
	}
}
