package cell

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/contact"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/interest"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// A server that has not answered within this, and two round trips, is passed over for the next.
	// A mistake costs little, since its answer is still taken when it comes.
	answerPatience = 900 * time.Millisecond
	// One that is heard meanwhile is only busy, or this node is, and turning to another would add to that.
	busyPatience = 6 * time.Second
	// Subscribers move to a closer server within this time. Copies keep them in view meanwhile.
	movingTime = 10 * time.Second
	// A server that declined, and still seems the closest, is asked again after this long.
	declinedPause = time.Second
)

// A lodging is one subscription at one server of one cell.
type lodging struct {
	server *contact.Contact
	known  interest.Known
	// What was last sent, and when the next is due in any case.
	sequence, version uint64
	renewAt           seam.Time
	// Since when an answer has been awaited. Zero: none is.
	askedAt seam.Time
	// The sequence that started the server's reports, before which none counts. Zero: none has.
	since     uint64
	reporting bool
	// The version of the bounds that the server is known to hold. Zero: it holds none.
	heldVersion uint64
}

// pursue keeps a place lodged with its cell's closest live server.
func (t *Tier) pursue(now seam.Time, s *subscription, p *place) {
	for _, l := range p.lodgings {
		if l.askedAt != 0 && t.overdue(now, l) {
			l.askedAt = 0
			t.overlay.Suspect(now, l.server.Peer)
		}
	}
	if len(p.lodgings) == 0 && !t.overlay.Prefetch(now, p.key, s.guide()) {
		return
	}
	servers := t.overlay.Servers(now, p.key)
	if len(servers) == 0 {
		t.overlay.PassedOver(now, p.key)
		return
	}
	closest := t.choose(now, p, servers[0])
	p.lodgings = slices.DeleteFunc(p.lodgings, func(l *lodging) bool {
		// Another server is of use only while it holds the subscription and the closest does not.
		spare := l != closest && (closest.heldVersion != 0 || l.heldVersion == 0 && l.askedAt == 0)
		if spare {
			t.leave(s, p, l, 0)
		}
		return spare
	})
	for _, l := range p.lodgings {
		if l.version != s.version || now >= l.renewAt {
			t.ask(now, s, p, l)
		}
	}
}

// choose returns the lodging that a place should have. All of a cell's subscribers learn of a closer
// server at about the same time, so those that have a working one move at a random time after.
func (t *Tier) choose(now seam.Time, p *place, closest *contact.Contact) *lodging {
	if l := p.lodgingAt(closest.Peer); l != nil {
		l.server, p.moveAt = closest, 0
		return l
	}
	if len(p.lodgings) == 1 && p.lodgings[0].heldVersion != 0 && !t.overlay.Suspected(p.lodgings[0].server.Peer) {
		if p.moveAt == 0 {
			p.moveAt = now.Add(time.Duration(t.node.Random.Int64N(int64(movingTime))))
		}
		if now < p.moveAt {
			return p.lodgings[0]
		}
	}
	l := &lodging{server: closest}
	p.lodgings, p.moveAt = append(p.lodgings, l), 0
	return l
}

func (t *Tier) overdue(now seam.Time, l *lodging) bool {
	link := t.links.Find(l.server.Peer)
	if link == nil {
		return now.Sub(l.askedAt) >= answerPatience
	}
	return now.Sub(max(l.askedAt, link.HeardAt())) >= answerPatience+2*link.RoundTrip() || now.Sub(l.askedAt) >= busyPatience
}

func (t *Tier) ask(now seam.Time, s *subscription, p *place, l *lodging) {
	t.sequence++
	l.sequence, l.version, l.renewAt = t.sequence, s.version, now.Add(renewEvery)
	if l.askedAt == 0 {
		l.askedAt = now
	}
	request := &proto.Subscribe{
		Cell: p.index.proto(),
		Subscription: &proto.Subscription{
			Number: s.number, Sequence: l.sequence, Bounds: s.bounds.Proto(), LeaseMs: uint32(lease.Milliseconds()),
		},
		Unreachable: t.overlay.PassedOver(now, p.key),
	}
	if l.since == 0 {
		// Most of what this server would tell, the others have told already.
		for _, other := range s.places {
			for _, source := range other.lodgings {
				l.known.Borrow(&source.known, s.number, t.sink)
			}
		}
		l.since, l.reporting, request.Fresh, request.Known = l.sequence, false, true, l.known.IDs()
	}
	t.send(l.server, &proto.Message{Body: &proto.Message_Subscribe{Subscribe: request}})
}

func (t *Tier) readReport(now seam.Time, from *contact.Contact, report *proto.Report) {
	s := t.subscriptions.Get(report.GetNumber())
	if s == nil {
		return
	}
	at := readIndex(report.GetCell())
	i := slices.IndexFunc(s.places, func(p *place) bool { return p.index == at })
	if i < 0 {
		return
	}
	p := s.places[i]
	l := p.lodgingAt(from.Peer)
	if l == nil {
		return
	}
	if l.reporting = l.reporting || l.since != 0 && report.GetAnswers() >= l.since; !l.reporting {
		return
	}
	t.overlay.Learn(now, from.Peer, report.GetServers())
	l.known.Apply(t.node, from.Peer, report, t.sink)
	switch answers := report.GetAnswers(); {
	case answers == l.sequence && report.GetDeclined():
		l.askedAt, l.heldVersion, l.since, l.renewAt = 0, 0, 0, now.Add(declinedPause)
	case answers == l.sequence:
		l.askedAt, l.heldVersion = 0, l.version
	case answers != 0:
		l.askedAt = now // The server lives, and has yet to reach the latest request.
	}
	t.pursue(now, s, p)
}

// serverLost has the subscriptions at a server sent again, there or to the next.
func (t *Tier) serverLost(server ident.PeerID) {
	for _, s := range t.subscriptions.All() {
		for _, p := range s.places {
			if l := p.lodgingAt(server); l != nil {
				l.askedAt, l.heldVersion, l.since, l.renewAt = 0, 0, 0, 0
			}
		}
	}
}

func (t *Tier) vacate(s *subscription, p *place) {
	t.sequence++
	for _, l := range p.lodgings {
		t.leave(s, p, l, t.sequence)
	}
}

// leave ends a lodging. With sequence zero the server stops reporting and keeps the entry as a copy.
func (t *Tier) leave(s *subscription, p *place, l *lodging, sequence uint64) {
	l.known.Clear(s.number, t.sink)
	if l.heldVersion != 0 || l.askedAt != 0 {
		unsubscribe := &proto.Unsubscribe{Cell: p.index.proto(), Number: s.number, Sequence: sequence}
		t.send(l.server, &proto.Message{Body: &proto.Message_Unsubscribe{Unsubscribe: unsubscribe}})
	}
}

func (p *place) lodgingAt(server ident.PeerID) *lodging {
	for _, l := range p.lodgings {
		if l.server.Peer == server {
			return l
		}
	}
	return nil
}
