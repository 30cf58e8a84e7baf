package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"runtime"
	"sync"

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

The seed decides the world and its faults. For each seed that fails, the command prints
the first broken promise, the count of each kind, and how to replay it. Many seeds
are played side by side, on all cores.`,
		Example: "  throng sim faults --seeds 200",
		Args:    cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			if err := checkSeeds(seeds); err != nil {
				return err
			}
			collectSeldom()
			logOf := func(o *faultOutcome) io.Writer {
				switch {
				case !verbose:
					return io.Discard
				case seeds == 1:
					return command.ErrOrStderr() // It is then of use even if the play never ends.
				}
				return &o.log
			}
			ctx, failed := command.Context(), 0
			for outcome := range playFaults(ctx, first, seeds, logOf) {
				_, _ = outcome.log.WriteTo(command.ErrOrStderr()) // A log that cannot be written does not change the verdict.
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				verdict := "passed"
				if outcome.err != nil {
					failed, verdict = failed+1, fmt.Sprint("failed ", outcome.err)
				}
				if _, err := fmt.Fprintf(command.OutOrStdout(), "seed %d %s\n", outcome.seed, verdict); err != nil {
					return err
				}
			}
			if failed > 0 {
				return failure{fmt.Errorf("%d of %d seeds broke a promise", failed, seeds)}
			}
			return nil
		}),
	}
	command.Flags().Uint64Var(&first, "seed", 1, "`number` that decides the world and its faults")
	command.Flags().IntVar(&seeds, "seeds", 1, "run this `many` seeds, counting up from --seed")
	command.Flags().BoolVar(&verbose, "verbose", false, "log each fault and broken promise, and how much was checked")
	return command
}

type faultOutcome struct {
	seed uint64
	log  bytes.Buffer
	err  error
}

// playFaults plays seeds side by side, and yields their outcomes in order.
func playFaults(ctx context.Context, first uint64, count int, logOf func(*faultOutcome) io.Writer) iter.Seq[*faultOutcome] {
	return func(yield func(*faultOutcome) bool) {
		var plays sync.WaitGroup
		defer plays.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		// More are begun than can run, so that one long world leaves no core idle.
		ahead := 2 * runtime.GOMAXPROCS(0)
		var begun []chan *faultOutcome
		for next := 0; next < count || len(begun) > 0; begun = begun[1:] {
			for ; next < count && len(begun) < ahead; next++ {
				outcome, done := &faultOutcome{seed: first + uint64(next)}, make(chan *faultOutcome, 1)
				begun = append(begun, done)
				plays.Go(func() {
					outcome.err = sim.RunFaults(ctx, outcome.seed, logOf(outcome))
					done <- outcome
				})
			}
			if !yield(<-begun[0]) {
				return
			}
		}
	}
}
