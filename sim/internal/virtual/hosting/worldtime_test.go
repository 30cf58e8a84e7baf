package hosting

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
)

func TestWorldTimeGoesOnWhenTheFounderStartsAfresh(t *testing.T) {
	network := newNetwork(t)
	fleet := New(network, 1, harness.Tuning{})
	founder, err := fleet.Join(facade.Config{World: "test"})
	must(t, err)
	network.Advance(time.Second)
	config := facade.Config{World: "test", Seeds: []string{founder.Node.Addr()}}
	enter := func() *facade.Node {
		member, err := fleet.Join(config)
		must(t, err)
		_, err = member.Node.Spawn(facade.EntityConfig{Interest: 100})
		must(t, err)
		return member.Node
	}
	veteran := enter()
	network.Advance(20 * time.Minute)

	// A fleet that knows of no world founds one.
	again, err := New(network, 2, harness.Tuning{}).Restart(founder, facade.Config{World: "test"})
	must(t, err)
	newcomer := enter()
	if network.Advance(time.Second); newcomer.WorldTime() > time.Hour || veteran.WorldTime() < 20*time.Minute {
		t.Fatalf("the newcomer reads %v, and the veteran %v", newcomer.WorldTime(), veteran.WorldTime())
	}
	network.Advance(40 * time.Second)
	for _, node := range []*facade.Node{again.Node, newcomer} {
		if off := node.WorldTime() - veteran.WorldTime(); off.Abs() > 20*time.Millisecond || node.WorldTime() < 20*time.Minute {
			t.Errorf("one reads %v, which is %v from the veteran's", node.WorldTime(), off)
		}
	}
}

func TestALeapOfOneClockMovesNobodysWorldTime(t *testing.T) {
	network := newNetwork(t)
	fleet := New(network, 1, harness.Tuning{})
	var members []Member
	for range 3 {
		member, err := fleet.Join(facade.Config{World: "test"})
		must(t, err)
		_, err = member.Node.Spawn(facade.EntityConfig{Interest: 100})
		must(t, err)
		members = append(members, member)
	}
	network.Advance(10 * time.Second)
	network.LeapClock(members[1].Host, 300*time.Hour)
	network.Advance(time.Minute)
	for _, member := range members {
		if off := member.Node.WorldTime() - network.Elapsed(); off.Abs() > 50*time.Millisecond {
			t.Errorf("one is off by %v", off)
		}
	}
}
