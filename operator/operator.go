package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
	"github.com/throng/throng/replication/static"
)

const (
	defaultTimeout   = time.Second
	defaultSaveEvery = time.Second
)

// A store that cannot be opened is left as it is. One of a newer format gives facade.ErrVersion.
var (
	// ErrDamaged means that a file is no whole store.
	ErrDamaged = store.ErrDamaged
	// ErrLocked means that another operator has the store open.
	ErrLocked = store.ErrLocked
	// ErrMissing means that an operator has had a store, and that this is not in its place. See [Restore] and [NewStore].
	ErrMissing = errors.New("missing")
)

// ErrInDoubt is from an [Operator.Update] whose database was lost in the middle of the commit, and has not come back in 30 s.
// The transaction takes effect when it does. If the operator stops before that, it may have or not.
var ErrInDoubt = errors.New("the transaction may yet take effect")

var errClosed = fmt.Errorf("%w: the operator has stopped", facade.ErrClosed)

// Config describes an operator. Only Store is required.
type Config struct {
	// Store is its file, or a database as "postgres://user@host/name". The first start makes the store. It belongs to the node's
	// world and key, so give the node a facade.Config.Key that lasts. A file gets another beside it, whose name ends in ".owner",
	// to show later starts that it has existed.
	Store string
	// Setup is the first transaction of a store, and runs until it has once succeeded: the place to make a world's doors.
	Setup func(tx *Tx) error
	// Services answer players' requests, by name.
	Services map[string]Service
	// Tasks run what has been scheduled, by Task.Handler. A stored task whose handler is missing waits for a later start.
	Tasks map[string]TaskHandler
	// Timeout is how long a service or a task may run before it is rolled back. It is real time, even under package sim.
	// Nothing else runs meanwhile. 0: a second.
	Timeout time.Duration
	// SaveEvery is how long the changes of ticks and of borrowers wait for the disk, and so, with the time of one write, how
	// much of them a crash can undo. Any other transaction takes them there at once. Less than 10 ms counts as that. 0: a second.
	SaveEvery time.Duration
	// ReceiptBytes bounds the answers that are kept for 24 hours, so that no request takes effect twice. Each takes its size
	// and 168 bytes, and a peer may hold a 64th of what is free. A request beyond that gets facade.ErrBusy. 0: 1 GiB.
	ReceiptBytes int64
	// Logger hears of failures. Nil: silent.
	Logger *slog.Logger

	// The throng.toml that this has come from, if any.
	settingsFile string
	// The store, if that is in a database and has been taken.
	database *postgres.Store
	// It has been seen there, so its absence is a loss.
	hadStore bool
}

// An Operator runs a studio's part of a world on one node. It is safe from any goroutine, but its handlers must not
// call it.
type Operator struct {
	config Config
	node   *facade.Node
	engine attachedNode
	store  store.Store
	facts  facts
	// The wall clock at seam.Time zero, as it stood at the start.
	epoch time.Time
	steps clockSteps

	closing  sync.Once
	closeErr error

	// Held for each round of transactions.
	mu sync.Mutex
	// Those that are awake.
	entities ordered.Map[ident.EntityID, *record]
	// The entities that are not in the world yet, and when they may be.
	unplaced []ident.EntityID
	placeAt  seam.Time
	// How many of them count towards MaxEntities, and when to look for those that can rest.
	busy         int
	restCheckAt  seam.Time
	staticTotals staticTotals
	// Nil until players need it.
	keeper *static.Keeper
	// The last that has been given out. Each start's begin higher than all of the last.
	version  uint64
	jobQueue jobQueue
	// What has taken effect and is not on disk, and when that was last tried.
	unsaved changes
	savedAt seam.Time
	saveErr error
	// What is wrong with the file or its disk, which a save that succeeds does not disprove, and when to look again.
	storeErr error
	checkAt  seam.Time
	receipts receiptUse
	// What is on its way there, and older than all that is unsaved. Nil: nothing.
	saving *save
	// A batch that may be in the database or not, and the callbacks of those that have since taken effect.
	doubted *batch
	overdue batch
	// The bans that are on disk, and their revision.
	bans         map[ident.PeerID]uint64
	bansRevision uint64
	runaways     runaways
	serving      bool
	// Why it has stopped. Nil: it has not.
	halted error
	counts Stats

	published published
}

