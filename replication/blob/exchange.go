package blob

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	sweepEvery = time.Second
	// The download of an inherited blob is started so many times, in case those who have it are away for a while.
	inheritTries = 6
)

// A Slot is one property of one entity.
type Slot struct {
	Entity ident.EntityID
	Name   string
}

// A Result ends a Fetch. Its data is shared.
type Result struct {
	Slot
	Data []byte
	Err  error
}

// A Host is what an exchange needs of its node.
type Host interface {
	// Value returns a property of one of the node's own entities, or nil.
	Value(Slot) []byte
	Fetched(Result)
}

// An Exchange is one node's blobs, and its part in spreading them.
type Exchange struct {
	node  *self.Node
	links *transport.Links
	host  Host
	// Whether it passes on the blobs of others.
	willing bool

	// Least lately used first.
	blobs ordered.Map[Reference, *Blob]
	// Those of the node's own entities, and their size.
	own      ordered.Map[Slot, *Blob]
	ownBytes int
	sweptAt  seam.Time

	downloads ordered.Map[Reference, *download]
	uploads
}

// New returns an exchange with no blobs.
func New(node *self.Node, links *transport.Links, host Host, willing bool) *Exchange {
	return &Exchange{node: node, links: links, host: host, willing: willing}
}

// Put keeps a blob for as long as a slot of the node's own refers to it. The function sets that slot, unless it fails.
func (x *Exchange) Put(slot Slot, b *Blob, set func() error) error {
	if err := x.checkRoom(slot, b.reference); err != nil {
		return err
	}
	if err := set(); err != nil {
		return err
	}
	held := x.blobs.Get(b.reference)
	if held == nil {
		held = b
	}
	held.list, held.data, held.have, held.missing = b.list, b.data, b.have, 0
	x.use(slot, held)
	if d := x.downloads.Get(b.reference); d != nil {
		x.finish(d, nil)
	}
	return nil
}

// Inherit fetches the blob of an entity that has come from another peer, and keeps it as Put does. Without room, it does nothing.
func (x *Exchange) Inherit(now seam.Time, slot Slot, r Reference, from *contact.Contact) {
	if x.checkRoom(slot, r) == nil {
		b := x.blobOf(r)
		b.giver, b.tries = from, inheritTries
		x.use(slot, b)
		x.complete(now, b)
	}
}

// Prefetch gets a blob into the cache, if there is room for that, since the node may inherit its entity.
func (x *Exchange) Prefetch(now seam.Time, r Reference, owner *contact.Contact) {
	if x.willing && !x.blobs.Has(r) {
		_, _ = x.obtain(now, r, owner) // It is only a precaution.
	}
}

// blobOf returns the node's blob, or a new one that it has yet to keep.
func (x *Exchange) blobOf(r Reference) *Blob {
	switch b := x.blobs.Get(r); {
	case b != nil:
		return b
	case r.Size() == 0:
		return Of(nil)
	}
	return awaited(r)
}

// complete starts to fetch what an inherited blob lacks. If too much is on its way, that waits for the next sweep.
func (x *Exchange) complete(now seam.Time, b *Blob) {
	if b.missing == 0 || b.tries == 0 || x.downloads.Has(b.reference) {
		return
	}
	if _, err := x.obtain(now, b.reference, b.giver); err == nil {
		b.tries--
	}
}

func (x *Exchange) checkRoom(slot Slot, r Reference) error {
	growth := func() (bytes int) {
		if held := x.blobs.Get(r); held == nil || held.uses == 0 {
			bytes = r.Size()
		}
		if old := x.own.Get(slot); old != nil && old.uses == 1 {
			bytes -= len(old.data)
		}
		return bytes
	}
	if x.ownBytes+growth() > limits.OwnBlobBytes {
		x.sweep()
	}
	if x.ownBytes+growth() > limits.OwnBlobBytes {
		return fmt.Errorf("%w: the blobs of a node's entities take at most %d MiB", failure.ErrTooLarge, limits.OwnBlobBytes>>20)
	}
	return nil
}

func (x *Exchange) use(slot Slot, b *Blob) {
	if b.uses, b.ours = b.uses+1, true; b.uses == 1 {
		x.ownBytes += len(b.data)
	}
	x.disuse(slot)
	x.own.Set(slot, b)
	x.touch(b)
	x.trim()
}

func (x *Exchange) disuse(slot Slot) {
	b := x.own.Get(slot)
	if b == nil {
		return
	}
	x.own.Delete(slot)
	if b.uses--; b.uses == 0 {
		x.ownBytes -= len(b.data)
		x.touch(b)
	}
}

func (x *Exchange) touch(b *Blob) {
	x.blobs.Delete(b.reference)
	x.blobs.Set(b.reference, b)
}

// sweep lets go of the blobs that no entity of the node's refers to any more.
func (x *Exchange) sweep() {
	var stale []Slot
	for slot, b := range x.own.All() {
		if !slices.Equal(x.host.Value(slot), b.reference[:]) {
			stale = append(stale, slot)
		}
	}
	for _, slot := range stale {
		x.disuse(slot)
	}
	x.trim()
}

// trim forgets the least lately used of the others, as far as they are too many.
func (x *Exchange) trim() {
	const overhead = 512
	spare := func(b *Blob) bool { return b.uses == 0 && !x.downloads.Has(b.reference) }
	cached := 0
	for _, b := range x.blobs.All() {
		if spare(b) {
			cached += len(b.data) + overhead
		}
	}
	for r, b := range x.blobs.All() {
		if cached <= limits.CachedBlobBytes {
			return
		}
		if spare(b) {
			cached -= len(b.data) + overhead
			x.blobs.Delete(r)
		}
	}
}

// Tick runs the timers.
func (x *Exchange) Tick(now seam.Time) {
	if x.own.Len() > 0 && now.Sub(x.sweptAt) >= sweepEvery {
		x.sweptAt = now
		x.sweep()
		for _, b := range x.own.All() {
			x.complete(now, b)
		}
	}
	for _, d := range x.downloads.All() {
		x.tend(now, d)
	}
}

// Message takes a message, and reports whether it was about a blob.
func (x *Exchange) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	m := message.GetBlob()
	if m == nil {
		return false
	}
	r, ok := ReferenceIn(m.GetReference())
	if !ok {
		x.node.Reject(link.Peer(), "message about no blob")
		return true
	}
	switch body := m.GetBody().(type) {
	case *proto.BlobMessage_Have:
		x.readPieces(now, link, r, body.Have)
	case *proto.BlobMessage_Get:
		x.readRequest(now, link, r, body.Get)
	case *proto.BlobMessage_Cancel:
		x.requests = slices.DeleteFunc(x.requests, func(q request) bool {
			return q.link == link && q.blob.reference == r && uint32(q.index) == body.Cancel
		})
	case *proto.BlobMessage_Piece:
		x.readPiece(now, link, r, body.Piece)
	}
	return true
}

// send keeps what is small out of the lane of the pieces, where it would wait behind them.
func send(link *transport.Link, r Reference, m *proto.BlobMessage) {
	class := seam.Updates
	if m.Reference = r[:]; len(m.GetPiece().GetData()) > 0 {
		class = seam.Forwarding
	}
	if !link.Congested() {
		link.Send(class, &proto.Message{Body: &proto.Message_Blob{Blob: m}})
	}
}
