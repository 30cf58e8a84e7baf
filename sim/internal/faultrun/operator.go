package faultrun

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator"
)

const (
	persistentEntities = 3
	// servesWithin is how long an operator may take after Attach to find that it is no copy.
	servesWithin = 10 * time.Second
)

// A studio runs a world's operator, and restarts it on its store.
type studio struct {
	key    ed25519.PrivateKey // Nil in a world with no operator.
	folder string
	player *player // The latest.
}

func (s *studio) store() string { return filepath.Join(s.folder, "world.db") }

// persistence has the operator change its entities. Players borrow them by claiming them, as they do any other.
func persistence(r *run) feature {
	dice := newDice(r.seed, operatorDice)
	return feature{frame: func() {
		p := r.studio.player
		if p == nil || !r.awake(p) || r.resting {
			return
		}
		for _, e := range p.entities {
			if dice.every(4 * time.Second) {
				r.setProperty(e)
			}
		}
	}}
}

func (r *run) attach(p *player) {
	var err error
	if r.studio.folder == "" {
		if r.studio.folder, err = os.MkdirTemp("", "throng-faults"); err != nil {
			r.ownErr = err
			return
		}
	}
	r.studio.player = p
	p.operator, err = operator.Attach(p.Node, operator.Config{
		Store:    r.studio.store(),
		Setup:    func(tx *operator.Tx) error { return r.spawnPersistent(tx, p) },
		Services: map[string]operator.Service{countService: count},
		// It is real time, so a busy machine must not reach it.
		Timeout: time.Hour,
	})
	r.ownErr = errors.Join(r.ownErr, err)
}

func (r *run) spawnPersistent(tx *operator.Tx, p *player) error {
	for range persistentEntities {
		e, config := r.newEntity(p, nil)
		e.interest, e.hidden, e.claimable, e.persistent = 0, false, true, true
		config.Interest, config.Hidden, config.Claimable = 0, false, true
		spawned, err := tx.Spawn(config)
		if err != nil {
			return err
		}
		// It is not in the world until the operator serves.
		e.id, e.gone, e.goneAt = spawned.ID(), true, r.now
		r.register(e)
	}
	return nil
}

// keepsStatic looks for an entity that an operator serves from its store, and so has no facade.Entity for.
func (p *player) keepsStatic(id facade.EntityID) (state facade.Replica, kept bool) {
	serves := false
	harness.Of(p.Node).Do(func(_ seam.Time, e *engine.Engine) { serves = e.Replicator().Statics != nil })
	_ = p.operator.Update(func(tx *operator.Tx) error { // One that has stopped keeps none.
		if e, found := tx.Entity(id); found && serves {
			_, lent := e.Borrower()
			state, kept = e.Replica(), !lent
		}
		return nil
	})
	return state, kept
}

// crashOperator leaves the store as it is on disk, which closing would add to.
func (r *run) crashOperator(p *player) {
	var onDisk bytes.Buffer
	file, err := os.Open(r.studio.store())
	if err == nil {
		_, err = io.CopyN(&onDisk, file, p.operator.Stats().StoreBytes)
		err = errors.Join(err, file.Close())
	}
	if err = errors.Join(err, p.operator.Close()); err == nil {
		err = os.WriteFile(r.studio.store(), onDisk.Bytes(), 0o600)
	}
	r.ownErr = errors.Join(r.ownErr, err)
}

func (s *studio) close() (err error) {
	if s.player != nil && s.player.operator != nil {
		err = s.player.operator.Close()
	}
	return errors.Join(err, os.RemoveAll(s.folder))
}

// restartOperator is a fault.
func (r *run) restartOperator() {
	if p := r.studio.player; p != nil && r.awake(p) && !r.holdsTheWorldTogether(p, r.newcomerWaits()) {
		r.restartPlayer(p)
	}
}

// A writer changes an entity, for its game or in its operator's transactions.
type writer interface {
	Set(name string, value []byte) error
	Emit(name string, data []byte, delivery facade.Delivery) error
}

func (e *entity) writer() writer {
	if e.owner.operator != nil {
		return transactions{e}
	}
	return e.original
}

type transactions struct{ *entity }

func (t transactions) Set(name string, value []byte) error {
	return t.update(func(e *operator.Entity) error { return e.Set(name, value) })
}

// Emit is always reliable, which keeps the promises of either delivery.
func (t transactions) Emit(name string, data []byte, _ facade.Delivery) error {
	return t.update(func(e *operator.Entity) error { return e.Emit(name, slices.Clone(data)) })
}

func (t transactions) update(change func(*operator.Entity) error) error {
	return t.owner.operator.Update(func(tx *operator.Tx) error {
		e, found := tx.Entity(t.id)
		if !found {
			return fmt.Errorf("the operator has lost it: %w", facade.ErrNotFound)
		}
		// A loan is on disk before the entity leaves.
		if _, lent := e.Borrower(); lent {
			return facade.ErrBusy
		}
		return change(e)
	})
}
