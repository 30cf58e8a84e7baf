package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func report(out io.Writer, results map[string]figures) error {
	var text strings.Builder
	text.WriteString("Real sockets, on loopback\tAwareness\tSurplus\tMean error\tUp per peer\tCores\tPoses a second\tCPU per pose\tSteps skipped\n")
	for _, heat := range heats {
		f := results[heat]
		fmt.Fprintf(&text, "%s\t%.5f\t%.5f\t%.3f m\t%.0f B/s\t%.3f\t%.0f\t%.0f µs\t%d\n",
			heat, f.Awareness, f.Surplus, f.Error, f.Up, f.Cores, f.Poses, f.PoseCost, f.StepsSkipped)
	}
	text.WriteString("\nThrong against\tBytes\tCPU\n")
	for _, heat := range []string{tunedHeat, defaultsHeat, floorHeat} {
		fmt.Fprintf(&text, "%s\t%.2f\t%.2f\n", heat, results[throngHeat].Up/results[heat].Up, results[throngHeat].Cores/results[heat].Cores)
	}
	fmt.Fprintf(&text, "\nOn ready links, a delivered pose costs %.2f times the floor's CPU.\n",
		results[readyThrongHeat].PoseCost/results[readyFloorHeat].PoseCost)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}
