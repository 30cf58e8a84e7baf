// Targets runs all that Throng is held to, and says which targets are met. From the root of a clone:
//
//	THRONG_DATA=/path/to/data go run ./e2e/targets [-run PATTERN] [-list] [-keep FOLDER]
//
// All of it takes days on two cores, most of that in rivals-table and the trials whose names begin with long- or reseeded-.
// The trials on real sockets need the machine to themselves.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The script that runs go in a copy of the last release, and the name that trials have for that release's throng.
const released, releasedThrong = "e2e/targets/released", "throng-released"

func main() {
	pattern := flag.String("run", "", "run only the trials whose names match this regular expression")
	list := flag.Bool("list", false, "print the trials and their commands, and run nothing")
	keep := flag.String("keep", "", "write each trial's output to a file in this folder")
	if flag.Parse(); flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "targets: unexpected argument %q: pick trials with -run\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *pattern, *list, *keep)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "targets:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, pattern string, list bool, keep string) error {
	chosen, err := choose(trials(), pattern)
	if err != nil {
		return err
	}
	if list {
		for _, t := range chosen {
			fmt.Printf("%-34s %s\n", t.name, t.command)
		}
		return nil
	}
	if os.Getenv("THRONG_DATA") == "" && uses(chosen, "THRONG_DATA") {
		return errors.New("set THRONG_DATA to the folder of the public traces, which docs/scenarios.md names")
	}
	programs, err := os.MkdirTemp("", "targets")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(programs) }()
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", programs, "./cmd/throng").CombinedOutput(); err != nil {
		return fmt.Errorf("build throng, from the root of a clone: %w\n%s", err, out)
	}
	if uses(chosen, releasedThrong) {
		build := exec.CommandContext(ctx, released, "go", "build", "-o", filepath.Join(programs, releasedThrong), "./cmd/throng")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build the last release, from a clone with its history: %w\n%s", err, out)
		}
	}
	if keep != "" {
		if err := os.MkdirAll(keep, 0o750); err != nil {
			return err
		}
	}
	s := session{out: os.Stdout, programs: programs, keep: keep, found: map[string]figures{}}
	return s.runAll(ctx, chosen)
}

func uses(trials []trial, word string) bool {
	return slices.ContainsFunc(trials, func(t trial) bool { return strings.Contains(t.command, word) })
}

// choose adds the trials that the matching ones are compared with.
func choose(all []trial, pattern string) ([]trial, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(t trial) bool {
		return !wanted.MatchString(t.name) && !slices.ContainsFunc(all, func(other trial) bool {
			return wanted.MatchString(other.name) && slices.ContainsFunc(other.targets, func(g target) bool { return g.timesThatOf == t.name })
		})
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no trial matches %q; -list names them", pattern)
	}
	return chosen, nil
}

type session struct {
	out            io.Writer
	programs, keep string
	found          map[string]figures
}

func (s session) runAll(ctx context.Context, chosen []trial) error {
	var missed []string
	for _, t := range chosen {
		met, err := s.runOne(ctx, t)
		if err != nil {
			return err
		}
		if !met {
			missed = append(missed, t.name)
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("%d of %d trials missed a target: %s", len(missed), len(chosen), strings.Join(missed, ", "))
	}
	return nil
}

func (s session) runOne(ctx context.Context, t trial) (met bool, err error) {
	s.say("%s: %s", t.name, t.command)
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, "sh", "-c", "exec env "+t.command)
	command.Env = append(os.Environ(), "PATH="+s.programs+string(os.PathListSeparator)+os.Getenv("PATH"))
	command.Stdout, command.Stderr = &stdout, &stderr
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	began := time.Now()
	failure := command.Run()
	if ctx.Err() != nil || command.ProcessState == nil {
		return false, errors.Join(context.Cause(ctx), failure)
	}
	found := readFigures(stdout.String())
	found["minutes"], found["peak_gb"] = []float64{time.Since(began).Minutes()}, []float64{peakGigabytes(command.ProcessState)}
	s.found[t.name] = found
	if met = failure == nil; !met {
		s.say("  MISSED  %v\n%s", failure, lastLines(stdout.String()+stderr.String()))
	} else if len(t.targets) == 0 {
		s.say("  met")
	}
	for _, g := range t.targets {
		verdict, ok := g.judge(found, s.found)
		s.say("  %-6s  %s", map[bool]string{true: "met", false: "MISSED"}[ok], verdict)
		met = met && ok
	}
	if s.keep != "" {
		err = os.WriteFile(filepath.Join(s.keep, t.name+".txt"), stdout.Bytes(), 0o600)
	}
	return met, err
}

// say leaves the verdict to the exit status if the output cannot be written.
func (s session) say(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", args...) }

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return "    " + strings.Join(lines[max(len(lines)-10, 0):], "\n    ")
}
