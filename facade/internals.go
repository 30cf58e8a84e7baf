package facade

import (
	"log/slog"

	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/ticket"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/view"
)

// internals is what harness.Of makes of a Node: the calls that the simulator and the operator need, and games do not.
type internals struct{ n *Node }

type handle = harness.Handle[internals]

// Hosted is what a harness.Host needs to run the node.
func (i internals) Hosted() harness.Hosted {
	return harness.Hosted{Peer: i.n.engine.Peer(), Core: core{i.n}}
}

// Do is a call on the engine, as a game's is. It does nothing once the node has left.
func (i internals) Do(call func(seam.Time, *engine.Engine)) { i.n.do(call) }

// Attach gives the node its one worker.
func (i internals) Attach(worker harness.Worker) (*attachment, error) { return i.n.attach(worker) }

func (i internals) Counters() inspect.Counters {
	i.n.mu.Lock()
	defer i.n.mu.Unlock()
	return i.n.engine.Counters()
}

func (i internals) OpenLinks() int {
	i.n.mu.Lock()
	defer i.n.mu.Unlock()
	return i.n.engine.OpenLinks()
}

func (i internals) Interest() inspect.Interest {
	i.n.mu.Lock()
	defer i.n.mu.Unlock()
	return i.n.engine.Interest()
}

func (i internals) Connectivity() inspect.Connectivity { return i.n.connectivity() }

func (i internals) Traffic() seam.Traffic { return i.n.driver.Traffic() }

// ReadBans gives the bans in a file to a node of a closed world, and keep makes that its Config.BanFile. Neither does
// anything to a node that has one.
func (i internals) ReadBans(path string, log *slog.Logger) (keep func() error, err error) {
	return i.n.readBans(path, log)
}

// PublishBan enforces and spreads a ban, and returns once that is in the ban file.
func (i internals) PublishBan(ban *ticket.Ban) error { return i.n.publishBan(ban) }

// BanFileErr says why the ban file cannot be written, for as long as it cannot.
func (i internals) BanFileErr() error {
	if file := i.n.banFile.Load(); file != nil {
		return file.Err()
	}
	return nil
}

// Blueprint checks an entity's config.
func (i internals) Blueprint(config EntityConfig) (replication.Blueprint, error) {
	i.n.mu.Lock()
	defer i.n.mu.Unlock()
	return config.blueprint(i.n.cellSize())
}

// Pose checks a pose.
func (internals) Pose(pose Pose) (motion.Pose, error) { return pose.checked() }

func (internals) Replica(of view.Snapshot) Replica { return replicaOf(&of) }

func (internals) EntityID(id EntityID) ident.EntityID { return id.id }
