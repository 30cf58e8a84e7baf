package forward

import (
	"crypto/ed25519"
	"slices"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

// due reports whether it is time for the next version.
func (b *Bundle) due(now seam.Time) bool {
	r, wait := b.root, idleBeat
	switch {
	case r.pendingBytes >= transport.MaxPayload:
		wait = 0 // It fills a packet, so waiting would save little.
	case r.pressing:
		wait = pressedBeat
	case r.posed || len(r.pending) > 0:
		wait = beat
	}
	// Ticks come a little late, and the beat must not slip by a whole one.
	return now.Sub(b.heardAt)+reviewEvery/10 >= wait
}

// issueIfDue issues a version when one is due, and reports false once the bundle has ended. A forwarder that could no longer serve
// even a few listeners drops its latest member.
func (x *Exchange) issueIfDue(now seam.Time, b *Bundle) bool {
	r := b.root
	if b.ended || !b.due(now) {
		return !b.ended
	}
	for _, c := range slices.Clone(r.clients) {
		if c.link != nil && now.Sub(c.link.HeardAt()) >= dropAfter {
			x.evict(now, b, c)
		}
	}
	if len(r.clients) > 1 && !x.carries(b, leastChildren) {
		x.node.Log.Debug("member shed", "bundle", b.ID)
		x.evict(now, b, r.clients[len(r.clients)-1])
	}
	b.ended = len(r.clients) == 0 && now.Sub(r.emptySince) >= emptyTime
	x.issue(now, b)
	return true
}

// issue makes the batch that leads to the next version, and takes it as a listener would.
func (x *Exchange) issue(now seam.Time, b *Bundle) {
	r, clock := b.root, transport.OnClock(now)
	x.enclose(now, b)
	m := &proto.BundleBatch{Since: b.version, Version: b.version + 1, IssuedMs: transport.Clock(now), Last: b.ended, Bounds: proto.Encode(b.Bounds.Proto())}
	// Word of this takes a while to spread, so it closes early.
	m.Open = x.admits(now.Add(-joiningBurst/2), b, nil) && x.links.Room() > reservedLinks/4 && x.lending.lateness() < 1
	for _, c := range r.clients {
		if x.introduce(r, c); c.link != nil && now.Sub(c.link.HeardAt()) >= suspectAfter {
			m.Silent = append(m.Silent, uint32(c.slot))
		}
		if c.pose != nil {
			m.Poses, c.pose = motion.AppendItem(m.Poses, uint32(c.slot), clock.Sub(c.state.At), c.pose), nil
		}
	}
	opened := map[*proto.Entry]*proto.Batch{}
	for _, p := range r.pending {
		p.AgeMs, opened[p.Entry], m.Entries = log.Millis(clock.Sub(p.at)), p.batch, append(m.Entries, p.Entry)
	}
	if b.Forwarder != x.node.Contact {
		b.Forwarder, b.forwarderStamp = x.node.Contact, m.GetVersion()
	}
	r.pending, r.pendingBytes, r.posed, r.pressing = nil, 0, false, false
	// All of it was checked as it came.
	next := x.takeChange()
	defer x.keepChange(next)
	_ = next.begin(&b.state, m, func(_ ident.EntityID, entry *proto.Entry) (*proto.Batch, error) { return opened[entry], nil })
	next.signature = ed25519.Sign(x.node.Key, next.transcript(x.node.World, b.ID, b.Scene))
	x.commit(now, b, next, clock)
	b.measure(m)
	x.due = true
}

// enclose keeps the bounds around the members, and evicts those that no bounds may hold.
func (x *Exchange) enclose(now seam.Time, b *Bundle) {
	r := b.root
	for len(r.clients) > 0 {
		var centre geom.Vec
		first, _ := r.clients[0].state.Course(now)
		for _, c := range r.clients {
			at, _ := c.state.Course(now)
			centre = centre.Add(at.Sub(first).Scale(1 / float64(len(r.clients))))
		}
		snug, farthest := r.boundsAbout(now, first.Add(centre), leadInCells*x.node.CellSize)
		spare := boundsSlack * snug.Body
		bounds := snug.Widened(spare).Rounded()
		if _, ok := x.readBounds(bounds.Proto()); !ok && len(r.clients) > 1 {
			x.evict(now, b, farthest)
			continue
		}
		held, _ := r.boundsAbout(now, b.Bounds.Centre, leadInCells*x.node.CellSize)
		if b.boundsStamp == 0 || held.Body > b.Bounds.Body || held.View > b.Bounds.View || b.Bounds.Body > bounds.Body+2*spare {
			b.Bounds, b.boundsStamp = bounds, b.version+1
		}
		return
	}
}

func (r *root) boundsAbout(now seam.Time, centre geom.Vec, longestLead float64) (bounds interest.Bounds, farthest *client) {
	bounds.Centre = centre
	for _, c := range r.clients {
		at, velocity := c.state.Course(now)
		away := at.Distance(centre) + min(leadSeconds*velocity.Length(), longestLead)
		if body := away + max(c.radius, c.anchor.Tolerance); farthest == nil || body > bounds.Body {
			bounds.Body, farthest = body, c
		}
		if c.interest > 0 {
			bounds.View = max(bounds.View, away+c.interest)
		}
	}
	return bounds, farthest
}
