package operator

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/newfile"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
	"github.com/throng/throng/operator/worldfile"
)

// A marker is a file that says whose store has been in use. There is one beside the store, and one beside the settings in
// case the store's whole folder is gone.
const markerSuffix = ".owner"

// An owner is whose a store is.
type owner struct {
	World string        `json:"world"`
	Peer  facade.PeerID `json:"peer"`
	// WorldID stands for the authority too. It is empty in an open world, and in a store that does not say.
	WorldID string `json:"world_id,omitzero"`
}

func ownerOf(world, authority string, key ed25519.PrivateKey) owner {
	own := owner{World: world, Peer: facade.PeerIDOf(key)}
	if public, err := ident.ParsePeer(authority); err == nil {
		own.WorldID = worldIDText(ident.WorldOf(world, public[:]))
	}
	return own
}

func worldIDText(id ident.WorldID) string { return hex.EncodeToString(id[:]) }

// mayOpen lets the authority differ, so that a studio whose key has leaked can keep its store.
func (o owner) mayOpen(stored owner) error {
	switch {
	case stored.World != o.World:
		return fmt.Errorf("%w: it is of world %q, and this operator is in %q", facade.ErrWorld, stored.World, o.World)
	case stored.Peer != o.Peer:
		return fmt.Errorf("%w: it belongs to operator %s, and this one is %s; use the key that it was made with", facade.ErrInvalid, stored.Peer, o.Peer)
	}
	return nil
}

func (o owner) mayRestore(backup store.Reader) error {
	stored, err := readFacts(backup)
	if stored == nil {
		return err
	}
	if err = o.mayOpen(stored.owner); err == nil && stored.WorldID != "" && stored.WorldID != o.WorldID {
		return fmt.Errorf("%w: it is of a world with this name under another authority; if you have replaced that on purpose, copy the file to the store's place", facade.ErrWorld)
	}
	return err
}

// readMarker returns nil if there is none.
func readMarker(path string) (*owner, error) {
	var marked owner
	text, err := daemon.ReadWord(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal([]byte(text), &marked)
	}
	if err != nil {
		return nil, fmt.Errorf("%s should say whose store has been here, and cannot be read; delete it to do without: %w", path, err)
	}
	return &marked, nil
}

func (c *Config) markers() (paths []string) {
	if !postgres.Named(c.Store) {
		paths = append(paths, c.Store+markerSuffix)
	}
	if c.settingsFile != "" {
		paths = append(paths, c.settingsFile+markerSuffix)
	}
	return paths
}

// mark only warns of a failure, since settings may be in a folder that the operator cannot write to.
func (o owner) mark(c *Config) {
	for _, path := range c.markers() {
		if marked, _ := readMarker(path); marked != nil && *marked == o {
			continue
		}
		_ = os.Remove(path) // Write says so if one is left.
		if err := newfile.Write(path, append(encode(o), '\n')); err != nil {
			c.Logger.Warn("cannot note that the store exists, so its loss may go unnoticed", "file", path, "error", err)
		}
	}
}

// mayStartEmpty refuses an operator that has had a store.
func (o owner) mayStartEmpty(c *Config) error {
	trace, err := o.traceOfStore(c)
	if trace == "" {
		return err
	}
	return fmt.Errorf("store %s is %w, and %s shows that this operator has had one. If it has been moved, name its new place. Otherwise put it back, or restore a backup with "+
		"\"throng operator restore\" or operator.Restore. To start an empty world on purpose, use \"throng operator new-store\" or operator.NewStore",
		StoreName(c.Store), ErrMissing, trace)
}

// traceOfStore returns a marker of this operator, or else one of its stores or backups under another name.
func (o owner) traceOfStore(c *Config) (string, error) {
	for _, path := range c.markers() {
		if marked, err := readMarker(path); err != nil {
			return "", err
		} else if marked != nil && marked.Peer == o.Peer {
			return path, nil
		}
	}
	beside := c.Store
	if postgres.Named(beside) {
		if beside = c.settingsFile; beside == "" {
			return "", nil
		}
	}
	for _, path := range store.Near(filepath.Dir(beside)) {
		var stored *facts
		_ = store.Peek(path, store.Facts, func(s store.Reader) (err error) { // One that cannot be read shows nothing.
			stored, err = readFacts(s)
			return err
		})
		if stored != nil && stored.Peer == o.Peer {
			return path, nil
		}
	}
	return "", nil
}

// NewStore makes an empty file, for an operator that has had a store and is to start afresh. It never overwrites one.
func NewStore(path string) error {
	if postgres.Named(path) {
		return fmt.Errorf("%w: a store in a database goes by its operator's key, so give the settings in place of the URL", facade.ErrInvalid)
	}
	if err := checkLocation(path); err != nil {
		return err
	}
	return create(path, facade.PeerID{}, nil, nil)
}

// NewStoreFor is NewStore for the operator of a throng.toml, whose store may be in a database. It returns the [StoreName].
func NewStoreFor(settings string) (name string, err error) {
	location, own, err := storeOf(settings)
	if err != nil {
		return "", err
	}
	return StoreName(location), create(location, own.Peer, nil, nil)
}

// storeOf reads a throng.toml and its operator's key.
func storeOf(settings string) (location string, own owner, err error) {
	file, err := worldfile.Read(settings)
	if err != nil {
		return "", own, err
	}
	key, err := daemon.ReadKey(file.Files.Key)
	if err != nil {
		return "", own, fmt.Errorf("%w; put it back first, since a store opens with no other key", err)
	}
	return file.Files.Store, ownerOf(file.World, file.Authority, key), nil
}
