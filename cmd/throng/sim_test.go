package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/sim"
)

func contentsOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAPrintedScenarioIsSwept(t *testing.T) {
	_, text, _ := call(t, "sim", "print", "walk")
	mine, table := writeFile(t, text), filepath.Join(t.TempDir(), "series.csv")
	for range 2 {
		status, stdout, stderr := call(t, "sim", mine, "--peers", "2,3", "--seeds", "2", "--duration", "5s", "--csv", table)
		if status != exitOK || strings.Count(stdout, "seeds 1 to 2") != 1+2 || strings.Count(contentsOf(t, table), "\n") != 1+2*2*5 {
			t.Fatalf("status %d: %s%s", status, stdout, stderr)
		}
	}
}

func TestThrongsOwnFlagsNeedThrongAmongTheMethods(t *testing.T) {
	_, help, _ := call(t, "sim", "--help")
	for flag, value := range map[string]string{"--im": "cell", "--neighbours": "8", "--volunteers": "1"} {
		run := []string{"sim", "walk", "--peers", "2", "--duration", "1s", flag, value, "--method"}
		if status, _, stderr := call(t, append(run, "von,server")...); status != exitWrongCall || !strings.Contains(stderr, flag+" applies to Throng alone") {
			t.Errorf("%s without Throng: status %d, %s", flag, status, stderr)
		}
		if status, _, stderr := call(t, append(run, "von,throng")...); status != exitOK {
			t.Errorf("%s with Throng: status %d, %s", flag, status, stderr)
		}
		if !regexp.MustCompile(flag + ` .*for Throng alone`).MatchString(help) {
			t.Errorf("the help does not say that %s is for Throng alone", flag)
		}
	}
}

func TestAnOutputOverwritesNoInputAndAFailureLeavesNone(t *testing.T) {
	const rows = "t,id,x,y\n0,a,0,0\n1,a,0,0\n"
	trace, other, fresh := writeFile(t, rows), writeFile(t, rows), filepath.Join(t.TempDir(), "report.html")
	for want, flags := range map[string][]string{
		"uses that file": {"--csv", trace}, "something else": {"--report", other}, "no such file": {"--csv", filepath.Join(fresh, "deeper")},
		"no column x": {"--report", fresh, "--columns", "x=east"},
	} {
		if status, _, stderr := call(t, append([]string{"sim", "trace", trace, "--interest", "5"}, flags...)...); status == exitOK || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d, %s", flags, status, stderr)
		}
	}
	if _, err := os.Stat(fresh); err == nil || contentsOf(t, trace)+contentsOf(t, other) != rows+rows {
		t.Error("a file has been made or changed")
	}
}

func TestCtrlCWritesWhatHasBeenMeasured(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	page, table := filepath.Join(folder, "report.html"), filepath.Join(folder, "series.csv")
	p := start(t, "throng", folder, "sim", "walk", "--duration", "24h", "--report", page, "--csv", table)
	p.await("of 86400 s")
	if status := p.stop(os.Interrupt); status != exitFailure {
		t.Errorf("status %d", status)
	}
	p.await("cut short")
	if p.await("interrupted"); !strings.Contains(contentsOf(t, page), "was cut short") || strings.Count(contentsOf(t, table), "\n") < 3 {
		t.Error("the files lack the run")
	}
}

func TestTheBarIsWipedBeforeTheResults(t *testing.T) {
	var shown strings.Builder
	bar := &progressBar{to: &shown, terminal: true, runs: 2}
	bar.follow(1)(sim.Progress{Now: 5 * time.Second, Duration: 10 * time.Second, Done: 0.5})
	line := "[============            ]  50%  5 of 10 s, run 2 of 2"
	if bar.clear(); shown.String() != line+"\r\r"+strings.Repeat(" ", len(line))+"\r" {
		t.Errorf("%q", shown.String())
	}
}
