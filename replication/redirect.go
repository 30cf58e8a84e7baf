package replication

import (
	"cmp"
	"slices"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// A reliable message to an entity follows it when it changes hands. A former owner answers with the next, and an heir
// holds on to the message until the entity has come.

// An entityQueue is the node's reliable messages to one entity that are under way, and the later ones that must not overtake them.
type entityQueue struct {
	sent, held []*Message
	heldBytes  int
	// Those that a former owner has turned away. They go to its heir once it has answered all.
	refused []*Message
	heir    *contact.Contact
}

// before returns the position of the message that is under way ahead of one, or zero. The queue may be nil.
func (p *entityQueue) before(m *Message) uint64 {
	if p == nil {
		return 0
	}
	if i := slices.Index(p.sent, m); i > 0 {
		return p.sent[i-1].position
	}
	return 0
}

// An arrival is a message that has come.
type arrival struct {
	*Message
	from ident.PeerID
	// Nil if it is the node's own.
	link   *transport.Link
	sender *sender
	until  seam.Time
	// Whether its entity has been looked for among the static ones, and found.
	sought, static bool
}

// clearFor reports whether a message to a peer would arrive after all that are under way.
func (p *entityQueue) clearFor(peer ident.PeerID) bool {
	return !slices.ContainsFunc(p.sent, func(m *Message) bool { return m.To != peer })
}

func (r *Replicator) sendToEntity(now seam.Time, m *Message) error {
	p := cmp.Or(r.entityQueues[m.Entity], &entityQueue{})
	if len(p.held)+len(p.refused) > 0 || !p.clearFor(m.To) {
		if p.heldBytes >= limits.Backlog {
			return errBehind(m.To)
		}
		p.held, p.heldBytes = append(p.held, m), p.heldBytes+len(m.Data)+messageOverhead
		return nil
	}
	r.entityQueues[m.Entity], p.sent = p, append(p.sent, m)
	err := r.send(now, m, nil, false)
	if err != nil {
		r.arrived(now, m)
	}
	return err
}

// arrived follows the end of a message's way, and lets those go that waited for it.
func (r *Replicator) arrived(now seam.Time, m *Message) {
	p := r.entityQueues[m.Entity]
	if p == nil {
		return
	}
	p.sent = slices.DeleteFunc(p.sent, func(other *Message) bool { return other == m })
	if refused := p.refused; len(p.sent) == 0 && len(refused) > 0 {
		p.sent, p.refused = slices.Clone(refused), nil
		for _, next := range refused {
			r.resend(now, next, p.heir.Peer, p.heir)
		}
	}
	for len(p.held) > 0 && len(p.refused) == 0 && p.clearFor(r.OwnerOf(m.Entity)) {
		next := p.held[0]
		p.held, p.heldBytes, p.sent = p.held[1:], p.heldBytes-len(next.Data)-messageOverhead, append(p.sent, next)
		r.resend(now, next, r.OwnerOf(m.Entity), nil)
	}
	if len(p.sent)+len(p.held)+len(p.refused) == 0 {
		delete(r.entityQueues, m.Entity)
	}
}

func (r *Replicator) resend(now seam.Time, m *Message, to ident.PeerID, theirs *contact.Contact) {
	m.To = to
	if err := r.send(now, m, theirs, true); err != nil {
		r.giveUp(now, errNotFound, m)
	}
}

// receive gives the game a message whose turn has come, or says where its entity has gone.
func (r *Replicator) receive(now seam.Time, a *arrival) {
	if a.stream != (ident.EntityID{}) {
		r.showNearbyEvent(now, a.Message)
		return
	}
	receipt := &proto.Receipt{Position: a.position}
	switch heir := r.heirs.Get(a.Entity); {
	case a.follows != 0 && a.sender != nil && a.sender.refused[a.Entity] == a.follows:
		// The entity may be back, but the message would overtake the one before it.
		receipt.Heir = cmp.Or(heir, r.node.Contact).Signed
	case !a.addressed() || r.Original(a.Entity) != nil || r.MayBeStatic(a.Entity) && (a.static || r.Statics.Loaded(a.Entity)):
		r.view.Tell(view.Notice{Kind: view.Received, Peer: a.from, Entity: a.Entity, Name: a.Name, Data: a.Data, At: a.at, Unreliable: !a.Reliable})
		receipt.Accepted = true
	case r.MayBeStatic(a.Entity) && !a.sought && r.soughtBytes < limits.AllHeldBytes:
		r.seekStatic(now, a)
		return
	case a.Reliable && now < a.until && r.Expected(a.Entity) && r.parkedBytes < limits.HeldBytes:
		r.parked, r.parkedBytes = append(r.parked, a), r.parkedBytes+len(a.Data)+messageOverhead
		return
	case heir != nil:
		receipt.Heir = heir.Signed
	}
	switch {
	case !a.addressed():
	case a.link == nil:
		r.follow(now, a.Message, receipt)
	case a.Reliable:
		a.sender.noteAnswer(a.Message, receipt.GetAccepted())
		a.link.SendProperties(&proto.Message{Body: &proto.Message_Receipt{Receipt: receipt}}, nil)
	}
}

func (s *sender) noteAnswer(m *Message, accepted bool) {
	if accepted {
		delete(s.refused, m.Entity)
		return
	}
	if s.refused == nil || len(s.refused) >= limits.Claims {
		s.refused = map[ident.EntityID]uint64{}
	}
	s.refused[m.Entity] = m.position
}

// Unpark looks again at the messages that wait for an entity to come.
func (r *Replicator) Unpark(now seam.Time) {
	parked := r.parked
	r.parked, r.parkedBytes = nil, 0
	for _, a := range parked {
		r.receive(now, a)
	}
}

func (r *Replicator) readReceipt(now seam.Time, link *transport.Link, receipt *proto.Receipt) {
	if box := r.mailboxes.Get(link.Peer()); box != nil && box.link == link {
		for _, m := range box.take(func(m *Message) bool { return m.addressed() && m.position == receipt.GetPosition() }) {
			r.follow(now, m, receipt)
		}
	}
}

func (r *Replicator) follow(now seam.Time, m *Message, receipt *proto.Receipt) {
	switch heir, ok := r.node.Contacts.Open(receipt.GetHeir()); {
	case receipt.GetAccepted():
		r.arrived(now, m)
	case ok && m.redirects < limits.Redirects && r.entityQueues[m.Entity] != nil:
		p := r.entityQueues[m.Entity]
		m.redirects, p.refused, p.heir = m.redirects+1, append(p.refused, m), heir
		r.arrived(now, m)
	default:
		r.giveUp(now, errNoEntity, m)
	}
}
