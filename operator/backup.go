package operator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// Backup writes a copy of the store as it is now, in the form of a file, while the operator runs on. It holds no key. See [Restore].
func (o *Operator) Backup(to io.Writer) error {
	if to == nil {
		return fmt.Errorf("%w: the backup's writer is nil", facade.ErrInvalid)
	}
	o.mu.Lock()
	halted := o.halted
	if halted == nil {
		o.takeLoanNews()
		_ = o.commit(&batch{}) // On a full disk, a backup of what is there is worth the more.
		o.publish()
	}
	o.mu.Unlock()
	if errors.Is(halted, errClosed) {
		return halted
	}
	return o.store.Backup(to)
}

// Restore makes a store of a backup, in a file or a database, having checked all of it. It never overwrites one. The operator
// needs the key that it had when the backup was taken. Where an operator has had its file, it refuses another's backup as Attach would.
func Restore(backup, location string) error {
	if err := checkLocation(location); err != nil {
		return err
	}
	validate := func(store.Reader) error { return nil }
	if !postgres.Named(location) {
		if marked, err := readMarker(location + markerSuffix); err != nil {
			return err
		} else if marked != nil {
			validate = marked.mayRestore
		}
	}
	return restore(backup, location, validate)
}

// RestoreFor is Restore for the operator of a throng.toml, and returns the [StoreName]. It refuses a backup of another
// world or authority with facade.ErrWorld, and one of another operator with facade.ErrInvalid.
func RestoreFor(backup, settings string) (name string, err error) {
	location, own, err := storeOf(settings)
	if err != nil {
		return "", err
	}
	return StoreName(location), restore(backup, location, own.mayRestore)
}

func restore(backup, location string, validate func(store.Reader) error) error {
	if postgres.Named(backup) {
		return fmt.Errorf("%w: a backup is a file; to take a store out of a database, move it", facade.ErrInvalid)
	}
	if postgres.Named(location) {
		return restoreToDatabase(backup, location, validate)
	}
	if err := store.Check(backup, validate); err != nil {
		return err
	}
	file, err := os.Open(backup)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It has only been read.
	return notOverwritten(location, store.Copy(location, file))
}

func restoreToDatabase(backup, location string, validate func(store.Reader) error) (copyErr error) {
	err := store.Check(backup, func(from store.Reader) error {
		stored, err := readFacts(from)
		if err = errors.Join(err, validate(from)); err != nil {
			return err
		} else if stored == nil {
			return fmt.Errorf("%w: no operator has used it", facade.ErrInvalid)
		}
		_, copyErr = copyChecked(from, location, stored.Peer)
		return nil
	})
	return cmp.Or(err, copyErr)
}
