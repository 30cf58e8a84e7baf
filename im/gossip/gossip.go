// Package gossip is the top tier of interest management, for crowds. It is an engine part, not public API. It may import
// package interest and the layers below that, and no other tier.
//
// An entity in a crowd holds no lease anywhere. Each period it asks one neighbour whom it is missing,
// and now and then the cells, so seldom that the whole crowd stays within their budget. Those few
// queries are the sample through which outsiders find the crowd, and the crowd finds them. An outsider
// that has found it asks its neighbours in the same way.
//
// That is slower than the cells. Two crowds that close fast, at 20 units a second with an interest of 100, can see each other
// 3 s late. A newcomer usually sees a crowd within a second, but can need 7 s if it is sent to a server that has crashed.
package gossip

import (
	"iter"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Surroundings lists the remote entities that the node follows. It is valid until the next call.
type Surroundings func(now seam.Time) []interest.Neighbour

// Cells yields the cells that a subscription touches, with their keys.
type Cells func(s *interest.Subscription) iter.Seq2[*proto.Place, ident.Key]

// A Tier is a node's two roles in gossip: it asks, and it answers.
type Tier struct {
	node         *self.Node
	links        *transport.Links
	overlay      *overlay.Overlay
	post         interest.Post
	surroundings Surroundings
	cells        Cells

	gossipers ordered.Map[uint64, *gossiper]
	// The queries that await an answer, by their salt.
	asked         ordered.Map[uint64, *pendingQuery]
	introductions meter.Bucket
}

// New returns a tier in which nothing gossips yet.
func New(node *self.Node, links *transport.Links, servers *overlay.Overlay, post interest.Post, around Surroundings, cells Cells) *Tier {
	return &Tier{node: node, links: links, overlay: servers, post: post, surroundings: around, cells: cells}
}

// A subscription with nobody to ask counts as settled after this long.
const settlingPatience = 2 * time.Second

// Queries must go round all sides while a stranger crosses the margin, so a gossiper asks this often on its way
// across its view, within bounds.
const (
	queriesPerCrossing = 24
	shortestPeriod     = 400 * time.Millisecond
)

// A Role is how far a subscription relies on gossip.
type Role uint8

// The roles.
const (
	Silent Role = iota
	// Beside is for one that is registered in a cell or a region, near a crowd. It only asks its neighbours.
	Beside
	// Within is for one that is registered nowhere. It queries the cells too.
	Within
)

// SetRole gives a subscription a role.
func (t *Tier) SetRole(now seam.Time, s *interest.Subscription, role Role) {
	g := t.gossipers.Get(s.Number)
	if g == nil {
		if role == Silent {
			return
		}
		g = &gossiper{Subscription: s, heading: t.node.Random.Float64(), eager: eagerQueries, period: interest.Period, startedAt: now}
		t.gossipers.Set(s.Number, g)
	}
	if role == Within && g.role != Within {
		g.takeOver(now)
	}
	g.role = role
}

// Hurry sets how often a subscription asks its neighbours by how soon one of its entities travels as far as it sees.
func (t *Tier) Hurry(now seam.Time, number uint64, mover *interest.Need) {
	if g := t.gossipers.Get(number); g != nil {
		g.period = max(mover.Crossing(queriesPerCrossing*interest.Period)/queriesPerCrossing, shortestPeriod)
		g.askAt = min(g.askAt, now.Add(g.period))
	}
}

// Pace gives a subscription that is leaving some cells their paces. Its first query of each comes at a random time, as
// if it had always kept to them.
func (t *Tier) Pace(now seam.Time, number uint64, paces iter.Seq2[ident.Key, time.Duration]) {
	if g := t.gossipers.Get(number); g != nil {
		for key, pace := range paces {
			g.paced.Set(key, now.Add(time.Duration(t.node.Random.Int64N(int64(2*pace)))))
		}
	}
}

// Forget ends a subscription's gossip at once.
func (t *Tier) Forget(number uint64) {
	if g := t.gossipers.Get(number); g != nil {
		g.forget(seam.Never)
		t.gossipers.Delete(number)
	}
}

// Settled reports whether a subscription's neighbours have stopped telling it of others.
func (t *Tier) Settled(now seam.Time, number uint64) bool {
	g := t.gossipers.Get(number)
	return g == nil || g.role == Silent || g.eager == 0 || now.Sub(g.startedAt) >= settlingPatience
}

// Tick runs the timers.
func (t *Tier) Tick(now seam.Time) {
	t.giveUp(now)
	for number, g := range t.gossipers.All() {
		g.forget(now)
		switch {
		case g.role != Silent:
			t.askNeighbours(now, g)
		case g.entries.Len() == 0:
			t.gossipers.Delete(number)
		}
		if g.role == Within {
			t.queryPlaces(now, g)
		}
	}
}

// Message takes a neighbour's query, or anyone's sample.
func (t *Tier) Message(now seam.Time, from *contact.Contact, message *proto.Message) {
	switch body := message.GetBody().(type) {
	case *proto.Message_Query:
		t.answer(now, from, body.Query)
	case *proto.Message_Sample:
		t.readSample(now, from, body.Sample)
	}
}
