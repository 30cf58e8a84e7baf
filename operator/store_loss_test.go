package operator_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func (s *storeStage) backup() string {
	var data bytes.Buffer
	path := filepath.Join(s.TempDir(), "backup")
	storeMust(s, s.op.Backup(&data))
	storeMust(s, os.WriteFile(path, data.Bytes(), 0o600))
	return path
}

func (s *storeStage) raise(key string) {
	s.update(func(tx *operator.Tx) error {
		_, err := raiseStoredCount(tx, key)
		return err
	})
}

func TestAStoreThatHasExistedIsNotMadeAgainUnasked(t *testing.T) {
	config, setups := countingOperator(), 0
	config.Setup = func(*operator.Tx) error { setups++; return nil }
	s := newFileStage(t, config)
	s.raise("n")
	backup, store := s.backup(), s.config.Store
	s.stop()
	node := s.join(storeKey(1))
	expectMissing := func(trace string) {
		t.Helper()
		_, err := operator.Attach(node, s.config)
		if _, statErr := os.Stat(store); !errors.Is(err, operator.ErrMissing) || !strings.Contains(err.Error(), trace) || statErr == nil || setups != 1 {
			t.Errorf("got %v after %d setups, and of the store %v", err, setups, statErr)
		}
	}
	storeMust(t, os.Rename(store, store+".away"))
	expectMissing(store + ".owner")
	storeMust(t, os.Rename(store+".owner", backup+".owner"))
	expectMissing(store + ".away")

	storeMust(t, operator.Restore(backup, store))
	s.op = s.attach(node, s.config)
	s.expectCount("n", 1)
	storeExpect(t, "a new store in its place", operator.NewStore(store), fs.ErrExist)
	storeMust(t, errors.Join(s.op.Close(), os.Remove(store), os.Remove(store+".away")))
	expectMissing("operator.NewStore")

	storeMust(t, operator.NewStore(store))
	s.op = s.attach(node, s.config)
	if s.expectCount("n", 0); setups != 2 {
		t.Errorf("Setup has run %d times", setups)
	}
}

func TestAnothersBackupIsNotRestoredWhereAStoreHasBeen(t *testing.T) {
	s := newFileStage(t, countingOperator())
	s.stop()
	storeMust(t, os.Remove(s.config.Store))
	for want, config := range map[error]facade.Config{
		facade.ErrWorld: {World: "another", Key: storeKey(1)}, facade.ErrInvalid: {World: storeWorld, Key: storeKey(2)},
	} {
		node, err := s.network.Join(config)
		storeMust(t, err)
		s.op = s.attach(node, operator.Config{Store: filepath.Join(t.TempDir(), "other")})
		storeExpect(t, "the restore", operator.Restore(s.backup(), s.config.Store), want)
	}
	_, err := os.Stat(s.config.Store)
	storeExpect(t, "the store", err, fs.ErrNotExist)
}

// storeMishaps are what can be done to a store's file while it is open, given an older backup.
func storeMishaps(t *testing.T) map[string]func(store string, backup []byte) error {
	if runtime.GOOS == "windows" {
		t.Skip("here an open store cannot be changed")
	}
	return map[string]func(string, []byte) error{
		"emptied":         func(store string, _ []byte) error { return os.Truncate(store, 0) },
		"cut to its head": func(store string, _ []byte) error { return os.Truncate(store, int64(2*os.Getpagesize())) },
		"copied over":     func(store string, backup []byte) error { return os.WriteFile(store, backup, 0o600) },
		"filled with text": func(store string, _ []byte) error {
			return os.WriteFile(store, bytes.Repeat([]byte("text"), 1<<18), 0o600)
		},
		"deleted": func(store string, _ []byte) error { return os.Remove(store) },
		"replaced": func(store string, backup []byte) error {
			return errors.Join(os.WriteFile(store+".new", backup, 0o600), os.Rename(store+".new", store))
		},
		"moved and replaced": func(store string, backup []byte) error {
			return errors.Join(os.Rename(store, store+".old"), os.WriteFile(store, backup, 0o600))
		},
	}
}

