package room

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// An advert is a host's posting, which it keeps under its room's key, and under the world's list of rooms.
type advert struct {
	host *contact.Contact
	note *proto.RoomNote
}

func shortName(peer ident.PeerID) uint64 { return binary.BigEndian.Uint64(peer[:]) }

// readAdverts leaves out those that make no sense.
func readAdverts(postings []overlay.Posting) (adverts []advert) {
	for _, p := range postings {
		note := &proto.RoomNote{}
		if proto.Decode(p.Note, note) && len(note.GetName()) <= limits.Name &&
			note.GetCapacity() <= limits.RoomMembers && note.GetMembers() <= note.GetCapacity() {
			adverts = append(adverts, advert{p.Contact, note})
		}
	}
	return adverts
}

// ranked orders the hosts of one room, the largest side first. One that has been replaced goes last: it is probably
// dead, and its advert still counts those who have gone on without it.
func ranked(hosts []advert) []advert {
	size := func(a advert) uint32 {
		if slices.ContainsFunc(hosts, func(b advert) bool {
			return b.note.GetReplaces() == shortName(a.host.Peer) && b.note.GetTerm() > a.note.GetTerm()
		}) {
			return 0
		}
		return a.note.GetMembers()
	}
	return slices.SortedFunc(slices.Values(hosts), func(a, b advert) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(b.note.GetTerm(), a.note.GetTerm()), a.host.Peer.Compare(b.host.Peer))
	})
}

// withHost adds an advert to those of its room, in place of its host's last, or else of the lowest in rank.
func withHost(hosts []advert, a advert) []advert {
	hosts = slices.DeleteFunc(hosts, func(held advert) bool { return held.host.Peer == a.host.Peer })
	hosts = ranked(append(hosts, a))
	return hosts[:min(len(hosts), mostHosts)]
}

// advertise posts the room as it stands. Its id goes only into the list of rooms.
func (r *Room) advertise() {
	if r.postings == nil {
		keys := []ident.Key{r.key}
		if !r.unlisted {
			keys = append(keys, r.listKey())
		}
		for _, key := range keys {
			r.postings = append(r.postings, r.board.Run(&overlay.BoardTask{Key: key, Posts: true, Servers: overlay.Holders}))
		}
	}
	for _, posting := range r.postings {
		note := &proto.RoomNote{Capacity: uint32(r.capacity), Members: uint32(len(r.members)), Term: r.term, Replaces: r.replaces}
		if posting.Key == r.key {
			note.Proof = r.proof(r.node.Peer)
		} else {
			note.Id, note.Name = r.id[:], r.name
		}
		posting.Note = proto.Encode(note)
		posting.Refresh()
	}
}
