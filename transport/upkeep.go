package transport

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// What follows when a needed peer is silent for so long.
const (
	// Its acknowledgements are overdue, so it is pinged. Between peers at rest this is the heartbeat.
	pingAfter = acknowledgeWithin + 400*time.Millisecond
	pingEvery = 400 * time.Millisecond
	// The higher id waits a little longer, so that the two do not both ping.
	pingDeference = 300 * time.Millisecond
	// The connection may be at fault, as when a NAT has forgotten it, so another is dialled.
	redialAfter = 4200 * time.Millisecond
	// The link ends, in time for a peer's replicas to go within 8 s even if its goodbye, which it sends
	// for a second, was lost.
	failAfter = 6700 * time.Millisecond
)

const (
	helloTimeout = 5 * time.Second
	// A peer that is heard but does not keep up is cut off, or it would hold its sender up for good.
	stuckAfter = 20 * time.Second
	// A handshake costs as much as fifty updates, so an unused link stays warm, in silence, for
	// about as long as a NAT remembers it.
	warmTime = 28 * time.Second
	// A dormant link outlasts the peer's attempts to resume it.
	dormantTime = failAfter + 3*time.Second
)

// Tick runs the links' timers.
func (ls *Links) Tick(now seam.Time) {
	ls.tickedAt = now
	ls.tickConns(now)
	ls.hangUpLingerers(now)
	ls.agenda.visitDue(now, func(link *Link) { ls.tickLink(now, link) })
	ls.makeRoom(now)
}

func (ls *Links) tickConns(now seam.Time) {
	for _, c := range ls.timedConns.All() {
		switch {
		case c.admitted && c.via == nil:
			ls.timedConns.Delete(c.id)
		case !c.admitted && now.Sub(c.openedAt) >= helloTimeout:
			ls.hangUp(c, false)
		case c.drainedAt != 0 && now >= c.drainedAt:
			ls.hangUp(c, true)
		case c.via != nil && c.via.link != nil:
			c.via.link.usedAt = now
		}
	}
}

func (ls *Links) tickLink(now seam.Time, link *Link) {
	if link.usedAt == 0 {
		link.usedAt = now
	}
	link.noteWaiting(now)
	link.acknowledgeIfDue(now)
	ls.punch(now, link)
	ls.reroute(now, link)
	if link.needed() {
		ls.watch(now, link)
	} else {
		ls.cool(now, link)
	}
	link.schedule(now)
}

// Resume follows a gap in the node's own running. The silence was its own, so peers get a fresh
// chance, though a short one: they have probably given it up. Clock offsets are thrown away.
func (ls *Links) Resume(now seam.Time) {
	ls.wokeAt = now
	for _, link := range ls.links.All() {
		link.clock.windowStart = 0
		link.stir()
		link.stream.vouchedAt = max(link.stream.vouchedAt, now.Add(-pingAfter-pingDeference))
		if link.silence(now) > pingAfter {
			link.waitingSince = now.Add(-pingAfter - pingDeference)
		}
	}
}

func (l *Link) acknowledgeIfDue(now seam.Time) {
	for _, since := range [...]seam.Time{l.stream.owedSince, l.datagrams.owedSince} {
		if since != 0 && now.Sub(since) >= acknowledgeWithin && l.Open() {
			l.answer()
		}
	}
}

func (ls *Links) watch(now seam.Time, link *Link) {
	silence, patience := link.silence(now), pingAfter
	switch {
	case link.checking:
		patience = 0
	case ls.node.Peer.Compare(link.peer) > 0:
		patience += pingDeference
	}
	switch {
	case silence >= failAfter || link.stuck(now) || link.unvouchedFor(now) >= vouchLimit:
		ls.end(now, link, Failed)
	case !link.Open():
		if now.Sub(link.call.startedAt) > 2*seam.DialTimeout {
			link.call = call{} // The driver found a connection open, which has since gone.
		}
		link.markBusy()
	case silence >= redialAfter || silence >= pingAfter && link.unvouchedFor(now) >= vouchRedialAfter:
		if via := link.conn.via; via != nil {
			link.silentRelay = via.peer
			via.doubt()
		}
		ls.hangUp(link.conn, false)
	case now.Sub(link.datagrams.pingedAt) < pingEvery:
	case silence >= patience || link.unacknowledgedFor(now) >= 2*pingAfter || link.unvouchedFor(now) >= vouchPingAfter:
		link.datagrams.pingDue, link.datagrams.timed = true, 0
		link.markBusy()
	}
}

func (l *Link) unacknowledgedFor(now seam.Time) time.Duration {
	if waiting := l.stream.unacknowledged; len(waiting) > 0 && waiting[0].at != 0 {
		return now.Sub(waiting[0].at)
	}
	return 0
}

func (l *Link) stuck(now seam.Time) bool { return l.unacknowledgedFor(now) >= stuckAfter }

// cool lets an unneeded link go by stages.
func (ls *Links) cool(now seam.Time, link *Link) {
	switch {
	case len(link.conns) == 0:
		if link.rest(now); now.Sub(link.dormantSince) >= dormantTime {
			ls.end(now, link, Idle)
		}
	case now.Sub(link.usedAt) >= warmTime && link.Open():
		ls.hangUp(link.conn, true)
	}
}
