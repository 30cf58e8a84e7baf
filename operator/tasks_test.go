package operator_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func (s *storeStage) schedule(tasks ...operator.Task) {
	s.Helper()
	s.update(func(tx *operator.Tx) (err error) {
		for _, task := range tasks {
			err = errors.Join(err, tx.Schedule(task))
		}
		return err
	})
}

func TestTasksRunWhenTheyAreDue(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	unnamed := operator.Task{Handler: "count", Data: []byte("unnamed")}
	s.schedule(countingTask("once", 5*time.Second, 0), countingTask("tick", 0, time.Second), countingTask("slow", time.Second, time.Minute),
		countingTask("cancelled", 6*time.Second, 0), countingTask("replaced", 6*time.Second, 0), unnamed, unnamed)
	s.run(4900 * time.Millisecond)
	s.expectCount("once", 0)
	s.run(200 * time.Millisecond)
	s.expectCount("once", 1)
	s.update(func(tx *operator.Tx) error {
		return errors.Join(tx.Cancel("cancelled"), tx.Schedule(countingTask("replaced", time.Hour, 0)))
	})
	s.run(120400 * time.Millisecond)
	for key, want := range map[string]int{"once": 1, "tick": 126, "slow": 3, "cancelled": 0, "replaced": 0, "unnamed": 2} {
		s.expectCount(key, want)
	}
	if stats := s.op.Stats(); stats.Tasks != 3 || stats.TicksMissed != 0 {
		t.Errorf("the operator has %+v", stats)
	}
}

// The times are far apart, since each start on a sim.Network has a clock of its own, up to a minute off.
func TestTasksSurviveARestart(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	storeMust(t, s.seed.Close())
	s.schedule(countingTask("before", 0, 0), countingTask("while down", time.Hour, 0), countingTask("after", 10*time.Hour+5*time.Minute, 0),
		countingTask("hourly", 30*time.Minute, time.Hour), countingTask("tick", 0, time.Second))
	s.run(2 * time.Second)
	s.crash()
	s.network.Advance(10 * time.Hour)
	s.start()
	ticks := s.count("tick")
	s.run(10 * time.Second)
	for key, want := range map[string]int{"before": 1, "while down": 1, "after": 0, "hourly": 1, "tick": ticks + 10} {
		s.expectCount(key, want)
	}
	s.crash()
	s.start()
	s.network.Advance(8 * time.Minute)
	for _, key := range []string{"before", "while down", "after", "hourly"} {
		s.expectCount(key, 1)
	}
}

func TestACrashUndoesOnlyTheTicksSinceTheLastSave(t *testing.T) {
	config := countingOperator()
	config.SaveEvery = 5 * time.Second
	s := newStoreStage(t, config)
	s.schedule(countingTask("tick", 0, 100*time.Millisecond))
	s.run(12 * time.Second)
	ticks, saves := s.count("tick"), s.op.Stats().Saves
	s.crash()
	s.start()
	if lost := ticks - s.count("tick"); lost <= 0 || lost > 50 || saves != 3 {
		t.Errorf("%d of %d ticks are lost, after %d saves", lost, ticks, saves)
	}

	// An acknowledged write may rest on what ticks have done, so it takes that along. Close does too.
	for _, end := range []func(){s.stop, func() { s.schedule(countingTask("other", time.Hour, 0)); s.crash() }} {
		s.run(time.Second)
		ticks = s.count("tick")
		end()
		s.start()
		s.expectCount("tick", ticks)
	}
}

func TestTicksRunWithAnySaveEvery(t *testing.T) {
	for _, every := range []time.Duration{1, math.MaxInt64} {
		t.Run(every.String(), func(t *testing.T) {
			config := countingOperator()
			config.SaveEvery = every
			s := newStoreStage(t, config)
			s.run(time.Second)
			s.schedule(countingTask("tick", 0, time.Second))
			s.run(2500 * time.Millisecond)
			s.expectCount("tick", 3)
		})
	}
}

