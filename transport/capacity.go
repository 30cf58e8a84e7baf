package transport

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
)

const (
	// A node with homeUpstream bytes a second, or fewer, has at most homeConnections open. More upstream
	// allows more in proportion.
	homeUpstream    = 125_000
	homeConnections = 192

	// The stages on the way to the cap, each so many parts of capParts short of it.
	capParts = 32
	// Warm links give way from here on, and Room is used up. The rest is for those that come and go.
	comfortableStage = 5
	// They give way sooner.
	pressedStage = 4
	// Callers are refused, which leaves room for the node's own dials.
	refusingStage = 2
	// Dials are held, which leaves room for lookups and for connections that are closing.
	holdingStage = 1

	// A warm link that must give way is still kept this long, for the answer that may be on its way.
	shortestWarmTime = 3 * time.Second
	pressedWarmTime  = 500 * time.Millisecond
	// Looking for the coldest goes through every link, so one in so many more is closed while at it.
	warmSlack = 32
)

// A standing is what a link counts as.
type standing uint8

const (
	unused   standing = iota // Not needed, and with no connection.
	warm                     // Open in case it is needed again.
	wanted                   // Needed by the peer only, who would dial again.
	required                 // Needed by this node.
	standings
)

// capacity holds a node's connections to what its upstream can keep up.
type capacity struct {
	connections, warmLinks int
	// The links of each standing when they were last looked at. That of the unused means nothing.
	counts [standings]int
}

func (c *capacity) stage(short int) int { return c.connections - short*c.connections/capParts }

// Limit sets the most connections by the node's upstream, in bytes a second, and has the driver keep to that.
func (ls *Links) Limit(upstream int, slow bool) {
	c := &ls.capacity
	c.connections = int(min(limits.Links, homeConnections*max(1, float64(upstream)/homeUpstream)))
	if slow {
		c.warmLinks = limits.SlowWarmLinks
	}
	ls.node.Out.Push(seam.Cap{Connections: c.connections, Callers: c.stage(refusingStage)})
}

// Room returns how many more links the node can take that either end needs. Warm links take none, since they
// give way. A Tend counts at once, and a message from the next Flush.
func (ls *Links) Room() int {
	c := &ls.capacity
	return max(0, c.stage(comfortableStage)-c.counts[required]-c.counts[wanted])
}

// Affords reports whether a message that could wait may go to a peer now. It may not if that takes a handshake while
// warm links are being closed for room, since each such link would only push out another.
func (ls *Links) Affords(peer ident.PeerID) bool {
	return ls.conns.Len() < ls.capacity.stage(2*comfortableStage) || ls.Opened(peer)
}

// Opened reports whether there is an open link to a peer.
func (ls *Links) Opened(peer ident.PeerID) bool {
	link := ls.Find(peer)
	return link != nil && link.Open()
}

func (ls *Links) mayOpen() bool { return ls.conns.Len() < ls.capacity.stage(holdingStage) }

// recount brings the counts up to date with this link.
func (l *Link) recount() {
	counts := &l.owner.capacity.counts
	counts[l.standing]--
	switch {
	case l.ended:
		l.standing = unused
	case l.needed():
		l.standing = required
	case !l.Open():
		l.standing = unused
	case l.wantedAt != 0 && l.owner.tickedAt.Sub(l.wantedAt) < redialAfter:
		l.standing = wanted
	default:
		l.standing = warm
	}
	counts[l.standing]++
}

// makeRoom closes warm links, coldest first, where there are too many of them or too many connections.
func (ls *Links) makeRoom(now seam.Time) {
	c := &ls.capacity
	excess := max(c.counts[warm]-c.warmLinks, ls.conns.Len()-c.stage(comfortableStage))
	if excess <= 0 || c.counts[warm] == 0 {
		return
	}
	keptFor := shortestWarmTime
	if ls.conns.Len() > c.stage(pressedStage) {
		keptFor = pressedWarmTime
	}
	var cold []*Link
	for _, link := range ls.links.All() {
		switch {
		case link.standing != warm || link.needed() || !link.Open() || now.Sub(link.usedAt) < keptFor:
		case link.stream.owedSince != 0 || link.datagrams.owedSince != 0:
			link.answer() // Or the peer would dial again, to be acknowledged.
		default:
			cold = append(cold, link)
		}
	}
	slices.SortStableFunc(cold, func(a, b *Link) int { return cmp.Compare(a.usedAt, b.usedAt) })
	for _, link := range cold[:min(excess+c.counts[warm]/warmSlack, len(cold))] {
		ls.hangUp(link.conn, true)
	}
}
