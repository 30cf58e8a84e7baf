package transport

import (
	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/transport/path"
)

const (
	// A node keeps a link for each so many bytes a second of its upstream, of which keep-alives then take a sixth.
	upstreamPerLink = 160
	// The rest of limits.Links is for those that come and go. Unused ones are closed to leave it free.
	fewestKept, mostKept = 64, limits.Links * 7 / 8
)

// capacity holds a node's links to what its upstream can keep up.
type capacity struct {
	kept int
	// The links that this node keeps, and the others that were in use at the last sweep.
	own, others int
	// Those that are open, and those of them that pass no third peer and no tunnel of the peer's.
	open, plain int
}

// Limit sets the bytes a second that the node can send.
func (ls *Links) Limit(upstream int) {
	ls.capacity.kept = min(max(upstream/upstreamPerLink, fewestKept), mostKept)
}

// Room returns how many more links the node can take that either end needs.
func (ls *Links) Room() int { return max(0, ls.capacity.kept-ls.capacity.own-ls.capacity.others) }

// crowds reports whether a caller's address has its share of a table that is filling up. Keys are free, and addresses are not.
// Once half of the table is taken, an address gets an eighth.
func (ls *Links) crowds(from path.Path) bool {
	if ls.links.Len() < limits.Links/2 || from.Addr.Addr().IsLoopback() {
		return false
	}
	site, count := addrquota.SourceOf(from.Addr.Addr()), 0
	for _, link := range ls.links.All() {
		if link.greeted && addrquota.SourceOf(link.wire.Path().Addr.Addr()) == site {
			count++
		}
	}
	return count >= limits.Links/8
}

// recount follows each change in who keeps the link.
func (l *Link) recount() {
	kept := l.Kept() && !l.ended
	if kept == l.counted {
		return
	}
	if l.counted = kept; kept {
		l.owner.capacity.own++
	} else {
		l.owner.capacity.own--
	}
	l.wire.Keep(kept)
	l.markBusy()
}

// Count returns how many links are open, and how many of those take no detour.
func (ls *Links) Count() (open, plain int) { return ls.capacity.open, ls.capacity.plain }

// tally follows the link's opening, its end, and each change of its path.
func (l *Link) tally() {
	c, open, plain := &l.owner.capacity, 0, 0
	if detour, _ := l.Way(); l.Open() {
		if open = 1; !detour {
			plain = 1
		}
	}
	c.open, c.plain = c.open+open-int(l.talliedOpen), c.plain+plain-int(l.talliedPlain)
	l.talliedOpen, l.talliedPlain = uint8(open), uint8(plain)
}
