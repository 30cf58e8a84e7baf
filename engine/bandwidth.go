package engine

import "github.com/throng/throng/internal/seam"

// bandwidth is what the node would do for others on a line that is wide enough. While it is slow it serves no cell, DHT or directory,
// hands its regions over, relays and forwards for nobody, and keeps few links for its groups.
type bandwidth struct {
	mayServe, mayForward bool
	// A founder serves and relays however slow it is, since its world may have nobody else.
	founded bool
	// Whether it serves and relays at present.
	willing bool

	downstream int
	symmetric  bool
}

func (e *Engine) reviewUplink(now seam.Time) {
	if e.budget.Review(now, e.links) {
		e.node.Out.Push(e.budget.Gate())
		e.lentAt = 0 // A relay drops what it has not lent, so a rate that grows is lent at once.
	}
	e.followUplink()
}

// followUplink tells the parts what the line has been found to carry.
func (e *Engine) followUplink() {
	upstream, slow, downstream := e.budget.Upstream(), e.budget.Slow(), e.downstream
	if e.symmetric {
		downstream = max(downstream, 2*upstream) // The line is found by doubling, so the next step needs room too.
	}
	e.links.Limit(e.budget.Rate())
	e.links.Expect(downstream)
	e.receiver.Resize(downstream)
	e.discovery.SetUpstream(upstream)

	e.willing = e.founded || e.mayServe && !slow
	e.overlay.Shed(slow)
	e.interest.SetUpstream(upstream, e.mayServe && !slow)
	e.replicator.Bundles().SetWilling(e.founded || e.mayForward && !slow)
	e.chat.Groups.SetSlow(slow)
}

// nextOutput passes lookups through the scheduler, which the overlay cannot see.
func (e *Engine) nextOutput() (seam.Output, bool) {
	for out, ok := e.node.Out.Pop(); ok; out, ok = e.node.Out.Pop() {
		lookup, isLookup := out.(seam.Lookup)
		if !isLookup {
			return out, true
		}
		e.scheduler.HoldLookup(e.now, lookup)
	}
	if e.left {
		return nil, false
	}
	return e.scheduler.NextLookup(e.now)
}

// Rate is the bytes a second that the node lets itself send.
func (e *Engine) Rate() int { return e.budget.Pace() }
