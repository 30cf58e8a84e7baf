package dis

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
)

const (
	timeOut = 12 * time.Second
	// This is for the entities that may send a heartbeat only about once a minute.
	longTimeOut = 144 * time.Second
	// A PDU that is within this many metres of the last one's dead reckoning was not needed to correct it.
	foreseenWithin = positionThreshold / 2
	// An entity has jumped if it is further from its dead reckoning than this, and what it travels in a second.
	jump = 100
	// A PDU that is stamped up to this much before the last has been overtaken. One stamped still earlier comes from a restart.
	overtakenWithin = time.Second
	// What comes again sooner than this may be a copy, and tells nothing of how often its sender beats.
	copiesWithin = time.Second
	// An entity whose velocity changes is moved this often. The node carries the others on by itself.
	moveEvery = 100 * time.Millisecond
	// Far replicas may stray four times this, which leaves room in the metre of DIS.
	tolerance, angleTolerance = 0.1, 0.02
)

// A site is the entities of the LAN.
type site struct {
	entities map[key]*own
	// Those that have lately ended. Another gateway on the LAN may have them a little longer.
	ended map[key]ending
}

type ending struct {
	at time.Time
	// A replica that appears after this is no such leftover: another site has taken the entity over.
	leftoversUntil time.Time
}

type own struct {
	*facade.Entity
	state                       *pdu.EntityState
	spawnedAt, heardAt, movedAt time.Time
	// Since then it has sent only heartbeats, with no gap as long as the usual time-out.
	sameSince time.Time
}

func (e *own) position(now time.Time) r3.Vec { return e.state.Reckon(now.Sub(e.heardAt)).Position }

func newSite() site { return site{map[key]*own{}, map[key]ending{}} }

// claims reports whether the site's own word on an entity goes before what another has said since some time.
func (s *site) claims(k key, since time.Time) bool {
	return s.entities[k] != nil || since.Before(s.ended[k].leftoversUntil)
}

func (g *Gateway) takeState(now time.Time, p pdu.PDU) {
	id, _, _ := p.Names()
	k := key{exercise: p.Exercise(), id: id}
	e := g.site.entities[k]
	var state *pdu.EntityState
	var err error
	switch {
	case p.Type() == pdu.TypeEntityState:
		state, err = pdu.ReadEntityState(p)
	case e != nil:
		state, err = e.state.Updated(p)
	default:
		g.stats.Unrouted++
		return
	}
	switch {
	case err != nil:
		g.stats.Bad++
	case e != nil:
		g.update(now, e, state)
	case g.remote.shown[k] != nil && isSigned(p): // A gateway of another world repeats it.
		g.stats.Conflicts++
	case state.Appearance&pdu.Deactivated != 0:
		g.stats.StatesIn++
	case len(g.site.entities) >= MaxEntities:
		g.stats.OverLimit++
	default:
		g.spawn(now, state)
	}
}

// poseOf never gives a rate of zero, which the node would take for one to estimate.
func (g *Gateway) poseOf(state *pdu.EntityState, after time.Duration) facade.Pose {
	pose := g.config.Frame.Pose(state.Reckon(after))
	pose.Velocity.X += math.SmallestNonzeroFloat64
	pose.AngularVelocity.X += math.SmallestNonzeroFloat64
	return pose
}

func (g *Gateway) spawn(now time.Time, state *pdu.EntityState) {
	properties := propertiesOf(state)
	NoteFrame(properties, g.config.Frame)
	entity, err := g.node.Spawn(facade.EntityConfig{
		Scene: g.config.Scene, Kind: Kind, Pose: g.poseOf(state, 0), Interest: g.config.Interest,
		Tolerance: tolerance, AngleTolerance: angleTolerance, Properties: properties,
	})
	if g.count(err); err == nil {
		g.site.entities[keyOf(state)] = &own{Entity: entity, state: state, spawnedAt: now, heardAt: now, movedAt: now, sameSince: now}
		g.stats.StatesIn++
		// The LAN's word goes first, even if another peer has spoken of the id before.
		if g.remote.shown[keyOf(state)] != nil {
			delete(g.remote.shown, keyOf(state))
			g.stats.Conflicts++
		}
	}
}

// update goes by the time of arrival, since some senders never advance their timestamps.
func (g *Gateway) update(now time.Time, e *own, state *pdu.EntityState) {
	if ahead := state.Timestamp.Since(e.state.Timestamp); ahead < 0 && -ahead < overtakenWithin && now.Sub(e.heardAt) < overtakenWithin {
		return
	}
	expected := e.state.Reckon(now.Sub(e.heardAt))
	move, off := e.Move, r3.Norm(r3.Sub(state.Reckon(0).Position, expected.Position))
	if off > jump+r3.Norm(expected.Velocity) {
		move = func(pose facade.Pose) error { return e.Teleport(g.config.Scene, pose) }
	}
	if err := move(g.poseOf(state, 0)); err != nil {
		g.count(err)
		return
	}
	for name, value := range propertiesOf(state) {
		g.count(e.Set(name, value))
	}
	if now.Sub(e.heardAt) >= timeOut || off > foreseenWithin || !saysTheSame(*e.state, *state) {
		e.sameSince = now
	}
	e.state, e.heardAt, e.movedAt = state, now, now
	if g.stats.StatesIn++; state.Appearance&pdu.Deactivated != 0 {
		g.end(now, e)
	}
}

// saysTheSame compares all but the time and the place.
func saysTheSame(a, b pdu.EntityState) bool {
	a.Timestamp, a.Location = b.Timestamp, b.Location
	return bytes.Equal(a.Encode(), b.Encode())
}

func (g *Gateway) end(now time.Time, e *own) {
	g.events.waiting = append(g.events.waiting, e.Despawn) // Its events go first.
	g.sendWaiting(now)
	if delete(g.site.entities, keyOf(e.state)); len(g.site.ended) < MaxEntities {
		g.site.ended[keyOf(e.state)] = ending{now, slices.MaxFunc([]time.Time{e.heardAt, e.spawnedAt.Add(foundWithin)}, time.Time.Compare)}
	}
}

// silenceLimit follows the slowest heartbeats in use: a minute at rest in version 7, and 55 s for vessels and land vehicles, as in KDIS.
// Most simulators beat every 5 s, and the fast entities of those that are seen to should not run on for minutes after a crash.
func (e *own) silenceLimit() time.Duration {
	s, beatsOften := e.state, e.heardAt.Sub(e.sameSince) >= copiesWithin
	if s.Type.IsVessel() || s.Version >= 7 && (s.Rests() || s.Type.IsLandVehicle()) && !beatsOften {
		return longTimeOut
	}
	return timeOut
}

func (g *Gateway) tendSite(now time.Time) {
	for _, e := range g.site.entities {
		switch silent := now.Sub(e.heardAt); {
		case silent > cmp.Or(g.config.TimeOut, e.silenceLimit()):
			g.end(now, e)
		case now.Sub(e.movedAt) >= moveEvery && e.state.Curves():
			e.movedAt = now
			_ = e.Move(g.poseOf(e.state, silent)) // One that has accelerated out of range keeps its last course.
		}
	}
	maps.DeleteFunc(g.site.ended, func(_ key, e ending) bool { return now.Sub(e.at) > timeOut })
}
