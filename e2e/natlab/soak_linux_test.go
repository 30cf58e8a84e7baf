package natlab

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 20*time.Second, "how long TestSoak lasts; give a long one, such as 1h, with -timeout 0")

// The routers of the players who stay throughout, and of those who are replaced in turn.
var (
	stayersBehind  = []string{"public", "portrestricted", "noudp"}
	visitorsBehind = []string{"fullcone", "portrestricted", "symmetric", "noudp", "proxy"}
)

const (
	// Each player moves, sets and emits once in a round.
	round = time.Second
	// The times of the soak, in rounds. A player has settleIn to find the others, and what it says has as long to arrive.
	replaceEvery, settleIn = 4, 10
	// In a shorter soak, caches are still filling when the first reading is taken.
	leastToJudgeGrowth = 10 * time.Minute
	adminAddr          = "127.0.0.1:4701"
)

type soaker struct {
	*player
	host    string
	settled int // The round from which it must see, and be seen.
}

type soak struct {
	*lab
	seed     seed
	players  []soaker // The stayers come first.
	replaced int
	lapsed   map[[2]string]bool    // By watcher and watched.
	held     map[string][]Holdings // By name.
}

// TestSoak has players come, go and crash behind a mix of routers. Those who have settled must all follow each other in every
// round, and neither the seed nor a player who stays may hold ever more.
func TestSoak(t *testing.T) {
	hosts := []string{"seed=public"}
	for i, router := range slices.Concat(stayersBehind, visitorsBehind) {
		hosts = append(hosts, fmt.Sprintf("p%d=%s", i, router))
	}
	s := &soak{lab: newLab(t, hosts...), lapsed: map[[2]string]bool{}, held: map[string][]Holdings{}}
	s.seed = s.lab.seed("seed", webPort, "--admin", adminAddr)
	var first []*player
	for i, router := range slices.Concat(stayersBehind, visitorsBehind) {
		s.players = append(s.players, s.join(fmt.Sprint("p", i), fmt.Sprint("p", i, "-", router), 0))
		first = append(first, s.players[i].player)
	}
	s.awaitSight(first...)

	rounds := time.NewTicker(round)
	defer rounds.Stop()
	for number, end := 1, time.Now().Add(*soakFor); time.Now().Before(end); number++ {
		s.checkAlive()
		s.checkViews(number)
		for _, p := range s.players {
			p.order(Order{MoveTo: new(float64(number % 20)), Property: strconv.Itoa(number), Event: strconv.Itoa(number)})
		}
		if number%replaceEvery == 0 {
			s.weigh()
			s.replace(number)
		}
		<-rounds.C
	}
	s.checkAlive()
	t.Logf("%d players were replaced, and %d pairs lost touch", s.replaced, len(s.lapsed))
	for name, samples := range s.held {
		early, late := leastInTenth(samples, 3), leastInTenth(samples, 9)
		if t.Logf("%s held %+v, and in the end %+v", name, early, late); *soakFor >= leastToJudgeGrowth && hasGrown(early, late) {
			t.Errorf("%s holds over a quarter more of something", name)
		}
	}
}

func (s *soak) join(host, name string, settled int) soaker {
	setup := Setup{Name: name, Seeds: []string{s.seed.addr}, Circles: true, Forgets: true, Frame: time.Second / 10}
	return soaker{s.play(host, setup, "GOMAXPROCS=1"), host, settled}
}

// replace has every third visitor crash.
func (s *soak) replace(number int) {
	turn := s.replaced % len(visitorsBehind)
	old := &s.players[len(stayersBehind)+turn]
	if s.replaced++; s.replaced%3 == 0 {
		old.kill()
	} else {
		old.leave()
	}
	s.processes = slices.DeleteFunc(s.processes, func(p *process) bool { return p == old.process })
	*old = s.join(old.host, fmt.Sprint("visitor", s.replaced, "-", visitorsBehind[turn]), number+settleIn)
}

