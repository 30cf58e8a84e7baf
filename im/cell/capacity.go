package cell

import (
	"cmp"
	"iter"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
)

// capacity counts the entries in all of a server's cells, as of the last tick, and those that may have been added since.
type capacity struct {
	entries int
	// By the peer that sent them. A server with too few for anyone to be over the limit spares itself the recount, so a
	// peer may come to have up to twice its share.
	from map[ident.PeerID]int
}

func (r *capacity) isLeftFor(peer ident.PeerID) bool {
	return r.entries < limits.ServedEntries && r.from[peer] < limits.ServedPerPeer
}

func (r *capacity) take(peer ident.PeerID) {
	if r.from == nil {
		r.from = map[ident.PeerID]int{}
	}
	r.entries++
	r.from[peer]++
}

func (r *capacity) recount(cells iter.Seq2[index, *served]) {
	r.entries, r.from = 0, nil
	for _, c := range cells {
		r.entries += len(c.table.Entries())
	}
	if r.entries < limits.ServedPerPeer {
		return
	}
	r.from = map[ident.PeerID]int{}
	for _, c := range cells {
		for _, e := range c.table.Entries() {
			r.from[cmp.Or(e.CopiedBy, e.Contact.Peer)]++
		}
	}
}
