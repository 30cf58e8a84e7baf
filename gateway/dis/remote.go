package dis

import (
	"cmp"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

// The defaults of DIS.
const (
	heartbeat         = 5 * time.Second
	positionThreshold = 1.0
	angleThreshold    = 3 * globe.Degree
)

// A simulator's socket holds a few hundred datagrams, so a step sends no more than this many that can wait.
const refreshesPerStep = 100

// remote is the entities of other sites and of games.
type remote struct {
	followed map[facade.EntityID]*remoteEntity
	// Several replicas stand for one entity if its site has several gateways. The LAN is sent one of them.
	replicasOf map[key][]*remoteEntity
	shown      map[key]*remoteEntity
}

type remoteEntity struct {
	id    facade.EntityID
	since time.Time
	// state has the pose that the LAN was last sent.
	state *pdu.EntityState
	// sentAt is zero while a change waits to be sent.
	sentAt time.Time
	// known says that the LAN has been told of the entity.
	known bool
}

// ended reports whether the LAN has been told that the entity is deactivated.
func (f *remoteEntity) ended() bool {
	return f.state.Appearance&pdu.Deactivated != 0 && !f.sentAt.IsZero()
}

func newRemote() remote {
	return remote{map[facade.EntityID]*remoteEntity{}, map[key][]*remoteEntity{}, map[key]*remoteEntity{}}
}

// follow takes a replica that has appeared or changed.
func (g *Gateway) follow(now time.Time, r facade.Replica) {
	if !InFrame(r, g.config.Frame) {
		g.stats.OtherFrame++
		g.drop(now, r)
		return
	}
	state, good := Describe(r)
	if good && r.Kind != Kind {
		state.Exercise, state.Type = cmp.Or(g.config.Exercise, state.Exercise), cmp.Or(state.Type, g.config.NativeType)
	}
	f := g.remote.followed[r.ID]
	if f != nil && (!good || keyOf(f.state) != keyOf(state)) {
		g.drop(now, r)
		f = nil
	}
	switch {
	case !good && r.Kind == Kind:
		g.stats.Bad++
		return
	case !good || !g.admits(state.Exercise):
		return
	case f == nil && len(g.remote.followed) >= MaxEntities:
		g.stats.OverLimit++
		return
	case f == nil:
		f = &remoteEntity{id: r.ID, since: now}
		g.remote.followed[r.ID], g.remote.replicasOf[keyOf(state)] = f, append(g.remote.replicasOf[keyOf(state)], f)
	case r.Kind != Kind && state.Marking == f.state.Marking && state.Type == f.state.Type && state.Force == f.state.Force:
		return // A game has changed a property of its own.
	}
	state.Version = cmp.Or(g.config.Version, state.Version)
	if f.state, f.sentAt = state, (time.Time{}); !g.show(f) {
		return
	}
	if g.stateQuota.allows(now, r.Owner, state.Size()) {
		g.tell(now, f, r.Owner, g.config.Frame.Motion(r.Pose))
	} else {
		g.stats.OverLimit++ // It waits for refresh.
	}
}

// show reports whether the LAN is to be sent a replica. The site's own word on an entity goes first.
func (g *Gateway) show(f *remoteEntity) bool {
	k := keyOf(f.state)
	if g.remote.shown[k] == nil && !g.site.claims(k, f.since) {
		g.remote.shown[k] = f
	}
	return g.remote.shown[k] == f
}

func (g *Gateway) tell(now time.Time, f *remoteEntity, owner facade.PeerID, m globe.Motion) {
	f.state.Place(m)
	f.state.Timestamp, f.state.OtherParameters, f.sentAt, f.known = pdu.TimestampAt(now), g.loops.mark, now, true
	if !g.loops.yields(now, keyOf(f.state)) {
		g.stats.StatesOut++
		g.stateQuota.spend(now, owner, f.state.Size())
		g.send(f.state.Encode())
	}
}

// drop deactivates an entity at once, which spares the LAN its time-out, unless another replica stands for it.
func (g *Gateway) drop(now time.Time, r facade.Replica) {
	f := g.remote.followed[r.ID]
	if f == nil {
		return
	}
	k := keyOf(f.state)
	delete(g.remote.followed, r.ID)
	others := slices.DeleteFunc(g.remote.replicasOf[k], func(other *remoteEntity) bool { return other == f })
	if g.remote.replicasOf[k] = others; len(others) == 0 {
		delete(g.remote.replicasOf, k)
	}
	if g.remote.shown[k] != f {
		return
	}
	if delete(g.remote.shown, k); len(others) > 0 && g.show(others[0]) {
		others[0].known = f.known
		return
	}
	// This cannot wait for the quota, so it is paid for afterwards.
	if f.known && !f.ended() {
		f.state.Appearance |= pdu.Deactivated
		g.tell(now, f, r.Owner, g.config.Frame.Motion(r.Pose))
	}
}

// refresh sends the entities whose heartbeat is due, or that have strayed from the LAN's dead reckoning.
func (g *Gateway) refresh(now time.Time) {
	type update struct {
		*remoteEntity
		globe.Motion
		owner facade.PeerID
	}
	var due []update
	for r := range g.node.Replicas() {
		f := g.remote.followed[r.ID]
		if f == nil || f.ended() || !g.show(f) {
			continue
		}
		truth, age := g.config.Frame.Motion(r.Pose), min(now.Sub(f.sentAt), heartbeat)
		believed := f.state.Reckon(age)
		if age > heartbeat-StepEvery || r3.Norm(r3.Sub(truth.Position, believed.Position)) > positionThreshold ||
			globe.Between(truth.Attitude, believed.Attitude) > angleThreshold {
			due = append(due, update{f, truth, r.Owner})
		}
	}
	slices.SortStableFunc(due, func(a, b update) int { return a.sentAt.Compare(b.sentAt) })
	// Once a peer's PDU has to wait, so do its others. Otherwise the short ones would keep a long one out for good.
	room, spent := refreshesPerStep, map[facade.PeerID]bool{}
	for _, u := range due {
		if room == 0 {
			break
		}
		if spent[u.owner] = spent[u.owner] || !g.stateQuota.allows(now, u.owner, u.state.Size()); !spent[u.owner] {
			g.tell(now, u.remoteEntity, u.owner, u.Motion)
			room--
		}
	}
}
