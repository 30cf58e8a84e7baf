package bindings

import (
	"bufio"
	"context"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	joins = flag.Int("joins", 1000, "how often TestCLeaksNothing joins and closes")
	runs  = flag.Int("runs", 10, "how often TestBesideCollectors runs on each runtime")
)

// No program here takes nearly so long, unless it hangs.
const patience = 2 * time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack returns the one folder that is in an archive. Its path has a space, as many users' do.
func unpack(t testing.TB, archive string) string {
	t.Helper()
	dist := os.Getenv("THRONG_DIST")
	if dist == "" {
		t.Skip("THRONG_DIST does not name the folder that ./bindings/release has written")
	}
	into := filepath.Join(t.TempDir(), "my game")
	must(t, os.Mkdir(into, 0o755))
	if strings.HasSuffix(archive, ".zip") {
		run(t, into, "unzip", "-q", filepath.Join(dist, archive))
	} else {
		run(t, into, "tar", "xzf", filepath.Join(dist, archive))
	}
	tops, err := os.ReadDir(into)
	if err != nil || len(tops) != 1 {
		t.Fatalf("%s holds %v: %v", archive, tops, err)
	}
	return filepath.Join(into, tops[0].Name())
}

func testdata(t testing.TB, pattern string) []string {
	t.Helper()
	pattern, err := filepath.Abs(filepath.Join("testdata", pattern))
	must(t, err)
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("nothing is at %s: %v", pattern, err)
	}
	return files
}

func command(t testing.TB, folder string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = folder
	return cmd
}

func run(t testing.TB, folder string, args ...string) string {
	t.Helper()
	printed, err := command(t, folder, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, printed)
	}
	return string(printed)
}

// A process runs until its test ends.
type process struct {
	t     testing.TB
	input io.Writer
	lines *bufio.Scanner
}

func start(t testing.TB, folder string, args ...string) *process {
	t.Helper()
	cmd := command(t, folder, args...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	return &process{t, input, bufio.NewScanner(output)}
}

// await returns the rest of the next line that starts in some way.
func (p *process) await(start string) string {
	p.t.Helper()
	var before []string
	for p.lines.Scan() {
		if rest, ok := strings.CutPrefix(p.lines.Text(), start); ok {
			return rest
		}
		if before = append(before, p.lines.Text()); strings.Contains(p.lines.Text(), "ERROR") {
			break
		}
	}
	p.t.Fatalf("no line starts with %q:\n%s", start, strings.Join(before, "\n"))
	return ""
}

// twoMeet runs a first-steps program twice, as its page says.
func twoMeet(t *testing.T, folder string, args ...string) {
	t.Helper()
	first := start(t, folder, args...)
	second := start(t, folder, append(args, first.await("Join me at "))...)
	for _, p := range []*process{first, second} {
		if seen := p.await("I see someone"); !strings.HasSuffix(seen, "with health 100") {
			t.Error(seen)
		}
	}
}

// isShown fails unless a page has all of a file, so that what the page shows is what has been run.
func isShown(t *testing.T, page, file string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", page))
	must(t, err)
	code, err := os.ReadFile(file)
	must(t, err)
	if !strings.Contains(string(text), string(code)) {
		t.Errorf("docs/%s does not show %s as it is", page, file)
	}
}

func TestFirstStepsShowWhatIsRun(t *testing.T) {
	isShown(t, "c.md", "c/example/hello.c")
	isShown(t, "csharp.md", "csharp/Samples~/Hello/Hello.cs")
	isShown(t, "godot.md", "testdata/first/main.gd")
}
