package ownership

import (
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

// LoanTime is how long after a renewal an operator takes its entity back. The margin over the borrower's own count
// allows for a tick, and for the error in a time that one borrower passes to the next.
const LoanTime = leaseTime + 500*time.Millisecond

// lender is an operator's side of its loans.
type lender struct {
	loans ordered.Map[ident.EntityID, *loan]
	bids  []Bid
	news  ordered.Map[ident.EntityID, LoanNews]
}

// A loan is a persistent entity that a player has.
type loan struct {
	// That of the last borrower that is known.
	chain *certificate.Chain
	until seam.Time
	// As the borrowers have left it, less what the game's guard has refused.
	blueprint replication.Blueprint
	claimed   *property.Set
	trail     view.Trail
	claimable bool
	// The guard has yet to accept a teleport.
	jumped bool
	// It is no longer renewed.
	recalled bool
}

// A Bid is a player's claim to a persistent entity, which the operator answers with Lend or Decline.
type Bid struct {
	Entity ident.EntityID
	Peer   ident.PeerID
}

// LoanNews is the latest on an entity that has been lent.
type LoanNews struct {
	// Zero: the entity is back.
	Borrower  ident.PeerID
	Blueprint replication.Blueprint
}

// Keep puts a persistent entity in the world, under a generation beyond all that it has had.
func (f *Manager) Keep(now seam.Time, entity ident.EntityID, generation uint64, b replication.Blueprint) (*replication.Original, error) {
	b.Teleports = 0 // Neither the store nor a borrower's reports keep the count.
	o, err := f.replicator.Adopt(now, b, &certificate.Chain{Entity: entity, Generation: generation})
	if err == nil {
		o.Kept = true
	}
	return o, err
}

// HasNews reports whether TakeNews or TakeBids has any.
func (f *Manager) HasNews() bool { return len(f.lender.bids)+f.lender.news.Len() > 0 }

// Loans counts those that are out.
func (f *Manager) Loans() int { return f.lender.loans.Len() }

// TakeNews yields the loans that have changed.
func (f *Manager) TakeNews() iter.Seq2[ident.EntityID, LoanNews] {
	news := f.lender.news
	f.lender.news = ordered.Map[ident.EntityID, LoanNews]{}
	return news.All()
}

// TakeBids returns those that have come.
func (f *Manager) TakeBids() []Bid {
	bids := f.lender.bids
	f.lender.bids = nil
	return bids
}

func (l *lender) takesBid(peer ident.PeerID, entity ident.EntityID) bool {
	count := l.count(peer)
	for _, bid := range l.bids {
		if bid.Peer == peer {
			count++
		}
	}
	if bid := (Bid{entity, peer}); slices.Contains(l.bids, bid) {
		return true
	} else if count < limits.Loans && len(l.bids) < limits.QueuedRequests {
		l.bids = append(l.bids, bid)
		return true
	}
	return false
}

func (l *lender) count(peer ident.PeerID) (count int) {
	for _, each := range l.loans.All() {
		if each.chain.Owner() == peer {
			count++
		}
	}
	return count
}

// Lend starts a loan, and reports false if the entity is not in the world. If the loan fails, there is news that it is back.
func (f *Manager) Lend(now seam.Time, entity ident.EntityID, to ident.PeerID) bool {
	o := f.replicator.Original(entity)
	if o != nil {
		f.offer(now, o, to)
	}
	return o != nil
}

// Decline answers a bid for an entity that cannot be lent.
func (f *Manager) Decline(bid Bid, why proto.Decline_Reason) {
	answer(f.links.Find(bid.Peer), bid.Entity, decline(&proto.Decline{Reason: why}))
}

// Recall ends a loan as soon as its borrower has let go, or its lease is over.
func (f *Manager) Recall(now seam.Time, entity ident.EntityID) {
	if l := f.lender.loans.Get(entity); l != nil {
		l.recalled = true
		answer(f.links.Find(l.chain.Owner()), entity, about(l.chain, recall(false)))
	} else if t := f.offers.Get(entity); t != nil {
		f.failOffer(now, t, errGone)
	}
}

func recall(destroyed bool) *proto.HandOver {
	return &proto.HandOver{Body: &proto.HandOver_Recall{Recall: &proto.Recall{Destroyed: destroyed}}}
}

// Destroy takes a persistent entity out of the world, wherever it is.
func (f *Manager) Destroy(now seam.Time, entity ident.EntityID) {
	if l := f.lender.loans.Get(entity); l != nil {
		answer(f.links.Find(l.chain.Owner()), entity, about(l.chain, recall(true)))
	}
	if o := f.replicator.Original(entity); o != nil {
		f.Despawning(now, o)
		o.Despawn(now)
	}
	f.lender.loans.Delete(entity)
	f.lender.news.Delete(entity)
}

func (f *Manager) startLoan(now seam.Time, o *replication.Original, chain *certificate.Chain) {
	b := o.Blueprint(now)
	f.lender.loans.Set(o.ID(), &loan{
		chain: chain, until: now.Add(LoanTime), blueprint: b, claimed: b.Properties, trail: view.NewTrail(now, b.Pose), claimable: o.Claimable,
	})
}

func (f *Manager) readRenewal(now seam.Time, link *transport.Link, entity ident.EntityID, step *proto.HandOver) {
	l, m := f.lender.loans.Get(entity), step.GetRenewal()
	if l != nil && m.GetChain() != nil && step.GetEpoch() > l.chain.Epoch {
		// The borrower has handed it on. A chain that skips a step could be made up.
		next := certificate.Read(f.node, m.GetChain(), link.Peer())
		if next != nil && next.Entity == entity && next.Generation == l.chain.Generation && next.After(l.chain) == certificate.Proven {
			l.recalled = l.recalled || f.lender.count(link.Peer()) >= limits.Loans
			l.chain = next
		}
	}
	reply := recall(false)
	if l != nil && l.chain.Owner() == link.Peer() && concerns(step, l.chain) {
		if !f.readReport(now, link, l, m) {
			f.node.Reject(link.Peer(), "borrowed entity out of range")
		}
		if f.lender.news.Set(entity, LoanNews{Borrower: link.Peer(), Blueprint: l.blueprint}); m.GetLast() {
			f.takeBack(now, l)
			return
		}
		if !l.recalled {
			l.until, reply.Body = now.Add(LoanTime), &proto.HandOver_Renewed{Renewed: m.GetClockMs()}
		}
	}
	reply.Generation, reply.Epoch = step.GetGeneration(), step.GetEpoch()
	answer(link, entity, reply)
}

// readReport keeps as much of a borrower's word as the game's guard accepts.
func (f *Manager) readReport(now seam.Time, link *transport.Link, l *loan, m *proto.Renewal) bool {
	before := l.claimed
	if m.GetChain() != nil {
		before = nil
	}
	said, ok := readChanges(now, link, m.GetState(), before)
	if !ok {
		return false
	}
	b, guard := &l.blueprint, f.replicator.View().Guard()
	of := view.Snapshot{ID: l.chain.Entity, Owner: link.Peer(), Scene: b.Scene, Kind: b.Kind, Pose: b.Pose, Radius: b.Radius, Properties: b.Properties}
	if l.jumped = l.jumped || m.GetTeleported(); l.trail.ExtendInto(said.Scene, guard, &of, said.Pose, now, l.jumped) == nil {
		b.Scene, b.Pose, l.jumped = said.Scene, said.Pose, false
	}
	b.Properties, l.claimed = guard.Filter(&of, said.Properties.Since(l.claimed), func(string, error) {}), said.Properties
	return true
}

// tendLoans counts a lease afresh after a sleep: the clock may only have leapt, while the borrower's has not.
func (f *Manager) tendLoans(now seam.Time) {
	if woke := f.links.WokeAt(); woke != 0 && now.Sub(woke) < LoanTime {
		return
	}
	for _, l := range f.lender.loans.All() {
		if now >= l.until {
			f.takeBack(now, l)
		}
	}
}

// takeBack leaves the entity at rest, where it was last reported. Without room for it, that is tried again.
func (f *Manager) takeBack(now seam.Time, l *loan) {
	entity := l.chain.Entity
	l.until, l.recalled, l.blueprint.Pose, l.blueprint.Acceleration = now, true, l.blueprint.Pose.Halted(), geom.Vec{}
	if o, err := f.Keep(now, entity, l.chain.Generation+1, l.blueprint); err == nil {
		o.Claimable = l.claimable
		f.lender.loans.Delete(entity)
		f.lender.news.Set(entity, LoanNews{Blueprint: l.blueprint})
	}
}
