package cell

import (
	"slices"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

const (
	// Subscribers move to a closer server within this time. Copies keep them in view meanwhile.
	movingTime = 10 * time.Second
	// A server that is no longer among a cell's closest gets no copies, so its subscribers cannot dawdle.
	hurriedMovingTime = 700 * time.Millisecond
	// Where there are too few servers for all the copies, a renewal is what notices a crash.
	uncopiedRenewal = 3 * time.Second
	// A server that declined, and still seems the closest, is asked again after this long.
	declinedPause = time.Second
)

// pursue keeps a place registered with its cell's closest live server. One that owes an answer is passed over for the next, which
// has the copies. What it has introduced stands meanwhile.
func (t *Tier) pursue(now seam.Time, s *subscription, p *place) {
	for _, l := range p.registrations {
		if l.Waiting() && l.GiveUp(now, t.links) {
			t.overlay.Suspect(now, l.Server.Peer)
		}
	}
	if len(p.registrations) == 0 && !t.overlay.Prefetch(now, p.key, s.guide()) {
		return
	}
	servers := t.overlay.Servers(now, p.key)
	if len(servers) == 0 {
		t.overlay.PassedOver(now, p.key)
		return
	}
	chosen := t.choose(now, p, servers)
	p.registrations = slices.DeleteFunc(p.registrations, func(l *interest.Registration) bool {
		// Another server is of use only while it holds the subscription, and the chosen one cannot yet take its place.
		spare := l != chosen && (chosen.Informed() || !l.Held() && !l.Waiting())
		if spare {
			l.Leave(s.Subscription, p.index.place(), false, t.post)
		}
		return spare
	})
	for _, l := range p.registrations {
		if l.Due(now, s.Subscription) {
			request := l.Ask(now, s.Subscription, p.index.place())
			if len(servers) < overlay.Holders {
				l.RenewBy(now.Add(uncopiedRenewal))
			}
			request.Unreachable = t.overlay.PassedOver(now, p.key)
			t.post(l.Server, &proto.Message{Body: &proto.Message_Subscribe{Subscribe: request}})
		}
	}
}

// choose returns the registration that a place should have. All of a cell's subscribers learn of a closer
// server at about the same time, so those that have a working one move at a random time after.
func (t *Tier) choose(now seam.Time, p *place, servers []*contact.Contact) *interest.Registration {
	closest := servers[0]
	if l := p.registrationAt(closest.Peer); l != nil {
		l.Server, p.moveAt = closest, 0
		return l
	}
	if len(p.registrations) == 1 && p.registrations[0].Held() && !t.overlay.Suspected(p.registrations[0].Server.Peer) {
		within := movingTime
		if !contact.Among(servers, p.registrations[0].Server.Peer) {
			within = hurriedMovingTime
		}
		if p.moveAt == 0 || p.moveAt.Sub(now) > within {
			p.moveAt = now.Add(time.Duration(t.node.Random.Int64N(int64(within))))
		}
		if now < p.moveAt {
			return p.registrations[0]
		}
	}
	l := &interest.Registration{Server: closest}
	p.registrations, p.moveAt = append(p.registrations, l), 0
	return l
}

func (t *Tier) readReport(now seam.Time, from *contact.Contact, at index, report *proto.Report) {
	t.overlay.Learn(now, from.Peer, report.GetServers())
	s := t.subscriptions.Get(report.GetNumber())
	if s == nil {
		return
	}
	p := s.placeAt(at)
	if p == nil {
		return
	}
	if l := p.registrationAt(from.Peer); l != nil && l.Take(now, t.node, s.Subscription, report, declinedPause) {
		if report.GetBusy() {
			p.busyUntil = now.Add(interest.RenewEvery)
		}
		p.note(now, time.Duration(report.GetPaceMs())*time.Millisecond)
		t.pursue(now, s, p)
	}
}

// serverLost has the subscriptions at a server sent again, there or to the next.
func (t *Tier) serverLost(server ident.PeerID) {
	for _, s := range t.subscriptions.All() {
		for _, p := range s.places {
			if l := p.registrationAt(server); l != nil {
				l.Lost(0)
			}
		}
	}
}

func (t *Tier) vacate(s *subscription, p *place) {
	for _, l := range p.registrations {
		l.Leave(s.Subscription, p.index.place(), true, t.post)
	}
}

func (p *place) registrationAt(server ident.PeerID) *interest.Registration {
	for _, l := range p.registrations {
		if l.Server.Peer == server {
			return l
		}
	}
	return nil
}
