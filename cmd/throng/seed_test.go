package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func startSeed(t *testing.T, home, world, listen string, more ...string) (seed *process, addr, peer string) {
	t.Helper()
	seed = start(t, "throng", home, append([]string{"seed", "--world", world, "--listen", listen}, more...)...)
	line := seed.await("msg=seeding")
	return seed, valueIn(line, "addr"), valueIn(line, "peer")
}

func TestAWorldOutlivesItsSeed(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	seed, seedAddr, _ := startSeed(t, home, testWorld, "127.0.0.1:0")
	ann, bob := start(t, "player", home, "ann", seedAddr), start(t, "player", home, "bob", seedAddr)
	annAddr := valueIn(ann.await("addr="), "addr")
	ann.await("sees [bob@0]")
	bob.await("sees [ann@0]")

	seed.stop(os.Kill)
	ann.moveTo(10)
	bob.moveTo(20)
	ann.await("sees [bob@20]")
	bob.await("sees [ann@10]")

	cat := start(t, "player", home, "cat", annAddr)
	cat.await("sees [ann@10 bob@20]")
	ann.await("sees [bob@20 cat@0]")
	bob.await("sees [ann@10 cat@0]")
}

func TestASeedKeepsItsIdentityAcrossRestarts(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	identity := func(world, listen string, signal os.Signal, more ...string) (addr, peer string) {
		t.Helper()
		seed, addr, peer := startSeed(t, home, world, listen, more...)
		if status := seed.stop(signal); signal != os.Kill && status != exitOK {
			t.Errorf("status %d after the signal %q", status, signal)
		}
		return addr, peer
	}
	key := filepath.Join(home, "seed.key")
	addr, named := identity(testWorld, "127.0.0.1:0", os.Interrupt, "--key", key)
	if _, again := identity(testWorld, addr, syscall.SIGTERM, "--key", key); again != named || named == "" {
		t.Errorf("with one --key, the seed was %q and then %q", named, again)
	}
	_, first := identity(testWorld, addr, os.Kill)
	if _, again := identity(testWorld, addr, syscall.SIGTERM); again != first || first == named {
		t.Errorf("with the default key, the seed was %q and then %q", first, again)
	}
	if _, other := identity("../another", addr, syscall.SIGTERM); other == first {
		t.Error("the seeds of two worlds share an identity")
	}
}

func TestASeedJoinsARunningWorld(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	_, first, _ := startSeed(t, home, testWorld, "127.0.0.1:0")
	_, second, _ := startSeed(t, home, testWorld, "127.0.0.1:0", "--join", first)
	ann := start(t, "player", home, "ann", first)
	start(t, "player", home, "bob", second)
	ann.await("sees [bob@0]")

	status, _, stderr := call(t, "seed", "--world", testWorld, "--listen", "127.0.0.1:0", "--join", first, "--game-version", "2")
	if status != exitFailure || !strings.Contains(stderr, "version") {
		t.Errorf("with another version: status %d, printed %q", status, stderr)
	}
}
