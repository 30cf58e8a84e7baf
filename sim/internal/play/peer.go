package play

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/scenario"
)

const (
	world        = "throng-sim"
	entityKind   = "walker"
	turnProperty = "state"
	nameProperty = "name"
	// These are what a facade.Config.Upstream and Downstream of 0 mean.
	defaultUpstream, defaultDownstream = 125_000, 1_250_000
)

// A peer is one node and the game on it. The seed is number 0, and has no Actor.
type peer struct {
	scenario.Actor
	number int
	// headless is set for the seed and the volunteers.
	headless bool
	node     Node // Nil until it has joined.
	spawned  bool
	// wanted says that the script has its entity in the world. It is judged as being there, whether or not it has joined.
	wanted bool
	ready  bool
	activity
	frame frame
	// posedAt is the time of the latest pose given, which a spawn may put after the step under way.
	posedAt time.Duration
	turns   int

	gone     bool
	silentAt time.Duration // When the last bytes of a peer that is gone have been sent.

	insertsAtMark uint64
}

// An arrival is the outcome of a join.
type arrival struct {
	peer *peer
	node Node
	err  error
}

// SeedConfig is that of a script's seed.
func SeedConfig(script *scenario.Script) facade.Config {
	seed := actorOf(script, 0)
	return facade.Config{World: world, CellSize: script.CellSize, Upstream: seed.Upstream, Downstream: seed.Downstream}
}

// found waits for the seed, since all others join through it.
func (r *run) found(ctx context.Context) error {
	if r.Part != nil {
		return nil
	}
	r.join(ctx, r.peers[0], SeedConfig(r.Script))
	return r.welcome(<-r.joined)
}

func (r *run) join(ctx context.Context, p *peer, config facade.Config) {
	if !p.Undeclared {
		config.Upstream, config.Downstream = p.Upstream, p.Downstream
	}
	link := Link{Upstream: p.Upstream, Downstream: p.Downstream, NAT: p.NAT, WebPort: p.headless}
	r.Recorder.Join(p.number, r.now())
	r.stage.Join(ctx, p.number, config, link, func(node Node, err error) { r.joined <- arrival{p, node, err} })
}

func (r *run) welcomeArrivals() error {
	for len(r.joined) > 0 {
		if err := r.welcome(<-r.joined); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) welcome(a arrival) error {
	if errors.Is(a.err, facade.ErrUnreachable) && !a.peer.headless {
		return nil // It counts as missing.
	}
	if a.err != nil {
		return fmt.Errorf("peer %d cannot join: %w", a.peer.number, a.err)
	}
	if n, ok := a.node.(*ThrongNode); ok {
		n.run, n.number = r, a.peer.number
	}
	a.peer.node = a.node
	r.running = append(r.running, a.peer)
	return r.want(a.peer, a.peer.wanted)
}

// want spawns or despawns a peer's entity, now or as soon as the peer has joined.
func (r *run) want(p *peer, wanted bool) error {
	switch {
	case p.gone || wanted == p.wanted:
	case wanted:
		r.Recorder.Spawn(p.number, r.now())
	default:
		r.Recorder.Despawn(p.number, r.now())
	}
	p.wanted = wanted
	switch {
	case p.node == nil || p.gone:
	case wanted && !p.spawned:
		if err := r.spawn(p); err != nil {
			return fmt.Errorf("peer %d cannot spawn its entity: %w", p.number, err)
		}
	case !wanted && p.spawned:
		if err := p.node.Despawn(); err != nil {
			return fmt.Errorf("peer %d cannot despawn its entity: %w", p.number, err)
		}
		p.spawned = false
	}
	return nil
}

func (r *run) spawn(p *peer) error {
	now, kind := r.now(), r.Script.Entity
	state := p.Path.At(now)
	config := facade.EntityConfig{
		Kind: r.kindOf(p), Pose: poseOf(state), Properties: map[string][]byte{},
		Radius: kind.Radius, Interest: kind.Interest, Tolerance: kind.Tolerance, MaxRate: kind.MaxRate,
	}
	if kind.TurnBytes > 0 {
		config.Properties[turnProperty] = r.freshProperty(kind.TurnBytes)
	}
	if kind.NameBytes > 0 {
		config.Properties[nameProperty] = r.freshProperty(kind.NameBytes)
	}
	if err := p.node.Spawn(config); err != nil {
		return err
	}
	p.spawned = true
	p.turns, p.posedAt, p.activity = state.Turns, now, r.newActivity(p, now)
	return nil
}

// move reports whether the entity has turned.
func (r *run) move(p *peer, at time.Duration) (turned bool, err error) {
	if at <= p.posedAt || !p.spawned {
		return false, p.node.Step(nil, at-r.start)
	}
	state := p.Path.At(at)
	p.posedAt, p.turns, turned = at, state.Turns, state.Turns != p.turns
	return turned, p.node.Step(new(poseOf(state)), at-r.start)
}

// freshProperty is random throughout, so that neither a difference nor compression makes it smaller.
func (r *run) freshProperty(size int) []byte {
	value := make([]byte, size)
	for i := range value {
		value[i] = byte(r.contents.Uint32())
	}
	return value
}

func poseOf(state course.State) facade.Pose {
	return facade.Pose{Position: facade.Vec(state.Position), Velocity: facade.Vec(state.Velocity)}
}
