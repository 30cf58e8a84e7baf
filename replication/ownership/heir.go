package ownership

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/transport"
)

// heir is the node's side of the hand-overs of other peers' entities.
type heir struct {
	// Whether the game takes entities that it has not claimed, and the gifts that it holds or has accepted.
	acceptsGifts bool
	gifts        map[ident.EntityID]bool

	claims ordered.Map[ident.EntityID, *claim]
	// The entities that it has claimed or accepted, and the chains that it has taken, each oldest first.
	agreed ordered.Map[ident.EntityID, agreement]
	taken  ordered.Map[ident.EntityID, takenChain]
}

// A claim is the node's request for another peer's entity.
type claim struct {
	entity    ident.EntityID
	owner     party
	startedAt seam.Time
	redirects int
}

// An agreement binds the node to take an entity, whose giver cannot take it back.
type agreement struct {
	with ident.PeerID
	at   seam.Time
}

type takenChain struct {
	generation, epoch uint64
	at                seam.Time
}

// Claim asks an entity's owner for it.
func (f *Manager) Claim(now seam.Time, entity ident.EntityID) error {
	owner := f.replicator.OwnerOf(entity)
	switch {
	case f.replicator.Original(entity) != nil:
		return fmt.Errorf("%w: the node owns entity %s already", failure.ErrInvalid, entity)
	case f.claims.Has(entity), owner == f.node.Peer && f.expects(entity):
		return nil
	case f.claims.Len() >= limits.Claims:
		return fmt.Errorf("%w: %d claims are under way already", failure.ErrBusy, limits.Claims)
	case f.replicator.Room() <= f.claims.Len():
		return fmt.Errorf("%w: a node holds at most %d entities", failure.ErrTooLarge, limits.Entities)
	case owner == f.node.Peer:
		return errGone
	}
	c := &claim{entity: entity, owner: party{peer: owner}, startedAt: now}
	f.claims.Set(entity, c)
	f.pursueClaim(now, c)
	return nil
}

func (f *Manager) pursueClaim(now seam.Time, c *claim) {
	// The owner's own patience starts only when it has been found.
	switch open, lost := f.reach(now, &c.owner); {
	case lost || now.Sub(c.startedAt) >= 2*Patience:
		f.failClaim(c, errUnreachable)
	case open && !c.owner.told:
		c.owner.told = true
		f.agree(now, c.entity, c.owner.peer)
		send(c.owner.link, c.entity, &proto.HandOver{Body: &proto.HandOver_Claim{Claim: true}})
	}
}

// redirect takes a claim to the peer that the entity has gone to, and reports false if there is none.
func (f *Manager) redirect(now seam.Time, c *claim, signed []byte) bool {
	theirs, ok := f.node.Contacts.Open(signed)
	if ok && theirs.Peer == f.node.Peer {
		theirs = f.replicator.Heir(c.entity)
	}
	if c.redirects++; !ok || theirs == nil || c.redirects > limits.Redirects {
		return false
	}
	c.owner.dismiss()
	c.owner = party{peer: theirs.Peer, contact: theirs}
	f.pursueClaim(now, c)
	return true
}

func (f *Manager) failClaim(c *claim, why error) {
	f.endClaim(c)
	f.tell(Notice{Entity: c.entity, Peer: c.owner.peer, Err: why})
}

func (f *Manager) endClaim(c *claim) {
	c.owner.dismiss()
	f.claims.Delete(c.entity)
}

func (f *Manager) agree(now seam.Time, entity ident.EntityID, with ident.PeerID) {
	f.agreed.Delete(entity)
	f.agreed.Set(entity, agreement{with, now})
	f.forgetAgreements(now)
}

// expects reports whether an entity may be on its way.
func (f *Manager) expects(entity ident.EntityID) bool { return f.agreed.Has(entity) }

