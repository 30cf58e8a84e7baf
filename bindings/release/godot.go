package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const extension = `[configuration]

entry_symbol = "throng_godot_init"
compatibility_minimum = "4.3"
; A library that is written in Go cannot be unloaded.
reloadable = false
`

func godot() string { return cmp.Or(os.Getenv("GODOT"), "godot") }

func (r *release) packGodot() error {
	program, err := exec.LookPath(godot())
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return err
	}
	dump := exec.Command(program, "--headless", "--dump-gdextension-interface")
	dump.Dir = r.scratch
	if _, err := output(dump); err != nil {
		return err
	}

	b := r.newBundle("throng-godot")
	b.addFolder("addons/throng", "godot/addons/throng")
	libraries, dependencies := "\n[libraries]\n\n", "\n[dependencies]\n\n"
	for _, p := range r.platforms {
		if err := r.buildExtension(p); err != nil {
			return err
		}
		folder, own, core := "bin/"+p.folder()+"/", p.library("throng_godot"), p.library("throng")
		b.addFile("addons/throng/"+folder+own, r.built(p, own))
		b.addFile("addons/throng/"+folder+core, r.built(p, core))
		libraries += fmt.Sprintf("%s.single = %q\n", p.godot, folder+own)
		dependencies += fmt.Sprintf("%s.single = {%q: \"\"}\n", p.godot, folder+core)
	}
	b.add("addons/throng/throng.gdextension", []byte(extension+libraries+dependencies))
	b.addLicences("addons/throng/THIRD-PARTY.txt", r.platforms...)
	if err := b.zip(); err != nil {
		return err
	}
	b.name = "throng-godot-demo"
	b.addFolder("", "godot/demo")
	return b.zip()
}

func (r *release) buildExtension(p platform) error {
	sources, err := filepath.Glob(filepath.Join(r.source, "godot/native/*.c"))
	if err != nil {
		return err
	}
	args := append(p.compiler(), "-std=c11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-I", r.scratch, "-I", filepath.Join(r.source, "c"))
	args = append(append(args, sources...), "-L", r.built(p, ""), "-lthrong", "-o", r.built(p, p.library("throng_godot")))
	switch p.os {
	case "linux":
		args = append(args, "-s", "-Wl,-rpath,$ORIGIN")
	case "darwin":
		args = append(args, "-Wl,-rpath,@loader_path")
	case "windows":
		args = append(args, "-s", "-static-libgcc")
	}
	_, err = output(exec.Command(args[0], args[1:]...))
	return err
}
