package transport

import (
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport/reliable"
)

const (
	// The links are gone through this often.
	sweepEvery = time.Second
	// A peer that is heard but does not keep up is cut off, or it would hold its sender up for good.
	stuckAfter = 20 * time.Second
	// A link that has been heard so lately is in use, if only by its peer, whose keep-alives come sooner.
	usedWithin = 3 * time.Second
)

// Tick ends the links that are stuck, were never used or take room that is needed.
func (ls *Links) Tick(now seam.Time) {
	if now.Sub(ls.sweptAt) < sweepEvery {
		return
	}
	ls.sweptAt, ls.capacity.others = now, 0
	ls.calls.introductions.expire(now)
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
