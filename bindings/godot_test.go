package bindings

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func godot(script string, args ...string) []string {
	return append([]string{cmp.Or(os.Getenv("GODOT"), "godot"), "--headless", "--max-fps", "120", "--script", script, "--"}, args...)
}

// openProject unpacks an archive, adds the test scripts and some more files, and has the editor find their classes.
func openProject(t testing.TB, archive string, more ...string) string {
	folder := unpack(t, archive)
	run(t, folder, append(append([]string{"cp", "-t", "."}, testdata(t, "godot/*")...), more...)...)
	// With --import in place of this, Godot aborts on any extension that it has not seen before.
	clean(t, run(t, folder, godot("")[0], "--headless", "--editor", "--quit-after", "200"))
	return folder
}

var (
	announced = regexp.MustCompile(`(?s)errors follow.*errors end`)
	failures  = regexp.MustCompile(`ERROR: failed.*`)
)

// clean fails for what Godot only prints: errors of scripts, and objects that are left at its end.
func clean(t testing.TB, printed string) {
	t.Helper()
	rest := announced.ReplaceAllString(printed, "")
	if strings.Contains(rest, "ERROR") || strings.Contains(rest, "WARNING") || failures.MatchString(printed) {
		t.Fatal(rest, failures.FindAllString(printed, -1))
	}
}

func passed(t *testing.T, printed string) {
	t.Helper()
	if clean(t, printed); !strings.Contains(printed, "passed") {
		t.Fatal(printed)
	}
}

func TestGodot(t *testing.T) {
	folder := openProject(t, "throng-godot-demo.zip")
	t.Run("Lint", func(t *testing.T) { passed(t, run(t, folder, godot("lint.gd")...)) })
	t.Run("Stories", func(t *testing.T) { passed(t, run(t, folder, godot("stories.gd")...)) })
	t.Run("JoinsGo", func(t *testing.T) { passed(t, hostGuest(t, folder, godot("guest.gd")...)) })
	t.Run("DemoPlaysWithBots", func(t *testing.T) {
		bots := filepath.Join(t.TempDir(), "bots")
		run(t, ".", "go", "build", "-o", bots, "./godot/bots")
		address := strings.Fields(start(t, folder, bots, "-count", "1", "-address", "127.0.0.1:0").await("1 bots play at "))[0]
		passed(t, run(t, folder, godot("demo_test.gd", "--address="+address, "--name=Zoë")...))
	})
}

func TestGodotFirstSteps(t *testing.T) {
	folder := openProject(t, "throng-godot.zip", testdata(t, "first/*")...)
	windows := []*process{start(t, folder, godot("first_test.gd", "right")...), start(t, folder, godot("first_test.gd", "down")...)}
	for _, window := range windows {
		window.await("in step")
	}
	script, err := os.ReadFile(testdata(t, "first/main.gd")[0])
	must(t, err)
	fmt.Printf(`{"gdscript_lines": %d}`+"\n", strings.Count(string(script), "\n"))
}
