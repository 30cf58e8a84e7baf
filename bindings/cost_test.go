package bindings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim"
)

const (
	herdSize = 1000
	passes   = 200
)

// newHerd returns a node that sees 1,000 of three kinds, which walk and turn so that each is predicted and blended.
func newHerd(b *testing.B) *facade.Node {
	const frame = 20 * time.Millisecond
	network := sim.NewNetwork(sim.NetworkConfig{Delay: frame})
	host, err := network.Join(facade.Config{World: "herd"})
	must(b, err)
	watcher, err := network.Join(facade.Config{World: "herd"})
	must(b, err)
	_, err = watcher.Spawn(facade.EntityConfig{Interest: 500})
	must(b, err)
	herd := make([]*facade.Entity, herdSize)
	for i := range herd {
		herd[i], err = host.Spawn(facade.EntityConfig{Kind: []string{"cow", "goat", "sheep"}[i%3]})
		must(b, err)
	}
	for step := range 200 {
		for i, animal := range herd {
			sin, cos := math.Sincos(float64(step)*frame.Seconds() + float64(i))
			must(b, animal.Move(facade.Pose{Position: facade.Vec{X: 5 * cos, Y: 5 * sin}, AngularVelocity: facade.Vec{Z: 1}}))
		}
		network.Advance(frame)
		watcher.Poll()
	}
	return watcher
}

func timeInGo(b *testing.B, watcher *facade.Node) float64 {
	began, sum, count := time.Now(), 0.0, 0
	for range passes {
		for replica := range watcher.Replicas() {
			sum += replica.Pose.Position.X
			count++
		}
	}
	if count != herdSize*passes || sum == 0 {
		b.Fatalf("%d were listed", count/passes)
	}
	return float64(time.Since(began)) / passes
}

// BenchmarkReplicas reads the position of each of 1,000 replicas, in each language. They take turns, so that all meet the same
// machine, and each figure is the median of the turns. Give it -benchtime 21x.
func BenchmarkReplicas(b *testing.B) {
	others := map[string]*process{
		"C":        start(b, buildC(b, testdata(b, "c/cost.c")[0]), "./program"),
		"C#":       start(b, buildCSharpTests(b), "mono", "program.exe", "cost"),
		"GDScript": start(b, openProject(b, "throng-godot-demo.zip"), godot("cost.gd")...),
	}
	watcher, times := newHerd(b), map[string][]float64{}
	for b.Loop() {
		times["Go"] = append(times["Go"], timeInGo(b, watcher))
		for language, p := range others {
			_, err := fmt.Fprintln(p.input)
			must(b, err)
			nanoseconds, err := strconv.ParseFloat(p.await("took "), 64)
			must(b, err)
			times[language] = append(times[language], nanoseconds)
		}
	}
	median := func(language string) float64 {
		return slices.Sorted(slices.Values(times[language]))[len(times[language])/2]
	}
	b.ReportMetric(median("Go"), "ns/op")
	for language := range others {
		b.ReportMetric(median(language)/median("Go"), language+"/Go")
	}
}
