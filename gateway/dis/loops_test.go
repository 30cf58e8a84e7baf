package dis_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

func TestTwoGatewaysOnOneLANMakeNoLoop(t *testing.T) {
	s := newStage(t)
	twin, single := s.lan(dis.Config{}, dis.Config{}), s.lan(dis.Config{})
	ours, theirs := tank(1, 0), tank(2, 100)
	twin.beat(ours)
	single.beat(theirs)
	s.run(10 * time.Second)
	twin.log, single.log = log{}, log{}
	twin.say(event(pdu.TypeFire, 1, 0, ours.ID, theirs.ID))
	single.say(event(pdu.TypeDetonation, 2, 0, theirs.ID))
	s.run(20 * time.Second)
	for _, w := range s.lans {
		if len(w.heard) != 4+1 || len(w.of(pdu.TypeEntityState, 0)) != 4 {
			t.Errorf("a LAN has been sent %d PDUs in 20 s, want 4 heartbeats and an event", len(w.heard))
		}
	}

	// Whichever of the two has been speaking, the other carries on.
	speaker := slices.IndexFunc(twin.gateways, func(g *dis.Gateway) bool { return g.Stats().EventsOut > 0 })
	s.network.Crash(twin.nodes[speaker])
	twin.gateways = slices.Delete(twin.gateways, speaker, speaker+1)
	twin.log = log{}
	if s.run(11 * time.Second); !twin.shows(2) || !single.shows(1) || slices.ContainsFunc(single.of(pdu.TypeEntityState, 0), func(h heard) bool { return h.state().Appearance != 0 }) {
		t.Error("an entity has gone with the gateway")
	}
}

func TestNoGhostOutlivesItsSimulator(t *testing.T) {
	s := newStage(t)
	a, b := s.lan(watching, watching), s.lan(watching, watching)
	s.run(3 * time.Second)
	a.say(tank(1, 0).Encode())
	b.say(tank(2, 0).Encode())
	s.run(15 * time.Second)
	a.log, b.log = log{}, log{}
	s.run(30 * time.Second)
	for _, g := range slices.Concat(a.gateways, b.gateways) {
		if stats := g.Stats(); stats.Own+stats.Shown+len(a.heard)+len(b.heard) > 0 || stats.Echoes == 0 {
			t.Errorf("%+v", stats)
		}
	}
}

func TestAnEventThatOneOfTwoGatewaysGetsIsToldOnce(t *testing.T) {
	s := newStage(t)
	away := func(metres float64) dis.Config { return dis.Config{Watch: []globe.Place{globe.PlaceOf(east(metres))}} }
	twin, others := s.lan(away(-120_000), away(120_000)), s.lan(dis.Config{})
	twin.beat(tank(1, 0))
	others.beat(tank(2, 0), tank(3, -120_000), tank(4, 120_000))
	s.run(10 * time.Second)
	const setData = 19
	others.say(event(pdu.TypeFire, 1, -120_000, tank(3, 0).ID), event(pdu.TypeFire, 2, 120_000, tank(4, 0).ID),
		event(setData, 3, 0, pdu.EntityID{Site: 1, Application: 1}, tank(1, 0).ID))
	if s.run(10 * time.Second); len(twin.of(pdu.TypeFire, 3)) != 1 || len(twin.of(pdu.TypeFire, 4)) != 1 || len(twin.of(setData, 0)) != 1 {
		t.Errorf("the LAN has heard %d Fires and %d Set Data", len(twin.of(pdu.TypeFire, 0)), len(twin.of(setData, 0)))
	}
	if len(others.of(pdu.TypeFire, 0)) > 0 {
		t.Error("a Fire has come back")
	}
}

func TestAHubIsNotTakenForAGateway(t *testing.T) {
	s := newStage(t)
	hubbed, far := s.lan(dis.Config{}), s.lan(dis.Config{})
	hubbed.beat(tank(1, 0))
	far.beat(tank(2, 0))
	s.run(5 * time.Second)
	hubbed.say(hubbed.last(2).Encode())
	hubbed.say(event(pdu.TypeFire, 1, 0, tank(1, 0).ID))
	if s.run(2 * time.Second); len(far.of(pdu.TypeFire, 1)) != 1 || hubbed.gateways[0].Stats().Own != 1 {
		t.Errorf("%+v", hubbed.gateways[0].Stats())
	}
}
