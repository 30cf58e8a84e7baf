// Command release builds Throng for C, Godot and Unity, as folders that are ready to use and as archives of them.
//
//	go run ./bindings/release [-o dist] [-platforms all] [c] [godot] [unity]
//
// With no names it builds all three. It needs a C compiler for each platform, and for the add-on Godot 4.3 or later, as
// "godot" or in $GODOT. It imports nothing of Throng.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A release is one run's places.
type release struct {
	// source is the folder bindings, and scratch is removed at the end.
	source, scratch, out string
	platforms            []platform
}

var products = map[string]func(*release) error{"c": (*release).packC, "godot": (*release).packGodot, "unity": (*release).packUnity}

func main() {
	out := flag.String("o", "dist", "the `folder` to write to")
	platforms := flag.String("platforms", hostPlatform(), "a `list` such as linux/amd64,windows/amd64, or \"all\" for each that has its C compiler here")
	flag.Parse()
	if err := run(*out, *platforms, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(out, platforms string, names []string) (err error) {
	if len(names) == 0 {
		names = []string{"c", "godot", "unity"}
	}
	for _, name := range names {
		if products[name] == nil {
			return fmt.Errorf("%q is none of c, godot and unity; flags go first", name)
		}
	}
	if _, err := exec.LookPath(godot()); err != nil && slices.Contains(names, "godot") {
		return fmt.Errorf("the add-on is built against Godot's own header, so set GODOT to Godot 4.3 or later, or build only c and unity: %w", err)
	}
	var r release
	if r.platforms, err = choosePlatforms(platforms); err != nil {
		return err
	}
	module, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/throng/throng"))
	if err != nil {
		return fmt.Errorf("run this in a clone of Throng: %w", err)
	}
	r.source = filepath.Join(module, "bindings")
	if r.out, err = filepath.Abs(out); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "throng-release"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()

	for _, p := range r.platforms {
		if err := r.buildLibrary(p); err != nil {
			return fmt.Errorf("building for %s: %w", p, err)
		}
	}
	for _, name := range names {
		if err := products[name](&r); err != nil {
			return fmt.Errorf("packing %s: %w", name, err)
		}
	}
	return nil
}

// output runs a program, whose own complaint is in the error.
func output(command *exec.Cmd) (string, error) {
	var complaint strings.Builder
	command.Stderr = &complaint
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command.Args[0], err, complaint.String())
	}
	return strings.TrimSpace(string(printed)), nil
}