func (s *soak) checkAlive() {
	for _, p := range s.processes {
		if p.crashed() {
			s.t.Fatalf("%s has ended with %v", p.name, p.command.ProcessState)
		}
	}
}

// checkViews names each pair once, and lets the soak go on.
func (s *soak) checkViews(number int) {
	isRecent := func(note string) bool {
		said, _ := strconv.Atoi(note) // None is as old as the soak.
		return said >= number-settleIn
	}
	for _, p := range s.players {
		for _, other := range s.players {
			pair, view := [2]string{p.name, other.name}, p.viewOf(other.player)
			if p == other || number < max(p.settled, other.settled) || s.lapsed[pair] || view.Visible && isRecent(view.Property) && isRecent(view.Event) {
				continue
			}
			s.t.Errorf("in round %d, %s has the link %+v and the view %+v of %s", number, p.name, p.linkTo(other.player), view, other.name)
			if s.lapsed[pair] = true; len(s.lapsed) <= len(s.players) {
				s.t.Log(p.postMortem())
			}
		}
	}
}

// weigh takes the players' answers to its last call.
func (s *soak) weigh() {
	s.held[s.seed.name] = append(s.held[s.seed.name], s.weighSeed())
	for _, p := range s.players[:len(stayersBehind)] {
		if held := p.state().Holdings; held != (Holdings{}) {
			s.held[p.name] = append(s.held[p.name], held)
		}
		p.order(Order{Weigh: true})
	}
}

func (s *soak) weighSeed() Holdings {
	metrics := s.get("seed", adminAddr, "/metrics")
	metric := func(name string) int {
		_, text, _ := strings.Cut(metrics, "\n"+name+" ")
		var value float64
		if _, err := fmt.Sscan(text, &value); err != nil {
			s.t.Fatalf("the seed's metrics lack %s: %v", name, err)
		}
		return int(value)
	}
	// The collector's goal is twice what it last found alive, and so leaves out the garbage since.
	return Holdings{Heap: metric("go_memstats_next_gc_bytes") / 2, Goroutines: metric("go_goroutines"), Descriptors: metric("process_open_fds")}
}

// leastInTenth counts the tenths from 0. The least stands for its samples, since links come and go.
func leastInTenth(samples []Holdings, tenth int) Holdings {
	from, until := len(samples)*tenth/10, len(samples)*(tenth+1)/10
	least := samples[from]
	for _, h := range samples[from:until] {
		least = Holdings{min(least.Heap, h.Heap), min(least.Goroutines, h.Goroutines), min(least.Descriptors, h.Descriptors)}
	}
	return least
}

func hasGrown(early, late Holdings) bool {
	return late.Heap > early.Heap*5/4 || late.Goroutines > early.Goroutines*5/4 || late.Descriptors > early.Descriptors*5/4
}

func TestSteadyGrowthIsToldFromWarmingUpAndFromBursts(t *testing.T) {
	for name, c := range map[string]struct {
		at    func(i int) Holdings
		grows bool
	}{
		"heap":        {func(i int) Holdings { return Holdings{1000 + 10*i, 40, 8} }, true},
		"goroutines":  {func(i int) Holdings { return Holdings{1000, 40 + i/2, 8} }, true},
		"descriptors": {func(i int) Holdings { return Holdings{1000, 40, 8 + i/10} }, true},
		"warming up":  {func(i int) Holdings { return Holdings{100 * min(i, 30), 40, 8} }, false},
		"bursts":      {func(i int) Holdings { return Holdings{1000 + i%5*i*100, 40, 8} }, false},
	} {
		var samples []Holdings
		for i := range 100 {
			samples = append(samples, c.at(i))
		}
		if hasGrown(leastInTenth(samples, 3), leastInTenth(samples, 9)) != c.grows {
			t.Errorf("%s: growth should be %v", name, c.grows)
		}
	}
}
