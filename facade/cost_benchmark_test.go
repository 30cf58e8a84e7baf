package facade_test

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/cputime"
	"github.com/throng/throng/sim"
)

func mustIn(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkReplicas passes over 1,000 that walk and turn, so that each is predicted and blended.
func BenchmarkReplicas(b *testing.B) {
	const count = 1000
	network := sim.NewNetwork(sim.NetworkConfig{Delay: frame})
	host, err := network.Join(facade.Config{World: "herd"})
	mustIn(b, err)
	watcher, err := network.Join(facade.Config{World: "herd"})
	mustIn(b, err)
	_, err = watcher.Spawn(facade.EntityConfig{Interest: 500})
	mustIn(b, err)
	herd := make([]*facade.Entity, count)
	for i := range herd {
		herd[i], err = host.Spawn(facade.EntityConfig{Kind: "cow", Pose: at(float64(i%40), float64(i/40))})
		mustIn(b, err)
	}
	for step := range 200 {
		for i, cow := range herd {
			pose := circle(float64(i%40), float64(i/40), 5)(float64(step)*frame.Seconds() + float64(i))
			pose.AngularVelocity = facade.Vec{Z: 1}
			mustIn(b, cow.Move(pose))
		}
		network.Advance(frame)
		watcher.Poll()
	}
	b.ReportAllocs()
	for b.Loop() {
		listed := 0
		for range watcher.Replicas() {
			listed++
		}
		if listed != count {
			b.Fatalf("%d are listed", listed)
		}
	}
	b.ReportMetric(100*60*b.Elapsed().Seconds()/float64(b.N), "%-of-a-frame")
}

// BenchmarkIdle must be run alone, since it takes the process for the node.
func BenchmarkIdle(b *testing.B) {
	node, err := facade.Join(b.Context(), facade.Config{World: "idle", Listen: "127.0.0.1:0"})
	mustIn(b, err)
	defer func() { mustIn(b, node.Close()) }()
	_, err = node.Spawn(facade.EntityConfig{Interest: 100})
	mustIn(b, err)
	before := cputime.Used()
	for b.Loop() {
		<-time.After(30 * time.Second)
	}
	b.ReportMetric(100*(cputime.Used()-before).Seconds()/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(residentMegabytes(b), "MB")
}

func residentMegabytes(b *testing.B) float64 {
	if runtime.GOOS != "linux" {
		b.Skip("memory is read from /proc")
	}
	statm, err := os.ReadFile("/proc/self/statm")
	mustIn(b, err)
	pages, err := strconv.Atoi(strings.Fields(string(statm))[1])
	mustIn(b, err)
	return float64(pages*os.Getpagesize()) / 1e6
}
