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
	// A host that does not answer may be about to be replaced. One that has the knock may be busy with a rush.
	hostPatience, admissionPatience = 20 * time.Second, 40 * time.Second
	// Hosts that have failed are tried again after this long.
	retryPause = 2 * time.Second
	mostHosts  = 8
)

// joining is the search for a room's host.
type joining struct {
	startedAt seam.Time
	errand    *overlay.Errand
	hosts     []advert
	tried     []ident.PeerID
	triedAt   seam.Time
	// Some host could not be reached.
	unreached bool
	// The host that has been asked, and with what number.
	link  *transport.Link
	knock uint64
}

func (r *Room) startJoining(now seam.Time) {
	j := &joining{startedAt: now}
	r.joining, j.errand = j, r.board.Run(&overlay.Errand{Key: r.key, Wanted: mostHosts, Servers: overlay.Holders, Heard: func(now seam.Time, postings []overlay.Posting) {
		for _, a := range readAdverts(postings) {
			j.hosts = slices.DeleteFunc(j.hosts, func(held advert) bool { return held.host.Peer == a.host.Peer })
			if a.id == r.id && a.host.Peer != r.node.Peer {
				j.hosts = append(j.hosts[max(len(j.hosts)-mostHosts, 0):], a)
			}
		}
		r.knock(now)
	}})
}

func (r *Room) tendJoining(now seam.Time) {
	j := r.joining
	switch waited := now.Sub(j.startedAt); {
	case j.link == nil && !j.unreached && waited >= searchPatience && j.errand.Answered():
		r.close(now, fmt.Errorf("%w: there is no room %s; it may have closed", failure.ErrNotFound, r.ID))
	case j.link == nil && waited >= hostPatience || waited >= admissionPatience:
		r.close(now, fmt.Errorf("%w: no host of room %s has answered", failure.ErrUnreachable, r.ID))
	default:
		r.knock(now)
	}
}

func (r *Room) knock(now seam.Time) {
	j := r.joining
	if j.link != nil {
		return
	}
	untried := func(a advert) bool { return !slices.Contains(j.tried, a.host.Peer) }
	if !slices.ContainsFunc(j.hosts, untried) && now.Sub(j.triedAt) >= retryPause {
		j.tried = nil
	}
	var best *advert
	for i, a := range j.hosts {
		if untried(a) && (best == nil || a.outranks(*best)) {
			best = &j.hosts[i]
		}
	}
	if best != nil {
		j.link, j.knock, j.tried, j.triedAt = r.links.To(best.host), r.node.Random.Uint64()|1, append(j.tried, best.host.Peer), now
		j.link.Keep()
		send(j.link, &proto.RoomMessage{Room: r.tag(), Body: &proto.RoomMessage_Knock{Knock: j.knock}})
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
		j.errand.Close()
		j.release()
	}
}

func (r *Room) readAnswer(now seam.Time, message *proto.RoomMessage) error {
	j, admission, denial := r.joining, message.GetAdmission(), message.GetDenial()
	switch {
	case admission.GetKnock() == j.knock:
		members, err := r.readSeats(admission)
		if err != nil {
			j.release()
			return err
		}
		j.stop()
		r.joining = nil
		r.enter(now, admission, members)
	case denial.GetKnock() != j.knock:
	case denial.GetFull():
		r.close(now, fmt.Errorf("%w: room %s has no place left", failure.ErrFull, r.ID))
	default:
		j.release()
	}
	return nil
}

func (r *Room) readSeats(admission *proto.Admission) (members []*member, err error) {
	if capacity := admission.GetCapacity(); capacity > limits.RoomMembers || len(admission.GetSeats()) > int(capacity) ||
		len(admission.GetName()) > limits.Name || admission.GetMark().GetCount() > 1<<62 {
		return nil, errMalformed
	}
	hosted, last := false, uint32(0)
	for _, seat := range admission.GetSeats() {
		c, ok := r.node.Contacts.Open(seat.GetContact())
		if !ok || seat.GetNumber() <= last || slices.ContainsFunc(members, func(m *member) bool { return m.contact.Peer == c.Peer }) {
			return nil, errMalformed
		}
		last = seat.GetNumber()
		hosted = hosted || last == admission.GetMark().GetHost() && c.Peer == r.joining.link.Peer()
		members = append(members, &member{seat: last, contact: c, said: seat.GetSaid(), inbox: inbox{shown: seat.GetSaid()}})
	}
	if !hosted || members[len(members)-1].contact.Peer != r.node.Peer {
		return nil, errMalformed
	}
	return members, nil
}
