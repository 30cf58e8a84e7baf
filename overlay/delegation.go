package overlay

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Where few peers are public, they are needed as relays, which nobody else can be. So a server that is short of upstream has
// peers that can be punched serve in its place. Those take no part in the DHT.
const (
	// It asks until there are this many other servers, and serves no keys itself while there are over half as many.
	enoughServers = Holders + 2
	delegateEvery = 500 * time.Millisecond
	// A peer that has stayed this long knows its router, and has had the chance to serve by itself.
	delegateAge = warmUp / 2
)

// Delegate is called, again and again, while the node serves or has delegated, and is short of upstream.
func (o *Overlay) Delegate(now seam.Time) {
	d := &o.serverRole
	if now.Sub(d.delegatedAt) < delegateEvery || d.delegate || o.liveOthers() >= enoughServers || o.publicOthers() >= Holders {
		return
	}
	d.delegatedAt, d.delegator = now, true
	chosen := o.links.Pick(func(link *transport.Link) bool {
		return !link.Relayed() && !link.Serving() && link.Contact().Reach == contact.Filtered && now.Sub(link.OpenedAt()) >= delegateAge
	})
	if chosen != nil {
		chosen.Send(seam.DHT, &proto.Message{Body: &proto.Message_Delegate{Delegate: &proto.Delegate{}}})
	}
}

// readDelegate heeds only a relay of the node's, and only if the node has seen punches work.
func (o *Overlay) readDelegate(link *transport.Link) {
	if slices.Contains(o.links.OwnRelays(), link) && o.links.Punched() {
		o.serverRole.delegate = true
	}
}

// Delegated reports whether the node has left its keys to delegates.
func (o *Overlay) Delegated() bool {
	return o.serverRole.delegator && o.liveOthers() > enoughServers/2 && o.publicOthers() < Holders
}

// publicOthers counts the live servers that anyone can dial.
func (o *Overlay) publicOthers() (count int) {
	for _, s := range o.roster.All() {
		if s.deadSince == 0 && s.contact.Reach == contact.Open {
			count++
		}
	}
	return count
}
