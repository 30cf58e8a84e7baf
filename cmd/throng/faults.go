package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/throng/throng/sim"
)

func faultsCommand() *cobra.Command {
	var first uint64
	var seeds int
	var verbose bool
	command := &cobra.Command{
		Use:   "faults",
		Short: "Break a random world in random ways, and check the API's promises",
		Long: `Break a random world in random ways, and check the API's promises throughout.

The seed decides the world and its faults. The first seed that fails ends the command, which
prints how to replay it.`,
		Example: "  throng sim faults --seeds 200",
		Args:    cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			log := io.Discard
			if verbose {
				log = command.ErrOrStderr()
			}
			return forEachSeed(first, seeds, func(seed uint64) error {
				ctx := command.Context()
				if err := sim.RunFaults(ctx, seed, log); err != nil {
					if ctx.Err() != nil {
						return context.Cause(ctx)
					}
					return failure{err}
				}
				_, err := fmt.Fprintf(command.OutOrStdout(), "seed %d passed\n", seed)
				return err
			})
		}),
	}
	command.Flags().Uint64Var(&first, "seed", 1, "`number` that decides the world and its faults")
	command.Flags().IntVar(&seeds, "seeds", 1, "run this `many` seeds, counting up from --seed")
	command.Flags().BoolVar(&verbose, "verbose", false, "log each fault as it happens")
	return command
}
