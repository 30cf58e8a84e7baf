// Command bench runs Throng, gossipsub and bare QUIC datagrams side by side on loopback sockets, and prints the ratios.
//
//	go run -C bench . -trace /path/to/fortnite-100.csv
//
// It takes about fifteen minutes, and needs the machine to itself. docs/figures.md says how the rivals are set up.
//
// It is a module of its own, so that Throng does not depend on the rivals. It plays and judges by sim's internal packages.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/throng/throng/sim/internal/scenario"
)

const (
	// gcPercent is that of throng sim. The peers share one heap, and each collection stalls them all.
	gcPercent = 400

	readyPeers    = 16
	readyDuration = 20 * time.Second
)

// The heats, in the order in which they run.
const (
	throngHeat      = "throng"
	tunedHeat       = "gossipsub-tuned"
	defaultsHeat    = "gossipsub"
	floorHeat       = "floor"
	readyThrongHeat = "ready-throng"
	readyFloorHeat  = "ready-floor"
)

var heats = []string{throngHeat, tunedHeat, defaultsHeat, floorHeat, readyThrongHeat, readyFloorHeat}

type settings struct {
	trace, only, profile string
	interest, cell       float64
	duration             time.Duration
	links                int
}

func main() {
	var s settings
	flag.StringVar(&s.trace, "trace", "", "recorded movement, as for throng sim trace")
	flag.Float64Var(&s.interest, "interest", 250, "how far each player sees")
	flag.DurationVar(&s.duration, "duration", 120*time.Second, "how much of the trace to play")
	flag.Float64Var(&s.cell, "cell", 1.5, "the side of gossipsub's cells, in interests")
	flag.IntVar(&s.links, "links", 2, "how many earlier members of a topic a gossipsub peer links to")
	flag.StringVar(&s.only, "only", "", "run one heat and print JSON: "+strings.Join(heats, ", "))
	flag.StringVar(&s.profile, "profile", "", "with -only, write a CPU profile to this file")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s settings) run(ctx context.Context) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: give the trace with -trace", flag.Arg(0))
	case !(s.cell >= 0.25) || s.links < 1:
		return errors.New("give a -cell of at least 0.25, and -links of at least 1")
	case s.only != "":
		return s.runHeat(ctx)
	case s.profile != "":
		return errors.New("-profile needs -only")
	}
	if _, err := s.script(throngHeat); err != nil {
		return err
	}
	results := map[string]figures{}
	for _, heat := range heats {
		fmt.Fprintln(os.Stderr, "running", heat)
		result, err := runApart(ctx, heat)
		if err != nil {
			return fmt.Errorf("%s: %w", heat, err)
		}
		results[heat] = result
	}
	return report(os.Stdout, results)
}

// runApart gives a heat a process of its own, so that it pays for no other's heap.
func runApart(ctx context.Context, heat string) (result figures, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	command := exec.CommandContext(ctx, self, slices.Concat(os.Args[1:], []string{"-only", heat})...)
	command.Stderr, command.Env = os.Stderr, append(os.Environ(), "QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING=true")
	out, err := command.Output()
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(out, &result)
}

func (s settings) runHeat(ctx context.Context) error {
	c := s.contestant(s.only)
	if c == nil {
		return fmt.Errorf("no heat %q: give one of %s", s.only, strings.Join(heats, ", "))
	}
	script, err := s.script(s.only)
	if err != nil {
		return err
	}
	debug.SetGCPercent(gcPercent)
	if s.profile != "" {
		file, err := os.Create(s.profile)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	result, err := c.measure(ctx, script)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

func (s settings) contestant(heat string) contestant {
	switch heat {
	case throngHeat, readyThrongHeat:
		return playThrong
	case tunedHeat, defaultsHeat:
		return starter(gossipsubSetup{tuned: heat == tunedHeat, cell: s.cell, links: s.links}.start).play
	case floorHeat, readyFloorHeat:
		return starter(startFloor).play
	}
	return nil
}

func (s settings) script(heat string) (*scenario.Script, error) {
	if heat == readyThrongHeat || heat == readyFloorHeat {
		return readyLinks(readyPeers, readyDuration), nil
	}
	if s.trace == "" {
		return nil, errors.New("give a trace with -trace: docs/scenarios.md says where to get fortnite-100.csv")
	}
	return scenario.Build("trace", scenario.Options{Seed: seed, TraceFile: s.trace, Interest: s.interest, Duration: s.duration})
}
