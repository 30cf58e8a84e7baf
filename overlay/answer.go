package overlay

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A hint or a lookup stands this long before another is asked for. A stale one costs only a redirect.
	answerLife = 3 * time.Minute
	// A hint is waited for this long beyond a round trip, since a wrong guess costs two.
	hintPatience = 200 * time.Millisecond
)

// An answer caches what is known of one key.
type answer struct {
	position ident.Position
	version  uint64
	servers  []*contact.Contact
	// The dead that are closer than the first of the servers.
	passedOver []*server

	usedAt seam.Time
	// When a hint was asked for and how long to wait for it; when a lookup last began.
	askedAt, waitUntil, lookedUpAt seam.Time
}

// Servers returns up to Holders live servers of a key, closest first. This node may be among them.
// The slice is shared, and the same for as long as the answer is.
func (o *Overlay) Servers(now seam.Time, key ident.Key) []*contact.Contact {
	return o.answer(now, key).servers
}

// PassedOver returns the positions of the servers that would serve a key if this node could reach
// them, and tries them again from time to time.
func (o *Overlay) PassedOver(now seam.Time, key ident.Key) []uint64 {
	var positions []uint64
	for _, s := range o.answer(now, key).passedOver {
		o.probe(now, s, subscriberPatience*s.probePause(now))
		positions = append(positions, uint64(s.position))
	}
	return positions
}

// Prefetch asks a guide who serves a key, unless that is known well enough. Any peer will do as a
// guide, but the server of a nearby cell has been asked before. It reports whether Servers is now
// worth acting on.
func (o *Overlay) Prefetch(now seam.Time, key ident.Key, guide ident.PeerID) bool {
	a := o.answer(now, key)
	if a.askedAt != 0 && now.Sub(a.askedAt) < answerLife {
		return now >= a.waitUntil
	}
	if now < o.seedListUntil {
		return true
	}
	link := o.guide(guide, a)
	if link == nil {
		return true
	}
	a.askedAt = now
	// Asking the closest server itself is no quicker than subscribing and being redirected.
	if len(a.servers) > 0 && a.servers[0].Peer == link.Peer() {
		return true
	}
	a.waitUntil = now.Add(link.RoundTrip() + hintPatience)
	link.Send(seam.DHT, locate(key))
	return false
}

func locate(key ident.Key) *proto.Message {
	return &proto.Message{Body: &proto.Message_Locate{Locate: &proto.Locate{Key: key[:]}}}
}

// guide picks an open link to ask: the preferred peer, the entry, or the closest server that has one.
func (o *Overlay) guide(preferred ident.PeerID, a *answer) *transport.Link {
	for _, peer := range [...]ident.PeerID{preferred, o.entry} {
		if link := o.links.Find(peer); link != nil && link.Open() && !o.Suspected(peer) {
			return link
		}
	}
	var best *transport.Link
	var bestDistance uint64
	for peer, link := range o.links.All() {
		if s := o.roster.Get(peer); s != nil && s.deadSince == 0 && link.Open() {
			if distance := s.position.Distance(a.position); best == nil || distance < bestDistance {
				best, bestDistance = link, distance
			}
		}
	}
	return best
}

// Suspected reports whether a server is taken for dead.
func (o *Overlay) Suspected(peer ident.PeerID) bool {
	s := o.roster.Get(peer)
	return s != nil && s.deadSince != 0
}

func (o *Overlay) answerLocate(now seam.Time, link *transport.Link, request *proto.Locate) {
	if len(request.GetKey()) != len(ident.Key{}) {
		o.node.Reject(link.Peer(), "malformed key")
		return
	}
	key := ident.Key(request.GetKey())
	o.Tell(now, link, key)
	o.lookUpForOthers(now, key)
}

// Tell says to a peer who serves a key.
func (o *Overlay) Tell(now seam.Time, link *transport.Link, key ident.Key) {
	link.Send(seam.DHT, &proto.Message{Body: &proto.Message_Located{Located: &proto.Located{Key: key[:], Servers: o.Hints(now, o.Servers(now, key))}}})
}

func (o *Overlay) readLocated(now seam.Time, link *transport.Link, located *proto.Located) {
	if len(located.GetKey()) != len(ident.Key{}) {
		o.node.Reject(link.Peer(), "malformed key")
		return
	}
	o.Learn(now, link.Peer(), located.GetServers())
	if a := o.answers.Get(ident.Key(located.GetKey())); a != nil {
		a.waitUntil = 0
	}
}

func (o *Overlay) answer(now seam.Time, key ident.Key) *answer {
	a := o.answers.Get(key)
	if a == nil {
		if o.answers.Len() >= limits.CachedKeys {
			o.evictAnswers()
		}
		a = &answer{position: key.Position()}
		o.answers.Set(key, a)
	}
	if a.usedAt = now; a.version != o.version {
		o.rank(a)
	}
	return a
}

func (o *Overlay) rank(a *answer) {
	var live, dead []*server
	if o.node.Serving {
		live = append(live, &server{contact: o.node.Contact, position: o.position})
	}
	for _, s := range o.roster.All() {
		if s.deadSince == 0 {
			live = keepClosest(live, s, a.position, Holders)
		} else {
			dead = keepClosest(dead, s, a.position, limits.Unreachable)
		}
	}
	servers := make([]*contact.Contact, len(live))
	for i, s := range live {
		servers[i] = s.contact
	}
	if !slices.Equal(servers, a.servers) {
		a.servers = servers
	}
	a.version = o.version
	a.passedOver = slices.DeleteFunc(dead, func(s *server) bool {
		return len(live) > 0 && s.position.Distance(a.position) > live[0].position.Distance(a.position)
	})
}

// keepClosest puts s into a list that is sorted by distance and at most count long.
func keepClosest(list []*server, s *server, to ident.Position, count int) []*server {
	i := len(list)
	for i > 0 && s.position.Distance(to) < list[i-1].position.Distance(to) {
		i--
	}
	if i == count {
		return list
	}
	return slices.Insert(list[:min(len(list), count-1)], i, s)
}

// evictAnswers makes room for many, so that a flood of keys pays for few sorts. Those that the node
// asked about for itself go last, since it would wait for their hints again.
func (o *Overlay) evictAnswers() {
	type use struct {
		key ident.Key
		own int // One if the node asked.
		at  seam.Time
	}
	uses := make([]use, 0, o.answers.Len())
	for key, a := range o.answers.All() {
		uses = append(uses, use{key: key, own: cmp.Compare(a.askedAt, 0), at: a.usedAt})
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Or(cmp.Compare(a.own, b.own), cmp.Compare(a.at, b.at)) })
	for _, u := range uses[:len(uses)/4] {
		o.answers.Delete(u.key)
	}
}

func (o *Overlay) forgetAnswers(now seam.Time) {
	for key, a := range o.answers.All() {
		if now.Sub(a.usedAt) > answerLife {
			o.answers.Delete(key)
		}
	}
}
