package interest

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
)

const (
	// Lease outlasts a missed renewal and a fail-over.
	Lease = 24 * time.Second
	// RenewEvery is how often a subscription that has not moved is sent again.
	RenewEvery = 8 * time.Second
	// AnswerPatience is how long a silent server is waited for, beyond two round trips. A mistake costs
	// little, since its answer is still taken when it comes.
	AnswerPatience = 900 * time.Millisecond
	// One that is heard meanwhile is only busy, or this node is, and turning to another would add to that.
	busyPatience = 6 * time.Second
	// A server whose answer was provisional is asked again after this long.
	provisionalPause = 300 * time.Millisecond
)

// Links is what a subscriber needs to know of the way to its servers.
type Links interface {
	Heard(ident.PeerID) (at seam.Time, roundTrip time.Duration)
	Detains(ident.PeerID) bool
}

// A Registration is one subscription at one cell's server or one region's manager.
type Registration struct {
	Server *contact.Contact
	// Crowded says that the server's last report named only a sample of a crowd.
	Crowded bool

	known ordered.Map[ID, struct{}]
	// What was last sent, and when the next is due in any case.
	sequence, version uint64
	// The last request that has been accepted.
	accepted uint64
	renewAt  seam.Time
	// Since when an answer has been awaited. Zero: none is.
	askedAt seam.Time
	// The last request may not have left the node yet.
	detained bool
	// The sequence that started the server's reports, and whether they have begun. Any before belong
	// to an earlier registration.
	since     uint64
	reporting bool
	// The version of the bounds that the server is known to hold. Zero: it holds none.
	heldVersion uint64
	// Its last answer may have left others out.
	provisional bool
}

// Held reports whether the server has accepted the subscription.
func (l *Registration) Held() bool { return l.heldVersion != 0 }

// Informed reports whether the server has accepted it, with an answer that was not provisional.
func (l *Registration) Informed() bool { return l.Held() && !l.provisional }

// Current reports whether it is Informed, and has the present bounds.
func (l *Registration) Current(s *Subscription) bool {
	return l.heldVersion == s.version && !l.provisional
}

// Answered reports whether it has accepted the last request.
func (l *Registration) Answered() bool { return l.Held() && l.accepted == l.sequence }

// Waiting reports whether an answer is awaited.
func (l *Registration) Waiting() bool { return l.askedAt != 0 }

// Due reports whether it is time to Ask.
func (l *Registration) Due(now seam.Time, s *Subscription) bool {
	return (l.version != s.version || now >= l.renewAt) && (!l.detained || !l.Waiting())
}

// RenewBy brings the next renewal forward.
func (l *Registration) RenewBy(at seam.Time) { l.renewAt = min(l.renewAt, at) }

// GiveUp stops waiting for an answer, and reports true, if it is overdue. The time that a request waits for the node's own
// upstream does not count: asking again, or elsewhere, would make that wait ever longer.
func (l *Registration) GiveUp(now seam.Time, links Links) bool {
	if l.detained = l.Waiting() && links.Detains(l.Server.Peer); l.detained {
		l.askedAt = now
	}
	heardAt, roundTrip := links.Heard(l.Server.Peer)
	if l.askedAt == 0 || now.Sub(max(l.askedAt, heardAt)) < AnswerPatience+2*roundTrip && now.Sub(l.askedAt) < busyPatience {
		return false
	}
	l.askedAt = 0
	return true
}

// Ask returns the request to send.
func (l *Registration) Ask(now seam.Time, s *Subscription, place *proto.Place) *proto.Subscribe {
	s.sequence++
	l.sequence, l.version, l.renewAt = s.sequence, s.version, now.Add(RenewEvery)
	if l.askedAt == 0 {
		l.askedAt = now
	}
	arriving := s.NumberedAt != 0 && now.Sub(s.NumberedAt) < ArrivalTime
	request := &proto.Subscribe{Place: place, Arriving: arriving, Subscription: &proto.Subscription{
		Number: s.Number, Sequence: l.sequence, Bounds: s.Bounds.Proto(), LeaseMs: uint32(Lease.Milliseconds()),
	}}
	if l.since != 0 {
		return request
	}
	// Most of what this server would tell, others have told already. It need only report the difference.
	for met := range s.Introductions() {
		if met.Number != 0 && mayName(place, met) {
			l.hold(s, met)
		}
	}
	for id := range l.known.All() {
		request.Known = append(request.Known, uint64(id))
	}
	l.since, l.reporting, request.Fresh = l.sequence, false, true
	return request
}

// Take applies a report, and returns false if it is too old to count. One that declines is asked
// again after a pause.
func (l *Registration) Take(now seam.Time, node *self.Node, s *Subscription, report *proto.Report, pause time.Duration) bool {
	answers := report.GetAnswers()
	if l.reporting = l.reporting || l.since != 0 && answers >= l.since; !l.reporting {
		return false
	}
	l.apply(node, s, report)
	switch {
	case answers == l.sequence && report.GetDeclined():
		l.Lost(now.Add(pause))
	case answers == l.sequence:
		l.askedAt, l.heldVersion, l.accepted = 0, l.version, answers
		if l.provisional = report.GetProvisional(); l.provisional {
			l.RenewBy(now.Add(provisionalPause))
		}
	case answers != 0:
		l.askedAt = now // The server lives, and has yet to reach the latest request.
	}
	return true
}

func (l *Registration) apply(node *self.Node, s *Subscription, report *proto.Report) {
	var old ordered.Map[ID, struct{}]
	if report.GetWhole() {
		old, l.known = l.known, old
	}
	for _, id := range report.GetRemoved() {
		if l.known.Has(ID(id)) {
			l.known.Delete(ID(id))
			s.Release(ID(id))
		}
	}
	for _, m := range report.GetAdded() {
		if met := ReadIntroduction(node, m); met == nil || !mayName(report.GetPlace(), met) || !l.hold(s, met) {
			node.Reject(l.Server.Peer, "bad introduction, or too many")
		}
	}
	// The old go last, so that those named again are never without an introduction.
	for id := range old.All() {
		s.Release(id)
	}
	l.Crowded = report.GetCrowded()
}

// mayName reports whether a place has any business with an introduction. Only cells name regions: one
// that named itself would keep its guests for ever.
func mayName(place *proto.Place, met *Introduction) bool {
	return !IsRegion(met.Number) || place.GetCell() != nil
}

func (l *Registration) hold(s *Subscription, met *Introduction) bool {
	if l.known.Has(met.ID) {
		s.refresh(met)
	} else if l.known.Len() < limits.Introductions {
		l.known.Set(met.ID, struct{}{})
		s.Hold(met)
	}
	return l.known.Has(met.ID)
}

// Lost notes that the server no longer holds the subscription, which is due again at a time. What the
// server told stands until a new report replaces it.
func (l *Registration) Lost(retryAt seam.Time) {
	l.askedAt, l.heldVersion, l.since, l.renewAt = 0, 0, 0, retryAt
}

// Leave ends the registration. Unless the subscription is gone from the place for good, the server keeps it
// as a copy, which its next server will bring up to date.
func (l *Registration) Leave(s *Subscription, place *proto.Place, forGood bool, post Post) {
	for id := range l.known.All() {
		s.Release(id)
	}
	if l.Held() || l.Waiting() {
		request := &proto.Unsubscribe{Place: place, Number: s.Number}
		if forGood {
			s.sequence++
			request.Sequence = s.sequence
		}
		post(l.Server, &proto.Message{Body: &proto.Message_Unsubscribe{Unsubscribe: request}})
	}
	*l = Registration{Server: l.Server}
}