func (f *Manager) forgetAgreements(now seam.Time) {
	for entity, a := range f.agreed.All() {
		if now.Sub(a.at) < 2*commitTime && f.agreed.Len() <= limits.HandOvers {
			break
		}
		f.disagree(entity)
	}
	for entity, t := range f.taken.All() {
		if now.Sub(t.at) < 2*commitTime && f.taken.Len() <= limits.HandOvers {
			break
		}
		f.taken.Delete(entity)
	}
}

func (f *Manager) disagree(entity ident.EntityID) {
	if f.agreed.Delete(entity); f.replicator.Original(entity) == nil {
		delete(f.gifts, entity)
	}
}

// refusal is the answer to a peer that wants to give the node an entity. Nil: it is taken, and counts as a gift from now on.
func (f *Manager) refusal(link *transport.Link, entity ident.EntityID) *proto.Decline {
	gift := !f.claims.Has(entity) && !link.Ticket().Operates()
	switch {
	case gift && !f.acceptsGifts:
		return &proto.Decline{Reason: proto.Decline_REASON_NOT_ALLOWED, OfOffer: true}
	case gift && !f.gifts[entity] && len(f.gifts) >= limits.Gifts, f.replicator.View().Full(), f.replicator.Room() <= 0:
		return &proto.Decline{Reason: proto.Decline_REASON_BUSY, OfOffer: true}
	case gift:
		f.gifts[entity] = true
	}
	return nil
}

func (f *Manager) readOffer(now seam.Time, link *transport.Link, entity ident.EntityID) {
	if m := f.refusal(link, entity); m != nil {
		answer(link, entity, decline(m))
		return
	}
	f.agree(now, entity, link.Peer())
	answer(link, entity, &proto.HandOver{Body: &proto.HandOver_Accept{Accept: true}})
}

func (f *Manager) readWithdrawal(link *transport.Link, entity ident.EntityID) {
	if f.agreed.Get(entity).with == link.Peer() && !f.claims.Has(entity) {
		f.disagree(entity)
	}
}

func (f *Manager) readCommit(now seam.Time, link *transport.Link, entity ident.EntityID, m *proto.Commit) {
	chain := certificate.Read(f.node, m.GetChain(), f.node.Peer)
	blueprint, ok := readState(now, f.node, link, m.GetState())
	lender, hasLender := f.node.Contacts.Open(m.GetLender())
	if !ok || chain == nil || chain.Entity != entity || chain.Giver() != link.Peer() || chain.Lent && (!hasLender || lender.Peer != entity.Creator) {
		f.node.Reject(link.Peer(), "entity without a good chain or state")
		return
	}
	answer(link, entity, about(chain, &proto.HandOver{Body: &proto.HandOver_Committed{Committed: true}}))
	last, leasedAt := f.taken.Get(entity), link.LocalTime(now, m.GetLeasedMs())
	repeated := cmp.Or(cmp.Compare(chain.Generation, last.generation), cmp.Compare(chain.Epoch, last.epoch)) <= 0
	c := f.claims.Get(entity)
	if repeated || f.replicator.Outdated(chain, c != nil && c.owner.peer == link.Peer()) || !f.expects(entity) && f.refusal(link, entity) != nil {
		return
	}
	f.taken.Delete(entity)
	f.taken.Set(entity, takenChain{chain.Generation, chain.Epoch, now})
	var o *replication.Original
	if !chain.Lent || now.Sub(leasedAt) < leaseTime {
		o, _ = f.replicator.Adopt(now, blueprint, chain) // Without room, the entity ends.
	}
	if f.disagree(entity); o == nil {
		if c != nil {
			f.failClaim(c, errGone)
		}
		return
	}
	if c != nil {
		f.endClaim(c)
	}
	f.tell(Notice{Entity: entity, Peer: link.Peer(), Original: o})
	if f.replicator.Unpark(now); chain.Lent {
		b := &borrowing{original: o, lender: party{peer: lender.Peer, contact: lender}, leasedAt: leasedAt}
		f.borrowed.Set(entity, b)
		f.tendBorrowing(now, b)
	}
}
