package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// A disk with fewer free bytes than this is full: it holds about one value of the largest size.
const leastRoom = 1 << 20

// Health implements Store. A commit that has succeeded proves little, since it may have fitted in pages that
// the store had already.
func (s *File) Health() error {
	if err := s.checkFile(); err != nil {
		return err
	}
	_ = s.view(func(tx *bbolt.Tx) error { // The mapping stays meanwhile.
		s.unmap(tx)
		return nil
	})
	refused := s.refused.Load()
	if free, known := freeBytes(s.file); known && free < uint64(max(refused, leastRoom)) {
		return fmt.Errorf("its disk is full, with %d bytes free", free)
	}
	if refused == 0 {
		return nil
	}
	if err := s.probe(); err != nil {
		return fmt.Errorf("it has no room to grow: %w", err)
	}
	s.refused.CompareAndSwap(refused, 0)
	return nil
}

// probe writes as a growing store would, since a quota or a limit on files does not show in the free space.
func (s *File) probe() error {
	file, err := os.CreateTemp(filepath.Dir(s.path), ".probe-*")
	if errors.Is(err, fs.ErrPermission) {
		return nil // The store can grow in a folder that takes no new file.
	} else if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	noise := make([]byte, leastRoom) // Zeros take no room on a disk that compresses.
	_, _ = rand.Read(noise)          // It never fails.
	if _, err = file.WriteAt(noise, probeOffset(s.Size())); err != nil {
		return err
	}
	return file.Sync()
}
