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
	// Whoever sees a place this near to an entity is taken to see the entity. The interests of others are not known.
	nearIssuer = 1000.0
	// A gateway that stands by gives the one that speaks this long to put an event on the LAN.
	holdFor = time.Second
	// These bound the markers, the events that wait for a site that is behind or are held, and the gateways of a target's site.
	maxMarkers, maxWaiting, maxTargetGateways = 1000, 4096, 4
)

// post carries the PDUs that are not states from the LAN into the world.
type post struct {
	serial  uint64
	waiting []func() error
	// The oldest first.
	markers []marker
	held    []held
}

// held is an event from the world that another gateway is expected to tell the LAN.
type held struct {
	pdu.PDU
	since time.Time
}

type marker struct {
	*facade.Entity
	until time.Time
}

// named is the key of an entity that an event names. The zero id stands for none, so it gets a key that no entity has.
func named(p pdu.PDU, id pdu.EntityID) key {
	return key{exercise: p.Exercise(), id: id, nobody: id == pdu.EntityID{}}
}

// takeEvent sends a PDU by every way that may reach a site that it concerns. Receivers drop the copies.
func (g *Gateway) takeEvent(now time.Time, p pdu.PDU) {
	g.post.serial++
	data := append(binary.BigEndian.AppendUint64(nil, g.post.serial), p...)
	issuer, target, munition := p.Names()
	if g.far.shown[named(p, issuer)] != nil {
		g.stats.Conflicts++
		return
	}
	at, uncovered := p.Location()
	var ways []func() error
	for _, id := range []pdu.EntityID{issuer, munition} {
		if e := g.site.entities[named(p, id)]; e != nil {
			ways = append(ways, func() error { return e.Emit(EventName, data, facade.Reliable) })
			away := r3.Norm(r3.Sub(at, e.state.Reckon(now.Sub(e.heardAt)).Position)) > nearIssuer
			uncovered = uncovered && (away || now.Sub(e.spawnedAt) < foundWithin)
		}
	}
	if k := named(p, target); g.far.shown[k] != nil {
		for _, f := range g.far.standIns[k][:min(len(g.far.standIns[k]), maxTargetGateways)] {
			ways = append(ways, func() error { return g.node.SendEntity(f.id, EventName, data, facade.Reliable) })
		}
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
	case g.site.claims(named(p, issuer), time.Time{}) && g.far.shown[named(p, issuer)] == nil:
		g.stats.Conflicts++
	case !g.loops.standsBy(now):
		g.stats.EventsOut++
		g.send(p)
	case len(g.post.held) < maxWaiting:
		g.post.held = append(g.post.held, held{p, now})
	}
}

// releaseHeld sends what the gateway that speaks has not: it may see other places, or have died.
func (g *Gateway) releaseHeld(now time.Time) {
	for p := &g.post; len(p.held) > 0 && now.Sub(p.held[0].since) >= holdFor; p.held = p.held[1:] {
		if !g.loops.wasTold(p.held[0].PDU) {
			g.stats.EventsOut++
			g.send(p.held[0].PDU)
		}
	}
}
