package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// Moved says what [Move] has done.
type Moved struct {
	// Records counts those that were copied, read back and found the same.
	Records int
	// Old is where the store that was moved is kept: a file, or the name in the table throng_stores.
	Old string
}

// Move takes a stopped operator's store from a file or a database to another, and checks every record. It never overwrites
// a store. It deletes nothing either, but sets the old one aside, so that no operator starts on it by mistake.
func Move(from, to string, operator facade.PeerID) (moved Moved, err error) {
	if err := errors.Join(checkLocation(from), checkLocation(to)); err != nil {
		return moved, err
	}
	transfer := func(source store.Reader) (err error) {
		stored, err := readFacts(source)
		if stored != nil {
			err = owner{World: stored.World, Peer: operator}.mayOpen(stored.owner)
		}
		if err == nil {
			moved.Records, err = copyChecked(source, to, operator)
		}
		return err
	}
	suffix := ".moved-" + time.Now().UTC().Format("20060102T150405.000Z")
	var setAside func() error
	// The destination's error names that, and must not be put down to the source.
	var transferErr error
	visit := func(source store.Reader) error {
		transferErr = transfer(source)
		return nil
	}
	if postgres.Named(from) {
		held, takeErr := takeStopped(from, operator)
		if takeErr != nil {
			return moved, takeErr
		}
		defer func() { _ = held.Close() }() // Nothing has been written.
		moved.Old, err = operator.String()+suffix, visit(held)
		setAside = func() error { return held.Retire(moved.Old) }
	} else {
		moved.Old, err = from+suffix, store.Check(from, visit)
		setAside = func() error { return os.Rename(from, moved.Old) }
	}
	if err = cmp.Or(err, transferErr); err != nil {
		return Moved{}, err
	}
	if err := setAside(); err != nil {
		return Moved{}, fmt.Errorf("%s is a whole copy, but %s could not be set aside; run the operator on only one of them: %w", StoreName(to), StoreName(from), err)
	}
	return moved, nil
}

func takeStopped(location string, operator facade.PeerID) (*postgres.Store, error) {
	database, err := postgres.Dial(location, operator.String())
	if err != nil {
		return nil, err
	}
	held, err := database.Take(context.Background(), giveUp)
	if err != nil {
		database.Close()
	}
	return held, inStore(location, err)
}

// copyChecked returns the number of records.
func copyChecked(from store.Reader, to string, operator facade.PeerID) (int, error) {
	want, err := store.Summarise(from)
	if err != nil {
		return 0, err
	}
	return want.Records, create(to, operator, from, func(made store.Reader) error {
		got, err := store.Summarise(made)
		if err == nil && got != want {
			return fmt.Errorf("%w: the copy, of %d records, differs from the %d that were read", facade.ErrFailed, got.Records, want.Records)
		}
		return err
	})
}
