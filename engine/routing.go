package engine

import (
	"errors"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// linkRouter passes what happens on links to the parts that use them.
type linkRouter struct{ *Engine }

func (r linkRouter) Described(now seam.Time, link *transport.Link) {
	if link.Called(now) && r.likelySeed() {
		r.discovery.Called(now)
	}
	r.tunnel.Met(link)
	r.banGossip.Described(link)
	r.reviewDue = true
	r.overlay.Described(now, link)
	r.discovery.Described(now, link)
	r.interest.Described(now, link)
	r.replicator.Described(now, link)
	r.chat.Described(now, link)
	r.ownership.Described(now)
	r.requests.Described(now)
	r.statics.Described(now, link)
	r.worldTime.Described(now, link)
}

func (r linkRouter) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	r.node.Log.Debug("link ended", "peer", link.Peer(), "why", why)
	r.overlay.Ended(now, link, why)
	r.directory.Ended(link, why)
	r.banGossip.Ended(link)
	r.discovery.Ended(now, link, why)
	r.interest.Ended(now, link, why)
	r.replicator.Ended(now, link, why)
	r.chat.Ended(now, link, why)
	r.ownership.Ended(now, link, why)
	r.requests.Ended(now, link, why)
	r.statics.Ended(now, link, why)
}

func (r linkRouter) Message(now seam.Time, link *transport.Link, message *proto.Message) {
	r.overlay.Heard(now, link)
	switch {
	case r.replicator.Message(now, link, message):
	case r.interest.Message(now, link, message):
		r.pursuitDue = r.pursuitDue || message.GetSubscribe().GetArriving()
	case r.chat.Message(now, link, message):
	case r.directory.Message(now, link, message):
	case r.board.Message(now, link, message):
	case r.banGossip.Message(now, link, message):
	case r.ownership.Message(now, link, message):
	case r.blobs.Message(now, link, message):
	case r.requests.Message(now, link, message):
	case r.statics.Message(now, link, message):
	case r.overlay.Message(now, link, message):
		if message.GetLocated() != nil {
			r.pursuitDue = true
		}
	case message.GetDuplicate() != nil:
		r.hearOfDuplicate(now, link, message.GetDuplicate())
	case message.GetDialBack() != nil && link.Open():
		r.reachability.Answer(now, link.Remote(), message.GetDialBack())
	}
}

func (r linkRouter) Observed(now seam.Time, link *transport.Link) { r.sight(now, link) }

func (r linkRouter) Posted(now seam.Time, link *transport.Link, message *proto.Message) {
	if room := message.GetRoom(); room != nil {
		r.chat.Rooms.Datagram(now, link, room)
	} else if !r.worldTime.Posted(now, link, message) {
		r.replicator.Posted(now, link, message)
	}
}

func (r linkRouter) Poses(now seam.Time, link *transport.Link, sentAt seam.Time, poses []byte) {
	r.replicator.Poses(now, link, sentAt, poses)
}

func (r linkRouter) Receipt(now seam.Time, link *transport.Link, number uint64, arrived bool) {
	r.replicator.Receipt(now, link, number, arrived)
}

// discoveryRouter passes on how the node stands in its world.
type discoveryRouter struct{ *Engine }

func (r discoveryRouter) Entered(now seam.Time, through ident.PeerID, afterAbsence bool) {
	r.overlay.Entered(now, through)
	if r.placementDue = true; afterAbsence {
		r.overlay.Reconsider(now)
	}
}

func (r discoveryRouter) Founded(now seam.Time) {
	r.founded = true
	r.worldTime.Found(now)
	r.overlay.Volunteer()
	r.followUplink()
	r.tunnel.Abandon(now)
	r.reachability.Founded()
	r.overlay.Founded(now)
}

func (r discoveryRouter) Approaching(now seam.Time, seeds []transport.TunnelServer, peers []contact.Relay, took time.Duration) {
	r.tunnel.Offer(now, seeds, peers, took)
}

func (r discoveryRouter) StatusChanged(online bool, cause error) {
	if errors.Is(cause, failure.ErrKeyInUse) {
		r.ousted = cause
		return
	}
	if online {
		r.node.Log.Info("online", "world", r.node.WorldName)
	} else {
		cause = errors.Join(cause, r.tunnel.Failure())
		r.node.Log.Warn("offline", "world", r.node.WorldName, "error", cause)
	}
	r.replicator.View().Status(online, cause)
	r.onStatus(online, cause)
}

func (r discoveryRouter) ServersListed(now seam.Time, servers []*contact.Contact) {
	r.overlay.AddServers(now, servers)
	r.placementDue, r.serversListed = true, true
}

func (r discoveryRouter) InFlashCrowd(relays []*contact.Contact) {
	r.links.Recommend(relays)
}

// likelySeed is false for a mere player, whose callers are its neighbours.
func (e *Engine) likelySeed() bool {
	return e.discovery.Founder() || len(e.replicator.Originals()) == 0
}

// Cell servers stay in touch with their seeds, and not with every player that a newcomer might join through.
func (r discoveryRouter) ServersInUse(now seam.Time) []*contact.Contact {
	if !r.likelySeed() {
		return nil
	}
	return r.overlay.ServersInUse(now, limits.ListedServers)
}

func (r discoveryRouter) Remembered(count int) []*contact.Contact { return r.overlay.Sample(count) }

// chatRouter gives chat its place in the game's queue.
type chatRouter struct{ *Engine }

func (r chatRouter) Tell(n talk.Notice) { r.replicator.View().Add(&n, n.Size(), n.Reliable()) }

func (r chatRouter) Stalled() bool { return r.replicator.View().Full() }

// introductionRouter passes interest management's findings to replication.
type introductionRouter struct{ *Engine }

func (r introductionRouter) Met(subscription uint64, with *interest.Introduction, distance float64) {
	r.replicator.Met(r.now, subscription, with, distance)
}

func (r introductionRouter) Parted(subscription uint64, from *interest.Introduction) {
	r.replicator.Parted(subscription, from.Contact.Peer)
}
