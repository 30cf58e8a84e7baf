package play

import (
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/sim/internal/scenario"
)

func TestSamplesComeAtRandomAtTheStatedRate(t *testing.T) {
	for peers, want := range map[int]time.Duration{500: 250 * time.Millisecond, 501: time.Second} {
		const samples = 10_000
		r := newRun(nil, Config{Script: &scenario.Script{Peers: peers}})
		var at time.Duration
		var phases [5]int
		for range samples {
			at = r.sampleAfter(at)
			phases[at%StepEvery/(StepEvery/5)]++
		}
		if mean := at / samples; (mean - want).Abs() > want/20 {
			t.Errorf("%d peers: samples are %v apart, want %v", peers, mean, want)
		}
		if slices.Min(phases[:]) < samples/6 {
			t.Errorf("%d peers: samples by fifth of a step: %v", peers, phases)
		}
	}
}
