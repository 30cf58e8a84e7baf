package replication

import (
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/certificate"
	"github.com/throng/throng/replication/view"
	"github.com/throng/throng/transport"
)

const (
	// The first heir takes a lasting entity over after this silence, which outlasts a lost keep-alive. Each next one waits for
	// as long again as it takes to hear of that, unless it finds that those before it have gone.
	takeOverAfter = 3800 * time.Millisecond
	heirTurn      = 800 * time.Millisecond
	// An earlier heir that is alive may have heard the owner one keep-alive later than this node.
	deference = 2300 * time.Millisecond
	// So many other peers are asked for a sign of life first. Unless half give one within the first time, it is this node that is
	// cut off, and the will may be out of date. If they do, the owner has the second time to answer too.
	witnesses             = 9
	witnessTime, lastCall = 1500 * time.Millisecond, time.Second
)

// A bequest is the will of a lasting entity's owner, as a watcher has it. Its methods but take may be called on nil, which is none.
type bequest struct {
	will *proto.Will
	// The node's place among the heirs, or -1.
	rank int
	// The route from the owner has ended, and not because the node had no more need of it.
	opened bool
	// When the owner said that it leaves. Zero: it has not.
	leftAt seam.Time
	doubt  doubt
}

// A doubt is what an heir has found out since an owner has fallen silent.
type doubt struct {
	since     seam.Time
	witnesses []*transport.Link
	// When half of them had been heard. Zero: they have not.
	witnessedAt seam.Time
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
		// A later heir's turn may come early. In a crowd its bundle brings the entity, and the calls of all its watchers would drown that peer.
		if silence >= turnOf(rank/2) && t.Listed() && !r.overwhelming(float64(len(r.forwarded.marks))) {
			r.seekNextOwner(now, t, ident.PeerID(heir))
		}
	}
	if b.rank < 0 || !b.opened && !t.comesDirectly() || !r.inheritsNow(now, t, silence) {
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
		return takeOverAfter + now.Sub(leftAt)
	}
	heardAt := r.heardOf(now, t.id().Creator, t.id().Incarnation)
	if t.heir != nil {
		heardAt = r.heardOf(now, t.heir.Peer, t.heir.Incarnation)
	}
	return now.Sub(max(heardAt, t.lastHeard()))
}

// inheritsNow reports whether an heir's turn has come. It never does for one that has been away itself since the owner's last word.
func (r *Replicator) inheritsNow(now seam.Time, t *replica, silence time.Duration) bool {
	b, wokeAt := t.bequest(), r.links.WokeAt()
	switch {
	case b.leftAt != 0:
		return silence >= turnOf(b.rank) && wokeAt < b.leftAt
	case wokeAt != 0 && now.Sub(wokeAt) <= silence:
		return false
	case b.doubt.since == 0 || now.Sub(b.doubt.since) > silence:
		b.doubt = r.doubt(now, t, silence)
	}
	d, heard := &b.doubt, 0
	for _, link := range d.witnesses {
		if link.HeardAt() > d.since {
			heard++
		}
	}
	if d.witnessedAt == 0 && 2*heard >= len(d.witnesses) && now.Sub(d.since) <= witnessTime {
		d.witnessedAt = now
	}
	unknown, wait := 0, time.Duration(0)
	for _, earlier := range b.will.GetHeirs()[:b.rank] {
		if link := r.links.Find(ident.PeerID(earlier)); link == nil || !slices.Contains(d.witnesses, link) {
			unknown++
		} else if link.HeardAt() > d.since {
			wait = max(wait+heirTurn/2, deference)
		}
	}
	return d.witnessedAt != 0 && now.Sub(d.witnessedAt) >= lastCall && silence >= max(turnOf(unknown), takeOverAfter+wait)
}

// doubt asks some of the peers that were alive with the owner for a sign of life, the other heirs first.
func (r *Replicator) doubt(now seam.Time, t *replica, silence time.Duration) doubt {
	d := doubt{since: now}
	ask := func(link *transport.Link) {
		fit := link != nil && link.Open() && link.Peer() != t.Owner() && (t.heir == nil || link.Peer() != t.heir.Peer)
		if fit && len(d.witnesses) < witnesses && !slices.Contains(d.witnesses, link) && (!link.Kept() || now.Sub(link.HeardAt()) <= silence+haltAfter) {
			d.witnesses = append(d.witnesses, link)
			link.Check()
		}
	}
	for _, heir := range t.bequest().will.GetHeirs() {
		ask(r.links.Find(ident.PeerID(heir)))
	}
	// A link that is out of use may lead to a peer that has long gone.
	for _, link := range r.links.All() {
		if link.Kept() || link.Serving() && now.Sub(link.HeardAt()) <= silence+doubtAfter {
			ask(link)
		}
	}
	return d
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
