package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func statusCommand() *cobra.Command {
	var admin adminFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Say how a running operator or seed is doing",
		Long:  "Say how a running operator or seed is doing. The exit status is 0 if it is healthy.",
		Args:  cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			status, err := admin.status(command)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(command.OutOrStdout()).Encode(status)
			} else {
				err = printStatus(command.OutOrStdout(), &status)
			}
			if err == nil && status.Trouble != "" {
				return errors.New("not healthy")
			}
			return err
		}),
	}
	admin.add(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func printStatus(to io.Writer, s *operator.Status) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", label, printable(fmt.Sprintf(format, args...))) // Flush reports it.
	}
	row("Health", "%s", cmp.Or(s.Trouble, "ok"))
	row("World", "%s", s.World)
	row("Peer", "%s", s.Peer)
	if s.Standby {
		row("Standby", "for %v", time.Duration(s.UptimeSeconds)*time.Second)
		return table.Flush()
	}
	row("Address", "%s (NAT: %s)", s.Addr, s.NAT)
	row("Up for", "%v", time.Duration(s.UptimeSeconds)*time.Second)
	row("Links", "%d direct, %d relayed, %d tunnelled", s.Links[facade.Direct.String()], s.Links[facade.Relayed.String()], s.Links[facade.Tunnelled.String()])
	if s.Alone {
		row("Alone", "none of the peers that it knew answers")
	}
	row("Cells", "%d, with %d subscriptions", s.Cells, s.Subscriptions)
	row("Traffic", "%d B sent, %d B received", s.BytesSent, s.BytesReceived)
	if !s.TicketExpires.IsZero() {
		access := "open to tickets"
		if s.Shut {
			access = "shut until more operators are up"
		}
		row("Access", "%s; %d banned, %d turned away", access, s.Banned, s.TurnedAway)
		row("Ticket", "until %s", s.TicketExpires.Format(time.RFC3339))
	}
	if o := s.Operator; o != nil {
		row("Store", "%d B, %d saves, %d failed", o.StoreBytes, o.Saves, o.SaveFailures)
		row("Entities", "%d, %d lent, %d static", o.Entities, o.Lent, o.Static)
		row("Tasks", "%d, with %d runs, %d failed, %d ticks missed", o.Tasks, o.TaskRuns, o.TaskFailures, o.TicksMissed)
		row("Requests", "%d done, %d refused, %d failed", o.RequestsDone, o.RequestsRefused, o.RequestsFailed)
	}
	return table.Flush()
}
