// Package newfile makes files that are whole or absent, private to their owner, and never take another's place. It imports
// nothing of Throng's.
package newfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Create has fill write a draft, and links that into place. Its error wraps fs.ErrExist if the path is taken.
func Create(path string, fill func(draft *os.File) error) error {
	folder := filepath.Dir(path)
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".draft-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }()
	if err := fill(draft); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err = os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyTo(path, draft) // Some file systems have no links.
	}
	if parent, openErr := os.Open(folder); openErr == nil {
		_, _ = parent.Sync(), parent.Close() // Not every system can sync a folder.
	}
	return err
}

// Write is Create for contents that are at hand.
func Write(path string, contents []byte) error {
	return Create(path, func(draft *os.File) error {
		_, err := draft.Write(contents)
		return err
	})
}

func copyTo(path string, draft *os.File) error {
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, draft)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
