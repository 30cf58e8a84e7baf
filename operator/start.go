package operator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/replication/ownership"
)

// Each start has this many bits of versions and generations to itself, for each second until the next.
const generationBits = 24

var factsKey, setUpKey = []byte("operator"), []byte("set-up")

// facts say whose a store is.
type facts struct {
	owner
	// Start rises with each. It is never behind the clock's seconds, so that it rises after a restore too.
	Start int64 `json:"start"`
	// Addr is where the operator last served, on a real network.
	Addr string `json:"addr,omitzero"`
}

// start loads the store. It leaves the engine nil if there is nothing to close.
func (o *Operator) start() error {
	attached, err := harness.Of(o.node).Attach(worker{o})
	if err != nil {
		return err
	}
	o.engine = attached
	own := facts{owner: owner{Peer: o.node.ID()}}
	var now seam.Time
	o.engine.Do(func(at seam.Time, e *engine.Engine) {
		if own.World, now = e.WorldName(), at; e.Access() != nil {
			own.WorldID = worldIDText(e.Access().World())
		}
	})
	o.epoch, o.savedAt = o.engine.Epoch(), now
	own.Start = o.wall(now).Unix()

	opened, err := own.openStore(&o.config, func(s store.Reader) error {
		return errors.Join(own.follow(s), readFact(s, staticTotalsKey, &o.staticTotals), o.receipts.load(s), o.loadEntities(s, now), o.loadClockSteps(s, now), o.loadTasks(s, now), o.loadBans(s))
	})
	if err != nil {
		return err
	}
	own.Start = max(own.Start, int64(o.staticTotals.Version>>generationBits)+1)
	if err := cmp.Or(inStore(o.config.Store, o.retile(opened)), own.save(opened, o.config.Store)); err != nil {
		return errors.Join(err, opened.Close())
	}
	own.mark(&o.config)
	o.store, o.facts, o.version = opened, own, uint64(own.Start)<<generationBits
	// A store of format 1 has all its entities awake, and any store those that were recently active.
	var resting batch
	o.busy = o.entities.Len()
	o.restIdle(&resting)
	o.postpone(&resting)
	o.publish()
	return nil
}

// open has players find the operator, and on a real network waits until it may serve.
func (o *Operator) open() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	term := engine.Term{LastAddr: o.facts.Addr}
	if held := o.config.database; held != nil {
		if term.Succeeds = held.Succeeds; !o.engine.Virtual() {
			term.Lapsed = held.Lapsed
			held.WhenLost(o.giveWay)
		}
	}
	o.engine.Do(func(now seam.Time, e *engine.Engine) { e.ServeRequests(now, term) })
	if o.startServing(); o.engine.Virtual() {
		return nil
	}
	for look := time.Tick(confirmEvery); !o.serving; o.startServing() {
		<-look
		running := false
		if o.engine.Do(func(seam.Time, *engine.Engine) { running = true }); !running {
			return cmp.Or(o.engine.Ousted(), errClosed)
		}
	}
	if o.facts.Addr == o.node.Addr() {
		return nil
	}
	o.facts.Addr = o.node.Addr()
	return o.facts.save(o.store, o.config.Store)
}

// startServing puts the entities in the world, once no other operator with this key can be serving. A copy's chains
// would outrank those of the operator that runs, and its tasks and answers would happen twice.
func (o *Operator) startServing() {
	o.engine.Do(func(now seam.Time, e *engine.Engine) {
		if o.serving = e.Requests().Confirmed(); !o.serving {
			return
		}
		o.openKeeper(now, e)
		for id, r := range o.entities.All() {
			if !r.lent {
				o.place(now, e, id, r)
			}
		}
	})
}

// readFacts returns nil for a store that no operator has opened.
func readFacts(s store.Reader) (*facts, error) {
	var f *facts
	if err := readFact(s, factsKey, &f); err != nil {
		return nil, err
	}
	return f, nil
}

// readFact leaves the value as it is if the store has none.
func readFact(s store.Reader, key []byte, value any) error {
	stored, err := s.Get(store.Facts, key)
	if stored == nil {
		return err
	}
	if err := json.Unmarshal(stored, value); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func (f *facts) save(s store.Store, location string) error {
	if err := s.Commit(func(w *store.Writer) { w.Put(store.Facts, factsKey, encode(f)) }); err != nil {
		return fmt.Errorf("writing store %s: %w", StoreName(location), err)
	}
	return nil
}

// follow checks that a store is this operator's, and makes this start the later.
func (f *facts) follow(s store.Reader) error {
	last, err := readFacts(s)
	if last == nil {
		return err
	}
	f.Start, f.Addr = max(f.Start, last.Start+1), last.Addr
	return f.mayOpen(last.owner)
}

func (o *Operator) loadEntities(s store.Reader, now seam.Time) error {
	var bad error
	err := s.Scan(store.Entities, nil, nil, func(key, value []byte) bool {
		id, _ := ident.EntityFromBytes(key)
		r, _, err := o.decodeRecord(value)
		if err != nil {
			bad = fmt.Errorf("entity %s does not fit this world: %w", id, err)
			return false
		}
		r.busy = true
		// Its borrower may not have noticed the restart, and has it until its lease is over.
		if o.entities.Set(id, r); r.lent {
			o.unplaced, o.placeAt = append(o.unplaced, id), now.Add(ownership.LoanTime)
		}
		return true
	})
	return errors.Join(err, bad)
}

func (o *Operator) setUp() error {
	if done, err := o.store.Get(store.Facts, setUpKey); done != nil || err != nil || o.config.Setup == nil {
		return err
	}
	err := o.Update(func(tx *Tx) error {
		tx.changes.put(store.Facts, setUpKey, []byte{})
		return guarded(func() error { return o.config.Setup(tx) })
	})
	if err != nil {
		return fmt.Errorf("in Config.Setup: %w", err)
	}
	return nil
}

// encode is for the store's own structs, which hold only what JSON can.
func encode(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}
