package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/throng/throng/internal/baseline"
	"github.com/throng/throng/sim"
)

var (
	shownCommand = regexp.MustCompile(`(?m)^(?:throng|go run \S+/cmd/throng\S*) ([^#>\n]*)`)
	substitution = regexp.MustCompile(`\$\([^)]*\)`)
)

// Most of the docs' commands name other machines, so they are parsed and not run.
func TestCommandsScenariosAndTracesInTheDocsAreAccepted(t *testing.T) {
	checked := map[string]int{}
	for _, page := range baseline.Pages(t, "../..") {
		for _, block := range page.Blocks() {
			var err error
			path := filepath.Join(t.TempDir(), "shown."+block.Language)
			switch block.Language {
			case "sh":
				for _, line := range shownCommand.FindAllStringSubmatch(block.Code, -1) {
					err = errors.Join(err, parseCommand(strings.Fields(substitution.ReplaceAllString(line[1], "WORD"))))
				}
			case "toml":
				err = errors.Join(os.WriteFile(path, []byte(block.Code), 0o600), sim.RunConfig{Scenario: path}.Check())
			case "csv":
				err = errors.Join(os.WriteFile(path, []byte(block.Code), 0o600), sim.RunConfig{Scenario: "trace", TraceFile: path, Interest: 50}.Check())
			}
			if checked[block.Language]++; err != nil {
				t.Errorf("%s: %v, in:\n%s", page.Path, err, block.Code)
			}
		}
	}
	if checked["sh"]*checked["toml"]*checked["csv"] == 0 {
		t.Errorf("the docs have only %v", checked)
	}
}

func parseCommand(words []string) error {
	command, rest, err := rootCommand().Find(words)
	if err != nil {
		return err
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	if !command.HasParent() {
		return errors.New("no such command: " + words[0])
	}
	return errors.Join(command.ValidateArgs(command.Flags().Args()), command.ValidateRequiredFlags())
}
