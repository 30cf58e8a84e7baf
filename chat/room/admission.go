package room

import (
	"crypto/hmac"
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// Each join request that is taken costs every member two log entries and a link.
var joinPace = talk.Pace{Interval: time.Second, Burst: 8}

// proof shows that a peer knows the room's id, which the servers of its key do not. It is of no use to another peer.
func (r *Room) proof(peer ident.PeerID) []byte {
	proof := ident.Hash("room proof", r.id[:], peer[:])
	return proof[:16]
}

func (r *Room) proves(proof []byte, peer ident.PeerID) bool { return hmac.Equal(proof, r.proof(peer)) }

func (r *Room) readJoinRequest(now seam.Time, link *transport.Link, request uint64) {
	if !r.hosting() || r.leaving() || !r.joiners.Of(link.Peer()).Take(now, joinPace, 0) {
		deny(link, r.tag(), request, false)
		return
	}
	if old := r.memberAt(link); old != nil {
		r.drain(now, old)
		r.dismiss(now, old)
	}
	if len(r.members) >= r.capacity {
		deny(link, r.tag(), request, true)
		return
	}
	r.record(now, &proto.LogEntry{Body: &proto.LogEntry_Joined{Joined: link.Contact().Signed}})
	admission := &proto.Admission{Request: request, Name: r.name, Capacity: uint32(r.capacity), Unlisted: r.unlisted, Mark: r.end().proto(), Term: r.term}
	for _, m := range r.members {
		admission.Seats = append(admission.Seats, &proto.Admission_Seat{Number: m.slot, Contact: r.contactOf(m), Said: m.said})
	}
	if m := r.memberAt(link); m != nil {
		m.adopt(link)
		m.admission, m.sent, m.progress = admission, r.end().count, r.end().count
	}
}

// admit lets in the newcomers that another member knows of, or the first if there is no other.
func (r *Room) admit(now seam.Time) {
	known, alone := uint64(0), true
	for m := range r.others {
		if m.admission == nil {
			known, alone = max(known, m.progress), false
		}
	}
	for m := range r.others {
		if m.admission != nil && (alone || known >= m.sent) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_Admission{Admission: m.admission}})
			m.admission, alone = nil, false
			r.resume(now, m)
		}
	}
}

func (r *Room) contactOf(m *member) []byte {
	if m == r.own {
		return r.node.Contact.Signed
	}
	return m.contact.Signed
}

func deny(link *transport.Link, tag, request uint64, full bool) {
	if !link.Congested() {
		send(link, &proto.RoomMessage{Room: tag, Body: &proto.RoomMessage_Denial{Denial: &proto.Denial{Request: request, Full: full}}})
	}
}