func TestATaskThatFailsIsRolledBackAndTriedAgain(t *testing.T) {
	config, calls := countingOperator(), map[string]int{}
	config.Tasks["flaky"] = func(tx *operator.Tx, task operator.Task) error {
		_, err := raiseStoredCount(tx, task.Key)
		switch calls[task.Key]++; calls[task.Key] {
		case 1:
			return errors.New("not yet")
		case 2:
			panic("nor now")
		}
		return errors.Join(err, tx.Cancel(task.Key))
	}
	s := newStoreStage(t, config)
	s.schedule(operator.Task{Key: "once", Handler: "flaky"}, operator.Task{Key: "tick", Handler: "flaky", Every: time.Second})
	s.run(10 * time.Second)
	s.expectCount("once", 1)
	s.expectCount("tick", 1)
	if stats := s.op.Stats(); stats.TaskRuns != 6 || stats.TaskFailures != 4 || stats.Tasks != 0 {
		t.Errorf("the operator has %+v", stats)
	}
}

func TestATickThatOverrunsOrExitsHarmsNoOtherOfItsRound(t *testing.T) {
	config, goOn, late := countingOperator(), make(chan struct{}), make(chan error)
	config.Timeout = 500 * time.Millisecond
	config.Tasks["exit"] = func(tx *operator.Tx, _ operator.Task) error {
		defer runtime.Goexit()
		_, err := raiseStoredCount(tx, "n")
		return err
	}
	config.Tasks["slow"] = func(tx *operator.Tx, _ operator.Task) error {
		_, err := raiseStoredCount(tx, "n")
		<-goOn
		late <- tx.Put("n", nil)
		return err
	}
	s := newStoreStage(t, config)
	sound := operator.Task{Handler: "count", Data: []byte("n"), Every: time.Second}
	s.schedule(sound, operator.Task{Handler: "slow", Every: time.Second}, sound, operator.Task{Handler: "exit", Every: time.Second}, sound)
	s.run(500 * time.Millisecond)
	close(goOn)
	storeExpect(t, "a late write", <-late, facade.ErrClosed)
	if s.expectCount("n", 3); s.op.Stats().TaskRuns != 5 || s.op.Stats().TaskFailures != 2 {
		t.Errorf("the operator has %+v", s.op.Stats())
	}
}

func TestATaskEndsWithItsEntity(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	rat := s.spawnPersistent(facade.EntityConfig{})
	tick, distant, freed := countingTask("tick", 0, time.Second), countingTask("distant", 1000*time.Hour, 0), countingTask("freed", time.Hour, 0)
	tick.Entity, distant.Entity, freed.Entity = rat, rat, rat
	s.schedule(tick, distant, freed)
	s.schedule(countingTask("freed", time.Hour, 0))
	s.run(1500 * time.Millisecond)
	s.changePersistent(rat, (*operator.Entity).Despawn)
	for range 2 {
		s.run(3 * time.Second)
		if s.expectCount("tick", 2); s.op.Stats().Tasks != 1 {
			t.Errorf("%d tasks are left, want 1", s.op.Stats().Tasks)
		}
		s.crash()
		s.start()
	}
}

func TestAStoredTaskWaitsForAStartWithItsHandler(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	s.schedule(countingTask("n", 0, 0))
	for want, tasks := range []map[string]operator.TaskHandler{nil, s.config.Tasks} {
		s.stop()
		s.config.Tasks = tasks
		s.start()
		s.run(3 * time.Minute)
		s.expectCount("n", want)
	}
}

func TestAnOperatorHoldsItsMostTasksAndNoMore(t *testing.T) {
	s, random := newStoreStage(t, countingOperator()), rand.New(rand.NewPCG(1, 1))
	s.update(func(tx *operator.Tx) error {
		for range operator.MaxTasks {
			if err := tx.Schedule(operator.Task{Key: fmt.Sprint(random.Uint64()), Handler: "count", After: time.Hour}); err != nil {
				return err
			}
		}
		return nil
	})
	storeExpect(t, "one more", s.op.Update(func(tx *operator.Tx) error { return tx.Schedule(countingTask("n", 0, 0)) }), facade.ErrTooLarge)

	// One that ends makes room at once, and one that is replaced needs none.
	first := fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Uint64())
	s.update(func(tx *operator.Tx) error {
		return errors.Join(tx.Cancel(first), tx.Schedule(countingTask("n", time.Hour, 0)), tx.Schedule(countingTask("n", time.Minute, 0)))
	})
	if tasks := s.op.Stats().Tasks; tasks != operator.MaxTasks {
		t.Errorf("the operator has %d tasks", tasks)
	}
}
