package main

import (
	"encoding/json"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng/throng/cmd/throng/internal/report"
	"github.com/throng/throng/sim"
)

func call(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	status = execute(t.Context(), append([]string{}, args...), &out, &log)
	return status, out.String(), log.String()
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWrongCallsExitWithTwo(t *testing.T) {
	for line, want := range map[string]string{
		"":                                    "name a command",
		"serve":                               `no command "serve"`,
		"demo --listen 4710":                  "write host:port",
		"demo --listen 127.0.0.1:0 --peers 0": "from 1 to",
		"gateway":                             "name a command",
		"gateway web --world w --origin example.org":                                              "a scheme and a host",
		"gateway web --world w --serve /no/such/folder":                                           "--serve",
		"gateway web --world w --authority a":                                                     "login service",
		"gateway dis --world w":                                                                   "--dis-send",
		"gateway dis --world w --dis-send :3000":                                                  "a host and a port",
		"gateway dis --world w --watch -123,36":                                                   "latitude,longitude",
		"gateway dis --world w --up y":                                                            "--origin",
		"gateway dis replay a.log --speed 0":                                                      "--speed",
		"gateway xplane --world w --dis-type 1:2":                                                 "seven numbers",
		"gateway xplane --world w --listen 127.0.0.1:0 --xplane-listen 127.0.0.1:0 --aircraft 20": "0 to 19",
		"operator":                              "name a command",
		"operator init":                         "--world",
		"operator init --world w --admin :4780": "loopback",
		"operator ticket":                       "give one peer id",
		"operator ticket x --for 30":            "such as 90m",
		"operator ban x --for -1d":              "such as 90m",
		"operator status":                       "throng.toml",
		"operator status --admin 4780":          "write host:port",
		"seed --world w --ticket t":             "--authority",
		"seed --world w --log-format xml":       "text or json",
		"sim":                                   "give one scenario",
		"sim stroll":                            "choose from agentne, badumna",
		"sim walk --fast":                       "unknown flag",
		"sim walk --net lan":                    "choose virtual or real",
		"sim walk --duration 10":                "missing unit",
		"sim walk --peers 0":                    "--peers 0",
		"sim walk --seeds 0":                    "--seeds 0",
		"sim walk --loss 5":                     "such as 0.05",
		"sim walk --move hpa":                   "does not apply",
		"sim trace a.csv":                       "how far an entity sees",
		"sim compare --interest 1":              "give one trace file",
		"sim faults --seed -1":                  "--seed",
		"sim faults --seeds 0":                  "1 or more",
		"seed --listen 127.0.0.1:0":             "--world",
		"seed --world w --listen 4700":          "write host:port",
		"seed --world w --listen [::1]:1e6":     "write host:port",
		"seed --world w --listen 127.0.0.1:0 --cell-size -1":                         "--cell-size -1",
		"seed --world w --listen 127.0.0.1:0 --upstream -1":                          "--upstream -1",
		"seed --world w --listen 127.0.0.1:0 --public-range 10.0.0.0":                "prefix length",
		"seed --world w --listen 127.0.0.1:0 --tls-cert c.pem":                       "--tls-key",
		"seed --world w --listen 127.0.0.1:0 --tls-cert none.pem --tls-key none.pem": "none.pem",
		"doctor --world w --listen 127.0.0.1:0":                                      "--join",
		"doctor --world w --listen 127.0.0.1:0 --join 127.0.0.1:1 --stun 3478":       "--stun",
		"doctor --world w --listen 127.0.0.1:0 --join 127.0.0.1:1 --stun 192.0.2.1":  "loopback",
	} {
		status, stdout, stderr := call(t, strings.Fields(line)...)
		if status != exitWrongCall || stdout != "" || !strings.Contains(stderr, want) || !strings.Contains(stderr, "--help") {
			t.Errorf("throng %s: status %d, printed %q and %q; want %q", line, status, stdout, stderr, want)
		}
	}
}

func TestFailuresExitWithOne(t *testing.T) {
	taken, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	key := filepath.Join(t.TempDir(), "key")
	for want, args := range map[string][]string{
		"cannot read the trace": {"sim", "trace", filepath.Join(t.TempDir(), "none.csv"), "--interest", "1"},
		"line 2: x is":          {"sim", "trace", writeFile(t, "t,id,x,y\n0,a,left,0\n"), "--interest", "1"},
		"in use":                {"seed", "--world", "w", "--listen", taken.LocalAddr().String(), "--key", key},
	} {
		if status, stdout, stderr := call(t, args...); status != exitFailure || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("throng %v: status %d, printed %q and %q; want %q", args, status, stdout, stderr, want)
		}
	}
}

