package ownership

import (
	"cmp"
	"fmt"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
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
	// The entities that it holds by wills.
	inherited map[ident.EntityID]bool
	// The node is about to leave its world.
	leaving bool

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
	// Nil unless the game has said what the entity does from the moment of the claim.
	assumed *motion.State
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

// ClaimWith is Claim for a game that has the entity drawn from a pose at once, and goes on from there once it owns it.
func (f *Manager) ClaimWith(now seam.Time, entity ident.EntityID, pose motion.Pose) error {
	err := f.Claim(now, entity)
	if c := f.claims.Get(entity); c != nil {
		c.assumed = &motion.State{Pose: pose, At: now}
		f.replicator.View().Assume(entity, c.assumed)
	}
	return err
}

func (f *Manager) pursueClaim(now seam.Time, c *claim) {
	// The owner's own patience starts only when it has been found.
	switch open, lost := f.reach(now, &c.owner); {
	case lost || now.Sub(c.startedAt) >= 2*Patience:
		f.failClaim(now, c, errUnreachable)
	case open && !c.owner.told:
		c.owner.told = true
		f.agree(now, c.entity, c.owner.peer)
		send(c.owner.link, c.entity, &proto.HandOver{Body: &proto.HandOver_Claim{Claim: true}})
	}
}

// redirect takes a claim to the peer that the entity has gone to, and reports false if there is none.
func (f *Manager) redirect(now seam.Time, c *claim, signed []byte) bool {
	if c.redirects++; c.redirects > limits.Redirects || !f.turnTo(&c.owner, c.entity, signed) {
		return false
	}
	f.pursueClaim(now, c)
	return true
}

// turnTo replaces a former owner of an entity by the peer that it has named, and reports false if there is none.
func (f *Manager) turnTo(owner *party, entity ident.EntityID, signed []byte) bool {
	theirs, ok := f.node.Contacts.Open(signed)
	if ok && theirs.Peer == f.node.Peer {
		theirs = f.replicator.Heir(entity)
	}
	if !ok || theirs == nil {
		return false
	}
	owner.dismiss()
	*owner = party{peer: theirs.Peer, contact: theirs}
	return true
}

func (f *Manager) failClaim(now seam.Time, c *claim, why error) {
	f.endClaim(c)
	f.replicator.View().Undo(now, c.entity)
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

func (f *Manager) readOffer(now seam.Time, link *transport.Link, entity ident.EntityID, epoch uint64) {
	if f.replicator.Disputes(entity, link.Peer(), epoch) {
		answer(link, entity, decline(&proto.Decline{Reason: proto.Decline_REASON_BUSY, OfOffer: true}))
		return
	}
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

// adopt makes an entity the node's own, and tells the game. It returns nil if there is no room.
func (f *Manager) adopt(now seam.Time, b replication.Blueprint, chain *certificate.Chain) *replication.Original {
	c := f.claims.Get(chain.Entity)
	if c != nil && c.assumed != nil {
		b.Pose, b.Acceleration, b.Seat = c.assumed.Predict(now), geom.Vec{}, nil
	}
	o, err := f.replicator.Adopt(now, b, chain)
	if err != nil {
		return nil
	}
	if c != nil {
		f.endClaim(c)
	}
	f.tell(Notice{Entity: chain.Entity, Peer: chain.Giver(), Original: o})
	return o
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
		o = f.adopt(now, blueprint, chain) // Without room, the entity ends.
	}
	if f.disagree(entity); o == nil {
		if c != nil {
			f.failClaim(now, c, errGone)
		}
		return
	}
	if f.replicator.Unpark(now); chain.Lent {
		b := &borrowing{original: o, lender: party{peer: lender.Peer, contact: lender}, leasedAt: leasedAt, teleports: o.Teleports()}
		f.borrowed.Set(entity, b)
		f.tendBorrowing(now, b)
	}
}
