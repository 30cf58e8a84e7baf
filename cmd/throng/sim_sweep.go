package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng/throng/cmd/throng/internal/report"
	"github.com/throng/throng/sim"
)

// Every result of a sweep is kept until its end.
const mostRuns = 10_000

// runSweep plays each size, method, tier and seed. However it ends, it gives what has been measured.
func runSweep(command *cobra.Command, flags *runFlags, run func(context.Context, sim.RunConfig) (sim.Result, error)) error {
	configs, err := flags.sweep(command)
	if err != nil {
		return err
	}
	files, err := flags.openOutputs()
	if err != nil {
		return err
	}
	defer files.discard()
	var results []sim.Result
	bar := newProgressBar(command.ErrOrStderr(), len(configs))
	for i, config := range configs {
		config.Replay, config.OnProgress = i == 0 && flags.reportFile != "", bar.follow(i)
		var result sim.Result
		result, err = run(command.Context(), config)
		if bar.clear(); result.Measures != nil {
			if results = append(results, result); flags.json {
				err = errors.Join(err, json.NewEncoder(command.OutOrStdout()).Encode(result))
			}
		}
		if err != nil {
			break
		}
	}
	if len(results) > 0 {
		err = errors.Join(interrupted(err), files.write(results), printTables(command.OutOrStdout(), flags.json, results), lostWorkers(results[0]))
	}
	return interrupted(err)
}

func interrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return errInterrupted
	}
	return err
}

func printTables(to io.Writer, asJSON bool, results []sim.Result) error {
	switch {
	case asJSON:
		return nil
	case len(results) == 1:
		return printLines(to, report.Table(results[0]))
	}
	return printLines(to, report.Sweep(results))
}

// printLines escapes what a file's name may hold.
func printLines(to io.Writer, text string) error {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	_, err := io.WriteString(to, strings.Join(lines, "\n"))
	return err
}

func lostWorkers(result sim.Result) (err error) {
	for _, w := range result.Workers {
		if w.Lost != "" {
			err = errors.Join(err, fmt.Errorf("worker %q was lost at %.1f s: %s", w.Name, w.LostAt.Seconds(), w.Lost))
		}
	}
	return err
}

// sweep checks each variant before any is played.
func (f *runFlags) sweep(command *cobra.Command) (configs []sim.RunConfig, err error) {
	base, err := f.resolve(command)
	if err != nil {
		return nil, err
	}
	sizes := f.sizes
	if len(sizes) == 0 {
		sizes = []int{0}
	}
	seeds := 1
	if command.Flags().Changed("seeds") {
		seeds = f.seeds
	}
	methods, err := f.chosenMethods()
	if err != nil {
		return nil, err
	}
	hasThrong := slices.ContainsFunc(methods, func(m sim.Method) bool { return m.Name == sim.Throng.Name })
	for _, name := range []string{"im", "neighbours", "volunteers"} {
		if !hasThrong && command.Flags().Changed(name) {
			return nil, invalid("--%s applies to Throng alone: leave it out, or add throng to --method", name)
		}
	}
	var variants []sim.RunConfig
	for _, base.Peers = range sizes {
		for _, base.Method = range methods {
			for i, tier := range f.tiers {
				if base.IM = tier; i == 0 || base.Method.Name == sim.Throng.Name {
					variants = append(variants, base)
				}
			}
		}
	}
	if seeds > mostRuns/len(variants) {
		return nil, invalid("--seeds %d: a sweep has at most %d runs", seeds, mostRuns)
	}
	for _, variant := range variants {
		if len(variants) > 1 {
			err = variant.Check()
		}
		if err = errors.Join(err, checkSeeds(seeds)); err != nil {
			return nil, err
		}
		for i := range uint64(seeds) {
			variant.Seed = f.config.Seed + i
			configs = append(configs, variant)
		}
	}
	return configs, nil
}

func checkSeeds(count int) error {
	if count < 1 {
		return invalid("--seeds %d: give 1 or more", count)
	}
	return nil
}
