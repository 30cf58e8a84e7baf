package forward

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/meter"
	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/log"
	"github.com/throng/throng/transport"
)

const (
	// Heartbeat is the longest that an owner leaves its forwarder without word.
	Heartbeat = time.Second
	// One that has been silent for the first time is named in each batch, and after the second its entities are dropped.
	suspectAfter = 1800 * time.Millisecond
	dropAfter    = 5 * time.Second
	// Word of a new bundle has gone round by this version.
	newVersions = 5
	// A bundle ends when it has been empty for this long.
	emptyTime = 2 * time.Second
	// A forwarder takes members for as long as it could send the bundle to this many. Fewer would make the tree too deep.
	fairChildren = 8
	// It needs so many bytes a second for each bundle that it has already, before it founds another.
	bundleReserve = 35_000
	// Their snapshots may take this share of its upstream, of which it can save up this long.
	joiningShare = 0.4
	joiningBurst = time.Second
	// Bounds are published with this share of their radius to spare, so that they seldom change.
	boundsSlack = 0.08
	// They hold this much of each member's travel, which is about what a new listener needs, but no more than this.
	leadSeconds = 2
	leadInCells = 0.25
)

var errNoRoom = errors.New("no room for another member")

// root is what only a bundle's forwarder holds, at the top of its tree.
type root struct {
	clients    []*client
	emptySince seam.Time
	// What waits for the next version, its size, and the serial of the last.
	pending      []pendingEntry
	pendingBytes int
	serial       uint64
	// A pose has changed since the last version, and a member has despawned.
	posed, pressing bool
	// What the snapshots of those who have joined have cost.
	joining meter.Meter
}

type pendingEntry struct {
	*proto.Entry
	batch *proto.Batch
	at    seam.Time
}

// A client is an entity that has been published to the node.
type client struct {
	// Nil for one of the node's own.
	link   *transport.Link
	handle uint32
	slot   int
	stream ident.EntityID
	// The contact that was last passed on, and the pose that has yet to be.
	contact *contact.Contact
	pose    []byte

	anchor           motion.Anchor
	generation       uint8
	state            motion.State
	radius, interest float64
}

func (r *root) carriesFor(link *transport.Link) bool {
	return slices.ContainsFunc(r.clients, func(c *client) bool { return c.link == link })
}

func (r *root) client(link *transport.Link, handle uint32) *client {
	if i := slices.IndexFunc(r.clients, func(c *client) bool { return c.link == link && c.handle == handle }); i >= 0 {
		return r.clients[i]
	}
	return nil
}

// CanFound reports whether the node has the means to be the forwarder of one more bundle.
func (x *Exchange) CanFound(now seam.Time) bool {
	if !x.willing || x.forwarded >= limits.ForwardedBundles {
		return false
	}
	if now.Sub(x.reviewedAt) >= reviewEvery {
		x.reviewLending(now)
	}
	return x.lending.allowed-float64(x.forwarded*bundleReserve) >= fairChildren*childOverhead
}

// Expect has the node listen to a bundle that it has asked a peer to found. It returns nil if there is no room.
func (x *Exchange) Expect(now seam.Time, forwarder *contact.Contact, nonce uint64, scene string, bounds interest.Bounds) *Bundle {
	b := x.hearOf(now, IDOf(forwarder, nonce))
	if b != nil {
		b.Scene, b.Bounds, b.Forwarder = scene, bounds, forwarder
	}
	return b
}

// Join has the node listen to a bundle that it has published an entity to, at the forwarder if that has room.
func (x *Exchange) Join(now seam.Time, b *Bundle) {
	if b.listening = true; !x.own(b.Forwarder.Peer) {
		x.addProvider(now, b, b.Forwarder, 0)
	}
}

// Abandon forgets a bundle that a peer has declined to found.
func (x *Exchange) Abandon(now seam.Time, b *Bundle) {
	if x.Holds(b) && b.version == 0 && b.root == nil {
		x.forget(now, b, true)
	}
}

// Holds reports whether a bundle is still known.
func (x *Exchange) Holds(b *Bundle) bool { return x.bundles.Get(b.ID) == b }

// justFounded reports whether the node has a bundle so new that the sender of a Publish, which is near it, has not heard of it.
// All of a crowd that has formed would otherwise ask the same volunteer for one each.
func (x *Exchange) justFounded(publish *proto.Publish) bool {
	var first proto.Batch
	if len(publish.GetEntries()) == 0 || !proto.Decode(publish.GetEntries()[0].GetBatch(), &first) {
		return false
	}
	for b := range x.Listened() {
		if anchor := first.GetAnchor(); b.root != nil && b.open && b.version <= newVersions && b.Scene == anchor.GetScene() && b.Bounds.Centre.Near(anchor.GetOrigin().Geom(), b.Bounds.View) {
			return true
		}
	}
	return false
}

