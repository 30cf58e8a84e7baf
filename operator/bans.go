package operator

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
	"github.com/throng/throng/peer/ticket"
)

// BanFile names the file beside a store in which its operator keeps the bans. The store has them too, but a restore
// replaces that. Give it as facade.Config.BanFile, and the node admits no banned peer even before [Attach]. It is empty for a
// database, which has no folder: name a file of your own.
func BanFile(store string) string {
	if postgres.Named(store) {
		return ""
	}
	return store + bansSuffix
}

const bansSuffix = ".bans"

// PublishBan spreads a ban or its lifting to every peer of the world, and stores it, so that it outlasts them all. Each
// operator stores those that it hears of too. If only the storing fails, the ban holds all the same.
//
// A ban that would end a standing one sooner is facade.ErrInvalid. To shorten a ban, publish its lifting first.
func (o *Operator) PublishBan(ban Ban) error {
	parsed, err := ticket.ParseBan(string(ban))
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.halted != nil {
		return o.halted
	}
	if err = harness.Of(o.node).PublishBan(parsed); err != nil && !errors.Is(err, facade.ErrFailed) {
		return err
	}
	defer o.publish()
	if storeErr := o.commit(&batch{}); storeErr != nil {
		err = errors.Join(err, fmt.Errorf("the ban holds, but is not stored yet, so publish it again if this process stops first: %w", storeErr))
	}
	return err
}

// peekBans returns those in a store, however large, at once. A store that is missing has none.
func peekBans(c *Config) (bans []*ticket.Ban, err error) {
	if c.database != nil {
		bans, err = scanBans(c.database)
		return bans, inStore(c.Store, err)
	}
	err = store.Peek(c.Store, store.Bans, func(s store.Reader) (err error) {
		bans, err = scanBans(s)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bans, err
}

func scanBans(s store.Reader) (bans []*ticket.Ban, err error) {
	err = s.Scan(store.Bans, nil, nil, func(_, signed []byte) bool {
		if b := ticket.ReadBan(bytes.Clone(signed)); b != nil {
			bans = append(bans, b)
		}
		return true
	})
	return bans, err
}

// startBehindBans has the node enforce the bans while the store is read, which may take many seconds. The ban file is not
// written until the store has proved to be this operator's.
func (o *Operator) startBehindBans() error {
	if _, closed := o.node.Holder(o.node.ID()); !closed {
		return o.start()
	}
	keep := func() error { return nil }
	if path := BanFile(o.config.Store); path != "" {
		var err error
		if keep, err = harness.Of(o.node).ReadBans(path, o.config.Logger); err != nil {
			return err
		}
	}
	bans, err := peekBans(&o.config)
	if err != nil {
		return err
	}
	// Those that a former authority has signed are passed over.
	harness.Of(o.node).Do(func(now seam.Time, e *engine.Engine) { e.RecallBans(now, bans) })
	if err := o.start(); err != nil {
		return err
	}
	return keep()
}

// loadBans notes which are on disk.
func (o *Operator) loadBans(s store.Reader) error {
	bans, err := scanBans(s)
	for _, b := range bans {
		o.bans[b.Peer] = b.Tag()
	}
	return err
}

// banChanges are the node's bans that differ from those on disk. A nil ban has been forgotten.
type banChanges struct {
	bans     map[ident.PeerID]*ticket.Ban
	revision uint64
}

// changedBans returns nil if there are none.
func (o *Operator) changedBans() (changed *banChanges) {
	o.engine.Do(func(_ seam.Time, e *engine.Engine) {
		access := e.Access()
		if access == nil || access.Revision() == o.bansRevision {
			return
		}
		changed = &banChanges{map[ident.PeerID]*ticket.Ban{}, access.Revision()}
		for peer := range o.bans {
			changed.bans[peer] = nil
		}
		for _, b := range access.Known() {
			if changed.bans[b.Peer] = b; o.bans[b.Peer] == b.Tag() {
				delete(changed.bans, b.Peer)
			}
		}
	})
	return changed
}

// write may be called on nil.
func (c *banChanges) write(w *store.Writer) {
	if c == nil {
		return
	}
	for peer, b := range c.bans {
		if b == nil {
			w.Put(store.Bans, peer[:], nil)
		} else {
			w.Put(store.Bans, peer[:], b.Signed)
		}
	}
}

func (o *Operator) noteSaved(c *banChanges) {
	if c == nil {
		return
	}
	o.bansRevision = c.revision
	for peer, b := range c.bans {
		if delete(o.bans, peer); b != nil {
			o.bans[peer] = b.Tag()
		}
	}
}
