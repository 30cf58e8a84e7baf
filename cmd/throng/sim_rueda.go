package main

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/throng/throng/cmd/throng/internal/report"
	"github.com/throng/throng/sim"
)

func ruedaTableCommand() *cobra.Command {
	var flags runFlags
	var sizes []int
	var first uint64
	var seeds int
	command := &cobra.Command{
		Use:   "rueda-table",
		Short: "Measure Table 1 of Rueda et al. for each method, with the paper's figures beside",
		Long: `Measure Table 1 of Rueda et al. for each method, with the paper's figures beside.

It plays the scenario rueda with nine starts and movements at each size. Those of 100 peers take a few minutes, and all
three sizes several hours. Ctrl-C prints the figures that there are.`,
		Example: "  throng sim rueda-table --peers 100",
		Args:    cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			if slices.ContainsFunc(sizes, func(size int) bool { return !slices.Contains(report.RuedaSizes, size) }) {
				return invalid("--peers: choose from the paper's 100, 500 and 1000")
			}
			if seeds < 1 || seeds > mostRuns {
				return invalid("--seeds %d: give from 1 to %d", seeds, mostRuns)
			}
			methods, err := flags.chosenMethods()
			if err != nil {
				return err
			}
			collectSeldom()
			prepareVirtualHeap()
			return printRuedaTable(command, methods, slices.Compact(slices.Sorted(slices.Values(sizes))), first, seeds)
		}),
	}
	command.Flags().IntSliceVar(&sizes, "peers", report.RuedaSizes, "the `sizes` to play")
	command.Flags().Uint64Var(&first, "seed", 1, "`number` that decides all that is random")
	command.Flags().IntVar(&seeds, "seeds", 1, "take the mean of this `many` seeds; the paper has 10")
	flags.addMethods(command, "throng", "von", "kw10", "kw20", "cover", "server", "server-im")
	return command
}

func printRuedaTable(command *cobra.Command, methods []sim.Method, sizes []int, first uint64, seeds int) (err error) {
	var configs []sim.RunConfig
	var names []string
	for _, method := range methods {
		names = append(names, method.Name)
	}
	for _, size := range sizes {
		for _, c := range report.RuedaCases {
			for _, method := range methods {
				for i := range uint64(seeds) {
					configs = append(configs, sim.RunConfig{Scenario: "rueda", Method: method, Peers: size, Start: c.Start, Move: c.Move, Seed: first + i})
				}
			}
		}
	}
	rates, bar := map[report.RuedaCell][]float64{}, newProgressBar(command.ErrOrStderr(), len(configs))
	for i, config := range configs {
		var result sim.Result
		config.OnProgress = bar.follow(i)
		if result, err = sim.Run(command.Context(), config); err != nil {
			break
		}
		cell := report.RuedaCell{Start: config.Start, Move: config.Move, Method: result.Method, Size: config.Peers}
		rates[cell] = append(rates[cell], result.Value("full_awareness"))
	}
	bar.clear()
	_, unwritten := io.WriteString(command.OutOrStdout(), report.Rueda(sizes, names, rates))
	return errors.Join(interrupted(err), unwritten)
}
