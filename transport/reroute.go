package transport

import (
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// A circuit leaves a relay that is running short for one that costs less than this share. It does so with one
// chance in so many at each tick, so that the relay's next report can stop the rest from following.
const (
	rerouteShare  = 0.6
	rerouteChance = 80
)

// reroute opens a second circuit for a link whose relay is short of bandwidth. The later one survives.
func (ls *Links) reroute(now seam.Time, link *Link) {
	if !link.Open() || link.conn.via == nil || len(link.conns) > 1 || now < link.reroutingUntil {
		return
	}
	present := link.conn.via.link
	if present == nil || present.spare >= scarceSpare || !link.needed() || ls.node.Random.IntN(rerouteChance) != 0 {
		return
	}
	relay, ok := ls.bestRelay(now, link, []ident.PeerID{present.peer})
	if !ok {
		return
	}
	switch other := ls.At(relay.Peer, relay.Addrs); {
	case !other.Open():
		other.Check() // Its hello will say what it can spare.
	case other.Relays() && float64(other.costAsRelay(now)) < rerouteShare*float64(present.costAsRelay(now)):
		link.reroutingUntil, other.usedAt = now.Add(seam.CircuitTimeout), now
		ls.node.Out.Push(seam.Circuit{Peer: link.peer, Via: other.conn.id})
	}
}

// wantsCircuit reports whether one that this node has opened is still of use. A call goes several ways at
// once, and only the first to arrive is. The link may be nil.
func (l *Link) wantsCircuit(now seam.Time) bool {
	return l == nil || len(l.conns) == 0 || now < l.reroutingUntil && len(l.conns) == 1 && l.conns[0].via != nil
}
