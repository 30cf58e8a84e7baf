package blob

import (
	"math"
	"slices"
	"time"

	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/priority"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// One piece waits on the links for each so many bytes a second of upstream. The rest wait here, where they can
	// still be cancelled or passed by a rarer one, and hold up no bundle.
	ratePerPiece = 28_000
	// One that takes longer than this to leave, though there is upstream, is on a slow link. It then holds up no other.
	pieceTime = time.Second
)

// uploads is the pieces that other peers have asked for.
type uploads struct {
	requests []request
	leaving  []departure
	// When a peer last waited for a piece.
	askedAt seam.Time
}

type request struct {
	link  *transport.Link
	blob  *Blob
	index int
}

type departure struct {
	link *transport.Link
	at   seam.Time
}

// offered returns the pieces of a blob, which may be nil, that the node gives to others.
func (x *Exchange) offered(b *Blob) bitmap {
	if b == nil || !x.willing && !b.ours {
		return nil
	}
	return b.have
}

func (x *Exchange) readRequest(now seam.Time, link *transport.Link, r Reference, index uint32) {
	b, waiting := x.blobs.Get(r), 0
	for _, q := range x.requests {
		if q.link == link && q.blob == b && uint32(q.index) == index {
			return
		} else if q.link == link {
			waiting++
		}
	}
	if index > math.MaxUint16 || !x.offered(b).has(int(index)) || len(x.requests) >= limits.WaitingChunks || waiting >= limits.PeerChunks {
		send(link, r, &proto.BlobMessage{Body: &proto.BlobMessage_Piece{Piece: &proto.Piece{Index: index}}})
		return
	}
	x.requests, x.askedAt = append(x.requests, request{link, b, int(index)}), now
}

// AskedAt is when a peer last waited for a piece from the node.
func (x *Exchange) AskedAt() seam.Time { return x.askedAt }

// Flush gives the links the next pieces. Those that have been sent least go first, so that a first copy of each is soon among the peers.
func (x *Exchange) Flush(now seam.Time, budget *priority.Budget) {
	if len(x.requests)+len(x.leaving) == 0 {
		return
	}
	x.askedAt = now
	x.leaving = slices.DeleteFunc(x.leaving, func(d departure) bool {
		return !d.link.Open() || d.link.Waiting() == 0 || now.Sub(d.at) >= pieceTime && budget.Left(now) > 0
	})
	x.requests = slices.DeleteFunc(x.requests, func(q request) bool { return !q.link.Open() || x.blobs.Get(q.blob.reference) != q.blob })
	for len(x.leaving) < max(budget.Rate()/ratePerPiece, 1) {
		next := -1
		for i, q := range x.requests {
			if q.link.Waiting() < 2*chunkSize && !q.link.Congested() && (next < 0 || q.rank() < x.requests[next].rank()) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		q := x.requests[next]
		x.requests, x.leaving = slices.Delete(x.requests, next, next+1), append(x.leaving, departure{q.link, now})
		q.blob.served[q.index] = min(q.blob.served[q.index], math.MaxUint16-1) + 1
		send(q.link, q.blob.reference, &proto.BlobMessage{Body: &proto.BlobMessage_Piece{Piece: &proto.Piece{Index: uint32(q.index), Data: q.blob.piece(q.index)}}})
	}
}

// rank puts the list with the chunks that have never been sent, since its asker can do nothing without it.
func (q request) rank() int { return min(q.index, int(min(q.blob.served[q.index], 1))) }
