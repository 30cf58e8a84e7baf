package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

type platform struct {
	os, arch string
	// cross compiles for it on another platform.
	cross []string
	// What Godot and Unity call it.
	godot, unityOS, unityCPU string
}

var platforms = []platform{
	{"linux", "amd64", []string{"x86_64-linux-gnu-gcc"}, "linux.x86_64", "Linux64", "x86_64"},
	{"linux", "arm64", []string{"aarch64-linux-gnu-gcc"}, "linux.arm64", "", ""},
	{"windows", "amd64", []string{"x86_64-w64-mingw32-gcc"}, "windows.x86_64", "Win64", "x86_64"},
	{"darwin", "arm64", []string{"xcrun", "clang", "-arch", "arm64"}, "macos.arm64", "OSXUniversal", "ARM64"},
	{"darwin", "amd64", []string{"xcrun", "clang", "-arch", "x86_64"}, "macos.x86_64", "OSXUniversal", "x86_64"},
}

func hostPlatform() string { return runtime.GOOS + "/" + runtime.GOARCH }

func (p platform) String() string { return p.os + "/" + p.arch }

func (p platform) folder() string { return p.os + "-" + p.arch }

func (p platform) compiler() []string {
	if p.String() == hostPlatform() {
		return strings.Fields(cmp.Or(os.Getenv("CC"), "gcc"))
	}
	return slices.Clone(p.cross)
}

// library is the file of a shared library.
func (p platform) library(name string) string {
	switch p.os {
	case "windows":
		return name + ".dll"
	case "darwin":
		return "lib" + name + ".dylib"
	}
	return "lib" + name + ".so"
}

func choosePlatforms(list string) (chosen []platform, err error) {
	if list == "all" {
		for _, p := range platforms {
			if _, err := exec.LookPath(p.compiler()[0]); err != nil {
				fmt.Printf("%s is left out, for want of %s\n", p, p.compiler()[0])
				continue
			}
			chosen = append(chosen, p)
		}
		if len(chosen) == 0 {
			return nil, fmt.Errorf("there is no C compiler for any of %v", platforms)
		}
		return chosen, nil
	}
	for _, name := range slices.Compact(slices.Sorted(strings.SplitSeq(list, ","))) {
		i := slices.IndexFunc(platforms, func(p platform) bool { return p.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("the platform %q is none of %v", name, platforms)
		}
		if _, err := exec.LookPath(platforms[i].compiler()[0]); err != nil {
			return nil, fmt.Errorf("%s needs a C compiler: %w", name, err)
		}
		chosen = append(chosen, platforms[i])
	}
	return chosen, nil
}
