package gossip

import (
	"math"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

const (
	// A newcomer to a crowd asks this many neighbours a tick apart, and so does one that gets this much
	// news in one answer.
	eagerQueries = 8
	eagerNews    = 6
	eagerPause   = 100 * time.Millisecond
	// After this long with no news, any will do.
	lull = 10 * time.Second
	// The neighbour to ask is the one nearest to a point this far out, as a share of the view. It sees
	// beyond the asker on that side, and most of that side.
	bestPartnerShare = 0.55
	// Turning by this much each time covers all sides evenly, however few turns are taken.
	goldenTurn = 0.381966

	// A node gives its neighbours this many introductions a second, about 4 kB, and may save this many.
	introductionsPerSecond = 20
	savedIntroductions     = 60
	introductionsPerAnswer = 16
)

// askNeighbours asks one neighbour whom a gossiper is missing, when it is time.
func (t *Tier) askNeighbours(now seam.Time, g *gossiper) {
	if now < g.askAt {
		return
	}
	partner := t.partner(now, g)
	if partner == nil {
		return
	}
	known := t.known(now, g)
	g.crowd.know(now, len(known))
	t.ask(now, g, partner, nil, known)
	if g.askAt = now.Add(g.period); g.eager > 0 {
		g.eager, g.askAt = g.eager-1, now.Add(eagerPause)
	}
}

// partner picks a neighbour on the next side. Sides lie in the plane in which the neighbours are most
// spread, tilted at random out of it by as much as they are spread in the third axis.
func (t *Tier) partner(now seam.Time, g *gossiper) *contact.Contact {
	var spread [3]float64
	around := t.surroundings(now)
	for _, n := range around {
		if offset := n.Exact.Centre.Sub(g.Bounds.Centre); n.Scene == g.Scene && offset.Length() <= crowdSpan*g.Bounds.Reach() {
			spread = [3]float64{spread[0] + math.Abs(offset.X), spread[1] + math.Abs(offset.Y), spread[2] + math.Abs(offset.Z)}
		}
	}
	thinnest := 0
	for axis := range spread {
		if spread[axis] < spread[thinnest] {
			thinnest = axis
		}
	}
	g.heading = math.Mod(g.heading+goldenTurn, 1)
	var side [3]float64
	side[(thinnest+1)%3], side[(thinnest+2)%3] = math.Sincos(2 * math.Pi * g.heading)
	if widest := max(spread[0], spread[1], spread[2]); widest > 0 {
		side[thinnest] = (2*t.node.Random.Float64() - 1) * spread[thinnest] / widest
	}
	// An entity that sees far must ask at all distances, since its neighbours may each see little.
	out := bestPartnerShare
	if g.role == Beside && g.eager > 0 || g.crowd.shortSighted {
		out = math.Sqrt(t.node.Random.Float64())
	}
	aim := g.Bounds.Centre.Add(geom.Vec{X: side[0], Y: side[1], Z: side[2]}.Scale(out * g.Bounds.Reach()))

	var best *contact.Contact
	var bestSight float64
	nearest := math.Inf(1)
	for _, n := range around {
		if distance := n.Exact.Centre.Distance(aim); n.Scene == g.Scene && distance < nearest {
			best, bestSight, nearest = n.Owner, n.Exact.View, distance
		}
	}
	g.crowd.shortSighted = best != nil && bestSight < g.Bounds.View/3
	return best
}

// Neighbours further than this many times the bounds belong to some other entity of the node's.
const crowdSpan = 2

// answer tells a neighbour which of the entities that this node follows are near it.
func (t *Tier) answer(now seam.Time, from *contact.Contact, message *proto.Query) {
	query := interest.ReadQuery(t.node, message)
	if query == nil {
		t.node.Reject(from.Peer, "query out of range")
		return
	}
	answer := query.NewAnswer(min(int(savedIntroductions+t.introductions.Fill(now, introductionsPerSecond, 0)), introductionsPerAnswer))
	// The crowded are found in bundles. Of the rest, those in sight come first, in case there is no room for all.
	for _, inSight := range []bool{true, false} {
		for _, n := range t.surroundings(now) {
			if !n.Crowded && n.Expected.Meets(query.Bounds) && n.Exact.Meets(query.Bounds) == inSight && n.Scene == query.Scene && n.Owner.Peer != from.Peer {
				answer.Offer(n.Owner, 0, n.Exact, n.Arriving)
			}
		}
	}
	t.introductions.Tokens -= float64(len(answer.Sample.GetAdded()))
	t.post(from, interest.SampleMessage(answer.Sample))
}
