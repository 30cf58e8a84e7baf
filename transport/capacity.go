package transport

import (
	"time"

	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport/path"
	"github.com/throng/throng/transport/reliable"
)

const (
	// The links are gone through this often.
	sweepEvery = time.Second
	// A peer that is heard but does not keep up is cut off, or it would hold its sender up for good.
	stuckAfter = 20 * time.Second
	// A link that has been heard so lately is in use, if only by its peer, whose keep-alives come sooner.
	usedWithin = 3 * time.Second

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

// Tick ends the links that are stuck, were never used or take room that is needed.
func (ls *Links) Tick(now seam.Time) {
	if now.Sub(ls.sweptAt) < sweepEvery {
		return
	}
	ls.sweptAt, ls.capacity.others = now, 0
	for _, link := range ls.links.All() {
		used := link.greeted && now.Sub(link.HeardAt()) < usedWithin
		switch {
		case link.stuck(now):
			ls.end(now, link, Failed)
		case !link.greeted && link.call == nil && !link.needed():
			// Whoever has asked for it gets a whole sweep to use it.
			if link.unwanted = !link.unwanted; !link.unwanted {
				ls.end(now, link, Idle)
			}
		case link.Kept():
			ls.reroute(now, link)
		case used:
			ls.capacity.others++
		case link.greeted && !link.needed() && ls.links.Len() > mostKept:
			ls.end(now, link, Idle)
		}
		if to := link.wire.Path(); link.Open() && to.Carrier > seam.OwnTunnel && to.Hops() == 0 {
			ls.node.Out.Push(seam.KeepTunnel{Carrier: to.Carrier})
		} else if link.Open() && to.Direct() && (ls.node.Web == contact.Page || link.contact.Web == contact.Page) {
			ls.node.Out.Push(seam.KeepChannel{To: to.Addr})
		}
	}
}

// stuck reports whether what had left a long time ago has still not arrived.
func (l *Link) stuck(now seam.Time) (stuck bool) {
	m := &l.messages
	if now.Sub(max(m.writtenAt, l.owner.wokeAt)) < stuckAfter {
		return false
	}
	m.writtenAt = now
	for lane := range m.written {
		progress := l.wire.Progress(reliable.Lane(lane))
		stuck, m.written[lane] = stuck || progress.Delivered < m.written[lane], progress.Written
	}
	return stuck
}

// overloaded reports whether the link is to be cut for what it holds. A peer that allows too little for the node's own
// messages would otherwise hold up those to everyone.
func (l *Link) overloaded() bool {
	backlog, allowed := l.backlog(), l.allowance.rate*stuckAfter.Seconds()
	return l.messages.refused || backlog > limits.HardBacklog || allowed > 0 && backlog >= limits.Backlog && l.HoldsUpdate() && float64(l.Waiting()) > allowed
}
