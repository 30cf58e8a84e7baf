package transport

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
)

const (
	// A peer that keeps to its allowance stays far below this many times the whole downstream.
	floodDownstreams = 2
	// A rejected message counts as this many bytes, since it may have cost the check of a signature.
	rejectedWeight = 4 << 10
	blockFor       = time.Minute
	// On a fast line an honest peer could fill the bucket before flow control next looks, so it gets an allowance here.
	warningLevel = limits.FloodBurst / 8
)

var errFlooded = fmt.Errorf("%w: it has sent too much", failure.ErrBusy)

// floodGuard cuts off the peers that send far more than the node can take.
type floodGuard struct {
	rate float64
	// Until when each is refused, oldest first.
	blocked ordered.Map[ident.PeerID, seam.Time]
}

// An intake is a leaky bucket of what has come on one link.
type intake struct {
	meter.Bucket
	warnAt seam.Time
}

// Expect sets the wire bytes a second that the node can receive from all its peers.
func (ls *Links) Expect(downstream int) { ls.floodGuard.rate = floodDownstreams * float64(downstream) }

// weigh follows each packet of a link.
func (ls *Links) weigh(now seam.Time, link *Link, bytes int) {
	in, guard := &link.intake, &ls.floodGuard
	in.Fill(now, max(guard.rate, limits.FloodRate), 0)
	in.Tokens -= float64(bytes)
	switch level := -in.Tokens; {
	case link.ended || level <= warningLevel:
	case level > limits.FloodBurst:
		ls.cutOff(now, link)
	case now >= in.warnAt:
		in.warnAt = now.Add(AllowanceTime / 2)
		link.Allow(int(guard.rate / floodDownstreams))
	}
}

func (ls *Links) cutOff(now seam.Time, link *Link) {
	guard := &ls.floodGuard
	ls.node.Log.Warn("peer cut off for flooding", "peer", link.peer)
	guard.blocked.Delete(link.peer)
	guard.blocked.Trim(limits.BlockedFlooders - 1)
	guard.blocked.Set(link.peer, now.Add(blockFor))
	link.refusal = errFlooded
	ls.end(now, link, Failed)
}

func (g *floodGuard) blocks(now seam.Time, peer ident.PeerID) bool { return now < g.blocked.Get(peer) }
