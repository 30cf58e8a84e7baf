package overlay

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// The lease outlasts one missed renewal.
	directoryLease = 12 * time.Minute
	renewEvery     = 5 * time.Minute
	// Nobody cancels a watch, so its lease is shorter.
	watchLease   = 5 * time.Minute
	rewatchEvery = 2 * time.Minute
	// New links for the node's own record wait until its first view has had the upstream.
	registerDelay = 2 * time.Second
	// It follows redirects to the closest server, and opens links to the others once that has stood this long.
	redirectTime  = time.Second
	handOverEvery = time.Second
	// Anyone can sign contacts for made-up peers and hand them over, so those stop at half the room.
	secondHandRecords = limits.DirectoryRecords / 2
)

// A Directory finds a peer's contact by its id. Each peer leases a record at the servers of a key
// made from that id.
type Directory struct {
	overlay *Overlay
	key     ident.Key

	// The node's own record: what was registered, when and with whom.
	registered *contact.Contact
	renewedAt  seam.Time
	holders    []*contact.Contact
	// When it last turned to another closest server.
	redirectedAt seam.Time

	records ordered.Map[ident.PeerID, *record]
	// The roster's version, and the time, at the last look for records to hand over.
	handedOverVersion uint64
	handedOverAt      seam.Time

	searches ordered.Map[ident.PeerID, *Search]
	// By the peer that is watched: the node's own watches, and those that it holds for others.
	watches      ordered.Map[ident.PeerID, *watch]
	watchers     ordered.Map[ident.PeerID, []watcher]
	watcherCount int
	watchersOf   ordered.Map[ident.PeerID, int] // By the peer that asked.
}

// A record is held for another peer.
type record struct {
	contact *contact.Contact
	key     ident.Key
	expires seam.Time
	// The servers that are taken to hold it too.
	holders []*contact.Contact
}

// NewDirectory returns a directory that registers the node as soon as it has joined.
func NewDirectory(overlay *Overlay) *Directory {
	d := &Directory{overlay: overlay}
	d.key = d.keyOf(overlay.node.Peer)
	return d
}

// Tick runs the directory's timers.
func (d *Directory) Tick(now seam.Time) {
	if d.overlay.serverRole.joinedAt != 0 {
		d.register(now)
	}
	if now.Sub(d.handedOverAt) >= handOverEvery {
		d.handedOverAt = now
		d.handOver(now)
		d.tendWatches(now)
	}
	for _, s := range d.searches.All() {
		d.pursue(now, s)
	}
}

// Message takes a message, and reports whether it was the directory's.
func (d *Directory) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_Register:
		d.readRegister(now, link, body.Register)
	case *proto.Message_Find:
		d.answerFind(now, link, body.Find)
	case *proto.Message_Listing:
		d.readListing(now, link, body.Listing)
	default:
		return false
	}
	return true
}

// Renew has the node register again soon, once any other incarnation of its key has had the time to do so and to leave.
func (d *Directory) Renew(now seam.Time) {
	d.renewedAt = min(d.renewedAt, now.Add(2*registerDelay-renewEvery))
}

// Ended has the node register again with a holder that may have lost its record.
func (d *Directory) Ended(link *transport.Link, why transport.Ending) {
	if why != transport.Idle {
		d.holders = slices.DeleteFunc(d.holders, func(c *contact.Contact) bool { return c.Peer == link.Peer() })
		d.forgetWatchHolder(link.Peer())
	}
}

func (d *Directory) keyOf(peer ident.PeerID) ident.Key {
	return ident.Hash("directory", d.overlay.node.World[:], peer[:])
}

