package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/sim"
	"github.com/throng/throng/sim/rivals"
)

// runFlags are the flags of the commands that play a scenario.
type runFlags struct {
	config              sim.RunConfig
	network             string
	delay, jitter       time.Duration
	loss                float64
	seeds               int
	sizes               []int
	tiers, methods      []string
	json                bool
	csvFile, reportFile string
}

func (f *runFlags) addCommon(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.tiers, "im", []string{"auto"}, "for Throng alone, its interest management: auto, or one `tier` for all (cell, bounded or gossip); a list is swept")
	flags.IntVar(&f.config.Neighbours, "neighbours", 0, "for Throng alone, forward an entity that has more than so `many` neighbours (default: what the upstream allows, 104 at 1 Mbit/s)")
	flags.Uint64Var(&f.config.Seed, "seed", 1, "`number` that decides all that is random")
	flags.DurationVar(&f.config.Duration, "duration", 0, "length of the run, such as 120s (default: the scenario's own)")
	flags.DurationVar(&f.config.MeasureFrom, "measure-from", 0, "measure only what comes after this time (default: the scenario's own)")
	flags.DurationVar(&f.delay, "delay", 0, "one-way delay (default: the scenario's, or 50ms; none on real sockets)")
	flags.DurationVar(&f.jitter, "jitter", 0, "how far a packet's delay varies either way (default: the scenario's, or 10ms; none on real sockets)")
	flags.Float64Var(&f.loss, "loss", 0, "`share` of packets lost, 0 to 1 (default: the scenario's, or 0.01; none on real sockets)")
	flags.IntVar(&f.config.Upstream, "upstream", 0, "`bytes` a second that each player may send (default 125000, which is 1 Mbit/s)")
	flags.IntVar(&f.config.SeedUpstream, "seed-upstream", 0, "`bytes` a second that the world's seed may send; 12500000 is 100 Mbit/s (default: the scenario's, or 125000)")
	flags.Float64Var(&f.config.Slow, "slow", 0, "`share` of the players that have only 128 kbit/s up, 0 to 1")
	flags.IntVar(&f.config.Volunteers, "volunteers", 0, "for Throng alone, how `many` public peers with no entity and 100 Mbit/s join first")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a line for each run, not a table")
}

func (f *runFlags) addMethods(command *cobra.Command, usual ...string) {
	command.Flags().StringSliceVar(&f.methods, "method", usual, "what keeps the players in step; a `list` is played side by side: "+rivals.Names())
}

// chosenMethods is Throng alone for a command that has no such flag.
func (f *runFlags) chosenMethods() (methods []sim.Method, err error) {
	for i, name := range f.methods {
		method, err := rivals.Named(name)
		if err != nil {
			return nil, err
		} else if slices.Index(f.methods, name) < i {
			return nil, invalid("--method: give each once")
		}
		methods = append(methods, method)
	}
	if methods == nil {
		methods = []sim.Method{sim.Throng}
	}
	return methods, nil
}

func (f *runFlags) addRepeats(command *cobra.Command) {
	f.addMethods(command, sim.Throng.Name)
	command.Flags().StringVar(&f.network, "net", "virtual", "the `network`: virtual, or real for sockets on loopback")
	command.Flags().StringVar(&f.config.NAT, "nat", "",
		"the players' routers: public, home for a mix, or one `kind` for all (fullcone, portrestricted, symmetric, noudp or proxy)")
	command.Flags().IntVar(&f.seeds, "seeds", 1, "run this `many` seeds, counting up from --seed")
}

func (f *runFlags) addVariations(command *cobra.Command) {
	flags := command.Flags()
	flags.IntSliceVar(&f.sizes, "peers", nil, "how `many` peers; a list such as 100,200,400 is swept (default: the scenario's own)")
	flags.Float64Var(&f.config.Interest, "interest", 0, "the `distance` that each entity sees (default: the scenario's own)")
	flags.DurationVar(&f.config.JoinEvery, "join-every", 0, "time between arrivals, unless the players join beforehand")
	flags.Float64Var(&f.config.Crash, "crash", 0, "`share` of the players that crash at once: in the scenario's first crash, or else 20s after the last arrival")
	flags.StringVar(&f.config.Start, "start", "", "the first `places`: uniform, skewed or clustered")
	flags.StringVar(&f.config.Move, "move", "", "rueda's `movement`: ccp, hpa or hpn")
}

