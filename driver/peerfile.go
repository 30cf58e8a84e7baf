package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

// ReadPeerFile returns the list that seam.Remember stored at path, or nil if there is none yet.
func ReadPeerFile(path string) ([]byte, error) {
	body, err := keep.Read(path, "peer list", seam.MaxPeerList)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%w peer file %q: %w", failure.ErrInvalid, path, cmp.Or(keep.SystemCause(err), err))
	}
	return body, nil
}

// A peerFile holds the latest list that is not on disk yet. A writer runs only while there is one.
type peerFile struct {
	mu        sync.Mutex
	unwritten *[]byte
	writing   bool
	warning   sync.Once
}

func (d *Driver) remember(body []byte) {
	if d.config.PeerFile == "" {
		return
	}
	f := &d.peerFile
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwritten = &body
	if !f.writing {
		f.writing = true
		d.tasks.Go(d.writePeerFile)
	}
}

// take gives the writer the latest list. With none to give, it dismisses the writer.
func (f *peerFile) take() (body *[]byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	body, f.unwritten = f.unwritten, nil
	f.writing = body != nil
	return body
}

func (d *Driver) writePeerFile() {
	for body := d.peerFile.take(); body != nil; body = d.peerFile.take() {
		if err := keep.Replace(d.config.PeerFile, *body); err != nil {
			d.peerFile.warning.Do(func() {
				d.config.Logger.Warn("cannot remember peers for the next start", "file", d.config.PeerFile, "err", err)
			})
		}
	}
}
