package replication

import (
	"encoding/binary"
	"time"

	"github.com/throng/throng/im/interest"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

const (
	// A replica in a bundle is looked at this often in any case.
	forwardedReviewEvery = 8 * time.Second
	// An introduction may be out by this much of the entity's travel, and this share of its interest.
	introductionSeconds = 8
	introductionShare   = 0.25
)

// A forwardedSet is the replicas that come in bundles. There may be thousands, so a tick reads only when each is next
// due, and a scan only their marks.
type forwardedSet struct {
	deadlines
	marks []mark
	// How many of them each peer owns, by the start of its id.
	owners map[uint64]int32
}

// A mark is where a replica was at one time.
type mark struct {
	position                geom.Vec
	at                      seam.Time
	velocity                [3]float32
	interest, radius, speed float32
	scene                   string
	owner                   uint64
	replica                 *replica
}

func (m *mark) positionAt(now seam.Time) geom.Vec {
	velocity := geom.Vec{X: float64(m.velocity[0]), Y: float64(m.velocity[1]), Z: float64(m.velocity[2])}
	return m.position.Add(velocity.Scale(float64(now-m.at) / float64(time.Second)))
}

func shortName(peer ident.PeerID) uint64 { return binary.BigEndian.Uint64(peer[:]) }

func (g *forwardedSet) add(t *replica) {
	if g.owners == nil {
		g.owners = map[uint64]int32{}
	}
	g.owners[shortName(t.Owner())]++
	t.mark, g.marks = g.deadlines.add(), append(g.marks, mark{replica: t})
}

func (g *forwardedSet) remove(t *replica) {
	name, last := shortName(t.Owner()), len(g.marks)-1
	if g.owners[name]--; g.owners[name] == 0 {
		delete(g.owners, name)
	}
	g.marks[last].replica.mark = t.mark
	g.marks[t.mark] = g.marks[last]
	g.deadlines.remove(t.mark)
	g.marks[last], t.near = mark{}, false
	g.marks = g.marks[:last]
}

// holds reports whether a bundle has any entity of a peer's.
func (g *forwardedSet) holds(peer ident.PeerID) bool { return g.owners[shortName(peer)] > 0 }

// holdsNear reports whether one of those is about where an introduction has put the peer.
func (g *forwardedSet) holdsNear(peer ident.PeerID, bounds interest.Bounds) bool {
	name := shortName(peer)
	for i := range g.marks {
		m := &g.marks[i]
		if m.owner == name && m.position.Near(bounds.Centre, bounds.Body+introductionSeconds*float64(m.speed)+introductionShare*bounds.View) {
			return true
		}
	}
	return false
}

// within counts those that are in view of some bounds.
func (g *forwardedSet) within(bounds interest.Bounds) (count int) {
	for i := range g.marks {
		if g.marks[i].position.Near(bounds.Centre, bounds.View) {
			count++
		}
	}
	return count
}

// checkForwarded lists or unlists the replicas that may have crossed the edge of sight. The originals have been located.
func (r *Replicator) checkForwarded(now seam.Time) {
	r.forwarded.run(now, func(i int) {
		t := r.forwarded.marks[i].replica
		t.Locate(now)
		r.relist(now, t)
		r.updateMark(now, t)
	})
}

// updateMark notes where a replica is, which has just been located, and how soon its listing could change.
func (r *Replicator) updateMark(now seam.Time, t *replica) {
	g, p := &r.forwarded, &t.Presence
	velocity := [3]float32{float32(p.Velocity.X), float32(p.Velocity.Y), float32(p.Velocity.Z)}
	g.marks[t.mark] = mark{p.Position, now, velocity, float32(p.Interest), float32(p.Radius), float32(t.Speed), p.Scene, shortName(t.Owner()), t}
	g.set(t.mark, now.Add(r.listingStableFor(t, r.pace+t.TopSpeed(), forwardedReviewEvery)))
}
