// Package blob spreads large values among the peers that ask for them. It is an engine part, not public API. It may import priority,
// transport and the layers below those, and nothing else of replication.
//
// A blob is cut into chunks, and named by the hash of the list of their hashes. That name is an ordinary property, so it reaches
// replicas by any route and changes hands with its entity. A peer that fetches a blob checks each chunk against the list, and
// passes it on to others that fetch the same. The owner therefore sends little more than one copy.
package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/peer/contact"
)

// A bundle's batch may wait behind one chunk, which takes 70 ms at home.
const chunkSize = 8 << 10

const referenceMark = "blob"

// A Reference stands for a blob in a property: a mark, the size, and the hash of the list.
type Reference [len(referenceMark) + 4 + sha256.Size]byte

// ReferenceIn reports false for a value that is none.
func ReferenceIn(value []byte) (r Reference, ok bool) {
	if len(value) != len(r) || !bytes.HasPrefix(value, []byte(referenceMark)) {
		return r, false
	}
	return Reference(value), binary.BigEndian.Uint32(value[len(referenceMark):]) <= limits.Blob
}

// Size is the blob's.
func (r Reference) Size() int { return int(binary.BigEndian.Uint32(r[len(referenceMark):])) }

func referenceOf(size int, list []byte) Reference {
	sum := ident.Hash("blob", list)
	return Reference(append(binary.BigEndian.AppendUint32([]byte(referenceMark), uint32(size)), sum[:]...))
}

// A Blob is one that the node has, or has part of. Its piece 0 is the list, and each further piece is a chunk.
type Blob struct {
	reference  Reference
	list, data []byte
	have       bitmap
	missing    int
	// How often each piece has been sent.
	served []uint16
	// How many of the node's entities have it, and whether any ever has.
	uses int
	ours bool
	// For one that has come with an entity: whom from, which may be nil, and how many more downloads it is worth.
	giver *contact.Contact
	tries int
}

// Of copies some data, which is within the limit.
func Of(data []byte) *Blob {
	var list []byte
	for chunk := range slices.Chunk(data, chunkSize) {
		sum := sha256.Sum256(chunk)
		list = append(list, sum[:]...)
	}
	b := awaited(referenceOf(len(data), list))
	b.list, b.missing = list, 0
	copy(b.data, data)
	for index := range b.pieces() {
		b.have.set(index)
	}
	return b
}

func awaited(r Reference) *Blob {
	pieces := 1 + (r.Size()+chunkSize-1)/chunkSize
	return &Blob{reference: r, data: make([]byte, r.Size()), have: make(bitmap, (pieces+7)/8), missing: pieces, served: make([]uint16, pieces)}
}

// Reference names the blob.
func (b *Blob) Reference() Reference { return b.reference }

func (b *Blob) pieces() int { return len(b.served) }

func (b *Blob) piece(index int) []byte {
	if index == 0 {
		return b.list
	}
	return b.data[(index-1)*chunkSize : min(index*chunkSize, len(b.data))]
}

// take checks and keeps a piece that is missing. A chunk comes after the list.
func (b *Blob) take(index int, data []byte) bool {
	if index == 0 {
		if len(data) != (b.pieces()-1)*sha256.Size || referenceOf(len(b.data), data) != b.reference {
			return false
		}
		b.list = data
	} else if sum := sha256.Sum256(data); len(data) == len(b.piece(index)) && bytes.HasPrefix(b.list[(index-1)*sha256.Size:], sum[:]) {
		copy(b.piece(index), data)
	} else {
		return false
	}
	b.have.set(index)
	b.missing--
	return true
}

type bitmap []byte

func (m bitmap) has(index int) bool { return index/8 < len(m) && m[index/8]>>(index%8)&1 == 1 }

func (m bitmap) set(index int) { m[index/8] |= 1 << (index % 8) }

// covers reports whether it has all that another has.
func (m bitmap) covers(other bitmap) bool {
	for i, bits := range other {
		if bits != 0 && (i >= len(m) || bits&^m[i] != 0) {
			return false
		}
	}
	return true
}
