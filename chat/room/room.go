package room

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

var (
	errClosed     = fmt.Errorf("%w: the node is no longer in the room", failure.ErrClosed)
	errDropped    = fmt.Errorf("%w: the room has lost touch with this node, and gone on without it", failure.ErrRefused)
	errLeaderless = fmt.Errorf("%w: the room has lost its host, and no other has answered", failure.ErrUnreachable)
	errUninvited  = errors.New("join request by a peer that does not know the room's id")
	errMalformed  = errors.New("room message out of range")
	errForged     = errors.New("note without its author's signature")
)

// A Room is the node's membership of one.
type Room struct {
	*Rooms
	ID  string
	id  id
	key ident.Key
	// Nil once the node is in.
	joining *joining
	closed  bool

	name     string
	capacity int
	unlisted bool

	// What follows from the log. Members are in the order of their slots.
	members  []*member
	own      *member
	lastSlot uint32
	host     ident.PeerID
	term     uint32
	// The latest who were dropped or left.
	gone []ident.PeerID
	roomLog

	succession
	outbox
	hostState
	departure
	measuredAt seam.Time
}

type member struct {
	// Slots count the joins, so the lowest is the oldest member's. The wire calls one a seat.
	slot    uint32
	contact *contact.Contact
	// The number of its last note to all that is in the log.
	said uint64
	// The length of the log with its joining, or zero if that was before the node's, and whether the game has yet to hear of it.
	joinedAt    uint64
	unannounced bool

	reach
	inbox
	hostedMember
	roundTrips
	unreliable talk.Meter
}

func (r *Room) inSlot(slot uint32) *member {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.slot == slot }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *Room) member(peer ident.PeerID) *member {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.contact.Peer == peer }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *Room) memberAt(link *transport.Link) *member { return r.member(link.Peer()) }

// others yields the members but for the node. The roster may change meanwhile.
func (r *Room) others(yield func(*member) bool) {
	for _, m := range r.members {
		if m != r.own && !m.removed && !yield(m) {
			return
		}
	}
}

// Info describes the room. Until the node is in, and afterwards, it has no members.
func (r *Room) Info() talk.RoomInfo {
	if r.leaving() {
		return talk.RoomInfo{ID: r.ID, Name: r.name, Capacity: r.capacity}
	}
	return talk.RoomInfo{ID: r.ID, Name: r.name, Host: r.host, Members: len(r.members), Capacity: r.capacity}
}

// Scene does not give the id away to the servers of its cells.
func (r *Room) Scene() string {
	hash := ident.Hash("room scene", r.id[:])
	return "room/" + id(hash[:len(id{})]).String()
}

// Members lists them, oldest first.
func (r *Room) Members() (peers []ident.PeerID) {
	if r.leaving() {
		return nil
	}
	for _, m := range r.members {
		peers = append(peers, m.contact.Peer)
	}
	return peers
}

// enter takes the room as it stands, with the node in the last slot.
func (r *Room) enter(now seam.Time, admission *proto.Admission, members []*member) {
	r.name, r.capacity, r.unlisted, r.term = admission.GetName(), int(admission.GetCapacity()), admission.GetUnlisted(), admission.GetTerm()
	r.members, r.own, r.base = members, members[len(members)-1], markOf(admission.GetMark())
	r.lastSlot, r.leader = r.own.slot, r.inSlot(r.base.host)
	r.host, r.reported = r.leader.contact.Peer, r.base.count
	r.tendLinks(now)
	r.notify(talk.Notice{Kind: talk.RoomEntered, Peer: r.host, Members: r.Members()})
}

func (r *Room) notify(notice talk.Notice) {
	if notice.Place = r.ID; !r.leaving() {
		r.tell(notice)
	}
}

func (r *Room) read(now seam.Time, link *transport.Link, message *proto.RoomMessage) error {
	if request := message.GetJoinRequest(); request != nil {
		if !r.proves(request.GetProof(), link.Peer()) {
			return errUninvited
		}
		r.readJoinRequest(now, link, request.GetNumber())
		return nil
	}
	m := r.memberAt(link)
	if m == nil || m.contact.Incarnation != link.Contact().Incarnation {
		if assumesMembership(message) || message.GetLogEntries() != nil {
			r.turnAway(link)
		}
		return nil
	}
	m.adopt(link)
	switch body := message.GetBody().(type) {
	case *proto.RoomMessage_LogEntries:
		return r.readEntries(now, m, body.LogEntries)
	case *proto.RoomMessage_Note:
		return r.readNote(m, body.Note)
	case *proto.RoomMessage_Receipt:
		r.readReceipt(m, body.Receipt)
	case *proto.RoomMessage_Progress:
		r.readProgress(now, m, body.Progress)
	case *proto.RoomMessage_RoundTrips:
		return m.readRoundTrips(body.RoundTrips)
	case *proto.RoomMessage_Leaving:
		if body.Leaving == m.slot {
			m.fate = left
		}
	case *proto.RoomMessage_ClaimRequest:
		r.readClaimRequest(now, m)
	case *proto.RoomMessage_Claim:
		r.readClaim(now, m, markOf(body.Claim))
	case *proto.RoomMessage_Vote:
		r.readVote(now, m, markOf(body.Vote))
	case *proto.RoomMessage_Stranger:
		r.readStranger(now, m, body.Stranger)
	case *proto.RoomMessage_StepDown:
		if m == r.leader {
			r.loseLeader(now)
		}
	}
	return nil
}

// send fills in the room.
func (r *Room) send(to *member, message *proto.RoomMessage) {
	message.Room = r.tag()
	send(r.linkTo(to), message)
}
