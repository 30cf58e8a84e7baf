package operator_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

func storeBytes(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	storeMust(tb, err)
	return data
}

// expectStoreRefused has a call fail with the file's name, and leave the file as it was.
func expectStoreRefused(t *testing.T, path string, want error, call func() error) {
	t.Helper()
	before := storeBytes(t, path)
	if err := call(); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want %v and the name of the file", err, want)
	}
	if !bytes.Equal(storeBytes(t, path), before) {
		t.Error("the file has changed")
	}
}

func (s *storeStage) expectAttachRefused(node *facade.Node, want error) {
	s.Helper()
	expectStoreRefused(s.T, s.config.Store, want, func() error {
		_, err := operator.Attach(node, s.config)
		return err
	})
}

func TestADamagedOrNewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) { storeMust(t, os.WriteFile(path, change(storeBytes(t, path)), 0o600)) }
	}
	edit := func(change func(*bbolt.Tx) error) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db, err := bbolt.Open(path, 0o600, nil)
			storeMust(t, err)
			storeMust(t, errors.Join(db.Update(change), db.Close()))
		}
	}
	wipePage := func(page int) func(*testing.T, string) {
		return rewrite(func(b []byte) []byte { clear(b[page*os.Getpagesize():][:512]); return b })
	}
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		want  error
	}{
		"empty":             {rewrite(func([]byte) []byte { return nil }), operator.ErrDamaged},
		"a line of text":    {rewrite(func([]byte) []byte { return []byte("world = 1\n") }), operator.ErrDamaged},
		"much text":         {rewrite(func([]byte) []byte { return bytes.Repeat([]byte("text"), 1<<16) }), operator.ErrDamaged},
		"cut short":         {rewrite(func(b []byte) []byte { return b[:len(b)-1] }), operator.ErrDamaged},
		"cut to its head":   {rewrite(func(b []byte) []byte { return b[:2*os.Getpagesize()] }), operator.ErrDamaged},
		"a changed value":   {rewrite(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("100 gold"), []byte("900 gold")) }), operator.ErrDamaged},
		"first page wiped":  {wipePage(0), operator.ErrDamaged},
		"second page wiped": {wipePage(1), operator.ErrDamaged},
		"a lost record":     {edit(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("values")).Delete([]byte("purse")) }), operator.ErrDamaged},
		"a lost table":      {edit(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("tasks")) }), operator.ErrDamaged},
		"another program's": {edit(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("meta")) }), operator.ErrDamaged},
		"a newer format": {edit(func(tx *bbolt.Tx) error {
			return errors.Join(tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("3")), tx.DeleteBucket([]byte("values")))
		}), facade.ErrVersion},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFileStage(t, countingOperator())
			s.update(func(tx *operator.Tx) error { return tx.Put("purse", []byte("100 gold")) })
			s.crash()
			c.spoil(t, s.config.Store)
			node := s.join(storeKey(1))
			s.expectAttachRefused(node, c.want)

			restored := filepath.Join(t.TempDir(), "restored.db")
			expectStoreRefused(t, s.config.Store, c.want, func() error { return operator.Restore(s.config.Store, restored) })
			_, err := os.Stat(restored)
			storeExpect(t, "a store from a bad backup", err, fs.ErrNotExist)

			// The node is none the worse.
			s.config.Store = restored
			s.attach(node, s.config)
		})
	}
}

func TestALockedStoreIsRefusedAndItsOperatorUndisturbed(t *testing.T) {
	s := newFileStage(t, countingOperator())
	s.expectAttachRefused(s.join(nil), operator.ErrLocked)
	p := s.player()
	p.expectAnswer(p.send(countingRequest("n", "")), "1")
}

func TestAStoreIsOnlyForItsOwnWorldAndKey(t *testing.T) {
	s := newFileStage(t, countingOperator())
	s.crash()
	s.expectAttachRefused(s.join(storeKey(2)), facade.ErrInvalid)
	abroad, err := s.network.Join(facade.Config{World: "another", Key: storeKey(1)})
	storeMust(t, err)
	s.expectAttachRefused(abroad, facade.ErrWorld)
}
