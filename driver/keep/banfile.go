package keep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/peer/ticket"
)

const banFileRetry = time.Second

// A BanFile keeps a node's bans for its next start. It is safe from any goroutine.
type BanFile struct {
	path string
	log  *slog.Logger

	// Held for each write, and taken before mu.
	writing sync.Mutex
	onDisk  []byte

	mu     sync.Mutex
	latest []*ticket.Ban
	// Whether a write of latest is yet to begin.
	stale, closed bool
	timer         *time.Timer
	err           error
}

// OpenBanFile returns the bans in a file, or none if it is missing. It writes nothing.
func OpenBanFile(path string, log *slog.Logger) (*BanFile, []*ticket.Ban, error) {
	f := &BanFile{path: path, log: log}
	var err error
	if f.onDisk, err = Read(path, "list of bans", ticket.MaxBanList); errors.Is(err, fs.ErrNotExist) {
		return f, nil, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w ban file %q: %w", failure.ErrInvalid, path, cmp.Or(SystemCause(err), err))
	}
	bans, err := ticket.ParseBanList(f.onDisk)
	if err != nil {
		return nil, nil, f.Refuse(err)
	}
	return f, bans, nil
}

// Refuse words a fault in what the file holds.
func (f *BanFile) Refuse(why error) error {
	return fmt.Errorf("ban file %q: %w; it has been left as it is, so put a copy in its place, or move it away to start without it", f.path, why)
}

// Set has the bans written soon, and does not wait for the disk.
func (f *BanFile) Set(bans []*ticket.Ban) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.latest = bans
	f.writeAfter(0)
}

// writeAfter is called with mu. It lets no more than one write wait behind another.
func (f *BanFile) writeAfter(delay time.Duration) {
	if !f.stale && !f.closed {
		f.timer = time.AfterFunc(delay, func() { _ = f.Flush() }) // Err has it.
	}
	f.stale = true
}

// Flush returns once the latest bans are on disk. After an error, it tries again by itself.
func (f *BanFile) Flush() (err error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	f.mu.Lock()
	bans, stale := f.latest, f.stale
	if f.stale = false; f.timer != nil {
		f.timer.Stop()
	}
	f.mu.Unlock()
	if !stale {
		return nil
	}
	list := ticket.BanList(bans)
	if !bytes.Equal(list, f.onDisk) {
		err = Replace(f.path, list)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		f.onDisk, f.err = list, nil
		return nil
	}
	if f.err == nil {
		f.log.Error("the bans cannot be kept for the next start", "file", f.path, "error", err)
	}
	f.err = fmt.Errorf("%w: writing ban file %q: %w", failure.ErrFailed, f.path, cmp.Or(SystemCause(err), err))
	f.writeAfter(banFileRetry)
	return f.err
}

// Err is that of the last write.
func (f *BanFile) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Close is the last Flush.
func (f *BanFile) Close() error {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	return f.Flush()
}