func TestAStoreThatIsChangedWhileInUseStopsItsOperator(t *testing.T) {
	for name, spoil := range storeMishaps(t) {
		for next, use := range map[string]func(*storeStage) error{
			"a write": func(s *storeStage) error {
				return s.op.Update(func(tx *operator.Tx) error { return tx.Put("n", nil) })
			},
			"a read": func(s *storeStage) error {
				_ = s.op.Update(func(tx *operator.Tx) error { tx.Get("n"); return nil }) // A file with no name can still be read.
				s.run(2 * time.Second)
				return s.op.Err()
			},
			"nothing": func(s *storeStage) error { s.run(2 * time.Second); return s.op.Err() },
			"Close":   func(s *storeStage) error { return s.op.Close() },
		} {
			t.Run(name+", then "+next, func(t *testing.T) {
				s := newFileStage(t, countingOperator())
				backup, store := storeBytes(t, s.backup()), s.config.Store
				s.raise("n")
				storeMust(t, spoil(store, backup))
				left, _ := os.ReadFile(store)
				storeExpect(t, next, use(s), operator.ErrDamaged)
				if s.op.Backup(io.Discard) == nil || s.op.Update(func(*operator.Tx) error { return nil }) == nil {
					t.Error("the operator carries on")
				}
				s.stop()
				if after, _ := os.ReadFile(store); !bytes.Equal(after, left) {
					t.Error("the file in the store's place has been written to")
				}
				if name == "deleted" || name == "replaced" {
					rescued, _ := filepath.Glob(store + ".rescued-*")
					s.config.Store += ".restored"
					storeMust(t, operator.Restore(strings.Join(rescued, ""), s.config.Store))
					s.start()
					s.expectCount("n", 1)
				}
			})
		}
	}
}

// On the real clock the change meets commits, reads and backups that are under way.
func TestAStoreThatIsChangedInTheMiddleOfWorkStopsItsOperator(t *testing.T) {
	for name, spoil := range storeMishaps(t) {
		t.Run(name, func(t *testing.T) {
			config := countingOperator()
			config.Store, config.SaveEvery = filepath.Join(t.TempDir(), "world.db"), 10*time.Millisecond
			config.Setup = func(tx *operator.Tx) error { return tx.Schedule(countingTask("tick", 0, 10*time.Millisecond)) }
			op, err := operator.Attach(joinOnLoopback(t, facade.Config{}), config)
			storeMust(t, err)
			var backup bytes.Buffer
			storeMust(t, op.Backup(&backup))
			var others sync.WaitGroup
			others.Go(func() {
				for op.Err() == nil {
					_ = op.Backup(io.Discard) // It fails in the end.
				}
			})
			for round := 0; err == nil || op.Backup(io.Discard) == nil; round++ {
				if round == 5 {
					others.Go(func() {
						if err := spoil(config.Store, backup.Bytes()); err != nil {
							t.Error(err)
						}
					})
				}
				err = op.Update(func(tx *operator.Tx) error { return tx.Put(fmt.Sprint(round%50), tx.Get("tick")) })
			}
			others.Wait()
			storeExpect(t, "the next write", op.Update(func(tx *operator.Tx) error { return tx.Put("n", nil) }), operator.ErrDamaged)
			storeMust(t, op.Close())
		})
	}
}

func TestATornMetaPageIsRepairedAndTheLossIsNamed(t *testing.T) {
	for _, later := range []bool{false, true} {
		t.Run(fmt.Sprint("the later page: ", later), func(t *testing.T) {
			s := newFileStage(t, countingOperator())
			s.raise("n")
			s.raise("gone")
			s.update(func(tx *operator.Tx) error { return tx.Put("map", make([]byte, 100_000)) })
			s.update(func(tx *operator.Tx) error {
				return errors.Join(tx.Put("n", []byte("2")), tx.Put("gone", nil), tx.Schedule(countingTask("new", time.Hour, 0)))
			})
			s.crash()
			data, pages := storeBytes(t, s.config.Store), []int{0, os.Getpagesize()}
			if commit := func(page int) uint64 { return binary.NativeEndian.Uint64(data[page+64:]) }; commit(pages[1]) > commit(pages[0]) == later {
				slices.Reverse(pages)
			}
			clear(data[pages[0]:][:512])
			storeMust(t, os.WriteFile(s.config.Store, data, 0o600))
			node := s.join(storeKey(1))
			if _, err := operator.Attach(node, s.config); !errors.Is(err, operator.ErrDamaged) || !strings.Contains(err.Error(), "throng operator repair") {
				t.Error(err)
			}

			want, count := []string(nil), 2
			if later {
				want, count = []string{`the task "new"`, `the value "gone"`, `the value "n"`}, 1
			}
			if repaired, lost, err := operator.Repair(s.config.Store); !repaired || err != nil || !slices.Equal(lost, want) {
				t.Errorf("%v, %q, %v; want %q", repaired, lost, err, want)
			}
			if repaired, _, err := operator.Repair(s.config.Store); repaired || err != nil {
				t.Errorf("a second repair: %v, %v", repaired, err)
			}
			s.op = s.attach(node, s.config)
			s.expectCount("n", count)

			s.crash()
			data = storeBytes(t, s.config.Store)
			clear(data[:2*os.Getpagesize()])
			storeMust(t, os.WriteFile(s.config.Store, data, 0o600))
			expectStoreRefused(t, s.config.Store, operator.ErrDamaged, func() error {
				_, _, err := operator.Repair(s.config.Store)
				return err
			})
		})
	}
}
