// Package ownership moves entities from one owner to another. It is an engine part, not public API. It may import package
// replication, and all that that may.
//
// A hand-over is an offer, its acceptance and a signed commit, and a claim stands for the first two. Until the commit, a failure
// leaves the entity with its giver. After it, the giver never takes the entity up again, and repeats the commit until it has
// arrived. So there are never two owners. An operator's loan has a lease as well: its borrower lets go unless it can renew
// that, and the operator waits until it is over. Only a lasting entity can have two owners for a while, since its heirs take over
// from one that has fallen silent. The one with the lesser chain then lets go.
package ownership

import (
	"fmt"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/overlay"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/transport"
)

const (
	// Patience is how long a hand-over is tried, which allows a search and a round trip on a poor link.
	Patience = 12 * time.Second
	// A giver repeats a commit for this long. An heir takes one that it has agreed to for twice that, and knows a repeat.
	commitTime = 5 * time.Minute
	// The pause before a peer that was not found is looked for again.
	searchPause = 2 * time.Second
)

var (
	errUnreachable = fmt.Errorf("%w: the peer is not in the world, or does not answer", failure.ErrUnreachable)
	errGone        = fmt.Errorf("%w: the entity has despawned or changed hands", failure.ErrNotOwner)
	errNotPolling  = fmt.Errorf("%w: the game has stopped polling", failure.ErrBusy)
)

// A Notice is something to tell the game. With neither an Original nor an Err, the entity has gone to the peer.
type Notice struct {
	Entity ident.EntityID
	Peer   ident.PeerID
	// Original has come from the peer.
	Original *replication.Original
	// Err says why a hand-over has failed.
	Err error
}

// A Manager is one node's part in hand-overs and loans.
type Manager struct {
	node       *self.Node
	links      *transport.Links
	directory  *overlay.Directory
	replicator *replication.Replicator

	giver
	heir
	borrowed ordered.Map[ident.EntityID, *borrowing]
	lender   lender
	// The silent owners that the node has taken lasting entities from.
	deposed   ordered.Map[ident.PeerID, *deposed]
	inquiries ordered.Map[ident.EntityID, *inquiry]
	// Other peers' inquiries whose entities are being looked for on disk.
	searching int
}

// New returns a manager with nothing under way. Unless it accepts gifts, the node takes only the entities that it has claimed.
func New(node *self.Node, links *transport.Links, directory *overlay.Directory, replicator *replication.Replicator, acceptsGifts bool) *Manager {
	f := &Manager{node: node, links: links, directory: directory, replicator: replicator}
	f.heir = heir{acceptsGifts: acceptsGifts, gifts: map[ident.EntityID]bool{}, inherited: map[ident.EntityID]bool{}}
	replicator.Outranked, replicator.Expected, replicator.Inherited = f.outranked, f.expects, f.inherit
	return f
}

// Tick runs the timers.
func (f *Manager) Tick(now seam.Time) {
	for _, b := range f.borrowed.All() {
		f.tendBorrowing(now, b)
	}
	f.Described(now)
	f.answerClaims(now)
	f.forgetAgreements(now)
	f.tendLoans(now)
	f.tendDeposed(now)
}

// Described takes a peer's hello, which something may have been waiting for.
func (f *Manager) Described(now seam.Time) {
	for _, c := range f.claims.All() {
		f.pursueClaim(now, c)
	}
	for _, t := range f.offers.All() {
		f.pursueOffer(now, t)
	}
	for c := range f.commits.All() {
		f.pursueCommit(now, c)
	}
	for _, q := range f.inquiries.All() {
		f.pursueInquiry(now, q)
	}
}

// Ended takes the end of a link. What was sent on one that has only been replaced is sent again.
func (f *Manager) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	lost := why == transport.Failed || why == transport.Left
	for _, c := range f.claims.All() {
		if c.owner.lose(link) && lost {
			f.failClaim(now, c, errUnreachable)
		}
	}
	for _, t := range f.offers.All() {
		if t.heir.lose(link) && lost {
			f.failOffer(now, t, errUnreachable)
		}
	}
	for c := range f.commits.All() {
		if c.heir.lose(link) && why == transport.Left {
			f.commits.Delete(c)
		}
	}
	for _, b := range f.borrowed.All() {
		if b.lender.lose(link) && why == transport.Left {
			f.giveBack(now, b)
		}
	}
	for _, q := range f.inquiries.All() {
		if q.owner.lose(link) && lost {
			f.conclude(q, Unreachable)
		}
	}
}

