package forward

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/transport"
)

const (
	// A forwarder issues what is new this often. Each batch costs every listener a packet and its
	// acknowledgement, and half of this time is added to each pose's age.
	beat = 400 * time.Millisecond
	// A despawn waits only this long, since it must have reached all within a second.
	pressedBeat = beat / 2
	// With nothing new it issues an empty one after this long.
	idleBeat = 2 * beat
	// A bundle that has not moved on for longer than this is not offered or passed to anyone new. After the second
	// time the node looks for another source. The gap between the two keeps it from turning to its own children.
	freshFor   = idleBeat + 300*time.Millisecond
	stallAfter = freshFor + 500*time.Millisecond
	// What has piled up during a sleep is read within this time.
	backlogTime = 300 * time.Millisecond
)

// An ID names a bundle, and binds it to its forwarder.
type ID uint64

// IDOf returns the id of the bundle that a peer founds with a nonce.
func IDOf(forwarder *contact.Contact, nonce uint64) ID {
	sum := ident.Hash("bundle", forwarder.Peer[:], ident.Uint64(uint64(forwarder.Incarnation)), ident.Uint64(nonce))
	return ID(binary.BigEndian.Uint64(sum[:]))
}

// A Bundle is one as this node knows it: from offers only, or as a listener, or as its forwarder.
type Bundle struct {
	listening bool
	// Its followers have been told that it has stopped coming.
	stalled bool
	// The node's neighbours have been told of it.
	announced bool
	// When its version last rose here, and when the forwarder issued that.
	heardAt, issuedAt seam.Time
	pruneAt           seam.Time
	root              *root
	source
	state

	ID     ID
	Scene  string
	Bounds interest.Bounds
	// Forwarder is nil until the first batch.
	Forwarder *contact.Contact
	// JoinedAt is when it last took a member.
	JoinedAt seam.Time
	// Wanted counts the node's own reasons to listen, wherever the bundle is.
	Wanted int

	// Until when a dependant needs it.
	neededUntil seam.Time

	nonce uint64
	// The earliest version that a difference can start from, and those that changed the bounds and the forwarder's contact.
	floor, boundsStamp, forwarderStamp uint64
	members                            []member // By slot.
	size, offeredSize, expectedSize    int
	// The members that are no leaves.
	carriers int
	// The last versions that had an event, and an end.
	pressedStamp, endedStamp uint64
	bytes                    int
	// The bytes a second of its batches for each member, and all the bytes since the last review.
	rate   float64
	recent int

	children []*child
	// For near children and for far ones.
	lastWritten [2]writtenBatch
}

type child struct {
	link    *transport.Link
	version uint64
	// It is owed a batch even with nothing new, as the answer to its request.
	unanswered bool
	// It owned a member when it came, and so passes the bundle on.
	member bool
	// As it has said in its Listen.
	far, dependent bool
	// Nil: it is sent all the members.
	abridged *abridgement
	// Since when it has lacked something, or zero, and when it was last sent a batch.
	waitingSince, servedAt seam.Time
}

// Arrived reports whether the node holds the bundle's members.
func (b *Bundle) Arrived() bool { return b.version != 0 }

// Size counts the members, or is what was last said of that if they have not arrived.
func (b *Bundle) Size() int {
	if b.version == 0 || b.abridged {
		return b.offeredSize
	}
	return b.size
}

// Silence is how long the bundle has not moved on.
func (b *Bundle) Silence(now seam.Time) time.Duration { return now.Sub(b.heardAt) }

// Depth is the hops from the forwarder to this node.
func (b *Bundle) Depth() int { return b.depth }

// Listeners counts those that this node sends the bundle to.
func (b *Bundle) Listeners() int { return len(b.children) }

// Open reports whether the forwarder would take another member.
func (b *Bundle) Open() bool { return b.open }

// Leaf reports whether the owner of the member in a slot is one that few can reach.
func (b *Bundle) Leaf(slot int) bool { return b.members[slot].leaf }

// Stream names the member in a slot.
func (b *Bundle) Stream(slot int) ident.EntityID { return b.members[slot].stream.Value() }

// Contact is the signed contact that came with the member in a slot. It has not been checked.
func (b *Bundle) Contact(slot int) contact.Signed { return b.members[slot].contact }

// HeardAt is when the bundle last brought word that a member's poses still hold. Zero: its forwarder calls it silent.
func (b *Bundle) HeardAt(slot int) seam.Time {
	if b.members[slot].vouchedAt != 0 {
		return 0
	}
	return b.heardAt
}

// Stalled reports whether nothing is heard of a member only because nothing is heard of the bundle.
func (b *Bundle) Stalled(slot int) bool { return b.stalled && b.members[slot].vouchedAt == 0 }

// Expiry is when a member must be taken for dead, unless more is heard.
func (b *Bundle) Expiry(slot int) seam.Time {
	return cmp.Or(b.members[slot].vouchedAt, b.vouchedAt()).Add(OrphanTime)
}

// vouchedAt is when the last version was issued. A tree that is slow but works is not held against its members.
func (b *Bundle) vouchedAt() seam.Time { return max(b.issuedAt, b.heardAt.Add(-DoubtAfter)) }

// fresh reports whether a bundle is fit to be offered or passed to anyone new. After a sleep, the node first needs news
// of it that has not lain in a socket's buffer, or it would show the newcomer ghosts.
func (x *Exchange) fresh(now seam.Time, b *Bundle) bool {
	if b.version == 0 || b.abridged || b.Silence(now) > freshFor {
		return false
	}
	woke := x.links.WokeAt()
	caughtUp := woke.Add(backlogTime)
	switch {
	case woke == 0 || now.Sub(caughtUp) > dropAfter:
		return true
	case b.root == nil:
		return b.heardAt > caughtUp
	}
	return !slices.ContainsFunc(b.root.clients, func(c *client) bool { return c.link != nil && c.link.HeardAt() <= caughtUp })
}