func (x *Exchange) found(now seam.Time, link *transport.Link, publish *proto.Publish) *Bundle {
	id, nonce := ID(publish.GetBundle()), publish.GetNonce()
	if IDOf(x.node.Contact, nonce) != id || !x.CanFound(now) || link != nil && x.justFounded(publish) {
		return nil
	}
	b := x.hearOf(now, id)
	if b != nil {
		// Anyone can work out the id, and may have offered a bundle under it.
		x.stopListening(now, b, false)
		b.ended, b.floor = false, 0
		b.root, b.listening, b.open, b.nonce, b.Forwarder = &root{emptySince: now}, true, true, nonce, x.node.Contact
		b.forwarderStamp = 1
		x.forwarded++
	}
	return b
}

// Published takes an owner's changes. Its link is nil if the owner is this node.
func (x *Exchange) Published(now seam.Time, link *transport.Link, publish *proto.Publish) error {
	id, clock := ID(publish.GetBundle()), transport.OnClock(now)
	if link != nil {
		clock = link.LocalTime(now, publish.GetClockMs())
	}
	b := x.bundles.Get(id)
	if (b == nil || b.root == nil) && publish.GetNonce() != 0 {
		if b = x.found(now, link, publish); b == nil && link != nil {
			x.Tell(now, link)
		}
	}
	var fault error
	for _, entry := range publish.GetEntries() {
		if b == nil || b.root == nil || b.ended {
			x.refuse(now, link, id, entry.GetSlot())
		} else if err := x.takeEntry(now, b, link, entry, clock); err != nil {
			if c := b.root.client(link, entry.GetSlot()); c != nil {
				x.release(now, b, c)
			}
			if x.refuse(now, link, id, entry.GetSlot()); !errors.Is(err, errNoRoom) && !errors.Is(err, errTooLarge) {
				fault = err
			}
		}
	}
	if b == nil || b.root == nil {
		return fault
	}
	fault = errors.Join(fault, b.root.takePoses(link, publish.GetPoses(), clock))
	if b.version == 0 && len(b.root.clients) > 0 {
		x.issue(now, b)
		x.announce(b)
	}
	return fault
}

func (x *Exchange) takeEntry(now seam.Time, b *Bundle, link *transport.Link, entry *proto.Entry, clock seam.Time) error {
	r := b.root
	c := r.client(link, entry.GetSlot())
	entering := c == nil
	if entering {
		if entry.GetStream() == 0 {
			return nil // It crossed its dismissal.
		}
		c = &client{link: link, handle: entry.GetSlot(), slot: b.freeSlot()}
		c.stream = ident.EntityID{Creator: x.contactOf(c).Peer, Incarnation: x.contactOf(c).Incarnation, Counter: entry.GetStream()}
		if !x.admits(now, b, link) || c.slot == limits.BundleSlots {
			return errNoRoom
		}
	}
	batch, err := x.open(b.ID, c.stream, entry)
	if err != nil || entering && batch.GetSnapshot() == nil {
		return cmp.Or(err, errMalformed)
	}
	size := entrySize(entry) + entryOverhead + r.pendingBytes
	if c.slot < len(b.members) && b.members[c.slot].bytes > limits.MemberBytes || b.bytes+size > limits.BundleBytes || x.bytes+size > limits.AllBundleBytes/2 {
		return errTooLarge
	}
	at := log.Before(clock, entry.GetAgeMs())
	if err := b.locate(c, batch, at); err != nil {
		return err
	}
	if entering {
		cost := (entrySize(entry) + len(x.contactOf(c).Signed)) * max(len(b.children), leastChildren)
		r.clients = append(r.clients, c)
		r.joining.Spend(now, cost, joiningShare*float64(x.budget.Rate()), 0)
		x.introduce(r, c)
	}
	if r.add(c, &proto.Entry{Batch: entry.GetBatch(), Signature: entry.GetSignature()}, batch, at); batch.GetEnd() != nil {
		r.pressing = r.pressing || batch.GetEnd().GetReason() >= proto.End_REASON_DESPAWNED
		x.release(now, b, c)
	}
	return nil
}

