package gossip

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

const (
	// An entry lasts while answers confirm it, and for this long after: time enough for the queries to
	// go round all sides. Once two peers are near, their own heartbeats keep them in touch.
	entryLife = 5 * time.Second
	// What only a cell can confirm must last until the next query that is sure to come.
	placeEntryLife = interest.RenewEvery + time.Second
	// A query with no answer by now is forgotten.
	queryLife = 4 * time.Second
)

// A gossiper is one of the node's subscriptions.
type gossiper struct {
	*interest.Subscription
	role      Role
	startedAt seam.Time
	entries   ordered.Map[interest.Name, *entry]

	// When to ask a neighbour next, and on which side, in turns of a circle.
	askAt   seam.Time
	heading float64
	period  time.Duration
	// How many more neighbours to ask without waiting for the period.
	eager int
	// When an answer last named a new peer.
	newsAt seam.Time
	crowd  estimate

	// The version of the bounds when a query was last due, and when one is due in any case.
	version uint64
	renewAt seam.Time
	// The places that are owed a query, and until when others have asked not to get one.
	owed  ordered.Map[ident.Key, bool]
	paced ordered.Map[ident.Key, seam.Time]
}

// An entry is an introduction that nobody will take back, so it runs out.
type entry struct {
	*interest.Introduction
	expires seam.Time
}

// A pendingQuery awaits its answer.
type pendingQuery struct {
	gossiper *gossiper
	to       ident.PeerID
	askedAt  seam.Time
	tagged   []interest.Name
	// The place that was asked, if it was not a neighbour.
	key            ident.Key
	ofCell, missed bool
}

// takeOver keeps all that the other tiers have introduced, as they are about to let it go.
func (g *gossiper) takeOver(now seam.Time) {
	for met := range g.Introductions() {
		g.hear(met, now.Add(entryLife))
	}
	g.version, g.renewAt = g.Version(), 0
}

// hear reports whether the introduction is news.
func (g *gossiper) hear(met *interest.Introduction, expires seam.Time) bool {
	name := interest.NameOf(met.Contact, met.Number)
	held := g.entries.Get(name)
	switch {
	case held != nil && held.Contact.Incarnation == met.Contact.Incarnation:
		held.expires = max(held.expires, expires)
		return false
	case held == nil && (g.entries.Len() >= limits.GossipEntries || interest.IsRegion(met.Number) && g.regions() >= limits.Memberships):
		return false
	}
	// Regions are asked by this tier itself, and are nobody else's business.
	if !interest.IsRegion(met.Number) {
		g.Hold(met)
	}
	if held != nil {
		g.release(held)
	}
	g.entries.Set(name, &entry{met, expires})
	return true
}

func (g *gossiper) regions() int {
	count := 0
	for _, r := range g.entries.All() {
		if interest.IsRegion(r.Number) {
			count++
		}
	}
	return count
}

func (g *gossiper) forget(now seam.Time) {
	for name, r := range g.entries.All() {
		if now >= r.expires {
			g.entries.Delete(name)
			g.release(r)
		}
	}
}

func (g *gossiper) release(r *entry) {
	if !interest.IsRegion(r.Number) {
		g.Release(r.ID)
	}
}

// known names all that a gossiper need not be told of: its introductions, and the peers that it follows
// nearby.
func (t *Tier) known(now seam.Time, g *gossiper) []interest.Name {
	var names []interest.Name
	seen := make(map[interest.Name]bool, g.crowd.known)
	add := func(name interest.Name) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	for name := range g.entries.All() {
		add(name)
	}
	for met := range g.Introductions() {
		add(interest.NameOf(met.Contact, met.Number))
	}
	for _, n := range t.surroundings(now) {
		if n.Scene == g.Scene && n.Expected.Meets(g.Bounds) {
			add(interest.NameOf(n.Owner, 0))
		}
	}
	return names
}

func (t *Tier) ask(now seam.Time, g *gossiper, to *contact.Contact, place *proto.Place, known []interest.Name) *pendingQuery {
	salt := t.node.Random.Uint64()
	query, tagged := interest.NewQuery(g.Subscription, place, salt, known)
	q := &pendingQuery{gossiper: g, to: to.Peer, askedAt: now, tagged: tagged, ofCell: place.GetCell() != nil}
	t.asked.Set(salt, q)
	t.post(to, &proto.Message{Body: &proto.Message_Query{Query: query}})
	return q
}

func (t *Tier) readSample(now seam.Time, from *contact.Contact, sample *proto.Sample) {
	t.overlay.Learn(now, from.Peer, sample.GetServers())
	q := t.asked.Get(sample.GetSalt())
	if q == nil || q.to != from.Peer || t.gossipers.Get(q.gossiper.Number) != q.gossiper {
		return
	}
	t.asked.Delete(sample.GetSalt())
	g, ofPlace, expires := q.gossiper, q.key != ident.Key{}, now.Add(entryLife)
	if ofPlace {
		expires = now.Add(placeEntryLife)
		t.readPlaceSample(now, q, sample)
	}
	confirmed, news := 0, 0
	for i, name := range q.tagged {
		if interest.Confirms(sample, i) {
			confirmed++
			if r := g.entries.Get(name); r != nil {
				r.expires = max(r.expires, expires)
			}
		}
	}
	for i, m := range sample.GetAdded() {
		met := interest.ReadIntroduction(t.node, m)
		switch {
		case met == nil || i >= interest.Threshold:
			t.node.Reject(from.Peer, "bad introduction, or too many")
			return
		// Each region costs a link and a query, so only a cell may name one.
		case interest.IsRegion(met.Number) && !q.ofCell, !g.hear(met, expires):
		case interest.IsRegion(met.Number):
			g.owed.Set(regionKey(met), true)
		default:
			news++
		}
	}
	if !ofPlace {
		g.crowd.count(confirmed+news, news)
	}
	// So much news at once means that there is more, on this side or another. So does any after a lull: another crowd
	// may be drawing near.
	if sample.GetMore() || news >= eagerNews || news > 0 && now.Sub(g.newsAt) >= lull {
		g.eager, g.askAt = max(g.eager, eagerQueries/2), min(g.askAt, now)
	}
	if news > 0 {
		g.newsAt = now
	}
}
