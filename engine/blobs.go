package engine

import (
	"fmt"
	"iter"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/blob"
)

// SetBlob gives an entity a property that refers to a blob, which the node then keeps.
func (e *Engine) SetBlob(now seam.Time, o *replication.Original, name string, b *blob.Blob) error {
	if o.Chain().Lent {
		return fmt.Errorf("%w: a borrowed entity takes no blob, since its operator would not keep that", failure.ErrInvalid)
	}
	reference := b.Reference()
	return e.blobs.Put(blob.Slot{Entity: o.ID(), Name: name}, b, func() error { return o.Set(now, name, reference[:]) })
}

// Fetch gets a blob of an entity that the game owns or is shown.
func (e *Engine) Fetch(now seam.Time, id ident.EntityID, name string) error {
	slot, listing := blob.Slot{Entity: id, Name: name}, e.replicator.View().Listing(id)
	value := blobRouter{e}.Value(slot)
	if value == nil && listing != nil {
		value = listing.Snapshot(now).Properties.Get(name)
	}
	switch reference, ok := blob.ReferenceIn(value); {
	case listing == nil && e.replicator.Original(id) == nil:
		return fmt.Errorf("%w: the node neither owns nor lists entity %s", failure.ErrNotFound, id)
	case !ok:
		return fmt.Errorf("%w: the entity has no blob %.40q", failure.ErrNotFound, name)
	case e.replicator.View().Full():
		return fmt.Errorf("%w: the game has stopped polling", failure.ErrBusy)
	default:
		return e.blobs.Fetch(now, slot, reference, e.replicator.OwnerContact(id))
	}
}

// A peer that has got an entity has asked for its blobs, or for their next piece, by this time.
const askingTime = 2 * time.Second

func blobsIn(properties *property.Set) iter.Seq2[string, blob.Reference] {
	return func(yield func(string, blob.Reference) bool) {
		for name, value := range properties.All() {
			if reference, ok := blob.ReferenceIn(value); ok && !yield(name, reference) {
				return
			}
		}
	}
}

// leavesBlobs reports whether an entity has blobs that another peer will need once it has gone from here.
func leavesBlobs(o *replication.Original) bool {
	for range blobsIn(o.Properties()) {
		return o.Released() || o.Chain().Lasting
	}
	return false
}

// passBlobs follows the coming or going of an entity. It fetches the blobs of one that is from another peer, which will not keep them.
func (e *Engine) passBlobs(o *replication.Original) {
	if o.Despawned() && leavesBlobs(o) {
		e.blobsPassedAt = e.now
	}
	if o.Despawned() || o.Chain().Epoch == 0 {
		return
	}
	for name, reference := range blobsIn(o.Properties()) {
		giver := e.replicator.KnownContact(o.Chain().Giver())
		if link := e.links.Find(o.Chain().Giver()); link != nil && link.Open() {
			giver = link.Contact()
		}
		e.blobs.Inherit(e.now, blob.Slot{Entity: o.ID(), Name: name}, reference, giver)
	}
}

// prefetchBlobs is for an entity that the node would inherit. After a crash, there might be nobody to ask.
func (e *Engine) prefetchBlobs(properties *property.Set, owner *contact.Contact) {
	for _, reference := range blobsIn(properties) {
		e.blobs.Prefetch(e.now, reference, owner)
	}
}

// handingOver reports whether an entity or a blob would be lost if the node left now.
func (e *Engine) handingOver(now seam.Time) bool {
	return e.ownership.Giving(now) || e.blobsPassedAt != 0 && now.Sub(e.blobsPassedAt) < time.Minute && now.Sub(max(e.blobsPassedAt, e.blobs.AskedAt())) < askingTime
}

// blobRouter is the blobs' view of the node.
type blobRouter struct{ *Engine }

func (r blobRouter) Value(slot blob.Slot) []byte {
	if o := r.replicator.Original(slot.Entity); o != nil {
		return o.Properties().Get(slot.Name)
	}
	return nil
}

func (r blobRouter) Fetched(result blob.Result) { r.replicator.View().AddVital(&result) }
