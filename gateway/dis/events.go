package dis

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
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
	// These bound the markers and again the carriers, the events that wait for a site that is behind or are held, and the gateways of a target's site.
	maxMarkers, maxWaiting, maxTargetGateways = 1000, 4096, 4
)

// An eventQueue carries the PDUs that are not states from the LAN into the world.
type eventQueue struct {
	serial  uint64
	waiting []func() error
	// The oldest first.
	markers  []marker
	held     []held
	carriers map[key]*carrier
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
	g.events.serial++
	data := append(binary.BigEndian.AppendUint64(nil, g.events.serial), p...)
	if slices.ContainsFunc(p.Issuers(), func(id pdu.EntityID) bool { return g.remote.shown[named(p, id)] != nil }) {
		g.stats.Conflicts++
		return
	}
	at, uncovered := p.Location()
	var ways []func() error
	for _, e := range g.emitters(now, p) {
		ways = append(ways, func() error { return e.Emit(EventName, data, facade.Reliable) })
		uncovered = uncovered && (r3.Norm(r3.Sub(at, e.position(now))) > nearIssuer || now.Sub(e.spawnedAt) < foundWithin)
	}
	if len(ways) == 0 {
		if c := g.carrierOf(now, p); c != nil {
			ways = append(ways, func() error { return c.Emit(EventName, data, facade.Reliable) })
			// Nobody sees a carrier that has just arrived, and its issuer may not say again for a minute that it is there.
			if _, located := p.IssuerLocation(); located && now.Sub(c.arrivedAt) < foundWithin {
				at, uncovered = c.at, true
			}
		}
	}
	for _, id := range g.addressees(p) {
		ways = append(ways, func() error { return g.node.SendEntity(id, EventName, data, facade.Reliable) })
	}
	if uncovered {
		ways = append(ways, func() error { return g.mark(at, data) })
	}
	switch {
	case len(ways) == 0:
		g.stats.Unrouted++
	case len(g.events.waiting)+len(ways) > maxWaiting:
		g.stats.OverLimit++
	default:
		g.stats.EventsIn++
		g.events.waiting = append(g.events.waiting, ways...)
		g.sendWaiting(now)
	}
}

// emitters returns the site's entities whose watchers are to get a PDU. One issuer stands for the others that are near it.
func (g *Gateway) emitters(now time.Time, p pdu.PDU) (chosen []*own) {
	var places []r3.Vec
	for _, id := range p.Issuers() {
		if e := g.site.entities[named(p, id)]; e != nil {
			at := e.position(now)
			if !slices.ContainsFunc(places, func(other r3.Vec) bool { return r3.Norm(r3.Sub(at, other)) <= nearIssuer }) {
				chosen, places = append(chosen, e), append(places, at)
			}
		}
	}
	if _, _, munition := p.Names(); g.site.entities[named(p, munition)] != nil {
		chosen = append(chosen, g.site.entities[named(p, munition)])
	}
	return chosen
}

// addressees returns a replica of each peer that has one of a PDU's targets. A start or a stop may be for whole applications
// instead, which are known by their entities.
func (g *Gateway) addressees(p pdu.PDU) (ids []facade.EntityID) {
	owners := map[facade.PeerID]bool{}
	add := func(r facade.Replica) {
		if !owners[r.Owner] {
			ids, owners[r.Owner] = append(ids, r.ID), true
		}
	}
	for _, target := range p.Targets() {
		if k := named(p, target); g.remote.shown[k] != nil {
			for _, f := range g.remote.replicasOf[k][:min(len(g.remote.replicasOf[k]), maxTargetGateways)] {
				if r, listed := g.node.Replica(f.id); listed && r.Kind == Kind {
					add(r)
				} else if listed { // A game is told for each of its entities.
					ids = append(ids, r.ID)
				}
			}
		} else if p.Controls() {
			for r := range g.node.Replicas() {
				if f := g.remote.followed[r.ID]; f != nil && r.Kind == Kind && f.state.Exercise == p.Exercise() && target.Addresses(f.state.ID) {
					add(r)
				}
			}
		}
	}
	return ids
}

// mark is for a Fire or a Detonation that is far from its issuer, as that of artillery, or whose issuer nobody sees yet.
func (g *Gateway) mark(at r3.Vec, data []byte) error {
	if len(g.events.markers) >= maxMarkers {
		return facade.ErrTooLarge
	}
	entity, err := g.node.Spawn(facade.EntityConfig{Scene: g.config.Scene, Kind: markerKind, Pose: g.poseAt(at), Properties: map[string][]byte{eventProperty: data}})
	if err == nil {
		g.events.markers = append(g.events.markers, marker{entity, g.node.Now().Add(markerLife)})
	}
	return err
}

// sendWaiting keeps the order, and so stops at the first that has to wait.
func (g *Gateway) sendWaiting(now time.Time) {
	p, sent := &g.events, 0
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
	ours := func(id pdu.EntityID) bool {
		return g.site.claims(named(p, id), time.Time{}) && g.remote.shown[named(p, id)] == nil
	}
	switch issuer, target, _ := p.Names(); {
	case !g.admits(p.Exercise()):
		g.stats.OtherExercise++
	case issuer == pdu.EntityID{} && target == pdu.EntityID{} && p.Type() != pdu.TypeFire && p.Type() != pdu.TypeDetonation:
		g.stats.Unrouted++
	case !g.loops.isNews(now, p, from, binary.BigEndian.Uint64(data)):
	case slices.ContainsFunc(p.Issuers(), ours):
		g.stats.Conflicts++
	case !g.eventQuota.allows(now, from, len(p)) || len(g.events.held) >= maxWaiting:
		g.stats.OverLimit++
	case g.loops.standsBy(now):
		g.eventQuota.spend(now, from, len(p))
		g.events.held = append(g.events.held, held{p, now})
	default:
		g.eventQuota.spend(now, from, len(p))
		g.stats.EventsOut++
		g.send(p)
	}
}

// releaseHeld sends what the gateway that speaks has not: it may see other places, or have died.
func (g *Gateway) releaseHeld(now time.Time) {
	for p := &g.events; len(p.held) > 0 && now.Sub(p.held[0].since) >= holdFor; p.held = p.held[1:] {
		if !g.loops.wasTold(p.held[0].PDU) {
			g.stats.EventsOut++
			g.send(p.held[0].PDU)
		}
	}
}
