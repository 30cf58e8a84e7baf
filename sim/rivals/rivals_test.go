package rivals

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

func run(t *testing.T, config sim.RunConfig) sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func scenarioOf(t *testing.T, peers int, interest, speed float64, more string) string {
	path := filepath.Join(t.TempDir(), "scenario.toml")
	text := fmt.Sprintf("duration = \"15s\"\n[world]\nside = 200\n[players]\ncount = %d\n[entity]\ninterest = %g\n[movement]\nkind = \"wander\"\nspeed = %g\n%s", peers, interest, speed, more)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// settled returns the seed's peer and the players' after they have stood still for a while.
func settled[P sim.Peer](t *testing.T, method sim.Method, seed uint64, peers int, interest float64) (first sim.Peer, players []P) {
	start := method.Start
	method.Start = func(m *sim.Machine) sim.Peer {
		peer := start(m)
		if m.Addr() == sim.SeedAddr {
			first = peer
		} else {
			players = append(players, peer.(P))
		}
		return peer
	}
	run(t, sim.RunConfig{Scenario: scenarioOf(t, peers, interest, 1e-9, ""), Method: method, Seed: seed})
	return first, players
}

// shareAnEdge cuts the line halfway between two sites by every other site, and reports whether any of it is left.
func shareAnEdge(a, b facade.Vec, sites []facade.Vec) bool {
	middle, along := a.Add(b).Scale(0.5), facade.Vec{X: a.Y - b.Y, Y: b.X - a.X}
	low, high := math.Inf(-1), math.Inf(1)
	for _, other := range sites {
		towards := other.Sub(a)
		limit := towards.Dot(other.Add(a).Scale(0.5).Sub(middle)) / towards.Dot(along)
		switch {
		case other == a || other == b:
		case towards.Dot(along) > 0:
			high = min(high, limit)
		default:
			low = max(low, limit)
		}
	}
	return low < high
}

func TestVONsEnclosingNeighboursAreThoseOfTheTrueVoronoiDiagram(t *testing.T) {
	for seed := range uint64(3) {
		_, peers := settled[*von](t, VON(), seed, 80, 10)
		var sites []facade.Vec
		for _, v := range peers {
			sites = append(sites, v.own.position)
		}
		for _, v := range peers {
			var want []sim.Addr
			for _, other := range peers {
				if other != v && shareAnEdge(v.own.position, other.own.position, sites) {
					want = append(want, other.Addr())
				}
			}
			if got := slices.Sorted(slices.Values(v.enclosing[v.Addr()])); !slices.Equal(got, want) || v.known.Len() > len(want)+8 {
				t.Errorf("seed %d: peer %d knows %d, and is enclosed by %v; want %v", seed, v.Addr(), v.known.Len(), got, want)
			}
		}
	}
}

func TestKawaharasActiveEntitiesAreTheNearest(t *testing.T) {
	for _, count := range []int{10, 20} {
		_, peers := settled[*kawahara](t, Kawahara(count), 1, 80, 10)
		for _, k := range peers {
			nearest := slices.SortedFunc(slices.Values(peers), func(a, b *kawahara) int {
				return cmp.Compare(a.own.position.Distance(k.own.position), b.own.position.Distance(k.own.position))
			})[1 : 1+count]
			if !slices.EqualFunc(k.active, nearest, func(addr sim.Addr, want *kawahara) bool { return addr == want.Addr() }) {
				t.Errorf("peer %d does not have its %d nearest", k.Addr(), count)
			}
		}
	}
}

func TestCOVERsSupernodesHearOnlyTheUncoveredInRegionsOfFew(t *testing.T) {
	const interest = 10
	seed, peers := settled[*cover](t, COVER(), 1, 200, interest)
	reporting, covered := map[sim.Addr]bool{}, 0
	for _, c := range peers {
		for addr := range c.supernode.reporters.known.All() {
			reporting[addr] = true
		}
	}
	for _, c := range peers {
		const reach, points = soughtWithin * interest, 3600
		want := true
		for i := range points {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / points)
			rim := c.own.position.Add(facade.Vec{X: reach * cos, Y: reach * sin})
			want = want && slices.ContainsFunc(peers, func(other *cover) bool {
				return other != c && within(other.own.position, c.own.position, reach) && within(other.own.position, rim, reach)
			})
		}
		if want {
			covered++
		}
		if c.covered != want || reporting[c.Addr()] == want {
			t.Errorf("peer %d is covered: %v, takes itself to be: %v, and reports: %v", c.Addr(), want, c.covered, reporting[c.Addr()])
		}
	}
	leaves := seed.(*quadTree).leaves
	if covered == 0 || covered == len(peers) || len(leaves) < 4 || slices.ContainsFunc(leaves, func(l *leaf) bool { return l.count > mostUncovered }) {
		t.Errorf("%d are covered, and the tree has %d leaves, or one with too many", covered, len(leaves))
	}
}

