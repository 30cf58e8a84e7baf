package main

import "github.com/spf13/cobra"

func gatewayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Bridge a world to browsers",
		Args:  cobra.ArbitraryArgs,
		RunE:  needsCommand("web"),
	}
	command.AddCommand(webCommand())
	return command
}
