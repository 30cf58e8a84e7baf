package replication

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const (
	// The node's entities are taken to go up to this many times as fast as they do, so that each step up in speed
	// does not have every replica looked at again.
	paceFactor = 1.3
	// A replica is looked at this often in any case.
	longestCalm = 8 * time.Second
)

// A throng is the replicas that come in bundles. There may be thousands, so a tick reads only when each is next
// due, and a census only their marks.
type throng struct {
	marks []mark
	due   []seam.Time
	// The earliest of those.
	dueAt seam.Time
	// The speed of the node's own entities that the times allow for.
	pace float64
	// How many of them each peer owns, by the start of its id.
	owners map[uint64]int32
}

// A mark is where a replica was at one time.
type mark struct {
	position, velocity      geom.Vec
	at                      seam.Time
	interest, radius, speed float32
	scene                   string
	replica                 *replica
}

func shortName(peer ident.PeerID) uint64 { return binary.BigEndian.Uint64(peer[:]) }

func (g *throng) add(t *replica) {
	if g.owners == nil {
		g.owners = map[uint64]int32{}
	}
	g.owners[shortName(t.owner)]++
	t.mark, g.marks, g.due = len(g.marks), append(g.marks, mark{replica: t}), append(g.due, 0)
}

func (g *throng) remove(t *replica) {
	name, last := shortName(t.owner), len(g.marks)-1
	if g.owners[name]--; g.owners[name] == 0 {
		delete(g.owners, name)
	}
	g.marks[last].replica.mark = t.mark
	g.marks[t.mark], g.due[t.mark] = g.marks[last], g.due[last]
	g.marks[last], t.near = mark{}, false
	g.marks, g.due = g.marks[:last], g.due[:last]
}

// holds reports whether a bundle has any entity of a peer's.
func (g *throng) holds(peer ident.PeerID) bool { return g.owners[shortName(peer)] > 0 }

// unsettle makes all due.
func (g *throng) unsettle() {
	clear(g.due)
	g.dueAt = 0
}

// checkThrong lists or unlists the replicas that may have crossed the edge of sight. The originals have been located.
func (r *Replicator) checkThrong(now seam.Time) {
	g := &r.throng
	if len(g.marks) == 0 {
		return
	}
	fastest := 0.0
	for _, o := range r.originals {
		fastest = max(fastest, o.speed)
	}
	if fastest > g.pace {
		g.pace = paceFactor * fastest
		g.unsettle()
	}
	if now < g.dueAt {
		return
	}
	next := seam.Never
	for i, due := range g.due {
		if due <= now {
			t := g.marks[i].replica
			t.locate(now)
			r.relist(now, t)
			r.remark(now, t)
		}
		next = min(next, g.due[i])
	}
	g.dueAt = next
}

// remark notes where a replica is, which has just been located, and how soon its listing could change.
func (r *Replicator) remark(now seam.Time, t *replica) {
	g, p := &r.throng, &t.presence
	g.marks[t.mark] = mark{p.Position, p.Velocity, now, float32(p.Interest), float32(p.Radius), float32(t.speed), p.Scene, t}
	speeds, gap := g.pace+t.speed+t.blend.Gain(), math.Inf(1)
	if o := t.watcher; t.listing != nil && o != nil {
		reach := o.presence.Interest + p.Radius
		gap = max(listingEdge*reach, endListing.at(reach, -speeds)) - o.presence.Position.Distance(p.Position)
	} else {
		for _, o := range r.originals {
			if reach, sees := rangeOf(&o.presence, p); sees && o.presence.Scene == p.Scene {
				gap = min(gap, o.presence.Position.Distance(p.Position)-listingEdge*reach)
			}
		}
	}
	calm := longestCalm
	if gap < speeds*longestCalm.Seconds() {
		calm = time.Duration(max(gap, 0) / max(speeds, math.SmallestNonzeroFloat32) * float64(time.Second))
	}
	g.due[t.mark] = now.Add(calm)
	g.dueAt = min(g.dueAt, g.due[t.mark])
}
