package scenario

import (
	"slices"
	"testing"
	"time"
)

func TestTheSeedChoosesAnExactShareOfSlowPeers(t *testing.T) {
	slowOf := func(seed uint64) (slow []int) {
		for i, actor := range build(t, "crowd", Options{Seed: seed, Peers: 30, Slow: 0.33, Upstream: 50_000}).Actors {
			upstream, grace := 50_000, 5*time.Second
			if actor.Slow {
				slow, upstream, grace = append(slow, i), 16_000, 10*time.Second
			}
			if actor.Upstream != upstream || actor.Grace != grace {
				t.Errorf("actor %d is %+v", i, actor)
			}
		}
		return slow
	}
	if first := slowOf(1); len(first) != 10 || !slices.Equal(first, slowOf(1)) || slices.Equal(first, slowOf(2)) {
		t.Errorf("slow with one seed: %v, and with another: %v", first, slowOf(2))
	}
}

func TestVolunteersJoinBeforeAnyPlayer(t *testing.T) {
	for _, name := range []string{"crowd", "rueda"} {
		script := build(t, name, Options{Peers: 5, Volunteers: 3})
		if joins := script.Volunteers; len(joins) != 3 || !slices.IsSorted(joins) || script.Start() != joins[0] || joins[2] >= script.Actors[0].Join {
			t.Errorf("%s starts at %v, with volunteers at %v and a player at %v", name, script.Start(), joins, script.Actors[0].Join)
		}
	}
}

func TestACrashComesTwentySecondsAfterTheLastArrivalOrWhereChurnHasIt(t *testing.T) {
	for name, at := range map[string]time.Duration{"crowd": 80 * time.Second, "churn": 90 * time.Second} {
		crashes := slices.DeleteFunc(build(t, name, Options{Peers: 10, Crash: 0.1}).Faults, func(f Fault) bool { return f.Kind != Crash })
		if !slices.Equal(crashes, []Fault{{At: at, Kind: Crash, Share: 0.1}}) {
			t.Errorf("%s has %v", name, crashes)
		}
	}
}