func TestErrorsCannotSteerTheTerminal(t *testing.T) {
	_, _, stderr := call(t, "sim", "trace", filepath.Join(t.TempDir(), "\x1b[2J\u202e\nthrong: fine"), "--interest", "1")
	if !strings.Contains(stderr, `\x1b[2J\u202e`+"\n  throng: fine") {
		t.Errorf("printed %q", stderr)
	}
}

type printed struct {
	Network   string
	Seed      uint64
	Delay     float64 `json:"delay_s"`
	Awareness float64
	UpMean    float64 `json:"up_mean"`
}

func callForJSON(t *testing.T, line string) (results []printed) {
	t.Helper()
	status, stdout, stderr := call(t, strings.Fields(line)...)
	if status != exitOK {
		t.Fatalf("status %d: %s", status, stderr)
	}
	for line := range strings.Lines(stdout) {
		var result printed
		if err := json.Unmarshal([]byte(line), &result); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		results = append(results, result)
	}
	return results
}

func TestEachSeedPrintsOneLineOfJSON(t *testing.T) {
	got := callForJSON(t, "sim walk --peers 3 --seed 7 --seeds 2 --delay 0 --json")
	if len(got) != 2 || got[0].Seed != 7 || got[1].Seed != 8 || got[1].Network != "virtual" || got[1].Delay != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestWalkOnRealSockets(t *testing.T) {
	t.Parallel()
	got := callForJSON(t, "sim walk --net real --peers 3 --duration 6s --json")[0]
	if got.Network != "real" || got.Delay != 0 || got.Awareness < 0.9 || got.UpMean == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAFaultRunGivesItsVerdict(t *testing.T) {
	t.Parallel()
	status, stdout, stderr := call(t, "sim", "faults", "--verbose")
	passed := status == exitOK && stdout == "seed 1 passed\n"
	failed := status != exitOK && strings.HasPrefix(stdout, "seed 1 failed at ") && strings.Contains(stderr, "BROKEN")
	if !passed && !failed || !strings.Contains(stderr, "FAULT") {
		t.Errorf("status %d, printed %q and %q", status, stdout, stderr)
	}
}

func TestFaultSeedsSideBySideGiveWhatEachGivesAlone(t *testing.T) {
	t.Parallel()
	_, verdicts, logs := call(t, "sim", "faults", "--verbose", "--seed", "2", "--seeds", "2")
	_, verdict2, log2 := call(t, "sim", "faults", "--verbose", "--seed", "2")
	_, verdict3, log3 := call(t, "sim", "faults", "--verbose", "--seed", "3")
	if verdicts != verdict2+verdict3 || !strings.HasPrefix(logs, strings.Split(log2, "throng:")[0]+strings.Split(log3, "throng:")[0]) {
		t.Errorf("together they gave %q, and alone %q and %q, or their logs differ", verdicts, verdict2, verdict3)
	}
}

func outcome(onSockets bool, awareness, upMean float64) sim.Result {
	return sim.Result{Scenario: "trace", Real: onSockets, Peers: 2, Measures: []sim.Measure{
		{Key: "awareness", Value: awareness}, {Key: "up_mean", Value: upMean, Unit: "B/s"},
	}}
}

func TestATableHasAColumnForEachNetwork(t *testing.T) {
	const want = `trace, seed 0: 2 peers for 0 s; delay 0s ± 0s, loss 0%
  network       virtual        real
  awareness     0.99950           -
  up_mean          1234       never  B/s
`
	if got := report.Table(outcome(false, 0.9995, 1234.4), outcome(true, math.NaN(), math.Inf(1))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTheNetworksAgreeOnlyWithinBothLimits(t *testing.T) {
	for _, c := range []struct {
		awareness, upMean float64
		agree             bool
	}{
		{0.9975, 1250, true}, {1, 750, true},
		{0.9965, 1000, false}, {1, 1260, false}, {1, 740, false}, {math.NaN(), 1000, false},
	} {
		if _, err := agreement(outcome(false, c.awareness, c.upMean), outcome(true, 1, 1000)); (err == nil) != c.agree {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestABareHostGetsTheDefaultPort(t *testing.T) {
	for addr, want := range map[string]string{
		"localhost": "localhost:4700", "127.0.0.1": "127.0.0.1:4700", "::1": "[::1]:4700", "[::1]": "[::1]:4700",
		"": ":4700", "[::1]:9": "[::1]:9", "http://localhost/peers": "http://localhost/peers",
	} {
		if got := withPort(addr, defaultPort); got != want {
			t.Errorf("%q became %q, want %q", addr, got, want)
		}
	}
}
