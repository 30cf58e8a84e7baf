package ownership

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/transport"
)

const (
	// A borrower lets go this long after the last renewal that was answered, counted from its sending.
	leaseTime  = 5 * time.Second
	renewEvery = 500 * time.Millisecond
)

// A borrowing is an operator's persistent entity that the node has.
type borrowing struct {
	original *replication.Original
	lender   party
	// When the lease was last renewed, and when the node last asked for that, with which properties.
	leasedAt, askedAt seam.Time
	reported          *property.Set
	teleports         uint32
}

// borrowedFrom returns nil unless a message is from the lender of the chain that it names.
func (f *Manager) borrowedFrom(link *transport.Link, entity ident.EntityID, m *proto.HandOver) *borrowing {
	if b := f.borrowed.Get(entity); b != nil && b.lender.peer == link.Peer() && concerns(m, b.original.Chain()) {
		return b
	}
	return nil
}

func (f *Manager) tendBorrowing(now seam.Time, b *borrowing) {
	switch open, _ := f.reach(now, &b.lender); {
	case now.Sub(b.leasedAt) >= leaseTime:
		f.giveBack(now, b)
	// A teleport is told at once, since the next borrower would not know of it.
	case open && !b.lender.link.Congested() && (!b.lender.told || b.teleports != b.original.Teleports() || now.Sub(b.askedAt) >= renewEvery):
		f.sendRenewal(now, b, false)
	}
}

func (f *Manager) sendRenewal(now seam.Time, b *borrowing, last bool) {
	if open, _ := f.reach(now, &b.lender); !open {
		return
	}
	chain, present := b.original.Chain(), b.original.Blueprint(now)
	m := &proto.Renewal{ClockMs: transport.Clock(now), Last: last, Teleported: b.teleports != b.original.Teleports()}
	if !b.lender.told {
		m.Chain, b.reported = chain.Proto(), nil
	}
	m.State = changedState(now, &present, b.reported)
	b.lender.told, b.askedAt, b.reported, b.teleports = true, now, present.Properties, b.original.Teleports()
	send(b.lender.link, chain.Entity, about(chain, &proto.HandOver{Body: &proto.HandOver_Renewal{Renewal: m}}))
}

// renew may be called on nil.
func (b *borrowing) renew(now seam.Time, askedMs uint32) {
	if b != nil {
		age := time.Duration(transport.Clock(now)-askedMs) * time.Millisecond
		b.leasedAt = max(b.leasedAt, transport.OnClock(now).Add(-age))
	}
}

// GiveBack returns a borrowed entity to its operator.
func (f *Manager) GiveBack(now seam.Time, o *replication.Original) {
	f.giveBack(now, f.borrowed.Get(o.ID()))
}

func (f *Manager) giveBack(now seam.Time, b *borrowing) {
	f.sendRenewal(now, b, true)
	f.letGo(now, b.original, b.lender.peer, b.lender.contact)
}

// recall does nothing for nil.
func (f *Manager) recall(now seam.Time, b *borrowing, m *proto.Recall) {
	switch {
	case b == nil:
	case m.GetDestroyed():
		f.letGo(now, b.original, b.lender.peer, nil)
	default:
		f.giveBack(now, b)
	}
}
