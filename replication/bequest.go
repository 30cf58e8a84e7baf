package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/view"
)

const (
	// The first heir takes a lasting entity over after this silence, which outlasts a lost keep-alive. Each next one waits for
	// as long again as it takes to hear of that. The last is in time for replicas not to expire.
	takeOverAfter = 3300 * time.Millisecond
	heirTurn      = 900 * time.Millisecond
	// So many other peers are asked for a sign of life first. If none gives one, it is this node that is cut off.
	witnesses = 3
)

// A bequest is the will of a lasting entity's owner, as a watcher has it. Its methods but take may be called on nil, which is none.
type bequest struct {
	will *proto.Will
	// The node's place among the heirs, or -1.
	rank int
	// The route from the owner has ended, and not because the node had no more need of it.
	opened bool
	// When the owner said that it leaves, and when the node last began to doubt it. Zero: it has not.
	leftAt, doubtedAt seam.Time
	// The node then had no other peer to ask.
	alone bool
}

func (t *replica) bequest() *bequest {
	if t.extras == nil || len(t.extras.bequest.will.GetHeirs()) == 0 {
		return nil
	}
	return &t.extras.bequest
}

func (b *bequest) take(will *proto.Will, node ident.PeerID) {
	if will.GetSerial() > b.will.GetSerial() {
		b.will, b.rank = will, certificate.Rank(will.GetHeirs(), node[:])
	}
}

func (b *bequest) open() {
	if b != nil {
		b.opened = true
	}
}

// due reports whether the node may come to take the entity over, though no route brings it.
func (b *bequest) due() bool { return b != nil && b.opened && b.rank >= 0 }

// reason is what the game is told if no heir takes over.
func (b *bequest) reason() view.Reason {
	if b != nil && b.leftAt != 0 {
		return view.OwnerLeft
	}
	return view.OwnerLost
}

// abandon takes the word that a replica's owner has gone, and reports whether there are heirs to wait for.
func (t *replica) abandon(now seam.Time) bool {
	b := t.bequest()
	if b != nil && b.leftAt == 0 {
		b.opened, b.leftAt = true, now
		t.orphan(now, now, now.Add(deadAfter))
	}
	return b != nil
}

// tendBequests follows tendTroubled, and takes over the lasting entities whose turn has come.
func (r *Replicator) tendBequests(now seam.Time) {
	if !slices.ContainsFunc(r.troubled, func(t *replica) bool { return t.bequest() != nil }) {
		return
	}
	for _, t := range slices.Clone(r.troubled) {
		if t.bequest() != nil && !t.superseded && t.whole() && t.state != ending && !r.node.Access.Bars(now, t.Owner()) {
			r.tendBequest(now, t)
		}
	}
}

func (r *Replicator) tendBequest(now seam.Time, t *replica) {
	b, silence := t.bequest(), r.ownerSilence(now, t)
	if silence < haltAfter {
		return
	}
	for rank, heir := range b.will.GetHeirs() {
		// In a crowd the heir's bundle brings the entity, and the calls of all its watchers would drown that peer.
		if silence >= turnOf(rank) && t.Listed() && !r.overwhelming(float64(len(r.forwarded.marks))) {
			r.seekNextOwner(now, t, ident.PeerID(heir))
		}
	}
	if b.rank < 0 || !b.opened && !t.comesDirectly() || b.leftAt == 0 && !r.witnessed(now, t, silence) || silence < turnOf(b.rank) {
		return
	}
	if chain := t.proof().Inherit(r.node, b.will); chain == nil {
		r.node.Reject(t.Owner(), "will without a good signature")
		b.rank = -1
	} else if !r.view.Full() {
		r.Inherited(now, t.blueprint(now), chain, b.leftAt == 0)
	}
}

func turnOf(rank int) time.Duration { return takeOverAfter + time.Duration(rank)*heirTurn }

// ownerSilence is how long nothing has been heard of a replica's owner, or of the peer that it has given the entity to.
func (r *Replicator) ownerSilence(now seam.Time, t *replica) time.Duration {
	if leftAt := t.bequest().leftAt; leftAt != 0 {
		return takeOverAfter + now.Sub(max(leftAt, r.links.WokeAt()))
	}
	heardAt := r.heardOf(now, t.id().Creator, t.id().Incarnation)
	if t.heir != nil {
		heardAt = r.heardOf(now, t.heir.Peer, t.heir.Incarnation)
	}
	return now.Sub(max(heardAt, t.lastHeard(), r.links.WokeAt()))
}

// witnessed reports whether any other peer has been heard since the node began to doubt a replica's owner.
func (r *Replicator) witnessed(now seam.Time, t *replica, silence time.Duration) bool {
	b, asked := t.bequest(), 0
	if b.doubtedAt == 0 || now.Sub(b.doubtedAt) > silence {
		b.doubtedAt, b.alone = now, true
	}
	for peer, link := range r.links.All() {
		switch {
		case !link.Open() || peer == t.Owner():
		case link.HeardAt() > b.doubtedAt:
			return true
		case asked < witnesses:
			b.alone, asked = false, asked+1
			link.Check()
		}
	}
	return b.alone
}

func (t *replica) blueprint(now seam.Time) Blueprint {
	drawn, will := t.Snapshot(now), t.bequest().will
	return Blueprint{
		Scene: drawn.Scene, Kind: drawn.Kind, Pose: drawn.Pose, Radius: drawn.Radius, Interest: t.Presence.Interest,
		Tolerance: t.Tolerance(), AngleTolerance: will.GetAngleTolerance(), Weight: will.GetWeight(), Interval: Interval(will.GetIntervalNs()),
		Properties: t.cursor.Properties, Private: t.private(), Seat: drawn.Seat, Lasting: true, StaysClaimable: will.GetStaysClaimable(),
	}
}

// Interval reads a Blueprint's from the wire.
func Interval(nanoseconds uint64) time.Duration {
	return time.Duration(min(nanoseconds, uint64(time.Hour)))
}
