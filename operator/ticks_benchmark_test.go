//go:build unix

package operator_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

const (
	herdSide    = 100
	herdSize    = herdSide * herdSide
	herdSpacing = 30
	herdTick    = 250 * time.Millisecond
	// One iteration.
	herdWatch = 10 * time.Second
)

// BenchmarkTicks has an operator on loopback and the real clock move 10,000 persistent entities every 250 ms, while a player
// watches some. The process's memory and CPU time include that player's, and its peak never falls, so run one case at a time:
//
//	go test ./operator -run '^$' -bench 'Ticks/task-each$' -benchtime 6x
func BenchmarkTicks(b *testing.B) {
	b.Run("task-each", func(b *testing.B) { (&herd{taskEach: true}).measure(b) })
	b.Run("one-task", func(b *testing.B) { (&herd{}).measure(b) })
	// Each request takes all that has been ticked to the disk with it.
	b.Run("task-each-with-requests", func(b *testing.B) { (&herd{taskEach: true, asked: true}).measure(b) })
}

// BenchmarkTickSweep is the experiment of the thesis on Darkstar, with a task for each entity:
//
//	go test ./operator -run '^$' -bench TickSweep -benchtime 1x
func BenchmarkTickSweep(b *testing.B) {
	for _, size := range []int{100, 250, 500, 1000, 1500, 2000} {
		for _, ms := range []time.Duration{100, 250, 500, 750} {
			h := &herd{taskEach: true, size: size, tick: ms * time.Millisecond}
			b.Run(fmt.Sprintf("%d-every-%v", size, h.tick), h.measure)
		}
	}
}

type herd struct {
	taskEach, asked bool
	// Zero: herdSize and herdTick.
	size int
	tick time.Duration

	moves, answers atomic.Int64
	// The longest time between two moves of the animal that moves last, and its latest.
	longestGap atomic.Int64
	last       facade.EntityID
	lastMoved  time.Time
}

func (h *herd) config(store string) operator.Config {
	return operator.Config{
		Store: store, Setup: h.spawn,
		Services: map[string]operator.Service{
			"note": func(tx *operator.Tx, r operator.Request) ([]byte, error) { return nil, tx.Put("note", r.Data) },
		},
		Tasks: map[string]operator.TaskHandler{
			"graze": func(tx *operator.Tx, task operator.Task) error {
				animal, _ := tx.Entity(task.Entity)
				return h.graze(animal)
			},
			"graze all": func(tx *operator.Tx, _ operator.Task) (err error) {
				for animal := range tx.Entities("sheep") {
					err = errors.Join(err, h.graze(animal))
				}
				return err
			},
		},
	}
}

func (h *herd) spawn(tx *operator.Tx) error {
	for i := range h.size {
		sin, cos := math.Sincos(float64(i))
		animal, err := tx.Spawn(facade.EntityConfig{
			Kind: "sheep", Radius: 1, Properties: map[string][]byte{"health": {100}},
			Pose: facade.Pose{
				Position: facade.Vec{X: float64(i % herdSide * herdSpacing), Y: float64(i / herdSide * herdSpacing)},
				Velocity: facade.Vec{X: 3 * cos, Y: 3 * sin},
			},
		})
		if err == nil && h.taskEach {
			err = tx.Schedule(operator.Task{Handler: "graze", Entity: animal.ID(), After: time.Second, Every: h.tick})
		}
		if err != nil {
			return err
		}
		h.last = animal.ID()
	}
	if h.taskEach {
		return nil
	}
	return tx.Schedule(operator.Task{Handler: "graze all", After: time.Second, Every: h.tick})
}

// graze turns by enough that no watcher could have predicted the step.
func (h *herd) graze(animal *operator.Entity) error {
	if h.moves.Add(1); animal.ID() == h.last {
		if now := time.Now(); !h.lastMoved.IsZero() {
			h.longestGap.Store(max(h.longestGap.Load(), int64(now.Sub(h.lastMoved))))
		}
		h.lastMoved = time.Now()
	}
	pose := animal.Replica().Pose
	p, v := pose.Position, pose.Velocity
	sin, cos := math.Sincos(0.3)
	pose.Position = facade.Vec{X: p.X + v.X*h.tick.Seconds(), Y: p.Y + v.Y*h.tick.Seconds()}
	pose.Velocity = facade.Vec{X: v.X*cos - v.Y*sin, Y: v.X*sin + v.Y*cos}
	return animal.Move(pose)
}

// watch plays at 20 frames a second.
func (h *herd) watch(b *testing.B, player *facade.Node, d time.Duration) (seen int) {
	frames := time.NewTicker(50 * time.Millisecond)
	defer frames.Stop()
	for end := time.Now().Add(d); time.Now().Before(end); <-frames.C {
		for _, event := range player.Poll() {
			if answer, ok := event.(facade.Answered); ok {
				storeMust(b, answer.Err)
				h.answers.Add(1)
			}
		}
		if h.asked {
			_, err := player.Request(facade.Request{Service: "note", Data: []byte("baa")})
			storeMust(b, err)
		}
	}
	for range player.Replicas() {
		seen++
	}
	return seen
}

func (h *herd) measure(b *testing.B) {
	h.size, h.tick = cmp.Or(h.size, herdSize), cmp.Or(h.tick, herdTick)
	node := joinOnLoopback(b, facade.Config{})
	op, err := operator.Attach(node, h.config(filepath.Join(b.TempDir(), "herd.db")))
	storeMust(b, err)
	defer func() { storeMust(b, op.Close()) }()
	player := joinOnLoopback(b, facade.Config{Seeds: []string{node.Addr()}})
	middle := facade.Vec{X: herdSide * herdSpacing / 2, Y: float64(h.size / herdSide * herdSpacing / 2)}
	_, err = player.Spawn(facade.EntityConfig{Kind: "avatar", Interest: 200, Pose: facade.Pose{Position: middle}})
	storeMust(b, err)

	// Nothing is left out as a warm-up: the ticks count from the first.
	began, cpuBefore, seen := time.Now(), herdUsage(b).cpu, 0
	for b.Loop() {
		seen = h.watch(b, player, herdWatch)
	}
	elapsed, usage, stats := time.Since(began), herdUsage(b), op.Stats()
	if seen == 0 || stats.TaskFailures > 0 {
		b.Fatalf("the player sees %d entities, and %d ticks have failed", seen, stats.TaskFailures)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(stats.TicksMissed), "ticks-missed")
	b.ReportMetric(float64(h.moves.Load())/float64(h.size), "moves/entity")
	b.ReportMetric(time.Duration(h.longestGap.Load()).Seconds()*1000, "ms-longest-gap")
	b.ReportMetric(usage.peakBytes/1e6, "MB-peak-RSS")
	b.ReportMetric(100*(usage.cpu-cpuBefore).Seconds()/elapsed.Seconds(), "%-of-a-core")
	b.ReportMetric(float64(stats.Saves)/elapsed.Seconds(), "saves/s")
	b.ReportMetric(float64(h.answers.Load())/elapsed.Seconds(), "answers/s")
	b.ReportMetric(float64(seen), "watched")
}

type herdCost struct {
	cpu       time.Duration
	peakBytes float64
}

func herdUsage(b *testing.B) herdCost {
	var usage syscall.Rusage
	storeMust(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	cost := herdCost{time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), float64(usage.Maxrss)}
	if runtime.GOOS != "darwin" {
		cost.peakBytes *= 1024
	}
	return cost
}
