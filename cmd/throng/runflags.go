package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/sim"
)

// runFlags are the flags of the commands that play a scenario.
type runFlags struct {
	config        sim.RunConfig
	network       string
	delay, jitter time.Duration
	loss          float64
	seeds         int
	json          bool
}

func (f *runFlags) addCommon(command *cobra.Command) {
	flags := command.Flags()
	command.Flags().StringVar(&f.config.IM, "im", "auto", "interest management: auto, or one `tier` for all (cell, bounded or gossip)")
	flags.Uint64Var(&f.config.Seed, "seed", 1, "`number` that decides all that is random")
	flags.DurationVar(&f.config.Duration, "duration", 0, "length of the run, such as 120s (default: the scenario's own)")
	flags.DurationVar(&f.config.MeasureFrom, "measure-from", 0, "measure only what comes after this time")
	flags.DurationVar(&f.delay, "delay", 0, "one-way delay (default 50ms; none with --net real)")
	flags.DurationVar(&f.jitter, "jitter", 0, "how far a packet's delay varies either way (default 10ms; none with --net real)")
	flags.Float64Var(&f.loss, "loss", 0, "`share` of packets lost, 0 to 1 (default 0.01; none with --net real; 0.05 in churn)")
	flags.IntVar(&f.config.Upstream, "upstream", 0, "`bytes` a second that each player may send (default 125000, which is 1 Mbit/s)")
	flags.Float64Var(&f.config.Slow, "slow", 0, "`share` of the players that have only 128 kbit/s up, 0 to 1")
	flags.IntVar(&f.config.Volunteers, "volunteers", 0, "how `many` public peers with no entity and 100 Mbit/s join first")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a line for each run, not a table")
}

func (f *runFlags) addRepeats(command *cobra.Command) {
	command.Flags().StringVar(&f.network, "net", "virtual", "the `network`: virtual, or real for sockets on loopback")
	command.Flags().StringVar(&f.config.NAT, "nat", "public",
		"the players' routers: public, home for a mix, or one `kind` for all (fullcone, portrestricted, symmetric, noudp or proxy)")
	command.Flags().IntVar(&f.seeds, "seeds", 1, "run this `many` seeds, counting up from --seed")
}

func (f *runFlags) addVariations(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.config.Peers, "peers", 0, "how `many` peers (default: the scenario's own)")
	flags.DurationVar(&f.config.JoinEvery, "join-every", 0, "time between arrivals in walk, badumna, badumna-dense and crowd")
	flags.Float64Var(&f.config.Crash, "crash", 0, "`share` of the players that crash at once, 20s after the last arrival (0.3 at 90s in churn)")
	flags.StringVar(&f.config.Start, "start", "", "rueda's first `places`: uniform (default), skewed or clustered")
	flags.StringVar(&f.config.Move, "move", "", "rueda's `movement`: ccp (default), hpa or hpn")
}

func (f *runFlags) addInterest(command *cobra.Command) {
	command.Flags().Float64Var(&f.config.Interest, "interest", 0, "how far each entity sees, in `metres` (required)")
}

// resolve tells a flag that was left out from one that was given as zero.
func (f *runFlags) resolve(command *cobra.Command) (sim.RunConfig, error) {
	config, given := f.config, command.Flags().Changed
	for _, name := range []string{"peers", "duration", "join-every", "upstream", "crash"} {
		if value := command.Flags().Lookup(name); given(name) && value.Value.String() == value.DefValue {
			return config, invalid("--%s 0: give more, or leave it out for the scenario's own", name)
		}
	}
	if given("net") && f.network != "virtual" && f.network != "real" {
		return config, invalid("--net %.40q: choose virtual or real", f.network)
	}
	config.Real, config.Progress = f.network == "real", command.ErrOrStderr()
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
