package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// spreadOver runs a loader and its workers in this process. The first is killed once the run has reached killAt, unless that is zero.
func spreadOver(t *testing.T, workers int, run RunConfig, killAt time.Duration) (Result, error) {
	doomed, kill := context.WithCancel(t.Context())
	defer kill()
	run.OnProgress = func(p Progress) {
		if killAt > 0 && p.Now >= killAt {
			kill()
		}
	}
	var working sync.WaitGroup
	defer working.Wait()
	return RunLoader(t.Context(), LoaderConfig{Run: run, Listen: "127.0.0.1:0", Workers: workers, OnListening: func(addr string) {
		working.Go(func() {
			if stranger, err := net.Dial("tcp", addr); err == nil {
				_, _ = io.WriteString(stranger, "GET / HTTP/1.1\r\nHost: loader\r\n\r\n")
				_, _ = io.Copy(io.Discard, stranger)
				_ = stranger.Close()
			}
			for i := range workers {
				ctx := []context.Context{doomed, t.Context()}[min(i, 1)]
				working.Go(func() {
					if err := RunWorker(ctx, WorkerConfig{Loader: addr, Name: fmt.Sprint("w", i)}); err != nil && ctx.Err() == nil {
						t.Errorf("worker %d: %v", i, err)
					}
				})
			}
		})
	}})
}

func TestRealWorkersPlayOneWorld(t *testing.T) {
	walk, _ := ScenarioText("walk")
	file := saved(t, "game.toml", walk+"[[fault]]\nat = '7s'\nkind = 'leave'\nshare = 0.5")
	r, err := spreadOver(t, 3, RunConfig{Scenario: file, Peers: 6}, 0)
	if err != nil {
		t.Fatal(err)
	}
	entities := slices.DeleteFunc(seriesOf(r, "entities"), func(n float64) bool { return !(n > 0) })
	if r.Partial || !(r.Value("awareness") >= 0.9) || r.Value("visible_mean") < 3 || r.Value("error_mean") > 3 || !(r.Value("up_mean") > 0 && r.Value("cpu_cores") > 0) ||
		slices.Max(entities) != 6 || entities[len(entities)-1] != 3 {
		t.Errorf("%v, with the entities %v", r.Measures, entities)
	}
	for _, w := range r.Workers {
		if w.Peers != 2 || w.Lost != "" || w.ClockOffset.Abs() > w.ClockError+time.Millisecond {
			t.Errorf("%+v", w)
		}
	}
}

func TestRealWorkerThatDiesIsReportedAndTheRestAreKept(t *testing.T) {
	r, err := spreadOver(t, 2, RunConfig{Scenario: "walk", Peers: 6, Duration: 12 * time.Second}, 4*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	lost := slices.DeleteFunc(r.Workers, func(w WorkerResult) bool { return w.Lost == "" })
	entities := slices.DeleteFunc(seriesOf(r, "entities"), func(n float64) bool { return !(n > 0) })
	if len(lost) != 1 || lost[0].Name != "w0" || lost[0].LostAt < 4*time.Second || r.Partial || !(r.Value("awareness") >= 0.9) || entities[len(entities)-1] != 3 {
		t.Errorf("lost %+v, and measured %v, with the entities %v", lost, r.Measures, entities)
	}
}

func TestALoaderRefusesWhatItCannotPlayBeforeItListens(t *testing.T) {
	for want, config := range map[string]LoaderConfig{
		"partition": {Run: RunConfig{Scenario: "churn"}, Workers: 1}, "NATs": {Run: RunConfig{Scenario: "walk", NAT: "home"}, Workers: 1},
		"number of workers": {Run: RunConfig{Scenario: "walk"}},
	} {
		config.Listen = "127.0.0.1:0"
		if _, err := RunLoader(t.Context(), config); !errors.Is(err, facade.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
