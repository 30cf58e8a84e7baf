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
	earlierHeirWait = 2300 * time.Millisecond
	// So many other peers are asked for a sign of life first. Unless half give one within the first time, it is this node that is
	// cut off, and the will may be out of date. If they do, the owner has the second time to answer too.
	witnesses               = 9
	witnessTime, ownerGrace = 1500 * time.Millisecond, time.Second
)

// A failover is a watcher's copy of a lasting entity's will, and its own turn under that. All methods but take accept nil.
type failover struct {
	will *proto.Will
	// The node's place among the heirs, or -1.
	rank int
	// The route from the owner has ended, and not because the node had no more need of it.
	armed bool
	// When the owner said that it leaves. Zero: it has not.
	leftAt seam.Time
	check  livenessCheck
}

// A livenessCheck is what an heir has found out since an owner has fallen silent.
type livenessCheck struct {
	since     seam.Time
	witnesses []*transport.Link
	// When half of them had been heard. Zero: they have not.
	witnessedAt seam.Time
}

func (t *replica) failover() *failover {
	if t.extras == nil || len(t.extras.failover.will.GetHeirs()) == 0 {
		return nil
	}
	return &t.extras.failover
}

func (f *failover) take(will *proto.Will, node ident.PeerID) {
	if will.GetSerial() > f.will.GetSerial() {
		f.will, f.rank = will, certificate.Rank(will.GetHeirs(), node[:])
	}
}

func (f *failover) arm() {
	if f != nil {
		f.armed = true
	}
}

// due reports whether the node may come to take the entity over, though no route brings it.
func (f *failover) due() bool { return f != nil && f.armed && f.rank >= 0 }

// reason is what the game is told if no heir takes over.
func (f *failover) reason() view.Reason {
	if f != nil && f.leftAt != 0 {
		return view.OwnerLeft
	}
	return view.OwnerLost
}

// abandon takes the word that a replica's owner has gone, and reports whether there are heirs to wait for.
func (t *replica) abandon(now seam.Time) bool {
	f := t.failover()
	if f != nil && f.leftAt == 0 {
		f.armed, f.leftAt = true, now
		t.orphan(now, now, now.Add(deadAfter))
	}
	return f != nil
}

// tendFailovers follows tendRecovering, and takes over the lasting entities whose turn has come.
func (r *Replicator) tendFailovers(now seam.Time) {
	if !slices.ContainsFunc(r.recovering, func(t *replica) bool { return t.failover() != nil }) {
		return
	}
	for _, t := range slices.Clone(r.recovering) {
		if t.failover() != nil && !t.superseded && t.whole() && t.state != ending && !r.node.Access.Bars(now, t.Owner()) {
			r.tendFailover(now, t)
		}
	}
}

func (r *Replicator) tendFailover(now seam.Time, t *replica) {
	f, silence := t.failover(), r.ownerSilence(now, t)
	if silence < haltAfter {
		return
	}
	for rank, heir := range f.will.GetHeirs() {
		// A later heir's turn may come early. In a crowd its bundle brings the entity, and the calls of all its watchers would drown that peer.
		if silence >= turnOf(rank/2) && t.Listed() && !r.overwhelming(float64(len(r.forwarded.marks))) {
			r.seekNextOwner(now, t, ident.PeerID(heir))
		}
	}
	if f.rank < 0 || !f.armed && !t.comesDirectly() || !r.inheritsNow(now, t, silence) {
		return
	}
	if chain := t.proof().Inherit(r.node, f.will); chain == nil {
		r.node.Reject(t.Owner(), "will without a good signature")
		f.rank = -1
	} else if !r.view.Full() {
		r.Inherited(now, t.blueprint(now), chain, f.leftAt == 0)
	}
}

func turnOf(rank int) time.Duration { return takeOverAfter + time.Duration(rank)*heirTurn }

// ownerSilence is how long nothing has been heard of a replica's owner, or of the peer that it has given the entity to.
func (r *Replicator) ownerSilence(now seam.Time, t *replica) time.Duration {
	if leftAt := t.failover().leftAt; leftAt != 0 {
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
	f, wokeAt := t.failover(), r.links.WokeAt()
	switch {
	case f.leftAt != 0:
		return silence >= turnOf(f.rank) && wokeAt < f.leftAt
	case wokeAt != 0 && now.Sub(wokeAt) <= silence:
		return false
	case f.check.since == 0 || now.Sub(f.check.since) > silence:
		f.check = r.startLivenessCheck(now, t, silence)
	}
	d, heard := &f.check, 0
	for _, link := range d.witnesses {
		if link.HeardAt() > d.since {
			heard++
		}
	}
	if d.witnessedAt == 0 && 2*heard >= len(d.witnesses) && now.Sub(d.since) <= witnessTime {
		d.witnessedAt = now
	}
	unknown, wait := 0, time.Duration(0)
	for _, earlier := range f.will.GetHeirs()[:f.rank] {
		if link := r.links.Find(ident.PeerID(earlier)); link == nil || !slices.Contains(d.witnesses, link) {
			unknown++
		} else if link.HeardAt() > d.since {
			wait = max(wait+heirTurn/2, earlierHeirWait)
		}
	}
	return d.witnessedAt != 0 && now.Sub(d.witnessedAt) >= ownerGrace && silence >= max(turnOf(unknown), takeOverAfter+wait)
}

// startLivenessCheck asks some of the peers that were alive with the owner for a sign of life, the other heirs first.
func (r *Replicator) startLivenessCheck(now seam.Time, t *replica, silence time.Duration) livenessCheck {
	d := livenessCheck{since: now}
	ask := func(link *transport.Link) {
		fit := link != nil && link.Open() && link.Peer() != t.Owner() && (t.heir == nil || link.Peer() != t.heir.Peer)
		if fit && len(d.witnesses) < witnesses && !slices.Contains(d.witnesses, link) && (!link.Kept() || now.Sub(link.HeardAt()) <= silence+haltAfter) {
			d.witnesses = append(d.witnesses, link)
			link.Check()
		}
	}
	for _, heir := range t.failover().will.GetHeirs() {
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
	drawn, will := t.Snapshot(now), t.failover().will
	return Blueprint{
		Scene: drawn.Scene, Kind: drawn.Kind, Pose: drawn.Pose, Radius: drawn.Radius, Interest: t.Presence.Interest,
		Tolerance: t.Tolerance(), AngleTolerance: will.GetAngleTolerance(), Weight: will.GetWeight(), Interval: Interval(will.GetIntervalNs()),
		Properties: t.cursor.Properties, Private: t.private(), Seat: drawn.Seat, Lasting: true, StaysClaimable: will.GetStaysClaimable(),
		Teleports: t.Teleports(),
	}
}

// Interval reads a Blueprint's from the wire.
func Interval(nanoseconds uint64) time.Duration {
	return time.Duration(min(nanoseconds, uint64(time.Hour)))
}
