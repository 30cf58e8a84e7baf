package facade

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
)

var errNodeClosed = fmt.Errorf("%w: the node has left its world", ErrClosed)

// A Node is this program's place in a world.
type Node struct {
	handle
	driver seam.Driver
	epoch  time.Time
	// What limits an interest until the engine has learnt the cell size.
	worldCellSize float64
	// The outcome of joining.
	joined  chan error
	pending chan struct{}

	// The driver runs in virtual time, so an operator must work within its calls.
	virtual bool

	closing  sync.Once
	closeErr error

	mu     sync.Mutex
	engine *engine.Engine
	closed bool
	// Nil unless an operator is attached.
	attached *attachment
	// Nil unless the bans are kept. It has been given those of this revision.
	banFile   atomic.Pointer[keep.BanFile]
	bansSaved uint64
	cacheFile string
}

// ID is the node's identity: the public half of Config.Key.
func (n *Node) ID() PeerID { return PeerID(n.engine.Peer()) }

// Addr is the host:port that another node puts in Config.Seeds to join through this one. Behind a router, it
// works only on the LAN.
func (n *Node) Addr() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.engine.Addr().String()
}

// CellSize is the world's, and so the largest interest and radius that an entity may have.
func (n *Node) CellSize() float64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cellSize()
}

// Now is the node's clock. It starts at the wall clock, and then never jumps, so after a sleep it may
// not tell the date. Under package sim it is virtual.
func (n *Node) Now() time.Time { return n.epoch.Add(time.Duration(n.driver.Now())) }

// WorldTime is the time since the world was founded, which all its peers agree on to within some milliseconds. It never goes back,
// outlives the founder, and depends on no machine's date. It is zero until the node has joined. A node that has slept catches up
// as soon as it hears from a peer, and a world that all have left starts again at zero.
func (n *Node) WorldTime() time.Duration {
	now := n.begin()
	defer n.end()
	return n.engine.WorldTime(now)
}

// Poll returns what has happened since the last call, and brings Replicas up to date with it. The
// slice is valid until the next Poll; the events in it may be kept.
func (n *Node) Poll() []Event {
	now := n.begin()
	defer n.end()
	select {
	case <-n.pending:
	default:
	}
	var events []Event
	n.engine.Replicator().View().Poll(now, func(notice view.Notice, about view.Snapshot) {
		events = append(events, n.eventOf(now, &notice, replicaOf(&about)))
	})
	return events
}

// Pending yields a value when Poll has something to return, for programs with no frame loop. It is
// closed when the node is.
func (n *Node) Pending() <-chan struct{} { return n.pending }

// Replicas yields the remote entities that the node's own can see, as they should be drawn now.
// Which there are changes only in Poll.
func (n *Node) Replicas() iter.Seq[Replica] {
	return func(yield func(Replica) bool) {
		now, listings := n.listings()
		var replica Replica
		for _, listing := range listings {
			if n.draw(&replica, now, listing) && !yield(replica) {
				return
			}
		}
	}
}

// Replica returns one of Replicas.
func (n *Node) Replica(id EntityID) (Replica, bool) {
	now := n.begin()
	listing := n.engine.Replicator().View().Listing(id.id)
	n.end()
	var replica Replica
	shown := n.draw(&replica, now, listing)
	return replica, shown
}

// Entity returns one of the node's own entities.
func (n *Node) Entity(id EntityID) (*Entity, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if original := n.engine.Replicator().Original(id.id); original != nil {
		return n.entityOf(original), true
	}
	return nil, false
}

// Entities yields the node's own, oldest first. Those that it spawns or gets during the loop are left out.
func (n *Node) Entities() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		n.mu.Lock()
		originals := slices.Clone(n.engine.Replicator().Originals())
		n.mu.Unlock()
		for _, original := range originals {
			if entity, ok := n.Entity(EntityID{original.ID()}); ok && !yield(entity) {
				return
			}
		}
	}
}

func (n *Node) entityOf(original *replication.Original) *Entity {
	if original.Handle == nil {
		original.Handle = &Entity{node: n, original: original}
	}
	return original.Handle.(*Entity)
}

// Close despawns the node's entities but the Lasting ones, and leaves the world, within 2 s. What was sent before it gets
// one of those seconds to arrive, and the next Poll has every replica vanish. It may be called again.
//
// If gifts or their blobs are under way, it first waits up to 12 s for them to arrive. One that fails then ends with the node.
func (n *Node) Close() error {
	n.closing.Do(func() {
		detachErr := n.closeAttached()
		now := n.begin()
		n.engine.Leave(now)
		n.closed = true
		close(n.pending)
		n.mu.Unlock()
		n.closeErr = errors.Join(detachErr, n.driver.Close(), n.closeBans(), n.writeCache())
	})
	return n.closeErr
}

func (n *Node) errLeft() error {
	if why := n.engine.Ousted(); why != nil {
		return fmt.Errorf("%w: %w", errNodeClosed, why)
	}
	return errNodeClosed
}

// begin takes the lock for a game's call, and returns its time.
func (n *Node) begin() seam.Time {
	n.mu.Lock()
	n.tellWallClock()
	return n.engine.BeginCall(n.driver.Now())
}

// tellWallClock comes before the engine does anything, so that no ticket or ban is judged by a date from before a sleep.
func (n *Node) tellWallClock() { n.engine.SetEpoch(n.driver.WallEpoch()) }

// end lets the driver and the game know of what the call has caused.
func (n *Node) end() {
	defer n.mu.Unlock()
	if !n.engine.Left() && (n.engine.EndCall() || n.attached.due(n.engine, n.driver)) {
		n.driver.Wake()
	}
	n.saveBans()
	n.signalPending()
}

func (n *Node) signalPending() {
	if !n.closed && n.engine.Replicator().View().Pending() {
		select {
		case n.pending <- struct{}{}:
		default:
		}
	}
}

func (n *Node) listings() (seam.Time, []*view.Listing) {
	now := n.begin()
	defer n.end()
	return now, n.engine.Replicator().View().Listings()
}

// draw takes the lock for one replica at a time, so that the game may call the node in between.
func (n *Node) draw(into *Replica, now seam.Time, listing *view.Listing) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if listing == nil || !listing.Shown() {
		return false
	}
	var snapshot view.Snapshot
	listing.SnapshotInto(&snapshot, now)
	into.set(&snapshot)
	return true
}

func (n *Node) cellSize() float64 {
	if size := n.engine.CellSize(); size != 0 {
		return size
	}
	return n.worldCellSize
}
