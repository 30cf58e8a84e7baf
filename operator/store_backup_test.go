package operator_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// A pausingWriter lets the world go on before it takes its first bytes.
type pausingWriter struct {
	written   bytes.Buffer
	meanwhile func()
}

func (w *pausingWriter) Write(b []byte) (int, error) {
	if w.written.Len() == 0 {
		w.meanwhile()
	}
	return w.written.Write(b)
}

func TestABackupIsOneMomentOfARunningOperator(t *testing.T) {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		t.Skip("here a commit that grows the store waits for the backup")
	}
	s := newStoreStage(t, countingOperator())
	door, p := s.spawnPersistent(facade.EntityConfig{Kind: "door"}), s.player()
	s.schedule(countingTask("tick", 0, 100*time.Millisecond))
	p.expectAnswer(p.send(countingRequest("n", "early")), "1")
	s.run(500 * time.Millisecond)
	ticks := s.count("tick")

	backup := &pausingWriter{meanwhile: func() {
		p.expectAnswer(p.send(countingRequest("n", "")), "2")
		s.changePersistent(door, (*operator.Entity).Despawn)
		s.update(func(tx *operator.Tx) error { return tx.Put("map", make([]byte, operator.MaxValueSize)) })
		s.within(3*time.Second, "the door goes", func() bool { return !p.lists(door) })
	}}
	storeMust(t, s.op.Backup(backup))
	path := filepath.Join(t.TempDir(), "backup.db")
	storeMust(t, os.WriteFile(path, backup.written.Bytes(), 0o600))

	s.crash()
	storeExpect(t, "a restore over a store", operator.Restore(path, s.config.Store), fs.ErrExist)
	_, err := operator.Move(s.config.Store, path+".old", s.op.Node().ID())
	storeMust(t, err)
	storeMust(t, operator.Restore(path, s.config.Store))
	s.start()
	s.expectCount("n", 1)
	s.expectCount("tick", ticks)
	p.expectAnswer(p.send(countingRequest("n", "early")), "1")
	s.within(15*time.Second, "the door is back and the tick runs", func() bool { return p.lists(door) && s.count("tick") > ticks })
}

func TestABackupThatCannotBeWrittenFailsAndHarmsNothing(t *testing.T) {
	s := newStoreStage(t, countingOperator())
	file, err := os.Create(filepath.Join(t.TempDir(), "backup.db"))
	storeMust(t, err)
	storeMust(t, file.Close())
	if s.op.Backup(file) == nil {
		t.Error("a backup to a closed file has succeeded")
	}
	p := s.player()
	p.expectAnswer(p.send(countingRequest("n", "")), "1")
	storeExpect(t, "a missing backup", operator.Restore(file.Name()+".gone", file.Name()+".new"), fs.ErrNotExist)
}

func TestASlowBackupDoesNotBloatTheStore(t *testing.T) {
	s := newFileStage(t, countingOperator())
	rewrite := func() {
		for range 50 {
			s.update(func(tx *operator.Tx) error { return tx.Put("map", make([]byte, 100_000)) })
		}
	}
	rewrite()
	before := s.op.Stats().StoreBytes
	reader, writer := io.Pipe()
	ended := make(chan error)
	go func() { ended <- s.op.Backup(writer) }()
	_, err := reader.Read(make([]byte, 1))
	storeMust(t, err)
	if rewrite(); s.op.Stats().StoreBytes > 2*before {
		t.Errorf("the store has grown from %d to %d bytes", before, s.op.Stats().StoreBytes)
	}
	storeMust(t, reader.Close())
	storeExpect(t, "a backup that was not taken", <-ended, io.ErrClosedPipe)
}

func TestNothingIsAcknowledgedWhileTheStoreIsNotInItsPlace(t *testing.T) {
	s := newFileStage(t, countingOperator())
	p := s.player()
	storeMust(t, os.Rename(s.config.Store, s.config.Store+".away"))
	storeExpect(t, "a request", p.ask("count", "sold").Err, facade.ErrFailed)
	storeExpect(t, "the health", s.op.Err(), facade.ErrFailed)
	storeMust(t, os.Rename(s.config.Store+".away", s.config.Store))
	p.expectAnswer(p.send(countingRequest("sold", "")), "1")
}
