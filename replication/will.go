package replication

import (
	"cmp"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	willEvery = 300 * time.Millisecond
	// With fewer heirs than this, the owner of a crowded entity names peers that it has yet to call, and gives each so long to answer.
	fewHeirs = 2
	heirCall = 5 * time.Second
)

// A will is whom the owner of a lasting entity has named to take it over, in order. It is state in the entity's stream, so
// watchers know where to turn as well.
type will struct {
	heirs      []heir
	message    *proto.Will
	position   uint64
	reviewedAt seam.Time
}

type heir struct {
	peer ident.PeerID
	// Until when it may stay though it is not sent the entity.
	calledUntil seam.Time
}

func (w *will) names(peer ident.PeerID) bool {
	return slices.ContainsFunc(w.heirs, func(h heir) bool { return h.peer == peer })
}

func (r *Replicator) reviewWills(now seam.Time) {
	for _, o := range r.originals {
		if o.chain.Lasting && (len(o.will.heirs) == 0 || now.Sub(o.will.reviewedAt) >= willEvery) {
			o.reviewWill(now)
		}
	}
}

// reviewWill replaces the heirs that have gone. The others stay, since each change is sent to all watchers. Those who have
// the private properties come first, and then the nearest.
func (o *Original) reviewWill(now seam.Time) {
	w := &o.will
	if w.reviewedAt = now; !o.chain.Lasting {
		return
	}
	fit := slices.DeleteFunc(slices.Clone(o.sends), func(f *sendState) bool {
		link := f.neighbour.link
		return f.sent != full || !link.Open() || now.Sub(link.HeardAt()) >= missedHeartbeat
	})
	if slices.ContainsFunc(fit, (*sendState).toPlayer) {
		fit = slices.DeleteFunc(fit, func(f *sendState) bool { return !f.toPlayer() })
	}
	before := slices.Clone(w.heirs)
	w.heirs = slices.DeleteFunc(w.heirs, func(h heir) bool {
		return now >= h.calledUntil && !slices.ContainsFunc(fit, func(f *sendState) bool { return f.neighbour.contact.Peer == h.peer })
	})
	slices.SortStableFunc(fit, func(a, b *sendState) int { return cmp.Compare(a.ranking.distance, b.ranking.distance) })
	for _, f := range fit {
		w.add(heir{peer: f.neighbour.contact.Peer}, limits.Heirs+limits.Audience*len(o.private.For(f.neighbour.contact.Peer)))
	}
	// Only those that are sent a private property can keep it.
	slices.SortStableFunc(w.heirs, func(a, b heir) int { return cmp.Compare(len(o.private.For(b.peer)), len(o.private.For(a.peer))) })
	w.heirs = w.heirs[:min(len(w.heirs), limits.Heirs)]
	if len(w.heirs) < fewHeirs && o.presence.Crowded {
		for _, c := range o.listeners(now, o.owner.node.CellSize) {
			if c.replica.bundled(now) {
				w.add(heir{c.replica.Owner(), now.Add(heirCall)}, fewHeirs)
			}
		}
	}
	if !slices.Equal(before, w.heirs) || len(w.heirs) > 0 && w.message.GetWeight() != o.Weight {
		o.signWill()
	}
}

func (w *will) add(h heir, most int) {
	if len(w.heirs) < most && !w.names(h.peer) {
		w.heirs = append(w.heirs, h)
	}
}

// toPlayer is false for a neighbour that has only hidden entities near, as a spectator or a gateway has. It would hardly run the entity.
func (f *sendState) toPlayer() bool {
	n := f.neighbour
	return len(n.replicas) == 0 || slices.ContainsFunc(n.replicas, func(t *replica) bool { return !t.Presence.Hidden })
}

func (o *Original) signWill() {
	w, k := &o.will, &o.reckoning
	w.message = &proto.Will{
		Serial: w.message.GetSerial() + 1, AngleTolerance: k.angleTolerance, Weight: o.Weight, IntervalNs: uint64(k.interval), StaysClaimable: o.staysClaimable,
	}
	for _, h := range w.heirs {
		w.message.Heirs = append(w.message.Heirs, h.peer[:])
	}
	o.chain.SignWill(o.owner.node, w.message)
	w.position = o.stream.Note()
	o.markChanged()
}
