package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"

	"github.com/throng/throng/internal/newfile"
)

// bbolt takes its file for its own. This keeps it away from one that another program has changed, where it would panic,
// give another store's records, or write into a backup that has been copied there.

// Windows lets nobody cut a mapped file short, and sizes it in another way.
const canBeCut = runtime.GOOS != "windows"

var (
	errOverwritten = errors.New("it has been cut short or written over")
	errMoved       = errors.New("its file has been moved; put it back")
)

// Lost says why the store is of no more use, or is nil. The error wraps ErrDamaged.
func (s *File) Lost() error {
	if why := s.lost.Load(); why != nil {
		return *why
	}
	return nil
}

func (s *File) lose(why error) error {
	s.lost.CompareAndSwap(nil, new(fmt.Errorf("%w while in use: %w", ErrDamaged, why)))
	return s.Lost()
}

// transact rolls back whatever use has not committed.
func (s *File) transact(writable bool, use func(*bbolt.Tx) error) (err error) {
	var tx *bbolt.Tx
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = s.lose(fmt.Errorf("it has been cut short or written over, or its disk has failed (%.200v)", fault))
			if tx == nil {
				s.jammed.Store(true)
			}
		}
		if tx != nil {
			_ = tx.Rollback() // It reads no page, and after a commit does nothing.
		}
	}()
	if tx, err = s.begin(writable); err != nil {
		return err
	}
	return use(tx)
}

func (s *File) view(read func(*bbolt.Tx) error) error { return s.transact(false, read) }

func (s *File) begin(writable bool) (*bbolt.Tx, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkHead(); err != nil {
		return nil, err
	}
	return s.db.Begin(writable)
}

// checkHead needs s.mu. It holds during a commit too.
func (s *File) checkHead() error {
	if err := s.Lost(); err != nil {
		return err
	}
	switch there, err := readHead(s.file, s.pageSize, s.kept.page); {
	case errors.Is(err, os.ErrClosed):
		return err
	case err != nil || there != s.kept:
		return s.lose(errOverwritten)
	}
	return nil
}

// advanceHead follows a commit, and finds a change that was made in the middle of it.
func (s *File) advanceHead() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkHead(); err != nil {
		return err
	}
	next, err := readHead(s.file, s.pageSize, 1-s.kept.page)
	if err != nil || !next.whole() || next.field(metaCommit) != s.head.field(metaCommit)+1 {
		return s.lose(errOverwritten)
	}
	s.head, s.kept = next, next
	s.size.Store(int64(next.field(metaPages) * s.pageSize))
	if !canBeCut {
		return nil
	}
	// A commit fills out a file that is cut short under it, with holes. But it leaves that of another size than it would have.
	info, err := s.file.Stat()
	if needed := s.Size() + int64(s.pageSize); err != nil || info.Size() < needed || needed <= s.extent && info.Size() != s.extent {
		return s.lose(errOverwritten)
	}
	s.extent = info.Size()
	return nil
}

// reserve keeps a page beyond the data, as bbolt does once it has grown a file. No write reaches that far.
func (s *File) reserve() error {
	if s.noteGrowth(); !canBeCut || s.extent >= s.Size()+int64(s.pageSize) {
		return nil
	}
	s.extent = s.Size() + int64(s.pageSize)
	return s.file.Truncate(s.extent)
}

// noteGrowth also follows a commit that has failed, perhaps after it had grown the file.
func (s *File) noteGrowth() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if info, err := s.file.Stat(); err == nil {
		s.extent = max(s.extent, info.Size())
	}
}

// checkFile says why the next start would not find what is written now.
func (s *File) checkFile() error {
	s.mu.Lock()
	err, extent := s.checkHead(), s.extent
	s.mu.Unlock()
	own, statErr := s.file.Stat()
	if err = cmp.Or(err, statErr); err != nil {
		return err
	}
	switch there, err := os.Stat(s.path); {
	case own.Size() < extent:
		return s.lose(errOverwritten)
	case err == nil && os.SameFile(there, own):
		return nil
	case deleted(own):
		s.rescuing.Do(s.rescue)
		return s.Lost()
	case err == nil:
		return s.lose(errors.New("it has been moved, and another file is in its place"))
	}
	return errMoved
}

// rescue saves a file that has no name left, and so would end with the process.
func (s *File) rescue() {
	path := s.path + ".rescued-" + time.Now().UTC().Format("20060102T150405")
	outcome := "all that it held is in " + path + ", which can be restored like a backup"
	if err := newfile.Create(path, func(draft *os.File) error { return s.writeTo(draft) }); err != nil {
		outcome = fmt.Sprintf("no copy could be saved (%v), so restore a backup", err)
	}
	_ = s.lose(errors.New("it has been deleted or replaced; " + outcome))
}
