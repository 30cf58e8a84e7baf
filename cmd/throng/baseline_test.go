package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/throng/throng/internal/baseline"
)

func TestCommandsAndFlagsKeepToTheirBaseline(t *testing.T) {
	var offered []string
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		offered = append(offered, command.CommandPath())
		list := func(flag *pflag.Flag) {
			offered = append(offered, strings.TrimSpace(fmt.Sprintf("%s --%s %s %s", command.CommandPath(), flag.Name, flag.Value.Type(), flag.Shorthand)))
		}
		command.LocalFlags().VisitAll(list)
		command.InheritedFlags().VisitAll(list)
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand())
	baseline.Check(t, "testdata/flags.txt", offered)
}
