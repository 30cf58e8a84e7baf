package room

import (
	"cmp"
	"slices"

	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

// assumesMembership reports whether a message takes its receiver for a leader or a follower. Each kind is repeated, and answered
// if it is mistaken, so nobody stays in a room that has gone on without it.
func assumesMembership(message *proto.RoomMessage) bool {
	switch message.GetBody().(type) {
	case *proto.RoomMessage_ClaimRequest, *proto.RoomMessage_Claim, *proto.RoomMessage_Vote, *proto.RoomMessage_Progress:
		return true
	}
	return false
}

// turnAway answers a peer that takes itself for a member. Only the host can be sure of one that the node has never known.
func (r *Room) turnAway(link *transport.Link) {
	if !r.hosting() && !slices.Contains(r.gone, link.Peer()) {
		r.sendStepDown(link)
	} else if !link.Congested() {
		send(link, r.stranger())
	}
}

func (r *Room) stranger() *proto.RoomMessage {
	return &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_Stranger{Stranger: &proto.Stranger{Term: r.term}}}
}

// sendStepDown tells a peer that the node does not lead it.
func (r *Room) sendStepDown(link *transport.Link) {
	if !link.Congested() {
		send(link, &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_StepDown{StepDown: true}})
	}
}

// readStranger closes the room only on the leader's word, or if the node is outnumbered, so that one member cannot depose a host
// that reaches another. Two sides that each drop the other go on as two rooms, and never merge.
func (r *Room) readStranger(now seam.Time, m *member, stranger *proto.Stranger) {
	later := stranger.GetTerm() > r.term
	switch {
	case stranger.GetAbsent():
		m.fate = cmp.Or(m.fate, left)
	case m == r.leader:
		r.close(now, errDropped)
	case r.leader != nil && r.leader != r.own || m.fate != staying:
	case r.hosting() && (!later || !m.relinked):
		m.fate = dropped // Nobody turns to another host while its link to this one lasts.
	case !later:
		r.close(now, errDropped) // It speaks for the host that the node has lost.
	default:
		if m.fate, m.lostAt = defected, now; r.outnumbered(now) {
			r.close(now, errDropped)
		}
	}
}

// outnumbered reports whether more have gone on without the node than it can still reach, or it can reach nobody.
// One that is overdue to take over is not on its side.
func (r *Room) outnumbered(now seam.Time) bool {
	gone, with := 0, 1
	for m := range r.others {
		if m.fate == defected {
			gone++
		} else if !m.out() && (m != r.expected() || !r.claimOverdue(now)) {
			with++
		}
	}
	return gone > with || with == 1
}