func (b *Bundle) freeSlot() (slot int) {
	for slot < len(b.members) && b.members[slot].stamp != 0 ||
		slices.ContainsFunc(b.root.pending, func(p pendingEntry) bool { return int(p.GetSlot()) == slot }) {
		slot++
	}
	return slot
}

func (r *root) add(c *client, entry *proto.Entry, batch *proto.Batch, at seam.Time) {
	r.serial++
	entry.Slot, entry.Serial = uint32(c.slot), r.serial
	r.pending, r.pendingBytes = append(r.pending, pendingEntry{entry, batch, at}), r.pendingBytes+entrySize(entry)
}

// introduce passes a client's contact on, if the last would no longer do. Each costs every listener as much as a dozen poses.
func (x *Exchange) introduce(r *root, c *client) {
	if theirs := x.contactOf(c); c.contact == nil || theirs != c.contact && (theirs.Reach != c.contact.Reach || theirs.Outdates(c.contact.Addressing)) {
		c.contact = theirs
		r.pending = append(r.pending, pendingEntry{Entry: &proto.Entry{Slot: uint32(c.slot), Contact: theirs.Signed, Stream: c.stream.Counter}})
	}
}

// admits reports whether the bundle has room for one more of a peer's entities.
func (x *Exchange) admits(now seam.Time, b *Bundle, link *transport.Link) bool {
	r := b.root
	linked := link == nil || link.Kept() || x.links.Room() > reservedLinks/4 || r.carriesFor(link)
	return len(r.clients) == 0 || linked && len(r.clients) < limits.BundleMembers && r.joining.Debt(now) < joiningBurst && x.carries(b, fairChildren)
}

// carries reports whether the node could send its bundle to so many.
func (x *Exchange) carries(b *Bundle, children float64) bool {
	return children*b.childCost() <= x.lending.allowed
}

// locate keeps track of where a client is.
func (b *Bundle) locate(c *client, batch *proto.Batch, at seam.Time) error {
	if m := batch.GetSnapshot(); m != nil {
		c.radius, c.anchor.Tolerance = m.GetRadius(), m.GetTolerance()
	}
	anchor := batch.GetAnchor()
	if anchor == nil {
		return nil
	}
	if b.version == 0 && len(b.root.clients) == 0 {
		b.Scene = anchor.GetScene()
	}
	if anchor.GetScene() != b.Scene {
		return errNoRoom
	}
	pose, _ := motion.Unpack(anchor.GetPose())
	c.anchor.Origin, c.interest, c.generation = anchor.GetOrigin().Geom(), anchor.GetInterest(), pose.Generation
	c.setPose(anchor.GetPose(), &pose, log.Before(at, anchor.GetAgeMs()))
	return nil
}

func (c *client) setPose(packed []byte, pose *motion.Unpacked, at seam.Time) {
	c.pose, c.state = packed, c.anchor.Place(pose)
	c.state.At = at
}

func (r *root) takePoses(link *transport.Link, items []byte, clock seam.Time) error {
	for len(items) > 0 {
		item, size := motion.ReadItem(items)
		if size == 0 {
			return errMalformed
		}
		items = items[size:]
		if c := r.client(link, item.Handle); c != nil && item.Pose.Generation == c.generation {
			c.setPose(item.Packed, &item.Pose, clock.Add(-item.Age))
			r.posed = true
		}
	}
	return nil
}

func (x *Exchange) contactOf(c *client) *contact.Contact {
	if c.link == nil {
		return x.node.Contact
	}
	return c.link.Contact()
}

// release ends a client without telling its owner.
func (x *Exchange) release(now seam.Time, b *Bundle, c *client) {
	r := b.root
	r.clients, r.emptySince = slices.DeleteFunc(r.clients, func(other *client) bool { return other == c }), now
	r.add(c, &proto.Entry{}, nil, now)
}

func (x *Exchange) refuse(now seam.Time, link *transport.Link, id ID, handle uint32) {
	if link == nil {
		x.audience.Dismissed(now, nil, id, handle)
	} else if handle != 0 {
		link.Send(seam.Interest, dismissMessage(&proto.Dismiss{Bundle: uint64(id), Handle: handle}))
	}
}

func (x *Exchange) evict(now seam.Time, b *Bundle, c *client) {
	x.release(now, b, c)
	x.refuse(now, c.link, b.ID, c.handle)
}

// releaseAll follows the end of an owner's link.
func (x *Exchange) releaseAll(now seam.Time, b *Bundle, link *transport.Link) {
	for _, c := range slices.Clone(b.root.clients) {
		if c.link == link {
			x.release(now, b, c)
		}
	}
}