// Attach opens a store, and puts its entities in the node's world. In a closed world, the node's ticket must have the role
// "operator". The node stays the studio's to use and to poll, and closing it closes the operator.
//
// It takes up to 10 s to find that no other operator runs with the node's key, and gives facade.ErrKeyInUse if one does.
// Under package sim it returns at once, the operator serves once it knows, and Operator.Err gives that error.
func Attach(node *facade.Node, config Config) (*Operator, error) {
	if err := config.settle(); err != nil {
		return nil, err
	}
	if node == nil {
		return nil, fmt.Errorf("%w: the node is nil", facade.ErrInvalid)
	}
	if holder, closed := node.Holder(node.ID()); closed && holder.Role != facade.RoleOperator {
		return nil, fmt.Errorf("%w: the node's ticket has the role %q, and an operator's needs %q", facade.ErrTicket, holder.Role, facade.RoleOperator)
	}
	if postgres.Named(config.Store) && config.database == nil {
		var err error
		if config.database, err = (owner{Peer: node.ID()}).takeDatabase(context.Background(), &config, giveUp); err != nil {
			return nil, err
		}
	}
	o := &Operator{config: config, node: node, bans: map[ident.PeerID]uint64{}}
	o.mu.Lock()
	err := o.startBehindBans()
	o.mu.Unlock()
	if err == nil {
		err = o.open()
	}
	if err == nil {
		err = o.setUp()
	}
	if err != nil {
		if o.engine != nil {
			err = errors.Join(err, o.Close())
		}
		if config.database != nil {
			_ = config.database.Close() // It never fails.
		}
		return nil, err
	}
	o.engine.WakeAt(0)
	return o, nil
}

func (c *Config) settle() error {
	switch {
	case c.Store == "":
		return fmt.Errorf("%w: Config.Store is empty; name the operator's file", facade.ErrInvalid)
	case c.Timeout < 0 || c.SaveEvery < 0:
		return fmt.Errorf("%w: Config.Timeout is %v and Config.SaveEvery %v, and neither may be negative", facade.ErrInvalid, c.Timeout, c.SaveEvery)
	case c.ReceiptBytes < 0:
		return fmt.Errorf("%w: Config.ReceiptBytes is %d, and may not be negative", facade.ErrInvalid, c.ReceiptBytes)
	}
	if err := checkLocation(c.Store); err != nil {
		return err
	}
	c.ReceiptBytes = cmp.Or(c.ReceiptBytes, defaultReceiptBytes)
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.SaveEvery = min(max(cmp.Or(c.SaveEvery, defaultSaveEvery), shortestPeriod), longestDelay)
	c.Services, c.Tasks, c.Logger = maps.Clone(c.Services), maps.Clone(c.Tasks), cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	for _, name := range slices.Sorted(maps.Keys(c.Services)) {
		if err := checkHandler("Config.Services", name, c.Services[name] != nil); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tasks)) {
		if err := checkHandler("Config.Tasks", name, c.Tasks[name] != nil); err != nil {
			return err
		}
	}
	return nil
}

func checkHandler(in, name string, given bool) error {
	if name == "" || !given {
		return fmt.Errorf("%w: %s has an empty name or a nil handler, at %.40q", facade.ErrInvalid, in, name)
	}
	return property.CheckName("a name in "+in, name)
}

// Node is the one that the operator is attached to.
func (o *Operator) Node() *facade.Node { return o.node }

// Update runs a transaction, with no time limit, and returns once its changes are on disk. An error or a panic rolls
// it back.
func (o *Operator) Update(change func(tx *Tx) error) error {
	if change == nil {
		return fmt.Errorf("%w: the transaction is nil", facade.ErrInvalid)
	}
	var b batch
	doubted, err := o.update(&b, change)
	if doubted != nil {
		if err = o.awaitDoubted(doubted, err); err == nil {
			o.notifyOverdue()
		}
	} else if err == nil {
		o.notify(&b)
	}
	return err
}

// update returns the batch that is held, if this transaction's commit is in doubt.
func (o *Operator) update(b *batch, change func(tx *Tx) error) (doubted *batch, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := cmp.Or(o.halted, o.engine.Ousted()); err != nil {
		return nil, err
	}
	if err := o.outage(); err != nil {
		return nil, err
	}
	o.takeLoanNews()
	tx := o.begin(b)
	defer tx.end()
	if err := tx.conclude(b, change(tx)); err != nil || b.empty() {
		return nil, err
	}
	defer o.publish()
	defer o.engine.Hurry() // It may have scheduled a task.
	err = o.commit(b)
	return o.doubted, err
}

// Close saves what is unsaved, takes the persistent entities out of the world and unlocks the store. It leaves the node
// running, and may be called again.
func (o *Operator) Close() error { return o.close(true) }

func (o *Operator) close(withdraw bool) error {
	o.closing.Do(func() {
		o.engine.Detach()
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.store == nil {
			return
		}
		if o.halted == nil {
			o.takeLoanNews()
			o.closeErr = o.lastSave()
		}
		o.halted = errClosed
		o.engine.Do(func(now seam.Time, e *engine.Engine) {
			if e.Requests().Shut(now); withdraw {
				if o.keeper != nil {
					o.keeper.Close(now)
				}
				e.Replicator().AtOnce(now, func() {
					for id := range o.entities.All() {
						e.Ownership().Destroy(now, id)
					}
				})
			}
		})
		o.publish()
		o.closeErr = errors.Join(o.closeErr, o.store.Close())
	})
	return o.closeErr
}

// worker is the operator as its node sees it.
type worker struct{ *Operator }

// Close leaves the entities to the node's goodbye, which is quicker.
func (w worker) Close() error { return w.close(false) }
