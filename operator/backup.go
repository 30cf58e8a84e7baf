package operator

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/internal/store"
)

// Backup writes a copy of the store as it is now, while the operator runs on. It holds no key. See [Restore].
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

// Restore makes a store of a backup, having checked all of it. It never overwrites one. The operator needs the key that it
// had when the backup was taken.
func Restore(backup, path string) error {
	if err := store.Check(backup, nil); err != nil {
		return err
	}
	file, err := os.Open(backup)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It has only been read.
	if err = store.Copy(path, file); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("store %s exists, and is never overwritten; stop the operator and move it away first: %w", path, fs.ErrExist)
	}
	return err
}