// Message takes a message, and reports whether it was about ownership.
func (f *Manager) Message(now seam.Time, link *transport.Link, message *proto.Message) bool {
	m := message.GetHandOver()
	if m == nil {
		return false
	}
	entity, ok := ident.EntityFromBytes(m.GetEntity())
	if !ok {
		f.node.Reject(link.Peer(), "hand-over of no entity")
		return true
	}
	switch body := m.GetBody().(type) {
	case *proto.HandOver_Claim:
		f.readClaim(now, link, entity)
	case *proto.HandOver_Offer:
		f.readOffer(now, link, entity, m.GetEpoch())
	case *proto.HandOver_Accept:
		if t := f.offerOn(link, entity); t != nil {
			f.commit(now, t)
		}
	case *proto.HandOver_Withdraw:
		f.readWithdrawal(link, entity)
	case *proto.HandOver_Decline:
		f.readDecline(now, link, entity, m)
	case *proto.HandOver_Commit:
		f.readCommit(now, link, entity, body.Commit)
	case *proto.HandOver_Committed:
		f.readCommitted(link, entity, m)
	case *proto.HandOver_Renewal:
		f.readRenewal(now, link, entity, m)
	case *proto.HandOver_Renewed:
		f.borrowedFrom(link, entity, m).renew(now, body.Renewed)
	case *proto.HandOver_Recall:
		f.recall(now, f.borrowedFrom(link, entity, m), body.Recall)
	case *proto.HandOver_Successor:
		f.readSuccessor(now, link, entity, body.Successor)
	case *proto.HandOver_Inquiry:
		f.readInquiry(now, link, entity, body.Inquiry)
	case *proto.HandOver_Explanation:
		f.readExplanation(now, link, entity, body.Explanation)
	}
	return true
}

// Giving reports whether an entity would be lost if the node left now.
func (f *Manager) Giving(now seam.Time) bool {
	for c := range f.commits.All() {
		if now.Sub(c.madeAt) < Patience && !c.chain.Lent {
			return true
		}
	}
	for _, t := range f.offers.All() {
		if !t.original.Kept {
			return true
		}
	}
	return false
}

// Offered reports whether an entity is on offer.
func (f *Manager) Offered(o *replication.Original) bool { return f.offers.Has(o.ID()) }

// Leave precedes the node's goodbye. It takes no more gifts, and gives back what is borrowed and not on offer.
func (f *Manager) Leave(now seam.Time) {
	f.acceptsGifts, f.leaving = false, true
	for _, b := range f.borrowed.All() {
		if !f.Offered(b.original) {
			f.giveBack(now, b)
		}
	}
}

// about starts a message on an entity at one epoch.
func about(chain *certificate.Chain, m *proto.HandOver) *proto.HandOver {
	m.Generation, m.Epoch = chain.Generation, chain.Epoch
	return m
}

func concerns(m *proto.HandOver, chain *certificate.Chain) bool {
	return m.GetGeneration() == chain.Generation && m.GetEpoch() == chain.Epoch
}

func send(link *transport.Link, entity ident.EntityID, m *proto.HandOver) {
	m.Entity = entity.Bytes()
	link.Send(seam.Updates, &proto.Message{Body: &proto.Message_HandOver{HandOver: m}})
}

// answer is send for a reply, which a peer could ask for without end and never acknowledge.
func answer(link *transport.Link, entity ident.EntityID, m *proto.HandOver) {
	if link != nil && !link.Congested() {
		send(link, entity, m)
	}
}

func decline(m *proto.Decline) *proto.HandOver {
	return &proto.HandOver{Body: &proto.HandOver_Decline{Decline: m}}
}

func (f *Manager) readDecline(now seam.Time, link *transport.Link, entity ident.EntityID, m *proto.HandOver) {
	reason := m.GetDecline().GetReason()
	if m.GetDecline().GetOfOffer() {
		if t := f.offers.Get(entity); t != nil && t.heir.link == link {
			f.failOffer(now, t, explain(reason, "the peer accepts no gifts"))
		}
	} else if c := f.claims.Get(entity); c != nil && c.owner.link == link && !f.redirect(now, c, m.GetDecline().GetHeir()) {
		f.failClaim(now, c, explain(reason, "its owner does not let it be claimed"))
		f.agreed.Delete(entity)
	}
}

func explain(reason proto.Decline_Reason, forbidden string) error {
	switch reason {
	case proto.Decline_REASON_NOT_OWNER:
		return errGone
	case proto.Decline_REASON_NOT_ALLOWED:
		return fmt.Errorf("%w: %s", failure.ErrRefused, forbidden)
	default:
		return fmt.Errorf("%w: the entity cannot change hands now, or one of the two has no room for it", failure.ErrBusy)
	}
}

func (f *Manager) tell(notice Notice) {
	if notice.Err != nil {
		f.replicator.View().Add(&notice, 0, true)
	} else {
		f.replicator.View().AddVital(&notice)
	}
}
