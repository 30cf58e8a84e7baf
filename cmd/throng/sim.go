package main

import (
	"github.com/spf13/cobra"

	"github.com/throng/throng/sim"
)

func simCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "sim SCENARIO",
		Short: "Run a scenario on a virtual network or on loopback, and measure it",
		Long: `Run a scenario on a virtual network or on loopback, and measure it.

Scenarios:
  walk           12 peers who all see each other, for 10 s
  badumna        100 peers join a wide world, one every 30 s
  badumna-dense  The same in a small world, where each sees about 25 others
  rueda          100 peers circle, or gather at hot points
  crowd          1,000 peers arrive in one place, where all see all
  churn          300 peers come and go, with loss, a mass crash and a partition

docs/simulator.md defines the scenarios and the measures.`,
		Example: `  throng sim walk --net real
  throng sim badumna-dense --peers 400 --join-every 500ms --measure-from 200s
  throng sim crowd --nat home --volunteers 10
  throng sim rueda --start clustered --move hpa --seeds 10 --json`,
		Args: oneArgument("scenario (walk, badumna, badumna-dense, rueda, crowd or churn)"),
		RunE: work(func(command *cobra.Command, args []string) error {
			flags.config.Scenario = args[0]
			return runSeeds(command, &flags)
		}),
	}
	flags.addCommon(command)
	flags.addRepeats(command)
	flags.addVariations(command)
	command.AddCommand(traceCommand(), compareCommand(), faultsCommand())
	return command
}

func traceCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "trace FILE --interest R",
		Short: "Replay recorded movement, with one peer for each entity",
		Long: `Replay recorded movement, with one peer for each entity.

FILE is a table with the columns t, id, x, y and optionally z, in seconds and metres.`,
		Example: "  throng sim trace match.csv --interest 250 --duration 120s",
		Args:    oneArgument("trace file"),
		RunE: work(func(command *cobra.Command, args []string) error {
			flags.config.Scenario, flags.config.TraceFile = "trace", args[0]
			return runSeeds(command, &flags)
		}),
	}
	flags.addCommon(command)
	flags.addRepeats(command)
	flags.addInterest(command)
	return command
}

// runSeeds prints each result as soon as it is known.
func runSeeds(command *cobra.Command, flags *runFlags) error {
	config, err := flags.resolve(command)
	if err != nil {
		return err
	}
	return forEachSeed(config.Seed, flags.seeds, func(seed uint64) error {
		config.Seed = seed
		result, err := sim.Run(command.Context(), config)
		if err != nil {
			return err
		}
		return printResults(command.OutOrStdout(), flags.json, result)
	})
}

func forEachSeed(first uint64, count int, do func(seed uint64) error) error {
	if count < 1 {
		return invalid("--seeds %d: give 1 or more", count)
	}
	for i := range uint64(count) {
		if err := do(first + i); err != nil {
			return err
		}
	}
	return nil
}
