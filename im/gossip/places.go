package gossip

import (
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

const (
	// A place that could not answer is tried again after this long.
	retryPause = 300 * time.Millisecond
	// Whoever meets a gossiper also comes near the neighbours within this share of its range, and can find
	// it through them. An even crowd has at least this share of the neighbours that close.
	closeRanges = 0.5
	closeShare  = closeRanges * closeRanges * closeRanges
)

// estimate is the paper's estimate of a crowd's size.
type estimate struct {
	// K: the neighbours known.
	known int
	// R and U: the introductions of this period, and those that were news. Then the same of the last.
	received, news         int
	lastReceived, lastNews int
	since                  seam.Time
	// The last neighbour that was asked sees much less far than the gossiper.
	shortSighted bool
}

func (e *estimate) know(now seam.Time, known int) {
	if e.known = known; now.Sub(e.since) >= interest.Period {
		e.lastReceived, e.lastNews, e.received, e.news, e.since = e.received, e.news, 0, 0, now
	}
}

func (e *estimate) count(received, news int) { e.received, e.news = e.received+received, e.news+news }

// size is N = K + K·U/R: the more of what neighbours name is new, the less of the crowd is known.
func (e *estimate) size() float64 {
	k := float64(e.known)
	return k + k*float64(e.lastNews)/float64(max(e.lastReceived, 1))
}

// crowdAround is the estimate, but less on a crowd's fringe. Nobody in the sample stands in for a gossiper
// there, so it must be in the sample itself.
func (t *Tier) crowdAround(now seam.Time, g *gossiper) float64 {
	closeBy := float64(g.CloseBundledPeers)
	for _, n := range t.surroundings(now) {
		if reach := n.Exact.Range(g.Bounds); n.Scene == g.Scene && reach > 0 && n.Exact.Centre.Near(g.Bounds.Centre, closeRanges*reach) {
			closeBy++
		}
	}
	return min(g.crowd.size()+float64(g.BundledPeers), closeBy/closeShare)
}

// queryPlaces makes the query that is due, with probability T/N, of every cell and region that a
// gossiper touches. One is due whenever a registered subscription would have been sent.
func (t *Tier) queryPlaces(now seam.Time, g *gossiper) {
	drawn := false
	if g.version != g.Version() || now >= g.renewAt {
		g.version, g.renewAt = g.Version(), now.Add(interest.RenewEvery)
		drawn = t.node.Random.Float64()*t.crowdAround(now, g) < interest.Threshold
	}
	if !drawn && g.owed.Len() == 0 {
		return
	}
	var known []interest.Name
	// Both lists are made anew, so that they hold only the places that it still touches.
	stillOwed, paced := g.owed, g.paced
	g.owed, g.paced = ordered.Map[ident.Key, bool]{}, ordered.Map[ident.Key, seam.Time]{}
	query := func(key ident.Key, place *proto.Place, server func() *contact.Contact) {
		if until := paced.Get(key); now < until {
			g.paced.Set(key, until)
		}
		if !drawn && !stillOwed.Has(key) {
			return
		}
		if to := server(); to == nil || g.paced.Has(key) {
			g.owed.Set(key, true)
		} else {
			if known == nil {
				known = t.known(now, g)
			}
			t.ask(now, g, to, place, known).key = key
		}
	}
	for place, key := range t.cells(g.Subscription) {
		query(key, place, func() *contact.Contact { return t.serverOf(now, key) })
	}
	for _, r := range g.entries.All() {
		if interest.IsRegion(r.Number) {
			query(regionKey(r.Introduction), interest.RegionPlace(r.Number), func() *contact.Contact { return r.Contact })
		}
	}
}

// serverOf returns nil while a cell's server is not known.
func (t *Tier) serverOf(now seam.Time, key ident.Key) *contact.Contact {
	if !t.overlay.Prefetch(now, key, ident.PeerID{}) {
		return nil
	}
	t.overlay.PassedOver(now, key)
	if servers := t.overlay.Servers(now, key); len(servers) > 0 {
		return servers[0]
	}
	return nil
}

// regionKey files a region beside the cells.
func regionKey(region *interest.Introduction) ident.Key {
	return ident.Hash("region", ident.Uint64(uint64(region.ID)))
}

func (t *Tier) readPlaceSample(now seam.Time, q *pendingQuery, sample *proto.Sample) {
	g, pace := q.gossiper, min(time.Duration(sample.GetPaceMs())*time.Millisecond, interest.LongestPace)
	switch {
	case !sample.GetDeclined():
	case pace > 0:
		g.owed.Set(q.key, true)
	case !q.ofCell:
		pace = placeEntryLife // The region is gone.
	}
	if to := t.serverOfAsked(now, q); to != nil && (to.Peer != q.to || sample.GetDeclined() && pace == 0) {
		g.owed.Set(q.key, true)
		pace = retryPause
	}
	if pace > 0 {
		g.paced.Set(q.key, now.Add(interest.Staggered(pace, t.node.Random)))
	}
}

func (t *Tier) serverOfAsked(now seam.Time, q *pendingQuery) *contact.Contact {
	if !q.ofCell {
		return nil
	}
	return t.serverOf(now, q.key)
}

// giveUp forgets old queries. A cell's server that is silent is passed over for the next.
func (t *Tier) giveUp(now seam.Time) {
	for salt, q := range t.asked.All() {
		if now.Sub(q.askedAt) >= queryLife {
			t.asked.Delete(salt)
		}
		if q.missed || q.key == (ident.Key{}) || t.links.Detains(q.to) {
			continue
		}
		heardAt, roundTrip := t.links.Heard(q.to)
		if q.missed = now.Sub(max(q.askedAt, heardAt)) >= interest.AnswerPatience+2*roundTrip; !q.missed {
			continue
		}
		if q.ofCell {
			t.overlay.Suspect(now, q.to)
			q.gossiper.owed.Set(q.key, true)
		} else {
			q.gossiper.paced.Set(q.key, now.Add(placeEntryLife))
		}
	}
}
