package transport

import (
	"time"

	"github.com/throng/throng/internal/seam"
)

// The pauses before each search for a direct path beside a relayed one, of which the last repeats.
var searchPauses = [...]time.Duration{100 * time.Millisecond, 1500 * time.Millisecond, 2500 * time.Millisecond, 11 * time.Second, 45 * time.Second, 5 * time.Minute}

// seekDirect starts the searches of a relayed link anew. The peer's start a step later, so that one end's usually do.
func (ls *Links) seekDirect(now seam.Time, link *Link) {
	c := call{background: true}
	if old := link.call; old != nil && !old.background && (old.pathLost || link.wire.AwaitingSince() != 0) {
		return
	} else if old != nil && old.background {
		c.punches = old.punches + 1 // A peer that keeps changing its contact cannot keep this node punching.
	} else if old != nil && old.punches > 0 {
		c.round++
	}
	if ls.node.Peer.Compare(link.peer) > 0 {
		c.round++
	}
	c.nextAt = now.Add(searchPauses[min(c.round+c.punches/punchRounds/2, len(searchPauses)-1)])
	ls.setCall(link, c)
}

func (ls *Links) searchInBackground(now seam.Time, link *Link, c *call) {
	c.round++
	if c.nextAt = now.Add(searchPauses[min(c.round, len(searchPauses)-1)]); !link.needed() && now.Sub(link.HeardAt()) > usedWithin {
		return
	}
	c.trial, c.invitation = false, nil
	ls.seekChannel(link)
	if ls.dial(now, link, ls.directPaths(link), 0) && link.via != nil && ls.punchable(now, link) {
		ls.punch(now, link, link.via)
	}
}
