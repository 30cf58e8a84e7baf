package facade

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/internal/limits"
)

// A cache file is this line, the SHA-256 of the rest, and a proto.CacheFile. A later format is as good as none.
const cacheHead, cacheFormat = "throng cache ", "1\n"

// readCache refuses a file that is no cache, since Close would overwrite it.
func (n *Node) readCache(path string, log *slog.Logger) error {
	body, err := keep.Read(path, "cache", 2*limits.CachedStaticBytes)
	if err == nil && !bytes.HasPrefix(body, []byte(cacheHead)[:min(len(body), len(cacheHead))]) {
		err = errors.New("it is not a cache; name another file")
	}
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return fmt.Errorf("%w: Config.CacheFile %q: %w", ErrInvalid, path, err)
	}
	if n.cacheFile = path; missing {
		return nil
	}
	if cached := body[min(len(body), len(cacheHead+cacheFormat)+sha256.Size):]; bytes.Equal(body, sealCache(cached)) {
		n.engine.Statics().Restore(cached)
	} else {
		log.Warn("the cache is damaged or of another release, and starts empty", "file", path)
	}
	return nil
}

func sealCache(cached []byte) []byte {
	sum := sha256.Sum256(cached)
	return slices.Concat([]byte(cacheHead+cacheFormat), sum[:], cached)
}

// writeCache follows the node's goodbye.
func (n *Node) writeCache() error {
	if n.cacheFile == "" {
		return nil
	}
	n.mu.Lock()
	cached := n.engine.Statics().Cache()
	n.mu.Unlock()
	if err := keep.Replace(n.cacheFile, sealCache(cached)); err != nil {
		return fmt.Errorf("%w: writing Config.CacheFile: %w", ErrFailed, err)
	}
	return nil
}
