package room

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
)

// A listing waits the first time for all the board's servers, and the second for any.
const allServersPatience, anyServerPatience = 2 * time.Second, 12 * time.Second

// An advert is a host's posting, which it keeps under its room's key, and under the world's list of rooms.
type advert struct {
	id   id
	host *contact.Contact
	note *proto.RoomNote
}

// outranks chooses between two hosts of one room. The later wins, since the earlier is probably dead, unless it has kept
// under half of the members, and so is probably the one that was cut off.
func (a advert) outranks(b advert) bool {
	mine, theirs := a.note.GetMembers(), b.note.GetMembers()
	switch {
	case a.note.GetTerm() > b.note.GetTerm():
		return 2*mine >= theirs
	case a.note.GetTerm() < b.note.GetTerm():
		return 2*theirs < mine
	}
	return mine > theirs
}

// readAdverts leaves out those that make no sense.
func readAdverts(postings []overlay.Posting) (adverts []advert) {
	for _, p := range postings {
		note := &proto.RoomNote{}
		if proto.Decode(p.Note, note) && len(note.GetId()) == len(id{}) && len(note.GetName()) <= limits.Name &&
			note.GetCapacity() <= limits.RoomMembers && note.GetMembers() <= note.GetCapacity() {
			adverts = append(adverts, advert{id(note.GetId()), p.Contact, note})
		}
	}
	return adverts
}

func (rs *Rooms) listKey() ident.Key { return ident.Hash("rooms", rs.node.World[:]) }

// advertise posts the room as it stands.
func (r *Room) advertise() {
	if r.postings == nil {
		keys := []ident.Key{r.key}
		if !r.unlisted {
			keys = append(keys, r.listKey())
		}
		for _, key := range keys {
			r.postings = append(r.postings, r.board.Run(&overlay.Errand{Key: key, Posts: true, Servers: overlay.Holders}))
		}
	}
	note := proto.Encode(&proto.RoomNote{Id: r.id[:], Name: r.name, Capacity: uint32(r.capacity), Members: uint32(len(r.members)), Term: r.term})
	for _, posting := range r.postings {
		posting.Note = note
		posting.Refresh()
	}
}

// A listing is a reading of the list of rooms that is under way.
type listing struct {
	errand    *overlay.Errand
	startedAt seam.Time
	heard     bool
	adverts   []advert
}

// List starts a listing, unless one is under way.
func (rs *Rooms) List(now seam.Time) {
	if rs.listing != nil {
		return
	}
	l := &listing{startedAt: now}
	rs.listing, l.errand = l, rs.board.Run(&overlay.Errand{Key: rs.listKey(), Wanted: limits.ReadPostings, Servers: overlay.Holders, Heard: l.take})
}

func (l *listing) take(_ seam.Time, postings []overlay.Posting) {
	l.heard = true
	for _, a := range readAdverts(postings) {
		if i := slices.IndexFunc(l.adverts, func(held advert) bool { return held.id == a.id }); i < 0 && len(l.adverts) < limits.KeyPostings {
			l.adverts = append(l.adverts, a)
		} else if i >= 0 && a.outranks(l.adverts[i]) {
			l.adverts[i] = a
		}
	}
}

func (rs *Rooms) tendListing(now seam.Time) {
	l := rs.listing
	if l == nil {
		return
	}
	notice := talk.Notice{Kind: talk.RoomsListed}
	switch waited := now.Sub(l.startedAt); {
	case l.errand.Answered() || l.heard && waited >= allServersPatience:
		for _, a := range l.adverts {
			notice.Rooms = append(notice.Rooms, talk.RoomInfo{
				ID: a.id.String(), Name: a.note.GetName(), Host: a.host.Peer, Members: int(a.note.GetMembers()), Capacity: int(a.note.GetCapacity()),
			})
		}
		slices.SortFunc(notice.Rooms, func(a, b talk.RoomInfo) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	case waited >= anyServerPatience:
		notice.Err = fmt.Errorf("%w: no server of the list of rooms has answered", failure.ErrUnreachable)
	default:
		return
	}
	l.errand.Close()
	rs.listing = nil
	rs.tell(notice)
}
