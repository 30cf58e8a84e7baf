// Package keep reads and writes the files that a node keeps for its next start. It is an engine part, not public API. It
// imports only ticket and internal.
package keep

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Read returns a regular file of at most so many bytes. Its errors say what the file was to be.
func Read(path, what string, limit int) ([]byte, error) {
	// Opening a pipe would wait for its writer.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("expected a file, and it is a folder or a device")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(body) > limit {
		return nil, fmt.Errorf("it is over %d bytes, so it is no %s; name another file", limit, what)
	}
	return body, err
}

// Replace leaves the old content or the new, even after a crash. Only the user may read it,
// since it tells of other players.
func Replace(path string, body []byte) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(folder, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(body)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	} else if parent, err := os.Open(folder); err == nil {
		_, _ = parent.Sync(), parent.Close() // Not every system can sync a folder.
	}
	return err
}

// SystemCause returns the operating system's part of err, or nil.
func SystemCause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return nil
}
