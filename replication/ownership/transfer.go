package ownership

import (
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/transport"
)

// Most entities arrive unclaimable. A claim that has followed it waits this long for its new game to say otherwise.
const claimPatience = 300 * time.Millisecond

// giver is the node's side of the hand-overs of its own entities. Each is an offer, then a commit, and then over.
type giver struct {
	offers  ordered.Map[ident.EntityID, *offer]
	commits ordered.Map[*commit, struct{}]
	// Other peers' claims that cannot be answered yet.
	claimants []claimant
}

// An offer is of an entity that is still the node's.
type offer struct {
	original  *replication.Original
	heir      party
	startedAt seam.Time
}

// A commit has made an heir the owner, which has yet to confirm that.
type commit struct {
	chain         *certificate.Chain
	heir          party
	incarnation   ident.Incarnation
	message       *proto.Commit
	madeAt, until seam.Time
}

type claimant struct {
	entity ident.EntityID
	link   *transport.Link
	cameAt seam.Time
}

// Give hands an entity to another peer.
func (f *Manager) Give(now seam.Time, o *replication.Original, to ident.PeerID) error {
	switch {
	case to == f.node.Peer || to == ident.PeerID{}:
		return fmt.Errorf("%w: an entity can be given only to another peer", failure.ErrInvalid)
	case f.offers.Has(o.ID()):
		return fmt.Errorf("%w: the entity is being handed over already", failure.ErrBusy)
	case f.replicator.View().Full() && !o.Kept:
		return errNotPolling
	case o.Chain().Lent && to == o.ID().Creator:
		f.GiveBack(now, o)
	default:
		f.offer(now, o, to)
	}
	return nil
}

func (f *Manager) offer(now seam.Time, o *replication.Original, to ident.PeerID) {
	t := &offer{original: o, heir: party{peer: to}, startedAt: now}
	f.offers.Set(o.ID(), t)
	f.pursueOffer(now, t)
}

func (f *Manager) pursueOffer(now seam.Time, t *offer) {
	switch open, lost := f.reach(now, &t.heir); {
	case lost || now.Sub(t.startedAt) >= Patience:
		f.failOffer(now, t, errUnreachable)
	case open && !t.heir.told:
		t.heir.told = true
		send(t.heir.link, t.original.ID(), about(t.original.Chain(), &proto.HandOver{Body: &proto.HandOver_Offer{Offer: true}}))
	}
}

// offerOn returns nil unless the entity has been offered on a link.
func (f *Manager) offerOn(link *transport.Link, entity ident.EntityID) *offer {
	if t := f.offers.Get(entity); t != nil && t.heir.link == link && t.heir.told {
		return t
	}
	return nil
}

func (f *Manager) failOffer(now seam.Time, t *offer, why error) {
	o := t.original
	answer(t.heir.link, o.ID(), &proto.HandOver{Body: &proto.HandOver_Withdraw{Withdraw: true}})
	t.heir.dismiss()
	if f.offers.Delete(o.ID()); o.Kept {
		f.lender.news.Set(o.ID(), LoanNews{Blueprint: o.Blueprint(now)})
	} else {
		f.tell(Notice{Entity: o.ID(), Peer: t.heir.peer, Err: why})
	}
}

// commit lets go of the entity for good. The heir has a link. If a partition falls now, no owner for a while is better than two.
func (f *Manager) commit(now seam.Time, t *offer) {
	o, theirs := t.original, t.heir.link.Contact()
	blueprint := o.Blueprint(now)
	c := &commit{chain: o.Chain().Extend(f.node, t.heir.peer, o.Kept || o.Chain().Lent), heir: t.heir, incarnation: theirs.Incarnation, madeAt: now, until: now.Add(commitTime)}
	c.heir.told, c.message = true, &proto.Commit{Chain: c.chain.Proto(), State: wholeState(now, &blueprint, t.heir.peer)}
	if b := f.borrowed.Get(o.ID()); b != nil {
		f.sendRenewal(now, b, false) // In case the heir dies before it has told the operator anything.
		c.message.Lender, c.message.LeasedMs, c.until = b.lender.contact.Signed, transport.Clock(b.leasedAt), b.leasedAt.Add(leaseTime)
	} else if o.Kept {
		f.startLoan(now, o, c.chain)
		c.message.Lender, c.message.LeasedMs, c.until = f.node.Contact.Signed, transport.Clock(now), now.Add(leaseTime)
	}
	f.offers.Delete(o.ID())
	// All that the game has done with the entity goes first.
	f.letGo(now, o, t.heir.peer, theirs)
	send(c.heir.link, o.ID(), &proto.HandOver{Body: &proto.HandOver_Commit{Commit: c.message}})
	for oldest := range f.commits.All() {
		if f.commits.Len() < limits.HandOvers {
			break
		}
		f.endCommit(oldest)
	}
	f.commits.Set(c, struct{}{})
}

