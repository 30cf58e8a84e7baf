package dis

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

const (
	serialSize = 8
	// Other sites have found an entity within this long of its spawning.
	foundWithin = 3 * time.Second
	markerLife  = 2 * foundWithin
	// These bound the markers, and the events that wait for a site that is behind.
	maxMarkers, maxWaiting = 1000, 4096
)

// post carries the PDUs that are not states from the LAN into the world.
type post struct {
	serial  uint64
	waiting []func() error
	// The oldest first.
	markers []marker
}

type marker struct {
	*facade.Entity
	until time.Time
}

// takeEvent sends a PDU by every way that may reach a site that it concerns. Receivers drop the copies.
func (g *Gateway) takeEvent(now time.Time, p pdu.PDU) {
	g.post.serial++
	data := append(binary.BigEndian.AppendUint64(nil, g.post.serial), p...)
	issuer, target, munition := p.Names()
	if g.far.shown[key{p.Exercise(), issuer}] != nil {
		g.stats.Conflicts++
		return
	}
	at, uncovered := p.Location()
	var ways []func() error
	for _, id := range []pdu.EntityID{issuer, munition} {
		if e := g.site.entities[key{p.Exercise(), id}]; e != nil {
			ways = append(ways, func() error { return e.Emit(EventName, data, facade.Reliable) })
			near := r3.Norm(r3.Sub(at, e.state.Reckon(now.Sub(e.heardAt)).Position)) < g.config.Interest/4
			uncovered = uncovered && !(near && now.Sub(e.spawnedAt) >= foundWithin)
		}
	}
	if f := g.far.shown[key{p.Exercise(), target}]; f != nil {
		ways = append(ways, func() error { return g.node.SendEntity(f.id, EventName, data, facade.Reliable) })
	}
	if uncovered {
		ways = append(ways, func() error { return g.mark(at, data) })
	}
	switch {
	case len(ways) == 0:
		g.stats.Unrouted++
	case len(g.post.waiting) >= maxWaiting:
		g.stats.OverLimit++
	default:
		g.stats.EventsIn++
		g.post.waiting = append(g.post.waiting, ways...)
		g.deliverPost(now)
	}
}

// mark is for a Fire or a Detonation that is far from its issuer, as that of artillery, or whose issuer nobody sees yet.
func (g *Gateway) mark(at r3.Vec, data []byte) error {
	if len(g.post.markers) >= maxMarkers {
		return facade.ErrTooLarge
	}
	pose := g.config.Frame.Pose(globe.Motion{Position: at, Attitude: globe.Turn(r3.Vec{})})
	entity, err := g.node.Spawn(facade.EntityConfig{Scene: g.config.Scene, Kind: markerKind, Pose: pose, Properties: map[string][]byte{eventProperty: data}})
	if err == nil {
		g.post.markers = append(g.post.markers, marker{entity, g.node.Now().Add(markerLife)})
	}
	return err
}

// deliverPost keeps the order, and so stops at the first that has to wait.
func (g *Gateway) deliverPost(now time.Time) {
	p, sent := &g.post, 0
	for ; sent < len(p.waiting); sent++ {
		if err := p.waiting[sent](); errors.Is(err, facade.ErrBusy) {
			break
		} else if err != nil {
			g.stats.OverLimit++
		}
	}
	p.waiting = slices.Delete(p.waiting, 0, sent)
	for ; len(p.markers) > 0 && now.After(p.markers[0].until); p.markers = p.markers[1:] {
		g.count(p.markers[0].Despawn())
	}
}

// relayEvent takes what another peer has sent. It lets nobody speak for this site's entities.
func (g *Gateway) relayEvent(now time.Time, from facade.PeerID, data []byte) {
	p, err := pdu.Whole(data[min(len(data), serialSize):])
	if err != nil || isState(p) {
		g.stats.Bad++
		return
	}
	switch issuer, target, _ := p.Names(); {
	case !g.admits(p.Exercise()):
		g.stats.OtherExercise++
	case issuer == pdu.EntityID{} && target == pdu.EntityID{} && p.Type() != pdu.TypeFire && p.Type() != pdu.TypeDetonation:
		g.stats.Unrouted++
	case !g.loops.isNews(now, p, from, binary.BigEndian.Uint64(data)):
	case g.site.claims(key{p.Exercise(), issuer}):
		g.stats.Conflicts++
	case !g.loops.standsBy(now):
		g.stats.EventsOut++
		g.send(p)
	}
}
