package overlay

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
)

const (
	// A peer serves only once it has stayed this long, since each arrival and departure of a server
	// moves cells.
	warmUp = 8 * time.Second
	// Each adds a random share of this, so that peers who came together do not all start together.
	warmUpSpread = 8 * time.Second
	// A new server costs a dozen QUIC handshakes and moves some keys, and adds less the more there are. So the spread grows
	// with the square of the servers known, up to this.
	longestSpread = 10 * time.Minute
	// While there are too few servers to hold copies, one crash loses everything, so the wait is this
	// many times shorter.
	shortageHaste = 4
	// With no other server alive, even an unproven peer is better than none. It first gives hints
	// this long to arrive.
	lastResortAfter = time.Second
	// A server walks the DHT to its own position this often, which refreshes its routing table and
	// its place in its neighbours'.
	refreshEvery = 10 * time.Minute
)

// serverRole decides whether the node serves.
type serverRole struct {
	willing, founder, warm, lastResort bool
	shedding                           bool
	joinedAt, aloneSince               seam.Time
	refreshedAt                        seam.Time
	// It serves because its relay has asked, and when it last asked another itself.
	delegate         bool
	delegatedAt      seam.Time
	delegator, inDHT bool
	// Its share of the spread.
	turn float64
	// Live servers on the roster, as of a version of it.
	others        int
	othersVersion uint64
}

// Founded makes the node the first of its world, which serves at once.
func (o *Overlay) Founded(now seam.Time) {
	o.serverRole.founder, o.serverRole.joinedAt = true, now
	o.reviewRole(now, false)
}

// Volunteer makes a node willing that was not.
func (o *Overlay) Volunteer() { o.serverRole.willing = true }

// Shed has a slow node serve only if it is the founder or the last resort, whose world may have nobody else.
func (o *Overlay) Shed(on bool) { o.serverRole.shedding = on }

// Entered tells the overlay which peer let the node in, at first or after it was cut off.
func (o *Overlay) Entered(now seam.Time, through ident.PeerID) {
	o.entry = through
	if o.serverRole.joinedAt == 0 {
		o.serverRole.joinedAt, o.serverRole.turn = now, o.node.Random.Float64()
	}
}

// Readvertised follows a change of the node's contact, which answers hold.
func (o *Overlay) Readvertised() { o.version++ }

func (o *Overlay) reviewRole(now seam.Time, reachable bool) {
	d := &o.serverRole
	if d.joinedAt == 0 || !d.willing {
		return
	}
	switch others := o.liveOthers(); {
	case others == 0 && d.aloneSince == 0:
		d.aloneSince = now
	case others == 0:
		// One that needs its relay for every link would only add to the load of that.
		d.lastResort = (o.node.Contact.Reach != contact.Symmetric || !o.links.RelaysScarce()) && (d.lastResort || now.Sub(d.aloneSince) >= lastResortAfter)
	default:
		// Two last resorts that each gave way to the other would leave nobody.
		d.aloneSince, d.lastResort = 0, d.lastResort && others < Holders
	}
	d.warm = d.warm || reachable && now.Sub(d.joinedAt) >= d.wait(o.liveOthers())
	d.delegate = d.delegate && !d.shedding && o.node.Contact.Reach == contact.Filtered && o.publicOthers() < enoughServers
	inDHT := d.founder || d.lastResort || reachable && d.warm && !d.shedding
	if inDHT != d.inDHT {
		d.inDHT, d.refreshedAt = inDHT, 0
		o.node.Out.Push(seam.Serve{On: inDHT})
	}
	serving := inDHT && !o.Delegated() || d.delegate
	if serving != o.node.Serving {
		o.node.Serving = serving
		o.version++
		o.node.Log.Info("serving changed", "serving", serving)
		o.links.Announce(now)
	}
	due := d.refreshedAt == 0 || now.Sub(d.refreshedAt) >= refreshEvery
	if inDHT && due && o.queueLookup(seam.Lookup{Key: ident.Key(o.node.Peer), Self: true}) {
		d.refreshedAt = now
	}
}

// wait is how long after joining the node starts to serve, beside so many others.
func (d *serverRole) wait(others int) time.Duration {
	plenty := max(float64(others)/Holders, 1)
	wait := warmUp + time.Duration(d.turn*min(plenty*plenty*float64(warmUpSpread), float64(longestSpread)))
	if others < Holders {
		return wait / shortageHaste
	}
	return wait
}

func (o *Overlay) liveOthers() int {
	d := &o.serverRole
	if d.othersVersion != o.version {
		d.others, d.othersVersion = 0, o.version
		for _, s := range o.roster.All() {
			if s.deadSince == 0 {
				d.others++
			}
		}
	}
	return d.others
}