func (f *runFlags) addOutputs(command *cobra.Command) {
	command.Flags().StringVar(&f.csvFile, "csv", "", "`file` for the measures of each second")
	command.Flags().StringVar(&f.reportFile, "report", "", "HTML `file` for a report with charts and a replay")
}

func (f *runFlags) addTrace(command *cobra.Command) {
	flags, format := command.Flags(), &f.config.Trace
	flags.Float64Var(&f.config.Interest, "interest", 0, "how far each entity sees, in `metres` (required)")
	flags.StringVar(&format.Columns, "columns", "", "other `names` for columns, as in t=frame,x=east; for a file with no header, numbers from 1; z= plays the trace flat")
	flags.Var((*scale)(&format.TimeScale), "time-scale", "the `seconds` in one unit of t, such as 0.001 or 1/25")
	flags.Var((*scale)(&format.SpaceScale), "space-scale", "the `metres` in one unit of x, y and z, such as 0.01")
	flags.DurationVar(&format.MaxGap, "max-gap", 0, "an id with no sample for longer has left, and comes back as another peer (default: it glides on)")
}

// A scale is a flag for a positive number, which may be a fraction.
type scale float64

func (s *scale) Type() string   { return "scale" }
func (s *scale) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }

func (s *scale) Set(text string) error {
	above, below, divides := strings.Cut(text, "/")
	if !divides {
		below = "1"
	}
	numerator, _ := strconv.ParseFloat(above, 64)
	denominator, _ := strconv.ParseFloat(below, 64)
	if !(numerator > 0 && denominator > 0 && numerator/denominator > 0) {
		return errors.New("give a positive number, such as 0.01 or 1/25")
	}
	*s = scale(numerator / denominator)
	return nil
}

// resolve tells a flag that was left out from one that was given as zero.
func (f *runFlags) resolve(command *cobra.Command) (sim.RunConfig, error) {
	config, given := f.config, command.Flags().Changed
	for _, name := range []string{"duration", "join-every", "upstream", "seed-upstream", "neighbours", "crash", "interest"} {
		if value := command.Flags().Lookup(name); given(name) && value.Value.String() == value.DefValue {
			return config, invalid("--%s 0: give more, or leave it out for the scenario's own", name)
		}
	}
	if given("net") && f.network != "virtual" && f.network != "real" {
		return config, invalid("--net %.40q: choose virtual or real", f.network)
	}
	// Zero stands for the scenario's own, which only in a file can be something else.
	if inFile := config.Scenario != "trace" && !slices.Contains(sim.Scenarios(), config.Scenario); inFile &&
		(given("slow") && config.Slow == 0 || given("volunteers") && config.Volunteers == 0) {
		return config, invalid("--slow 0 or --volunteers 0: to do without, take them out of the scenario's file")
	}
	if len(f.sizes) == 2 && f.sizes[0] < 10 && f.sizes[1] >= 100 && f.sizes[1] < 1000 {
		return config, invalid("--peers %d,%d: write one size with no comma, or two with the larger first", f.sizes[0], f.sizes[1])
	}
	if slices.Contains(f.sizes, 0) {
		return config, invalid("--peers 0: give more, or leave it out for the scenario's own")
	}
	if len(f.tiers) == 0 || len(slices.Compact(slices.Sorted(slices.Values(f.tiers)))) < len(f.tiers) ||
		len(slices.Compact(slices.Sorted(slices.Values(f.sizes)))) < len(f.sizes) {
		return config, invalid("--peers or --im: give each value once")
	}
	config.Real, config.IM, config.MeasureAll = f.network == "real", f.tiers[0], given("measure-from") && config.MeasureFrom == 0
	if collectSeldom(); f.network == "virtual" { // A comparison has no such flag, and runs on both.
		prepareVirtualHeap()
	}
	if given("delay") {
		config.Delay = &f.delay
	}
	if given("jitter") {
		config.Jitter = &f.jitter
	}
	if given("loss") {
		config.Loss = &f.loss
	}
	return config, nil
}
