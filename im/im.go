// Package im is interest management: it learns which peers have entities near this node's. It is an
// engine part, not public API. It may import its tiers, package interest and the layers below that.
//
// It gathers the node's entities into subscriptions, with margins, and picks a tier for each: the cells,
// a bounded region, or gossip. What comes back are introductions. They only say whom to talk to: what is
// visible is settled between the two peers, by package replication.
//
// From a cold join, a first view takes five and a half round trips: two for the seed's peer list, which names the cells' servers,
// one to dial those, one to subscribe, and one and a half to reach the neighbours, who send their entities unasked. Members of
// a region, and gossipers outside a cell's sample, take two more.
package im

import (
	"time"

	"github.com/throng/throng/im/bounded"
	"github.com/throng/throng/im/cell"
	"github.com/throng/throng/im/gossip"
	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// A large group waits for its small neighbours to call, which takes them this long.
const callersTime = 1500 * time.Millisecond

// A Listener is told whom the node's subscriptions should talk to. Each Met is undone by its own Parted.
type Listener interface {
	// Met says how far away the peer is.
	Met(subscription uint64, with *interest.Introduction, distance float64)
	Parted(subscription uint64, from *interest.Introduction)
}

// Config is what a manager is made from.
type Config struct {
	Listener Listener
	Replicas Replicas
	// Whether the node may manage regions.
	Willing bool
	// Upstream is in bytes a second.
	Upstream int
	// Tier forces one on every subscription, for comparison.
	Tier inspect.Tier
}

// A Manager is one node's interest management.
type Manager struct {
	node     *self.Node
	links    *transport.Links
	listener Listener
	replicas Replicas
	forced   inspect.Tier

	cells     *cell.Tier
	regions   *bounded.Tier
	gossip    *gossip.Tier
	allowance *interest.Allowance

	members    map[uint64]*member
	groups     ordered.Map[*group, struct{}]
	lastNumber uint64

	survey     []interest.Neighbour
	surveyedAt seam.Time

	// Messages from one of the node's roles to another, which wait so that none is entered twice.
	toSelf []*proto.Message
	// A subscription has been introduced to a region since the regions were last pursued.
	regionNews bool
}

// New returns a manager with no entities.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, config Config) *Manager {
	m := &Manager{
		node: node, links: links, listener: config.Listener, replicas: config.Replicas, forced: config.Tier,
		members: map[uint64]*member{},
	}
	m.allowance = interest.NewAllowance(config.Upstream)
	m.cells = cell.New(node, links, servers, m.post, m.allowance)
	m.regions = bounded.New(node, links, m.cells, m.post, m.allowance, config.Willing)
	m.gossip = gossip.New(node, links, servers, m.post, m.surroundings, m.cells.Touched)
	return m
}

// SetUpstream replaces Config.Upstream and Config.Willing.
func (m *Manager) SetUpstream(upstream int, willing bool) {
	m.allowance.SetUpstream(upstream)
	m.regions.SetWilling(willing)
}

// Settled reports whether an entity has had all its introductions.
func (m *Manager) Settled(now seam.Time, entity uint64) bool {
	e := m.members[entity]
	if e == nil || e.group == nil {
		return e != nil && e.need.Empty()
	}
	g := e.group
	if g.outgrown || interest.Large(g.Number) && now.Sub(g.NumberedAt) < callersTime {
		return false
	}
	return (g.tier != inspect.InCell || m.cells.Settled(g.Number)) && m.regions.Settled(g.Number) && m.gossip.Settled(now, g.Number)
}

// ServesCell reports whether other peers' subscriptions depend on this node.
func (m *Manager) ServesCell(now seam.Time) bool { return m.cells.ServesCell(now) }

// TierOf returns the tier that an entity is in.
func (m *Manager) TierOf(entity uint64) inspect.Tier {
	if e := m.members[entity]; e != nil && e.group != nil {
		return e.group.tier
	}
	return inspect.InCell
}

// Served describes the cells and regions that the node holds for others.
func (m *Manager) Served(now seam.Time) ([]inspect.Cell, []inspect.Region) {
	return m.cells.Served(now), m.regions.Managed()
}

// Tick follows Commit, and runs the timers.
func (m *Manager) Tick(now seam.Time) {
	for g := range m.groups.All() {
		m.choose(now, g)
		m.steer(now, g)
		m.node.Counters.TierTicks[g.tier] += uint64(len(g.members))
	}
	m.cells.Tick(now)
	m.regions.Tick(now)
	m.gossip.Tick(now)
	m.settle(now)
}

// Pursue acts at once on a newcomer, or on news of who serves.
func (m *Manager) Pursue(now seam.Time) {
	m.cells.Pursue(now)
	m.settle(now)
}

// Described takes a peer's hello, or a change of its contact.
func (m *Manager) Described(now seam.Time, link *transport.Link) {
	m.cells.Readdress(now, link.Contact())
	m.regions.Readdress(now, link.Contact())
}

// Ended takes the end of a link.
func (m *Manager) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	m.cells.Ended(link, why)
	m.regions.Ended(now, link, why)
}

// Leave hands over what the node manages, before it says goodbye.
func (m *Manager) Leave(now seam.Time) { m.regions.Leave(now) }
