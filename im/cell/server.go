package cell

import (
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/inspect"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// served is a cell that this node holds, as its server or as a copy.
type served struct {
	index index
	key   ident.Key
	table interest.Table
	// The servers that have been given copies, and when those that have come since will be.
	holders   []*contact.Contact
	regroupAt seam.Time
	// When another server may next be told of a closer one.
	introduceAt seam.Time
	// Another server has sent copies of it.
	copied bool
	// Entries that have changed since the last tick. Their copies share packets.
	uncopied []*interest.Entry
	// Until when subscribers are taken to depend on this node for it.
	inUseUntil seam.Time
	load       load
}

// queryCount counts subscriptions, renewals and gossipers' queries by the period.
type queryCount struct {
	since seam.Time
	count int
}

// ServesCell reports whether any subscriber depends on this node.
func (t *Tier) ServesCell(now seam.Time) bool {
	for _, c := range t.served.All() {
		if now < c.inUseUntil {
			return true
		}
	}
	return false
}

// Served describes the cells that the node holds.
func (t *Tier) Served(now seam.Time) []inspect.Cell {
	var cells []inspect.Cell
	for at, c := range t.served.All() {
		centre := geom.Vec{X: float64(at.x), Y: float64(at.y), Z: float64(at.z)}.Scale(t.node.CellSize)
		cells = append(cells, inspect.Cell{Scene: at.scene, Centre: centre, Subscriptions: len(c.table.Entries()), Copy: now >= c.inUseUntil})
	}
	return cells
}

func (t *Tier) readSubscribe(now seam.Time, from *contact.Contact, at index, request *proto.Subscribe) {
	asked, ok := interest.ReadSubscribe(now, t.node, from, request)
	if !ok || !t.belongs(at, asked.Bounds) {
		t.node.Reject(from.Peer, "subscription out of range")
		return
	}
	c := t.cellAt(now, at)
	t.countQuery(now, c)
	servers := t.overlay.Servers(now, c.key)
	asked.Outsider = t.looksIn(at, asked.Bounds)
	var e *interest.Entry
	var reports []*proto.Report
	if t.accepts(c, &asked, servers, request.GetUnreachable()) {
		e, reports = c.table.Subscribe(now, asked, request)
	}
	if e == nil {
		reports = []*proto.Report{interest.Decline(request)}
	} else {
		t.stored(c, from.Peer)
		if c.inUseUntil = now.Add(inUseTime); !slices.Contains(c.uncopied, e) {
			c.uncopied = append(c.uncopied, e)
		}
	}
	// A new client learns whom to turn to if this node fails. An old one is redirected to a closer server
	// once that has been heard, which spares them all a dial to a stale hint.
	// An overloaded server spares them that, as long as it is one of the three.
	overloaded := reports[0].GetPaceMs() > 0 && contact.Among(servers, t.node.Peer)
	if e == nil || !overloaded && (request.GetFresh() || servers[0].Peer != t.node.Peer && t.overlay.Live(now, servers[0].Peer)) {
		reports[0].Servers = t.overlay.Hints(now, servers)
	}
	reports[0].Busy = e != nil && c.load.busy()
	for _, report := range reports {
		report.Provisional = t.awaitsCopies(now, c, servers)
	}
	interest.SendReports(t.post, from, at.place(), reports...)
	if request.GetArriving() && e != nil && !slices.Contains(t.arrivals, c) {
		t.arrivals = append(t.arrivals, c)
	}
}

// Readdress takes a subscriber's new contact.
func (t *Tier) Readdress(now seam.Time, to *contact.Contact) {
	for _, c := range t.served.All() {
		c.table.Readdress(now, to)
	}
}

// A cell is in use until a renewal is well overdue.
const inUseTime = interest.RenewEvery * 3 / 2

func (t *Tier) readQuery(now seam.Time, from *contact.Contact, at index, message *proto.Query) {
	query := interest.ReadQuery(t.node, message)
	if query == nil || !t.belongs(at, query.Bounds) {
		t.node.Reject(from.Peer, "query out of range")
		return
	}
	c := t.cellAt(now, at)
	t.countQuery(now, c)
	servers := t.overlay.Servers(now, c.key)
	sample := &proto.Sample{Salt: query.Salt, Declined: true}
	if t.node.Serving && t.capacity.isLeftFor(from.Peer) {
		if sample = c.table.AnswerQuery(now, t.node, &t.budget, from, query, t.looksIn(at, query.Bounds)); !sample.GetDeclined() {
			t.stored(c, from.Peer)
			c.inUseUntil = now.Add(inUseTime)
		}
	}
	// A sample is not copied, since it is made anew within seconds. So gossipers must all find the closest.
	if len(servers) > 0 && servers[0].Peer != t.node.Peer {
		sample.Servers = t.overlay.Hints(now, servers)
	}
	t.post(from, interest.SampleMessage(sample))
}

// belongs reports whether bounds touch a cell. Machines round differently, so its edge has a little room.
func (t *Tier) belongs(at index, bounds interest.Bounds) bool {
	return len(at.scene) <= limits.Name && at.touches(bounds.Centre, 1.01*bounds.Reach(), t.node.CellSize)
}

// looksIn reports whether only the view of some bounds touches a cell.
func (t *Tier) looksIn(at index, bounds interest.Bounds) bool {
	return bounds.Body == 0 || !at.touches(bounds.Centre, bounds.Body, t.node.CellSize)
}

// accepts reports whether this node should hold a subscription: as one of the cell's servers, as the
// best that the subscriber can reach, or until a client of old has moved on.
func (t *Tier) accepts(c *served, asked *interest.Entry, servers []*contact.Contact, unreachable []uint64) bool {
	held := c.table.Get(asked.ID)
	switch {
	case !t.node.Serving || held == nil && !t.capacity.isLeftFor(asked.Contact.Peer):
		return false
	case held != nil && held.Client != nil || contact.Among(servers, t.node.Peer):
		return true
	}
	return !slices.ContainsFunc(servers, func(s *contact.Contact) bool {
		return !slices.Contains(unreachable, uint64(s.Peer.Position()))
	})
}

// cellAt returns a cell, which is kept only once something is stored in it.
func (t *Tier) cellAt(now seam.Time, at index) *served {
	if c := t.served.Get(at); c != nil {
		return c
	}
	key := at.key(t.node.World)
	return &served{index: at, key: key, table: interest.Table{Allowance: t.allowance.Part()}, holders: t.overlay.Servers(now, key)}
}

func (t *Tier) stored(c *served, from ident.PeerID) {
	t.served.Set(c.index, c)
	t.capacity.take(from)
	t.node.Counters.CellInserts++
}

func (t *Tier) readUnsubscribe(now seam.Time, from *contact.Contact, at index, request *proto.Unsubscribe) {
	if c := t.served.Get(at); c != nil {
		if e := c.table.Unsubscribe(from, request); e != nil {
			t.uncopy(c, e)
			c.table.KeepIfOverloaded(now, e)
		}
	}
}

// subscriberLost stops reporting to a peer. Unless it has left, its leases run their course, since
// others may still reach it.
func (t *Tier) subscriberLost(peer ident.PeerID, left bool) {
	for _, c := range t.served.All() {
		c.table.DeleteFunc(func(e *interest.Entry) bool {
			if e.Contact.Peer != peer {
				return false
			}
			if left && e.Client != nil {
				t.uncopy(c, e)
			}
			e.Client = nil
			return left
		})
	}
}

// tend ends a cell's leases, pushes its news, and keeps it with the right servers.
func (t *Tier) tend(now seam.Time, c *served) {
	if c.table.Expire(now); len(c.table.Entries()) == 0 {
		t.served.Delete(c.index)
		return
	}
	t.sendCopies(now, c)
	if t.pushNews(now, c); now < c.inUseUntil {
		t.followServers(now, c)
	}
}

// pushNews passes over a client whose last report has yet to leave. Its news keeps, and takes no more room for waiting.
func (t *Tier) pushNews(now seam.Time, c *served) {
	for _, e := range c.table.Entries() {
		if c.table.HasNews(now, e) && !t.links.Detains(e.Contact.Peer) {
			interest.SendReports(t.post, e.Contact, c.index.place(), c.table.Reports(now, e)...)
		}
	}
}

func (t *Tier) countQuery(now seam.Time, c *served) {
	c.load.count(now)
	if now.Sub(t.queries.since) >= interest.Period {
		t.queries = queryCount{since: now}
	}
	t.queries.count++
	t.node.Counters.CellQueriesPeak = max(t.node.Counters.CellQueriesPeak, t.queries.count)
}
