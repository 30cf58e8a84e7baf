// Package story runs the tests that play on a virtual network on several seeds, and holds them to the list of known failures.
// It is for tests. It imports nothing of Throng's.
package story

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	seeds    = flag.Uint64("story.seeds", 3, "play each story on the seeds from 1 to this")
	onlySeed = flag.Uint64("story.seed", 0, "play each story on this seed alone, even if it is known to fail")
)

// suite is the state of one test binary.
var suite struct {
	seed  uint64
	known []failure

	mu sync.Mutex
	// The tests that have asked for a seed, and the plays that Judge has seen.
	stories map[string]bool
	judged  map[play]bool
}

// Main is the TestMain of a package, named by its folder. It runs all tests, then the stories again on each further
// seed, and then checks that the known failures still fail.
func Main(m *testing.M, folder string) {
	flag.Parse()
	suite.seed, suite.stories, suite.judged = max(*onlySeed, 1), map[string]bool{}, map[play]bool{}
	var err error
	if suite.known, err = readKnown(knownText, folder); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	pattern := flagValue("test.run")
	whole := pattern+flagValue("test.skip")+flagValue("test.list")+flagValue("test.fuzz") == "" && !testing.Short()
	status := m.Run()
	if *onlySeed != 0 || flagValue("test.bench")+flagValue("test.fuzz") != "" {
		os.Exit(status)
	}
	if len(suite.stories) > 0 {
		_ = flag.Set("test.run", storiesPattern(pattern)) // Any text will do.
		for suite.seed = 2; suite.seed <= *seeds; suite.seed++ {
			status = max(status, m.Run())
		}
	}
	for _, f := range suite.known {
		if err := f.check(whole); err != nil {
			fmt.Printf("FAIL: %s lists %s on seed %d, but %v\n", listName, f.test, f.seed, err)
			status = 1
		}
	}
	os.Exit(status)
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

// storiesPattern keeps the part of a pattern that picks subtests.
func storiesPattern(pattern string) string {
	tests := map[string]bool{}
	for name := range suite.stories {
		tests[topLevel(name)] = true
	}
	_, subtests, _ := strings.Cut(pattern, "/")
	return "^(" + strings.Join(slices.Sorted(maps.Keys(tests)), "|") + ")$/" + subtests
}

func topLevel(test string) string {
	name, _, _ := strings.Cut(test, "/")
	return name
}

// check plays a story in another process, since a test cannot fail without failing this one.
func (f failure) check(whole bool) error {
	switch {
	case suite.judged[f.play]:
		return nil
	case !suite.stories[f.test] && whole:
		return errors.New("no test plays that")
	case !suite.stories[f.test]:
		return nil
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(f.test), "/", "$/^") + "$"
	out, _ := exec.Command(binary, "-test.run", pattern, "-test.timeout", "5m", "-story.seed", fmt.Sprint(f.seed)).CombinedOutput()
	if !strings.Contains(string(out), "--- FAIL: "+f.test+" ") {
		return fmt.Errorf("it does not fail; take it off the list:\n%s", out)
	}
	return nil
}

func knownCause(p play) (cause string, known bool) {
	i := slices.IndexFunc(suite.known, func(f failure) bool { return f.play == p })
	if i < 0 {
		return "", false
	}
	return suite.known[i].cause, true
}

// Seed makes a test a story, and returns the seed to play it on. It skips one that is known to fail there.
func Seed(t *testing.T) uint64 {
	t.Helper()
	suite.mu.Lock()
	defer suite.mu.Unlock()
	if suite.stories == nil {
		t.Fatal("a package with stories needs story.Main for its TestMain")
	}
	suite.stories[t.Name()] = true
	if cause, known := knownCause(play{t.Name(), suite.seed}); known && *onlySeed == 0 {
		t.Skipf("known to fail on seed %d: %s", suite.seed, cause)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("replay it with: -run '%s' -story.seed %d", t.Name(), suite.seed)
		}
	})
	return suite.seed
}

// Variant is Seed for a test that numbers several plays itself. Each of the story's seeds gives them others.
func Variant(t *testing.T, number uint64) uint64 {
	t.Helper()
	return number + 1000*(Seed(t)-1)
}

// Judge holds the outcome of a test that chooses its own seeds to the list, where it stands under its top-level name.
// A listed failure must have a method Kinds() string that gives the line's cause, so that it hides no other.
func Judge(t *testing.T, seed uint64, err error) {
	t.Helper()
	p := play{topLevel(t.Name()), seed}
	suite.mu.Lock()
	defer suite.mu.Unlock()
	suite.judged[p] = true
	var failed interface{ Kinds() string }
	switch cause, known := knownCause(p); {
	case err != nil && known && (!errors.As(err, &failed) || failed.Kinds() != cause):
		t.Errorf("%s lists seed %d for %q, but it fails otherwise: %v", listName, seed, cause, err)
	case err != nil && known:
		t.Logf("known to fail: %v", err)
	case err != nil:
		t.Error(err)
	case known:
		t.Errorf("seed %d passes; take it off %s", seed, listName)
	}
}
