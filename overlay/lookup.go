package overlay

import (
	"math/bits"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

const (
	// Lookups open QUIC connections, and two at once already fill a home upstream for a moment.
	concurrentLookups = 2
	// A key's server looks it up this often, in case a closer one has come that nobody told it of.
	confirmEvery = 90 * time.Second
	// It does so sooner while it stands in for the dead, because others may be standing in too.
	confirmStandInEvery = 10 * time.Second
	askAroundEvery      = time.Second
	standInTime         = 30 * time.Second
	// A question of 40 bytes can start a lookup of 100 kB, so those made for other peers come in a
	// burst of this many at most, and then at this pace. The burst leaves room for the node's own.
	othersBurst = limits.WaitingLookups / 2
	othersEvery = 5 * time.Second
)

// lookups are the DHT lookups under way, and those that wait their turn. A lookup's fruit is the
// links that follow it: each hello puts a server on the roster.
type lookups struct {
	running, waiting []seam.Lookup
	askedAroundAt    seam.Time
	forOthers        meter.Meter
}

// Confirm is called, again and again, by the node that acts as a key's server. It looks for a closer
// one, among the dead and in the DHT.
func (o *Overlay) Confirm(now seam.Time, key ident.Key) {
	a := o.answer(now, key)
	every := confirmEvery
	for _, s := range a.passedOver {
		if now.Sub(s.deadSince) < standInTime {
			every = confirmStandInEvery
		}
		o.probe(now, s, s.probePause(now))
	}
	// The next closest may have served the key until now, and learns of this node only from this node.
	surveyed := o.surveyed(a.position) && (len(a.servers) < 2 || o.surveyed(a.servers[1].Peer.Position()))
	if every != confirmEvery || !surveyed || now.Sub(o.serverRole.refreshedAt) >= every {
		o.lookUpIfStale(now, key, a, every)
	}
	if len(a.servers) < Holders && (every == confirmStandInEvery || o.serverRole.lastResort && o.liveOthers() == 0) {
		o.askAround(now, key)
	}
}

// surveyed reports whether the node's walk to its own position has met every server that shares at least as long a prefix
// with the node as some position does. The walk finds the Holders that share the longest.
func (o *Overlay) surveyed(position ident.Position) bool {
	span, within := bits.Len64(o.position.Distance(position)), 0
	for _, s := range o.roster.All() {
		if s.deadSince == 0 && bits.Len64(o.position.Distance(s.position)) <= span {
			within++
		}
	}
	return o.serverRole.refreshedAt != 0 && within < Holders
}

// askAround asks any linked peer for a key's servers. A stand-in that knows hardly any has none to start a
// lookup from, while its neighbours may know several.
func (o *Overlay) askAround(now seam.Time, key ident.Key) {
	if now.Sub(o.lookups.askedAroundAt) < askAroundEvery {
		return
	}
	o.lookups.askedAroundAt = now
	if chosen := o.links.Pick(func(*transport.Link) bool { return true }); chosen != nil {
		chosen.Send(seam.DHT, locate(key))
	}
}

// Found takes the end of a lookup.
func (o *Overlay) Found(now seam.Time, found seam.Found) {
	o.lookups.running = slices.DeleteFunc(o.lookups.running, func(l seam.Lookup) bool { return l.Key == found.Key })
	for _, closest := range found.Peers[:min(len(found.Peers), Holders)] {
		if link := o.links.Find(closest.Peer); link != nil && link.Open() && o.Suspected(closest.Peer) {
			o.Described(now, link)
		} else if s := o.roster.Get(closest.Peer); s == nil || s.deadSince != 0 {
			o.links.At(closest.Peer, closest.Addrs).Check()
		}
	}
	o.startLookups()
}

// lookUpForOthers follows another peer's interest in a key. Redirects lead that peer to ever closer servers, so only the
// last of them need ask the DHT, and only if its own walk has not settled the matter.
func (o *Overlay) lookUpForOthers(now seam.Time, key ident.Key) {
	a := o.answer(now, key)
	l, last := &o.lookups, a.lookedUpAt
	if len(a.servers) == 0 || a.servers[0].Peer != o.node.Peer || o.surveyed(a.position) {
		return
	}
	if l.forOthers.Debt(now) > (othersBurst-1)*othersEvery || len(l.waiting) >= othersBurst {
		return
	}
	if o.lookUpIfStale(now, key, a, answerLife); a.lookedUpAt != last {
		l.forOthers.Spend(now, 1, 1/othersEvery.Seconds(), 0)
	}
}

// lookUpIfStale looks a key up in the DHT, unless that was done within the given time. A node outside the DHT asks a server.
func (o *Overlay) lookUpIfStale(now seam.Time, key ident.Key, a *answer, within time.Duration) {
	switch {
	case a.lookedUpAt != 0 && now.Sub(a.lookedUpAt) < within:
	case o.serverRole.inDHT && o.queueLookup(seam.Lookup{Key: key}):
		a.lookedUpAt = now
	case !o.serverRole.inDHT:
		if i := slices.IndexFunc(a.servers, func(c *contact.Contact) bool { return c.Peer != o.node.Peer }); i >= 0 {
			a.lookedUpAt = now
			o.links.To(a.servers[i]).Send(seam.DHT, locate(key))
		}
	}
}

func (o *Overlay) queueLookup(lookup seam.Lookup) bool {
	l := &o.lookups
	if o.liveOthers() == 0 || len(l.waiting) >= limits.WaitingLookups {
		return false
	}
	if !slices.Contains(l.waiting, lookup) && !slices.Contains(l.running, lookup) {
		l.waiting = append(l.waiting, lookup)
	}
	return true
}

func (o *Overlay) startLookups() {
	if !o.serverRole.inDHT {
		o.lookups.waiting = nil
	}
	for l := &o.lookups; len(l.waiting) > 0 && len(l.running) < concurrentLookups; {
		o.node.Out.Push(l.waiting[0])
		l.running, l.waiting = append(l.running, l.waiting[0]), l.waiting[1:]
	}
}