func TestCOVERsTreeDoesNotUndoItsOwnSplits(t *testing.T) {
	var tree *quadTree
	method := COVER()
	start := method.Start
	method.Start = func(m *sim.Machine) sim.Peer {
		peer := start(m)
		if m.Addr() == sim.SeedAddr {
			tree = peer.(*quadTree)
		}
		return peer
	}
	run(t, sim.RunConfig{Scenario: "rueda", Start: "skewed", Move: "ccp", Method: method, Duration: 40 * time.Second})
	for _, l := range tree.leaves {
		if age := tree.Now() - l.madeAt; age < 2*settlingTime {
			t.Errorf("region %b is only %v old", l.path, age)
		}
	}
}

func TestOneServerTellsEachClientOfAllAndTheOtherOfThoseNear(t *testing.T) {
	for reach, method := range map[float64]sim.Method{math.Inf(1): Server(true), soughtWithin * 30: InterestServer()} {
		_, clients := settled[*client](t, method, 1, 40, 30)
		for _, c := range clients {
			for _, other := range clients {
				if want := other != c && within(c.own.position, other.own.position, reach); c.known.Has(other.Addr()) != want {
					t.Errorf("%s: client %d knows of %d: %v", method.Name, c.Addr(), other.Addr(), !want)
				}
			}
		}
	}
}

func TestTheHybridsSeedCarriesNoMovesAndReckoningSparesMost(t *testing.T) {
	path := scenarioOf(t, 12, 300, 5, "")
	with, without := run(t, sim.RunConfig{Scenario: path, Method: Hybrid(true)}), run(t, sim.RunConfig{Scenario: path, Method: Hybrid(false)})
	if without.Value("seed_up_mean") > 0 || without.Value("awareness") < 1 || with.Value("player_up_mean") > without.Value("player_up_mean")/5 {
		t.Errorf("with reckoning %+v\nwithout %+v", with.Measures, without.Measures)
	}
}

func TestEveryRivalPlaysThroughFaultsAndRepeatsExactly(t *testing.T) {
	path := scenarioOf(t, 30, 30, 2, "[events]\nrate = 1\n[values]\nrate = 1\n[[fault]]\nat = \"2s\"\nkind = \"crash\"\nshare = 0.1\n[[fault]]\nat = \"4s\"\nkind = \"leave\"\nshare = 0.1\n")
	for _, method := range All()[1:] {
		config := sim.RunConfig{Scenario: path, Method: method, Seed: 3}
		first, again := run(t, config), run(t, config)
		if first.Value("awareness") < 0.99 || !(first.Value("event_age_p99_s") < 1) || !(first.Value("value_age_p99_s") < 1) {
			t.Errorf("%s: %+v", method.Name, first.Measures)
		}
		if fmt.Sprint(first) != fmt.Sprint(again) {
			t.Errorf("%s gives two results for one seed", method.Name)
		}
	}
}

func TestEveryRivalMendsAPartition(t *testing.T) {
	path := scenarioOf(t, 10, 300, 2, "[[fault]]\nat = \"2s\"\nkind = \"partition\"\nshare = 0.5\nfor = \"10s\"\n")
	for _, method := range All()[1:] {
		result := run(t, sim.RunConfig{Scenario: path, Method: method, Duration: 45 * time.Second, MeasureFrom: 35 * time.Second})
		if !(result.Value("awareness") >= 0.99) {
			t.Errorf("%s has an awareness of %v", method.Name, result.Value("awareness"))
		}
	}
}

func TestALostGoodbyeIsRepeated(t *testing.T) {
	path := scenarioOf(t, 20, 300, 2, "[[fault]]\nat = \"2s\"\nkind = \"leave\"\nshare = 0.5\n")
	result := run(t, sim.RunConfig{Scenario: path, Method: Server(true), Loss: new(0.2), MeasureFrom: 10 * time.Second})
	if result.Value("surplus") != 0 {
		t.Errorf("the surplus is %v", result.Value("surplus"))
	}
}
