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

// A Board is where peers find those with something in common, such as a group or a room. Each leases a posting at the
// servers of a key. This file is the server's half.
type Board struct {
	overlay *Overlay
	tasks   []*BoardTask
	slots   uint64

	postings ordered.Map[ident.Key, []posting]
	count    int
	byPeer   map[ident.PeerID]int
	sweptAt  seam.Time
}

// A Posting is one peer's place on a board. Only the board's server vouches for the note.
type Posting struct {
	Contact *contact.Contact
	Note    []byte
}

type posting struct {
	Posting
	slot    uint64
	expires seam.Time
}

// NewBoard returns an empty one.
func NewBoard(overlay *Overlay) *Board {
	return &Board{overlay: overlay, byPeer: map[ident.PeerID]int{}}
}

// Tick runs the timers.
func (b *Board) Tick(now seam.Time) {
	for _, task := range slices.Clone(b.tasks) {
		task.pursue(now)
	}
	if b.count == 0 || now.Sub(b.sweptAt) < time.Second {
		return
	}
	b.sweptAt = now
	for key := range b.postings.All() {
		b.remove(key, func(p posting) bool { return now >= p.expires })
	}
}

// Message takes a message, and reports whether it was the board's.
func (b *Board) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	switch body := message.GetBody().(type) {
	case *proto.Message_BoardRequest:
		b.readRequest(now, link, body.BoardRequest)
	case *proto.Message_BoardResponse:
		b.readResponse(now, link, body.BoardResponse)
	default:
		return false
	}
	return true
}

func (b *Board) readRequest(now seam.Time, link *transport.Link, request *proto.BoardRequest) {
	o := b.overlay
	if len(request.GetKey()) != len(ident.Key{}) || len(request.GetNote()) > limits.PostingNote {
		o.node.Reject(link.Peer(), "posting out of range")
		return
	}
	key := ident.Key(request.GetKey())
	postings := b.serve(now, link.Contact(), request)
	// The answer may be a thousand times the size of the question.
	if link.Congested() {
		return
	}
	answer := &proto.BoardResponse{Slot: request.GetSlot()}
	for _, p := range postings {
		answer.Postings = append(answer.Postings, &proto.BoardResponse_Posting{Contact: p.Contact.Signed, Note: p.Note})
	}
	if servers := o.Servers(now, key); len(servers) > 0 && servers[0].Peer != o.node.Peer {
		answer.Servers = o.Hints(now, servers[:1])
	} else if o.Confirm(now, key); len(postings) == 0 && request.GetWanted() > 0 {
		answer.Servers = o.Hints(now, servers) // They may have had the key before this node.
	}
	link.Send(seam.DHT, &proto.Message{Body: &proto.Message_BoardResponse{BoardResponse: answer}})
}

// serve carries out a request that has been checked, and returns the postings to answer with.
func (b *Board) serve(now seam.Time, from *contact.Contact, request *proto.BoardRequest) []Posting {
	key, random := ident.Key(request.GetKey()), b.overlay.node.Random
	b.remove(key, func(p posting) bool { return p.Contact.Peer == from.Peer && p.slot == request.GetSlot() })
	held := b.postings.Get(key)
	var sample []Posting
	size := 0
	for _, i := range random.Perm(len(held)) {
		if size += len(held[i].Contact.Signed) + len(held[i].Note); len(sample) >= int(min(request.GetWanted(), limits.ReadPostings)) || size > limits.Reliable {
			break
		}
		sample = append(sample, held[i].Posting)
	}
	lease := min(time.Duration(request.GetLeaseMs())*time.Millisecond, postingLease)
	if lease == 0 || b.count >= limits.Postings || b.byPeer[from.Peer] >= limits.PeerPostings {
		return sample
	}
	if len(held) >= limits.KeyPostings {
		oldest := held[0]
		b.remove(key, func(p posting) bool { return p.Contact == oldest.Contact && p.slot == oldest.slot })
	}
	b.postings.Set(key, append(b.postings.Get(key), posting{Posting{from, request.GetNote()}, request.GetSlot(), now.Add(lease)}))
	b.count++
	b.byPeer[from.Peer]++
	return sample
}

func (b *Board) remove(key ident.Key, unwanted func(posting) bool) {
	kept := slices.DeleteFunc(b.postings.Get(key), func(p posting) bool {
		if !unwanted(p) {
			return false
		}
		b.count--
		if b.byPeer[p.Contact.Peer]--; b.byPeer[p.Contact.Peer] == 0 {
			delete(b.byPeer, p.Contact.Peer)
		}
		return true
	})
	if len(kept) == 0 {
		b.postings.Delete(key)
	} else {
		b.postings.Set(key, kept)
	}
}
