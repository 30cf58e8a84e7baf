package report

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/sim"
	"github.com/throng/throng/sim/rivals"
)

const hostile = `=1+1;@x</script><img src=x onerror="alert(1)">`

func played(t *testing.T, config sim.RunConfig) sim.Result {
	t.Helper()
	config.Scenario, config.Replay = "walk", true
	r, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestNamesStayText(t *testing.T) {
	r := played(t, sim.RunConfig{Peers: 3})
	r.Title, r.Scenario, r.Replay.Names[0], r.Workers = hostile, "-\x1b[2J", hostile, []sim.WorkerResult{{Name: hostile, Lost: hostile}}
	var page, table strings.Builder
	if err := Page(&page, []sim.Result{r}); err != nil || strings.Contains(page.String(), "<img") || strings.Count(page.String(), "</script>") != 2 {
		t.Error("the page has markup from a name:", err)
	}
	if err := CSV(&table, []sim.Result{r}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(table.String())).ReadAll()
	if err != nil || len(rows) != 1+10 || rows[1][0] != "'- [2J" || !strings.HasPrefix(rows[1][1], "'=1+1;'@x</script>") {
		t.Errorf("%q, %v", rows, err)
	}
}

func TestEveryKindOfResultMakesAPage(t *testing.T) {
	full := played(t, sim.RunConfig{Peers: 4, NAT: "fullcone", Slow: 0.25, Crash: 0.25, Duration: 35 * time.Second})
	for _, m := range full.Measures {
		if meanings[m.Key] == "" {
			t.Errorf("%s has no meaning", m.Key)
		}
	}
	brief := played(t, sim.RunConfig{Duration: 150 * time.Millisecond})
	brief.Partial = true
	alone, deaf := played(t, sim.RunConfig{Peers: 1}), played(t, sim.RunConfig{Peers: 3, Loss: new(1.0), MeasureFrom: 4500 * time.Millisecond})
	for i, results := range [][]sim.Result{{full}, {brief}, {alone}, {deaf}, {full, alone, brief}, {full, full}} {
		var page strings.Builder
		if err := Page(&page, results); err != nil || strings.Contains(page.String(), "NaN") || strings.Contains(page.String(), "Inf\"") || strings.Contains(page.String(), "Zgotmpl") {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestAPageOpensWithAVerdict(t *testing.T) {
	good, lossy := played(t, sim.RunConfig{Peers: 4}), played(t, sim.RunConfig{Peers: 4, Loss: new(0.9)})
	lossy.Network.Seed++
	cutShort, other := good, lossy
	cutShort.Partial, other.Peers = true, 5
	for name, c := range map[string]struct {
		results []sim.Result
		want    []string
	}{
		"good":          {[]sim.Result{good}, []string{"verdict good"}},
		"lossy":         {[]sim.Result{lossy}, []string{"verdict poor", "Players missed"}},
		"one bad seed":  {[]sim.Result{good, lossy}, []string{"verdict poor", fmt.Sprint("with seed ", lossy.Network.Seed)}},
		"two sizes":     {[]sim.Result{good, other}, []string{"4 peers: This run went well", "5 peers: This run went badly"}},
		"cut short":     {[]sim.Result{cutShort}, []string{"verdict unknown"}},
		"nobody to see": {[]sim.Result{played(t, sim.RunConfig{Peers: 1})}, []string{"verdict unknown"}},
	} {
		var page strings.Builder
		err := Page(&page, c.results)
		top, _, _ := strings.Cut(page.String(), `<ul class="cards">`)
		for _, want := range c.want {
			if err != nil || !strings.Contains(top, want) {
				t.Errorf("%s: no %q at the top: %v", name, want, err)
			}
		}
	}
}

func TestOtherMethodsComeWithCaveatsAndWithoutThrongsParts(t *testing.T) {
	method, err := rivals.Named("von")
	if err != nil {
		t.Fatal(err)
	}
	throng, von := played(t, sim.RunConfig{Peers: 3}), played(t, sim.RunConfig{Peers: 3, Method: method})
	caveats := []string{"our own implementations", "partly reconstructed", "Only Throng pays for handshakes and encryption", "NATs", "docs/rivals.md"}
	throngs := []string{"Interest traffic by tier", "<b>Tiers", "with handshakes", "</i>gossip", "borders of cells"}
	for name, c := range map[string]struct {
		results    []sim.Result
		has, lacks []string
	}{
		"throng": {[]sim.Result{throng}, throngs, append(caveats, "Throng alone")},
		"von":    {[]sim.Result{von}, append(caveats, `"cellSize":0`), throngs},
		"both":   {[]sim.Result{throng, von}, slices.Concat(caveats, throngs, []string{"Throng alone. At the IP level, with handshakes"}), nil},
	} {
		var page strings.Builder
		if err := Page(&page, c.results); err != nil {
			t.Fatal(err)
		}
		for _, text := range slices.Concat(c.has, c.lacks) {
			if has := strings.Contains(page.String(), text); has != slices.Contains(c.has, text) {
				t.Errorf("%s: that the page has %q is %v", name, text, has)
			}
		}
	}

	bigger := throng
	bigger.Peers++
	for _, c := range drawFigures(slices.Concat(paperFigures, otherFigures), variantsOf([]sim.Result{von, throng, bigger})) {
		alone := c.Title == "Interest traffic by tier" || c.Title == "Upstream of each peer"
		if last := c.Curves[len(c.Curves)-1]; strings.HasPrefix(c.Curves[0].Label, "von") == alone || last.Colour != 2 {
			t.Errorf("%s goes from %s to %s, in colour %d", c.Title, c.Curves[0].Label, last.Label, last.Colour)
		}
	}

	var table strings.Builder
	if err := CSV(&table, []sim.Result{throng, von}); err != nil {
		t.Fatal(err)
	}
	rows, _ := csv.NewReader(strings.NewReader(table.String())).ReadAll() // TestNamesStayText has that it can be read.
	if column := slices.Index(rows[0], "up_by_class.interest"); rows[2][column] == "" || rows[len(rows)-2][column] != "" {
		t.Errorf("%q", rows)
	}
}

func TestAnyOneMeasureCanSpoilAVerdict(t *testing.T) {
	for key, value := range map[string]float64{
		"awareness": 0.98, "surplus": 0.02, "error_mean": 6, "first_view_p99_s": math.Inf(1),
		"flicker": 1, "events_skipped": 1, "event_age_p99_s": 3, "value_age_p99_s": math.Inf(1), "view_at_ready_p05": 0.5,
	} {
		run := sim.Result{Interest: 100, Measures: []sim.Measure{{Key: key, Value: value}, {Key: "awareness", Value: 1}}}
		if got := (variant{runs: []sim.Result{run}}).verdict(); got.Grade != "poor" || len(got.Faults) != 1 {
			t.Errorf("%s of %g: %+v", key, value, got)
		}
	}
}

func TestASweepGivesTheMeansSideBySideAndThenEachSpread(t *testing.T) {
	var results []sim.Result
	for i, value := range []float64{1, 2, 6, math.NaN(), 10, 10} {
		results = append(results, sim.Result{
			Scenario: "walk", Peers: 10 + 10*(i/4), Network: sim.NetworkConfig{Seed: uint64(i % 4)}, Measures: []sim.Measure{{Key: "error", Value: value, Unit: "units"}},
		})
	}
	got := strings.Join(strings.Fields(Sweep(results)), " ")
	for _, want := range []string{
		"means of seeds 0 to 3", "10 peers 20 peers error 3 10 units",
		"seeds 0 to 3: 10 peers", "error 3 2.646 1 6 3 units", "seeds 0 to 1: 20 peers", "error 10 0 10 10 2 units",
	} {
		_, rest, found := strings.Cut(got, want)
		if !found {
			t.Fatalf("%q lacks %q", got, want)
		}
		got = rest
	}
	if alone := Sweep(results[:4]); strings.Contains(alone, "means of") {
		t.Error("one size has nothing to stand beside:", alone)
	}
}

func TestANearMissIsNotRoundedTo100(t *testing.T) {
	got := strings.Join(strings.Fields(Rueda([]int{500}, []string{"von"}, map[RuedaCell][]float64{{"uniform", "hpa", "von", 500}: {1, 0.99998}})), " ")
	if !strings.Contains(got, "UNF-CCP 500 - | 95.9 94.1 100 UNF-HPA 500 99.99 | 85.9 63.8 100") || strings.Contains(got, "1000") {
		t.Error(got)
	}
}
