package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// A store's location is the path of a file, or the URL of a database.

// StoreName is a store's location as it may be shown: a URL loses its user, password and parameters.
func StoreName(location string) string {
	if postgres.Named(location) {
		return postgres.Redact(location)
	}
	return location
}

// inStore names the store in a database's error, as a file's do by themselves.
func inStore(location string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %s: %w", StoreName(location), err)
}

// openStore lets validate see the store before anything is written, and perhaps refuse it.
func (o owner) openStore(c *Config, validate func(store.Reader) error) (store.Store, error) {
	if c.database != nil {
		return c.database, inStore(c.Store, validate(c.database))
	}
	if _, err := os.Lstat(c.Store); errors.Is(err, fs.ErrNotExist) {
		if err := o.startEmpty(c, func() error { return store.Create(c.Store) }); err != nil {
			return nil, err
		}
	}
	return store.Open(c.Store, validate)
}

func (o owner) startEmpty(c *Config, create func() error) error {
	if err := o.mayStartEmpty(c); err != nil {
		return err
	}
	c.Logger.Warn("there is no store yet, so the world starts empty", "store", StoreName(c.Store))
	if err := create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// takeDatabase holds the operator's store. See postgres.Database.Take for busy.
func (o owner) takeDatabase(ctx context.Context, c *Config, busy func(error) error) (*postgres.Store, error) {
	database, err := postgres.Dial(c.Store, o.Peer.String())
	if err != nil {
		return nil, err
	}
	watch := func(why error) error {
		c.hadStore = c.hadStore || why == nil
		return busy(why)
	}
	held, err := database.Take(ctx, watch)
	switch {
	case !errors.Is(err, postgres.ErrNoStore):
		err = inStore(c.Store, err)
	case c.hadStore:
		err = fmt.Errorf("store %s is %w: it has been moved or deleted while this process ran", StoreName(c.Store), ErrMissing)
	default:
		if err = o.startEmpty(c, func() error { return inStore(c.Store, database.Create(ctx, nil, nil)) }); err == nil {
			held, err = database.Take(ctx, watch)
			err = inStore(c.Store, err)
		}
	}
	if err != nil {
		database.Close()
	}
	c.hadStore = c.hadStore || err == nil
	return held, err
}

// giveUp is for a caller of postgres.Database.Take that does not wait.
func giveUp(why error) error {
	if why == nil {
		return fmt.Errorf("it is %w by a running operator; stop that one first", ErrLocked)
	}
	return fmt.Errorf("%w: %w", facade.ErrUnreachable, why)
}

// create makes a store of another's records, or with nil an empty one. Validate reads them back first, unless it is nil.
func create(location string, operator facade.PeerID, from store.Reader, validate func(store.Reader) error) error {
	switch {
	case postgres.Named(location):
		database, err := postgres.Dial(location, operator.String())
		if err != nil {
			return err
		}
		defer database.Close()
		return notOverwritten(location, inStore(location, database.Create(context.Background(), from, validate)))
	case from == nil:
		return notOverwritten(location, store.Create(location))
	}
	return notOverwritten(location, store.Build(location, from, validate))
}

func notOverwritten(location string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("store %s is never overwritten, so stop the operator and move it away first: %w", StoreName(location), fs.ErrExist)
	}
	return err
}

// checkLocation refuses a URL of any other kind, which would be taken for a file.
func checkLocation(location string) error {
	if err := postgres.CheckLocation(location); err != nil {
		return fmt.Errorf("%w: the store: %w", facade.ErrInvalid, err)
	}
	return nil
}
