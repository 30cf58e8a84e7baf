package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng/throng/sim"
)

func simCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "sim SCENARIO",
		Short: "Run a scenario on a virtual network or on loopback, and measure it",
		Long: `Run a scenario on a virtual network or on loopback, and measure it.

SCENARIO is a TOML file, or one of these, which "throng sim print" gives as files to start from:
  walk           12 peers who all see each other, for 10 s
  badumna        100 peers join a wide world, one every 30 s
  badumna-dense  The same in a small world, where each sees about 25 others
  rueda          100 peers circle, or gather at hot points
  crowd          1,000 peers arrive in one place, where all see all
  churn          300 peers come and go, with loss, a mass crash and a partition
  world          10,000 peers in a world where each sees about 10 others
  cones          100 peers, all behind port-restricted NATs
  no-public      100 peers behind NATs, a quarter of them symmetric
  home           200 peers behind a mix of home routers
  busy           60 peers who all see each other, and each set ten values a second
  narrow         100 peers, of whom 30 have 128 kbit/s up and do not know it
  far-apart      100 peers with 200 ms between them
  darkstar       The clients of the thesis on Darkstar, on a LAN
  agentne        AgentNE's match of 32 players, on a LAN

Ctrl-C gives what has been measured so far. docs/scenarios.md and docs/simulator.md are the reference.`,
		Example: `  throng sim walk --net real
  throng sim churn --report churn.html
  throng sim print crowd > mine.toml && throng sim mine.toml --peers 50,100,200 --seeds 3
  throng sim badumna-dense --im cell,bounded,gossip --csv tiers.csv
  throng sim rueda --method throng,von,kw10,kw20,cover --report rivals.html`,
		Args: oneArgument("scenario (" + strings.Join(sim.Scenarios(), ", ") + ", or a TOML file)"),
		RunE: work(func(command *cobra.Command, args []string) error {
			flags.config.Scenario = args[0]
			return runSweep(command, &flags, sim.Run)
		}),
	}
	flags.addCommon(command)
	flags.addOutputs(command)
	flags.addRepeats(command)
	flags.addVariations(command)
	command.AddCommand(printCommand(), traceCommand(), compareCommand(), ruedaTableCommand(), faultsCommand(), loaderCommand(), workerCommand())
	return command
}

func printCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "print SCENARIO",
		Short:   "Print a built-in scenario as a file to start from",
		Example: "  throng sim print churn > mine.toml",
		Args:    oneArgument("scenario (" + strings.Join(sim.Scenarios(), ", ") + ")"),
		RunE: work(func(command *cobra.Command, args []string) error {
			text, err := sim.ScenarioText(args[0])
			if err == nil {
				_, err = io.WriteString(command.OutOrStdout(), "# Run it with \"throng sim FILE\". docs/scenarios.md has every setting.\n"+text)
			}
			return err
		}),
	}
}

func traceCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "trace FILE --interest R",
		Short: "Replay recorded movement, with one peer for each entity",
		Long: `Replay recorded movement, with one peer for each entity.

FILE is a table with the columns t, id, x, y and optionally z, in seconds and metres. t may be a date, such as
2026-01-02T03:04:05Z. Flags name other columns and units.`,
		Example: `  throng sim trace match.csv --interest 250 --duration 120s
  throng sim trace corridor.txt --interest 2 --columns t=frame --time-scale 1/25 --space-scale 0.01`,
		Args: oneArgument("trace file"),
		RunE: work(func(command *cobra.Command, args []string) error {
			flags.config.Scenario, flags.config.TraceFile = "trace", args[0]
			return runSweep(command, &flags, sim.Run)
		}),
	}
	flags.addCommon(command)
	flags.addOutputs(command)
	flags.addRepeats(command)
	flags.addTrace(command)
	return command
}
