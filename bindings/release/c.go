package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// built is where a platform's libraries are before they are packed.
func (r *release) built(p platform, file string) string {
	return filepath.Join(r.scratch, p.folder(), file)
}

func (r *release) goFor(p platform, args ...string) *exec.Cmd {
	command := exec.Command("go", args...)
	command.Dir = r.source
	command.Env = append(os.Environ(), "CGO_ENABLED=1", "GOOS="+p.os, "GOARCH="+p.arch, "CC="+strings.Join(p.compiler(), " "))
	return command
}

func (r *release) buildLibrary(p platform) error {
	fmt.Println("building for", p)
	library := p.library("throng")
	if err := os.MkdirAll(r.built(p, ""), 0o755); err != nil {
		return err
	}
	// Without a name of its own, the library would be looked for where a game's linker found it.
	link := "-Wl,-soname," + library
	switch p.os {
	case "darwin":
		link = "-Wl,-install_name,@rpath/" + library
	case "windows":
		link = `-static-libgcc "-Wl,--out-implib,` + r.built(p, "throng.lib") + `"`
	}
	_, err := output(r.goFor(p, "build", "-trimpath", "-buildmode=c-shared", "-ldflags=-s -extldflags '"+link+"'", "-o", r.built(p, library), "./c"))
	return err
}

func (r *release) packC() error {
	for _, p := range r.platforms {
		b := r.newBundle("throng-c-" + p.folder())
		b.addFolder("", "c/package")
		b.addFolder("example", "c/example")
		b.addFile("include/throng.h", filepath.Join(r.source, "c/throng.h"))
		b.addFile("lib/"+p.library("throng"), r.built(p, p.library("throng")))
		if p.os == "windows" {
			b.addFile("lib/throng.lib", r.built(p, "throng.lib"))
		}
		b.addLicences("THIRD-PARTY.txt", p)
		if err := b.zip(); err != nil {
			return err
		}
	}
	return nil
}

// addLicences gathers those of Go and of the modules in the library, which ask to be passed on with it.
func (b *bundle) addLicences(name string, platforms ...platform) {
	root, err := output(exec.Command("go", "env", "GOROOT"))
	b.fail(err)
	modules := []string{"Go\t" + root}
	for _, p := range platforms {
		listed, err := output(b.release.goFor(p, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}{{end}}{{end}}", "./c"))
		b.fail(err)
		modules = append(modules, strings.Split(listed, "\n")...)
	}
	slices.Sort(modules)
	var all []byte
	for _, line := range slices.Compact(modules) {
		module, folder, _ := strings.Cut(line, "\t")
		files, err := os.ReadDir(folder)
		b.fail(err)
		for _, file := range files {
			upper := strings.ToUpper(file.Name())
			if !file.IsDir() && (strings.HasPrefix(upper, "LICEN") || strings.HasPrefix(upper, "COPYING") || strings.HasPrefix(upper, "NOTICE")) {
				text, err := os.ReadFile(filepath.Join(folder, file.Name()))
				b.fail(err)
				all = fmt.Appendf(all, "==== %s: %s\n\n%s\n", module, file.Name(), text)
			}
		}
	}
	b.add(name, all)
}
