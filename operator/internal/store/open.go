package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/throng/throng/internal/newfile"
)

const (
	// A process that has just been killed needs a moment to let go of its lock.
	lockTimeout = 500 * time.Millisecond
	// A commit that outgrows the mapping waits for every backup, so there is this much room from the start. On Windows the
	// file would be made as large.
	mappedSize = 1 << 30
	// In a larger file, the static entities are checked while the operator runs.
	largeSize = 32 << 20
)

// Create makes an empty store. Its error wraps fs.ErrExist if the path is taken.
func Create(path string) error {
	if err := newfile.Create(path, initialise); err != nil {
		return fmt.Errorf("making store %s: %w", path, err)
	}
	return nil
}

// Open has validate see the store before anything is written, and perhaps refuse it.
func Open(path string, validate func(Reader) error) (*File, error) {
	var first scope
	if info, err := os.Stat(path); err == nil && info.Size() > largeSize {
		first = func(t Table) bool { return !t.static() }
	}
	if err := check(path, first, validate); err != nil {
		return nil, err
	}
	options := bbolt.Options{FreelistType: bbolt.FreelistMapType}
	if runtime.GOOS != "windows" && strconv.IntSize == 64 {
		options.InitialMmapSize = mappedSize
	}
	s, _, err := open(path, options)
	if err != nil {
		return nil, err
	}
	if err = s.reserve(); err == nil {
		err = s.migrate()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("store %s: %w", path, err), s.Close())
	}
	if first != nil {
		s.checking.Go(s.checkStatics)
	}
	return s, nil
}

// migrate brings the store to the present format.
func (s *File) migrate() error {
	var format int
	if err := s.view(func(tx *bbolt.Tx) error { format = formatOf(tx); return nil }); err != nil || format == Format {
		return err
	}
	return s.commit(func(tx *bbolt.Tx) ([]Row, error) { return nil, addTables(tx) })
}

func addTables(tx *bbolt.Tx) error {
	for _, table := range tables {
		if _, err := tx.CreateBucketIfNotExists([]byte(table)); err != nil {
			return err
		}
	}
	return tx.Bucket(meta).Put(formatKey, []byte(strconv.Itoa(Format)))
}

// open says whether a meta page is torn.
func open(path string, options bbolt.Options) (s *File, torn bool, err error) {
	s = new(File)
	if s.path, err = filepath.Abs(path); err != nil {
		return nil, false, err
	}
	options.Timeout = lockTimeout
	options.OpenFile = func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
		s.file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
		return s.file, err
	}
	if s.db, err = bbolt.Open(path, 0, &options); err != nil {
		return nil, false, explain(path, err)
	}
	s.pageSize = uint64(s.db.Info().PageSize)
	if s.head, torn, err = latestHead(s.file, s.pageSize); err == nil {
		s.kept, err = readHead(s.file, s.pageSize, s.head.field(metaCommit)%2)
	}
	if err != nil {
		return nil, false, errors.Join(explain(path, err), s.db.Close())
	}
	s.size.Store(int64(s.head.field(metaPages) * s.pageSize))
	return s, torn, nil
}

func initialise(draft *os.File) error {
	db, err := bbolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	return errors.Join(db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket(meta)
		if err != nil {
			return err
		}
		return errors.Join(addTables(tx), bucket.Put(sealKey, seal{}.bytes()))
	}), db.Close())
}

// Idle says why a store cannot be opened for now. It reads none of it.
func Idle(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return explain(path, err)
	} else if err == nil {
		_ = db.Close() // Nothing has been written.
	}
	return nil
}

func explain(path string, err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("store %s is %w by another operator; stop that one, or name another file", path, ErrLocked)
	case errors.As(err, new(*fs.PathError)) && !errors.Is(err, io.EOF):
		return fmt.Errorf("store: %w", err)
	}
	return damaged(path, err)
}

func damaged(path string, why error) error {
	return fmt.Errorf("store %s is %w: %w; it has been left as it is, so move it away and restore a backup", path, ErrDamaged, why)
}

// Near returns the files of a folder that begin as a store does.
func Near(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // A folder that cannot be read shows none.
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); entry.Type().IsRegular() && beginsWithHead(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func beginsWithHead(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // It has only been read.
	first, err := readHead(file, 0, 0)
	return err == nil && first.whole()
}