func (d *Directory) register(now seam.Time) {
	o := d.overlay
	if !o.Prefetch(now, d.key, ident.PeerID{}) {
		return
	}
	if d.registered != o.node.Contact || now.Sub(d.renewedAt) >= renewEvery {
		d.registered, d.renewedAt, d.holders = o.node.Contact, now, nil
	}
	for i, server := range o.Servers(now, d.key) {
		waits := now.Sub(o.serverRole.joinedAt) < registerDelay || i > 0 && now.Sub(d.redirectedAt) < redirectTime
		if amongIncarnations(d.holders, server) || waits && !o.Live(now, server.Peer) {
			continue
		}
		if i == 0 {
			d.redirectedAt = now
		}
		d.holders = append(d.holders, server)
		if server.Peer != o.node.Peer {
			d.offer(server, d.registered, directoryLease)
		}
	}
}

func (d *Directory) offer(to, record *contact.Contact, lease time.Duration) {
	register := &proto.Register{Contact: record.Signed, LeaseMs: uint32(lease.Milliseconds())}
	d.overlay.links.To(to).Send(seam.DHT, &proto.Message{Body: &proto.Message_Register{Register: register}})
}

func (d *Directory) readRegister(now seam.Time, link *transport.Link, register *proto.Register) {
	node := d.overlay.node
	offered, ok := node.Contacts.Open(register.GetContact())
	if !ok {
		node.Reject(link.Peer(), "record without a good contact")
		return
	}
	held, firstHand := d.records.Get(offered.Peer), offered.Peer == link.Peer()
	switch {
	case held == nil && (d.records.Len() >= limits.DirectoryRecords || !firstHand && d.records.Len() >= secondHandRecords):
		node.Decline(link.Peer(), "directory full")
		return
	case held != nil && !firstHand && !offered.Supersedes(held.contact):
		return // Incarnations have no order, so only the peer itself can say which is the present one.
	}
	key := d.keyOf(offered.Peer)
	expires := now.Add(min(time.Duration(register.GetLeaseMs())*time.Millisecond, directoryLease))
	if held != nil && !firstHand {
		expires = max(expires, held.expires) // Only the peer itself may cut its lease short.
	}
	held = &record{contact: offered, key: key, expires: expires, holders: d.overlay.Servers(now, key)}
	d.records.Set(offered.Peer, held)
	d.tellWatchers(now, offered)
	d.overlay.lookUpForOthers(now, key)
	switch {
	case firstHand && len(held.holders) > 0 && held.holders[0].Peer != node.Peer:
		d.overlay.Tell(now, link, key)
	case !firstHand && node.Serving && !contact.Among(held.holders, node.Peer):
		// The sender knows too few servers. These are all closer than this node, so the passing on ends.
		d.share(now, held, nil)
	}
}

// share offers a record to those of its holders that did not have it before.
func (d *Directory) share(now seam.Time, r *record, before []*contact.Contact) {
	for _, server := range r.holders {
		if !amongIncarnations(before, server) && server.Peer != r.contact.Peer && server.Peer != d.overlay.node.Peer {
			d.offer(server, r.contact, r.expires.Sub(now))
		}
	}
}

// amongIncarnations tells incarnations apart, because a server that has restarted has lost its records.
func amongIncarnations(holders []*contact.Contact, server *contact.Contact) bool {
	return slices.ContainsFunc(holders, func(c *contact.Contact) bool { return c.Peer == server.Peer && c.Incarnation == server.Incarnation })
}

// handOver drops the records that have expired, and passes the rest to servers that have come
// closer to them, so that a growing world does not leave them behind.
func (d *Directory) handOver(now seam.Time) {
	o := d.overlay
	changed := d.handedOverVersion != o.version
	d.handedOverVersion = o.version
	for peer, r := range d.records.All() {
		if now >= r.expires {
			d.records.Delete(peer)
			continue
		}
		if !changed {
			continue
		}
		before := r.holders
		r.holders = o.Servers(now, r.key)
		// A node that neither was nor is a holder has handed the record over already.
		if contact.Among(before, o.node.Peer) || contact.Among(r.holders, o.node.Peer) {
			d.share(now, r, before)
		}
	}
}
