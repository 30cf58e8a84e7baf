package dis_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/dis/pdu"
)

// attribute has a set with no records for each entity.
func attribute(ids ...pdu.EntityID) pdu.PDU {
	p := event(pdu.TypeAttribute, 1, 0)[:32]
	p[31] = byte(len(ids))
	for _, id := range ids {
		p, _ = binary.Append(p, binary.BigEndian, id)
		p = append(p, 0, 0)
	}
	p[9] = byte(len(p))
	return p
}

func TestAnAttributeGoesToThoseWhoSeeAnyOfItsEntities(t *testing.T) {
	s := newStage(t)
	source, near, far, rival := s.lan(dis.Config{}), s.lan(dis.Config{}), s.lan(dis.Config{}), s.node()
	source.beat(tank(1, 0), tank(2, 100), tank(3, 150_000))
	near.beat(tank(4, 0))
	far.beat(tank(5, 150_000))
	forger, err := rival.Spawn(facade.EntityConfig{})
	must(t, err)
	s.run(5 * time.Second)
	source.say(attribute(tank(1, 0).ID, tank(2, 0).ID, tank(3, 0).ID), attribute(tank(1, 0).ID, tank(4, 0).ID))
	s.run(3 * time.Second)
	if got := fmt.Sprint(len(near.of(pdu.TypeAttribute, 0)), len(far.of(pdu.TypeAttribute, 0))); got != "1 1" {
		t.Error("the sites have heard", got)
	}
	must(t, forger.Emit(dis.EventName, append(make([]byte, 8), attribute(tank(9, 0).ID, tank(2, 0).ID)...), facade.Reliable))
	if s.run(3 * time.Second); len(source.of(pdu.TypeAttribute, 0)) > 0 || source.gateways[0].Stats().Conflicts != 2 {
		t.Errorf("a peer has spoken for the site's entity, with %+v", source.gateways[0].Stats())
	}
}

func TestADesignatorReachesATargetThatDoesNotSeeIt(t *testing.T) {
	s := newStage(t)
	spotters, targets := s.lan(dis.Config{}), s.lan(dis.Config{Interest: 3000})
	spotters.beat(tank(1, -10_000))
	targets.beat(tank(2, 0))
	s.run(5 * time.Second)
	designator := event(pdu.TypeDesignator, 1, 0, tank(1, 0).ID)
	_, _ = binary.Encode(designator[20:], binary.BigEndian, tank(2, 0).ID)
	spotters.say(designator)
	if s.run(2 * time.Second); targets.shows(1) || len(targets.of(pdu.TypeDesignator, 1)) != 1 {
		t.Errorf("the target's site has heard %d PDUs", len(targets.heard))
	}
}

func TestAStartOrAStopReachesTheApplicationsThatItIsFor(t *testing.T) {
	s := newStage(t)
	control, second, third := s.lan(dis.Config{}), s.lan(dis.Config{}), s.lan(dis.Config{})
	a, b, c := tank(2, 0), tank(3, 0), tank(4, 0)
	a.ID.Site, b.ID.Site, c.ID.Site = 2, 2, 3
	control.beat(tank(1, 0))
	second.beat(a, b)
	third.beat(c)
	s.run(5 * time.Second)
	const start, stop, acknowledge = 13, 14, 15
	manager, simulator := pdu.EntityID{Site: 1, Application: 1}, pdu.EntityID{Site: 2, Application: 1}
	control.say(event(start, 1, 0, manager, pdu.EntityID{Site: pdu.Everyone, Application: pdu.Everyone, Entity: pdu.Everyone}), event(stop, 2, 0, manager, simulator))
	second.say(event(acknowledge, 3, 0, simulator, manager))
	s.run(3 * time.Second)
	var got []string
	for _, w := range s.lans {
		got = append(got, fmt.Sprint(len(w.of(start, 0)), len(w.of(stop, 0)), len(w.of(acknowledge, 0))))
	}
	if !slices.Equal(got, []string{"0 0 1", "1 1 0", "1 0 0"}) {
		t.Errorf("the sites have heard %q", got)
	}
}

func TestARadioOrAnAggregateWithNoEntityIsHeardNearItsPlace(t *testing.T) {
	s := newStage(t)
	source, near, remote := s.lan(dis.Config{}), s.lan(dis.Config{}), s.lan(dis.Config{})
	near.beat(tank(1, 0))
	remote.beat(tank(2, 150_000))
	s.run(3 * time.Second)
	const signal = 26
	radio, platoon := tank(8, 0).ID, tank(9, 0).ID
	placed := func(kind pdu.Type, id pdu.EntityID, offset int, metres float64) pdu.PDU {
		p := append(event(kind, 1, 0, id), make([]byte, 96)...)
		_, _ = binary.Encode(p[offset:], binary.BigEndian, east(metres))
		p[9] = byte(len(p))
		return p
	}
	for _, step := range []struct {
		metres float64
		want   string
	}{{1000, "[1 1 1] [0 0 0]"}, {150_000, "[1 1 1] [1 1 1]"}} {
		source.say(placed(pdu.TypeTransmitter, radio, 32, step.metres), placed(pdu.TypeAggregateState, platoon, 88, step.metres))
		s.run(10 * time.Second)
		source.say(event(signal, 2, 0, radio))
		s.run(time.Second)
		count := func(w *wire) []int {
			return []int{len(w.of(pdu.TypeTransmitter, 8)), len(w.of(pdu.TypeAggregateState, 9)), len(w.of(signal, 8))}
		}
		if got := fmt.Sprint(count(near), count(remote)); got != step.want || near.gateways[0].Stats().Bad > 0 {
			t.Errorf("at %g m the sites have heard %s, with %+v", step.metres, got, near.gateways[0].Stats())
		}
	}
	if s.run(150 * time.Second); len(slices.Collect(remote.nodes[0].Replicas())) > 0 {
		t.Error("a silent radio stays in the world")
	}
}
