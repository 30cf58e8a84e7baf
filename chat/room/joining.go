package room

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// A room is unknown if its board has named no host that has it in this time, which outlasts a host's renewal.
	searchPatience = 8 * time.Second
	// A host that does not answer may be about to be replaced. One that has the request may be busy with a flash crowd.
	hostPatience, admissionPatience = 20 * time.Second, 40 * time.Second
	// Hosts that have failed are tried again after this long.
	retryPause = 2 * time.Second
	// While there is another to try, a host has this long to open its link, and this long to answer.
	dialPatience, answerPatience = 3 * time.Second, 8 * time.Second
	mostHosts                    = 8
)

// joining is the search for a room's host.
type joining struct {
	startedAt seam.Time
	boardTask *overlay.BoardTask
	// In order of rank.
	hosts   []advert
	tried   []ident.PeerID
	triedAt seam.Time
	// Some host could not be reached, and some host has said that the room is full.
	unreached, full bool
	// The host that has been asked, and with what number.
	link    *transport.Link
	request uint64
}

func (r *Room) startJoining(now seam.Time) {
	j := &joining{startedAt: now}
	r.joining, j.boardTask = j, r.board.Run(&overlay.BoardTask{Key: r.key, Wanted: mostHosts, Servers: overlay.Holders, Heard: func(now seam.Time, postings []overlay.Posting) {
		for _, a := range readAdverts(postings) {
			if a.host.Peer != r.node.Peer && r.proves(a.note.GetProof(), a.host.Peer) {
				j.hosts = withHost(j.hosts, a)
			}
		}
		r.requestJoin(now)
	}})
}

func (r *Room) tendJoining(now seam.Time) {
	j := r.joining
	switch waited := now.Sub(j.startedAt); {
	case j.full && (j.link == nil && j.untried() < 0 || waited >= hostPatience):
		r.close(now, fmt.Errorf("%w: room %s has no place left", failure.ErrFull, r.ID))
	case j.link == nil && j.untried() >= 0 && len(j.tried) > 0 && waited < hostPatience:
		r.requestJoin(now)
	case j.link == nil && !j.unreached && waited >= searchPatience && j.boardTask.Answered():
		r.close(now, fmt.Errorf("%w: there is no room %s; it may have closed", failure.ErrNotFound, r.ID))
	case j.link == nil && waited >= hostPatience || waited >= admissionPatience:
		r.close(now, fmt.Errorf("%w: no host of room %s has answered", failure.ErrUnreachable, r.ID))
	default:
		if asked := now.Sub(j.triedAt); j.link != nil && j.untried() >= 0 && (asked >= answerPatience || asked >= dialPatience && !j.link.Open()) {
			j.release()
			j.unreached = true
		}
		r.requestJoin(now)
	}
}

// untried is the index of the best host that has not been asked in this round, or -1. Each is tried in turn, so one false advert
// keeps nobody out.
func (j *joining) untried() int {
	return slices.IndexFunc(j.hosts, func(a advert) bool { return !slices.Contains(j.tried, a.host.Peer) })
}

// requestJoin waits for the board's servers as a listing does, so that both choose among the same hosts.
func (r *Room) requestJoin(now seam.Time) {
	j := r.joining
	if j.link != nil || !j.boardTask.Answered() && now.Sub(j.startedAt) < allServersPatience {
		return
	}
	if j.untried() < 0 && !j.full && now.Sub(j.triedAt) >= retryPause {
		j.tried = nil
	}
	if i := j.untried(); i >= 0 {
		host := j.hosts[i].host
		j.link, j.request, j.tried, j.triedAt = r.links.To(host), r.node.Random.Uint64()|1, append(j.tried, host.Peer), now
		j.link.Keep()
		send(j.link, &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_JoinRequest{JoinRequest: &proto.JoinRequest{Number: j.request, Proof: r.proof(r.node.Peer)}}})
	}
}

func (j *joining) lose(link *transport.Link) {
	if link == j.link {
		j.link, j.unreached = nil, true
	}
}

func (j *joining) release() {
	if j.link != nil {
		j.link.Release()
		j.link = nil
	}
}

// stop may be called on nil.
func (j *joining) stop() {
	if j != nil {
		j.boardTask.Close()
		j.release()
	}
}

func (r *Room) readAnswer(now seam.Time, message *proto.RoomMessage) error {
	j, admission, denial := r.joining, message.GetAdmission(), message.GetDenial()
	switch {
	case admission.GetRequest() == j.request:
		members, err := r.readRoster(admission)
		if err != nil {
			j.release()
			return err
		}
		j.stop()
		r.joining = nil
		r.enter(now, admission, members)
	case denial.GetRequest() == j.request:
		j.full = j.full || denial.GetFull()
		j.release()
	}
	return nil
}

func (r *Room) readRoster(admission *proto.Admission) (members []*member, err error) {
	if capacity := admission.GetCapacity(); capacity > limits.RoomMembers || len(admission.GetSeats()) > int(capacity) ||
		len(admission.GetName()) > limits.Name || admission.GetMark().GetCount() > 1<<62 {
		return nil, errMalformed
	}
	hosted, last := false, uint32(0)
	for _, slot := range admission.GetSeats() {
		c, ok := r.node.Contacts.Open(slot.GetContact())
		if !ok || slot.GetNumber() <= last || slices.ContainsFunc(members, func(m *member) bool { return m.contact.Peer == c.Peer }) {
			return nil, errMalformed
		}
		last = slot.GetNumber()
		hosted = hosted || last == admission.GetMark().GetHost() && c.Peer == r.joining.link.Peer()
		members = append(members, &member{slot: last, contact: c, said: slot.GetSaid(), inbox: inbox{shown: slot.GetSaid()}})
	}
	if !hosted || members[len(members)-1].contact.Peer != r.node.Peer {
		return nil, errMalformed
	}
	return members, nil
}
