//go:build linux || darwin

package operator_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// limitFileSize fails each write of the process beyond an offset, until the function that it returns is called.
func limitFileSize(t *testing.T, size int64) (lift func()) {
	var before syscall.Rlimit
	storeMust(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	storeMust(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: before.Max}))
	lift = func() { storeMust(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(lift)
	return lift
}

// ranInChild runs the test in a process of its own, unless this is that one, since a limit holds for a whole process.
func ranInChild(t *testing.T) bool {
	if os.Getenv(storeChildVariable) != "" {
		return false
	}
	onlyOnFiles(t)
	t.Parallel()
	if output, err := storeChild(t, "full").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return true
}

// Only on the real clock do ticks go on during a save.
func TestTicksLoseNothingToSavesThatFailBesideThem(t *testing.T) {
	if ranInChild(t) {
		return
	}
	var ticks atomic.Int64
	config := countingOperator()
	config.Store, config.SaveEvery = filepath.Join(t.TempDir(), "world.db"), 10*time.Millisecond
	config.Setup = func(tx *operator.Tx) error {
		return tx.Schedule(operator.Task{Handler: "mark", Every: 10 * time.Millisecond})
	}
	config.Tasks["mark"] = func(tx *operator.Tx, _ operator.Task) error {
		ticks.Add(1)
		count, err := raiseStoredCount(tx, "n")
		return errors.Join(err, tx.Put("mark/"+string(count), count))
	}
	node := joinOnLoopback(t, facade.Config{})
	op, err := operator.Attach(node, config)
	storeMust(t, err)
	await := func(done func() bool) {
		for frames := time.Tick(time.Millisecond); !done(); {
			<-frames
		}
	}
	for range 3 {
		saves := op.Stats().Saves
		await(func() bool { return op.Stats().Saves > saves+5 })
		lift := limitFileSize(t, 0)
		await(func() bool { return op.Err() != nil })
		lift()
	}
	storeMust(t, op.Close())

	config.Tasks = nil
	op, err = operator.Attach(node, config)
	storeMust(t, err)
	storeMust(t, op.Update(func(tx *operator.Tx) error {
		if marks := len(maps.Collect(tx.Scan("mark/"))); marks != int(ticks.Load()) || storedCount(tx, "n") != marks {
			t.Errorf("%d ticks have left %d marks and a count of %d", ticks.Load(), marks, storedCount(tx, "n"))
		}
		return nil
	}))
}

func TestAFullDiskFailsTheRequestAndLosesNothing(t *testing.T) {
	if ranInChild(t) {
		return
	}
	config := countingOperator()
	config.SaveEvery = time.Hour
	config.Services["hoard"] = func(tx *operator.Tx, r operator.Request) ([]byte, error) {
		count, countErr := raiseStoredCount(tx, "n")
		_, spawnErr := tx.Spawn(facade.EntityConfig{Kind: "chest"})
		return count, errors.Join(countErr, spawnErr, tx.Put("hoard/"+string(r.Data), make([]byte, 20_000)))
	}
	s := newStoreStage(t, config)
	p, cart := s.player(), s.spawnPersistent(facade.EntityConfig{Kind: "cart", Claimable: true})
	s.schedule(countingTask("tick", 0, 100*time.Millisecond))
	s.within(5*time.Second, "the cart shows", func() bool { return p.lists(cart) })
	hoard := func(number int) facade.Answered {
		name := strings.Repeat("i", number)
		return p.await(p.send(facade.Request{Service: "hoard", Key: name, Data: []byte(name)}))
	}

	// The first has the file grown ahead of its data, so that the disk fills in the middle of a commit.
	storeMust(t, hoard(1).Err)
	lift, kept := limitFileSize(t, s.op.Stats().StoreBytes+250_000), 1
	answer := hoard(2)
	for ; answer.Err == nil && kept < 20; answer = hoard(kept + 1) {
		kept++
	}
	storeExpect(t, "the request", answer.Err, facade.ErrFailed)
	if s.expectCount("n", kept); kept == 1 || s.op.Stats().Entities != 1+kept {
		t.Fatalf("%d requests were served, and the operator has %+v", kept, s.op.Stats())
	}

	lift()
	s.schedule(countingTask("due meanwhile", 2*time.Second, 0))
	s.run(time.Second)

	// Now nothing at all can be written.
	lift = limitFileSize(t, 0)
	storeExpect(t, "Update", s.op.Update(func(tx *operator.Tx) error { return tx.Put("n", nil) }), facade.ErrFailed)
	ticks := s.count("tick")
	storeMust(t, p.Claim(cart))
	storeExpect(t, "another request", hoard(kept+1).Err, facade.ErrFailed)
	storeMust(t, hoard(kept).Err) // Its answer is on disk.
	s.run(5 * time.Second)
	s.expectCount("tick", ticks)
	s.expectCount("due meanwhile", 0)
	if err := s.op.Err(); err == nil || !strings.Contains(err.Error(), s.config.Store) || s.op.Stats().Lent != 0 {
		t.Errorf("the operator says %v, and has %+v", err, s.op.Stats())
	}
	storeMust(t, s.op.Backup(new(bytes.Buffer)))

	lift()
	s.within(2*time.Second, "the operator recovers", func() bool { return s.op.Err() == nil && s.count("tick") > ticks })
	storeMust(t, hoard(kept+1).Err)

	// A write that fits in the pages that the store has does not make a full disk healthy.
	lift = limitFileSize(t, s.op.Stats().StoreBytes+100_000)
	storeExpect(t, "a large value", s.op.Update(func(tx *operator.Tx) error { return tx.Put("map", make([]byte, operator.MaxValueSize)) }), facade.ErrFailed)
	for range 3 {
		storeMust(t, p.ask("count", "small").Err)
		storeExpect(t, "the health after a small write", s.op.Err(), facade.ErrFailed)
		s.run(time.Second)
	}
	lift()

	// With no task or request to try the disk, the operator does so itself.
	s.run(2 * time.Second)
	lift = limitFileSize(t, 0)
	storeExpect(t, "a last request", hoard(kept+2).Err, facade.ErrFailed)
	lift()
	s.within(2*time.Second, "the operator recovers unasked", func() bool { return s.op.Err() == nil })

	s.crash()
	s.start()
	s.expectCount("n", kept+1)
	s.expectCount("due meanwhile", 1)
	if s.op.Stats().Entities != kept+2 || s.count("tick") < ticks {
		t.Errorf("after a restart the operator has %+v", s.op.Stats())
	}
}
