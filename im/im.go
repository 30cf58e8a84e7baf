// Package im is interest management: it learns which peers have entities near this node's. It is an
// engine part, not public API.
//
// It gathers the node's entities into subscriptions, with margins, and lodges those in the cells.
// What comes back are introductions. They only say whom to talk to: what is visible is settled
// between the two peers, by package replication.
package im

import (
	"time"

	"github.com/throng/throng/im/cell"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/internal/self"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A large group waits for its small neighbours to call, which takes them this long.
const callersTime = 1500 * time.Millisecond

// A Manager is one node's interest management.
type Manager struct {
	node  *self.Node
	cells *cell.Tier

	members    map[uint64]*member
	groups     ordered.Map[*group, struct{}]
	lastNumber uint64
}

// New returns a manager that tells sink of its introductions.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, sink interest.Sink) *Manager {
	return &Manager{node: node, cells: cell.New(node, links, servers, sink), members: map[uint64]*member{}}
}

// Settled reports whether an entity has had all its introductions.
func (m *Manager) Settled(now seam.Time, entity uint64) bool {
	e := m.members[entity]
	if e == nil || e.group == nil {
		return e != nil && e.need.empty()
	}
	if interest.Large(e.group.number) && now.Sub(e.group.numberedAt) < callersTime {
		return false
	}
	return !e.group.outgrown && m.cells.Settled(e.group.number)
}

// Distance is how far some bounds are from one of the node's subscriptions.
func (m *Manager) Distance(subscription uint64, to interest.Bounds) float64 {
	for g := range m.groups.All() {
		if g.number == subscription {
			return g.bounds.Centre.Distance(to.Centre)
		}
	}
	return 0
}

// ServesCell reports whether other peers' subscriptions depend on this node.
func (m *Manager) ServesCell() bool { return m.cells.ServesCell() }

// Tick runs the timers.
func (m *Manager) Tick(now seam.Time) { m.cells.Tick(now) }

// Pursue acts at once on news of who serves.
func (m *Manager) Pursue(now seam.Time) { m.cells.Pursue(now) }

// Message takes a message, and reports whether it was interest management's.
func (m *Manager) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	return m.cells.Message(now, link, message)
}

// Ended takes the end of a link.
func (m *Manager) Ended(link *transport.Link, why transport.Ending) { m.cells.Ended(link, why) }

func (m *Manager) subscribe(now seam.Time, g *group) {
	m.cells.Subscribe(now, g.number, g.scene, g.bounds)
}

func (m *Manager) unsubscribe(now seam.Time, g *group) { m.cells.Unsubscribe(now, g.number) }
