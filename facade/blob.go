package facade

import (
	"fmt"

	"github.com/throng/throng/replication/blob"
)

// Fetched ends a Fetch.
type Fetched struct {
	ID   EntityID
	Name string
	// Data is the game's own.
	Data []byte
	// Err wraps ErrUnreachable if no peer has had any more of it for 20 s, or for 2 minutes while it waited its turn. Another Fetch goes on from there.
	Err error
}

func (Fetched) event() {}

// SetBlob gives the entity a value of up to MaxBlobSize, such as an avatar, which goes only to the peers that Fetch it. Replicas
// get a property of that name with its size and hash, so Changed tells of a new one. Nil deletes it.
//
// A peer that the entity passes to fetches its blobs by itself, and the first heir of a Lasting one does so beforehand. A blob is
// lost if all who have it go before that is done. A borrowed entity takes none.
func (e *Entity) SetBlob(name string, data []byte) error {
	if data == nil {
		return e.Set(name, nil)
	}
	if len(data) > MaxBlobSize {
		return fmt.Errorf("%w: blob %.40q has %d bytes, and the limit is %d", ErrTooLarge, name, len(data), MaxBlobSize)
	}
	hashed := blob.Of(data) // That takes too long to hold the node up for.
	now := e.node.begin()
	defer e.node.end()
	if err := e.usable(); err != nil {
		return err
	}
	return e.node.engine.SetBlob(now, e.original, name, hashed)
}

// Blob returns the size of one of the entity's blobs, and false if it has none of that name.
func (r Replica) Blob(name string) (size int, ok bool) {
	if reference, ok := blob.ReferenceIn(r.Property(name)); ok {
		return reference.Size(), true
	}
	return 0, false
}

// Fetch gets a blob of an entity that the node lists or owns, and ends in Fetched. The pieces come from the owner and from
// neighbours that fetch it too. Each is checked, and none holds up the game's other traffic. A Fetch that is repeated before it has
// ended has one Fetched, with the blob of the last call.
//
// The error is ErrNotFound if there is no such blob, and ErrBusy beyond MaxFetches or MaxFetchesSize.
func (n *Node) Fetch(id EntityID, name string) error {
	now := n.begin()
	defer n.end()
	if err := n.checkTarget("the fetch", id); err != nil {
		return err
	}
	return n.engine.Fetch(now, id.id, name)
}
