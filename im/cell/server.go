package cell

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

// Two subscriptions come to meet when one of them asks, and that one is answered at once and dials
// the other. The other is told this much later, so that the two do not both dial, and so that its
// news can share a packet or ride on an answer.
const pushDelay = 1000 * time.Millisecond

// served is a cell that this node holds, as its server or as a copy.
type served struct {
	index index
	key   ident.Key
	table interest.Table
	// The servers that have been given copies, and the one that clients were last sent to.
	holders    []*contact.Contact
	redirected ident.PeerID
	hasClients bool
	// Entries that have changed since the last tick. Their copies share packets.
	uncopied []*interest.Entry
}

// queryCount counts subscriptions and renewals by the second.
type queryCount struct {
	since seam.Time
	count int
}

// ServesCell reports whether any subscriber depends on this node.
func (t *Tier) ServesCell() bool {
	for _, c := range t.served.All() {
		if c.hasClients {
			return true
		}
	}
	return false
}

func (t *Tier) readSubscribe(now seam.Time, from *contact.Contact, request *proto.Subscribe) {
	at, asked := readIndex(request.GetCell()), request.GetSubscription()
	subscription, ok := t.readSubscription(at, from, asked)
	if !ok || len(request.GetUnreachable()) > limits.Unreachable || len(request.GetKnown()) > limits.Introductions {
		t.node.Reject(from.Peer, "subscription out of range")
		return
	}
	t.countQuery(now)
	c := t.cellAt(now, at)
	if e := c.table.Get(subscription.ID); e != nil && e.Client == nil {
		e.Sequence = 0 // A copy is hearsay, whatever sequence it claims.
	}
	servers := t.overlay.Servers(now, c.key)
	var e *interest.Entry
	if t.accepts(c, subscription.ID, servers, request.GetUnreachable()) {
		e = t.store(now, c, subscription, asked)
	}
	if e == nil {
		t.send(from, reportMessage(at, &proto.Report{
			Number: asked.GetNumber(), Answers: asked.GetSequence(), Declined: true, Servers: t.overlay.Hints(now, servers),
		}))
		return
	}
	restarts := e.Client == nil || request.GetFresh()
	if restarts {
		e.Client = interest.NewClient(request.GetKnown())
	}
	c.hasClients = true
	reports := c.table.Reports(now, e)
	for _, report := range reports {
		report.Answers = asked.GetSequence()
	}
	if reports[0].Whole = restarts && !request.GetFresh(); restarts {
		reports[0].Servers = t.overlay.Hints(now, servers)
	}
	t.report(c, e, reports...)
	c.uncopied = append(c.uncopied, e)
}

func (t *Tier) readSubscription(at index, of *contact.Contact, m *proto.Subscription) (interest.Introduction, bool) {
	bounds, ok := interest.ReadBounds(m.GetBounds(), t.node.CellSize)
	// Machines round differently, so the edge of the cell is given a little room.
	if !ok || len(at.scene) > limits.Name || !at.touches(bounds.Centre, 1.01*bounds.Reach(), t.node.CellSize) {
		return interest.Introduction{}, false
	}
	return interest.Introduction{ID: interest.IDOf(of, m.GetNumber()), Contact: of, Number: m.GetNumber(), Bounds: bounds}, true
}

// accepts reports whether this node should hold a subscription: as one of the cell's servers, as the
// best that the subscriber can reach, or until a client of old has moved on.
func (t *Tier) accepts(c *served, id interest.ID, servers []*contact.Contact, unreachable []uint64) bool {
	if !t.node.Serving {
		return false
	}
	if e := c.table.Get(id); e != nil && e.Client != nil || contact.Among(servers, t.node.Peer) {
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
	return &served{index: at, key: key, holders: t.overlay.Servers(now, key)}
}

// store returns nil if there is no room.
func (t *Tier) store(now seam.Time, c *served, subscription interest.Introduction, m *proto.Subscription) *interest.Entry {
	if c.table.Get(subscription.ID) == nil {
		peer := subscription.Contact.Peer
		if t.entries >= limits.ServedEntries || len(c.table.Entries()) >= limits.CellEntries || c.table.CountOf(peer) >= limits.EntriesPerPeer {
			t.node.Reject(peer, "cell full")
			return nil
		}
		t.entries++
	}
	t.served.Set(c.index, c)
	t.node.Counters.CellInserts++
	return c.table.Put(now, subscription, m.GetSequence(), now.Add(min(time.Duration(m.GetLeaseMs())*time.Millisecond, lease)))
}

func (t *Tier) readUnsubscribe(from *contact.Contact, request *proto.Unsubscribe) {
	c := t.served.Get(readIndex(request.GetCell()))
	if c == nil {
		return
	}
	if e := c.table.Get(interest.IDOf(from, request.GetNumber())); e != nil {
		if e.Client = nil; request.GetSequence() >= e.Sequence {
			e.Sequence = request.GetSequence()
			t.withdraw(c, e)
		}
	}
}

// subscriberLost stops reporting to a peer. Unless it has left, its leases run their course, since
// others may still reach it.
func (t *Tier) subscriberLost(peer ident.PeerID, left bool) {
	for _, c := range t.served.All() {
		for _, e := range slices.Clone(c.table.Entries()) {
			if e.Contact.Peer == peer && e.Client != nil {
				if e.Client = nil; left {
					t.withdraw(c, e)
				}
			}
		}
	}
}

func (t *Tier) withdraw(c *served, e *interest.Entry) {
	t.entries -= c.table.DeleteFunc(func(other *interest.Entry) bool { return other == e })
	t.copyTo(c.holders, c, &proto.Copy{Subscriber: &proto.Copy_Id{Id: uint64(e.ID)}, Subscription: &proto.Subscription{Sequence: e.Sequence}})
}

// tend ends a cell's leases, pushes its news, and keeps it with the right servers.
func (t *Tier) tend(now seam.Time, c *served) {
	t.entries -= c.table.DeleteFunc(func(e *interest.Entry) bool { return now >= e.Expires })
	if len(c.table.Entries()) == 0 {
		t.served.Delete(c.index)
		return
	}
	t.sendCopies(now, c)
	c.hasClients = false
	for _, e := range c.table.Entries() {
		if e.Client == nil {
			continue
		}
		c.hasClients = true
		if since := e.Client.NewsSince; since != 0 && now.Sub(since) >= pushDelay {
			t.report(c, e, c.table.Reports(now, e)...)
		}
	}
	if c.hasClients {
		t.followServers(now, c)
	}
}

func (t *Tier) report(c *served, e *interest.Entry, reports ...*proto.Report) {
	for _, report := range reports {
		t.send(e.Contact, reportMessage(c.index, report))
	}
}

func reportMessage(at index, report *proto.Report) *proto.Message {
	report.Cell = at.proto()
	return &proto.Message{Body: &proto.Message_Report{Report: report}}
}

func (t *Tier) countQuery(now seam.Time) {
	if now.Sub(t.queries.since) >= time.Second {
		t.queries = queryCount{since: now}
	}
	t.queries.count++
	t.node.Counters.CellQueriesPeak = max(t.node.Counters.CellQueriesPeak, t.queries.count)
}
