package virtual

import (
	"cmp"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// resiliency is go-libp2p-kad-dht's β: the walk ends once this many of the closest have answered.
const resiliency = 3

// A lookup walks towards a key, and then asks those of the closest that it has not yet asked.
type lookup struct {
	host        *Host
	key         ident.Key
	target      ident.Position
	queries     []*query // Nearest first.
	followingUp bool
	over        bool
	timeout     timer
}

func (h *Host) startLookup(out seam.Lookup) {
	l := &lookup{host: h, key: out.Key, target: out.Key.Position()}
	if out.Self {
		l.target = h.table.self
	}
	l.timeout = h.newTimer(l.finish)
	l.timeout.setAfter(seam.LookupTimeout)
	h.lookups = append(h.lookups, l)
	if h.serving {
		l.hear(h.table.closest(l.target, h.peer))
	}
	l.step()
}

func (l *lookup) hear(routes []route) {
	if l.followingUp {
		return
	}
	for _, r := range routes {
		i, known := slices.BinarySearchFunc(l.queries, l.target.Distance(r.position), func(q *query, distance uint64) int {
			return cmp.Compare(l.target.Distance(q.position), distance)
		})
		if !known && r.peer != l.host.peer {
			l.queries = slices.Insert(l.queries, i, &query{route: r, lookup: l})
		}
	}
}

func (l *lookup) step() {
	if l.over {
		return
	}
	if !l.followingUp && l.converged() {
		l.followUp()
	}
	asking := 0
	for _, q := range l.queries {
		if q.state == waiting {
			asking++
		}
	}
	for _, q := range l.queries {
		if q.state == heard && (l.followingUp || asking < seam.LookupConcurrency) {
			q.start()
			asking++
		}
	}
	if asking == 0 {
		l.finish()
	}
}

func (l *lookup) converged() bool {
	answers := 0
	for _, q := range l.queries {
		if q.state == heard || q.state == waiting {
			return false
		}
		if q.state == answered {
			if answers++; answers == resiliency {
				break
			}
		}
	}
	return true
}

// followUp drops all but the closest peers that have not failed.
func (l *lookup) followUp() {
	l.followingUp = true
	l.queries = slices.DeleteFunc(l.queries, func(q *query) bool { return q.state == failed })
	keep := min(len(l.queries), seam.BucketSize)
	abandon(l.queries[keep:])
	l.queries = l.queries[:keep]
}

// abandon ends queries without holding it against their peers.
func abandon(queries []*query) {
	for _, q := range queries {
		q.state = failed
		q.timeout.stop()
	}
}

func (l *lookup) finish() {
	found := seam.Found{Key: l.key}
	for _, q := range l.queries {
		if q.state == answered && len(found.Peers) < seam.BucketSize {
			found.Peers = append(found.Peers, seam.Route{Peer: q.peer, Addrs: q.addrs})
		}
	}
	l.over = true
	l.timeout.stop()
	abandon(l.queries)
	l.host.lookups = without(l.host.lookups, l)
	l.host.tell(found)
}
