// Command throng shows a live world in the browser, runs seeds, operators and gateways, examines a network, and simulates worlds.
//
// Results go to standard output, and progress and logs to standard error. The exit status is 0,
// 1 for a failure, 2 for a wrong call, or 3 if another running peer has the same key.
//
// It may import any package but those of examples and bindings.
package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	os.Exit(execute(interruptContext(), os.Args[1:], os.Stdout, os.Stderr))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "throng",
		Short: "Keep a shared virtual world in step among its players, with no game server",
		Example: `  throng demo
  throng sim walk --net real
  throng seed --world meadow`,
		Version:       version(),
		Args:          cobra.ArbitraryArgs,
		RunE:          needsCommand("demo, seed or sim"),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(demoCommand(), seedCommand(), operatorCommand(), gatewayCommand(), doctorCommand(), simCommand())
	return root
}

// execute runs a command line, and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	return conclude(stderr, command, err)
}
