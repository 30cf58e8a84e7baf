package ownership

import (
	"cmp"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/transport"
)

// A silent owner is looked for this often, for commitTime.
const deposedPause = 10 * time.Second

// A deposed owner may only be asleep or cut off. It is told what it has lost as soon as it is heard, since it may no longer see that.
type deposed struct {
	chains            []*certificate.Chain
	takenAt, soughtAt seam.Time
}

func (f *Manager) inherit(now seam.Time, b replication.Blueprint, chain *certificate.Chain, silent bool) {
	if f.leaving || len(f.inherited) >= limits.Inherited || f.adopt(now, b, chain) == nil {
		return
	}
	f.inherited[chain.Entity] = true
	f.disagree(chain.Entity)
	f.replicator.Unpark(now)
	if former := chain.Giver(); silent && (f.deposed.Has(former) || f.deposed.Len() < limits.Claims) {
		d := cmp.Or(f.deposed.Get(former), &deposed{soughtAt: now})
		d.chains, d.takenAt = append(d.chains[max(len(d.chains)-limits.Entities, 0):], chain), now
		f.deposed.Set(former, d)
	}
}

func (f *Manager) tendDeposed(now seam.Time) {
	for peer, d := range f.deposed.All() {
		switch link := f.links.Find(peer); {
		case link != nil && link.Open() && link.HeardAt() > d.takenAt:
			for ; len(d.chains) > 0 && !link.Congested(); d.chains = d.chains[1:] {
				link.Send(seam.Updates, replication.Successor(d.chains[0], f.node.Contact))
			}
		case now.Sub(d.soughtAt) >= deposedPause:
			d.soughtAt = now
			f.directory.Reach(now, peer)
		}
		if len(d.chains) == 0 || now.Sub(d.takenAt) >= commitTime {
			f.deposed.Delete(peer)
		}
	}
}

func (f *Manager) readSuccessor(now seam.Time, link *transport.Link, entity ident.EntityID, m *proto.Successor) {
	o := f.replicator.Original(entity)
	if o == nil || !o.Chain().Lasting {
		return
	}
	var chain *certificate.Chain
	theirs, ok := f.node.Contacts.Open(m.GetContact())
	if ok {
		chain = certificate.Read(f.node, m.GetChain(), theirs.Peer)
	}
	switch {
	case chain == nil || chain.Entity != entity:
		f.node.Reject(link.Peer(), "successor without a good chain")
	case theirs.Peer != f.node.Peer && chain.After(o.Chain()) == certificate.Proven:
		f.outranked(now, o, theirs)
	}
}