// pursueCommit repeats one whose link has ended. An heir that has restarted may have passed the entity on before, and cannot know.
func (f *Manager) pursueCommit(now seam.Time, c *commit) {
	switch open, _ := f.reach(now, &c.heir); {
	case now >= c.until || open && c.heir.link.Contact().Incarnation != c.incarnation:
		f.endCommit(c)
	case open && !c.heir.told:
		c.heir.told = true
		send(c.heir.link, c.chain.Entity, &proto.HandOver{Body: &proto.HandOver_Commit{Commit: c.message}})
	}
}

func (f *Manager) readCommitted(link *transport.Link, entity ident.EntityID, m *proto.HandOver) {
	for c := range f.commits.All() {
		if c.heir.link == link && c.chain.Entity == entity && concerns(m, c.chain) {
			f.endCommit(c)
			return
		}
	}
}

func (f *Manager) endCommit(c *commit) {
	c.heir.dismiss()
	f.commits.Delete(c)
}

// letGo despawns the entity if there is no contact to send its watchers to.
func (f *Manager) letGo(now seam.Time, o *replication.Original, to ident.PeerID, theirs *contact.Contact) {
	if f.Despawning(now, o); !o.Kept {
		f.tell(Notice{Entity: o.ID(), Peer: to})
	}
	o.Release(now, theirs)
}

func (f *Manager) outranked(now seam.Time, o *replication.Original, by *contact.Contact) {
	to := o.ID().Creator
	if by != nil {
		to = by.Peer
	}
	f.letGo(now, o, to, by)
}

// Despawning precedes the end of one of the node's entities.
func (f *Manager) Despawning(now seam.Time, o *replication.Original) {
	if t := f.offers.Get(o.ID()); t != nil {
		f.failOffer(now, t, errGone)
	}
	if b := f.borrowed.Get(o.ID()); b != nil {
		b.lender.dismiss()
		f.borrowed.Delete(o.ID())
	}
	delete(f.gifts, o.ID())
	delete(f.inherited, o.ID())
}

func (f *Manager) readClaim(now seam.Time, link *transport.Link, entity ident.EntityID) {
	c := claimant{entity, link, now}
	switch {
	case slices.ContainsFunc(f.claimants, func(other claimant) bool { return other.entity == entity && other.link == link }):
	case len(f.claimants) >= limits.Claims:
		answer(link, entity, decline(&proto.Decline{Reason: proto.Decline_REASON_BUSY}))
	default:
		f.claimants = append(f.claimants, c)
		f.answerClaims(now)
	}
}

func (f *Manager) answerClaims(now seam.Time) {
	f.claimants = slices.DeleteFunc(f.claimants, func(c claimant) bool { return !c.link.Open() || f.answerClaim(now, c) })
}

// answerClaim reports false for a claim that must wait until it is known where the entity ends up.
func (f *Manager) answerClaim(now seam.Time, c claimant) bool {
	o, t, heir, peer := f.replicator.Original(c.entity), f.offers.Get(c.entity), f.replicator.Heir(c.entity), c.link.Peer()
	patient, m := now.Sub(c.cameAt) < Patience, &proto.Decline{Reason: proto.Decline_REASON_BUSY}
	switch {
	case o == nil && f.expects(c.entity) && !f.claims.Has(c.entity) && patient, t != nil && t.heir.peer != peer && patient,
		o != nil && !o.Claimable && o.Chain().Epoch > 0 && now.Sub(o.Presence().ArrivedAt) < claimPatience:
		return false
	case t != nil && t.heir.peer == peer:
		return true // The offer answers it.
	case o == nil && heir != nil && f.committing(c.entity, peer):
		return true
	case o == nil && heir != nil && f.committing(c.entity, heir.Peer) && patient:
		return false // The heir could not yet say anything but that it is not the owner.
	case f.replicator.MayBeStatic(c.entity):
		if f.lender.takesBid(peer, c.entity) {
			return true
		}
	case o == nil:
		if m.Reason = proto.Decline_REASON_NOT_OWNER; heir != nil {
			m.Heir = heir.Signed
		}
	case !o.Claimable:
		m.Reason = proto.Decline_REASON_NOT_ALLOWED
	case t == nil && o.Kept && f.lender.takesBid(peer, c.entity):
		return true
	case t == nil && !o.Kept && !f.replicator.View().Full():
		c.link.Keep()
		f.commit(now, &offer{original: o, heir: party{peer: peer, contact: c.link.Contact(), link: c.link}})
		return true
	}
	answer(c.link, c.entity, decline(m))
	return true
}

func (f *Manager) committing(entity ident.EntityID, to ident.PeerID) bool {
	for c := range f.commits.All() {
		if c.chain.Entity == entity && c.heir.peer == to {
			return true
		}
	}
	return false
}
