package bindings

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// buildCSharp returns the folder of an unpacked package, with program.exe and the native library at its top.
func buildCSharp(t testing.TB, more ...string) string {
	folder := unpack(t, "throng-unity.tgz")
	run(t, folder, append([]string{"mcs", "-langversion:7.2", "-unsafe", "-optimize", "-warn:4", "-warnaserror", "-recurse:Runtime/*.cs", "-out:program.exe"}, more...)...)
	run(t, folder, "cp", "Runtime/Plugins/linux-"+runtime.GOARCH+"/libthrong.so", ".")
	return folder
}

func buildCSharpTests(t testing.TB) string { return buildCSharp(t, testdata(t, "csharp/*.cs")...) }

var dotNet = cmp.Or(os.Getenv("DOTNET"), "dotnet")

// buildForDotNet also has Roslyn's analysers check the code.
func buildForDotNet(t testing.TB) string {
	folder := buildCSharpTests(t)
	run(t, folder, append([]string{"cp", "-t", "."}, testdata(t, "csharp/*")...)...)
	run(t, folder, dotNet, "build", "--disable-build-servers", "-c", "Release", "-o", "built")
	run(t, folder, "cp", "libthrong.so", "built")
	return filepath.Join(folder, "built")
}

func TestCSharpOnDotNet(t *testing.T) {
	folder := buildForDotNet(t)
	hostGuest(t, folder, dotNet, "program.dll", "guest")
	run(t, folder, dotNet, "program.dll", "stories")
}

func TestCSharpJoinsGo(t *testing.T) {
	hostGuest(t, buildCSharpTests(t), "mono", "program.exe", "guest")
}

func TestCSharpStories(t *testing.T) { run(t, buildCSharpTests(t), "mono", "program.exe", "stories") }

func TestCSharpFirstSteps(t *testing.T) {
	twoMeet(t, buildCSharp(t, "Samples~/Hello/Hello.cs"), "mono", "program.exe")
}

func TestCSharpMakesNoGarbage(t *testing.T) {
	if garbage := run(t, buildCSharpTests(t), "mono", "program.exe", "garbage"); garbage != "0\n" {
		t.Errorf("a thousand frames allocate so many bytes: %s", garbage)
	}
}

func TestBesideCollectors(t *testing.T) {
	repeat := func(t *testing.T, folder string, args ...string) {
		for range *runs {
			run(t, folder, args...)
		}
	}
	t.Run("Mono", func(t *testing.T) { repeat(t, buildCSharpTests(t), "mono", "program.exe", "stress") })
	t.Run("DotNet", func(t *testing.T) { repeat(t, buildForDotNet(t), dotNet, "program.dll", "stress") })
	t.Run("Boehm", func(t *testing.T) {
		folder := unpackC(t)
		run(t, folder, "cc", "-O2", "-Wall", "-Wextra", "-Werror", "-Iinclude", testdata(t, "c/boehm.c")[0], "-lgc", "-o", "program")
		repeat(t, folder, "./program")
	})
}

func TestUnityPackageIsWhole(t *testing.T) {
	folder := buildCSharp(t, "-target:library", "-define:UNITY_5_3_OR_NEWER", "Samples~/Avatars/Avatars.cs", testdata(t, "unity/UnityEngine.cs")[0])
	must(t, fs.WalkDir(os.DirFS(folder), "Runtime", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && !strings.HasSuffix(path, ".meta") {
			_, err = os.Stat(filepath.Join(folder, path+".meta"))
		}
		return err
	}))
}
